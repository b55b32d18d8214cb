"""A support of terrains, as the space in which the solvers move mass."""

import torch

from dro_gait.outcomes.support import Support
from dro_gait.robust.cloud import Cloud, squared_distance
from dro_gait.robust.geometry import SoftGeometry, atoms
from dro_gait.robust.grid import Grid
from dro_gait.terrain.lattice import Lattice


def geometry_of(support: Support, device: torch.device, rough: bool = False) -> SoftGeometry:
    """Returns a support as the solvers see it. `rough` allows single precision, for training."""
    space, (sources, mass) = support.space, atoms(torch.as_tensor(support.weights), device)
    if isinstance(space, Lattice):
        return Grid(torch.as_tensor(space.cells), 1 / space.divisions, sources, mass)
    precision = torch.float32 if rough else torch.float64
    points = torch.as_tensor(space.points, dtype=precision, device=device)
    return Cloud(squared_distance(points, points), sources, mass.to(precision))
