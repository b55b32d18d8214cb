"""Stands the robot up a little farther on when it is down, as someone beside it would."""

import math

from dro_gait.config.recording import RecordingSettings
from dro_gait.sim.physics import Physics, Sample

_SETTLING = 1.5
"""Seconds for a robot to come to rest, since it would keep its speed when it is moved."""
_PROGRESS = 0.15
"""Metres that count as getting on: more than the 0.1 m after which the logger's patience renews."""
_CARRY = 0.3
"""Metres that a robot is carried: over twice the widest stone, to clear the one that tripped it."""
_GRACE = 2.0
"""Seconds beyond `stuck_time` for which a robot may struggle before it is stopped."""


class ResetSupervisor:
    """Puts the robot back on its feet, once the logger has had time to see it fall or stick."""

    def __init__(self, physics: Physics, settings: RecordingSettings) -> None:
        self.holding = False
        """Whether a stuck robot is held still, while it is asked to walk on.

        The logger takes a struggling robot's sway for progress, and might log no failure without.
        """
        self._physics, self._stuck_time = physics, settings.stuck_time
        self._least_upright = math.cos(settings.limits["tilt"].limit)
        self._farthest, self._reached, self._lift_at = 0.0, 0.0, math.inf

    def watch(self, sample: Sample) -> None:
        """Stops a robot that is down or stuck, and stands it up when it has come to rest."""
        time, x, (_, roll, pitch, _) = sample.time, sample.position[0], sample.orientation
        if x > self._farthest + _PROGRESS:
            self._farthest, self._reached = x, time
        fallen = 1 - 2 * (roll**2 + pitch**2) <= self._least_upright
        patience = self._stuck_time + _GRACE
        if time >= self._lift_at:
            self._farthest, self._lift_at = max(x, self._farthest) + _CARRY, math.inf
            self._reached, self.holding = time + _SETTLING, False
            self._physics.put_back(self._farthest)
        elif self._lift_at == math.inf and (fallen or time > self._reached + patience):
            self._physics.controller.stop()
            self.holding = not fallen
            self._lift_at = time + _SETTLING + self.holding * self._stuck_time
