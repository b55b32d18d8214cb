"""Means with 95% intervals."""

import math
from dataclasses import dataclass

from dro_gait.arrays import Floats, Indices

_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval."""

    estimate: float
    low: float
    high: float

    def __format__(self, sign: str) -> str:
        return f"{self.estimate:{sign}#.3g} ± {self.high - self.estimate:#.2g}"


def over_runs(totals: Floats, sizes: Indices | Floats) -> Interval:
    """The mean of a row. Rows of a run are not independent, so only whole runs count as draws."""
    from scipy.special import stdtrit  # Training alone has no use for it.

    mean, runs = float(totals.sum() / sizes.sum()), len(sizes)
    deviations = (totals - mean * sizes) / sizes.sum()
    error = math.sqrt(runs / (runs - 1) * (deviations @ deviations))
    reach = float(stdtrit(runs - 1, (1 + _CONFIDENCE) / 2)) * error
    return Interval(mean, mean - reach, mean + reach)
