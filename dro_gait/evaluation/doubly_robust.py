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

_PRIOR_ROWS = 5
"""The weight of a gait's overall share, beside the rows near a terrain."""
_NEARBY = 0.1
"""The distance over which the shares of gaits are smoothed: that between two cells."""


class DoublyRobust:
    """Gives totals as (2, runs): the walking cost in each run, and the whole cost."""

    def __init__(self, problem: Problem, forecast: Forecast) -> None:
        """Takes the forecast of every fit at the centres of the cells."""
        cells, log = problem.cells, problem.log
        self._cells, self._runs = cells, len(log.run.names)
        self._run = torch.as_tensor(log.run.codes, device=problem.device)
        self._sizes = cells.tensor(np.bincount(log.run.codes, minlength=self._runs))
        tables = torch.stack([forecast.walking, forecast.nominal])
        self._held_out = tables[:, -cells.folds :].flatten(1)
        self._corrections = tables.new_empty(2, len(log))
        self._low, self._high = tables.flatten(1).aminmax(dim=1)
        terms, shares = problem.terms, gait_shares(problem)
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
                total.index_add_(0, self._run[rows], costs)
        # No mean cost can lie outside the costs that were paid or that the model foresees.
        mean = totals.sum(1) / len(choice)
        excess = mean - mean.clamp(self._low, self._high)
        return (totals - excess[:, None] * self._sizes).numpy(force=True)


def gait_shares(problem: Problem) -> Tensor:
    """Returns (gaits, cells): how often each gait was run on terrain like each cell's."""
    cells = problem.cells
    counts = cells.counts[0]
    nearness = (torch.cdist(cells.centres, cells.centres) / _NEARBY).square().neg().exp()
    near = counts @ nearness + _PRIOR_ROWS * counts.sum(1, keepdim=True) / len(problem.log)
    shares: Tensor = near / near.sum(0)
    return shares
