"""The best gait for each ground in hindsight, spliced together from the fixed gaits' walks."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.sim.course import GROUNDS, Shift
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.trials import Walk

_LEAST_METRES = 0.1
"""A gait that got nowhere on some ground is taken to have paid for this much of it."""


class Oracle(NamedTuple):
    """A yardstick and no real walk: it switches at exact borders for free, and keeps its luck."""

    by_ground: Floats
    """(gaits, grounds): what a segment cost."""
    costs: Floats
    """The cost of a segment on each trail."""
    best_fixed: str

    @classmethod
    def of(cls, walks: Mapping[str, list[Walk]], shift: Shift) -> "Oracle":
        """Takes the best fixed gait's cost, less what the best gait for each ground saved on it."""
        totals = np.array([[walk.cost for walk in walks[gait]] for gait in GAITS])
        pieces = np.array([[walk.by_ground for walk in walks[gait]] for gait in GAITS])
        paid, metres = (
            pieces[:, :, 0],
            pieces[:, :, 1].sum(1, keepdims=True).clip(min=_LEAST_METRES),
        )
        parts, fixed = paid / metres, totals.mean(1).argmin()
        by_ground = np.where(paid.any(1), parts.sum(1), np.inf)
        chosen = parts[by_ground.argmin(0), :, np.arange(len(GROUNDS))].T
        saved = len(chosen) * (parts[fixed] - chosen) @ shift.shares / sum(shift.shares)
        return cls(by_ground, totals[fixed] - saved, list(GAITS)[fixed])

    @property
    def gaits(self) -> dict[str, str]:
        """The cheapest gait on each ground."""
        best = (list(GAITS)[code] for code in self.by_ground.argmin(0))
        return dict(zip(GROUNDS, best, strict=True))
