"""Solves the KL ball, in which mass is reweighted and never moves.

The worst expected loss within ε nats is the dual

    min over λ ≥ 0 of ελ + λ log E exp(l/λ).

See Hu and Hong, "Kullback-Leibler divergence constrained distributionally robust optimization"
(2013).
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from dro_gait.robust.search import Optimum, Plan, best_plan, least_duals

Term = tuple[Tensor, Tensor]
"""The values that a term takes and their masses, both (..., atoms)."""

_TINY = torch.tensor(1e-30, dtype=torch.float64)
"""It keeps the logarithm of a constant loss's range finite."""


def soft_mean(loss: Tensor, mass: Tensor, temperature: Tensor) -> Tensor:
    """Returns T log E exp(l/T), which is the mean at a high T and the maximum at a low one.

    `loss` and `mass` are (..., atoms), and `temperature` and the result are (...).
    """
    return temperature * (loss / temperature[..., None] + mass.log()).logsumexp(-1)


def reweight(loss: Tensor, mass: Tensor, temperature: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the weights that attain `soft_mean`, and their divergence from a positive `mass`."""
    weights = ((loss - loss.max()) / temperature.clamp(min=1e-300) + mass.log()).softmax(0)
    return weights, torch.xlogy(weights, weights / mass).sum()


def of_sum(terms: Sequence[Term], epsilon: float) -> Tensor:
    """Returns the worst case of a sum of independent terms, as (...) for a batch.

    Their soft means add up, so the dual is min over λ of ελ + Σ λ log E exp(lₖ/λ).
    """

    def dual(multiplier: Tensor) -> Tensor:
        return sum((soft_mean(*term, multiplier) for term in terms), epsilon * multiplier)

    return least_duals(dual, sum(loss.amax(-1) - loss.amin(-1) for loss, _ in terms) + _TINY)


def exact(nominal: Tensor, loss: Tensor, epsilon: float) -> Optimum:
    """Returns the highest expected `loss` within `epsilon` nats of `nominal`. Both are (m,)."""
    held = nominal > 0

    def respond(multiplier: Tensor) -> Plan:
        weights, divergence = reweight(loss[held], nominal[held], multiplier)
        distribution = nominal.masked_scatter(held, weights)
        return Plan(distribution @ loss, divergence, distribution)

    return best_plan(respond, Plan(nominal @ loss, loss.new_zeros(()), nominal), epsilon)
