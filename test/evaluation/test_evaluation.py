from dataclasses import replace

import numpy as np
import pytest

from benchmarks.world import random_world
from dro_gait import evaluate, train
from dro_gait.evaluation.intervals import over_runs
from logs import columns, two_gaits

WORLD = replace(random_world(3, 3, seed=5), rows=6000, bias=2.0)


@pytest.fixture(scope="module")
def policy():
    walks = WORLD.walk(0)
    return train(*columns(walks), run=walks.run, settings={"outcomes.tilt.penalty": 20})


def test_intervals_cover_the_mean_of_five_runs_95_times_in_100():
    rng, sizes = np.random.default_rng(0), np.full(5, 50)
    intervals = [over_runs(sizes * rng.normal(0, 1, 5), sizes) for _ in range(999)]
    assert np.mean([i.low < 0 < i.high for i in intervals]) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("with_propensity", [True, False])
def test_on_new_runs_estimates_agree_with_the_truth(policy, with_propensity):
    walks = WORLD.walk(1)
    propensity = walks.propensity if with_propensity else None
    result = evaluate(policy, *columns(walks), run=walks.run, propensity=propensity)
    assert result.seen_share == 0
    assert (result.doubly_robust_cost is not None) == with_propensity
    assert result.estimated_propensities == (0 if with_propensity else 6000)

    costs = WORLD.cost(walks.terrain)
    ours = costs[np.arange(6000), np.searchsorted(WORLD.gaits, policy.select(walks.terrain))].mean()
    assert result.held_out_cost.low < ours < result.held_out_cost.high
    for fixed, truth in zip(result.fixed, costs.mean(0), strict=True):
        assert fixed.nominal_cost == pytest.approx(truth, rel=0.1)
        assert fixed.held_out_difference.low < ours - truth < fixed.held_out_difference.high


def test_runs_that_trained_the_policy_are_known_in_any_order_and_company(policy):
    old, new = WORLD.walk(0), WORLD.walk(2, 500)
    terrain, gait, run = (
        np.r_[getattr(new, name), getattr(old, name)[::-5]] for name in ("terrain", "gait", "run")
    )
    outcomes = {name: np.r_[new.outcomes[name], old.outcomes[name][::-5]] for name in old.outcomes}
    assert evaluate(policy, terrain, gait, outcomes, run=run).seen_share == pytest.approx(
        12 / 17, rel=0.3
    )


def test_the_correction_repairs_what_a_smooth_model_misses():
    terrain, gait, _ = two_gaits(rows=20_000)
    stripe = terrain[:, 1] * 200 % 1 < 0.5
    # Trot is logged nine times as often on the stripes, where it is dear.
    propensity = np.where(stripe, 0.9, 0.1)
    trot = np.random.default_rng(1).random(len(gait)) < propensity
    data = terrain, np.where(trot, "trot", "crawl"), np.where(trot, 1 + stripe, 9)
    result = evaluate(train(*data), *data, propensity=np.where(trot, propensity, 1 - propensity))
    assert result.nominal_cost == pytest.approx(1.9, abs=0.03)
    assert result.doubly_robust_cost == pytest.approx(1.5, abs=0.05)


def test_worst_cases_rise_with_the_radii_and_one_run_has_no_interval(policy):
    result = evaluate(policy, *columns(WORLD.walk(0)))
    assert result.worst_cases[1] == result.worst_case_cost
    assert (np.diff([result.nominal_cost, *result.worst_cases.values()]) > 0).all()
    assert result.held_out_cost is result.best_fixed.held_out_difference is None
    doubled = {name: 2 * radius for name, radius in policy.settings.outcome_radius.items()}
    settings = replace(
        policy.settings, terrain_radius=2 * policy.settings.terrain_radius, outcome_radius=doubled
    )
    wider = evaluate(replace(policy, settings=settings), *columns(WORLD.walk(0)))
    assert wider.worst_case_cost == pytest.approx(result.worst_cases[2])


def test_untried_terrain_is_named_even_if_a_gait_has_only_one_run():
    terrain, gait, outcomes = two_gaits()
    run = np.arange(len(gait)) % 3
    gait = np.where((terrain[:, 1] < 0.3) & (run == 0), "trot", "crawl")
    policy = train(terrain, gait, outcomes, settings={"gaits": ["crawl", "trot", "pace"]})
    untried = evaluate(policy, terrain, gait, outcomes, run=run).untried
    assert set(untried) == {"trot", "pace"}
    assert untried["trot"].above == {"class_2": pytest.approx(0.3, abs=0.01)}
    assert 0.3 < untried["trot"].share < 0.7
    assert untried["pace"].share == 1


def test_a_rule_table_is_scored_like_any_policy(tmp_path):
    data = two_gaits()
    (tmp_path / "rules.csv").write_text("class_2,gait\n>25%,crawl\n,trot\n")
    result = evaluate(train(*data), *data, rules=tmp_path / "rules.csv")
    assert result.rules.energy == pytest.approx(0.75 * 1.5 + 0.25, abs=0.02)
    assert result.worst_case_cost < result.rules.worst_case_cost
