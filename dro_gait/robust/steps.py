"""Solves the Wasserstein ball in continuous space, for a linear loss plus step penalties."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad


class StepPenalty(NamedTuple):
    """A rise of the loss by `height` at a limit, and the atoms of mass that are short of it.

    Atom i holds `mass[..., i]`, and reaches the limit if it is moved by `distance[..., i]`.
    """

    mass: Tensor
    distance: Tensor
    height: float


def step_margin(steps: Sequence[StepPenalty], slope: Tensor, *, ordered: bool = False) -> Tensor:
    """Returns how far a unit budget of squared distance can raise the expected loss, as (...).

    Each step has an axis of its own. Along the other axes the loss is linear, with a gradient of
    length `slope`, (...). The margin is the dual of `wasserstein`, which here is

        min over λ ≥ 0 of λ + slope²/(4λ) + Σ mass · max(0, height − λ distance²).

    It needs no support and no search: between the prices at which two atoms cross their limits,
    the minimum has a closed form. `ordered` promises falling height/distance², and saves a sort.

    >>> step = StepPenalty(mass=torch.ones(1), distance=torch.tensor([4.0]), height=20.0)
    >>> float(step_margin([step], slope=torch.tensor(0.0)))  # 20 / 4²
    1.25
    """
    if not steps:
        return slope
    mass = torch.cat([step.mass for step in steps], -1)
    effort = torch.cat([step.distance for step in steps], -1).square_().clamp_(1e-12, 1e12)
    height = torch.cat([mass.new_full(step.mass.shape[-1:], step.height) for step in steps])
    price, spending = height / effort, mass * effort
    if not ordered:
        price, order = price.sort(dim=-1, descending=True)
        spending = spending.gather(-1, order)
    spent = spending.cumsum(-1)
    # The dual's slope, 1 − spent − slope²/(4λ²), is still positive at the price of these atoms.
    over = spent + (slope[..., None] / price).square_() / 4 < 1
    price = pad(price, (0, 1))
    marginal = price.gather(-1, over.sum(-1, keepdim=True))[..., 0]
    spending *= over
    left, gained = 1 - spending.sum(-1), (spending * price[..., :-1]).sum(-1)
    multiplier = torch.maximum(slope / (2 * left.sqrt()), marginal).clamp(min=1e-30)
    return gained + multiplier * left + slope**2 / (4 * multiplier)
