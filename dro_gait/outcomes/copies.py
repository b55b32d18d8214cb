"""Finds rows that are in a log more than once because several loggers wrote them."""

import numpy as np

from dro_gait.arrays import Mask
from dro_gait.storage.log import Log

_SHARE = 0.75
"""A run is a copy if this share of its distinct rows all occur the same number of times. Ties
that arise by chance have Poisson counts, of which no value over 1 holds more than a third."""
_FEWEST = 8
"""Fewer distinct rows than this can all have one count by chance."""
_MOST_LOGGERS = 4
_CHUNK = 2**14
"""Rows that are hashed at once, so that they stay in a CPU's cache from column to column."""


def copies(log: Log) -> Mask:
    """Returns the rows that repeat another logger's. Rows that merely tie are not among them."""
    keys, found = _keys(log), np.zeros(len(log), bool)
    if np.count_nonzero(np.diff(np.sort(keys)) == 0) < _FEWEST:
        return found
    _, kind, counts = np.unique(keys, return_inverse=True, return_counts=True)
    loggers = np.ones(len(counts), np.intp)
    for rows in log.run.groups().values():
        kinds = np.unique(kind[rows])
        tally = np.bincount(counts[kinds])
        usual = int(tally.argmax())
        if 1 < usual <= _MOST_LOGGERS and tally[usual] >= max(_FEWEST, _SHARE * len(kinds)):
            loggers[kinds] = usual
    # The earliest run keeps each row, so that a copied run goes as a whole.
    order = np.lexsort((log.run.codes, kind))
    rank = np.arange(len(log)) - (counts.cumsum() - counts)[kind[order]]
    found[order] = rank * loggers[kind[order]] >= counts[kind[order]]
    return found


def _keys(log: Log) -> np.ndarray:
    """Equal rows get equal keys, and two others do with a chance of about 2⁻⁶⁴."""
    keys = log.gait.codes.astype(np.uint64)
    columns = *log.terrain.T, *log.context.T, *log.outcomes.values()
    varying = [column for column in columns if column.strides[0]]
    for rows in (slice(start, start + _CHUNK) for start in range(0, len(keys), _CHUNK)):
        part = keys[rows]
        for column in varying:
            part ^= part >> np.uint64(29)
            part *= np.uint64(0x9E3779B97F4A7C15)
            part += np.asarray(column[rows], np.float64).view(np.uint64)
    return keys
