"""Solves the unbalanced ball, in which mass is both reweighted and moved.

With φ as in `wasserstein`, the worst expected loss is the dual

    min over λ ≥ 0 of ελ + λβ log E exp(φ(ξ)/(λβ)).

The ball holds what a reweighting, at β a nat, and then a transport reach within ε. That is more
than the Wasserstein ball holds, so it resists outliers only if the loss is l − h, with h a
penalty on them. The value then bounds E[l − h], and not the loss itself.

See Wang, Shen, Zavlanos and Johansson, "Outlier-robust distributionally robust optimization via
unbalanced optimal transport" (NeurIPS 2024).
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from dro_gait.robust.cloud import Cloud
from dro_gait.robust.kl import Term, reweight, soft_mean
from dro_gait.robust.search import Optimum, Plan, best_plan, least_duals
from dro_gait.robust.steps import StepPenalty
from dro_gait.robust.wasserstein import moving_plan, spreading_plan, staying_plan


def exact(cloud: Cloud, loss: Tensor, epsilon: float, beta: float) -> Optimum:
    """Returns the highest expected value of an (m,) `loss` within the budget `epsilon`."""

    def respond(multiplier: Tensor) -> Plan:
        target, cost = cloud.best_moves(loss, multiplier, cloud.sources)
        mass, divergence = reweight(loss[target] - multiplier * cost, cloud.mass, multiplier * beta)
        return _charged(moving_plan(loss, mass, target, cost), beta * divergence)

    return best_plan(respond, staying_plan(cloud, loss), epsilon)


def smoothed(cloud: Cloud, loss: Tensor, epsilon: float, beta: float, eta: float) -> Optimum:
    """Returns the minimum of the dual when φ is a soft maximum of sharpness `eta`."""

    def respond(multiplier: Tensor) -> Plan:
        gains = cloud.soft_response(loss, multiplier, loss.new_tensor(eta)).gains
        mass, divergence = reweight(gains, cloud.mass, multiplier * beta)
        plan = spreading_plan(replace(cloud, mass=mass), loss, multiplier, eta)
        return _charged(plan, beta * divergence)

    return best_plan(respond, staying_plan(cloud, loss, eta), epsilon)


def of_slope_and_steps(
    terms: Sequence[Term], slope: Tensor, steps: Sequence[StepPenalty], beta: float
) -> Tensor:
    """Returns the worst case within a unit budget in continuous space, as (...) for a batch.

    The loss is a sum of independent parts: linear `terms`, whose gradient has the length `slope`,
    and `steps`. A penalty h is subtracted from the terms' values beforehand, at the data points.
    The dual is λ + slope²/(4λ), plus each part's soft mean at the temperature λβ.
    """

    # Whatever mass a step's atoms lack becomes one more atom, which gains nothing.
    masses = [torch.cat([s.mass, (1 - s.mass.sum(-1, keepdim=True)).relu()], -1) for s in steps]

    def dual(multiplier: Tensor) -> Tensor:
        crossings = ((s.height - multiplier[..., None] * s.distance**2).relu() for s in steps)
        stepped = [(pad(gain, (0, 1)), mass) for gain, mass in zip(crossings, masses, strict=True)]
        gains = (soft_mean(*term, beta * multiplier) for term in (*terms, *stepped))
        return sum(gains, multiplier + slope**2 / (4 * multiplier))

    spread = sum(loss.amax(-1) - loss.amin(-1) for loss, _ in terms) + slope
    return least_duals(dual, spread + sum(step.height for step in steps) / 100 + 1e-30)


def _charged(plan: Plan, more: Tensor) -> Plan:
    return plan._replace(spent=plan.spent + more)
