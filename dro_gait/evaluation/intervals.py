"""Means with 95% intervals, for rows that come in runs."""

import math
from dataclasses import dataclass

import numpy as np

from dro_gait.arrays import Floats, Indices

FEWEST_RUNS = 1.5
"""With fewer effective runs, one holds over three quarters of the rows and the rest say little."""


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval."""

    estimate: float
    low: float
    high: float

    def __format__(self, sign: str) -> str:
        parts = f"{self.estimate:{sign}#.3g}", f"{self.high - self.estimate:#.2g}"
        return " ± ".join(part.rstrip(".") for part in parts)


def effective_runs(sizes: Indices | Floats) -> float:
    """Returns Kish's effective number of runs, (Σ size)² / Σ size²: as many equal ones would do."""
    return float(np.sum(sizes) ** 2 / np.sum(np.square(sizes, dtype=np.float64)))


def over_runs(totals: Floats, sizes: Indices | Floats) -> Interval:
    """Returns the mean of a row, from each run's total and number of rows.

    Rows of a run are not independent, so only whole runs count as draws. The variance is the
    cluster-robust one of Bell and McCaffrey (2002), and Student's distribution has one degree of
    freedom less than there are effective runs.
    """
    from scipy.special import stdtrit  # Training alone has no use for it.

    mean, shares = float(totals.sum() / sizes.sum()), sizes / sizes.sum()
    deviations = (totals - mean * sizes) / sizes.sum()
    error = math.sqrt(np.sum(deviations**2 / (1 - shares)))
    reach = float(stdtrit(effective_runs(sizes) - 1, 0.975)) * error
    return Interval(mean, mean - reach, mean + reach)
