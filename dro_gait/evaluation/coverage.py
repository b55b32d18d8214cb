"""Where the log says nothing of a gait, and which runs cannot compare gaits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dro_gait.training.problem import Problem, mask

_NEARLY_PURE = 0.75
"""A gait that has met this much of a class is not listed as having missed it."""
_EXPECTED_ROWS = 5
"""A run that should hold this many rows of a gait lacks it by chance in under 1% of logs."""
_LACKING = 0.1
"""A run with under this share of the rows that it should hold counts as lacking the gait."""


@dataclass(frozen=True)
class Untried:
    """The ground that one gait has not met."""

    share: float
    """The share of the logged terrain that lies beyond all of this gait's rows."""
    above: dict[str, float]
    """The most of each class that the gait has met, for classes it never met nearly pure."""


def untried(problem: Problem) -> dict[str, Untried]:
    """Returns each gait that has something untried, those in `gaits` that never ran among them."""
    cells, classes = problem.cells, problem.settings.terrains
    shares = problem.support.weights @ ~mask(problem.outlook.tried)
    gaits = *problem.gaits, *problem.settings.gaits
    found = {gait: Untried(1.0, dict.fromkeys(classes, 0.0)) for gait in gaits}
    terrain = cells.inputs[:, : len(classes)]
    tops = terrain.new_full((cells.gaits, len(classes)), -1.0)
    tops.scatter_reduce_(0, cells.gait[:, None].expand_as(terrain), terrain, "amax")
    for gait, share, most in zip(problem.gaits, shares.tolist(), tops.tolist(), strict=True):
        above = {name: top for name, top in zip(classes, most, strict=True) if top < _NEARLY_PURE}
        if min(most) >= 0:  # It has rows.
            found[gait] = Untried(share, above)
    return {gait: ground for gait, ground in found.items() if ground.share or ground.above}


def absences(problem: Problem, gaits: Sequence[int]) -> dict[str, float]:
    """Returns for each gait the share of rows in runs that left it out on ground that it runs on.

    Such runs confound a comparison: whatever was special about those days passes for the gait's.
    """
    cells, runs = problem.cells, len(problem.log.run.names)
    codes = cells.gait.new_tensor(gaits)
    shares = cells.gait_shares[codes].T.contiguous()
    expected, ran = shares.new_zeros(2, runs, len(gaits))
    for rows in cells.chunks(len(gaits) + 1):
        expected.index_add_(0, cells.run[rows], shares.index_select(0, cells.cell[rows]))
        ran.index_add_(0, cells.run[rows], (cells.gait[rows, None] == codes).double())
    lacking = mask((expected >= _EXPECTED_ROWS) & (ran < _LACKING * expected))
    found = lacking @ np.bincount(problem.log.run.codes, minlength=runs) / len(problem.log)
    return {problem.gaits[gait]: share for gait, share in zip(gaits, found.tolist(), strict=True)}
