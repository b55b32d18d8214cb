"""Provides scattered points and k-means, for inputs on which a lattice would be too large."""

from typing import Any

import numpy as np

from dro_gait.arrays import Floats, Indices

_TILE = 2**17
"""Pairs of a row and a point that are compared at once, so that they stay in a CPU's cache."""
_SAMPLE = 2**14
"""The rows on which k-means runs, which are 64 for each of a support's clusters."""
_ROUNDS = 8
"""Centres need only be spread well, since the distance that remains widens the ball."""


class Scatter:
    """Any (m, columns) points, among which the nearest to an input can be found."""

    def __init__(self, points: Floats) -> None:
        self.points = points
        self._columns = np.vstack([points.T, (points**2).sum(1) / -2]).copy(order="C")

    def locate(self, fractions: Floats) -> Indices:
        """Returns the nearest point to one input, or to each of (rows, columns)."""
        padded = np.ones((*fractions.shape[:-1], len(self._columns)))
        padded[..., :-1], rows = fractions, max(1, _TILE // len(self.points))
        if padded.ndim == 1 or len(padded) <= rows:
            nearest: Indices = (padded @ self._columns).argmax(-1)
            return nearest
        tiles = np.split(padded, range(rows, len(padded), rows))
        return np.concatenate([(tile @ self._columns).argmax(1) for tile in tiles])


def farthest_points(points: Floats, count: int) -> Floats:
    """Returns up to `count` distinct points, each as far as possible from those before it."""
    norms = (points**2).sum(1)
    gaps = np.full(len(points), np.inf)
    chosen: list[int] = []
    while len(chosen) < count and gaps.max() > 1e-12:
        chosen.append(last := int(gaps.argmax()))
        gaps = np.minimum(gaps, norms + norms[last] - 2 * (points @ points[last]))
    return points[chosen]


def centroids(rows: Floats, group: Indices) -> tuple[Floats, Indices]:
    """Returns the mean row of each group that has any, and the groups renumbered to match."""
    sizes = np.bincount(group)
    sums = np.column_stack([np.bincount(group, column) for column in rows.T])
    numbers: Any = np.cumsum(sizes > 0, dtype=np.int32) - 1  # Narrow, as there is one for each row.
    return sums[sizes > 0] / sizes[sizes > 0, None], numbers[group]


def cluster(rows: Floats, count: int) -> tuple[Floats, Indices]:
    """Returns up to `count` centres by Lloyd's k-means, and the centre of each row."""
    sample = rows[np.random.default_rng(0).permutation(len(rows))[:_SAMPLE]]
    centres = farthest_points(sample, count)
    for _ in range(_ROUNDS):
        centres, _ = centroids(sample, Scatter(centres).locate(sample))
    return centroids(rows, Scatter(centres).locate(rows))
