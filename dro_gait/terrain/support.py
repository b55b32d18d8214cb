"""Reduces any number of logged terrains to weights on a finite support."""

import math
from dataclasses import dataclass

import numpy as np

from dro_gait.terrain.fractions import Floats, Indices
from dro_gait.terrain.lattice import MAX_CLASSES, Lattice
from dro_gait.terrain.scatter import Scatter, centroids, cluster

CLUSTERS = 256
BLENDS = (0.2, 0.55)
"""How far each cluster is blended toward each pure class."""
_GROUP_DIVISIONS = {2: 40, 3: 20, 4: 10}


@dataclass(frozen=True)
class Support:
    space: Lattice | Scatter
    weights: Floats
    """The logged terrains, as a distribution on `space.points`."""
    budget: float
    """The squared radius, widened for what a finite support cannot show."""
    centres: Floats
    """A few hundred groups of similar rows at most, on which outcomes are pooled."""
    group: Indices
    """Each row's centre."""


def support_of(terrain: Floats, radius: float) -> Support:
    build = _on_lattice if terrain.shape[1] <= MAX_CLASSES else _on_clusters
    return build(terrain, radius)


def _on_lattice(terrain: Floats, radius: float) -> Support:
    """A move between any two mixtures is, on average, a move between the corners of their cells.

    Choosing corners at random adds their variances to the squared distance and nothing else, so
    that much more budget covers every move, for a loss that is linear within cells.
    """
    classes = terrain.shape[1]
    lattice = Lattice(classes, 30 if classes == 4 and radius >= 0.1 else 40)
    weights, variance = lattice.spread(terrain)
    budget = radius**2 + variance + lattice.rounding_variance if radius else 0.0
    groups = Lattice(classes, _GROUP_DIVISIONS[classes]).locate(terrain)
    return Support(lattice, weights, budget, *centroids(terrain, groups))


def _on_clusters(terrain: Floats, radius: float) -> Support:
    """The points are the centres, then their blends by (step, centre, class), then pure classes.

    By the triangle inequality, the radius grows by the distance from rows to their centres.
    """
    centres, group = cluster(terrain, CLUSTERS)
    pure = np.eye(terrain.shape[1])
    blends = [(1 - step) * centres[:, None] + step * pure for step in BLENDS]
    points = np.concatenate([centres, *(blend.reshape(-1, len(pure)) for blend in blends), pure])
    weights = np.bincount(group, minlength=len(points)) / len(terrain)
    snapping = math.sqrt(((terrain - centres[group]) ** 2).sum(1).mean())
    budget = (radius + snapping) ** 2 if radius else 0.0
    return Support(Scatter(points), weights, budget, centres, group)
