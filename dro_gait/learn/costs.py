"""Step one of DR-OPE: each gait's cost on each terrain, as logged and within the outcome ball."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from dro_gait.config import Settings
from dro_gait.data import cost
from dro_gait.data.log import Log
from dro_gait.learn.outcomes import GaitModel, Survey
from dro_gait.learn.progress import Progress
from dro_gait.robust.cliffs import cliff_margin
from dro_gait.terrain.fractions import Floats, Mask
from dro_gait.terrain.support import Support

_UNTRIED = 0.25
"""A gait is untried where its rows are this much farther away than another gait's."""


@dataclass(frozen=True)
class CostTable:
    """Arrays of (points, gaits)."""

    nominal: Floats
    worst: Floats
    """m(x, a)."""
    fall: Floats
    """The chance of a fall in one segment; NaN if the log says nothing of falls."""
    allowed: Mask


def cost_table(
    log: Log, support: Support, settings: Settings, device: torch.device, progress: Progress
) -> CostTable:
    survey = Survey(log, support)
    terms = _Terms(log, settings, device)
    columns = []
    for gait in range(len(log.gait.names)):
        model = GaitModel(survey, gait)
        columns.append((*terms.price(model), model.distance))
        progress("modelling outcomes", (gait + 1) / len(log.gait.names))
    nominal, worst, fall, distance = (np.column_stack(part) for part in zip(*columns, strict=True))

    tried = distance <= distance.min(1, keepdims=True) + _UNTRIED
    steady = ~(fall > settings.max_fall_rate)
    safe = np.array(log.gait.names) == settings.safe_gait
    # From last resort to first choice: each set replaces the one before wherever it has a gait.
    allowed = tried | safe
    for better in (steady & safe, steady & tried):
        allowed = np.where(better.any(1, keepdims=True), better, allowed)
    return CostTable(nominal, worst, fall, allowed)


class _Terms:
    """The columns that the cost is made of, priced for one gait at a time."""

    def __init__(self, log: Log, settings: Settings, device: torch.device) -> None:
        self._device = device
        self._outcomes = log.outcomes
        self._radius = settings.outcome_radius
        self._fell = cost.fell(log.outcomes, settings)
        self._stuck = (log.outcomes["stuck"] == 1) & ~self._fell
        if cost.is_scalar(log.outcomes, settings):
            self._linear = cost.total_cost(log.outcomes, settings)
            self._slope = self._radius["cost"]
            self._limits = {}
        else:
            self._linear = cost.weighted_sum(log.outcomes, settings)
            self._slope = math.hypot(*(w * self._radius[k] for k, w in settings.weights.items()))
            self._limits = settings.limits

    def price(self, model: GaitModel) -> tuple[Floats, Floats, Floats]:
        """The nominal cost, the worst cost and the chance of a fall at each point."""
        linear = model.estimate(self._linear)
        nominal, worst = linear.mean.copy(), linear.mean + linear.doubt
        if not self._limits:
            fall = model.chance(self._fell) if self._fell.any() else np.full_like(worst, np.nan)
            return nominal, worst + self._slope, fall

        mass, distance, height = [], [], []
        for name, term in self._limits.items():
            values = self._outcomes[name]
            happened = self._fell if name == "tilt" else values >= term.limit
            # Rows past the limit are events. They never move, and stay out of the trend.
            certain = model.chance(happened)
            rest = model.estimate(np.where(happened, np.nan, values))
            gap = term.limit - rest.mean[:, None] - rest.scale[:, None] * rest.residuals
            # Two estimates of one chance: from the events, and from rows that came close.
            chance = np.maximum(certain, (rest.mass * (gap <= 0)).sum(1))
            if name == "tilt":
                fall = chance
                if self._stuck.any():
                    stuck = model.chance(self._stuck)
                    chance, certain = (chance + stuck).clip(max=1), (certain + stuck).clip(max=1)
            nominal += term.penalty * chance
            worst += term.penalty * certain
            mass.append(rest.mass * (1 - certain[:, None]))
            distance.append(
                (gap - rest.doubt[:, None]).clip(min=0) / max(self._radius[name], 1e-30)
            )
            height.append(np.full(len(rest.residuals), term.penalty))
        atoms = (np.concatenate(part, -1) for part in (mass, distance, height))
        masses, distances, heights = (torch.as_tensor(part, device=self._device) for part in atoms)
        margin = cliff_margin(masses, distances, heights, self._slope).numpy(force=True)
        return nominal, np.maximum(worst + margin, nominal), fall
