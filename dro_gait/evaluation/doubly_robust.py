"""The doubly robust estimator: the outcome model, corrected by what the rows really cost.

For a way of choosing π, the model q, and a row (x, a, cost) logged with the propensity p, it is

    q(x, π(x)) + [a = π(x)] (cost − q(x, a)) / p.

See Dudík, Langford and Li, "Doubly robust policy evaluation and learning" (2011). Each row's q
comes from a fit that left out the row's run.
"""

import math

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats
from dro_gait.outcomes.forecast import Forecast
from dro_gait.training.problem import Problem


class DoublyRobust:
    """Gives totals as (2, runs): the walking cost in each run, and the whole cost."""

    def __init__(self, problem: Problem, forecast: Forecast) -> None:
        """Takes the forecast of every fit at the centres of the cells."""
        cells, log = problem.cells, problem.log
        self._cells, self._runs = cells, len(log.run.names)
        self._sizes = cells.tensor(np.bincount(log.run.codes, minlength=self._runs))
        tables = torch.stack([forecast.walking, forecast.nominal])
        self._held_out = tables[:, -cells.folds :].flatten(1)
        self._corrections = tables.new_empty(2, len(log))
        self._low, self._high = tables.flatten(1).aminmax(dim=1)
        terms, shares = problem.terms, cells.gait_shares
        # Truncated as in Ionides (2008), so that no single row can outweigh all others.
        heaviest = max(math.sqrt(len(log)), 2 * cells.gaits)
        for rows in cells.chunks():
            # A fall may come without an energy, and a glitch has lost its own.
            walking = cells.tensor(terms.walking_costs(rows))
            walking = walking.where(~walking.isnan(), cells.at_rows(tables[0, 0], rows))
            paid = torch.stack([walking, walking + cells.tensor(terms.penalties(rows))])
            self._low = self._low.minimum(paid.amin(1))
            self._high = self._high.maximum(paid.amax(1))
            propensity = cells.tensor(log.propensity[rows])
            propensity = propensity.where(propensity > 0, cells.at_rows(shares, rows))
            errors = paid - self._held_out[:, cells.index[rows]]
            self._corrections[:, rows] = errors * (1 / propensity).clamp(max=heaviest)

    def totals(self, choice: Tensor) -> Floats:
        """Returns the totals if row i had run the gait `choice[i]`."""
        cells, totals = self._cells, self._held_out.new_zeros(2, self._runs)
        for rows in cells.chunks():
            change = choice[rows] - cells.gait[rows]
            index, same = cells.index[rows].add(change, alpha=len(cells.centres)), change == 0
            parts = zip(totals, self._held_out, self._corrections[:, rows], strict=True)
            for total, table, corrections in parts:
                costs = table.index_select(0, index).addcmul_(corrections, same)
                total.index_add_(0, cells.run[rows], costs)
        return self._bounded(totals)

    def totals_of_fixed_gaits(self) -> Floats:
        """Returns (gaits, 2, runs), the totals of running each gait on every row."""
        cells, size = self._cells, len(self._cells.centres)
        # One row for each fold and cell, so that a logged row reads all gaits' costs at once.
        table = self._held_out.view(2, cells.folds, cells.gaits, size).permute(1, 3, 2, 0)
        table = table.reshape(cells.folds * size, -1)
        totals = table.new_zeros(self._runs, cells.gaits, 2)
        for rows in cells.chunks(cells.gaits // 4 + 1):
            run, fold = cells.run[rows], cells.index[rows] // (cells.gaits * size)
            costs = table.index_select(0, fold * size + cells.cell[rows])
            totals.view(self._runs, -1).index_add_(0, run, costs)
            own = run * cells.gaits + cells.gait[rows]
            totals.view(-1, 2).index_add_(0, own, self._corrections[:, rows].T)
        return self._bounded(totals.permute(1, 2, 0))

    def _bounded(self, totals: Tensor) -> Floats:
        """No mean cost can lie outside the costs that were paid or that the model foresees."""
        mean = totals.sum(-1) / len(self._cells.index)
        excess = mean - mean.clamp(self._low, self._high)
        return (totals - excess[..., None] * self._sizes).numpy(force=True)
