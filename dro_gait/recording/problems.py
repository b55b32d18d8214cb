"""Why a segment can be dropped, and the record of what a run lost or worked around."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_MOST_NOTES = 50
"""A faulty driver may invent names without end, and nobody reads more warnings than this."""
WORKED_AROUND = (
    "distance from the twist",
    "joints left out",
    "odometry left out",
    "tilt from `odom`",
    "velocity from positions",
)
"""The effects of those problems that cost no row."""


class Problem(NamedTuple):
    """One thing that is wrong with a stream, and what cures it."""

    effect: str
    """What it leads to, in a few words such as `no energy`."""
    stream: str
    """The topic's role, which is its default name."""
    cause: str
    """A predicate whose subject is the stream."""
    fix: str

    def __str__(self) -> str:
        return f"{self.effect}: `{self.stream}` {self.cause}; {self.fix}"

    def about(self, *details: Any) -> "Problem":
        """Returns the problem with `details` in the numbered placeholders of its text."""
        return Problem(*(part.format(*details) for part in self))


class DroppedError(Exception):
    """Raised, with a `Problem` as its argument, for a message or report that gives no row."""


@dataclass
class Findings:
    """All that the checks of one run have found."""

    losses: Counter[Problem] = field(default_factory=Counter)
    """How many segments or messages each problem has cost."""
    notes: list[Problem] = field(default_factory=list)
    """Problems that were worked around, or that keep segments from starting at all."""
    faults: Counter[Problem] = field(default_factory=Counter)
    """How many steps of telemetry had each problem, whether or not the robot was walking."""
    steps: int = 0

    @property
    def dropped(self) -> Counter[str]:
        """The losses, by the sentence that describes each."""
        return Counter({str(problem): count for problem, count in self.losses.items()})

    def drop(self, problem: Problem) -> None:
        """Counts one loss."""
        self.losses[problem] += 1

    def note(self, problem: Problem) -> None:
        """Remembers a problem, once."""
        if problem not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(problem)


def silent(effect: str, stream: str) -> Problem:
    """Returns the problem of a stream that is absent, or has a gap."""
    fix = f"publish it without gaps, or set `topics.{stream}`"
    return Problem(effect, stream, "is silent or not a number", fix)
