"""Reduces any number of logged terrains to weights on a finite support."""

import math
from dataclasses import dataclass, field

import numpy as np

from dro_gait.arrays import Floats, Indices
from dro_gait.terrain.lattice import MAX_CLASSES, Lattice
from dro_gait.terrain.scatter import Scatter, centroids, cluster, squared_offsets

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
    group: Indices
    """Each row's centre."""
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


def support_of(rows: Floats, classes: int) -> Support:
    """Returns the support of (rows, columns) inputs, which hold fractions and then scaled context.

    It is a lattice for up to four classes with no context, and clusters and their blends otherwise.
    """
    if classes < rows.shape[1] or classes > MAX_CLASSES:
        return _on_clusters(rows, classes)
    lattice = Lattice(classes, _DIVISIONS[classes])
    groups = Lattice(classes, _GROUP_DIVISIONS[classes]).locate(rows)
    return Support(lattice, *lattice.spread(rows), *centroids(rows, groups))


def _on_clusters(rows: Floats, classes: int) -> Support:
    """The points are the centres, then their blends by (step, direction, centre), then corners."""
    centres, group = cluster(rows, CLUSTERS)
    axes = np.eye(rows.shape[1])
    context = centres * axes[classes:].sum(0)
    ends = [context + pure for pure in axes[:classes]]
    ends += [np.where(axis, end, centres) for axis in axes[classes:] for end in (0, 1)]
    blends = [(1 - step) * centres + step * end for step in _BLENDS for end in ends]
    points = np.concatenate([centres, *blends, context.mean(0) + axes[:classes]])
    weights = np.bincount(group, minlength=len(points)) / len(rows)
    snapping = float(squared_offsets(rows, centres, group).mean())
    nearest = len(centres) + np.arange(len(ends) * len(centres)).reshape(len(ends), -1).T
    return Support(Scatter(points), weights, snapping, centres, group, nearest)
