"""The Wasserstein ball in continuous space, for a loss that is a slope plus cliffs."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad


class StepPenalty(NamedTuple):
    """Atom i holds `mass[..., i]`, and adds `height` to the loss if moved by `distance[..., i]`."""

    mass: Tensor
    distance: Tensor
    height: float


def step_margin(cliffs: Sequence[StepPenalty], slope: Tensor, *, ordered: bool = False) -> Tensor:
    """How far a unit budget of squared distance can raise the expected loss, for a batch.

    Each cliff has an axis of its own. Along the other axes the loss is linear, with a gradient of
    length `slope`. The margin is the dual

        min over λ ≥ 0 of λ + slope²/(4λ) + Σ mass · max(0, height − λ distance²).

    It needs no support and no search: between the prices at which two atoms go over their cliffs,
    the minimum has a closed form.

    >>> cliff = StepPenalty(mass=torch.ones(1), distance=torch.tensor([4.0]), height=20.0)
    >>> float(step_margin([cliff], slope=torch.tensor(0.0)))  # 20 / 4²
    1.25
    """
    if not cliffs:
        return slope
    mass = torch.cat([cliff.mass for cliff in cliffs], -1)
    effort = torch.cat([cliff.distance for cliff in cliffs], -1).square_().clamp_(1e-12, 1e12)
    height = torch.cat([mass.new_full(cliff.mass.shape[-1:], cliff.height) for cliff in cliffs])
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
