from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.world import random_world
from dro_gait import DroGaitError, evaluate, train
from dro_gait.evaluation.choosers import served
from dro_gait.evaluation.worst_cases import WorstCases
from dro_gait.training import descent
from dro_gait.training.learning import learn
from logs import columns, problem_of, two_gaits


@pytest.mark.parametrize(
    ("classes", "gaits"),
    [(2, 3), (3, 4), (4, 3), (7, 5)]
    + [pytest.param(*size, marks=pytest.mark.slow) for size in ((4, 32), (12, 8))],
)
def test_from_either_start_the_network_nears_the_optimum_and_the_truth(classes, gaits):
    world = random_world(classes, gaits, seed=11)
    walks = world.walk(0, rows=1000 * gaits)
    problem = problem_of(*columns(walks), walks.run, **{"outcomes.tilt.penalty": 20})
    worst = WorstCases(problem)
    for schedule in {descent.FROM_RANDOM, descent.schedule_for(problem.settings, 5000, gaits)}:
        policy = learn(problem, schedule=schedule)
        assert 0 <= worst.gaps([served(policy, problem)])[0] < 0.01

    costs = world.cost(walks.terrain)
    chosen = np.searchsorted(world.gaits, policy.select(walks.terrain))
    truth = costs[np.arange(len(costs)), chosen].mean()
    expected = policy.cost_model.expected[policy.lookup(walks.terrain)].mean()
    assert expected == pytest.approx(truth, rel=0.06)
    assert truth < worst.bounds([served(policy, problem)])[0]


@pytest.mark.slow
@pytest.mark.parametrize("gradient", ["full", "sampled"])
def test_no_seed_throws_the_descent_off_the_optimum_at_a_cliff(gradient):
    """Unclipped gradients lose the optimum here on about one seed in ten."""
    data = two_gaits(lambda rough: 0.15 + 0.41 * rough)
    for seed in range(13):
        problem = problem_of(*data, gradient=gradient, seed=seed)
        policy = learn(problem)
        costs = np.where(policy.allowed, policy.worst_costs, np.inf)
        chosen = costs[np.arange(len(costs)), policy.choose(problem.points)]
        assert chosen.mean() < 1.01 * costs.min(1).mean(), f"seed {seed}"


def test_the_network_has_little_regret_on_any_terrain():
    policy = train(*columns(random_world(4, 5, seed=12).walk(0)))
    costs = np.where(policy.allowed, policy.worst_costs, np.inf)
    served = costs[np.arange(len(costs)), policy.choose(policy.space.points)]
    assert np.quantile(served / costs.min(1), 0.99) < 1.02


def test_a_seed_repeats_and_leaves_global_randomness_alone():
    data, before = two_gaits(lambda rough: 0.3 + 0.4 * rough), torch.get_rng_state()
    first, again, other = (train(*data, settings={"seed": seed}).id for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), before)


def test_the_columns_of_a_structured_array_give_the_same_policy():
    terrain, gait, outcomes = two_gaits(rows=200)
    records = np.rec.fromarrays([gait, *outcomes.values()], names=["gait", *outcomes])
    fields = {name: records[name] for name in outcomes}
    assert train(terrain, records["gait"], fields).id == train(terrain, gait, outcomes).id


def test_a_linear_policy_is_one_layer():
    policy = train(*two_gaits(lambda rough: 0.3 + 0.4 * rough), settings={"model": "linear"})
    assert len(policy.layers) == 1
    assert policy.select([[1, 0], [0, 1]]).tolist() == ["trot", "crawl"]


def test_a_gait_that_nearly_fell_is_avoided_though_it_never_did():
    data = two_gaits(lambda rough: 0.15 + 0.41 * rough)
    assert data[2]["tilt"].max() < 0.6
    assert train(*data).select([[1, 0], [0.03, 0.97]]).tolist() == ["trot", "crawl"]
    assert train(*data, settings={"outcome_radius.tilt": 0}).select([0.03, 0.97]) == "trot"


def test_a_gait_over_the_fall_limit_is_avoided_however_cheap():
    terrain, gait, outcomes = two_gaits(lambda rough: 0.1)
    outcomes["energy"] += 5 * (gait == "crawl")
    outcomes["fell"] = (gait == "trot") & (np.arange(len(gait)) % 25 == 0)
    for limit, expected in ((0.01, "crawl"), (0.1, "trot")):
        settings = {"outcomes.tilt.penalty": 20, "max_fall_rate": limit}
        assert train(terrain, gait, outcomes, settings=settings).select([1, 1]) == expected


def test_a_gait_is_not_chosen_where_it_was_never_tried():
    terrain, gait, outcomes = two_gaits(lambda rough: 0.1)
    kept = (gait == "crawl") | (terrain[:, 0] > 0.7)
    policy = train(terrain[kept], gait[kept], {k: v[kept] for k, v in outcomes.items()})
    assert policy.select([[0.9, 0.1], [0.1, 0.9]]).tolist() == ["trot", "crawl"]


def test_a_few_lucky_rows_do_not_win_a_gait_its_place():
    terrain, gait, outcomes = two_gaits(lambda rough: 0.1)
    gait = np.where(np.arange(len(gait)) < 2, "bound", gait)
    outcomes["energy"][:2] = 0.2
    assert "bound" not in train(terrain, gait, outcomes).select(terrain)


def test_a_scalar_cost_of_any_size_is_enough():
    terrain, gait, _ = two_gaits(lambda rough: 0.1)
    cost = np.where(gait == "trot", 2 * terrain[:, 1], 1.0)
    for scale in (1e-6, 1e6):
        policy = train(terrain, gait, scale * cost)
        assert policy.select([[0.6, 0.4], [0.4, 0.6]]).tolist() == ["trot", "crawl"]
    assert evaluate(policy, terrain, gait, cost).falls_per_km is None


@pytest.mark.parametrize("outcomes", [{"energy": [1], "tilt": [0.1]}, {"fell": [1]}, [0]])
def test_a_single_row_trains(outcomes):
    policy = train([[1, 0]], ["crawl"], outcomes)
    assert np.isfinite(evaluate(policy, [[1, 0]], ["crawl"], outcomes).worst_case_cost)


def test_falls_are_counted_per_kilometre():
    terrain, _, outcomes = two_gaits(lambda rough: 0.1)
    data = terrain, np.full(2000, "crawl"), outcomes | {"fell": np.arange(2000) % 20 == 0}
    policy = train(*data)
    assert evaluate(policy, *data).falls_per_km == pytest.approx(0.05 * 1000 / 1.6, rel=0.05)
    longer = replace(policy, settings=replace(policy.settings, segment_length=10))
    assert evaluate(longer, *data).falls_per_km == pytest.approx(5, rel=0.05)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (([[1, 0]], ["a", "b"], [1]), "`gait` must hold one value"),
        (([1, 0], ["a"], [1]), "`terrain` must be"),
        (([[1] * 13], ["a"], [1]), "to 12 names"),
        (([[1, 0]], ["a"], {"tilt": [1e-3]}), "neither `energy` nor `cost`"),
        ((np.empty((0, 4)), [], []), "no rows"),
    ],
)
def test_bad_arrays_are_named(arguments, complaint):
    with pytest.raises(DroGaitError, match=complaint):
        train(*arguments)


def test_falls_among_stones_do_not_count_against_ground_with_none():
    rng = np.random.default_rng(0)
    stones = rng.binomial(12, rng.beta(0.25, 0.75, 1500)) / 12
    gait = rng.choice(["crawl", "trot"], 1500)
    fell = (gait == "trot") & (rng.random(1500) < 0.5 * stones)
    outcomes = {
        "energy": np.where(gait == "trot", 1.0, 3.0),
        "tilt": 0.1 + 0 * stones,
        "fell": fell,
    }
    policy = train(np.column_stack([1 - stones, stones]), gait, outcomes)
    assert policy.select([[1, 0], [0.9, 0.1]]).tolist() == ["trot", "crawl"]
