"""Minimises a dual over its one multiplier λ, which every ball needs."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

_GOLDEN = (math.sqrt(5) - 1) / 2
_GPU_ROUNDS = 32
"""The rounds that a GPU takes before the host looks. A ball of terrains needs about 15."""


class Optimum(NamedTuple):
    """The highest expected loss within each ball of a batch, and the dual's λ, both (...)."""

    value: Tensor
    multiplier: Tensor
    distribution: Tensor
    """The distribution that attains the value, (..., m)."""


class Plan(NamedTuple):
    """An option of the adversary, whose line in the dual is gain + λ(ε − spent)."""

    gain: Tensor
    spent: Tensor
    distribution: Tensor

    def where(self, condition: Tensor, other: "Plan") -> "Plan":
        """Returns this plan for the balls in which `condition` holds, and `other` for the rest."""
        return Plan(
            self.gain.where(condition, other.gain),
            self.spent.where(condition, other.spent),
            self.distribution.where(condition[..., None], other.distribution),
        )


def best_plan(respond: Callable[[Tensor], Plan], stay: Plan, epsilon: float) -> Optimum:
    """Returns the highest gain within `epsilon`, where `respond(λ)` maximises gain − λ·spent.

    The dual is the upper envelope of the plans' lines. The search keeps a plan within the budget
    and one over it, and asks for a better one where their lines cross. When there is none, the
    mixture of the two that spends the budget attains the dual's value. This is the method of
    Kelley, "The cutting-plane method for solving convex programs" (1960), in one dimension.

    A batch of balls is searched at once, and those that have finished stay as they are.
    """
    multiplier = torch.zeros_like(stay.gain)
    within, over = stay, respond(multiplier)
    searching = binding = over.spent > epsilon
    tolerance = 1e-13 * over.gain.abs().maximum(stay.gain.abs())
    unfinished = not stay.gain.is_cpu or bool(searching.any())
    while unfinished:
        for _ in range(1 if stay.gain.is_cpu else _GPU_ROUNDS):
            crossing = (over.gain - within.gain) / (over.spent - within.spent)
            best = respond(multiplier := crossing.clamp(min=0).where(searching, multiplier))
            rise = best.gain - within.gain - multiplier * (best.spent - within.spent)
            # Only rounding can put a better plan outside the bracket.
            inside = (within.spent <= best.spent) & (best.spent < over.spent)
            searching, exceeds = searching & inside & (rise > tolerance), best.spent > epsilon
            within = best.where(searching & ~exceeds, within)
            over = best.where(searching & exceeds, over)
        unfinished = bool(searching.any())

    share = ((epsilon - within.spent) / (over.spent - within.spent)).where(binding, 1.0)
    mixture = within.distribution.lerp(over.distribution, share[..., None])
    return Optimum(within.gain.lerp(over.gain, share), multiplier, mixture)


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
