"""From a topic's bytes to its messages."""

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
from dro_gait.storage.bags.storage import Topic

_ZSTD = b"\x28\xb5\x2f\xfd"
_RULE = "=" * 80
# Bags from Humble and earlier hold no definitions, and this one is in no standard store.
_CLASSIFICATION = f"""std_msgs/Header header\nObjectHypothesis[] results
{_RULE}\nMSG: vision_msgs/ObjectHypothesis\nstring class_id\nfloat64 score"""
# The same bytes, with the unused numbers at the end as one array, which decodes much faster.
_SLIM = {
    "slim/msg/Imu": "std_msgs/Header header\ngeometry_msgs/Quaternion orientation\n"
    "float64[33] orientation_covariance",
    "slim/msg/Odometry": "std_msgs/Header header\nstring child_frame_id\nslim/Placed pose",
    "slim/msg/Placed": "geometry_msgs/Pose pose\nfloat64[78] rest",
}
_SLIM_NAMES = {"sensor_msgs/msg/Imu": "slim/msg/Imu", "nav_msgs/msg/Odometry": "slim/msg/Odometry"}


def decoder(topic: Topic, is_ros1: bool) -> tuple[Callable[[bytes, str], Any], str]:
    """A function of the bytes and the type's name, and that name."""
    store, name = _standard(is_ros1), _SLIM_NAMES.get(topic.type, topic.type)
    if name not in store.types:
        store = _extended(name, topic.definition, is_ros1)
    return store.deserialize_ros1 if is_ros1 else store.deserialize_cdr, name


def is_packed(data: bytes) -> bool:
    """Whether the bag compresses each message. Only its metadata says so, and that may be lost."""
    return data[:4] == _ZSTD


def unpack(data: bytes) -> bytes:
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


@cache
def _standard(is_ros1: bool) -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    for name, definition in _SLIM.items():
        store.register(get_types_from_msg(definition, name))
    return store


@cache
def _extended(name: str, definition: str, is_ros1: bool) -> Typestore:
    if not definition and name == "vision_msgs/msg/Classification":
        definition = _CLASSIFICATION
    if not definition:
        raise DroGaitError(f"the bag does not define {name}: `ros2 bag convert` it to mcap")
    store = _standard.__wrapped__(is_ros1)  # Its own, since bags may disagree on a type.
    try:
        if definition.startswith(f"{_RULE}\nIDL: "):
            parts = re.split(f"{_RULE}\nIDL: .*\n", definition)[1:]
            types = {k: v for part in parts for k, v in get_types_from_idl(part).items()}
        else:
            types = get_types_from_msg(definition, name)
        store.register({key: value for key, value in types.items() if key not in store.types})
        store.get_msgdef(name)
    except (TypesysError, KeyError):
        raise DroGaitError(f"the bag's definition of {name} cannot be parsed") from None
    return store
