"""The robot's gaits, and the controller that walks them and blends from one into another.

The controller's gains are part of this made-up robot: with them, each gait walks straight at its
speed on sand. Changing one makes another robot, and the recorded tables no longer describe it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dro_gait.recording.segmenter import GRAVITY
from dro_gait.sim import body


class Gait(NamedTuple):
    """The rhythm and the size of the steps of one gait."""

    frequency: float
    duty: float
    """The share of a cycle for which a foot is down."""
    speed: float
    step_height: float
    fl: float
    """Each leg's lead, in cycles."""
    fr: float
    rl: float
    rr: float


# The crawl's step height and speed were chosen for the fewest falls on high stones.
# The trots' leads lie within a quarter cycle of the crawl's, so that a change is a short blend.
GAITS = {
    "crawl": Gait(1.4, 0.8, 0.2, 0.14, 0.5, 0.0, 0.75, 0.25),
    "trot": Gait(2.0, 0.6, 0.5, 0.04, 0.5, 0.0, 1.0, 0.5),
    "high_step": Gait(3.0, 0.6, 0.6, 0.11, 0.5, 0.0, 1.0, 0.5),
}
SAFE_GAIT = "crawl"
_STAND, _BLEND = 0.2, 0.5
"""Seconds before a start, and of a start or a change of gait."""
_STIFFNESS, _DAMPING = 80.0, 1.5
"""The gains of joint PD. At 250 and 3 the robot still walks, but its energy is far too high."""
_CARRIED = 0.9 * body.MASS * GRAVITY
"""The weight fed forward through the feet that are down. The controller knows of no payload."""
_STEERING, _MAX_STEERING = 1.5, 0.5
"""The share by which strides differ from side to side for a radian off course, and its limit."""
_HOMING = 2.0
"""Radians of heading for each metre off the centre line."""
_LEVELLING, _MAX_LEVELLING = 0.9, 0.06
"""The share of a corner's sinking that its leg makes up for, and the most that it does (m)."""
_TILT_LAG = 0.03
"""Seconds over which tilt is smoothed, or levelling would make the legs buzz."""
_SIDES = [leg.side for leg in body.LEGS]

STANDING = [
    angle
    for side in _SIDES
    for angle in body.reach(0.0, side * body.THIGH_OFFSET, -body.STANDING_HEIGHT, side)
]


class Controller:
    """A blind controller: feet follow fixed arcs under joint PD, corrected for heading and tilt."""

    def __init__(self, gait: str, period: float, phase: float = 0.0) -> None:
        self.gait, self._period = gait, period
        self._goal = GAITS[gait]
        self._now = self._before = _on_the_spot(self._goal)
        self._blended, self._cycle = -_STAND / _BLEND, phase
        self._targets, self._roll, self._pitch = STANDING, 0.0, 0.0

    @property
    def speed(self) -> float:
        """The speed that the robot is asked to walk at, which is 0 once it has been stopped."""
        return self._goal.speed

    def switch(self, gait: str) -> None:
        """Starts to blend into `gait`. A robot that was stopped stays still."""
        if gait != self.gait and self._goal.speed:
            self._aim_for(GAITS[gait])
        self.gait = gait

    def stop(self) -> None:
        """Blends into standing still, for good."""
        self._aim_for(_on_the_spot(self._now))

    def torques(
        self, angles: Sequence[float], speeds: Sequence[float], y: float, attitude: Sequence[float]
    ) -> list[float]:
        """Returns the next period's torques. `attitude` is the trunk's roll, pitch and yaw."""
        roll, pitch, yaw = attitude
        self._blend()
        self._cycle += self._now.frequency * self._period
        steering = _within(_MAX_STEERING, _STEERING * (yaw + math.atan(_HOMING * y)))
        self._roll += (roll - self._roll) * self._period / _TILT_LAG
        self._pitch += (pitch - self._pitch) * self._period / _TILT_LAG
        rises = [
            _within(_MAX_LEVELLING, _LEVELLING * (self._roll * left - self._pitch * ahead))
            for ahead, left in body.FOOTHOLDS
        ]
        targets, supports = self._pose(steering, rises)
        earlier, self._targets = self._targets, targets
        rate = 1 / self._period
        wanted = [
            _STIFFNESS * (target - angle) + _DAMPING * ((target - last) * rate - speed) + support
            for target, last, support, angle, speed in zip(
                targets, earlier, supports, angles, speeds, strict=True
            )
        ]
        if max(map(abs, wanted)) < body.MAX_TORQUE:
            return wanted
        return [_within(body.MAX_TORQUE, torque) for torque in wanted]

    def _aim_for(self, goal: Gait) -> None:
        self._goal, self._before, self._blended = goal, self._now, min(self._blended, 0.0)

    def _blend(self) -> None:
        if self._blended < 1:
            self._blended += self._period / _BLEND
            share, ends = min(1.0, max(0.0, self._blended)), (self._before, self._goal)
            self._now = Gait(*(a + share * (b - a) for a, b in zip(*ends, strict=True)))

    def _pose(self, steering: float, rises: list[float]) -> tuple[list[float], list[float]]:
        """Returns each joint's angle, and the torque that carries the robot's weight."""
        frequency, duty, speed, step_height, *leads = self._now
        phases = [(self._cycle + lead) % 1 for lead in leads]
        down = [phase < duty for phase in phases]
        # The centre of mass lies on both diagonals, so a foot without its opposite carries nothing.
        loaded = [here and opposite for here, opposite in zip(down, down[::-1], strict=True)]
        load = _CARRIED / max(1, sum(loaded))
        angles: list[float] = []
        supports: list[float] = []
        for side, phase, carries, rise in zip(_SIDES, phases, loaded, rises, strict=True):
            stride = speed / frequency * (1 + side * steering)
            x, y = stride * (duty / 2 - phase), side * body.THIGH_OFFSET
            if phase >= duty:
                # Over the ground, the foot leaves and lands with no speed.
                swung = math.pi * (phase - duty) / (1 - duty)
                x += stride * (1 - math.cos(swung)) / 2
                rise += (step_height - rise) * math.sin(swung) ** 2
            _, thigh, calf = leg = body.reach(x, y, rise - body.STANDING_HEIGHT, side)
            angles += leg
            supports += body.bearing(load * carries, x, y, thigh + calf)
        return angles, supports


def _within(limit: float, value: float) -> float:
    return value if -limit < value < limit else math.copysign(limit, value)


def _on_the_spot(gait: Gait) -> Gait:
    return gait._replace(speed=0.0, step_height=0.0)
