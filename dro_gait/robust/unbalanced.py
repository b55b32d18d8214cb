"""The unbalanced ball: min over λ ≥ 0 of ελ + λβ log E exp(φ(ξ)/(λβ)).

It holds what a reweighting, at β a nat, and then a transport can reach within ε. That is more than
the Wasserstein ball holds, so it resists outliers only if the loss is l − h, with h a penalty on
them. The value then bounds E[l − h], and not the loss itself.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from dro_gait.robust.cloud import Cloud
from dro_gait.robust.kl import Term, reweight, soft_mean
from dro_gait.robust.search import Plan, WorstCase, best_plan, least_duals
from dro_gait.robust.steps import StepPenalty
from dro_gait.robust.wasserstein import moving, spreading, staying


def exact(cloud: Cloud, loss: Tensor, epsilon: float, beta: float) -> WorstCase:
    def respond(multiplier: float) -> Plan:
        target, cost = cloud.best_moves(loss, multiplier)
        mass, divergence = reweight(loss[target] - multiplier * cost, cloud.mass, multiplier * beta)
        return _charged(moving(loss, mass, target, cost), beta * divergence)

    return best_plan(respond, staying(cloud, loss), epsilon)


def smoothed(cloud: Cloud, loss: Tensor, epsilon: float, beta: float, eta: float) -> WorstCase:
    def respond(multiplier: float) -> Plan:
        gains = cloud.soft_response(loss, loss.new_tensor(multiplier), loss.new_tensor(eta)).gains
        mass, divergence = reweight(gains, cloud.mass, multiplier * beta)
        plan = spreading(replace(cloud, mass=mass), loss, multiplier, eta)
        return _charged(plan, beta * divergence)

    return best_plan(respond, staying(cloud, loss, eta), epsilon)


def of_slope_and_steps(
    terms: Sequence[Term], slope: Tensor, cliffs: Sequence[StepPenalty], beta: float
) -> Tensor:
    """The worst case within a unit budget, for a batch, in continuous space.

    The loss is a sum of independent parts: linear `terms`, whose gradient has the length `slope`,
    and `cliffs`. A penalty h is subtracted from the terms' values beforehand, at the data points.
    """

    # Whatever mass a cliff's atoms lack becomes one more atom, which gains nothing.
    masses = [torch.cat([c.mass, (1 - c.mass.sum(-1, keepdim=True)).relu()], -1) for c in cliffs]

    def dual(multiplier: Tensor) -> Tensor:
        prizes = ((c.height - multiplier[..., None] * c.distance**2).relu() for c in cliffs)
        leaps = [(pad(prize, (0, 1)), mass) for prize, mass in zip(prizes, masses, strict=True)]
        gains = (soft_mean(*term, beta * multiplier) for term in (*terms, *leaps))
        return sum(gains, multiplier + slope**2 / (4 * multiplier))

    spread = sum(loss.amax(-1) - loss.amin(-1) for loss, _ in terms) + slope
    return least_duals(dual, spread + sum(cliff.height for cliff in cliffs) / 100 + 1e-30)


def _charged(plan: Plan, more: float) -> Plan:
    return plan._replace(spent=plan.spent + more)
