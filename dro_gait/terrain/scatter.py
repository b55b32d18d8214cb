"""Provides scattered points, for inputs on which a lattice would be too large."""

from functools import cached_property

import numpy as np

from dro_gait.arrays import Floats, Indices

_TILE = 2**16
"""Pairs of a row and a point that are compared at once, so that they stay in a CPU's cache."""
_FEWEST_ROWS = 32
"""A matrix product with fewer rows than this runs at half its speed."""
_ANCHORS = 256
"""The first points, from which a search starts. Any would do, and a support's are its centres."""
_BLOCK, _BAND = 2**20, 256
"""The rows that are sorted by their anchor at once, and those that share a list of candidates."""


class Scatter:
    """Any (m, columns) points, among which the nearest to an input can be found."""

    def __init__(self, points: Floats) -> None:
        self.points = points
        self._columns = np.vstack([points.T, (points**2).sum(1) / -2]).copy(order="C")

    def locate(self, inputs: Floats) -> Indices:
        """Returns the nearest point to one input, or to each of (rows, columns)."""
        if inputs.ndim == 1:
            nearest: Indices = (np.append(inputs, 1.0) @ self._columns).argmax()
            return nearest
        prunes = min(len(inputs), len(self.points)) > 4 * _ANCHORS
        blocks = np.split(inputs, range(_BLOCK, len(inputs), _BLOCK))
        return np.concatenate(
            [self._pruned(rows) if prunes else _highest(rows, self._columns) for rows in blocks]
        )

    def _pruned(self, rows: Floats) -> Indices:
        """Compares each row only with the points that could be nearer than its nearest anchor.

        By the triangle inequality, those lie within twice the row's distance from that anchor.
        See Elkan, "Using the triangle inequality to accelerate k-means" (2003).
        """
        anchor = _highest(rows, self._columns[:, :_ANCHORS].copy())
        # The margin is far above rounding, so that no point which could win is left out.
        reach = 4 * _squared_offsets(rows, self.points, anchor) + 1e-9
        order = anchor.astype(np.int16).argsort(kind="stable")
        nearest = np.empty_like(anchor)
        for gaps, group in zip(
            self._from_anchors, np.split(order, np.bincount(anchor).cumsum()[:-1]), strict=False
        ):
            group = group[reach[group].argsort()]
            for start in range(0, len(group), _BAND):
                band = group[start : start + _BAND]
                # Negated, so that a row with a NaN has every point as a candidate.
                candidates = np.flatnonzero(~(gaps > reach[band[-1]]))
                columns = self._columns.take(candidates, 1)
                nearest[band] = candidates[_highest(rows[band], columns)]
        return nearest

    @cached_property
    def _from_anchors(self) -> Floats:
        """The squared distance from each anchor to each point."""
        anchors = self.points[:_ANCHORS]
        halves: Floats = anchors @ self._columns[:-1] + self._columns[-1]
        return -2 * (halves + self._columns[-1, :_ANCHORS, None])


def _highest(rows: Floats, columns: Floats) -> Indices:
    """Returns for each row x the column (p, −|p|²/2) with the highest x·p − |p|²/2."""
    size, best = max(_FEWEST_ROWS, _TILE // columns.shape[1]), np.empty(len(rows), np.intp)
    padded = np.ones((min(size, len(rows)), len(columns)))
    scores = np.empty((len(padded), columns.shape[1]))
    for start in range(0, len(rows), size):
        count = len(tile := rows[start : start + size])
        padded[:count, :-1] = tile
        np.matmul(padded[:count], columns, out=scores[:count]).argmax(1, best[start : start + size])
    return best


def _squared_offsets(rows: Floats, points: Floats, index: Indices) -> Floats:
    """Returns the squared distance from each row to its point, with no copy of all the rows."""
    squares, size = np.empty(len(rows)), _TILE // rows.shape[1]
    for tile in (slice(start, start + size) for start in range(0, len(rows), size)):
        offsets = points.take(index[tile], 0) - rows[tile]
        squares[tile] = np.einsum("ij,ij->i", offsets, offsets)
    return squares


def farthest_points(points: Floats, count: int) -> Floats:
    """Returns up to `count` distinct points, each as far as possible from those before it."""
    norms = (points**2).sum(1)
    gaps = np.full(len(points), np.inf)
    chosen: list[int] = []
    while len(chosen) < count and gaps.max() > 1e-12:
        chosen.append(last := int(gaps.argmax()))
        gaps = np.minimum(gaps, norms + norms[last] - 2 * (points @ points[last]))
    return points[chosen]
