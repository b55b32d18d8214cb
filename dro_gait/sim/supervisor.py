"""Someone who walks beside the robot, and stands it up a little farther on when it is down."""

import math

from dro_gait.config import Settings
from dro_gait.sim.physics import Physics, Sample

_SETTLING = 1.5
"""Seconds for a robot to come to rest, since it would keep its speed when it is moved."""
_PROGRESS, _CARRY = 0.15, 0.3


class ResetSupervisor:
    """It acts only after the logger has had the time to see a fall, or a robot that is stuck."""

    def __init__(self, physics: Physics, settings: Settings) -> None:
        self._physics, self._patience = physics, settings.stuck_time + 2
        self._least_upright = math.cos(settings.limits["tilt"].limit)
        self._farthest, self._reached, self._lift_at = 0.0, 0.0, math.inf

    def watch(self, sample: Sample) -> None:
        time, x, (_, roll, pitch, _) = sample.time, sample.position[0], sample.orientation
        if x > self._farthest + _PROGRESS:
            self._farthest, self._reached = x, time
        fallen = 1 - 2 * (roll**2 + pitch**2) <= self._least_upright
        if time >= self._lift_at:
            self._farthest, self._lift_at = max(x, self._farthest) + _CARRY, math.inf
            self._reached = time + _SETTLING
            self._physics.put_back(self._farthest)
        elif self._lift_at == math.inf and (fallen or time > self._reached + self._patience):
            self._physics.controller.stop()
            self._lift_at = time + _SETTLING
