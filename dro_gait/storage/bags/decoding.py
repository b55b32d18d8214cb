"""Decodes a topic's bytes into messages."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import zstandard
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from dro_gait.errors import DroGaitError
from dro_gait.storage.bags.definitions import DEFINITIONS
from dro_gait.storage.bags.storage import Topic

_ZSTD = b"\x28\xb5\x2f\xfd"
_RULE = "=" * 80
_IMU, _SLIM_IMU = "sensor_msgs/msg/Imu", "slim/msg/Imu"
# The same bytes as an Imu, with the unused numbers as part of one array, which decodes faster.
_SLIM_IMU_FIELDS = """std_msgs/Header header
geometry_msgs/Quaternion orientation
float64[21] orientation_covariance
geometry_msgs/Vector3 linear_acceleration
float64[9] linear_acceleration_covariance"""


def decoder(topic: Topic, is_ros1: bool) -> tuple[Callable[[bytes, str], Any], str]:
    """Returns a function of a message's bytes and its type's name, and the name to give it."""
    store, name = _standard(is_ros1), _SLIM_IMU if topic.type == _IMU else topic.type
    if name not in store.types:
        store = _extended(name, topic.definition, is_ros1)
    return store.deserialize_ros1 if is_ros1 else store.deserialize_cdr, name


def is_packed(data: bytes) -> bool:
    """Returns whether a message is compressed. The metadata that says so may be lost."""
    return data[:4] == _ZSTD


def unpack(data: bytes) -> bytes:
    """Returns a message's plain bytes, whether or not it was compressed."""
    if not is_packed(data):
        return data
    try:
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    except zstandard.ZstdError:
        return data  # It fails to decode, and is counted like any other damaged message.


@cache
def _standard(is_ros1: bool) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg(_SLIM_IMU_FIELDS, _SLIM_IMU))
    return store


@cache
def _extended(name: str, definition: str, is_ros1: bool) -> Typestore:
    if not (definition or name in DEFINITIONS):
        raise DroGaitError(f"the bag does not define {name}: `ros2 bag convert` it to mcap")
    store = _standard.__wrapped__(is_ros1)  # Its own, since bags may disagree on a type.
    try:
        if not definition:
            parts = [get_types_from_msg(text, each) for each, text in DEFINITIONS.items()]
            types = {k: v for part in parts for k, v in part.items()}
        elif definition.startswith(f"{_RULE}\nIDL: "):
            texts = re.split(f"{_RULE}\nIDL: .*\n", definition)[1:]
            types = {k: v for part in texts for k, v in get_types_from_idl(part).items()}
        else:
            types = get_types_from_msg(definition, name)
        store.register({key: value for key, value in types.items() if key not in store.types})
        store.get_msgdef(name)
    except (TypesysError, KeyError):
        raise DroGaitError(f"the bag's definition of {name} cannot be parsed") from None
    return store
