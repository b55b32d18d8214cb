"""What one finished segment says of the shifts."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config import column_name
from dro_gait.config.cost import CostSettings
from dro_gait.serving.adaptation.model import HAZARD, SPREAD, TILT, WALKING, ShiftModel

_DEGREES = 5.0
"""Of the Student distribution of log cost, so that one glitch of energy moves almost nothing."""
_FARTHEST = math.log(20)
"""A cost that is off by more than this factor counts as off by just that."""
_GLITCH = 1e-4
"""The least density of a tilt that is lower than expected. No high one is taken for a glitch."""
_SPARED = 0.1
"""The share of segments that a rise in tilt passes by, as high stones are not in every segment. So
one calm segment is at most ten to one for relaxing, where one near-fall can be thousands to one."""
_NEGLIGIBLE = 1e-9
_NODES = np.linspace(-4.5, 4.5, 37)
_MASSES = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_SPREAD_NODES, _SPREAD_MASSES = np.array([-1, 0, 1]) * 3**0.5, np.array([1, 4, 1]) / 6
"""Three Gauss-Hermite nodes are enough, since one segment says little of a spread."""
_VARIANCE_RATIOS = 0.02, 1.5
"""A posterior that is narrower lies between the nodes, and one that is wider has two modes."""


class Reading(NamedTuple):
    """A segment's outcomes, with NaN for each that is unknown."""

    tilt: float
    cost: float
    """The cost of walking. A failure ends its segment early, and so has none."""
    fell: float
    stuck: float

    @property
    def is_blank(self) -> bool:
        """Whether it says nothing. A robot that was not stuck may still have fallen."""
        return self.stuck != 1 and all(map(math.isnan, (self.tilt, self.cost, self.fell)))


def read(outcomes: Mapping[str, Any], model: ShiftModel, settings: CostSettings) -> Reading:
    """Returns a segment's outcomes, less any that the logger would refuse as no measurement."""
    known = {column_name(str(name)): _number(value) for name, value in outcomes.items()}
    tilt, fell, stuck, bare = (known.get(k, math.nan) for k in ("tilt", "fell", "stuck", "cost"))
    tilt = abs(tilt) if abs(tilt) <= 3.15 or model.limit >= math.pi else math.nan
    fell, stuck = (flag if flag in (0, 1) else math.nan for flag in (fell, stuck))
    if "duration" in known and known.get("distance", 0) > 0:
        known["duration"] *= settings.segment_length / known["distance"]
    terms = [weight * known.get(name, math.nan) for name, weight in settings.weights.items()]
    cost = sum(terms) if terms else math.nan
    if math.isnan(cost) and math.isnan(tilt) and math.isnan(fell) and not math.isnan(bare):
        fell = float(bare >= model.bare_fall)
    # A cost of the robot's own can be compared only with a model of such costs.
    cost = bare if model.scalar and not math.isnan(bare) else cost
    fell = 1.0 if tilt >= model.limit else fell
    return Reading(tilt, math.nan if 1 in (fell, stuck) else cost, fell, stuck)


def weigh(
    model: ShiftModel, seen: Reading, at: tuple[int, int], mean: Floats, variance: Floats
) -> tuple[Floats, Floats, Floats]:
    """Returns the likelihood of a segment at (point, gait), and the shifts' moments given it.

    The shifts are independent normals of (hypotheses, shifts), and are integrated by quadrature.
    """
    deviation = np.sqrt(variance)
    shifts = mean[..., None] + deviation[..., None] * _NODES
    spreads = mean[:, SPREAD, None] + deviation[:, SPREAD, None] * _SPREAD_NODES
    each = np.ones_like(shifts)
    joint, each[:, HAZARD], total = _of_footing(model, seen, at, shifts, spreads)
    each[:, TILT] = _SPREAD_MASSES @ joint
    if not math.isnan(seen.cost):
        each[:, WALKING] = _of_cost(model, seen.cost, at, shifts[:, WALKING])
        total = total * (each[:, WALKING] @ _MASSES)
    moved, ratio = _moments(each * _MASSES, _NODES)
    moved[:, SPREAD], ratio[:, SPREAD] = _moments(joint @ _MASSES * _SPREAD_MASSES, _SPREAD_NODES)
    return total, mean + deviation * moved, variance * ratio.clip(*_VARIANCE_RATIOS)


def _of_footing(
    model: ShiftModel, seen: Reading, at: tuple[int, int], shifts: Floats, spreads: Floats
) -> tuple[Floats, Floats, Floats]:
    """The likelihood of tilt and flags: at nodes of spread and tilt, of hazard, and over all."""
    scales = model.scale[at] * np.exp(spreads)[..., None]
    room = (model.room[at] - shifts[:, TILT, None]) / scales
    steady = np.exp(-model.unannounced[at] * np.exp(shifts[:, HAZARD].clip(max=30)))
    failed = 1 in (seen.fell, seen.stuck)
    if model.has_tilt and seen.tilt < model.limit:
        margin = model.knee * math.log1p((seen.tilt - model.limit) / model.knee) / model.tilt_unit
        residual = room + margin / scales
        joint = model.density(residual) / scales + np.where(residual < 0, _GLITCH, _NEGLIGIBLE)
        usual = model.density((model.room[at] + margin) / model.scale[at]) / model.scale[at]
        joint += _SPARED * (shifts[:, TILT, None] > 0) * (usual - joint)
        hazard = (1 - steady if failed else steady) + _NEGLIGIBLE
        return joint, hazard, (joint @ _MASSES @ _SPREAD_MASSES) * (hazard @ _MASSES)
    if not (failed or seen.fell == 0 or seen.tilt < model.limit):
        return np.ones_like(room), np.ones_like(steady), np.ones(len(room))
    # All that is known is whether it failed, for which either cause may be to blame.
    may_have_tipped = seen.fell == 1 or not failed
    upright = 1 - (may_have_tipped * model.multiplier[at[1]] * model.survival(room)).clip(max=1)
    joint = upright * (steady @ _MASSES)[:, None, None]
    hazard = steady * (upright @ _MASSES @ _SPREAD_MASSES)[:, None]
    joint, hazard = ((1 - p if failed else p) + _NEGLIGIBLE for p in (joint, hazard))
    return joint, hazard, hazard @ _MASSES


def _of_cost(model: ShiftModel, cost: float, at: tuple[int, int], shifts: Floats) -> Floats:
    ratio, noise = 1 + (cost - model.walking[at]) / model.cost_unit[at], model.cost_noise[at]
    rise = min(math.log(max(ratio, math.exp(-_FARTHEST))), _FARTHEST)
    # The mean of a log is below the log of the mean. A cost that holds falls is not log-normal.
    rise += 0.0 if model.scalar else noise**2 / 2
    density: Floats = (1 + ((rise - shifts) / noise) ** 2 / (_DEGREES - 2)) ** (-(_DEGREES + 1) / 2)
    return density


def _moments(masses: Floats, nodes: Floats) -> tuple[Floats, Floats]:
    total = masses.sum(-1)
    mean = masses @ nodes / total
    return mean, masses @ nodes**2 / total - mean**2


def _number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if abs(number) <= 1e15 else math.nan
