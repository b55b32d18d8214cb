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
_PLACE_OF_ZERO, _ONE = np.array(-RESIDUALS[0] * _STEPS), np.ones(())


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
            self._log_survival = tilt.log_survival
        else:
            self.tilt_unit = self.knee = 1.0
            self.room, self.scale, self.multiplier = ones, ones, 0 * ones[0]
            chances = policy.fall_chances
            self.unannounced = _UNSEEN_FAILURES * ones if chances is None else chances
            self._log_survival = np.zeros_like(RESIDUALS)
        self._density = -np.diff(np.exp(self._log_survival)) / np.diff(RESIDUALS)
        self._middles = (RESIDUALS[1:] + RESIDUALS[:-1]) / 2
        finer = np.arange(RESIDUALS[0], RESIDUALS[-1], 1 / _STEPS)
        self._tail = self.survival(finer + 0.5 / _STEPS)

        chance = self.multiplier * self.survival(self.room / self.scale) + self.unannounced
        chance = chance.clip(max=1)
        high = chance if policy.fall_chances_high is None else policy.fall_chances_high
        fixed = costs.expected - self.penalty * chance - self.cost_unit
        margin = policy.worst_costs - costs.expected
        of_falls = self.room, _STEPS / self.scale, self.unannounced, high - chance
        self._tables = np.stack([*of_falls, fixed, self.cost_unit, margin], 1)

    def survival(self, residual: Floats) -> Floats:
        """Returns the chance that tilt's standardised residual exceeds each of these."""
        chance: Floats = np.exp(np.interp(residual, RESIDUALS, self._log_survival))
        return chance

    def density(self, residual: Floats) -> Floats:
        """Returns the probability density of tilt's standardised residual at each of these."""
        return np.interp(residual, self._middles, self._density)

    def centre_on(self, mean: Floats, covariance: Floats, familiar: float) -> None:
        """Takes the posterior of the shifts, as `ShiftFilter.moments` gives it.

        `familiar` is the variance of tilt's shift on a day like the logged ones, with no feedback.
        The policy's fixed margin stood for that, and so it shrinks as that variance does.
        """
        # Fractions sum to 1, so what is linear in them is a quadratic form too, and two products
        # give all that a decision needs.
        linear = np.broadcast_to(mean[..., None], covariance.shape)
        walking, spread, hazard = (linear + covariance / 2)[1:]  # The log of each factor's mean.
        unknown = covariance[TILT] / familiar if self.has_tilt else np.ones_like(walking)
        forms = linear[TILT], covariance[TILT], unknown, walking, -spread, hazard
        self._forms = np.concatenate(forms).reshape(-1, mean.shape[-1])

    def forecast(self, point: int, terrain: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Returns each gait's worst cost, chance of failing, its upper limit, and shift of tilt.

        Every decision waits for this, and each call of NumPy costs more than its arithmetic.
        """
        shifts = self._forms.dot(terrain).reshape(-1, len(terrain)).dot(terrain).reshape(6, -1)
        lean, variance, unknown, factors = shifts[0], shifts[1], shifts[2], np.exp(shifts[3:])
        dearer, narrower, likelier = factors[0], factors[1], factors[2]
        room, steps, unannounced, doubt, fixed, unit, margin = self._tables[point]

        place = room - lean - _RADII * np.sqrt(variance)
        place *= steps * narrower
        place += _PLACE_OF_ZERO
        chances = self._tail.take(place.astype(np.intp), mode="clip")
        chances *= self.multiplier
        chances += unannounced * likelier
        # What the log left unknown and what the feedback leaves unknown are independent.
        chances[2] = chances[0] + np.hypot(chances[2] - chances[0], doubt)
        np.minimum(chances, _ONE, out=chances)
        if self.scalar:  # A cost that holds falls is mostly under its mean, even on a usual day.
            dearer = np.maximum(dearer, _ONE)
        worst = fixed + unit * dearer + self.penalty * chances[1]
        worst += margin * np.minimum(unknown, _ONE)
        return worst, chances[0], chances[2], lean
