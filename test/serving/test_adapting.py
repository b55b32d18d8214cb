"""How the selector serves an `AdaptivePolicy`."""

import random
from collections import Counter

import pytest

import dro_gait
from dro_gait import Settings
from dro_gait.serving.selector import NO_FEEDBACK, STALE_FEEDBACK, Selector

MUD, SHAKY, STEADY = (0, 0, 1, 0), {"energy": 6, "tilt": 0.45}, {"energy": 6, "tilt": 0.08}


def shaken(policy, terrain=MUD, outcomes=SHAKY, **settings):
    """A selector whose robot has just walked four segments in the policy's gait."""
    selector = Selector(Settings.parse(settings), random.Random(0))
    selector.adopt(policy)
    for _ in range(4):
        selector.finish_segment(terrain, policy.select(MUD), outcomes, 0)
    return selector


def test_it_serves_what_the_adaptive_policy_selects_whatever_the_order_of_classes(example):
    adaptive = dro_gait.AdaptivePolicy(example)
    for _ in range(4):
        adaptive.update(MUD, example.select(MUD), SHAKY)
    decision = shaken(example).observe(MUD, 0)
    assert decision.gait == adaptive.select(MUD) != example.select(MUD)
    assert (decision.reason, decision.propensity, decision.shift > 2) == ("adapted", 1, True)
    reordered = shaken(example, (1, 0, 0, 0), terrains=["mud", "sand", "gravel", "rock"])
    assert reordered.observe((1, 0, 0, 0), 0)[1:] == decision[1:]


def test_without_fresh_feedback_it_serves_the_fixed_margin_and_says_so(example, rule):
    fixed = example.select(MUD), "policy", None
    for selector, now, state in (
        (shaken(example, outcomes={}), 0, NO_FEEDBACK),
        (shaken(example), 31, STALE_FEEDBACK),
        (shaken(example, adapt={"enabled": False}), 0, "off"),
    ):
        decision = selector.observe(MUD, now)
        assert (decision.gait, decision.reason, decision.shift) == fixed
        assert selector.adaptation == state
    assert shaken(rule()).adaptation == "no model to adapt"


@pytest.mark.parametrize(("speed", "state"), [(0.0, "adapting"), (0.5, STALE_FEEDBACK)])
def test_standing_still_does_not_make_feedback_stale(example, speed, state):
    selector = shaken(example)
    for tick in range(200):
        selector.hear_motion(speed / 2, speed, tick / 2)
        selector.observe(MUD, tick / 2)
    assert selector.adaptation == state


def test_a_new_policy_keeps_what_was_learned_unless_that_is_stale(example):
    selector = shaken(example)
    before = selector.observe(MUD, 0)
    selector.adopt(example)
    assert selector.observe(MUD, 1).shift == before.shift
    selector.check_silence(40)
    selector.adopt(example)
    assert selector.observe(MUD, 41).shift is None


def test_forbid_the_dwell_and_the_override_still_bind(example):
    fast = example.select(MUD)
    assert shaken(example, outcomes=STEADY).observe(MUD, 0).gait == fast
    forbidding = shaken(example, outcomes=STEADY, forbid=[f"{fast} if mud > 0.5"])
    assert forbidding.observe(MUD, 0).gait != fast
    waiting = shaken(example, outcomes=STEADY)
    reasons = [waiting.observe(t, now).reason for now, t in ((0, MUD), (1, ()), (1.5, MUD))]
    assert reasons[-1] == "dwell"
    overridden = shaken(example)
    overridden.override = fast
    assert overridden.observe(MUD, 0)[1:4] == (fast, 1, "override")


def test_a_gait_that_was_given_up_is_not_explored_and_propensities_stay_true(example):
    fast = example.select(MUD)
    selector = shaken(example, explore={"gaits": [fast, "pace"], "rate": 0.4}, switch={"dwell": 0})
    seen = Counter()
    for _ in range(2000):
        selector.end_segment()
        seen[selector.observe(MUD, 0)[1:3]] += 1
    assert set(seen) == {("crawl", 0.6), ("pace", 0.4)}
    assert seen["pace", 0.4] / 2000 == pytest.approx(0.4, abs=0.04)
