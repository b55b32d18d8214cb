"""Finds energy readings that no walk on that ground could have given."""

import numpy as np

from dro_gait.arrays import Floats, Indices, Mask

FACTOR = 20.0
"""A reading is implausible at this many times, or this small a part of, its neighbours' median."""
_NEIGHBOURS = 15
_UNUSUAL = 4.0
"""Only readings this far from their gait's median are worth a look at their neighbours."""


def implausible(energy: Floats, inputs: Floats, gait: Indices) -> Mask:
    """Neighbours ran the same gait on the nearest terrains, so ground that is truly dear stays."""
    size, found = abs(energy), np.zeros(len(energy), bool)
    known = np.isfinite(energy)
    for code in np.flatnonzero(np.bincount(gait[known]) > 2):
        rows = np.flatnonzero(known & (gait == code))
        suspects = rows[_apart(size[rows], np.median(size[rows], keepdims=True), _UNUSUAL)]
        if len(suspects):
            from scipy.spatial import KDTree

            tree = KDTree(inputs[rows], balanced_tree=False)
            _, near = tree.query(inputs[suspects], min(_NEIGHBOURS, len(rows)), eps=2)
            found[suspects] = _apart(size[suspects], np.median(size[rows[near]], 1), FACTOR)
    return found


def _apart(size: Floats, typical: Floats, factor: float) -> Mask:
    return (typical > 0) & ((size > factor * typical) | (factor * size < typical))
