"""The papers' BSGD: the smoothed dual on a sample of the data and a sample of the support."""

import torch
from torch import Tensor

from dro_gait.robust.cloud import Cloud, squared_distance


def sample(
    points: Tensor, nominal: Tensor, sources: int, targets: int, generator: torch.Generator
) -> tuple[Tensor, Cloud]:
    """The indices of the sampled targets, and a geometry for the loss at just those.

    The log of a sampled mean is biased, and so is the gradient, by less as `targets` grows.
    `nominal` is on the CPU, as `generator` is, so that a seed gives one sample on every device.
    """
    start = nominal.multinomial(sources, replacement=True, generator=generator).to(points.device)
    end = torch.randint(len(points), (targets,), generator=generator).to(points.device)
    costs = squared_distance(points[start], points[end])
    each = torch.arange(sources, device=points.device)
    return end, Cloud(costs, each, points.new_full((sources,), 1 / sources))
