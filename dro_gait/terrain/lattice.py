"""Provides the support for up to four classes, a regular lattice of their mixtures."""

from functools import cached_property

import numpy as np

from dro_gait.arrays import Floats, Indices

MAX_CLASSES = 4
"""Up to four classes, the lattice fits a cube of three axes with its distances unchanged."""
_CHUNK = 2**14
"""Rows that are handled at once, so that their columns stay in a CPU's cache."""


class Lattice:
    """Every mixture whose fractions are multiples of 1/`divisions`. `points` is (m, classes).

    Its cells are the simplices of Freudenthal's triangulation: see Lovejoy, "Computationally
    feasible bounds for partially observed Markov decision processes" (1991).
    """

    ROUNDING = 0.5001
    """Just over a half, so that round numbers fall the same way in float32 and float64."""

    def __init__(self, classes: int, divisions: int) -> None:
        self.divisions = divisions
        # A point is addressed by its running totals, of which the last is always `divisions`.
        shape = (divisions + 1,) * (classes - 1)
        totals = np.indices(shape).reshape(classes - 1, -1).T
        counts = np.diff(totals, prepend=0, append=divisions)
        inside = (counts >= 0).all(1)
        self._counts: Indices = counts[inside]
        self.index: Indices = np.cumsum(inside) - 1
        self.strides = (divisions + 1) ** np.arange(classes - 2, -1, -1)
        self.to_totals = divisions * np.tri(classes - 1, classes).T
        self.points: Floats = self._counts / divisions

    @property
    def cells(self) -> Indices:
        """The points as integers on at most three axes, at `divisions` times their distances."""
        if self._counts.shape[1] < MAX_CLASSES:
            return self._counts
        return self._counts[:, [0, 0, 1]] + self._counts[:, [1, 2, 2]]

    @property
    def rounding_variance(self) -> float:
        """The most that `spread` can add to the squared distance of any mixture."""
        return float(self._counts.shape[1] / 4 / self.divisions**2)

    def locate(self, fractions: Floats) -> Indices:
        """Returns the point that each mixture rounds to, less than a step away in every class."""
        if len(fractions) > _CHUNK:
            chunks = np.split(fractions, range(_CHUNK, len(fractions), _CHUNK))
            return np.concatenate([self.locate(chunk) for chunk in chunks])
        totals = fractions.dot(self.to_totals)
        totals += self.ROUNDING
        points: Indices = self.index[totals.astype(np.intp).dot(self.strides)]
        return points

    @cached_property
    def edges(self) -> tuple[Indices, Indices]:
        """The two ends of each edge of the cells that `spread` uses."""
        totals = self._counts[:, :-1].cumsum(1)
        rises = np.indices((2,) * totals.shape[1]).reshape(totals.shape[1], -1).T[1:]
        ends = totals[:, None] + rises
        inside = (np.diff(ends, prepend=0, append=self.divisions) >= 0).all(2)
        return inside.nonzero()[0], self.index[ends[inside] @ self.strides]

    def spread(self, fractions: Floats) -> tuple[Floats, float]:
        """Shares each row among the corners of its cell so that their mean is the row.

        Returns the weight of each point, and the mean squared distance that this moved a row.
        """
        strides, variance = self.strides, 0.0
        weights = np.zeros(len(self.index) + strides.sum())
        for start in range(0, len(fractions), _CHUNK):
            rows = fractions[start : start + _CHUNK]
            totals = (self.to_totals.T @ rows.T).round(9)
            whole = np.floor(totals)
            base, remainders = (strides @ whole).astype(np.intp), totals - whole
            weights += np.bincount(base, minlength=len(weights))
            # Raising the totals in order of their remainders visits the cell's corners, and each
            # remainder is the weight that passes from one corner to the next.
            for axis, remainder in enumerate(remainders):
                corner = base.copy()
                for other in set(range(len(strides))) - {axis}:
                    first = np.greater if other < axis else np.greater_equal
                    corner += strides[other] * first(remainders[other], remainder)
                passed = np.bincount(corner, remainder, len(weights))
                weights += np.roll(passed, strides[axis]) - passed
            scaled = rows * self.divisions
            scaled -= np.floor(scaled)
            variance += float(scaled.sum() - np.vdot(scaled, scaled))
        weights = weights[self._counts[:, :-1].cumsum(1) @ strides].round(9).clip(min=0)
        return weights / weights.sum(), variance / len(fractions) / self.divisions**2
