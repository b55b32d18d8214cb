"""Terrains between a support's points where a policy does worse than those points suggest.

Each function returns such terrains and their loss, for the adversary to move to as well.
"""

import math
from collections.abc import Callable

import numpy as np

from dro_gait.arrays import Floats, Indices
from dro_gait.terrain.lattice import Lattice
from dro_gait.terrain.support import Support

Chooser = Callable[[Floats], Indices]
"""From terrains to the gait served on each."""

_BISECTIONS = 10


def switches(lattice: Lattice, costs: Floats, choose: Chooser) -> tuple[Floats, Floats]:
    """Where the gait changes along an edge of the lattice.

    Within a cell the loss is linear on either side of a switch, so with these as further corners,
    the argument for the lattice's widened budget holds across switches too.
    """
    choice = choose(lattice.points)
    start, end = lattice.edges()
    crossed = choice[start] != choice[end]
    start, end = start[crossed], end[crossed]

    def along(table: Floats, share: Floats) -> Floats:
        mixed: Floats = table[start] + share[:, None] * (table[end] - table[start])
        return mixed

    share = np.full(len(start), 0.5)
    for halving in range(_BISECTIONS):
        before = choose(along(lattice.points, share)) == choice[start]
        share += np.where(before, 1, -1) * 0.5 ** (halving + 2)
    both = np.take_along_axis(along(costs, share), np.column_stack([choice[start], choice[end]]), 1)
    return along(lattice.points, share), both.max(1)


def uphill(support: Support, loss: Floats, budget: float) -> tuple[Floats, Floats]:
    """Straight up each cluster's slope. Blends run in a few directions; a shift may take any."""
    centres, blends = support.centres, support.blends
    here = loss[: len(centres)]
    moves, rises = support.space.points[blends] - centres[:, None], loss[blends] - here[:, None]
    slope = (np.linalg.pinv(moves, 1e-6) @ rises[..., None])[..., 0]
    length = np.linalg.norm(slope, axis=1)
    direction = slope / length.clip(min=1e-12)[:, None]
    steps = math.sqrt(budget) * np.array([[0.5], [1.0], [2.0]])
    points = centres + steps[..., None] * direction
    losses = np.minimum(here + steps * length, loss.max())
    return points.reshape(-1, centres.shape[1]), losses.ravel()
