"""Slow, plain formulations that share no code with the package."""

import math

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
