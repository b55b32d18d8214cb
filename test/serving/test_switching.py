import itertools
import math
import random
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest

from dro_gait import Policy, Settings
from dro_gait.serving.drift import moments
from dro_gait.serving.selector import Selector
from dro_gait.serving.switching import BAN
from dro_gait.terrain.lattice import Lattice

GAITS = ("crawl", "gallop", "pace", "trot")
SAND, GRAVEL, MUD, ROCK = map(tuple, np.eye(4).tolist())


def by_class(shift=0):
    """Gallop on sand, trot on gravel, crawl on mud. Rock is unfamiliar; mud forbids a gallop."""
    points = (lattice := Lattice(4, 20)).points
    layer = np.zeros((5, 4))
    layer[[2, 0, 1], [0, 1, 3]] = 1
    layer[4] = [shift, 0, -1, 0]
    allowed = np.ones((len(points), 4), bool)
    allowed[points[:, 2] > 0.2, 1] = False
    tables = 2 - points @ layer[:4], allowed, points[:, 3] < 0.6, moments(points)
    return Policy(GAITS, Settings(terrain_radius=0.1), {}, (layer,), lattice, *tables)


POLICY = by_class()


def serving(seed=0, **settings):
    selector = Selector(Settings.parse({"gaits": GAITS, **settings}), random.Random(seed))
    selector.adopt(POLICY)
    return selector


def answers(selector, *timed):
    return [selector.observe(terrain, now).gait for now, terrain in timed]


def test_a_switch_waits_for_the_dwell_and_the_safe_gait_never_does():
    timed = (0, SAND), (0.5, GRAVEL), (1, GRAVEL), (1.1, MUD), (1.9, MUD), (2.5, SAND), (3, SAND)
    expected = ["gallop", "gallop", "trot", "crawl", "crawl", "crawl", "gallop"]
    assert answers(serving(), *timed) == expected


def test_a_gait_that_is_not_allowed_here_is_not_kept_for_the_dwell():
    assert answers(serving(), (0, SAND), (0.1, (0, 0.7, 0.3, 0))) == ["gallop", "crawl"]


@pytest.mark.parametrize("boundary", [(0.5, 0.5, 0, 0), (0, 0.5, 0.5, 0), (0, 0.4, 0, 0.6)])
def test_noise_at_a_boundary_causes_no_chatter(boundary):
    noisy = np.clip(boundary + np.random.default_rng(0).normal(0, 0.015, (600, 4)), 0, None)
    timed = [(tick / 10, terrain.tolist()) for tick, terrain in enumerate(noisy)]
    loose = serving(switch={"dwell": 0, "hysteresis": 0})
    assert len(list(itertools.groupby(answers(loose, *timed)))) > 50
    assert len(list(itertools.groupby(answers(serving(), *timed)))) <= 2


def test_pure_ground_gets_its_gait_however_narrow_its_niche():
    selector = serving()
    selector.adopt(by_class(shift=0.98))
    timed = (0, MUD), (2, (0.9, 0, 0.1, 0)), (4, SAND)
    assert answers(selector, *timed) == ["crawl", "crawl", "gallop"]


def test_a_flickering_camera_keeps_the_safe_gait():
    timed = [(tick / 10, SAND if tick % 5 else (0, 0, 0, 0)) for tick in range(1, 100)]
    assert set(answers(serving(), *timed)[4:]) == {"crawl"}


def test_transitions_lead_through_other_gaits_and_wait_for_speed():
    selector = serving(switch={"transitions": ["crawl -> trot", "trot -> gallop above 1"]})
    assert answers(selector, (0, SAND), (2, SAND)) == ["trot", "trot"]
    gaits = []
    for now, speed in ((3, 0.5), (4, math.nan), (5, 1.2)):
        selector.hear_motion(0, speed, now)
        gaits += answers(selector, (now, SAND))
    assert gaits == ["trot", "trot", "gallop"]
    # The only way to a trot is through the safe gait.
    assert answers(selector, (6, GRAVEL), (7, GRAVEL)) == ["crawl", "trot"]


def test_too_slow_for_any_way_to_a_gait_it_does_not_hunt_between_them():
    selector = serving(switch={"transitions": ["crawl -> trot", "* -> gallop above 1"]})
    assert set(answers(selector, *enumerate([GRAVEL] + [SAND] * 9))) == {"trot"}


def test_unfamiliar_ground_gets_the_safe_gait_unless_the_operator_lists_another():
    assert serving().observe(ROCK, 0)[1:4] == ("crawl", 1, "unfamiliar terrain")
    assert POLICY.select((0.3, 0, 0, 0.7)) == "crawl"
    assert answers(serving(explore={"rate": 1, "max_cost": 99}), (0, ROCK)) == ["crawl"]
    assert answers(serving(explore={"rate": 1, "gaits": ["pace"]}), (0, ROCK)) == ["pace"]


def test_a_refused_gait_is_left_alone_for_a_while():
    selector = serving()
    selector.observe(SAND, 0)
    assert selector.refused("gallop", 1)[1:4] == ("crawl", 1, "robot refused gallop")
    assert answers(selector, (5, SAND), (6, GRAVEL), (BAN + 2, SAND)) == ["crawl", "trot", "gallop"]


def test_drift_is_the_distance_that_the_ground_has_moved():
    logged = np.random.default_rng(0).dirichlet([20] * 4, 600)
    selector = serving()
    selector.adopt(replace(POLICY, moments=moments(logged)))
    assert selector.drift() is None
    for start, shift in ((0, 0), (600, 0.05)):
        answers(selector, *enumerate((logged + shift * np.array([1, -1, 0, 0])).tolist(), start))
        assert selector.drift() == pytest.approx(shift * 2**0.5, abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_the_rules_hold_over_random_observations_clock_jumps_overrides_and_reloads(seed):
    rng = random.Random(seed)
    allowed = {("crawl", "trot"), ("trot", "gallop"), ("gallop", "trot"), ("crawl", "pace")}
    explore = rng.choice([{}, {"rate": 0.5, "max_cost": 1.6}, {"gaits": ["pace"]}])
    selector = serving(
        seed, explore=explore, switch={"transitions": list(map(" -> ".join, allowed))}
    )
    clock = elapsed = answered = 0.0
    gait, since, terrain, drawn = "crawl", -math.inf, SAND, {}
    for _ in range(1500):
        step = rng.choice([0.05, 0.05, 0.3, 0.3, 0, 1.5, -100, 1e4][: rng.choice([5, 5, 8])])
        clock, elapsed, event = clock + step, elapsed + max(step, 0), rng.random()
        if event < 0.02:
            selector.adopt(by_class(rng.uniform(-0.2, 0.2)))
        elif event < 0.04:
            selector.override = rng.choice(["", "", "", "Pace ", "hop"])
        elif event < 0.14:
            selector.end_segment()
        elif event < 0.4:
            terrain = [rng.gammavariate(0.4, 1) + 1e-9 for _ in range(4)]
            terrain = [part / sum(terrain) for part in terrain]
        observation = (
            rng.choice([(math.nan, 1, 0, 0), (), (0.1, 0, 0, 0)]) if event > 0.97 else terrain
        )
        if silent := 0.85 < event < 0.95:
            decision = selector.check_silence(clock)
            assert decision or elapsed - answered < 1 + 1e-6
        else:
            decision = selector.observe(observation, clock)
        if not decision:
            continue

        assert decision.reason
        assert 0 < decision.propensity <= 1
        assert drawn.setdefault(decision.segment, decision[1:3]) == decision[1:3]
        if selector.override:
            assert decision.gait == {"Pace ": "pace", "hop": "crawl"}[selector.override]
        elif silent or observation is not terrain:
            assert decision.gait == "crawl"
        elif decision.gait != "crawl":
            if decision.gait != gait:
                assert (gait, decision.gait) in allowed
                assert elapsed - since > 1 - 1e-6
            point = POLICY.space.locate(np.array(terrain))
            if (decision.reason, decision.gait) != ("exploring", *explore.get("gaits", ())):
                assert POLICY.familiar[point]
                assert POLICY.allowed[point, GAITS.index(decision.gait)]
                assert decision.reason != "exploring" or decision.worst_case_cost <= 1.6
        since, gait, answered = elapsed if decision.gait != gait else since, decision.gait, elapsed
    assert len({gait for gait, _ in drawn.values()}) > 2


def test_propensities_match_frequencies_with_every_rule_at_work():
    switch = {"transitions": ["crawl -> trot", "trot -> *", "gallop -> trot"]}
    selector = serving(explore={"rate": 0.6, "max_cost": 1.7, "gaits": ["pace"]}, switch=switch)
    rng, seen, now, since, gait = random.Random(1), defaultdict(Counter), 0.0, -9.0, "crawl"
    for _ in range(30_000):
        now += rng.choice([0.25, 2.0])
        terrain = rng.choice([(0.6, 0.4, 0, 0), GRAVEL])
        selector.end_segment()
        decision = selector.observe(terrain, now)
        seen[gait, now - since >= 1, terrain][decision.gait, decision.propensity] += 1
        since, gait = now if decision.gait != gait else since, decision.gait
    assert max(map(len, seen.values())) == 3
    for counts in seen.values():
        assert sum(propensity for _, propensity in counts) == pytest.approx(1)
        for (_, propensity), count in counts.items():
            assert count / counts.total() == pytest.approx(
                propensity, abs=2 / counts.total() ** 0.5
            )
