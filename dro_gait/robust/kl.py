"""The KL ball: min over λ ≥ 0 of ελ + λ log E exp(l/λ). Mass is reweighted, and never moves."""

from collections.abc import Sequence

import torch
from torch import Tensor

from dro_gait.robust.search import Plan, WorstCase, best_plan, least_duals

Term = tuple[Tensor, Tensor]
"""The values that a term takes and their masses, both (..., atoms)."""

_TINY = torch.tensor(1e-30, dtype=torch.float64)


def soft_mean(loss: Tensor, mass: Tensor, temperature: Tensor) -> Tensor:
    """T log E exp(l/T) over the last axis: the mean at a high T, and the maximum at a low one."""
    return temperature * (loss / temperature[..., None] + mass.log()).logsumexp(-1)


def reweight(loss: Tensor, mass: Tensor, temperature: float) -> tuple[Tensor, float]:
    """The weights that attain `soft_mean`, and their divergence from a `mass` with no zeros."""
    weights = ((loss - loss.max()) / max(temperature, 1e-300) + mass.log()).softmax(0)
    return weights, float(torch.xlogy(weights, weights / mass).sum())


def of_sum(terms: Sequence[Term], epsilon: float) -> Tensor:
    """The worst case of a sum of independent terms, for a batch. Their soft means add up."""

    def dual(multiplier: Tensor) -> Tensor:
        return sum((soft_mean(*term, multiplier) for term in terms), epsilon * multiplier)

    return least_duals(dual, sum(loss.amax(-1) - loss.amin(-1) for loss, _ in terms) + _TINY)


def exact(nominal: Tensor, loss: Tensor, epsilon: float) -> WorstCase:
    """The highest expected `loss` within `epsilon` nats of `nominal`."""
    held = nominal > 0

    def respond(multiplier: float) -> Plan:
        weights, divergence = reweight(loss[held], nominal[held], multiplier)
        distribution = nominal.masked_scatter(held, weights)
        return Plan(float(distribution @ loss), divergence, distribution)

    return best_plan(respond, Plan(float(nominal @ loss), 0.0, nominal), epsilon)
