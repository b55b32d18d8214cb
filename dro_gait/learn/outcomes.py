"""The outcome model: what one gait would do at each point of the support."""

import math
from dataclasses import dataclass

import numpy as np

from dro_gait.data.log import Log
from dro_gait.learn.trend import Basis, Groups, fit_location_scale, fit_log_odds, logistic
from dro_gait.terrain.fractions import Floats, Indices, Mask
from dro_gait.terrain.scatter import squared_distances
from dro_gait.terrain.support import Support

_BINS = 48
_BORROWED_ROWS = 20
"""The weight of a gait's residuals from all terrains, beside those of a point's neighbours."""


@dataclass(frozen=True)
class Estimate:
    """An outcome at each of m points: `mean + scale * residuals[i]` has the chance `mass[:, i]`."""

    mean: Floats
    doubt: Floats
    """What thin or distant data could be hiding, in the outcome's unit."""
    scale: Floats
    residuals: Floats
    mass: Floats


class Survey:
    """What all gaits' models share: the log, the support and the features of its points."""

    def __init__(self, log: Log, support: Support) -> None:
        self.log = log
        self.group = support.group
        self.points = support.space.points
        self.basis = Basis(support.centres)
        self.features = self.basis(self.points)
        gaps = squared_distances(support.centres, support.centres)
        np.fill_diagonal(gaps, np.inf)
        self.reach = float(np.clip(math.sqrt(np.median(gaps.min(1))), 0.15, 0.3))
        """Within this distance, a terrain is as close to a row as rows are to each other."""
        self.closeness = (
            1 / (1 + squared_distances(self.points, support.centres) / self.reach**2) ** 4
        )

    def groups(self, rows: Indices) -> Groups:
        return Groups(self.log.terrain[rows], self.group[rows], self.basis)


class GaitModel:
    def __init__(self, survey: Survey, gait: int) -> None:
        self._survey = survey
        self._rows = np.flatnonzero(survey.log.gait.codes == gait)
        self._groups = survey.groups(self._rows)
        nearest = squared_distances(survey.points, self._groups.centres).min(1)
        self.distance: Floats = (np.sqrt(nearest) - survey.reach).clip(min=0)
        """How far each point lies beyond the reach of this gait's rows."""

    def chance(self, happened: Mask) -> Floats:
        """The chance of an event at each point."""
        return logistic(fit_log_odds(self._groups, happened[self._rows]).at(self._survey.features))

    def estimate(self, values: Floats) -> Estimate:
        """Neighbours' values, moved along the gait's trend to each point. NaN rows are left out."""
        survey = self._survey
        known = np.isfinite(values)
        pooled = values[known] if known.any() else np.zeros(1)
        level, spread = pooled.mean(), max(pooled.std(), 1e-6 * abs(pooled.mean()), 1e-12)
        rows = self._rows[known[self._rows]]
        if not len(rows):
            flat = np.ones(len(survey.points))
            return Estimate(level * flat, 2 * spread * flat, 0 * flat, np.zeros(1), flat[:, None])

        groups = self._groups if len(rows) == len(self._rows) else survey.groups(rows)
        fit = fit_location_scale(groups, values[rows], np.array([level, spread]))
        # Steeper than the trend, so that moving away from the data never looks cheaper.
        beyond = max(fit.slope, 2 * spread) * self.distance
        seen = fit.log_scale.at(groups.features)
        return Estimate(
            fit.location.at(survey.features),
            fit.location.error(survey.features) + beyond,
            np.exp(fit.log_scale.at(survey.features).clip(seen.min(), seen.max() + 1)),
            *self._neighbours(fit.residuals, survey.group[rows]),
        )

    def _neighbours(self, residuals: Floats, group: Indices) -> tuple[Floats, Floats]:
        """A histogram of residuals for each point, with bins that widen into the tails."""
        squeezed = np.arcsinh(residuals)
        low, width = squeezed.min(), max(np.ptp(squeezed), 1e-9) / (_BINS - 1)
        bins = np.rint((squeezed - low) / width).astype(np.intp)
        closeness = self._survey.closeness
        counts = np.bincount(group * _BINS + bins, minlength=closeness.shape[1] * _BINS)
        counts = counts.reshape(-1, _BINS)
        sizes = counts.sum(0)
        used = sizes > 0
        mass = closeness @ counts[:, used] + _BORROWED_ROWS * sizes[used] / len(residuals)
        centres = np.bincount(bins, residuals, _BINS)[used] / sizes[used]
        return centres, mass / mass.sum(1, keepdims=True)
