"""Straight lines through the typical ground, along which one class or context varies."""

from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.report.subject import Subject


class Axis(NamedTuple):
    """The observations from `start` to `start + step`, as `name` goes from `low` to `high`."""

    name: str
    low: float
    high: float
    start: Floats
    step: Floats


def axes_of(subject: Subject) -> list[Axis]:
    """Returns an axis for each class and context. Two classes share one, and one class has none."""
    settings, typical = subject.settings, subject.typical
    classes, axes = len(settings.terrains), []
    for column in range(classes < 3, classes):
        start, end = typical.copy(), typical.copy()
        end[:classes] = np.arange(classes) == column
        others = (typical[:classes] + 1e-9) * (1 - end[:classes])
        start[:classes] = others / others.sum()
        axes.append(Axis(settings.terrains[column], 0.0, 1.0, start, end - start))
    for column, (low, high) in enumerate(subject.problem.ranges.ends.T, classes):
        own = np.arange(len(typical)) == column
        start = np.where(own, low, typical)
        axes.append(Axis(settings.observed[column], low, high, start, own * (high - low)))
    return axes
