import math
import random

import pytest

from dro_gait import Settings
from dro_gait.recording.history import LoggedDecision
from dro_gait.recording.join import Joiner, Report
from dro_gait.recording.problems import Findings

SAND, MUD = (1, 0, 0, 0), (0, 0, 1, 0)
WALKED, FELL = {"energy": 2.0, "tilt": 0.1}, {"energy": 2.0, "tilt": 0.9}
SWITCH = [LoggedDecision(0, "trot", SAND, 0.8), LoggedDecision(2, "crawl", MUD, 0.3)]


def join(decisions, reports):
    joiner = Joiner(Settings(), findings := Findings())
    for decision in decisions:
        joiner.add_decision(decision)
    for report in reports:
        joiner.add_report(report)
    rows = joiner.take(math.inf, reports[-1].source)
    return rows, {problem.effect: count for problem, count in findings.losses.items()}


def test_terrain_is_the_mean_over_time_and_propensity_the_first():
    decisions = [LoggedDecision(0, "trot", SAND, 0.8), LoggedDecision(3, "trot", MUD, 0.3)]
    (row,), _ = join(decisions, [Report("outcome", 0, 4, WALKED)])
    assert row.terrain == pytest.approx((0.75, 0, 0.25, 0))
    assert (row.stamp, row.duration, row.gait, row.propensity) == (0, 4, "trot", 0.8)


def test_an_interval_of_two_gaits_is_dropped_and_counted():
    assert join(SWITCH, [Report("outcome", 0, 4, WALKED)]) == ([], {"two gaits": 1})


@pytest.mark.parametrize(
    ("report", "gait", "terrain"),
    [
        (Report("outcome", 0, 4, FELL), "crawl", MUD),
        (Report("outcome", 0, 4, {"fell": 1}), "crawl", MUD),
        (Report("outcome", 0, 4, FELL, "trot"), "trot", SAND),
        (Report("cost", None, 4, {"cost": 22.0}), "crawl", MUD),
    ],
)
def test_unless_it_holds_a_fall(report, gait, terrain):
    (row,), dropped = join(SWITCH, [report])
    assert (row.gait, row.terrain, dropped) == (gait, terrain, {})


def test_latency_at_a_switch_is_not_a_second_gait():
    rows, _ = join(SWITCH, [Report("outcome", 0, 2.02, WALKED), Report("outcome", 1.98, 4, WALKED)])
    assert [row.gait for row in rows] == ["trot", "crawl"]


def test_the_gait_that_the_robot_names_wins_and_has_no_propensity():
    (row,), _ = join(SWITCH, [Report("outcome", 0, 2, WALKED, "pace")])
    assert (row.gait, row.propensity) == ("pace", None)


def test_a_decision_that_was_not_executed_gives_its_terrain_and_never_its_gait():
    shadow = [LoggedDecision(0, None, SAND, None)]
    assert join(shadow, [Report("outcome", 0, 2, WALKED)]) == ([], {"no gait": 1})
    (row,), _ = join(shadow, [Report("outcome", 0, 2, WALKED, "pace")])
    assert (row.gait, row.terrain, row.propensity) == ("pace", SAND, None)


def test_a_run_has_one_source():
    rows, dropped = join(
        SWITCH, [Report("cost", None, 2, {"cost": 2}), Report("outcome", 0, 2, WALKED)]
    )
    assert ([row.outcomes for row in rows], dropped) == ([WALKED], {"second source": 1})


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        (Report("outcome", -9, -5, WALKED), "no decision"),
        (Report("outcome", 100, 104, WALKED), "no decision"),
        (Report("outcome", 0, 2, {"tilt": 0.1}), "unusable report"),
        (Report("cost", None, 2, {"cost": math.nan}), "unusable report"),
    ],
)
def test_what_cannot_be_joined_is_counted_by_reason(report, reason):
    assert join(SWITCH, [report]) == ([], {reason: 1})


def test_a_looping_bag_does_not_mix_its_passes():
    joiner = Joiner(Settings(), Findings())
    for gait in ("trot", "crawl"):
        for stamp in range(4):
            joiner.add_decision(LoggedDecision(stamp, gait, SAND, 1))
        joiner.add_report(Report("outcome", 0, 4, WALKED))
    assert [row.gait for row in joiner.take(math.inf, "outcome")] == ["trot", "crawl"]


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_arrival_changes_nothing(seed):
    rng, joiner = random.Random(seed), Joiner(Settings(), Findings())
    gaits = rng.choices(["crawl", "trot", "pace"], k=40)
    decisions = [LoggedDecision(tick / 10, gaits[tick // 10], SAND, 1) for tick in range(400)]
    reports = [Report("cost", None, i + 1, {"cost": i / 10}) for i in range(40)]
    late = rng.uniform(0, 0.4), rng.uniform(0, 0.4)
    events = [(each.stamp + late[0], joiner.add_decision, each) for each in decisions]
    events += [(each.end + late[1], joiner.add_report, each) for each in reports]
    rows = []
    for now, add, message in sorted(events, key=lambda event: event[0]):
        add(message)
        rows += joiner.take(now, "cost")
    rows += joiner.take(math.inf, "cost")
    assert [(row.gait, row.outcomes["cost"]) for row in rows] == [
        (gait, i / 10) for i, gait in enumerate(gaits)
    ]
