"""Ways to choose the gait along a course."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from dro_gait.config import Settings
from dro_gait.files import EXAMPLE_POLICY
from dro_gait.recording.segment import Segment
from dro_gait.serving.adaptation import AdaptivePolicy
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.serving.runner import check_fit
from dro_gait.serving.selector import Selector
from dro_gait.sim.course import Shift
from dro_gait.sim.robot import parameters_of
from dro_gait.storage.tables.rules import names_rules, read_rules

RULES, ORACLE = "rules", "oracle"


class Pilot(Protocol):
    """Chooses the gaits of one deployment, which may span many courses."""

    @property
    def adapts(self) -> bool:
        """Whether the pilot has a use for finished segments."""

    def choose(self, terrain: Sequence[float], time: float) -> str:
        """Returns the gait for the terrain in view."""

    def finish_segment(self, segment: Segment, time: float) -> None:
        """Takes note of how a segment went."""


@dataclass(frozen=True)
class Fixed:
    """Walks in one gait throughout. With nothing to remember, it is its own pilot."""

    gait: str
    adapts = False

    def pilot(self, settings: Settings) -> Pilot:
        """Returns the pilot of a new deployment."""
        return self

    def choose(self, terrain: Sequence[float], time: float) -> str:
        """Returns the one gait."""
        return self.gait

    def finish_segment(self, segment: Segment, time: float) -> None:
        """Ignores the segment."""


@dataclass(frozen=True)
class Served:
    """A policy or a rule table, served by the selector as on a robot."""

    policy: Policy | Rules
    adapts: bool = False

    def pilot(self, settings: Settings) -> Pilot:
        """Returns the pilot of a new deployment."""
        return _SelectorPilot(self, settings)


Contender = Fixed | Served


class _SelectorPilot:
    def __init__(self, served: Served, settings: Settings) -> None:
        self.adapts = served.adapts
        self._selector = Selector(replace(settings, adapt_enabled=self.adapts), random.Random(0))
        self._selector.adopt(served.policy)

    def choose(self, terrain: Sequence[float], time: float) -> str:
        return self._selector.observe(terrain, time).gait

    def finish_segment(self, segment: Segment, time: float) -> None:
        self._selector.finish_segment(segment.terrain, segment.gait, segment.outcomes, time)


def load(path: Path, settings: Settings) -> Policy | Rules:
    """Reads a policy or a rule table, and checks that it can drive the simulated robot."""
    if names_rules(path):
        return read_rules(path, settings)
    check_fit(policy := Policy.load(path), settings)
    return policy


def penalty_of(contenders: Iterable[Contender]) -> float:
    """Returns the one price of a fall: the first trained policy's, or else the bundled one's."""
    served = (each.policy for each in contenders if isinstance(each, Served))
    policy = next((each for each in served if isinstance(each, Policy)), None)
    return (policy or Policy.load(EXAMPLE_POLICY)).settings.limits["tilt"].penalty


def contenders_from(
    policies: Sequence[Path], rules: Path, adapt: str = "on"
) -> dict[str, Contender]:
    """Returns the policies, the rules and the fixed gaits.

    A policy is named after its file, unless that could be taken for another contender. `adapt` is
    `on`, `off` or `both`, which enters each policy twice.
    """
    settings, contenders = Settings.parse(parameters_of(Shift())), dict[str, Contender]()
    names = [*(path.stem for path in policies), RULES, ORACLE, *settings.gaits]
    for path in policies:
        name = path.stem if names.count(path.stem) == 1 else str(path)
        policy = load(path, settings)
        adapts = adapt != "off" and isinstance(policy, Policy) and AdaptivePolicy(policy).adapts
        contenders[name] = Served(policy, adapts)
        if adapts and adapt == "both":
            contenders[f"{name}, adaptation off"] = Served(policy)
    contenders[RULES] = Served(read_rules(rules, settings))
    return contenders | {gait: Fixed(gait) for gait in settings.gaits}
