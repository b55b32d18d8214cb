"""The selector on a robot's telemetry: its draws, its look-ahead and its adaptation."""

import itertools

from diagnostic_msgs.msg import DiagnosticArray

from benchmarks.player import player
from benchmarks.walker import Phase, walk
from dro_gait.recording.messages import values_of


def decide_along(sandbox, messages, settings):
    """The decisions on each terrain message, as the robot's messages are played in real time."""
    sandbox.start("selector", settings)
    decisions = sandbox.record(DiagnosticArray, "decision")
    play = player(sandbox, messages)
    sandbox.wait(lambda: decisions, "selector")
    play()
    sandbox.pause(0.3)
    return [values for values in map(values_of, decisions) if values["terrain"]]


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
