"""A log as an optimisation problem: costs on a support, and the terrain ball around it."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from dro_gait.arrays import Floats, Indices
from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.outcomes.costs import CostModel
from dro_gait.progress import Progress, silent
from dro_gait.robust.cloud import Cloud, Extended, squared_distance
from dro_gait.robust.geometry import SoftGeometry, atoms
from dro_gait.robust.grid import Grid
from dro_gait.robust.search import WorstCase
from dro_gait.robust.wasserstein import exact
from dro_gait.storage.log import Log, Site
from dro_gait.terrain.context import Ranges
from dro_gait.terrain.lattice import Lattice
from dro_gait.terrain.support import Support, support_of
from dro_gait.training.ambiguity import AmbiguitySets
from dro_gait.training.device import choose_device
from dro_gait.training.off_support import Chooser, switches, uphill
from dro_gait.training.radii import choose_radii


class Problem:
    """Tables are (points, gaits). Whatever the method, worst cases are Wasserstein's."""

    def __init__(
        self,
        log: Log,
        settings: Settings,
        progress: Progress = silent,
        *,
        site: Site | None = None,
        ranges: Ranges | None = None,
    ) -> None:
        if not len(log):
            raise DroGaitError("the log has no rows yet: walk the robot with the logger running")
        self.log, self.gaits = log, log.gait.names
        self.ranges = ranges or Ranges.of(log.context, settings.context)
        self.inputs = self.ranges.scale(log.observations)
        self.support = support_of(self.inputs, len(settings.terrains))
        self.points = self.support.space.points
        pairs = 1 if isinstance(self.support.space, Lattice) else len(self.support.centres)
        self.device = choose_device(settings.device, len(self.points) * (pairs + len(self.gaits)))
        self.model = CostModel(log, self.inputs, self.support, settings, progress)
        self.geometry = geometry_of(self.support, self.device)
        self._solved: dict[tuple[bytes, float], WorstCase] = {}
        self._tables: dict[tuple[str, float], Floats] = {}

        self.radii = choose_radii(self.model, log, self.ranges, settings, site)
        outcomes = {name: radius.value for name, radius in self.radii.items() if name != "terrain"}
        self.settings = replace(
            settings, terrain_radius=self.radii["terrain"].value, outcome_radius=outcomes
        )
        """With every radius set."""

    def budget(self, stretch: float = 1.0) -> float:
        """Of the terrain ball. `stretch` multiplies the radii, here and below."""
        return self.support.budget(stretch * self.radii["terrain"].value)

    def balls(self, stretch: float = 1.0) -> AmbiguitySets:
        radii = {name: stretch * radius.value for name, radius in self.radii.items()}
        return AmbiguitySets(radii, self.settings.kl_budget, self.model.noise, self.device)

    def table(self, method: str = "wasserstein", stretch: float = 1.0) -> Floats:
        if (method, stretch) not in self._tables:
            self._tables[method, stretch] = self.model.table(getattr(self.balls(stretch), method))
        return self._tables[method, stretch]

    @property
    def worst(self) -> Floats:
        """m(x, a)."""
        return self.table()

    @property
    def objective(self) -> Floats:
        """The table that training minimises."""
        return self.table(self.settings.method)

    @cached_property
    def optimum(self) -> float:
        return self.value(self.cheapest(self.worst))

    def cheapest(self, table: Floats) -> Indices:
        """The tabular optimum: no other choice of allowed gaits has a lower worst case."""
        choice: Indices = np.where(self.model.allowed, table, math.inf).argmin(1)
        return choice

    def tabular(self, table: Floats) -> Chooser:
        """The same for any terrain. A network converges to it, and it takes no descent."""
        choice = self.cheapest(table)
        return lambda inputs: choice[self.support.space.locate(inputs)]

    def value(self, choice: Indices) -> float:
        """Step two of DR-OPE, exact on the support, for the gait `choice[i]` at point i."""
        return self.adversary(choice).value

    def adversary(self, choice: Indices, stretch: float = 1.0) -> WorstCase:
        if (key := (choice.tobytes(), stretch)) not in self._solved:
            loss = self.tensor(chosen(self.table(stretch=stretch), choice))
            self._solved[key] = exact(self.geometry, loss, self.budget(stretch))
        return self._solved[key]

    def bound(self, choose: Chooser, stretch: float = 1.0) -> float:
        """The same, when the adversary may also move between the support's points."""
        table, choice = self.table(stretch=stretch), choose(self.points)
        loss, budget = chosen(table, choice), self.budget(stretch)
        if isinstance(self.support.space, Lattice):
            extra, losses = switches(self.support.space, table, choose)
        else:
            extra, losses = uphill(self.support, loss, budget)
        if not (len(extra) and budget):
            return self.adversary(choice, stretch).value
        geometry = Extended(self.geometry, self.tensor(self.points), self.tensor(extra))
        return exact(geometry, self.tensor(np.concatenate([loss, losses])), budget).value

    def tensor(self, array: ArrayLike) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def chosen(table: Floats, choice: Indices) -> Floats:
    return table[np.arange(len(choice)), choice]


def geometry_of(support: Support, device: torch.device, rough: bool = False) -> SoftGeometry:
    """`rough` allows single precision where that is enough to train on, and faster."""
    space, (sources, mass) = support.space, atoms(torch.as_tensor(support.weights), device)
    if isinstance(space, Lattice):
        return Grid(torch.as_tensor(space.cells), 1 / space.divisions, sources, mass)
    precision = torch.float32 if rough else torch.float64
    points = torch.as_tensor(space.points, dtype=precision, device=device)
    return Cloud(squared_distance(points, points), sources, mass.to(precision))
