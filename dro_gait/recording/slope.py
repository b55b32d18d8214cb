"""The slope that a robot has been walking on, against which its tilt is measured."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median

from dro_gait.recording.odometry import Vector
from dro_gait.recording.orientation import VERTICAL, angle_between

Lean = tuple[float, float]
"""A horizontal vector towards which the body's up axis leans, as long as the angle (rad)."""

_SHORT = 0.4
"""The window that follows the foot of a hill (m), about a small quadruped's wheelbase.

Its median moves after half of that, and a body 0.3 m high reaches the default limit within 0.18 m
when it topples on the spot.
"""
_LONG = 1.0
"""A lean that no climb confirms must last half of this (m), longer than a stone props a leg up."""
_FEWEST = 5
"""A window holds at least this many steps, so that a fast robot's stumble cannot fill it."""
_HEADWAY = 0.02
"""A step counts if it adds this much to a window (m), which sway on the spot does not."""
_LEVEL = 0.12
"""A lean under this (7°) is as likely posture as ground, so it counts as tilt (rad)."""
_CLIMB = 0.15
"""A path this steep (rad) rises 6 cm in the short window, which is more than a body bobs."""
_UNCONFIRMED = 0.3
"""The steepest slope that is believed on the body's lean alone: half the default limit (rad)."""
_STEEPEST = 0.8
"""This is just over 45°, as steep as stairs are built (rad)."""
_GRID = 0.02
"""The slope is rounded to this (rad), so that recordings that began apart give equal tilts."""


class _Window:
    """The positions and leans of the steps that made the last `length` metres of headway."""

    def __init__(self, length: float) -> None:
        self._length, most = length, round(length / _HEADWAY) + 2
        self.path: deque[Vector] = deque(maxlen=most)
        self._leans: deque[Lean] = deque(maxlen=most)

    def add(self, position: Vector, lean: Lean) -> None:
        path, leans = self.path, self._leans
        path.append(position)
        leans.append(lean)
        while len(path) > _FEWEST and math.dist(path[1], position) >= self._length:
            path.popleft()
            leans.popleft()

    @property
    def is_half_full(self) -> bool:
        return math.dist(self.path[0], self.path[-1]) >= self._length / 2

    def lean(self) -> Lean:
        x, y = map(median, zip(*self._leans, strict=True))
        return x, y


class SlopeEstimator:
    """Estimates the ground's normal from how the body has leaned while it made headway.

    The normal is kept in the world's frame, so it holds while the robot turns on a hill, and
    standing never changes it. A lean is believed at once as far as the odometry's own climb or
    descent confirms it. Otherwise it must last, and counts for at most 0.3 rad, so that neither a
    stumble nor a slow topple is taken for a hill.
    """

    def __init__(self) -> None:
        self._normal, self._slope, self._has_height = VERTICAL, 0.0, False
        self._short, self._long = _Window(_SHORT), _Window(_LONG)

    def tilt(self, ups: Sequence[Vector]) -> float:
        """Returns the peak tilt of the body's up axes. One that is upright to gravity has none."""
        if not self._slope:
            return angle_between(min(ups, key=lambda up: up[2]), VERTICAL)
        normal = self._normal
        worst = max(min(math.dist(up, normal), math.dist(up, VERTICAL)) for up in ups)
        return 2 * math.asin(min(1.0, worst / 2))

    def follow(self, position: Vector, up: Vector, completes_chord: bool) -> None:
        """Takes the position and the body's up axis during a step."""
        if path := self._short.path:
            self._has_height |= abs(position[2] - path[-1][2]) > 1e-9
            gain = math.dist(path[0], position) - math.dist(path[0], path[-1])
            # A robot that turns back adds nothing to the window for a while, but completes chords.
            if gain < _HEADWAY and not completes_chord:
                return
        sideways = math.hypot(up[0], up[1])
        scale = math.atan2(sideways, up[2]) / sideways if sideways else 0.0
        for window in (self._short, self._long):
            window.add(position, (up[0] * scale, up[1] * scale))
        # A level body on level ground is the usual case, and needs no medians.
        if len(path) >= _FEWEST and (self._slope or sideways * scale >= _LEVEL):
            self._estimate()

    def interrupt(self) -> None:
        """Starts the path anew after a jump or a gap. The slope holds until the robot walks on."""
        if self._short.path:
            self._short, self._long = _Window(_SHORT), _Window(_LONG)

    def _estimate(self) -> None:
        start, end = self._short.path[0], self._short.path[-1]
        run, (x, y) = math.dist(start[:2], end[:2]), self._short.lean()
        # A body that only rises or crouches has not climbed anything.
        climb = math.atan2(abs(end[2] - start[2]), run) if run > _SHORT / 2 else 0.0
        lean = math.hypot(x, y)
        if climb >= _CLIMB or not self._has_height:
            slope = min(lean, max(climb or _UNCONFIRMED, self._slope))
        else:
            lasting = 0.0
            if self._long.is_half_full and lean:
                long_x, long_y = self._long.lean()
                lasting = (long_x * x + long_y * y) / lean
            slope = min(lean, max(min(lasting, _UNCONFIRMED), self._slope))
        self._slope = min(slope, _STEEPEST) if slope >= _LEVEL else 0.0
        scale = self._slope / lean if self._slope else 0.0
        x, y = (round(part * scale / _GRID) * _GRID for part in (x, y))
        steepness = math.hypot(x, y)
        across = math.sin(steepness) / steepness if steepness else 0.0
        self._normal = x * across, y * across, math.cos(steepness)
