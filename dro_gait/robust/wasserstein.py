"""Solves the Wasserstein ball, in which mass moves between the points of a finite support.

The worst expected loss within a budget ε of transport cost is the dual

    min over λ ≥ 0 of ελ + E φ(ξ),  where φ(ξ) = max over ζ of l(ζ) − λc(ξ, ζ).

See Blanchet and Murthy, "Quantifying distributional model risk via optimal transport" (2019). The
smoothed form is that of Shen, Xu and Zavlanos, "Wasserstein distributionally robust policy
evaluation and learning for contextual bandits" (TMLR 2024).
"""

import math

import torch
from torch import Tensor

from dro_gait.robust.geometry import Geometry, Moves, SoftGeometry
from dro_gait.robust.search import Plan, WorstCase, best_plan


def exact(geometry: Geometry, loss: Tensor, epsilon: float) -> WorstCase:
    """Returns the highest expected value of an (m,) `loss` within the budget `epsilon`.

    A target that is best at two prices is best at every price between them. So as the search closes
    in on λ, it asks the geometry only about the few sources whose target is still open.
    """
    known = {math.inf: Moves(geometry.sources, torch.zeros_like(geometry.mass))}

    def respond(multiplier: float) -> Plan:
        dearer = known[min(price for price in known if price >= multiplier)]
        if lower := [price for price in known if price <= multiplier]:
            (unsettled,) = (known[max(lower)].target != dearer.target).nonzero(as_tuple=True)
        else:
            unsettled = torch.arange(len(geometry.sources), device=loss.device)
        target, cost = dearer
        if len(unsettled):
            moves = geometry.best_moves(loss, multiplier, geometry.sources[unsettled])
            target = target.index_copy(0, unsettled, moves.target)
            cost = cost.index_copy(0, unsettled, moves.cost)
        known[multiplier] = Moves(target, cost)
        return moving_plan(loss, geometry.mass, target, cost)

    return best_plan(respond, staying_plan(geometry, loss), epsilon)


def smoothed(geometry: SoftGeometry, loss: Tensor, epsilon: float, eta: float) -> WorstCase:
    """Returns the minimum of `smoothed_dual` over λ."""
    return best_plan(
        lambda multiplier: spreading_plan(geometry, loss, multiplier, eta),
        staying_plan(geometry, loss, eta),
        epsilon,
    )


def smoothed_dual(
    geometry: SoftGeometry,
    loss: Tensor,
    epsilon: float,
    multiplier: Tensor,
    eta: Tensor,
) -> Tensor:
    """Returns ελ + E φ(ξ), with φ(ξ) = (1/η) log mean over ζ of exp(η(l(ζ) − λc(ξ, ζ))).

    `loss` is (m,), and λ and η are scalars. The result is differentiable once in the loss and λ.
    It lies up to log(m)/η below the exact dual, so it is for training and is no upper bound.
    """
    response = geometry.soft_response(loss, multiplier, eta)
    # Zero in value; it hands the response's gradients to autograd, which then keeps no tiles.
    linear = response.distribution @ loss - response.transport * multiplier
    return epsilon * multiplier + geometry.mass @ response.gains + (linear - linear.detach())


def moving_plan(loss: Tensor, mass: Tensor, target: Tensor, cost: Tensor) -> Plan:
    """Returns the plan that sends each source's `mass` to its `target`, at its `cost`."""
    distribution = torch.zeros_like(loss).index_add_(0, target, mass)
    gain, spent = (torch.stack([loss[target], cost]) @ mass).tolist()
    return Plan(gain, spent, distribution)


def spreading_plan(geometry: SoftGeometry, loss: Tensor, multiplier: float, eta: float) -> Plan:
    """Returns the soft maximum's plan, whose gain is net of the entropy that it gives up."""
    gains, distribution, transport = geometry.soft_response(
        loss, loss.new_tensor(multiplier), loss.new_tensor(eta)
    )
    gain = geometry.mass @ gains + multiplier * transport
    return Plan(float(gain), float(transport), distribution)


def staying_plan(geometry: Geometry, loss: Tensor, eta: float = math.inf) -> Plan:
    """Returns the plan that moves nothing. Under a soft maximum it gives up log(m)/η."""
    plan = moving_plan(loss, geometry.mass, geometry.sources, 0 * geometry.mass)
    return plan._replace(gain=plan.gain - math.log(len(loss)) / eta)
