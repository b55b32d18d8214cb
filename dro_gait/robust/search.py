"""Minimises a dual over its one multiplier λ, which every ball needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class WorstCase:
    """The highest expected loss within a ball, and the distribution that attains it."""

    value: float
    multiplier: float
    """The dual's λ: the loss gained by one more unit of budget."""
    distribution: NDArray[np.float64]
    """The worst distribution on the support, (m,)."""


class Plan(NamedTuple):
    """An option of the adversary, whose line in the dual is gain + λ(ε − spent)."""

    gain: float
    spent: float
    distribution: Tensor


def best_plan(respond: Callable[[float], Plan], stay: Plan, epsilon: float) -> WorstCase:
    """Returns the highest gain within `epsilon`, where `respond(λ)` maximises gain − λ·spent.

    The dual is the upper envelope of the plans' lines. The search keeps a plan within the budget
    and one over it, and asks for a better one where their lines cross. When there is none, the
    mixture of the two that spends the budget attains the dual's value. This is the method of
    Kelley, "The cutting-plane method for solving convex programs" (1960), in one dimension.
    """
    within, over = stay, respond(0.0)
    if over.spent <= epsilon:
        return WorstCase(over.gain, 0.0, over.distribution.numpy(force=True))
    tolerance = 1e-13 * max(abs(over.gain), abs(stay.gain))
    while True:
        multiplier = max(0.0, (over.gain - within.gain) / (over.spent - within.spent))
        best = respond(multiplier)
        if best.gain - within.gain - multiplier * (best.spent - within.spent) <= tolerance:
            break
        if not within.spent <= best.spent < over.spent:
            break  # Only rounding can put a better plan outside the bracket.
        within, over = (within, best) if best.spent > epsilon else (best, over)

    share = (epsilon - within.spent) / (over.spent - within.spent)
    value = within.gain + share * (over.gain - within.gain)
    mixture = within.distribution.lerp(over.distribution, share)
    return WorstCase(value, multiplier, mixture.numpy(force=True))


def least_duals(dual: Callable[[Tensor], Tensor], scale: Tensor, rounds: int = 20) -> Tensor:
    """Returns the minima of a batch of duals, by golden-section search over log λ.

    It looks within a factor of e⁹ of `scale`, and 20 rounds find λ to about a part in a thousand.
    Any λ gives a valid bound, so a rough search can only err on the safe side.
    """
    near, far = scale.log() - 9, scale.log() + 9
    middle = near.lerp(far, 1 - _GOLDEN)
    least = dual(middle.exp())
    for _ in range(rounds):
        probe = near.lerp(far, _GOLDEN)
        value = dual(probe.exp())
        better = value < least
        near, far = torch.where(better, middle, probe), torch.where(better, far, near)
        middle, least = near.lerp(far, 1 - _GOLDEN), torch.minimum(value, least)
    return least
