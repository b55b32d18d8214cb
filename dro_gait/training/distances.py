"""2-Wasserstein distances within a sample, from which radii are chosen."""

import math

import numpy as np

from dro_gait.arrays import Floats, Indices

_MATCHED = 200
"""Points on each side of a transport problem in more than one dimension."""
_MATCHED_ONCE = 2000
_PROBLEMS = 12


def between_groups(points: Floats, group: Indices, generator: np.random.Generator) -> float:
    """The root mean square distance from a group to the others, less sampling noise.

    The noise is what the same measure finds once the groups are centred and shuffled.
    """
    names, sizes = np.unique(group, return_counts=True)
    if len(names) < 2:
        return 0.0

    def mean_square(sample: Floats, labels: Indices) -> float:
        pairs = ((sample[labels == name], sample[labels != name]) for name in names)
        return float(np.average([_squared(*pair, _MATCHED, generator) for pair in pairs], 0, sizes))

    centred = points.copy()
    for name in names:
        centred[group == name] -= points[group == name].mean(0)
    rounds = range(math.ceil(_PROBLEMS / 2 / len(names)))
    shuffles = (generator.permutation(group) for _ in rounds)
    excess = [mean_square(points, group) - mean_square(centred, other) for other in shuffles]
    return math.sqrt(max(0.0, float(np.mean(excess))))


def across_split(points: Floats, generator: np.random.Generator) -> float:
    """The papers' radius: the distance between two random halves. It shrinks with more points."""
    first, second = np.array_split(generator.permutation(points), 2)
    return math.sqrt(_squared(first, second, _MATCHED_ONCE, generator)) if len(second) else 0.0


def _squared(first: Floats, second: Floats, most: int, generator: np.random.Generator) -> float:
    import ot  # It takes a second, which a log of one run need not wait for.

    if first.ndim == 1:
        return float(ot.wasserstein_1d(first, second, p=2))
    # The distance splits into that of the means, which all points give, and that of the shapes.
    shift = first.mean(0) - second.mean(0)
    first, second = (generator.permutation(side)[:most] for side in (first - shift, second))
    return float(shift @ shift + ot.emd2([], [], ot.dist(first, second), numItermax=10**7))
