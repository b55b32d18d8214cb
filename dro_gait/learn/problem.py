"""A log as an optimisation problem: costs on a support, and the terrain ball around it."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from dro_gait.config import Settings
from dro_gait.data.log import Log
from dro_gait.errors import DroGaitError
from dro_gait.learn.between import Chooser, switches, uphill
from dro_gait.learn.costs import cost_table
from dro_gait.learn.device import choose_device
from dro_gait.learn.progress import Progress, silent
from dro_gait.robust.cloud import Cloud, Extended, squared_distance
from dro_gait.robust.geometry import Geometry, SoftGeometry, atoms
from dro_gait.robust.grid import Grid
from dro_gait.robust.wasserstein import exact
from dro_gait.terrain.fractions import Floats, Indices
from dro_gait.terrain.lattice import Lattice
from dro_gait.terrain.support import Support, support_of


class Problem:
    def __init__(self, log: Log, settings: Settings, progress: Progress = silent) -> None:
        if not len(log):
            raise DroGaitError("the log has no rows yet: walk the robot with the logger running")
        self.log = log
        self.settings = settings
        self.gaits = log.gait.names
        self.support = support_of(log.terrain, settings.terrain_radius)
        self.points = self.support.space.points
        pairs = 1 if isinstance(self.support.space, Lattice) else len(self.support.centres)
        self.device = choose_device(settings.device, len(self.points) * (pairs + len(self.gaits)))
        self.table = cost_table(log, self.support, settings, self.device, progress)
        self.geometry = geometry_of(self.support, self.device)
        self.optimum: Indices = np.where(self.table.allowed, self.table.worst, math.inf).argmin(1)
        """The tabular optimum: no other choice of allowed gaits has a lower worst case."""

    def value(self, choice: Indices) -> float:
        """Step two of DR-OPE, exact on the support, for the gait `choice[i]` at point i."""
        return self._solve(self.geometry, chosen(self.table.worst, choice))

    def bound(self, choose: Chooser) -> float:
        """The same, when the adversary may also move between the support's points."""
        loss = chosen(self.table.worst, choose(self.points))
        if isinstance(self.support.space, Lattice):
            extra, losses = switches(self.support.space, self.table.worst, choose)
        else:
            extra, losses = uphill(self.support, loss)
        if not (len(extra) and self.support.budget):
            return self._solve(self.geometry, loss)
        geometry = Extended(self.geometry, self.tensor(self.points), self.tensor(extra))
        return self._solve(geometry, np.concatenate([loss, losses]))

    def tensor(self, array: ArrayLike) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def _solve(self, geometry: Geometry, loss: Floats) -> float:
        return exact(geometry, self.tensor(loss), self.support.budget).value


def chosen(table: Floats, choice: Indices) -> Floats:
    return table[np.arange(len(choice)), choice]


def geometry_of(support: Support, device: torch.device) -> SoftGeometry:
    space, nominal = support.space, atoms(torch.as_tensor(support.weights), device)
    if isinstance(space, Lattice):
        return Grid(torch.as_tensor(space.cells), 1 / space.divisions, *nominal)
    points = torch.as_tensor(space.points, device=device)
    return Cloud(squared_distance(points, points), *nominal)
