"""A policy's outcome model with four shifts applied to it, and the costs that follow."""

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.serving.policy import Policy
from dro_gait.serving.risk import RESIDUALS, CostModel

TILT, WALKING, SPREAD, HAZARD = range(4)
"""The shifts: what is added to tilt's margin, in typical deviations, and the log of a factor on the
cost of walking, on tilt's deviation, and on the failures that tilt gives no warning of."""

_RADII = np.array([[0.0], [1.0], [1.645]])
"""In posterior deviations of the shift: the estimate, the ambiguity set, and the 95% limit."""
_UNSEEN_FAILURES = 1e-3
"""Stands in where the log said nothing of falls, so that a fall still has a chance to multiply."""
_BARE_FALL = 10
"""In typical costs of walking, as the logger judges a cost that comes with no outcomes."""
_LEAST_NOISE = 0.02
"""No cost of walking is taken to repeat more closely than this share, whatever the log showed."""
_STEPS = 64
"""Entries for each deviation in the table of the tail, whose neighbours then differ by about 3%."""
_PLACE_OF_ZERO = np.array(-RESIDUALS[0] * _STEPS)


class ShiftModel:
    """Holds what the shifts act on, as tables of (points, gaits).

    Tilt is measured as its margin (see `TiltModel`) in units of `tilt_unit`, the typical deviation.
    """

    def __init__(self, policy: Policy, costs: CostModel) -> None:
        settings, tilt = policy.settings, policy.tilt_model
        self.scalar = "cost" in settings.outcome_radius
        """Whether the log was learned as one number a row, which then includes any penalty."""
        self.limit = settings.limits["tilt"].limit
        self.penalty = settings.outcomes["tilt"].get("penalty", 0.0)
        self.walking = costs.walking
        self.bare_fall = min(self.penalty, _BARE_FALL * np.median(abs(costs.walking))) or np.inf
        """A cost that comes with no outcomes is taken for a fall if it is this high."""
        # A weighted sum of outcomes may be near 0 or below it, and then has no factor of its own.
        self.cost_unit = np.maximum(abs(costs.walking), costs.walking_scale).clip(min=1e-12)
        variation = (costs.walking_scale / self.cost_unit).clip(min=_LEAST_NOISE)
        self.cost_noise = np.sqrt(np.log1p(variation**2))

        ones = np.ones_like(self.cost_unit)
        self.has_tilt = tilt is not None
        if tilt:
            self.tilt_unit = float(np.median(tilt.scale[policy.allowed]))
            self.knee = self.limit + float(tilt.offset[0])
            self.room, self.scale = -tilt.mean / self.tilt_unit, tilt.scale / self.tilt_unit
            self.multiplier, self.unannounced = tilt.multiplier, tilt.unannounced
            log_survival = tilt.log_survival
        else:
            self.tilt_unit = self.knee = 1.0
            self.room, self.scale, self.multiplier = ones, ones, 0 * ones[0]
            chances = policy.fall_chances
            self.unannounced = _UNSEEN_FAILURES * ones if chances is None else chances
            log_survival = np.zeros_like(RESIDUALS)
        self._log_survival = log_survival
        self._density = -np.diff(np.exp(log_survival)) / np.diff(RESIDUALS)
        self._middles = (RESIDUALS[1:] + RESIDUALS[:-1]) / 2
        self._tail = self.survival(
            np.arange(RESIDUALS[0], RESIDUALS[-1], 1 / _STEPS) + 0.5 / _STEPS
        )

        chance = self.multiplier * self.survival(self.room / self.scale) + self.unannounced
        chance = chance.clip(max=1)
        high = chance if policy.fall_chances_high is None else policy.fall_chances_high
        fixed = costs.expected - self.penalty * chance - self.cost_unit
        tables = (
            self.room,
            _STEPS / self.scale,
            self.unannounced,
            high - chance,
            fixed,
            self.cost_unit,
        )
        self._tables = np.stack(tables, 1)

    def survival(self, residual: Floats) -> Floats:
        """Returns the chance that tilt's standardised residual exceeds each of these."""
        chance: Floats = np.exp(np.interp(residual, RESIDUALS, self._log_survival))
        return chance

    def density(self, residual: Floats) -> Floats:
        """Returns the probability density of tilt's standardised residual at each of these."""
        return np.interp(residual, self._middles, self._density)

    def centre_on(self, mean: Floats, covariance: Floats) -> None:
        """Takes the posterior of the shifts, as `ShiftFilter.moments` gives it."""
        # Fractions sum to 1, so what is linear in them is a quadratic form too, and two products
        # give all that a decision needs.
        linear = np.broadcast_to(mean[..., None], covariance.shape)
        averaged = linear + covariance / 2  # The log of a log-normal factor's mean.
        walking = averaged[WALKING]
        forms = linear[TILT], covariance[TILT], walking, -averaged[SPREAD], averaged[HAZARD]
        self._forms = np.concatenate(forms).reshape(-1, mean.shape[-1])

    def forecast(self, point: int, terrain: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Returns each gait's worst cost, chance of failing, its upper limit, and shift of tilt.

        Every decision waits for this, and each call of NumPy costs more than its arithmetic.
        """
        shifts = self._forms.dot(terrain).reshape(-1, len(terrain)).dot(terrain).reshape(5, -1)
        tables, factors, lean = self._tables[point], np.exp(shifts[2:]), shifts[0]
        place = tables[0] - lean - _RADII * np.sqrt(shifts[1])
        place *= tables[1] * factors[1]
        place += _PLACE_OF_ZERO
        chances = self._tail.take(place.astype(np.intp), mode="clip")
        chances *= self.multiplier
        chances += tables[2] * factors[2]
        # What the log left unknown and what the feedback leaves unknown are independent.
        chances[2] = chances[0] + np.hypot(chances[2] - chances[0], tables[3])
        np.minimum(chances, 1.0, out=chances)
        # A cost that includes falls is mostly under its mean, which is no sign of a better day.
        dearer = factors[0].clip(min=1) if self.scalar else factors[0]
        worst = tables[4] + tables[5] * dearer + self.penalty * chances[1]
        return worst, chances[0], chances[2], lean
