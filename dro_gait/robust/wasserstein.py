"""The Wasserstein ball: min over λ ≥ 0 of ελ + E φ(ξ), exact and smoothed."""

import math

import torch
from torch import Tensor

from dro_gait.robust.geometry import Geometry, SoftGeometry
from dro_gait.robust.search import Plan, WorstCase, best_plan


def exact(geometry: Geometry, loss: Tensor, epsilon: float) -> WorstCase:
    """The highest expected `loss` within a transport budget of `epsilon`."""

    def respond(multiplier: float) -> Plan:
        return moving(loss, geometry.mass, *geometry.best_moves(loss, multiplier))

    return best_plan(respond, staying(geometry, loss), epsilon)


def smoothed(geometry: SoftGeometry, loss: Tensor, epsilon: float, eta: float) -> WorstCase:
    """The minimum of `smoothed_dual` over λ."""
    return best_plan(
        lambda multiplier: spreading(geometry, loss, multiplier, eta),
        staying(geometry, loss, eta),
        epsilon,
    )


def smoothed_dual(
    geometry: SoftGeometry,
    loss: Tensor,
    epsilon: float,
    multiplier: Tensor,
    eta: Tensor,
    *,
    narrow: bool = False,
) -> Tensor:
    """ελ + E φ(ξ) with a soft maximum in φ, differentiable once in `loss` and `multiplier`.

    It lies up to log(m)/η below the exact dual, so it is for training and is no upper bound.
    """
    response = geometry.soft_response(loss, multiplier, eta, narrow=narrow)
    # Zero in value; it hands the response's gradients to autograd, which then keeps no tiles.
    linear = response.distribution @ loss - response.transport * multiplier
    return epsilon * multiplier + geometry.mass @ response.gains + (linear - linear.detach())


def moving(loss: Tensor, mass: Tensor, target: Tensor, cost: Tensor) -> Plan:
    distribution = torch.zeros_like(loss).index_add_(0, target, mass)
    return Plan(float(mass @ loss[target]), float(mass @ cost), distribution)


def spreading(geometry: SoftGeometry, loss: Tensor, multiplier: float, eta: float) -> Plan:
    """The soft maximum's plan. Its gain is net of the entropy that it gives up."""
    gains, distribution, transport = geometry.soft_response(
        loss, loss.new_tensor(multiplier), loss.new_tensor(eta)
    )
    gain = geometry.mass @ gains + multiplier * transport
    return Plan(float(gain), float(transport), distribution)


def staying(geometry: Geometry, loss: Tensor, eta: float = math.inf) -> Plan:
    plan = moving(loss, geometry.mass, geometry.sources, 0 * geometry.mass)
    return plan._replace(gain=plan.gain - math.log(len(loss)) / eta)
