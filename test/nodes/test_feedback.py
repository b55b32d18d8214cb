"""The selector on a robot's telemetry: its draws, its look-ahead and its adaptation."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray

from benchmarks.player import player
from benchmarks.walker import Phase, walk
from dro_gait import Settings
from dro_gait.nodes.messages import status_message
from dro_gait.recording.messages import values_of
from dro_gait.storage.sources import read_records
from dro_gait.tools.demo import asker

MUD = (0, 0, 1, 0)


def decide_along(sandbox, messages, settings, nodes=("selector",)):
    """The decisions on each terrain message, as the robot's messages are played in real time."""
    for name in nodes:
        sandbox.start(name, settings)
    decisions = sandbox.record(DiagnosticArray, "decision")
    play = player(sandbox, messages)
    sandbox.wait(lambda: decisions and len(sandbox.diagnostics) == len(nodes), "nodes")
    play()
    sandbox.pause(0.3)
    return [values for values in map(values_of, decisions) if values["terrain"]]


@pytest.mark.slow
def test_exploration_draws_by_distance_and_pauses_after_a_fall(sandbox):
    down, waiting = Phase(1, speed=0, tilt=1.5), Phase(0.5, speed=0)
    phases = [Phase(2.5, speed=2.0), down, waiting, Phase(1.5, speed=2.0)]
    messages = [sent for sent in walk(phases) if sent.topic in ("odom", "imu", "terrain")]
    explore = {"explore": {"gaits": ["pace"], "rate": 1.0}, "switch": {"dwell": 0}}
    seen = decide_along(sandbox, messages, explore)
    assert len({values["segment"] for values in seen[:25]}) == 3
    # Telemetry is measured about 0.3 s late, as it is for the logger's rows.
    assert [{v["gait"] for v in part} for part in (seen[:25], seen[31:40], seen[49:])] == [
        {"pace"},
        {"crawl"},
        {"pace"},
    ]


@pytest.mark.slow
def test_a_gait_lasts_until_odometry_has_taken_the_feet_past_its_ground(sandbox, tmp_path):
    (rules := tmp_path / "rules.csv").write_text("rock,gait\n>0.5,climb\n,trot\n")
    rock, sand = {"terrain": (0, 0, 0, 1)}, {"terrain": (1, 0, 0, 0)}
    phases = [Phase(1, speed=1.0, **rock), Phase(2, speed=1.0, **sand)]
    messages = [sent for sent in walk(phases) if sent.topic in ("odom", "terrain")]
    robot = {"gaits": ["crawl", "trot", "climb"], "look_ahead": 1.0, "policy": str(rules)}
    seen = decide_along(sandbox, messages, robot)
    runs = [(why, len(list(run))) for why, run in itertools.groupby(v["reason"] for v in seen)]
    assert [why for why, _ in runs] == ["rules", "look-ahead", "rules"]
    assert 8 <= runs[1][1] <= 13  # A metre takes ten observations.
    assert {v["gait"] for v in seen if v["reason"] == "look-ahead"} == {"climb"}


def test_it_adapts_to_telemetry_by_default_and_the_logger_stores_the_shift(sandbox, example):
    # Lurches, since a steady tilt would be the slope of the ground.
    tilts = [(0.8, 0.05), *[(0.1, 0.5), (0.3, 0.05)] * 7]
    steps = [Phase(time, speed=3.0, power=2000, tilt=tilt, terrain=MUD) for time, tilt in tilts]
    messages = [sent for sent in walk(steps) if sent.topic != "gait"]
    settings = {"policy": "example", "transition_time": 0.0}
    seen = decide_along(sandbox, messages, settings, ("selector", "logger"))
    assert [seen[0][key] for key in ("gait", "reason", "shift")] == [
        example.select(MUD),
        "policy",
        "",
    ]
    careful = next(values for values in seen if values["gait"] != seen[0]["gait"])
    assert [careful[key] for key in ("gait", "reason", "propensity")] == ["crawl", "adapted", "1.0"]
    assert float(careful["shift"]) > 2
    sandbox.wait_for_status("selector", "adaptation", "adapting")
    dataset = Path(sandbox.diagnostics["logger"]["dataset"])
    first, *_, last = read_records([dataset], Settings()).extras["shift"]
    served = [float(values["shift"]) for values in seen if values["shift"]]
    assert np.isnan(first)
    assert min(served) - 1e-6 <= last <= max(served) + 1e-6


@pytest.mark.slow
def test_it_adapts_to_reported_outcomes_without_torch_and_says_when_they_stop(sandbox):
    process = sandbox.start("selector", {"policy": "example", "adapt": {"timeout": 1.0}})
    ask, outcomes = asker(sandbox), sandbox.publisher(DiagnosticArray, "outcome")
    sandbox.wait_for_status("selector", "adaptation", "no feedback: serving the fixed margin")

    def walk_a_segment():
        decision = ask(MUD)
        sandbox.pause(0.1)
        now = sandbox.node.get_clock().now().nanoseconds
        outcomes.publish(status_message("outcome", now, {"energy": 6, "tilt": 0.45}))
        return decision

    sandbox.wait(lambda: walk_a_segment()["gait"] == "crawl", "change of gait")
    assert float(ask(MUD)["shift"]) > 2
    sandbox.wait(lambda: ask(MUD)["shift"] == "", "fixed margin")
    sandbox.wait(lambda: "stale feedback" in sandbox.output("selector"), "notice")
    assert "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text()
