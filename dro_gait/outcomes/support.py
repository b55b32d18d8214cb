"""Reduces any number of logged terrains to weights on a finite support."""

import math
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats, Indices
from dro_gait.outcomes.clusters import group_means, k_means, locate, nearest
from dro_gait.terrain.lattice import MAX_CLASSES, Lattice
from dro_gait.terrain.scatter import Scatter

CLUSTERS = 256
"""About as many as the 286 groups of four classes, so that the outcome model costs the same."""
_BLENDS = (0.2, 0.55)
"""How far each cluster is blended toward each pure class, and each end of each context."""
_DIVISIONS = {2: 40, 3: 40, 4: 30}
"""By the number of classes: steps of about 3% of the ground, and at most 5,456 points."""
_GROUP_DIVISIONS = {2: 40, 3: 20, 4: 10}
"""By the number of classes: the coarser lattice that pools rows, of at most 286 points."""


@dataclass(frozen=True)
class Support:
    """The finite set of terrains on which costs are tabled and between which mass may move."""

    space: Lattice | Scatter
    weights: Floats
    """The logged terrains, as a distribution on `space.points`."""
    snapping: float
    """The mean squared distance from the rows to the points that stand for them."""
    centres: Floats
    """A few hundred groups of similar rows at most, on which outcomes are pooled."""
    sizes: Floats
    """The number of rows in each group."""
    group: Tensor
    """Each row's centre, in 32 bits on the training device."""
    blends: Indices = field(default_factory=lambda: np.zeros((0, 0), np.intp))
    """On clusters, (centres, directions): the points that are each centre's nearest blends."""

    def budget(self, radius: float) -> float:
        """Returns the squared radius, widened for what a finite support cannot show.

        On a lattice, a move between any two mixtures is, on average, a move between the corners of
        their cells. Choosing corners at random adds their variances to the squared distance and
        nothing else, so that much more covers every move, for a loss that is linear within cells.
        On clusters there is only the triangle inequality.
        """
        if not radius:
            return 0.0
        if isinstance(self.space, Lattice):
            return radius**2 + self.snapping + self.space.rounding_variance
        return (radius + math.sqrt(self.snapping)) ** 2


def support_of(rows: Floats, classes: int, on_device: Tensor) -> Support:
    """Returns the support of (rows, columns) inputs, which hold fractions and then scaled context.

    It is a lattice for up to four classes with no context, and clusters and their blends otherwise.
    `on_device` holds the same rows on the training device.
    """
    if classes < rows.shape[1] or classes > MAX_CLASSES:
        return _on_clusters(on_device, classes)
    lattice, coarse = (Lattice(classes, each[classes]) for each in (_DIVISIONS, _GROUP_DIVISIONS))
    groups = _groups(on_device, locate(coarse, on_device), len(coarse.points))
    weights, snapping = lattice.spread(rows)
    return Support(lattice, weights, snapping, *groups)


def _on_clusters(rows: Tensor, classes: int) -> Support:
    """The points are the centres, then their blends by (step, direction, centre), then corners."""
    centres, sizes, group = _groups(rows, nearest(rows, k_means(rows, CLUSTERS)), CLUSTERS)
    axes = np.eye(rows.shape[1])
    context = centres * axes[classes:].sum(0)
    ends = [context + pure for pure in axes[:classes]]
    ends += [np.where(axis, end, centres) for axis in axes[classes:] for end in (0, 1)]
    blends = [(1 - step) * centres + step * end for step in _BLENDS for end in ends]
    points = np.concatenate([centres, *blends, context.mean(0) + axes[:classes]])
    weights = np.pad(sizes / len(rows), (0, len(points) - len(sizes)))
    # Each centre is its rows' mean, so their variance around it is a difference of squares.
    scatter = float(torch.linalg.vector_norm(rows)) ** 2 - sizes @ (centres**2).sum(1)
    first = len(centres) + np.arange(len(ends) * len(centres)).reshape(len(ends), -1).T
    snapping = max(0.0, float(scatter)) / len(rows)
    return Support(Scatter(points), weights, snapping, centres, sizes, group, first)


def _groups(rows: Tensor, group: Tensor, count: int) -> tuple[Floats, Floats, Tensor]:
    """The mean and the size of each group that has rows, and the rows' groups renumbered."""
    means, sizes = group_means(rows, group, count)
    numbers = (sizes > 0).cumsum(0, dtype=torch.int32) - 1
    held = (counts := sizes.numpy(force=True)) > 0
    return means.numpy(force=True)[held], counts[held], numbers.index_select(0, group)
