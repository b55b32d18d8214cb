"""Rules as a policy, forbidden ground, and the ground between the feet and the observation."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest

from dro_gait import DroGaitError, Policy, Settings
from dro_gait.config.conditions import Condition
from dro_gait.serving.drift import moments
from dro_gait.serving.rules import Rule, Rules
from dro_gait.serving.selector import Selector
from dro_gait.terrain.lattice import Lattice

CLASSES, GAITS = ("flat", "stairs"), ("climb", "crawl", "trot")
FLAT, STAIRS = (1, 0), (0, 1)


def rules(default="trot"):
    climb = Rule("climb", (Condition("stairs", ">", 0.3),))
    return Rules(CLASSES, (climb, Rule(default, ())))


def policy():
    """Trot is the cheapest on the flat, and allowed on stairs, where climbing is far cheaper."""
    lattice, costs = Lattice(2, 20), np.array([[1.5, 3.0, 1.0], [2.0, 4.0, 3.0]])
    table, layer = lattice.points @ costs, np.vstack([-costs, np.zeros(3)])
    tables = table, table > 0, np.ones(len(table), bool), moments(lattice.points)
    return Policy(GAITS, Settings(terrains=CLASSES), {}, (layer,), lattice, *tables)


def serving(source, **settings):
    settings = Settings.parse({"terrains": CLASSES, "gaits": GAITS, **settings})
    selector = Selector(settings, random.Random(0))
    selector.adopt(source)
    return selector


def walk(selector, odometry=True):
    """The gait at each place of the feet, in cm, with stairs from 3 m to 5 m and a 1 m look."""
    gaits = {}
    for place in range(0, 900, 5):
        if odometry:
            selector.hear_motion(0.05, 0.5, place / 50)
        gaits[place] = selector.observe(STAIRS if 300 <= place + 100 < 500 else FLAT, place / 50)[1]
    return gaits


@pytest.mark.parametrize("odometry", [True, False])
@pytest.mark.parametrize("source", [policy(), rules()])
def test_the_climbing_gait_lasts_from_the_first_step_to_the_last(source, odometry):
    gaits = walk(serving(source, look_ahead=1.0), odometry)
    assert {gaits[place] for place in range(295, 500, 5)} == {"climb"}
    assert [gait for gait, _ in itertools.groupby(gaits.values())] == ["trot", "climb", "trot"]
    assert gaits[520] == ("trot" if odometry else "climb")


def test_where_the_default_rule_is_the_safe_gait_the_ground_under_the_feet_decides():
    gaits = walk(serving(rules("crawl"), look_ahead=1.0))
    assert [gaits[place] for place in (280, 310, 495, 515)] == ["crawl", "climb", "climb", "crawl"]


def test_a_robot_that_stops_on_the_stairs_keeps_climbing_and_forgets_a_glitch_on_the_flat():
    selector = serving(policy(), look_ahead=1.0)
    for second, (moved, terrain) in enumerate([(0, STAIRS), (0, FLAT), (0.2, STAIRS), (0.2, FLAT)]):
        selector.hear_motion(moved, 0, 2 * second)
        assert selector.observe(terrain, 2 * second).gait == ("trot" if second == 1 else "climb")
    for second in range(8, 100):
        selector.hear_motion(0, 0, second)
        assert selector.observe(FLAT, second)[1:4] == ("climb", 1, "look-ahead")


def test_rules_are_served_under_the_dwell_and_the_hysteresis():
    selector = serving(rules())
    timed = (0, STAIRS), (0.5, FLAT), (2, (0.72, 0.28)), (3, (0.8, 0.2))
    decisions = [selector.observe(terrain, now) for now, terrain in timed]
    assert [decision.reason for decision in decisions] == ["rules", "dwell", "hysteresis", "rules"]
    assert [decision.gait for decision in decisions] == ["climb"] * 3 + ["trot"]
    assert decisions[0].policy_id == rules().id


@pytest.mark.parametrize(("source", "instead"), [(policy(), "climb"), (rules(), "crawl")])
def test_a_forbidden_gait_is_left_at_once_for_the_next_best(source, instead):
    selector = serving(source, forbid=["trot if stairs > 10%"])
    assert selector.observe(FLAT, 0).gait == "trot"
    assert selector.observe((0.85, 0.15), 0.1).gait == "crawl"
    assert selector.observe((0.85, 0.15), 5)[1:4] == (instead, 1, "forbidden: trot")
    assert selector.observe((0.91, 0.09), 10)[1:4] == (instead, 1, "hysteresis")


@pytest.mark.parametrize("source", [policy(), rules()])
@pytest.mark.parametrize("look_ahead", [0.0, 1.0])
def test_nothing_serves_a_forbidden_gait_and_propensities_stay_true(source, look_ahead):
    selector = serving(
        source,
        forbid=["trot if stairs > 0.2", "climb if flat > 0.95"],
        explore={"gaits": ["trot", "climb"], "rate": 0.5},
        switch={"transitions": ["crawl -> trot", "trot -> climb", "climb -> trot"], "dwell": 0.25},
        look_ahead=look_ahead,
    )
    rng, seen, inverse, stairs, steps = random.Random(1), [], Counter(), 0.1, 6000
    for tick in range(steps):
        stairs = rng.choice([0, 0.1, 0.1, 0.25, 0.9]) if rng.random() < 0.1 else stairs
        seen = [*seen[-4:], stairs] if look_ahead else [stairs]
        selector.hear_motion(0.2, 1, tick / 5)
        selector.end_segment()
        decision = selector.observe((1 - stairs, stairs), tick / 5)
        assert decision.gait != "trot" or max(seen) <= 0.2
        assert decision.gait != "climb" or min(seen) >= 0.05
        inverse[decision.gait, decision.propensity] += 1
    assert {gait for gait, _ in inverse} == set(GAITS)
    # Where trot and climb are both drawn from, the one that is not the usual gait has a quarter.
    by_chance = Counter()
    for (_, propensity), count in inverse.items():
        by_chance[propensity] += count
    assert by_chance[0.75] / by_chance[0.25] == pytest.approx(3, rel=0.5)


def test_a_misspelt_gait_in_forbid_is_refused():
    with pytest.raises(DroGaitError, match="`forbid` names 'tort'"):
        serving(policy(), gaits=[], forbid=["tort if stairs > 0.2"])
