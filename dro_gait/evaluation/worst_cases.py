"""Step two of DR-OPE: the worst mix of terrains within a Wasserstein ball around the logged one."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from dro_gait.arrays import Floats, Indices
from dro_gait.evaluation.off_support import Chooser, Uphill, switches
from dro_gait.robust.cloud import Extended
from dro_gait.robust.wasserstein import exact
from dro_gait.terrain.lattice import Lattice
from dro_gait.training.geometry import geometry_of
from dro_gait.training.problem import Problem, cheapest, table


class _Loss(NamedTuple):
    """A loss at the points of the support, and then at some `extra` terrains."""

    key: Hashable
    values: Tensor
    extra: Tensor


class WorstCases:
    """Solves the exact dual of a problem's two balls, once for each loss that it is asked about.

    `scale` multiplies every radius. Whatever the method of training, the balls are Wasserstein's.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._geometry = geometry_of(problem.support, problem.device)
        self._points = torch.as_tensor(problem.points, device=problem.device)
        self._solved: dict[Hashable, tuple[float, Tensor]] = {}

    def bounds(self, choosers: Sequence[Chooser], scale: float = 1.0) -> list[float]:
        """Returns each worst case when terrain may also move between the support's points."""
        return self._solve([self._between_points(choose, scale) for choose in choosers], scale)

    def gaps(self, choosers: Sequence[Chooser]) -> list[float]:
        """Returns how far each worst case lies above the tabular optimum's, as a share of that."""
        problem = self.problem
        best = cheapest(problem.worst_costs(), problem.outlook.allowed).numpy(force=True)
        choices = best, *(choose(problem.points) for choose in choosers)
        optimum, *values = self._solve([self._at_points(choice, 1.0) for choice in choices], 1.0)
        return [(value - optimum) / max(abs(optimum), 1e-12) for value in values]

    def distribution(self, choice: Indices) -> Floats:
        """Returns the worst distribution on the support, for the gait `choice[i]` at point i."""
        self._solve([loss := self._at_points(choice, 1.0)], 1.0)
        return table(self._solved[loss.key][1][: len(choice)])

    def _at_points(self, choice: Indices, scale: float) -> _Loss:
        costs = self.problem.worst_costs(scale=scale)
        values = costs.gather(0, torch.as_tensor(choice, device=costs.device)[None])[0]
        return _Loss((choice.tobytes(), scale), values, self._points[:0])

    def _between_points(self, choose: Chooser, scale: float) -> _Loss:
        space, costs = self.problem.support.space, self.problem.worst_costs(scale=scale)
        loss, budget = self._at_points(choose(space.points), scale), self._budget(scale)
        if not budget:
            return loss
        if isinstance(space, Lattice):
            extra, values = switches(space, costs, choose)
        else:
            extra, values = self._uphill(loss.values, budget)
        key = (choose, scale) if len(extra) else loss.key
        return _Loss(key, torch.cat([loss.values, values]), extra)

    @cached_property
    def _uphill(self) -> Uphill:
        return Uphill(self.problem.support, self.problem.device)

    def _budget(self, scale: float) -> float:
        return self.problem.support.budget(scale * self.problem.radii["terrain"].value)

    def _solve(self, losses: Sequence[_Loss], scale: float) -> list[float]:
        """A GPU takes all new losses at once. A CPU is faster on one at a time."""
        new = list({loss.key: loss for loss in losses if loss.key not in self._solved}.values())
        for batch in [[loss] for loss in new] if self._points.is_cpu else filter(None, [new]):
            # No mass moves to the padding, where the loss is −∞.
            values = pad_sequence([loss.values for loss in batch], True, -math.inf)
            extra = pad_sequence([loss.extra for loss in batch], True)
            geometry = self._geometry
            widened = Extended(geometry, self._points, extra) if extra.numel() else geometry
            worst = exact(widened, values, self._budget(scale))
            for loss, *found in zip(batch, worst.value.tolist(), worst.distribution, strict=True):
                self._solved[loss.key] = found[0], found[1]
        return [self._solved[loss.key][0] for loss in losses]
