"""What one finished segment says of the shifts, and what shifts are expected before any."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config import column_name
from dro_gait.serving.adaptation_filter import Prior
from dro_gait.serving.policy import Policy
from dro_gait.serving.risk import RESIDUALS

TILT, SPREAD, COST, HAZARD = range(4)
"""The channels: the shift of tilt's mean, in typical deviations; the log of a factor on its
deviation; the relative change in the cost of walking; the log of a factor on unannounced falls."""

FAMILIAR = [
    [0, 0.1, 0.1, 0.2],
    [0.03, 0.03, 0.05, 0.05],
    [0, 0.02, 0.02, 0.04],
    [0.3, 0.3, 0.7, 0.7],
]
SIZE = [1.0, 0.12, 0.1, 0.5]
LEAN = [0.5, 0.3, 0.3, 0.3]
KINDS = [
    (0.25, 2.0, (1, 0.1, 0.1, 0.1)),
    (0.25, 1.0, (0.6, 1, 0.3, 0.3)),
    (0.25, 1.0, (0.6, 0.3, 1, 0.6)),
    (0.25, 2.5, (0.6, 0.6, 0.6, 0.6)),
]
START, ONSET, RETURN = 0.2, 0.003, 0.003
_UNSEEN_FALLS = 1e-3
_DEGREES = 5.0
_GLITCH = 1e-4
_NODES = np.linspace(-4.5, 4.5, 37)
_MASSES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_FEW_NODES, _FEW_MASSES = np.array([-(3**0.5), 0, 3**0.5]), np.array([1, 4, 1]) / 6


class Observed(NamedTuple):
    """A segment's outcomes, with NaN for each that is unknown."""

    tilt: float
    cost: float
    fell: float
    stuck: float


class ShiftModel:
    """A policy's outcome model, as tables of (points, gaits) that the shifts act on."""

    def __init__(self, policy: Policy) -> None:
        costs, tilt, settings = policy.cost_model, policy.tilt_model, policy.settings
        assert costs
        self._settings, self._scalar = settings, "cost" in settings.outcome_radius
        self.limit = settings.limits["tilt"].limit
        self.penalty = settings.outcomes["tilt"].get("penalty", 0.0)
        self.walking = costs.walking
        self.cost_unit = np.maximum(abs(costs.walking), costs.walking_scale).clip(min=1e-12)
        self.cost_noise = (costs.walking_scale / self.cost_unit).clip(min=0.02)
        ones, falls = np.ones_like(self.cost_unit), policy.fall_chances
        self.has_tilt = tilt is not None
        if tilt:
            self.unit = float(
                np.median(tilt.scale[costs.tried] if costs.tried.any() else tilt.scale)
            )
            self.knee = self.limit + float(tilt.offset[0])
            self.room, self.scale = -tilt.mean / self.unit, tilt.scale / self.unit
            self.multiplier, self.unannounced = tilt.multiplier, tilt.unannounced
            self.log_survival = tilt.log_survival
        else:
            self.unit = self.knee = 1.0
            self.room, self.scale, self.multiplier = ones, ones, 0 * ones[0]
            self.unannounced = _UNSEEN_FALLS * ones if falls is None else falls
            self.log_survival = -np.logaddexp(0, RESIDUALS)
        step = RESIDUALS[1] - RESIDUALS[0]
        self._middles = RESIDUALS[1:] - step / 2
        self._density = -np.diff(np.exp(self.log_survival)) / step
        self.prior = self._prior(policy)

    def survival(self, residual: Floats) -> Floats:
        """Returns the chance that a standardised residual of tilt exceeds each of these."""
        chance: Floats = np.exp(np.interp(residual, RESIDUALS, self.log_survival))
        return chance

    def read(self, outcomes: Mapping[str, Any]) -> Observed:
        """Returns what can be believed of a segment's outcomes."""
        settings = self._settings
        known = {column_name(str(name)): _number(value) for name, value in outcomes.items()}
        tilt, fell, stuck, bare = (
            known.get(k, math.nan) for k in ("tilt", "fell", "stuck", "cost")
        )
        tilt = abs(tilt) if abs(tilt) <= max(3.15, 5 * self.limit) else math.nan
        if known.get("distance", 0) > 0 and "duration" in known:
            known["duration"] *= settings.segment_length / known["distance"]
        cost = sum(w * known.get(name, math.nan) for name, w in settings.weights.items())
        if not math.isnan(bare) and (self._scalar or math.isnan(cost)):
            cost, fell = bare, 1 if bare >= self.penalty > 0 else fell
        fell, stuck = (flag if flag in (0, 1) else math.nan for flag in (fell, stuck))
        fell = 1.0 if tilt >= self.limit else fell
        return Observed(tilt, math.nan if 1 in (fell, stuck) else cost, fell, stuck)

    def weigh(
        self, seen: Observed, point: int, gait: int, mean: Floats, variance: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Returns the likelihood of `seen`, and the moments of the shifts given it."""
        at, deviation = (point, gait), np.sqrt(variance)
        shifts = mean[..., None] + deviation[..., None] * _NODES
        likelihoods = np.ones_like(shifts)
        scales = self.scale[at] * np.exp(
            mean[:, SPREAD, None] + deviation[:, SPREAD, None] * _FEW_NODES
        )
        scales, lean = scales[..., None], shifts[:, TILT, None]
        sudden = -np.expm1(-self.unannounced[at] * np.exp(shifts[:, HAZARD].clip(max=30)))
        failed, joint = 1 in (seen.fell, seen.stuck), np.ones((len(mean), 3, len(_NODES)))
        if self.has_tilt and seen.tilt < self.limit:
            margin = self.knee * math.log1p((seen.tilt - self.limit) / self.knee) / self.unit
            residual = (margin + self.room[at] - lean) / scales
            joint = np.interp(residual, self._middles, self._density) / scales + _GLITCH
            likelihoods[:, HAZARD] = sudden if failed else 1 - sudden + 1e-9
            total = (joint @ _MASSES @ _FEW_MASSES) * (likelihoods[:, HAZARD] @ _MASSES)
        elif failed or seen.fell == 0 or seen.tilt < self.limit:
            tipped = (self.multiplier[gait] * self.survival((self.room[at] - lean) / scales)).clip(
                max=1
            )
            if seen.stuck == 1 and seen.fell != 1:
                tipped *= 0
            joint = (1 - tipped) * (1 - sudden @ _MASSES)[:, None, None]
            upright = (1 - sudden) * (1 - tipped @ _MASSES @ _FEW_MASSES)[:, None]
            joint, likelihoods[:, HAZARD] = (
                1e-9 + (1 - p if failed else p) for p in (joint, upright)
            )
            total = joint @ _MASSES @ _FEW_MASSES
        else:
            total = np.ones(len(mean))
        likelihoods[:, TILT] = _FEW_MASSES @ joint
        if not math.isnan(seen.cost):
            rise = (seen.cost - self.walking[at]) / self.cost_unit[at]
            noise = self.cost_noise[at] * (1 + shifts[:, COST]).clip(min=0.5)
            squares = ((rise - shifts[:, COST]) / noise) ** 2 / (_DEGREES - 2)
            likelihoods[:, COST] = (1 + squares) ** (-(_DEGREES + 1) / 2) * self.cost_noise[
                at
            ] / noise + _GLITCH
            total = total * (likelihoods[:, COST] @ _MASSES)
        first, second = _moments(likelihoods * _MASSES, _NODES)
        first[:, SPREAD], second[:, SPREAD] = _moments(joint @ _MASSES * _FEW_MASSES, _FEW_NODES)
        return total, mean + deviation * first, variance * second.clip(0.02, 1.5)

    def _prior(self, policy: Policy) -> Prior:
        radii, weights = self._settings.outcome_radius, {**self._settings.weights, "cost": 1.0}
        familiar = np.array(FAMILIAR) ** 2
        slope = np.median(np.exp(-self.room * self.unit / self.knee))
        familiar[TILT, 0] = (radii.get("tilt", 0.0) / slope / self.unit) ** 2
        radius = math.hypot(*(w * radii.get(name, 0.0) for name, w in weights.items()))
        familiar[COST, 0] = (radius / np.median(self.cost_unit)) ** 2
        shares, sizes, parts = map(np.array, zip(*KINDS, strict=True))
        sizes = np.r_[0, sizes][:, None] * SIZE
        variances = familiar + (sizes[..., None] * np.vstack([np.zeros(4), parts])[:, None]) ** 2
        mean = sizes * LEAN
        mean[:, HAZARD] -= familiar[HAZARD] @ [1, 0.5, 1, 0.5] / 2
        return Prior(
            np.r_[1 - START, START * shares], np.r_[RETURN, ONSET * shares], mean, variances
        )


def _moments(masses: Floats, nodes: Floats) -> tuple[Floats, Floats]:
    total = masses.sum(-1)
    mean = masses @ nodes / total
    return mean, masses @ nodes**2 / total - mean**2


def _number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if abs(number) < 1e15 else math.nan
