"""How far live terrain has moved from the training data."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from dro_gait.arrays import Floats

WINDOW = 600
"""Samples, one a second: long enough to span several stretches of ground."""
FEWEST = 30
"""Half a minute, or one stretch of ground would pass for a drift."""


def moments(inputs: Floats) -> Floats:
    """Returns the mean of (rows, columns) inputs, on top of their covariance."""
    mean = inputs.mean(0)
    return np.vstack([mean, inputs.T @ inputs / len(inputs) - np.outer(mean, mean)])


def gelbrich(first: Floats, second: Floats) -> float:
    """Returns Gelbrich's (1990) lower bound on the 2-Wasserstein distance, from two `moments`."""
    variances, axes = np.linalg.eigh(first[1:])
    root = axes * np.sqrt(variances.clip(min=0))
    shared = np.sqrt(np.linalg.eigvalsh(root.T @ second[1:] @ root).clip(min=0)).sum()
    shape = np.trace(first[1:]) + np.trace(second[1:]) - 2 * shared
    return float(np.sqrt(((first[0] - second[0]) ** 2).sum() + max(shape, 0)))


class Drift:
    """Keeps one observation a second from the last ten minutes."""

    def __init__(self) -> None:
        self._samples: deque[Sequence[float]] = deque(maxlen=WINDOW)
        self._due = -np.inf

    def note(self, observation: Sequence[float], now: float) -> None:
        """Keeps an observation if a second has passed since the last one."""
        if now >= self._due:
            self._samples.append(observation)
            self._due = now + 1

    def recent(self) -> Floats | None:
        """Returns the observations, or None until there are enough to go by."""
        return np.array(self._samples) if len(self._samples) >= FEWEST else None
