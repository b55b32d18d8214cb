"""The row that recording yields: one stretch of walking in one gait."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Segment:
    stamp: float
    """When it began, in seconds on the ROS clock."""
    duration: float
    terrain: tuple[float, ...]
    gait: str
    propensity: float | None
    outcomes: Mapping[str, float]
    """And any context."""
