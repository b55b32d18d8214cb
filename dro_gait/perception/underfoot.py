"""Keeps measured ground in force until the robot has walked over it."""

import itertools
from collections import deque

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.errors import DroGaitError
from dro_gait.perception.geometry import Geometry

_HIND_FEET = 0.4
"""How far the hind feet are behind the body's origin, at most, on a robot of Spot's size (m)."""
_PIECE = 0.1
"""Within this distance (m), a reading is a newer look at the same ground and replaces the last."""


class Underfoot:
    """Combines the newest reading with those of the ground between the strip and the hind feet.

    A kerb leaves the strip before the robot reaches it, and must not read as flat from then on.
    """

    def __init__(self, near: float, look_ahead: float) -> None:
        """`near` is the distance to the strip. Selector and logger cover `look_ahead` of it."""
        self._reach = max(near + _HIND_FEET - look_ahead, _PIECE)
        self._places: deque[Floats] = deque()
        self._readings: deque[Geometry | None] = deque()

    def add(self, position: Floats, reading: Geometry | None) -> None:
        """Takes the reading made at `position`, which is None if the strip was unknown."""
        places, readings = self._places, self._readings
        if places and np.linalg.norm(position - places[-1]) < _PIECE:
            readings[-1] = reading
        else:
            places.append(position)
            readings.append(reading)
        # The count is for a robot that walks in small circles, and so never gets out of reach.
        while (
            np.linalg.norm(position - places[0]) > self._reach
            or len(places) > 2 * self._reach / _PIECE
        ):
            places.popleft()
            readings.popleft()

    def hardest(self) -> Geometry:
        """Returns the largest of each measure, or raises `DroGaitError` near a hole."""
        # A hole stays in view for many pieces, so one unknown piece is only a bad scan.
        if (None, None) in itertools.pairwise(self._readings):
            raise DroGaitError("the robot has yet to cross ground that was unknown")
        known = filter(None, self._readings)
        return Geometry(*(max(values, key=abs) for values in zip(*known, strict=True)))
