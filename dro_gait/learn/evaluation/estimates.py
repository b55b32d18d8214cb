"""Doubly robust estimates: the outcome model, corrected by what the rows really cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dro_gait.learn.between import Chooser
from dro_gait.learn.problem import Problem
from dro_gait.terrain.fractions import Floats, Indices
from dro_gait.terrain.scatter import squared_distances

_CONFIDENCE = 0.95
_PRIOR_ROWS = 5
"""The weight of a gait's overall share, beside the rows near a terrain."""


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval."""

    estimate: float
    low: float
    high: float


class DoublyRobust:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._linear, self._penalties = problem.model.terms.paid()
        self._propensity = problem.log.propensity
        if (unknown := np.isnan(self._propensity)).any():
            self._propensity = np.where(unknown, _local_shares(problem), self._propensity)

    def totals(self, fitted: Problem, rows: Indices, choosers: Sequence[Chooser]) -> Floats:
        """(choosers, runs): the cost of `rows` in each run. `fitted` need not have seen them."""
        log, inputs = self._problem.log, self._problem.inputs[rows]
        point = fitted.support.space.locate(inputs)
        ran, run, linear = log.gait.codes[rows], log.run.codes[rows], self._linear[rows]
        # A fall may come without an energy, and a glitch has lost its own.
        linear = np.where(np.isnan(linear), fitted.model.linear[point, ran], linear)
        surprise = linear + self._penalties[rows] - fitted.model.nominal[point, ran]
        correction = surprise / self._propensity[rows]
        choices = (choose(inputs) for choose in choosers)
        costs = (fitted.model.nominal[point, c] + (c == ran) * correction for c in choices)
        return np.array([np.bincount(run, cost, len(log.run.names)) for cost in costs])


def over_runs(totals: Floats, sizes: Indices) -> Interval:
    """The mean of a row. Rows of a run are not independent, so only whole runs count as draws."""
    from scipy.special import stdtrit  # Training alone has no use for it.

    mean, runs = float(totals.sum() / sizes.sum()), len(sizes)
    deviations = (totals - mean * sizes) / sizes.sum()
    error = math.sqrt(runs / (runs - 1) * (deviations @ deviations))
    reach = float(stdtrit(runs - 1, (1 + _CONFIDENCE) / 2)) * error
    return Interval(mean, mean - reach, mean + reach)


def _local_shares(problem: Problem) -> Floats:
    """For each row, how often its gait was run on similar terrain."""
    support, gait = problem.support, problem.log.gait.codes
    counts = np.zeros((len(support.centres), len(problem.gaits)))
    np.add.at(counts, (support.group, gait), 1)
    nearness = np.exp(-squared_distances(support.centres, support.centres) / 0.1**2)
    near = nearness @ counts + _PRIOR_ROWS * counts.sum(0) / len(gait)
    shares: Floats = (near / near.sum(1, keepdims=True))[support.group, gait]
    return shares
