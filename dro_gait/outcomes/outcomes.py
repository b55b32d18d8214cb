"""One outcome of one gait, at each point of the support."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.outcomes.events import LogOdds, fit_log_odds
from dro_gait.outcomes.terms import Column
from dro_gait.outcomes.trend import (
    Basis,
    Groups,
    LocationScale,
    Trend,
    fit_location_scale,
)
from dro_gait.terrain.scatter import squared_distances
from dro_gait.terrain.support import Support

_BINS = 48
_BORROWED_ROWS = 20
"""The weight of a gait's residuals from all terrains, beside those of a point's neighbours."""
_FARTHEST = 2.0
_NUDGE = 1e-3


class Survey:
    """What all gaits' models share: the rows, the support and the features of its points."""

    def __init__(self, inputs: Floats, classes: int, support: Support) -> None:
        self.inputs, self.group, self.points = inputs, support.group, support.space.points
        self.basis = Basis(support.centres, classes)
        self.features = self.basis(self.points)
        gaps = squared_distances(support.centres, support.centres)
        np.fill_diagonal(gaps, np.inf)
        self.reach = float(np.clip(math.sqrt(np.median(gaps.min(1))), 0.15, 0.3))
        """Within this distance, a terrain is as close to a row as rows are to each other."""
        nearness = 1 / (1 + squared_distances(self.points, support.centres) / self.reach**2)
        self.closeness = np.square(np.square(nearness))
        """(points, centres): how much a row at each centre says of each point, from 0 to 1."""
        self._sideways = np.eye(classes, inputs.shape[1])
        self._sideways[:, :classes] -= 1 / classes
        self._nudged: list[Floats] = []

    def groups(self, rows: Indices) -> Groups:
        return Groups(self.inputs[rows], self.group[rows], self.basis)

    def highest(self, trend: Trend | LogOdds, radius: float) -> Floats:
        """The trend at each point, if the ground there is `radius` farther up its slope."""
        here = trend.at(self.features)
        if not radius:
            return here
        self._nudged = self._nudged or [
            self.basis(self.points + _NUDGE * s) for s in self._sideways
        ]
        slope = np.column_stack([trend.at(nudged) - here for nudged in self._nudged])
        slope = slope @ self._sideways
        slope /= np.linalg.norm(slope, axis=1, keepdims=True).clip(min=1e-300)
        return trend.at(self.basis(self.points + radius * slope)).clip(here, here.max())


class GaitRows:
    def __init__(self, survey: Survey, rows: Indices) -> None:
        self.survey, self.rows = survey, rows
        self._last: tuple[Indices, Groups] | None = None
        gaps = squared_distances(survey.points, self.groups(rows).centres)
        nearest = np.sqrt(gaps.min(1, initial=_FARTHEST**2))
        self.distance: Floats = (nearest - survey.reach).clip(min=0)
        """How far each point lies beyond the reach of these rows."""

    def groups(self, rows: Indices) -> Groups:
        """Only the last are kept, since they are as large as the rows."""
        if not (self._last and np.array_equal(self._last[0], rows)):
            self._last = None
            self._last = rows, self.survey.groups(rows)
        return self._last[1]

    def log_odds(self, happened: Mask) -> LogOdds:
        return fit_log_odds(self.groups(self.rows), happened[self.rows])


class Estimate(NamedTuple):
    """At point j, the outcome is `mean[j] + offsets[j, i]` with the chance `mass[j, i]`."""

    mean: Floats
    doubt: Floats
    """How far the radius grows for thin or distant data, in the outcome's unit."""
    scale: Floats
    model: "Outcome"

    def atoms(self) -> tuple[Floats, Floats]:
        """The offsets and the masses."""
        residuals, mass = self.model.histogram
        return self.scale[:, None] * residuals, mass


class Outcome:
    """Neighbours' values, moved along the gait's trend to each point."""

    def __init__(self, gait: GaitRows, column: Column) -> None:
        self._survey = survey = gait.survey
        level, spread = column.pooled
        rows = gait.rows[np.isfinite(column.values[gait.rows])]
        if len(rows):
            groups = gait.groups(rows)
            fit = fit_location_scale(groups, column.values[rows], level, spread)
            seen, group = fit.log_scale.at(groups.features), survey.group[rows]
            self.noise = math.exp(np.average(seen, weights=groups.sizes))
            # Steeper than the trend, so that moving away from the data never looks cheaper.
            beyond = max(fit.slope, 2 * spread) * gait.distance
            self._doubt = fit.location.error(survey.features) + beyond
        else:
            fit = LocationScale.flat(level, spread, survey.features.shape[1])
            seen, group, self.noise = np.log([spread]), np.zeros(1, np.intp), spread
            self._doubt = np.full(len(survey.points), 2 * spread)
        self._location, self._log_scale = fit.location, fit.log_scale
        self._scale_range = seen.min(), seen.max() + 1
        self._residuals, self._counts = _binned(fit.residuals, group, survey.closeness.shape[1])

    def estimate(self, perception_radius: float) -> Estimate:
        log_scale = self._survey.highest(self._log_scale, perception_radius)
        return Estimate(
            self._survey.highest(self._location, perception_radius),
            self._doubt,
            np.exp(log_scale.clip(*self._scale_range)),
            self,
        )

    @cached_property
    def histogram(self) -> tuple[Floats, Floats]:
        """The bins' residuals, and their chances at each point."""
        sizes = self._counts.sum(0)
        mass = self._survey.closeness @ self._counts
        mass += _BORROWED_ROWS * sizes / sizes.sum()
        mass /= mass.sum(1, keepdims=True)
        return self._residuals, mass

    def standardise(self, values: Floats, features: Floats) -> Floats:
        log_scale = self._log_scale.at(features).clip(*self._scale_range)
        standardised: Floats = (values - self._location.at(features)) / np.exp(log_scale)
        return standardised


def _binned(residuals: Floats, group: Indices, groups: int) -> tuple[Floats, Floats]:
    """Each bin's mean, and its count in each group. Bins widen into the tails."""
    squeezed = np.arcsinh(residuals)
    low, width = squeezed.min(), max(np.ptp(squeezed), 1e-9) / (_BINS - 1)
    squeezed -= low
    squeezed /= width
    bins = np.rint(squeezed, out=squeezed).astype(np.int32)
    counts = np.bincount(group * _BINS + bins, minlength=groups * _BINS).reshape(-1, _BINS)
    sizes = counts.sum(0)
    used = sizes > 0
    return np.bincount(bins, residuals, _BINS)[used] / sizes[used], counts[:, used].astype(float)
