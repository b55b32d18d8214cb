"""Samples both the data and the support, for biased stochastic gradient descent (BSGD).

See Shen, Xu and Zavlanos, "Wasserstein distributionally robust policy evaluation and learning for
contextual bandits" (TMLR 2024).
"""

import torch
from torch import Tensor

from dro_gait.robust.cloud import Cloud, squared_distance


def sample(
    points: Tensor, nominal: Tensor, sources: int, targets: int, generator: torch.Generator
) -> tuple[Tensor, Cloud]:
    """Returns the indices of a sample of (m, d) points, and a geometry for the loss at just those.

    The log of a sampled mean is biased, and so is the gradient, by less as `targets` grows.
    `nominal`, (m,), is on the CPU with `generator`, so that a seed gives one sample on any device.
    """
    drawn = nominal.multinomial(sources, replacement=True, generator=generator)
    drawn = torch.cat([drawn, torch.randint(len(points), (targets,), generator=generator)])
    start, end = drawn.to(points.device, non_blocking=True).split([sources, targets])
    costs = squared_distance(points[start], points[end])
    each = torch.arange(sources, device=points.device)
    return end, Cloud(costs, each, points.new_full((sources,), 1 / sources))
