"""Doubly robust estimates: the outcome model, corrected by what the rows really cost."""

from collections.abc import Sequence

import numpy as np

from dro_gait.arrays import Floats, Indices
from dro_gait.terrain.scatter import squared_distances
from dro_gait.training.off_support import Chooser
from dro_gait.training.problem import Problem

_PRIOR_ROWS = 5
"""The weight of a gait's overall share, beside the rows near a terrain."""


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


def _local_shares(problem: Problem) -> Floats:
    """For each row, how often its gait was run on similar terrain."""
    support, gait = problem.support, problem.log.gait.codes
    counts = np.zeros((len(support.centres), len(problem.gaits)))
    np.add.at(counts, (support.group, gait), 1)
    nearness = np.exp(-squared_distances(support.centres, support.centres) / 0.1**2)
    near = nearness @ counts + _PRIOR_ROWS * counts.sum(0) / len(gait)
    shares: Floats = (near / near.sum(1, keepdims=True))[support.group, gait]
    return shares
