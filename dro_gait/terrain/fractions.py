"""Checks and normalises terrain observations."""

import math
from collections.abc import Sequence

import numpy as np

from dro_gait.arrays import Floats, Mask

LEAST_KNOWN = 2 / 3
"""The classes must cover twice as much ground as is unknown, or they do not describe it."""
_LARGEST_FRACTION = 1.1
"""With a larger value an observation is in per cent. The excess allows for rounding."""


def fault(observation: Sequence[float], classes: int) -> str | None:
    """Returns the reason why one observation cannot be used, or None if it can."""
    if len(observation) != classes:
        return f"wrong length, {len(observation)} values for {classes} classes"
    total = sum(observation)
    if not math.isfinite(total):
        return "missing, NaN or infinite value"
    if min(observation) < 0:
        return "negative value"
    if total > _LARGEST_FRACTION and max(observation) > _LARGEST_FRACTION:
        total /= 100
    if total >= LEAST_KNOWN:
        return None
    if not total:
        return "all zero"
    return "mostly unknown classes" if total < 0.5 else "over a third unknown classes"


def normalise(rows: Floats) -> tuple[Floats, Mask]:
    """Returns the rows scaled to a sum of 1, and which of them have no `fault`.

    A row with a fault becomes uniform.
    """
    with np.errstate(all="ignore"):
        total = rows @ np.ones(rows.shape[1])
        known = np.where(_in_row(rows > _LARGEST_FRACTION), total / 100, total)
        usable = np.isfinite(total) & (known >= LEAST_KNOWN) & ~_in_row(rows < 0)
        fractions = rows / total[:, None]
    fractions[~usable] = 1 / rows.shape[1]
    return fractions, usable


def _in_row(cells: Mask) -> Mask | np.bool_:
    """Most logs have no such cell at all, which is ten times quicker to see."""
    return cells.any() and np.asarray(cells.any(1))
