"""The unbalanced ball: min over λ ≥ 0 of ελ + λβ log E exp(φ(ξ)/(λβ)).

It holds what a reweighting, at β a nat, and then a transport can reach within ε. That is more than
the Wasserstein ball holds, so it resists outliers only if the loss is l − h, with h a penalty on
them. The value then bounds E[l − h], and not the loss itself.
"""

from dataclasses import replace

from torch import Tensor

from dro_gait.robust.cloud import Cloud
from dro_gait.robust.kl import reweight
from dro_gait.robust.search import Plan, WorstCase, best_plan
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


def _charged(plan: Plan, more: float) -> Plan:
    return plan._replace(spent=plan.spent + more)
