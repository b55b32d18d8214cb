"""Finds energy readings that no walk on that ground could have given."""

import numpy as np

from dro_gait.arrays import Floats, Indices, Mask

FACTOR = 20.0
"""A reading is implausible at this many times, or this small a part of, its neighbours' median.
Real walks that end well differ by less than ten times, in simulation and on every log we have."""
_NEIGHBOURS = 15
"""Their median stands while fewer than half of them are glitches themselves."""
_UNUSUAL = 4.0
"""Only readings this far from their gait's median are worth a look at their neighbours."""
_SAMPLE = 2**14


def implausible(energy: Floats, inputs: Floats, gait: Indices) -> Mask:
    """Returns the rows whose energy is far off that of the same gait on the nearest terrains."""
    found, known = np.zeros(len(energy), bool), np.isfinite(energy)
    sample = np.flatnonzero(known)[:: 1 + len(energy) // _SAMPLE]
    typical = np.zeros(gait.max() + 1)
    for code in np.flatnonzero(np.bincount(gait[known]) > 2):
        rows = sample[gait[sample] == code]
        typical[code] = np.median(energy[rows if len(rows) > 2 else known & (gait == code)])
    unusual = _apart(energy, typical[gait], _UNUSUAL)
    for code in np.unique(gait[unusual]):
        from scipy.spatial import KDTree

        rows = np.flatnonzero(known & (gait == code))
        suspects = rows[unusual[rows]]
        rows = rows[:: 1 + len(rows) // _SAMPLE]
        tree = KDTree(inputs[rows], balanced_tree=False)
        _, near = tree.query(inputs[suspects], min(_NEIGHBOURS, len(rows)), eps=2)
        found[suspects] = _apart(energy[suspects], np.median(energy[rows[near]], 1), FACTOR)
    return found


def _apart(size: Floats, typical: Floats, factor: float) -> Mask:
    return (typical > 0) & ((size > factor * typical) | (factor * size < typical))
