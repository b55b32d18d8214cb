"""Where the log says nothing of a gait, and which runs cannot compare gaits."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dro_gait.evaluation.doubly_robust import gait_shares
from dro_gait.training.problem import Problem, mask, table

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
    log, classes = problem.log, problem.settings.terrains
    shares = problem.support.weights @ ~mask(problem.outlook.tried)
    gaits = *problem.gaits, *problem.settings.gaits
    found = {gait: Untried(1.0, dict.fromkeys(classes, 0.0)) for gait in gaits}
    for gait, rows in log.gait.groups().items():
        most = log.terrain[rows].max(0).tolist()
        above = {name: top for name, top in zip(classes, most, strict=True) if top < _NEARLY_PURE}
        found[gait] = Untried(float(shares[problem.gaits.index(gait)]), above)
    return {gait: ground for gait, ground in found.items() if ground.share or ground.above}


def absences(problem: Problem, gaits: Iterable[int]) -> dict[str, float]:
    """Returns for each gait the share of rows in runs that left it out on ground that it runs on.

    Such runs confound a comparison: whatever was special about those days passes for the gait's.
    """
    log, shares, found = problem.log, table(gait_shares(problem)), {}
    run, sizes = log.run.codes, np.bincount(log.run.codes)
    for gait in gaits:
        expected = np.bincount(run, shares[problem.support.group, gait])
        ran = np.bincount(run, log.gait.codes == gait)
        lacking = (expected >= _EXPECTED_ROWS) & (ran < _LACKING * expected)
        found[problem.gaits[gait]] = float(sizes[lacking].sum() / len(log))
    return found
