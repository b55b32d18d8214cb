import numpy as np
import pytest

from dro_gait import DroGaitError, evaluate, train
from logs import problem_of, two_gaits

ROUGH = np.linspace(0, 1, 101)
GROUND = np.c_[1 - ROUGH, ROUGH]


def test_a_fall_costs_a_hundred_metres_in_any_unit_of_energy():
    terrain, gait, outcomes = two_gaits(lambda rough: 0.2 + 0.5 * rough)
    plain = train(terrain, gait, outcomes)
    joules = train(terrain, gait, outcomes | {"energy": 188 * outcomes["energy"]})
    typical = np.median(outcomes["energy"])
    assert plain.settings.limits["tilt"].penalty == pytest.approx(100 / 1.6 * typical)
    assert joules.settings.limits["tilt"].penalty == pytest.approx(188 * 100 / 1.6 * typical)
    assert (plain.select(GROUND) == joules.select(GROUND)).all()
    assert set(plain.select(GROUND)) == {"trot", "crawl"}


def test_a_penalty_that_is_set_wins():
    problem = problem_of(*two_gaits(), fall_cost=5, **{"outcomes.tilt.penalty": 20})
    assert problem.terms.fall_penalty == 20


def test_time_can_be_priced_and_a_short_segment_s_duration_is_scaled():
    terrain, gait, outcomes = two_gaits()
    # Trot is the slow gait here, but its segments were cut at a quarter of their length.
    outcomes["distance"] = np.where(gait == "trot", 0.4, 1.6)
    outcomes["duration"] = outcomes["distance"] / np.where(gait == "trot", 0.4, 0.8)
    assert train(terrain, gait, outcomes).select([1, 1]) == "trot"
    timed = train(terrain, gait, outcomes, settings={"outcomes.duration.weight": 1})
    assert timed.select([1, 1]) == "crawl"
    assert timed.cost_model.walking.mean(0) == pytest.approx([1.5 + 2, 1 + 4], rel=0.01)


def test_energy_without_tilt_trains_and_says_what_it_cannot_know():
    terrain, gait, outcomes = two_gaits()
    data = terrain, gait, {"energy": outcomes["energy"]}
    result = evaluate(policy := train(*data), *data)
    assert (policy.select([1, 1]), result.fall_chance_high) == ("trot", None)
    assert "says nothing of the risk of falling" in result.verdict.reasons[-2]

    data[2]["fell"] = np.zeros(len(gait))
    result = evaluate(train(*data), *data)
    assert result.fall_chance_high == pytest.approx(2 / 1000, rel=0.3)
    assert "cannot show near-falls" in result.verdict.warnings[-1]


def test_one_row_with_only_a_cost_leaves_the_others_their_outcomes():
    terrain, gait, outcomes = two_gaits(lambda rough: 0.15 + 0.41 * rough)
    outcomes["cost"] = np.r_[1.0, np.full(1999, np.nan)]
    outcomes["energy"][0] = outcomes["tilt"][0] = np.nan
    terms = problem_of(terrain, gait, outcomes).terms
    assert (terms.scalar, terms.unpriced, len(terms.log)) == (False, 1, 1999)


def test_a_signed_tilt_is_a_fall_and_a_negative_energy_is_refused():
    terrain, gait, outcomes = two_gaits(lambda rough: -0.9)
    assert train(terrain, gait, outcomes).select([1, 1]) == "crawl"
    with pytest.raises(DroGaitError, match="change its sign"):
        train(terrain, gait, outcomes | {"energy": -outcomes["energy"]})
