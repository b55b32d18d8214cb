"""The slope that a robot has been walking on, against which its tilt is measured."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median

from dro_gait.recording.odometry import Vector
from dro_gait.recording.orientation import VERTICAL, angle_between

_WINDOW = 0.4
"""The lean is the median over this much of the path (m), about a small quadruped's wheelbase.

The median moves after half of that, and a body 0.3 m high reaches the default limit within 0.18 m
when it topples on the spot.
"""
_FEWEST = 5
"""The window holds at least this many steps, so that a fast robot's stumble cannot fill it."""
_HEADWAY = 0.02
"""A step counts if it adds this much to the window (m), which sway on the spot does not."""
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
        longest = round(_WINDOW / _HEADWAY) + 1
        self._path: deque[Vector] = deque(maxlen=longest)
        self._leans: deque[tuple[float, float]] = deque(maxlen=longest)

    def tilt(self, ups: Sequence[Vector]) -> float:
        """Returns the peak tilt of the body's up axes. One that is upright to gravity has none."""
        if not self._slope:
            return angle_between(min(ups, key=lambda up: up[2]), VERTICAL)
        normal = self._normal
        worst = max(min(math.dist(up, normal), math.dist(up, VERTICAL)) for up in ups)
        return 2 * math.asin(min(1.0, worst / 2))

    def follow(self, position: Vector, up: Vector, completes_chord: bool) -> None:
        """Takes the position and the body's up axis during a step."""
        path, leans = self._path, self._leans
        # A robot that turns back adds nothing to the window for a while, but completes chords.
        if path and not completes_chord:
            gain = math.dist(path[0], position) - math.dist(path[0], path[-1])
            if gain < _HEADWAY:
                return
        path.append(position)
        leans.append(_lean(up))
        while len(path) > _FEWEST and math.dist(path[1], position) >= _WINDOW:
            path.popleft()
            leans.popleft()
        if len(path) >= _FEWEST:
            self._estimate()

    def interrupt(self) -> None:
        """Forgets the path after a jump or a gap, and keeps the slope."""
        self._path.clear()
        self._leans.clear()

    def _estimate(self) -> None:
        start, end = self._path[0], self._path[-1]
        run = math.dist(start[:2], end[:2])
        # A body that only rises or crouches has not climbed anything.
        climb = math.atan2(abs(end[2] - start[2]), run) if run > _WINDOW / 2 else 0.0
        x, y = map(median, zip(*self._leans, strict=True))
        most = max(_UNCONFIRMED, climb + _LEVEL, self._slope)
        lean = math.hypot(x, y)
        scale = 0.0 if lean < _LEVEL else min(lean, most, _STEEPEST) / lean
        x, y = (round(part * scale / _GRID) * _GRID for part in (x, y))
        self._slope, steep = lean * scale, math.hypot(x, y)
        across = math.sin(steep) / steep if steep else 0.0
        self._normal = x * across, y * across, math.cos(steep)


def _lean(up: Vector) -> tuple[float, float]:
    """Returns a horizontal vector towards which `up` leans, as long as the angle of the lean."""
    sideways = math.hypot(up[0], up[1])
    scale = math.atan2(sideways, up[2]) / sideways if sideways else 0.0
    return up[0] * scale, up[1] * scale
