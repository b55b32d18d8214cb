"""Solves the Wasserstein ball, in which mass moves between the points of a finite support.

The worst expected loss within a budget ε of transport cost is the dual

    min over λ ≥ 0 of ελ + E φ(ξ),  where φ(ξ) = max over ζ of l(ζ) − λc(ξ, ζ).

See Blanchet and Murthy, "Quantifying distributional model risk via optimal transport" (2019). The
smoothed form is that of Shen, Xu and Zavlanos, "Wasserstein distributionally robust policy
evaluation and learning for contextual bandits" (TMLR 2024).
"""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from dro_gait.robust.geometry import Geometry, Moves, SoftGeometry
from dro_gait.robust.search import Optimum, Plan, best_plan


def exact(geometry: Geometry, loss: Tensor, epsilon: float) -> Optimum:
    """Returns the highest expected value of each (..., m) `loss` within the budget `epsilon`."""
    moves_at = partial(geometry.best_moves, loss, sources=geometry.sources)
    alone = loss.is_cpu and loss.numel() == loss.shape[-1]
    respond = _narrowing(geometry, loss) if alone else moves_at
    return best_plan(
        lambda multiplier: moving_plan(loss, geometry.mass, *respond(multiplier)),
        staying_plan(geometry, loss),
        epsilon,
    )


def smoothed(geometry: SoftGeometry, loss: Tensor, epsilon: float, eta: float) -> Optimum:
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
    distribution = torch.zeros_like(loss).scatter_add_(-1, target, mass.expand_as(cost))
    return Plan(loss.gather(-1, target) @ mass, cost @ mass, distribution)


def spreading_plan(geometry: SoftGeometry, loss: Tensor, multiplier: Tensor, eta: float) -> Plan:
    """Returns the soft maximum's plan, whose gain is net of the entropy that it gives up."""
    gains, distribution, transport = geometry.soft_response(loss, multiplier, loss.new_tensor(eta))
    return Plan(geometry.mass @ gains + multiplier * transport, transport, distribution)


def staying_plan(geometry: Geometry, loss: Tensor, eta: float = math.inf) -> Plan:
    """Returns the plan that moves nothing. Under a soft maximum it gives up log(m)/η."""
    plan = moving_plan(loss, geometry.mass, *_staying(geometry, loss))
    return plan._replace(gain=plan.gain - math.log(loss.shape[-1]) / eta)


def _staying(geometry: Geometry, loss: Tensor) -> Moves:
    target = geometry.sources.expand(*loss.shape[:-1], -1)
    return Moves(target, geometry.mass.new_zeros(target.shape))


def _narrowing(geometry: Geometry, loss: Tensor) -> Callable[[Tensor], Moves]:
    """Gives the best moves for one loss, asking only about the sources whose target is still open.

    A target that is best at two prices is best at every price between them, so few are open as the
    search closes in on λ. A GPU does without this, since the host would have to wait for the list.
    """
    known = {math.inf: _staying(geometry, loss)}

    def moves_at(multiplier: Tensor) -> Moves:
        price, unsettled = float(multiplier), torch.arange(len(geometry.sources))
        target, cost = known[min(other for other in known if other >= price)]
        if lower := [other for other in known if other <= price]:
            unsettled = unsettled[(known[max(lower)].target != target).flatten()]
        if len(unsettled):
            moves = geometry.best_moves(loss, multiplier, geometry.sources[unsettled])
            target = target.index_copy(-1, unsettled, moves.target)
            cost = cost.index_copy(-1, unsettled, moves.cost)
        known[price] = Moves(target, cost)
        return known[price]

    return moves_at
