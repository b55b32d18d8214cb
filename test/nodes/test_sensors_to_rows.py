"""Rows from a robot that has a camera or a map, and no terrain topic."""

import itertools
import signal

import numpy as np
import pytest
import yaml
from std_msgs.msg import String
from textures import CLASSES, frame, ground, model

from benchmarks.player import player
from benchmarks.sensors import cloud_message, image_message, odometry_message
from benchmarks.walker import START, Phase, Sent, merged, record, walk
from dro_gait import Settings
from dro_gait.storage.sources import read_records


def telemetry(phases, start=START):
    """The walker's messages, moving along x and with no terrain."""
    for sent in walk(phases, start=start):
        if sent.topic == "odom":
            position = sent.message.pose.pose.position
            place = np.hypot(position.x, position.y), 0, 0.4
            yield sent._replace(message=odometry_message(place, time=sent.arrival))
        elif sent.topic != "terrain":
            yield sent


@pytest.mark.slow
def test_recorded_images_become_fractions(tmp_path):
    frames = (
        Sent(START + t, "cam/compressed", image_message(frame(name, 50), START + t, True))
        for t in np.arange(0, 6.6, 0.5)
        for name in ["sand" if t < 3 else "mud"]
    )
    bag = record(tmp_path / "bag", merged(telemetry([Phase(6.6)]), frames))
    log = read_records([bag], Settings(terrains=CLASSES, camera_model=str(model()))).log
    np.testing.assert_allclose(log.terrain[[0, -1]], [[0, 0, 1], [0, 1, 0]], atol=0.1)


def test_a_bag_with_no_sensor_names_both_ways_to_get_terrain(run, tmp_path):
    bag = record(tmp_path / "bag", telemetry([Phase(1)]))
    status, _, error = run("import", bag, "--context", "slope", "-o", "rows.db")
    assert status == 1
    assert "no topic for terrain, context/slope or points" in error


def hills(x, y):
    """Level for 12 m, then climbing at 0.3 for 12 m, and so on."""
    return 0.3 * (np.maximum(x % 24 - 12, 0) + x // 24 * 12)


def hill_walk(gaits, start=START):
    """Two seconds in each gait. `trot` is the cheapest on the level, and `climb` uphill."""
    power = {"crawl": (400, 500), "trot": (200, 700), "climb": (330, 350)}
    phases = [Phase(2, g, 2.0, power[g][i % 6 >= 3]) for i, g in enumerate(gaits)]
    for sent in telemetry(phases, start):
        if sent.topic == "odom":
            position = sent.message.pose.pose.position
            position.z += hills(position.x, 0)
            if round((sent.arrival - start) * 50) % 5 == 0:
                patch = ground(hills, spacing=0.05, length=1.4, start=position.x + 0.3)
                yield Sent(sent.arrival, "points", cloud_message(patch, "odom", sent.arrival))
        yield sent


NO_CLASSES = {"terrains": [], "context": ["slope"], "gaits": ["crawl", "trot", "climb"]}


@pytest.mark.slow
def test_live_clouds_give_the_rows_of_their_bag(sandbox, tmp_path):
    messages, path = list(hill_walk(["trot"] * 5)), tmp_path / "live.db"
    sandbox.start("terrain", NO_CLASSES)
    logger = sandbox.start("logger", NO_CLASSES | {"dataset": str(path)})
    sandbox.wait(lambda: {"terrain", "logger"} <= set(sandbox.diagnostics), "nodes")
    player(sandbox, messages)()
    logger.send_signal(signal.SIGINT)
    assert logger.wait(10) == 0
    for source in (path, record(tmp_path / "bag", messages)):
        slopes = read_records([source], Settings.parse(NO_CLASSES)).log.context[:, 0]
        assert len(slopes) >= 10
        assert slopes[[1, -2]] == pytest.approx([0, np.arctan(0.3)], abs=0.01)


@pytest.mark.slow
def test_a_robot_with_no_classes_trains_reports_and_serves_on_clouds(sandbox, run, tmp_path):
    robot = NO_CLASSES | {"look_ahead": 1.0, "switch": {"dwell": 0}}
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": robot}}))
    for day, gaits in enumerate(np.random.default_rng(0).choice(robot["gaits"], (4, 30))):
        record(tmp_path / "bags" / f"day_{day}", hill_walk(gaits, START + 86400 * day))
    for command in (
        ("import", "bags", "--config", "robot.yaml", "--jobs", 1, "-o", "rows.db"),
        ("train", "rows.db", "--config", "robot.yaml", "-o", "policy.npz"),
        ("report", "policy.npz", "rows.db", "-o", "report.html"),
    ):
        status, _, error = run(*command)
        assert status == 0, (command[0], error)
    assert "slope" in (tmp_path / "report.html").read_text()

    sandbox.start("terrain", robot)
    sandbox.start("selector", robot | {"policy": str(tmp_path / "policy.npz")})
    served = sandbox.record(String, "gait")
    sandbox.wait(lambda: {"terrain", "selector"} <= set(sandbox.diagnostics), "nodes")
    sensors = [s for s in hill_walk(["trot"] * 4) if s.topic in ("odom", "points")]
    player(sandbox, sensors)()
    sandbox.pause(0.3)
    changes = [gait for gait, _ in itertools.groupby(message.data for message in served)]
    assert [gait for gait in changes if gait != "crawl"] == ["trot", "climb"]
