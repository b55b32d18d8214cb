"""The slope that a robot has been walking on, against which its tilt is measured."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median

from dro_gait.recording.odometry import Vector
from dro_gait.recording.orientation import VERTICAL, angle_between

_CHORDS = 5
"""The lean is the median over this many chords, which is about a body's length.

It takes three to move the median, and a body 0.3 m high that topples on the spot travels two.
"""
_LEVEL = 0.12
"""A lean under this (7°) is as likely posture as ground, so it counts as tilt (rad)."""
_UNCONFIRMED = 0.3
"""The steepest slope that is believed on the body's lean alone: half the default limit (rad)."""
_STEEPEST = 0.8
"""Just over the 45° stairs that Spot is specified to climb (rad)."""
_GRID = 0.02
"""The slope is rounded to this (rad), so that recordings that began apart give equal tilts."""


class SlopeEstimator:
    """Estimates the ground's normal from how the body has leaned while it made headway.

    The normal is kept in the world's frame, so it holds while the robot turns on a hill. Standing
    never changes it. Beyond 0.3 rad it grows only as far as the odometry's own climb or descent
    confirms, so a slow topple is not taken for a hill.
    """

    def __init__(self) -> None:
        self._normal, self._slope = VERTICAL, 0.0
        self._path: deque[Vector] = deque(maxlen=_CHORDS)
        self._leans: deque[tuple[float, float]] = deque(maxlen=_CHORDS)

    def tilt(self, ups: Sequence[Vector]) -> float:
        """Returns the peak tilt of the body's up axes. One that is upright to gravity has none."""
        if not self._slope:
            return angle_between(min(ups, key=lambda up: up[2]), VERTICAL)
        normal = self._normal
        worst = max(min(math.dist(up, normal), math.dist(up, VERTICAL)) for up in ups)
        return 2 * math.asin(min(1.0, worst / 2))

    def walk(self, position: Vector, up: Vector) -> None:
        """Takes the end of a chord, and the body's up axis there."""
        self._path.append(position)
        self._leans.append(_lean(up))
        start = self._path[0]
        climb = math.atan2(abs(position[2] - start[2]), math.dist(position[:2], start[:2]))
        x, y = map(median, zip(*self._leans, strict=True))
        if climb > max(math.hypot(x, y), _LEVEL):
            # The path already shows a slope that the median has yet to catch up with.
            (x, y), most = _lean(up), climb
        else:
            most = max(_UNCONFIRMED, climb + _LEVEL, self._slope)
        lean = math.hypot(x, y)
        scale = 0.0 if lean < _LEVEL else min(lean, most, _STEEPEST) / lean
        x, y = (round(part * scale / _GRID) * _GRID for part in (x, y))
        self._slope, steep = lean * scale, math.hypot(x, y)
        across = math.sin(steep) / steep if steep else 0.0
        self._normal = x * across, y * across, math.cos(steep)

    def interrupt(self) -> None:
        """Forgets the path after a jump or a gap, and keeps the slope."""
        self._path.clear()


def _lean(up: Vector) -> tuple[float, float]:
    """Returns a horizontal vector towards which `up` leans, as long as the angle of the lean."""
    sideways = math.hypot(up[0], up[1])
    scale = math.atan2(sideways, up[2]) / sideways if sideways else 0.0
    return up[0] * scale, up[1] * scale
