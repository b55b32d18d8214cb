"""Whole bags: each preset on its driver's own topics and types, and what `import` works around."""

import io
import math
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from benchmarks.walker import START, Phase, Sent, make, record, stamped, walk
from dro_gait import Settings
from dro_gait.storage.bags.definitions import DEFINITIONS
from dro_gait.storage.sources import read_records

ROBOTS = Path(__file__).parents[2] / "config" / "robots"
STORE = get_typestore(Stores.ROS2_HUMBLE)
for kind, text in DEFINITIONS.items():
    STORE.register(get_types_from_msg(text, kind))
TIMES = np.arange(0, 12, 0.04)


def roll(time):
    """The robot sways along at 0.5 m/s, and is on its side after 11 s."""
    return 1.5 if time > 11 else 0.05 * math.sin(9 * time)


def odometry(time, stamp):
    """It faces along y, and its twist is in the world's frame, as Spot's is."""
    cos, sin = math.cos(roll(time) / 2) / 2**0.5, math.sin(roll(time) / 2) / 2**0.5
    turn = make("geometry_msgs/msg/Quaternion", STORE, w=cos, x=sin, y=sin, z=cos)
    fields = {"pose__pose__position__y": 0.5 * time, "twist__twist__linear__y": 0.5}
    return stamped("nav_msgs/msg/Odometry", stamp, STORE, pose__pose__orientation=turn, **fields)


def go2(time):
    angle, motor = roll(time), make("unitree_go/msg/MotorState", STORE)
    state = {
        "imu_state__quaternion": np.float32([math.cos(angle / 2), math.sin(angle / 2), 0, 0]),
        "imu_state__accelerometer": np.float32([0, math.sin(angle), math.cos(angle)]) * 9.81,
        "motor_state": [motor] * 20,
    }
    yield "lowstate", make("unitree_go/msg/LowState", STORE, power_v=30, power_a=5, **state)
    # The robot's clock is its own, and the lidar's IMU hangs upside down.
    yield "utlidar/robot_odom", odometry(time, 5000 + time)
    yield "utlidar/imu", stamped("sensor_msgs/msg/Imu", 5000 + time, STORE, orientation__x=1.0)
    yield "gait", make("std_msgs/msg/String", STORE, data="trot_run")


def spot(time):
    legs = [f"{end}_{side}" for end in ("front", "rear") for side in ("left", "right")]
    names = [f"spot/{leg}_{joint}" for leg in legs for joint in ("hip_x", "hip_y", "knee")]
    arrays = {"position": np.zeros(12), "velocity": np.ones(12), "effort": np.full(12, 12.5)}
    state = stamped("sensor_msgs/msg/JointState", START + time, STORE, name=names, **arrays)
    yield "spot/joint_states", state
    yield "spot/odometry", odometry(time, START + time)
    hint = make("spot_msgs/msg/MobilityParams", STORE, locomotion_hint=10 if time < 6.6 else 3)
    yield "spot/status/mobility_params", hint


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize(
    ("robot", "mass", "gaits"),
    [(go2, 15, ["trot_run"] * 4), (spot, 32.7, ["crawl", "crawl", "trot", "trot"])],
    ids=["go2", "spot"],
)
def test_a_preset_logs_its_robot(tmp_path, storage, robot, mass, gaits):
    sand = make("std_msgs/msg/Float32MultiArray", STORE, data=np.float32([1, 0, 0, 0]))
    sent = (Sent(START + t, *pair) for t in TIMES for pair in (*robot(t), ("terrain", sand)))
    bag = record(tmp_path / "walk", sent, storage, store=STORE)
    for file in bag.glob("*.db3"):
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("DELETE FROM message_definitions")  # As on Humble.
    records = read_records([bag], Settings.load(ROBOTS / f"{robot.__name__}.yaml"))
    log = records.log
    assert [log.gait.names[code] for code in log.gait.codes] == gaits
    assert log.outcomes["energy"][:3] == pytest.approx(150 / (mass * 9.80665 * 0.5), rel=1e-3)
    assert log.outcomes["tilt"] == pytest.approx([0.05, 0.05, 0.05, 1.5], abs=1e-3)
    assert (log.outcomes["fell"].tolist(), records.warnings) == ([0, 0, 0, 1], ())
    assert [run.tilt_reference for run in records.runs.values()] == ["slope"]


def test_spot_stands_still_when_it_is_not_driven_and_falls_back_on_its_gait_for_stairs():
    settings = Settings.load(ROBOTS / "spot.yaml")
    hints = {key.partition(".")[0]: hint for key, hint in settings.command_payloads.items()}
    assert (hints, settings.safe_gait) == ({"crawl": 10, "trot": 3, "amble": 6}, "trot")


def test_import_says_what_it_worked_around_and_unpacks_a_bag_once(tmp_path, run, monkeypatch):
    slope = {"topic": "context/slope", "message": make("std_msgs/msg/Float64", data=0.1)}
    messages = [s._replace(**slope) if s.topic == "terrain" else s for s in walk([Phase(7)], 20)]
    for sent in messages:
        if sent.topic == "odom":
            sent.message.pose.pose.position.x = sent.message.pose.pose.position.y = 0.0
    bag = record(tmp_path / "walk", messages, "SQLITE3", "FILE")
    (tmp_path / "robot.yaml").write_text("/**: {ros__parameters: {terrains: [], context: [slope]}}")
    made, real = [], zstandard.ZstdDecompressor
    monkeypatch.setattr(zstandard, "ZstdDecompressor", lambda: made.append(1) or real())
    status, summary, _ = run("import", bag, "-o", "walks.db", "--config", "robot.yaml", "--jobs", 1)
    assert (status, "Added 2 rows" in summary, len(made)) == (0, True, 1)
    assert "distance from the twist: `odom`" in summary


def test_compressed_label_images_are_found_in_a_bag(tmp_path):
    PIL.Image.fromarray(np.full((8, 8), 33, "u1")).save(file := io.BytesIO(), "PNG")
    data = np.frombuffer(file.getvalue(), "u1")
    image = make("sensor_msgs/msg/CompressedImage", format="mono8; png compressed", data=data)
    labels = {"topic": "labels/compressed", "message": image}
    messages = [s._replace(**labels) if s.topic == "terrain" else s for s in walk([Phase(7)], 20)]
    settings = Settings(terrain_source="image", labels_preset="rellis3d")
    log = read_records([record(tmp_path / "walk", messages)], settings).log
    assert log.terrain.tolist() == [[0, 0, 1, 0]] * 2
