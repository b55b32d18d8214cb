"""The Wasserstein ball in continuous space, for a loss that is a slope plus cliffs."""

import torch
from torch import Tensor
from torch.nn.functional import pad


def cliff_margin(mass: Tensor, distance: Tensor, height: Tensor, slope: float) -> Tensor:
    """How far a unit budget of squared distance can raise the expected loss, for a batch.

    Atom i holds `mass[..., i]` and lies `distance[..., i]` from a cliff of `height[i]`. Along the
    other axes the loss is linear, with a gradient of length `slope`. The margin is the dual

        min over λ ≥ 0 of λ + slope²/(4λ) + Σ mass · max(0, height − λ distance²).

    It needs no support and no search: between the prices at which two atoms go over their cliffs,
    the minimum has a closed form.

    >>> one = torch.ones(1)
    >>> float(cliff_margin(mass=one, distance=4 * one, height=20 * one, slope=0.0))  # 20 / 4²
    1.25
    """
    effort = distance.square().clamp(1e-12, 1e12)
    price, order = (height / effort).sort(dim=-1, descending=True)
    gained = pad((mass * height).gather(-1, order).cumsum(-1), (1, 0))
    left = 1 - pad((mass * effort).gather(-1, order).cumsum(-1), (1, 0))
    stationary = torch.where(left > 0, slope / (2 * left.sqrt()), 1e30)
    multiplier = stationary.clamp(pad(price, (0, 1)), pad(price, (1, 0), value=1e30))
    return (gained + multiplier * left + slope**2 / (4 * multiplier.clamp(min=1e-30))).amin(-1)
