"""The settings of adaptation, by which feedback from the robot moves the margin."""

from dataclasses import dataclass

from dro_gait.config import values
from dro_gait.config.group import Group, setting


@dataclass(frozen=True, kw_only=True)
class AdaptSettings(Group):
    """Whether the selector adapts, and how long it trusts its feedback."""

    adapt_enabled: bool = setting(True, values.switch, "Adapt to how each finished segment went")
    adapt_timeout: float = setting(
        30.0, values.number(0.001), "Walking with no feedback until the fixed margin returns (s)"
    )
