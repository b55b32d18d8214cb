"""The row that recording yields: one stretch of walking in one gait."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Segment:
    """One row of a log, before it is stored."""

    stamp: float
    """When it began, in seconds on the ROS clock."""
    duration: float
    terrain: tuple[float, ...]
    gait: str
    propensity: float | None
    outcomes: Mapping[str, float]
    """The outcomes, the context and any further numeric columns, by name."""
