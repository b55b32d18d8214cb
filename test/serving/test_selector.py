import math
import random
from collections import Counter
from dataclasses import replace

import pytest

from dro_gait import DroGaitError, Settings
from dro_gait.serving.selector import Selector

SAND, MUD = (1, 0, 0, 0), (0, 0, 1, 0)


def serving(policy, **settings):
    selector = Selector(Settings(**settings), random.Random(0))
    if policy:
        selector.adopt(policy)
    return selector


def test_a_decision_follows_the_policy(rule):
    decision = serving(rule()).observe([80, 20, 0, 0], 0)
    assert decision.terrain == (0.8, 0.2, 0, 0)
    assert (decision.gait, decision.propensity, decision.reason) == ("trot", 1, "policy")
    assert (decision.worst_case_cost, decision.policy_id) == (pytest.approx(1.2), rule().id)


@pytest.mark.parametrize(
    ("observation", "reason"),
    [
        ([1, math.nan, 0, 0], "NaN"),
        ([2, -1, 0, 0], "negative"),
        ([0, 0, 0, 0], "all zero"),
        ([1, 0, 0], "wrong length"),
        ([], "wrong length"),
    ],
)
def test_invalid_terrain_gets_the_safe_gait_even_when_exploring(rule, observation, reason):
    decision = serving(rule(), explore_gaits=("trot",), explore_rate=1).observe(observation, 0)
    assert decision.gait == "crawl"
    assert reason in decision.reason


def test_with_no_policy_it_serves_the_safe_gait_and_says_so():
    decision = serving(None).observe(SAND, 0)
    assert (decision.gait, decision.reason) == ("crawl", "no policy")


def test_silence_gives_the_safe_gait(rule):
    selector = serving(rule())
    selector.observe(SAND, 10)
    assert selector.check_silence(10.9) is None
    decision = selector.check_silence(11)
    assert (decision.gait, decision.reason) == ("crawl", "stale terrain")


def test_classes_are_matched_by_name(rule):
    selector = serving(rule(), terrains=("mud", "gravel", "sand", "rock"))
    assert selector.observe([0, 0, 1, 0], 0).gait == "trot"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"safe_gait": "walk"}, "safe gait 'walk'"),
        ({"terrains": ("grass", "ice")}, "classes"),
        ({"gaits": ("crawl", "pace")}, "chooses trot"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(rule, settings, complaint):
    with pytest.raises(DroGaitError, match=complaint):
        serving(rule(), **settings)


def test_nothing_explores_by_default(rule):
    selector = serving(rule())
    for second in range(200):
        selector.end_segment()
        assert selector.observe(SAND, second).gait == "trot"


@pytest.mark.parametrize(
    ("trained", "settings"),
    [
        (False, {"explore_gaits": ("crawl", "trot", "pace")}),
        (True, {"explore_rate": 0.3, "explore_max_cost": 2}),
        (True, {"explore_rate": 0.3, "explore_gaits": ("pace",)}),
    ],
)
def test_propensities_match_frequencies(rule, trained, settings):
    selector, seen = serving(trained and rule(), **settings), Counter()
    for second in range(4000):
        selector.end_segment()
        decision = selector.observe(SAND, second)
        seen[decision.gait, decision.propensity] += 1
    assert len(seen) > 1
    for (_, propensity), count in seen.items():
        assert count / 4000 == pytest.approx(propensity, abs=0.025)


def test_a_draw_lasts_its_segment():
    selector = serving(None, explore_gaits=("crawl", "trot", "pace"), explore_rate=1)
    selector.end_segment()
    assert len({selector.observe(MUD, tick / 10).gait for tick in range(200)}) == 1


def test_a_refit_stops_the_draws_of_a_gait_only_where_it_is_risky(rule):
    selector = serving(None, explore_gaits=("trot", "pace"), explore_rate=1, switch_dwell=0)
    model = rule()
    selector.heed(replace(model, allowed=model.space.points[:, [2, 2]] < [2, 0.5]))
    for terrain, expected in ((SAND, {("trot", 0.5), ("pace", 0.5)}), (MUD, {("pace", 1)})):
        seen = set()
        for second in range(50):
            selector.end_segment()
            seen.add(selector.observe(terrain, second)[1:3])
        assert seen == expected


def test_with_a_refit_and_nothing_else_to_serve_every_segment_is_drawn(rule):
    selector = serving(None, explore_gaits=("trot", "pace"), switch_dwell=0)
    assert selector.explore_rate == 0.5
    selector.heed(rule())
    seen = set()
    for second in range(50):
        selector.end_segment()
        seen.add(selector.observe(SAND, second)[1:3])
    assert seen == {(gait, 1 / 3) for gait in ("crawl", "trot", "pace")}
    selector.adopt(rule())
    assert selector.explore_rate == 0.5
