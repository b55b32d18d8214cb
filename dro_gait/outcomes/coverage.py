"""How far a terrain lies beyond the ground that each gait has met."""

import itertools

import torch
from torch import Tensor

from dro_gait.outcomes.cells import Cells

_BEYOND_ANY = 0.2
_BEYOND_OTHERS = 0.1
"""Shares of the ground, or of a context's range: one or two steps of the cells that pool rows."""


def tried_ground(cells: Cells, points: Tensor) -> Tensor:
    """Returns (gaits, points), true where a gait's rows can speak for a point.

    They can while the point has no more of any class or pair of classes, and no less, than the
    gait has met, give or take a margin. The margin is smaller where another gait has been nearer.
    """
    axes = torch.eye(points.shape[1]).to(points)
    pairs = [first + second for first, second in itertools.combinations(axes, 2)]
    directions = torch.stack([*axes, *pairs])
    directions = torch.cat([directions, -directions]).T
    empty = cells.counts[0, ..., None] == 0
    farthest = (cells.centroids @ directions).masked_fill(empty, -torch.inf).amax(1)
    reach = points @ directions
    beyond = torch.stack([(reach - each).amax(1) for each in farthest]).clamp(min=0)
    return beyond <= (beyond.amin(0) + _BEYOND_OTHERS).clamp(max=_BEYOND_ANY)
