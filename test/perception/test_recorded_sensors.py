"""`import` on bags that hold a camera or a map, and no terrain topic."""

import numpy as np
import pytest
import yaml
from textures import CLASSES, frame, ground, model

from benchmarks.sensors import cloud_message, image_message, odometry_message
from benchmarks.walker import START, Phase, Sent, merged, record, walk
from dro_gait import Settings
from dro_gait.storage.sources import read_records


def telemetry(phases):
    """The walker's messages, moving along x and with no terrain."""
    for sent in walk(phases):
        if sent.topic == "odom":
            position = sent.message.pose.pose.position
            place = np.hypot(position.x, position.y), 0, 0.4
            yield sent._replace(message=odometry_message(place, time=sent.arrival))
        elif sent.topic != "terrain":
            yield sent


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


def hill_walk(folder, number):
    """At 2 m/s, in gaits drawn at random. Only `climb` is cheap uphill, and only `trot` is not."""
    gaits = np.random.default_rng(number).choice(["crawl", "trot", "climb"], 30)
    power = {"crawl": (400, 500), "trot": (200, 700), "climb": (330, 350)}
    phases = [Phase(2, gait, 2.0, power[gait][int(i % 6 >= 3)]) for i, gait in enumerate(gaits)]
    start, messages = START + 1000 * number, []
    for sent in telemetry(phases):
        time = sent.arrival - START + start
        if hasattr(sent.message, "header"):
            sent.message.header.stamp.sec += 1000 * number
        messages.append(sent._replace(arrival=time))
        if sent.topic == "odom":
            position = sent.message.pose.pose.position
            position.z += hills(position.x, 0)
            if round((time - start) * 50) % 10 == 0:
                patch = ground(hills, spacing=0.04, length=1.4, start=position.x + 0.3)
                messages.append(Sent(time, "map", cloud_message(patch, "odom", time)))
    return record(folder / f"walk_{number}", messages)


@pytest.mark.slow
def test_a_robot_with_no_classes_logs_trains_reports_and_selects_on_clouds(run, tmp_path):
    robot = {"terrains": [], "context": ["slope"], "gaits": ["crawl", "trot", "climb"]}
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": robot}}))
    (tmp_path / "ahead.csv").write_text("slope\n0.0\n0.29\n")
    bags, config = [hill_walk(tmp_path, number) for number in range(4)], ("--config", "robot.yaml")
    for command in (
        ("import", *bags, *config, "--jobs", 1, "-o", "rows.db"),
        ("train", "rows.db", *config, "-o", "policy.npz"),
        ("report", "policy.npz", "rows.db", "-o", "report.html"),
        ("select", "policy.npz", "ahead.csv"),
    ):
        status, out, error = run(*command)
        assert status == 0, (command[0], error)
    assert "slope" in (tmp_path / "report.html").read_text()
    level, uphill = out.splitlines()[1:]
    assert ("trot" in level, "climb" in uphill) == (True, True)
