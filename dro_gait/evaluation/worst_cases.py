"""Step two of DR-OPE: the worst mix of terrains within a Wasserstein ball around the logged one."""

import numpy as np
import torch

from dro_gait.arrays import Floats, Indices
from dro_gait.evaluation.off_support import Chooser, switches, uphill
from dro_gait.robust.cloud import Extended
from dro_gait.robust.search import WorstCase
from dro_gait.robust.wasserstein import exact
from dro_gait.terrain.lattice import Lattice
from dro_gait.training.geometry import geometry_of
from dro_gait.training.problem import Problem, cheapest, table


class WorstCases:
    """Solves the exact dual of a problem's two balls, once for each loss that it is asked about.

    `scale` multiplies every radius. Whatever the method of training, the balls are Wasserstein's.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._geometry = geometry_of(problem.support, problem.device)
        self._solved: dict[tuple[bytes, bytes, float], WorstCase] = {}

    def on_support(self, choice: Indices, scale: float = 1.0) -> WorstCase:
        """Returns the worst case for the gait `choice[i]` at point i, on the support alone."""
        return self._solve(self._loss(choice, scale), np.empty(0), scale)

    def bound(self, choose: Chooser, scale: float = 1.0) -> float:
        """Returns the worst case when terrain may also move between the support's points."""
        support, choice = self.problem.support, choose(self.problem.points)
        loss, budget = self._loss(choice, scale), self._budget(scale)
        if not budget:
            return self.on_support(choice, scale).value
        if isinstance(support.space, Lattice):
            costs = table(self.problem.worst_costs(scale=scale))
            extra, losses = switches(support.space, costs, choose)
        else:
            extra, losses = uphill(support, loss, budget)
        return self._solve(np.concatenate([loss, losses]), extra, scale).value

    def gap(self, choose: Chooser) -> float:
        """Returns how far the worst case lies above the tabular optimum's, as a share of that."""
        problem = self.problem
        best = cheapest(problem.worst_costs(), problem.outlook.allowed).numpy(force=True)
        optimum = self.on_support(best).value
        return (self.on_support(choose(problem.points)).value - optimum) / max(abs(optimum), 1e-12)

    def _loss(self, choice: Indices, scale: float) -> Floats:
        costs = self.problem.worst_costs(scale=scale)
        return table(costs.gather(0, torch.as_tensor(choice, device=costs.device)[None])[0])

    def _budget(self, scale: float) -> float:
        return self.problem.support.budget(scale * self.problem.radii["terrain"].value)

    def _solve(self, loss: Floats, extra: Floats, scale: float) -> WorstCase:
        if (key := (loss.tobytes(), extra.tobytes(), scale)) not in self._solved:
            arrays = loss, self.problem.points, extra
            losses, *places = (torch.as_tensor(a, device=self.problem.device) for a in arrays)
            geometry = Extended(self._geometry, *places) if len(extra) else self._geometry
            self._solved[key] = exact(geometry, losses, self._budget(scale))
        return self._solved[key]
