"""The messages of a robot that follows a script, so that its true outcomes are known."""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_HUMBLE)
START = 1_700_000_000.0
JOINTS = [
    f"{leg}_{joint}" for leg in ("fl", "fr", "rl", "rr") for joint in ("hip", "thigh", "calf")
]


@dataclass(frozen=True)
class Phase:
    """A stretch of time in which the robot walks in one way."""

    seconds: float
    gait: str = "trot"
    speed: float = 0.5
    power: float = 60.0
    """The mechanical power (W). With none, the legs are still."""
    tilt: float = 0.1
    terrain: tuple[float, ...] = (1, 0, 0, 0)

    @property
    def energy(self) -> float:
        """The cost of transport of a 12 kg robot."""
        return self.power / (12 * 9.80665 * self.speed)


class Sent(NamedTuple):
    """One message, with its topic and its time of arrival."""

    arrival: float
    topic: str
    message: Any


def make(kind: str, store=STORE, **fields) -> Any:
    """Builds a message with zeros wherever `fields` is silent. `a__b` is field b of field a."""
    values = {}
    for name, (node, details) in store.fielddefs[kind][1]:
        inner = {k.partition("__")[2]: v for k, v in fields.items() if k.startswith(f"{name}__")}
        if name in fields:
            values[name] = fields[name]
        elif node.name == "NAME":
            values[name] = make(details, store, **inner)
        elif node.name == "BASE":
            values[name] = "" if details[0] == "string" else 0
        else:
            (element, about), size = details
            plain = element.name == "BASE" and about[0] != "string"
            values[name] = np.zeros(size, about[0]) if plain else []
    return store.types[kind](**values)


def stamped(kind: str, time: float, store=STORE, **fields) -> Any:
    """Builds a message as `make` does, with `time` in its header."""
    sec, nanosec = divmod(round(time * 1e6) * 1000, 10**9)
    return make(kind, store, header__stamp__sec=sec, header__stamp__nanosec=nanosec, **fields)


def walk(
    phases: Iterable[Phase], rate: float = 50, start: float = START, store=STORE
) -> Iterator[Sent]:
    """Yields joints and IMU at `rate`, odometry at up to 50 Hz, and terrain and gait at 10 Hz."""
    time, x, tick = 0.0, 0.0, 0
    for phase in phases:
        while (now := tick / rate) < time + phase.seconds - 1e-9:
            stamp, place = start + now, x + phase.speed * (now - time)
            if tick % round(rate / 10) == 0:
                fractions = np.array(phase.terrain, np.float32)
                yield Sent(
                    stamp, "terrain", make("std_msgs/msg/Float32MultiArray", store, data=fractions)
                )
                yield Sent(stamp, "gait", make("std_msgs/msg/String", store, data=phase.gait))
            if tick % max(1, round(rate / 50)) == 0:
                pose = {
                    "pose__pose__position__x": 0.6 * place,
                    "pose__pose__position__y": 0.8 * place,
                }
                pose |= {"pose__pose__orientation__w": 1.0, "twist__twist__linear__x": phase.speed}
                yield Sent(stamp, "odom", stamped("nav_msgs/msg/Odometry", stamp, store, **pose))
            yield Sent(stamp, "imu", _imu(phase, now, stamp, store))
            yield Sent(stamp, "joint_states", _joints(phase, stamp, store))
            tick += 1
        time, x = time + phase.seconds, x + phase.speed * phase.seconds


def _imu(phase: Phase, now: float, stamp: float, store) -> Any:
    """Rolls the robot by nearly `tilt`, never twice alike, and faces it well away from x."""
    half_roll, half_yaw = phase.tilt * (1 - 0.01 * math.sin(0.37 * now) ** 2) / 2, 1.0
    (cr, sr), (cy, sy) = ((math.cos(angle), math.sin(angle)) for angle in (half_roll, half_yaw))
    parts = zip("wxyz", (cy * cr, cy * sr, sy * sr, sy * cr), strict=True)
    return stamped(
        "sensor_msgs/msg/Imu", stamp, store, **{f"orientation__{k}": v for k, v in parts}
    )


def _joints(phase: Phase, stamp: float, store) -> Any:
    """Half of the joints brake, so that the signed sum of their powers is zero."""
    velocity, effort = np.resize([1.0, -1.0], 12) * phase.power / 60, np.full(12, 5.0)
    fields = {"name": JOINTS, "position": np.zeros(12), "velocity": velocity, "effort": effort}
    return stamped("sensor_msgs/msg/JointState", stamp, store, **fields)


def merged(*streams: Iterable[Sent]) -> Iterator[Sent]:
    """Merges streams in their order of arrival."""
    return heapq.merge(*streams, key=lambda sent: sent.arrival)


def record(
    path: Path, messages: Iterable[Sent], storage="MCAP", compression=None, store=STORE
) -> Path:
    """Writes a bag; with the suffix .bag, a ROS 1 one, whose messages need the ROS 1 `store`."""
    if path.suffix == ".bag":
        writer, serialise = rosbag1.Writer(path), store.serialize_ros1
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        serialise = store.serialize_cdr
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    connections = {}
    with writer:
        for arrival, topic, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(f"/{topic}", kind, typestore=store)
            writer.write(connections[topic], round(arrival * 1e6) * 1000, serialise(message, kind))
    return path
