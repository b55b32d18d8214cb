"""Exact 2-Wasserstein distances between samples, for radii from a site or across a split."""

import math

import numpy as np

from dro_gait.arrays import Floats

_MATCHED = 200
"""Points on each side of a transport problem in more than one dimension, which takes 5 ms."""
_MATCHED_ONCE = 2000
_SHUFFLES = 6
"""Averaging this many draws more than halves the noise of matching so few points."""


def between_samples(first: Floats, second: Floats, generator: np.random.Generator) -> float:
    """Returns the distance between two samples, less sampling noise.

    The noise is what the same measure finds once the samples are centred and shuffled together.
    """
    pooled = np.concatenate([first - first.mean(0), second - second.mean(0)])
    excess = []
    for _ in range(_SHUFFLES):
        one, other = np.split(generator.permutation(pooled), [len(first)])
        noise = _squared(one, other, _MATCHED, generator)
        excess.append(_squared(first, second, _MATCHED, generator) - noise)
    return math.sqrt(max(0.0, float(np.mean(excess))))


def across_split(points: Floats, generator: np.random.Generator) -> float:
    """Returns the papers' radius, the distance between two random halves of a sample."""
    first, second = np.array_split(generator.permutation(points), 2)
    return math.sqrt(_squared(first, second, _MATCHED_ONCE, generator)) if len(second) else 0.0


def _squared(first: Floats, second: Floats, most: int, generator: np.random.Generator) -> float:
    import ot  # It takes a second, which the default radii need not wait for.

    if first.ndim == 1:
        return float(ot.wasserstein_1d(first, second, p=2))
    # The distance splits into that of the means, which all points give, and that of the shapes.
    shift = first.mean(0) - second.mean(0)
    first, second = (generator.permutation(side)[:most] for side in (first - shift, second))
    return float(shift @ shift + ot.emd2([], [], ot.dist(first, second), numItermax=10**7))
