"""What the selector gives the rest of the robot, and what it can do without."""

import math
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Bool, Float64
from visualization_msgs.msg import MarkerArray

from dro_gait import DroGaitError, Settings
from dro_gait.config import read_parameters
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import LATCHED
from dro_gait.recording.messages import values_of
from dro_gait.tools.demo import UNCONSTRAINED, asker

NAV2 = read_parameters(Path(__file__).parents[2] / "config" / "robots" / "nav2.yaml")
LIMIT, FIELD = "nav2_msgs/msg/SpeedLimit", "speed_limit"
if not find_spec("nav2_msgs"):  # It has no wheel.
    LIMIT, FIELD = "std_msgs/msg/Float64", "data"
    NAV2 |= {"speed.type": LIMIT, "speed.field": FIELD}
SAND, MUD = (1, 0, 0, 0), (0, 0, 1, 0)


def test_rules_are_served_and_reloaded_with_a_speed_limit_and_markers(sandbox, tmp_path):
    (rules := tmp_path / "rules.csv").write_text("mud,gait\n>30%,high_step\n,trot\n")
    limits, markers = (
        sandbox.record(resolve(LIMIT), "speed_limit"),
        sandbox.record(MarkerArray, "gait_markers", 1),
    )
    process = sandbox.start("selector", NAV2 | UNCONSTRAINED | {"policy": str(rules)})
    ask = asker(sandbox)
    for terrain, gait, limit in ((SAND, "trot", 0), (MUD, "high_step", 0.6), ((), "crawl", 0.3)):
        assert ask(terrain)["gait"] == gait
        sandbox.wait(lambda: limits and getattr(limits[-1], FIELD) == limit, "limit")  # noqa: B023
    shown = ["trot", "rules", "fall chance unknown"]
    sandbox.wait(
        lambda: ask(SAND) and markers and [m.text for m in markers[-1].markers] == shown, "markers"
    )

    rules.write_text("mud,gait\n>30,crawl\n,high_step\n")
    sandbox.wait(lambda: "add a % sign" in sandbox.output("selector"), "refusal")
    assert ask(SAND)["gait"] == "trot"
    rules.write_text("mud,gait\n>30%,crawl\n,high_step\n")
    sandbox.wait(lambda: ask(SAND)["gait"] == "high_step", "new rules")
    assert "arrow" not in Path(f"/proc/{process.pid}/maps").read_text()


def test_ground_where_no_gait_is_under_the_fall_limit_is_announced_and_slowed_for(
    sandbox, rule, tmp_path
):
    policy = rule()
    chances = 0.001 + policy.space.points[:, [2, 2]] * [0.03, 0.2]
    replace(policy, fall_chances=chances, fall_chances_high=chances).save(tmp_path / "policy.npz")
    warnings = sandbox.record(Bool, "over_fall_limit", LATCHED)
    limits = sandbox.record(resolve(LIMIT), "speed_limit")
    served = {"policy": str(tmp_path / "policy.npz"), "terrain_timeout": 60.0}
    sandbox.start("selector", NAV2 | UNCONSTRAINED | served)
    ask = asker(sandbox)

    def told():
        return warnings and limits and (warnings[-1].data, getattr(limits[-1], FIELD))

    assert ask(SAND)["over_fall_limit"] == "false"
    sandbox.wait(lambda: told() == (False, 0), "no limit")
    assert float(ask(MUD)["fall_chance_high"]) == pytest.approx(0.031)
    sandbox.wait(lambda: told() == (True, 0.2), "warning")
    sandbox.wait_for_status("selector", "summary", "no gait is under the fall limit on this ground")
    assert ask(())["gait"] == "crawl"
    sandbox.pause(0.1)
    assert told() == (True, 0.2)


@pytest.mark.parametrize(
    ("limits", "complaint"), [({"crawl": 0}, "0.01 or more"), ({"krawl": 1}, "names 'krawl'")]
)
def test_a_limit_that_would_limit_nothing_is_refused(limits, complaint):
    with pytest.raises(DroGaitError, match=complaint):
        Settings.parse({"gaits": ["crawl"], "speed": {"limits": limits}})


def test_a_robot_with_no_classes_gets_one_decision_for_each_set_of_numbers(sandbox, tmp_path):
    (rules := tmp_path / "rules.csv").write_text("step_height,gait\n>0.1,climb\n,trot\n")
    names, decisions = ["slope", "step_height"], sandbox.record(DiagnosticArray, "decision")
    robot = {"terrains": ["ground"], "context": names, "gaits": ["crawl", "trot", "climb"]}
    sandbox.start("selector", robot | UNCONSTRAINED | {"policy": str(rules)})
    publishers = [sandbox.publisher(Float64, f"context/{name}") for name in names]
    sandbox.wait(lambda: decisions, "selector")
    for step, gait in ((0.0, "trot"), (0.16, "climb"), (math.nan, "crawl")):
        for publisher, value in zip(publishers, (0.5, step), strict=True):
            publisher.publish(Float64(data=value))
        sandbox.wait(lambda: values_of(decisions[-1])["gait"] == gait, gait)  # noqa: B023
    assert values_of(decisions[-1])["reason"] == "stale context: step_height"
