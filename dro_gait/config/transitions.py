"""The gait changes that a robot allows, such as `trot -> gallop above 1.5`."""

import math
import re
from typing import Any, NamedTuple

_FORM = re.compile(r"(.+?)\s*->\s*(.+?)(?:\s+above\s+(\d*\.?\d+))?(?:\s+below\s+(\d*\.?\d+))?")
ANY = "*"


class Transition(NamedTuple):
    """A switch that the robot can make, between the speeds `slowest` and `fastest` (m/s)."""

    source: str
    target: str
    slowest: float
    fastest: float

    @classmethod
    def parse(cls, text: str) -> "Transition":
        """Reads one entry of `switch.transitions`, or raises a ValueError that shows the form."""
        if not (found := _FORM.fullmatch(text.strip())):
            raise ValueError("a list like ['crawl -> trot', 'trot -> run above 1.0 below 2.5']")
        return cls(found[1], found[2], float(found[3] or "-inf"), float(found[4] or "inf"))

    @property
    def needs_speed(self) -> bool:
        """Whether the switch depends on the robot's speed."""
        return math.isfinite(self.slowest) or math.isfinite(self.fastest)

    def permits(self, source: str, target: str, speed: float | None) -> bool:
        """Returns whether the switch is allowed. A NaN speed meets no limit, and None meets all."""
        named = self.source in (source, ANY) and self.target in (target, ANY)
        return named and (
            speed is None or not self.needs_speed or self.slowest <= speed <= self.fastest
        )


def transitions(value: Any) -> tuple[str, ...]:
    """Parses the setting `switch.transitions`: one entry, or a list of them."""
    texts = tuple(map(str, value if isinstance(value, list | tuple) else [value]))
    for text in texts:
        Transition.parse(text)
    return texts
