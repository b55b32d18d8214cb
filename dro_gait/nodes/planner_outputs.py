"""What the selector tells a planner: how fast to go, and where no gait is under the fall limit."""

import math
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Bool

from dro_gait.config.speed import SpeedSettings
from dro_gait.errors import DroGaitError
from dro_gait.nodes.interfaces import build, resolve
from dro_gait.nodes.messages import LATCHED
from dro_gait.serving.selector import Decision

_NO_LIMIT = 0.0
"""Nav2's value for no speed limit."""


class PlannerOutputs:
    """Publishes `over_fall_limit` and, if the settings give any, the speed limit."""

    def __init__(self, node: Node, settings: SpeedSettings) -> None:
        self._settings = settings
        self.over_fall_limit = False
        self.speed_limit = math.inf
        """In m/s, or infinity."""
        self._gait_limit = math.inf
        self._warning = node.create_publisher(Bool, "over_fall_limit", LATCHED)
        self._speed: Any = None
        self._messages: dict[float, Any] = {}
        if settings.speed_limits or settings.speed_over_fall_limit:
            limits = (*settings.speed_limits.values(), settings.speed_over_fall_limit, _NO_LIMIT)
            try:
                kind = resolve(settings.speed_type)
                self._messages = {v: build(kind, {settings.speed_field: v}) for v in limits}
            except DroGaitError as error:
                raise DroGaitError(f"for `speed`, {error}") from None
            self._speed = node.create_publisher(kind, settings.speed_topic, LATCHED)

    def follow(self, decision: Decision, executed: bool) -> None:
        """Publishes whatever `decision` changes. `executed` is whether the robot runs its gait."""
        settings, before = self._settings, (self.over_fall_limit, self.speed_limit)
        # A camera that goes blind on bad ground must not lift the warning.
        if decision.terrain:
            self.over_fall_limit = decision.over_fall_limit
        limit = settings.speed_limits.get(decision.gait, math.inf)
        # Until the robot has switched it may be in either gait, so the lower limit holds.
        self._gait_limit = limit if executed else min(limit, self._gait_limit)
        slowed = self.over_fall_limit and settings.speed_over_fall_limit
        self.speed_limit = min(self._gait_limit, slowed or math.inf)
        if (self.over_fall_limit, self.speed_limit) != before:
            self.repeat()

    def repeat(self) -> None:
        """Publishes both values again, as Nav2's subscription gets nothing from before it began."""
        self._warning.publish(Bool(data=self.over_fall_limit))
        if self._speed:
            limit = self.speed_limit if self.speed_limit < math.inf else _NO_LIMIT
            self._speed.publish(self._messages[limit])
