"""The doubly robust estimator: the outcome model, corrected by what the rows really cost.

For a way of choosing π, the model q, and a row (x, a, cost) logged with the propensity p, it is

    q(x, π(x)) + [a = π(x)] (cost − q(x, a)) / p.

See Dudík, Langford and Li, "Doubly robust policy evaluation and learning" (2011). Each row's q
comes from a fit that left out the row's run.
"""

import math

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
        walking = cells.tensor(problem.terms.walking_costs())
        self._tables = torch.stack([forecast.walking, forecast.nominal])
        # A fall may come without an energy, and a glitch has lost its own.
        walking = walking.where(~walking.isnan(), self._tables[0, 0, cells.gait, cells.cell])
        self._paid = torch.stack([walking, walking + cells.tensor(problem.terms.penalties())])
        propensity = cells.tensor(log.propensity)
        estimated = gait_shares(problem)[cells.gait, cells.cell]
        # Truncated as in Ionides (2008), so that no single row can outweigh all others.
        heaviest = max(math.sqrt(len(log)), 2 * cells.gaits)
        self._weights = (1 / propensity.where(propensity > 0, estimated)).clamp(max=heaviest)
        held_out = self._tables[:, -cells.folds :]
        self._held_out = held_out.flatten(1)
        self._corrections = (self._paid - self._held_out[:, cells.index]) * self._weights

    def totals(self, choice: Tensor) -> Floats:
        """Returns the totals if row i had run the gait `choice[i]`."""
        cells = self._cells
        index = cells.index + (choice - cells.gait) * len(cells.centres)
        costs = torch.addcmul(self._held_out[:, index], self._corrections, choice == cells.gait)
        return self._within_range(costs.new_zeros(2, self._runs).index_add_(1, self._run, costs))

    def _within_range(self, totals: Tensor) -> Floats:
        """No mean cost can lie outside the costs that were paid or that the model foresees."""
        tables, rows = self._tables.flatten(1), len(self._run)
        low = torch.minimum(self._paid.amin(1), tables.amin(1))
        high = torch.maximum(self._paid.amax(1), tables.amax(1))
        mean = totals.sum(1) / rows
        sizes = torch.zeros_like(totals[0]).index_add_(0, self._run, torch.ones_like(self._weights))
        return (totals + (mean.clamp(low, high) - mean)[:, None] * sizes).numpy(force=True)


def gait_shares(problem: Problem) -> Tensor:
    """Returns (gaits, cells): how often each gait was run on terrain like each cell's."""
    cells = problem.cells
    counts = cells.counts[0]
    nearness = (torch.cdist(cells.centres, cells.centres) / _NEARBY).square().neg().exp()
    near = counts @ nearness + _PRIOR_ROWS * counts.sum(1, keepdim=True) / len(problem.log)
    shares: Tensor = near / near.sum(0)
    return shares
