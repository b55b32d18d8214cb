"""Terrains between a support's points where a policy does worse than those points suggest.

Each is given with its loss, for the adversary to move to as well.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats, Indices
from dro_gait.outcomes.support import Support
from dro_gait.terrain.lattice import Lattice

Chooser = Callable[[Floats], Indices]
"""From terrains to the gait served on each."""

_BISECTIONS = 10
_STEPS = (0.5, 1.0, 2.0)
"""How far uphill the terrains lie, in radii."""


def switches(lattice: Lattice, costs: Tensor, choose: Chooser) -> tuple[Tensor, Tensor]:
    """Returns where the gait changes along an edge of the lattice, given (gaits, points) costs.

    Within a cell the loss is linear on either side of a switch, so with these as further corners,
    the argument for the lattice's widened budget holds across switches too.
    """
    choice, (start, end) = choose(lattice.points), lattice.edges
    crossed = choice[start] != choice[end]
    start, end = start[crossed], end[crossed]
    origin, edge = lattice.points[start], lattice.points[end] - lattice.points[start]
    share = np.full((len(start), 1), 0.5)
    for halving in range(_BISECTIONS):
        before = choose(origin + share * edge) == choice[start]
        share[:, 0] += np.where(before, 1, -1) * 0.5 ** (halving + 2)

    moved = partial(torch.as_tensor, device=costs.device)
    gaits = moved(choice[np.array([start, end])])
    both = costs[gaits, moved(start)].lerp(costs[gaits, moved(end)], moved(share[:, 0]))
    return moved(origin + share * edge), both.amax(0)


class Uphill:
    """Goes straight up each cluster's slope. Blends run in few directions; a shift may take any."""

    def __init__(self, support: Support, device: torch.device) -> None:
        moves = support.space.points[support.blends] - support.centres[:, None]
        arrays = support.centres, support.blends, np.linalg.pinv(moves, 1e-6), np.array(_STEPS)
        self._centres, self._blends, self._to_slope, self._steps = (
            torch.as_tensor(array, device=device) for array in arrays
        )

    def __call__(self, loss: Tensor, budget: float) -> tuple[Tensor, Tensor]:
        """Returns the terrains and their loss, given the loss at the support's points."""
        here, steps = loss[: len(self._centres)], math.sqrt(budget) * self._steps[:, None]
        slope = (self._to_slope @ (loss[self._blends] - here[:, None])[..., None])[..., 0]
        length = slope.norm(dim=1)
        points = self._centres + steps[..., None] * slope / length.clamp(min=1e-12)[:, None]
        return points.flatten(0, 1), (here + steps * length).minimum(loss.max()).flatten()
