"""Summaries of walks on the same trails: means, paired differences and their 95% intervals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from dro_gait.arrays import Floats
from dro_gait.evaluation.intervals import Interval, over_runs
from dro_gait.sim.oracle import Oracle
from dro_gait.sim.pilots import ORACLE
from dro_gait.sim.trials import Walk


@dataclass(frozen=True)
class Result:
    """How one contender did. The oracle takes no walk of its own, so it has only costs."""

    cost: Interval
    difference: Interval
    """The first contender's cost less this one's, trail by trail."""
    energy: Interval | None = None
    falls: int | None = None
    """The falls and the times stuck."""
    falls_per_km: Interval | None = None
    switches_per_km: float | None = None


@dataclass(frozen=True)
class Results:
    """How each contender and the oracle did on one set of trails."""

    contenders: dict[str, Result]
    oracle: Mapping[str, str]
    """The oracle's gait on each ground."""
    penalty: float
    """What a fall added to a segment's cost."""

    @classmethod
    def of(cls, walks: Mapping[str, list[Walk]], oracle: Oracle, penalty: float) -> "Results":
        """Summarises each contender's walks, and compares them with the first contender's."""
        first = np.array([walk.cost for walk in next(iter(walks.values()))])
        contenders = {}
        for name, own in walks.items():
            costs, energy, falls, switches, metres = np.transpose([walk[:5] for walk in own])
            contenders[name] = Result(
                cost=mean(costs),
                difference=mean(first - costs),
                energy=mean(energy),
                falls=int(falls.sum()),
                falls_per_km=rate(falls, metres / 1000),
                switches_per_km=float(1000 * switches.sum() / metres.sum()),
            )
        contenders[ORACLE] = Result(mean(oracle.costs), mean(first - oracle.costs))
        return cls(contenders, oracle.gaits, penalty)


def mean(values: Floats) -> Interval:
    """Returns the mean of one value for each trail, with Student's interval."""
    return over_runs(values, np.ones(len(values)))


def rate(counts: Floats, lengths: Floats) -> Interval:
    """Returns the events per unit of length, given a count and a length for each trail.

    The interval covers both Student's, which allows for bad trails, and the exact Poisson one
    (Garwood's), without which a few trails with no fall would give 0 to 0.
    """
    spread, total = over_runs(counts, lengths), counts.sum()
    low, high = gammaincinv([total, total + 1], [0.025, 0.975]) / lengths.sum()
    low = max(0.0, min(low, spread.low)) if total else 0.0
    return Interval(spread.estimate, float(low), float(max(high, spread.high)))
