"""When the gait may change, and to which."""

import math
from collections.abc import Callable

from dro_gait.config import Transition
from dro_gait.config.serving import SwitchSettings

BAN = 30.0
"""Seconds for which a refused gait is not asked for again: long enough to read the error."""


class SwitchingConstraints:
    """Holds switches back by the dwell and the allowed transitions, but never to the safe gait."""

    def __init__(self, settings: SwitchSettings) -> None:
        self.gait = self._safe = settings.safe_gait
        self._gaits, self._dwell = settings.gaits, settings.switch_dwell
        self._timeout = settings.terrain_timeout
        self._transitions = [Transition.parse(text) for text in settings.switch_transitions]
        self._settled = self._safety_wanted = -math.inf
        self._speed = math.nan, -math.inf
        self._banned: dict[str, float] = {}

    @property
    def needs_speed(self) -> bool:
        """Whether any transition depends on the robot's speed."""
        return any(transition.needs_speed for transition in self._transitions)

    def hear_speed(self, speed: float, now: float) -> None:
        """Takes the robot's speed, in m/s."""
        self._speed = speed, now

    def ban(self, gait: str, now: float) -> None:
        """Keeps `gait` from being served for `BAN` seconds, unless it is the safe one."""
        if gait != self._safe:
            self._banned[gait] = now + BAN

    def is_banned(self, gait: str, now: float) -> bool:
        """Returns whether the robot refused `gait` within the last `BAN` seconds."""
        return now < self._banned.get(gait, -math.inf)

    def serve(self, gait: str, now: float) -> None:
        """Notes the gait that is served, and starts the dwell if it is a new one."""
        if gait != self.gait:
            self.gait, self._settled = gait, now + self._dwell

    def want_safety(self, now: float, *, fault: bool = False) -> None:
        """Starts the dwell afresh, so that a flickering reason for the safe gait keeps it."""
        self._safety_wanted = now
        if fault:
            self._settled = now + self._dwell

    def may_try(self, gait: str, now: float) -> bool:
        """Returns whether exploration may start `gait` now."""
        if gait in (self.gait, self._safe):
            return not self.is_banned(gait, now)
        return now >= self._settled and self._permits(self.gait, gait, now, self._speed_at(now))

    def toward(self, goal: str, fit: Callable[[str], bool], now: float) -> tuple[str, str]:
        """Returns the gait to serve on the way to `goal`, and what kept it from being `goal`.

        `fit` says whether a gait will do on this ground. The safe gait always will.
        """
        stay = self.gait if fit(self.gait) else self._safe
        recently_unsafe = self.gait == self._safe and now < self._safety_wanted + self._dwell
        if now < self._settled or recently_unsafe:
            return stay, "dwell"
        step = self._first_step(goal, fit, now, self._speed_at(now))
        # Too slow or too fast for some later switch: get as near to it as the speed allows.
        step = step or self._first_step(goal, fit, now, None)
        if step and self._permits(self.gait, step, now, self._speed_at(now)):
            return step, "transition"
        return stay, "no allowed transition"

    def _first_step(
        self, goal: str, fit: Callable[[str], bool], now: float, speed: float | None
    ) -> str | None:
        """Returns the first gait on a shortest path of allowed transitions to `goal`."""
        first, frontier = {self.gait: self.gait}, [self.gait]
        for source in frontier:
            for target in self._gaits if self._transitions else (goal,):
                usable = target not in first and (target == self._safe or fit(target))
                if usable and self._permits(source, target, now, speed):
                    first[target] = target if source == self.gait else first[source]
                    frontier.append(target)
        return first.get(goal)

    def _speed_at(self, now: float) -> float:
        speed, heard = self._speed
        return speed if now - heard < self._timeout else math.nan

    def _permits(self, source: str, target: str, now: float, speed: float | None) -> bool:
        if self.is_banned(target, now):
            return False
        if target == self._safe or not self._transitions:
            return True
        return any(transition.permits(source, target, speed) for transition in self._transitions)
