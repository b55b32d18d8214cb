"""A log as the columns that its cost is made of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dro_gait.arrays import Floats, Mask
from dro_gait.config import Settings
from dro_gait.outcomes.glitches import implausible
from dro_gait.recording import cost
from dro_gait.storage.log import Log


@dataclass(frozen=True)
class Column:
    values: Floats
    """Signed so that more is worse. NaN where unknown, screened or past a limit."""

    @cached_property
    def pooled(self) -> tuple[float, float]:
        """The mean and the spread over all gaits, which stand in where one gait is thin."""
        known = self.values[np.isfinite(self.values)]
        level, spread = (float(known.mean()), float(known.std())) if len(known) else (0.0, 0.0)
        return level, max(spread, 1e-6 * abs(level), 1e-12)


class Terms:
    def __init__(self, log: Log, inputs: Floats, settings: Settings) -> None:
        outcomes = dict(log.outcomes)
        self.scalar = cost.is_scalar(outcomes, settings)
        self.fell = cost.fell(outcomes, settings)
        self.stuck = (outcomes["stuck"] == 1) & ~self.fell
        self.screened = np.zeros(len(log), bool)
        """Rows whose energy is left out. Their tilt and their falls still count."""
        weights, self.limits = settings.weights, settings.limits
        if self.scalar:
            outcomes["cost"] = cost.total_cost(outcomes, settings)
            weights, self.limits = {"cost": 1.0}, {}
        elif "energy" in weights:
            # A stuck robot covers no distance, so its cost of transport really is huge.
            self.screened = implausible(outcomes["energy"], inputs, log.gait.codes) & ~self.stuck
            if self.screened.any():
                outcomes["energy"] = np.where(self.screened, np.nan, outcomes["energy"])

        self.weights = {name: abs(weight) for name, weight in weights.items()}
        signed = {name: outcomes[name] if w > 0 else -outcomes[name] for name, w in weights.items()}
        self.columns = {name: Column(values) for name, values in signed.items()}
        self.events: dict[str, Mask] = {}
        """For each limit, the rows past it. They never move, and stay out of the trend."""
        for name, term in self.limits.items():
            self.events[name] = self.fell if name == "tilt" else outcomes[name] >= term.limit
            self.columns[name] = Column(np.where(self.events[name], np.nan, outcomes[name]))

    def paid(self) -> tuple[Floats, Floats]:
        """Each row's weighted sum, NaN where a part of it is unknown, and its penalties."""
        nothing = np.zeros(len(self.fell))
        events = self.events | {"tilt": self.fell | self.stuck}
        linear = (weight * self.columns[name].values for name, weight in self.weights.items())
        penalties = (np.where(events[name], term.penalty, 0) for name, term in self.limits.items())
        return sum(linear, nothing), sum(penalties, nothing)
