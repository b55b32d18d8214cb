import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, rel_entr

from dro_gait import DroGaitError, worst_case
from truth import (
    primal_kl,
    primal_unbalanced,
    primal_wasserstein,
    squared_distance,
    transport_cost,
    unbalanced_distance,
)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 30)
    support = rng.standard_normal((size, rng.integers(1, 5)))
    nominal = rng.random(size) * (rng.random(size) < 0.6)
    nominal[0] += 0.1
    return 3 * rng.standard_normal(size), support, nominal / nominal.sum()


@pytest.mark.parametrize("epsilon", [0, 1e-6, 0.01, 0.3, 2, 1e9])
@pytest.mark.parametrize("seed", range(12))
def test_exact_value_and_distribution_solve_the_primal(seed, epsilon):
    loss, support, nominal = random_problem(seed)
    cost = squared_distance(support, support)
    result = worst_case(loss, support, nominal, epsilon)
    assert result.value == pytest.approx(primal_wasserstein(loss, cost, nominal, epsilon), abs=1e-6)
    assert result.distribution @ loss == pytest.approx(result.value, abs=1e-9)
    assert transport_cost(cost, nominal, result.distribution) <= epsilon + 1e-6
    dual = epsilon * result.multiplier + nominal @ (loss - result.multiplier * cost).max(1)
    assert dual == pytest.approx(result.value, abs=1e-6)


@pytest.mark.parametrize("epsilon", [0, 0.5, 3])
@pytest.mark.parametrize("seed", range(8))
def test_any_cost_matrix_with_ties_and_free_moves(seed, epsilon):
    loss, support, nominal = random_problem(seed)
    cost = np.random.default_rng(seed).integers(0, 5, (len(loss), len(loss))).astype(float)
    np.fill_diagonal(cost, 0)
    value = worst_case(loss.round(), support, nominal, epsilon, cost=cost).value
    assert value == pytest.approx(
        primal_wasserstein(loss.round(), cost, nominal, epsilon), abs=1e-6
    )


def test_repeated_points_are_free_to_swap():
    assert worst_case([1, 5, 9], [[0.3], [0.3], [7]], [1, 0, 0], 0).value == pytest.approx(5)


@pytest.mark.parametrize("eta", [0.5, 10, 1e4])
@pytest.mark.parametrize("seed", range(5))
def test_smoothed_value_is_the_minimum_of_the_dense_formula(seed, eta):
    loss, support, nominal = random_problem(seed)
    cost, slack = squared_distance(support, support), math.log(len(loss)) / eta

    def dual(multiplier):
        soft = logsumexp(eta * (loss - multiplier * cost), axis=1) / eta - slack
        return 0.2 * multiplier + nominal @ soft

    least = minimize_scalar(dual, bounds=(0, 500), method="bounded", options={"xatol": 1e-10}).fun
    result, exact = (worst_case(loss, support, nominal, 0.2, eta=e) for e in (eta, None))
    assert result.value == pytest.approx(least, abs=1e-6)
    assert exact.value - slack - 1e-9 <= result.value <= exact.value + 1e-9
    assert result.distribution.sum() == pytest.approx(1)


@pytest.mark.parametrize("epsilon", [0.01, 0.3, 50])
@pytest.mark.parametrize("seed", range(6))
def test_kl_solves_its_primal(seed, epsilon):
    loss, support, nominal = random_problem(seed)
    result = worst_case(loss, support, nominal, epsilon, ball="kl")
    assert result.value == pytest.approx(primal_kl(loss, nominal, epsilon), abs=1e-6)
    assert result.distribution @ loss == pytest.approx(result.value)
    assert rel_entr(result.distribution, nominal).sum() <= epsilon + 1e-9


@pytest.mark.parametrize(("epsilon", "beta"), [(0.02, 1), (0.5, 0.3), (0.5, 10), (100, 1)])
@pytest.mark.parametrize("seed", range(5))
def test_unbalanced_solves_its_primal(seed, epsilon, beta):
    loss, support, nominal = random_problem(seed)
    cost, penalty = squared_distance(support, support), np.linalg.norm(support, axis=1)
    options = {"ball": "unbalanced", "beta": beta, "penalty": penalty}
    for eta in (3, None):
        result = worst_case(loss, support, nominal, epsilon, eta=eta, **options)
        expected = primal_unbalanced(loss - penalty, cost, nominal, epsilon, beta, eta)
        assert result.value == pytest.approx(expected, abs=1e-5)
        assert unbalanced_distance(cost, nominal, result.distribution, beta) <= epsilon + 1e-5
    assert result.distribution @ (loss - penalty) == pytest.approx(result.value)


@pytest.mark.parametrize("ball", ["wasserstein", "unbalanced", "kl", "erm"])
@pytest.mark.parametrize("seed", range(6))
def test_with_no_budget_every_ball_gives_the_mean(seed, ball):
    loss, support, nominal = random_problem(seed)
    result = worst_case(loss, support, nominal, 0, ball=ball)
    assert result.value == pytest.approx(nominal @ loss, abs=1e-6)
    assert result.distribution == pytest.approx(nominal, abs=1e-6)


def test_only_with_a_penalty_does_the_unbalanced_ball_shed_an_outlier():
    support, nominal = np.array([0, 1, 100.0]), [0.45, 0.45, 0.1]
    plain, penalised = (
        worst_case(support, support, nominal, 0.2, ball="unbalanced", penalty=penalty)
        for penalty in (None, 2 * support)
    )
    assert penalised.distribution[2] < 0.001 < 0.1 < plain.distribution[2]


def test_arguments_are_left_as_they_were():
    nominal, cost = np.array([0.5, 0.500001]), np.array([[0, 1.0], [1, 0]])
    worst_case([0, 1], [0, 1], nominal, 0.1, cost=cost)
    assert nominal.tolist() == [0.5, 0.500001]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"epsilon": -1}, "epsilon"),
        ({"epsilon": math.nan}, "epsilon"),
        ({"eta": 0}, "eta"),
        ({"beta": 0}, "beta"),
        ({"penalty": [0, -1]}, "penalty"),
        ({"ball": "cube"}, "ball"),
        ({"loss": [0, math.nan]}, "loss"),
        ({"nominal": [0.5, 0.6]}, "sum of 1"),
        ({"support": [[0], [1], [2]]}, "shape"),
        ({"cost": [[1, 1], [1, 1]]}, "diagonal"),
    ],
)
def test_bad_arguments_are_named(change, complaint):
    good = {"loss": [0, 1], "support": [[0], [1]], "nominal": [1, 0], "epsilon": 1}
    with pytest.raises(DroGaitError, match=complaint):
        worst_case(**good | change)


def test_a_support_past_the_limits_is_refused_at_once():
    line = np.linspace(0, 1, 200_000)
    with pytest.raises(DroGaitError, match="limit is 1e"):
        worst_case(line, line, line / line.sum(), 0.1)
    with pytest.raises(DroGaitError, match="limit is 10,000,000"):
        worst_case(np.broadcast_to(0.0, 10**9), [], [], 0.1)
