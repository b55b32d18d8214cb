from dataclasses import replace

import numpy as np
import pytest

from benchmarks.robustness import TARGET, Trial, trained
from benchmarks.worlds import TUNING
from dro_gait import DroGaitError, Policy, evaluate, train
from dro_gait.training.learning import learn
from dro_gait.training.problem import cheapest, table
from logs import problem_of, two_gaits


@pytest.mark.parametrize(
    ("method", "gradient", "on_rough"),
    [
        ("wasserstein", "sampled", "crawl"),
        ("unbalanced", "full", "crawl"),
        ("kl", "full", "trot"),
        ("erm", "full", "trot"),
    ],
)
def test_each_method_reaches_its_optimum_and_only_transport_sees_near_falls(
    method, gradient, on_rough
):
    data = two_gaits(lambda rough: 0.15 + 0.41 * rough)
    problem = problem_of(*data, method=method, gradient=gradient)
    policy = learn(problem)
    assert policy.select([[1, 0], [0.03, 0.97]]).tolist() == ["trot", on_rough]
    costs, points = problem.worst_costs(method), np.arange(len(problem.points))
    choices = policy.choose(problem.points), cheapest(costs, problem.outlook.allowed)
    reached, least = (costs[choice, points].mean() for choice in choices)
    assert reached < 1.01 * least
    assert (policy.worst_costs == table(problem_of(*data).worst_costs())).all()


def test_the_default_falls_far_less_under_shift_and_shrugs_off_glitches():
    world = replace(TUNING["meadow"], rows=3000)
    trial = Trial(world)
    policies = trained(world, 7), trained(world, 7, "kl"), trained(world, 7, glitches=0.05)
    ours, kl, glitched = (trial.of_policies([policy]) for policy in policies)
    oracle = trial.of(lambda _, cost: cost.argmin(1))
    assert (ours[[0, TARGET], 0] < 1.1 * oracle[[0, TARGET], 0]).all()
    assert 20 * ours[TARGET, 1] < kl[TARGET, 1]
    assert glitched[0, 0] == pytest.approx(ours[0, 0], rel=0.03)


def test_glitches_are_screened_but_dear_ground_falls_and_getting_stuck_are_not():
    terrain, gait, outcomes = two_gaits()
    rows = np.arange(len(gait))
    outcomes["energy"] *= np.where(terrain[:, 1] > 0.9, 40, 1)
    outcomes |= {"fell": rows % 40 == 0, "stuck": rows == 20}
    clean = problem_of(terrain, gait, outcomes)
    assert len(clean.terms.screened) <= 5  # Only on the very edge of the dear ground.

    hit = (rows % 20 == 0) & (terrain[:, 1] < 0.85)
    glitched = outcomes | {"energy": outcomes["energy"] * np.where(hit, 100, 1)}
    problem = problem_of(terrain, gait, glitched)
    assert set(problem.terms.screened) - set(clean.terms.screened) == set(rows[hit]) - {20}
    assert (problem.outlook.forecast.falls.chance == clean.outlook.forecast.falls.chance).all()


def test_the_outlier_penalty_discounts_energy_and_never_a_fall():
    terrain, gait, outcomes = two_gaits()
    rare = np.arange(len(gait)) % 100 == 0
    wild = problem_of(terrain, gait, outcomes | {"energy": outcomes["energy"] + 10 * rare})
    assert wild.worst_costs("unbalanced").mean() < wild.worst_costs("kl").mean() - 0.3
    fallen = problem_of(terrain, gait, outcomes | {"fell": 1.0 * rare})
    assert (fallen.worst_costs("unbalanced") >= fallen.outlook.forecast.nominal).all()


def test_on_a_scalar_cost_the_steadier_of_two_equal_gaits_wins():
    terrain, gait, _ = two_gaits()
    noise = np.resize([-1, 1], len(gait)) * np.where(gait == "trot", 0.5, 0.05)
    cost = np.where(gait == "trot", 0.9, 1) + noise
    assert set(train(terrain, gait, cost).select(terrain)) == {"crawl"}
    assert set(train(terrain, gait, cost, settings={"method": "erm"}).select(terrain)) == {"trot"}


@pytest.mark.parametrize("classes", [4, 8])
def test_a_perception_error_costs_the_slope_times_its_radius(classes):
    rng = np.random.default_rng(0)
    terrain, costs = rng.dirichlet(np.ones(classes), 3000), 1 + rng.random(classes)
    data = terrain, np.full(3000, "crawl"), {"cost": terrain @ costs}
    sharp, blurred = (problem_of(*data, perception_radius=radius) for radius in (0, 0.05))
    rise = sharp.support.weights @ table(blurred.worst_costs() - sharp.worst_costs())
    assert rise == pytest.approx(0.05 * np.linalg.norm(costs - costs.mean()), rel=0.03)
    assert (blurred.outlook.forecast.nominal == sharp.outlook.forecast.nominal).all()


def test_a_perception_error_moves_the_switch_by_its_radius():
    data, rough = two_gaits(lambda rough: 0.2 + 0.5 * rough), np.linspace(0, 1, 101)
    trots = [
        (train(*data, settings={"perception_radius": r}).select(np.c_[1 - rough, rough]) == "trot")
        for r in (0, 0.2)
    ]
    policy = train(*data, settings={"perception_radius": 0.2})
    assert evaluate(policy, *data, run=np.arange(2000) % 4).held_out_cost
    assert trots[0].mean() - trots[1].mean() == pytest.approx(0.2 / 2**0.5, abs=0.03)


def test_context_decides_where_terrain_does_not(tmp_path):
    terrain, gait, outcomes = two_gaits()
    speed = np.random.default_rng(1).uniform(100, 300, len(gait))
    outcomes["energy"] += (gait == "trot") * (300 - speed) / 200
    speed[0] = 1e9
    train(terrain, gait, outcomes, context={"speed": speed}).save(tmp_path / "policy.npz")
    policy = Policy.load(tmp_path / "policy.npz")
    answers = policy.select([[1, 1]] * 6, {"speed": [120, 180, 220, 310, 400, np.nan]})
    assert answers.tolist() == ["crawl", "crawl", "trot", "trot", "crawl", "crawl"]
    result = evaluate(policy, terrain, gait, outcomes, context={"speed": speed})
    assert result.energy == pytest.approx(1.375, rel=0.01)
    assert result.gap < 0.01
    with pytest.raises(DroGaitError, match="`context` needs speed"):
        policy.select([1, 1])
    with pytest.raises(DroGaitError, match="is 1 all through the log"):
        train(terrain, gait, outcomes, context={"payload": np.ones(len(gait))})
