"""The Wasserstein ball: min over λ ≥ 0 of ελ + E φ(ξ), exact and smoothed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from dro_gait.robust.geometry import Geometry, Response, SoftGeometry


@dataclass(frozen=True)
class WorstCase:
    value: float
    multiplier: float
    """The dual's λ: the loss gained by one more unit of budget."""
    distribution: NDArray[np.float64]


class _Plan(NamedTuple):
    gain: float
    transport: float
    target: Tensor


def exact(geometry: Geometry, loss: Tensor, epsilon: float) -> WorstCase:
    """The highest expected `loss` within a transport budget of `epsilon`.

    The dual is the upper envelope of one line per transport plan. The search keeps a plan within
    the budget and one over it, and asks for a better one where their lines cross. When there is
    none, the mixture of the two that spends the budget attains the dual's value.
    """
    floor = loss.min()
    loss = loss - floor
    tolerance = 1e-13 * float(loss.max())

    def plan(target: Tensor, cost: Tensor) -> _Plan:
        return _Plan(float(geometry.mass @ loss[target]), float(geometry.mass @ cost), target)

    def distribution(plan: _Plan) -> NDArray[np.float64]:
        mass = geometry.mass.numpy(force=True)
        return np.bincount(plan.target.numpy(force=True), mass, len(loss)).astype(np.float64)

    over = plan(*geometry.best_moves(loss, 0.0))
    if over.transport <= epsilon:
        return WorstCase(over.gain + float(floor), 0.0, distribution(over))
    within = plan(geometry.sources, 0 * geometry.mass)
    while True:
        multiplier = max(0.0, (over.gain - within.gain) / (over.transport - within.transport))
        best = plan(*geometry.best_moves(loss, multiplier))
        if best.gain - within.gain - multiplier * (best.transport - within.transport) <= tolerance:
            break
        if not within.transport <= best.transport < over.transport:
            break  # Only rounding can put a better plan outside the bracket.
        within, over = (within, best) if best.transport > epsilon else (best, over)

    share = (epsilon - within.transport) / (over.transport - within.transport)
    value = within.gain + share * (over.gain - within.gain) + float(floor)
    mixture = (1 - share) * distribution(within) + share * distribution(over)
    return WorstCase(value, multiplier, mixture)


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
    return epsilon * multiplier + response.value + (linear - linear.detach())


def smoothed(geometry: SoftGeometry, loss: Tensor, epsilon: float, eta: float) -> WorstCase:
    """The minimum of `smoothed_dual` over λ, where the adversary spends just its budget."""
    from scipy.optimize import brentq  # Half a second to import, and training has no use for it.

    def respond(multiplier: float) -> Response:
        return geometry.soft_response(loss, loss.new_tensor(multiplier), loss.new_tensor(eta))

    multiplier = 0.0
    if (free := float(respond(0.0).transport)) > epsilon:
        # With no budget the minimum is a limit as λ grows, so stop where next to nothing moves.
        budget = max(epsilon, 1e-18 * free)
        low, high = 0.0, (float(loss.max() - loss.min()) + 1 / eta) / free
        while respond(high).transport > budget:
            low, high = high, 8 * high
        multiplier = brentq(
            lambda price: math.log(float(respond(price).transport) / budget + 1e-300),
            low,
            high,
            xtol=1e-14 * high,
        )
    value, distribution, _ = respond(multiplier)
    return WorstCase(
        epsilon * multiplier + float(value), multiplier, distribution.numpy(force=True)
    )
