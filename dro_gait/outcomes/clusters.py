"""Finds the nearest of many points for every row of a log, and clusters rows, on their device."""

import numpy as np
import torch
from torch import Tensor

from dro_gait.terrain.lattice import Lattice
from dro_gait.terrain.scatter import Scatter, farthest_points

_GPU_PAIRS = 2**26
"""Pairs of a row and a point that a GPU compares at once, in half a gigabyte."""
_SAMPLE = 2**14
"""The rows on which k-means runs, which are 64 for each of a support's clusters."""
_ROUNDS = 8
"""Centres need only be spread well, since the distance that remains widens the ball."""


def locate(space: Lattice | Scatter, rows: Tensor) -> Tensor:
    """Returns what `space.locate` would for (rows, columns), without moving them off a GPU."""
    if rows.is_cpu:
        return torch.from_numpy(space.locate(rows.numpy()))
    if isinstance(space, Scatter):
        return nearest(rows, rows.new_tensor(space.points))
    totals = (rows @ rows.new_tensor(space.to_totals) + space.ROUNDING).floor()
    address = (totals @ rows.new_tensor(space.strides)).long()
    return address.new_tensor(space.index)[address]


def nearest(rows: Tensor, points: Tensor) -> Tensor:
    """Returns each row's nearest point. A GPU compares all pairs, where a CPU prunes them."""
    if rows.is_cpu:
        return locate(Scatter(points.numpy()), rows)
    norms, tiles = points.square().sum(1), rows.split(_GPU_PAIRS // len(points))
    return torch.cat([torch.addmm(norms, tile, points.T, alpha=-2).argmin(1) for tile in tiles])


def k_means(rows: Tensor, count: int) -> Tensor:
    """Returns up to `count` centres, by Lloyd's algorithm on a sample of the rows."""
    drawn = np.random.default_rng(0).choice(len(rows), min(len(rows), _SAMPLE), replace=False)
    sample = rows[torch.as_tensor(drawn, device=rows.device)]
    centres = rows.new_tensor(farthest_points(sample.numpy(force=True), count))
    for _ in range(_ROUNDS):
        means, sizes = group_means(sample, nearest(sample, centres), len(centres))
        centres = means.where(sizes[:, None] > 0, centres)
    return centres


def group_means(rows: Tensor, group: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Returns the mean row of each of `count` groups, or 0 for an empty one, and their sizes."""
    sizes = rows.new_zeros(count).index_add_(0, group, rows.new_ones(1).expand(len(rows)))
    sums = rows.new_zeros(count, rows.shape[1]).index_add_(0, group, rows)
    return sums / sizes[:, None].clamp(min=1), sizes
