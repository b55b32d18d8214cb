"""Checking and normalising terrain observations."""

import math
from collections.abc import Sequence

import numpy as np

from dro_gait.arrays import Floats, Mask

LEAST_KNOWN = 0.5
"""Fractions may leave out ground of other classes, but not most of it."""


def fault(observation: Sequence[float], classes: int) -> str | None:
    """Why one observation cannot be used, if it cannot."""
    if len(observation) != classes:
        return f"wrong length, {len(observation)} values for {classes} classes"
    total = sum(observation)
    if not math.isfinite(total):
        return "missing, NaN or infinite value"
    if min(observation) < 0:
        return "negative value"
    if total < LEAST_KNOWN:
        return "mostly unknown classes" if total else "all zero"
    return None


def normalise(rows: Floats) -> tuple[Floats, Mask]:
    """Rows scaled to a sum of 1, and which of them have no `fault`. The rest become uniform."""
    with np.errstate(all="ignore"):
        total = rows @ np.ones(rows.shape[1])
        usable = np.isfinite(total) & (total >= LEAST_KNOWN) & ~(rows < 0).any(1)
        fractions = rows / total[:, None]
    fractions[~usable] = 1 / rows.shape[1]
    return fractions, usable
