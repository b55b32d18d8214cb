"""Ways to choose the gait along a course."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from dro_gait.config import Settings
from dro_gait.serving.policy import Policy
from dro_gait.serving.runner import check_fit
from dro_gait.serving.selector import Selector
from dro_gait.sim.course import Course, Shift
from dro_gait.sim.episode import Pilot
from dro_gait.sim.robot import parameters_of
from dro_gait.storage.tables.rules import Rules

RULES, ORACLE = "rules", "oracle"


class Contender(Protocol):
    def pilot(self, course: Course, settings: Settings) -> Pilot: ...


class Fixed(NamedTuple):
    gait: str

    def pilot(self, course: Course, settings: Settings) -> Pilot:
        return lambda *_: self.gait


class Served(NamedTuple):
    """A policy, under the selector's rules for switching."""

    policy: Policy

    def pilot(self, course: Course, settings: Settings) -> Pilot:
        selector = Selector(settings, random.Random(0))
        selector.adopt(self.policy)
        return lambda x, time: selector.observe(course.view(x).tolist(), time).gait


class Ruled(NamedTuple):
    rules: Rules

    def pilot(self, course: Course, settings: Settings) -> Pilot:
        return lambda x, _: settings.gaits[self.rules.choose(course.view(x)[None])[0]]


def contenders_from(policies: Sequence[Path], rules: Path) -> dict[str, Contender]:
    """A policy is named after its file, unless that could be taken for another contender."""
    settings, contenders = Settings.parse(parameters_of(Shift())), dict[str, Contender]()
    names = [*(path.stem for path in policies), RULES, ORACLE, *settings.gaits]
    for path in policies:
        check_fit(policy := Policy.load(path), settings)
        contenders[path.stem if names.count(path.stem) == 1 else str(path)] = Served(policy)
    return contenders | {RULES: Ruled(Rules.read(rules, settings, settings.gaits))}
