"""The setting that keeps a gait off some ground, such as `trot if mud > 30%`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from dro_gait.config.conditions import COMPARISON, Condition
from dro_gait.config.group import setting
from dro_gait.config.robot import RobotSettings
from dro_gait.config.values import spelled_as

_BAN = re.compile(r"(.+?)(?:\s*:\s*|\s+(?:if|on|when|where)\s+)(.+)", re.IGNORECASE)
_CLAUSE = re.compile(r"([^<>≤≥]+?)\s*" + COMPARISON.pattern)
_EXPECTED = "a list like ['trot if mud > 0.3', 'run if rock > 10% and slope >= 0.2']"


class Ban(NamedTuple):
    """A gait, and the conditions that together forbid it."""

    gait: str
    conditions: tuple[Condition, ...]

    @classmethod
    def parse(cls, text: str) -> "Ban":
        """Reads one entry of `forbid`, or raises a ValueError that shows the form."""
        if not (ban := _BAN.fullmatch(text.strip())):
            raise ValueError(_EXPECTED)
        conditions = []
        for clause in re.split(r"\s+and\s+|\s*&+\s*", ban[2], flags=re.IGNORECASE):
            if not (found := _CLAUSE.fullmatch(clause)):
                raise ValueError(_EXPECTED)
            conditions.append(Condition.of(*found.groups()))
        return cls(ban[1], tuple(conditions))


def _entries(value: Any) -> tuple[str, ...]:
    texts = tuple(value) if isinstance(value, list | tuple) else (value,)
    for text in texts:
        Ban.parse(text if isinstance(text, str) else "")
    return texts


@dataclass(frozen=True, kw_only=True)
class ForbidSettings(RobotSettings):
    """The ground on which each gait must never run, whatever chooses it."""

    forbid: tuple[str, ...] = setting((), _entries, "Gaits never to run on some ground")

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        for gait, conditions in map(Ban.parse, self.forbid):
            if spelled_as(gait, [self.safe_gait]):
                yield f"`forbid` names the safe gait {gait!r}, which must be able to run anywhere"
            yield from self.unlisted("forbid", [spelled_as(gait, self.gaits) or gait])
            for name, _, threshold in conditions:
                if not spelled_as(name, self.observed):
                    yield f"`forbid` has a condition on {name!r}: use {', '.join(self.observed)}"
                elif threshold > 1 and spelled_as(name, self.terrains):
                    yield f"`forbid` compares {name} with {threshold:g}: add a % sign"
