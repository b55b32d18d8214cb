"""The gait changes that a robot allows, such as `trot -> gallop above 1.5`."""

import math
import re
from typing import Any, NamedTuple

_FORM = re.compile(r"(.+?)\s*->\s*(.+?)(?:\s+above\s+(\d*\.?\d+))?(?:\s+below\s+(\d*\.?\d+))?")
ANY = "*"


class Transition(NamedTuple):
    source: str
    target: str
    slowest: float
    fastest: float

    @classmethod
    def parse(cls, text: str) -> "Transition":
        if not (found := _FORM.fullmatch(text.strip())):
            raise ValueError("a list like ['crawl -> trot', 'trot -> run above 1.0 below 2.5']")
        return cls(found[1], found[2], float(found[3] or "-inf"), float(found[4] or "inf"))

    @property
    def needs_speed(self) -> bool:
        return math.isfinite(self.slowest) or math.isfinite(self.fastest)

    def permits(self, source: str, target: str, speed: float | None) -> bool:
        """An unknown speed is NaN, and meets no condition. None meets all."""
        named = self.source in (source, ANY) and self.target in (target, ANY)
        return named and (
            speed is None or not self.needs_speed or self.slowest <= speed <= self.fastest
        )


def transitions(value: Any) -> tuple[str, ...]:
    texts = tuple(map(str, value if isinstance(value, list | tuple) else [value]))
    for text in texts:
        Transition.parse(text)
    return texts
