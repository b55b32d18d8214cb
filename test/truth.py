"""Slow, plain formulations that share no code with the package."""

import math

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import linprog


def squared_distance(rows, columns):
    return ((rows[:, None] - columns) ** 2).sum(2)


def primal_wasserstein(loss, cost, nominal, epsilon):
    """The best transport plan, by linear programming. `cost` is (sources, targets)."""
    sources, targets = cost.shape
    result = linprog(
        -np.tile(loss, sources),
        A_ub=cost.reshape(1, -1),
        b_ub=[epsilon],
        A_eq=sparse.kron(sparse.eye(sources), np.ones((1, targets))),
        b_eq=nominal,
        method="highs",
    )
    assert result.success
    return -result.fun


def solve(objective, *constraints):
    # Clarabel's default steps stall on some exponential cones.
    return cp.Problem(objective, list(constraints)).solve("CLARABEL", max_step_fraction=0.8)


def primal_unbalanced(loss, cost, nominal, epsilon, beta, eta=None):
    """The best plan by conic programming."""
    held = nominal > 0
    plan = cp.Variable(cost[held].shape, nonneg=True)
    weights = cp.sum(plan, axis=1)
    divergence = cp.sum(cp.rel_entr(weights, nominal[held]))
    spent = cp.sum(cp.multiply(plan, cost[held])) + beta * divergence
    gain = cp.sum(plan @ loss)
    if eta:
        spread = cp.reshape(weights, (held.sum(), 1), order="C") @ np.ones((1, len(loss)))
        gain -= cp.sum(cp.rel_entr(plan, spread / len(loss))) / eta
    return solve(cp.Maximize(gain), cp.sum(plan) == 1, spent <= epsilon)


def primal_kl(loss, nominal, epsilon):
    held = nominal > 0
    weights = cp.Variable(held.sum())
    limits = [cp.sum(weights) == 1, cp.sum(cp.rel_entr(weights, nominal[held])) <= epsilon]
    return solve(cp.Maximize(weights @ loss[held]), *limits)


def unbalanced_distance(cost, nominal, target, beta):
    held = nominal > 0
    plan = cp.Variable(cost[held].shape, nonneg=True)
    divergence = cp.sum(cp.rel_entr(cp.sum(plan, axis=1), nominal[held]))
    spent = cp.sum(cp.multiply(plan, cost[held])) + beta * divergence
    return solve(cp.Minimize(spent), cp.sum(plan, axis=0) == target)


def transport_cost(cost, source, target):
    size = len(source)
    eye, ones = sparse.eye(size), np.ones((1, size))
    marginals = sparse.vstack([sparse.kron(eye, ones), sparse.kron(ones, eye)])
    result = linprog(cost.ravel(), A_eq=marginals, b_eq=np.r_[source, target], method="highs")
    assert result.success
    return result.fun


def dense_smoothed_dual(loss, cost, nominal, epsilon, multiplier, eta):
    """On tensors, so that autograd gives its gradients."""
    soft = (eta * (loss - multiplier * cost)).logsumexp(1) - math.log(len(loss))
    return epsilon * multiplier + nominal @ soft / eta
