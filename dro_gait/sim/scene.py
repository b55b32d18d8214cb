"""What a user chooses of a closed-loop walk."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from dro_gait.config import values
from dro_gait.config.group import setting
from dro_gait.errors import DroGaitError
from dro_gait.sim.course import GROUNDS, SHIFTS, STRETCH, STRIP, Course, Shift

MAX_STRETCHES = 100
"""Each step of the physics visits every stone, so a longer course falls far behind real time."""


def _grounds(value: Any) -> tuple[str, ...]:
    names = value.replace(",", " ").split() if isinstance(value, str) else list(value)
    if len(names) > MAX_STRETCHES:
        raise ValueError(f"at most {MAX_STRETCHES} names")
    return tuple(map(values.choice(tuple(GROUNDS)), names))


@dataclass(frozen=True)
class Scene:
    """The course of a closed-loop walk, and how it is shown."""

    grounds: tuple[str, ...] = setting((), _grounds, "Such as sand,mud; if unset, a random trail")
    laps: int = setting(2, values.count, "Laps of a random trail, each over all four grounds")
    shift: str = setting("familiar", values.choice(tuple(SHIFTS)), f"One of {', '.join(SHIFTS)}")
    shift_at: float = setting(0.0, values.number(0), "Metres of familiar ground before the shift")
    seed: int = setting(0, values.count, "Seed of the trail, its stones and the start")
    speed: float = setting(1.0, values.number(0.01), "Simulated seconds in a real one, at most")
    gui: bool = setting(False, values.switch, "Show Gazebo's window")

    @classmethod
    def meanings(cls) -> dict[str, str]:
        """Returns each field's name and help text."""
        return {key.name: key.metadata["meaning"] for key in fields(cls)}

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Scene":
        """Checks the fields among `given`, where None and the empty string mean the default."""
        chosen = (key for key in fields(cls) if given.get(key.name) not in (None, ""))
        scene = cls(
            **{k.name: values.checked(k.name, k.metadata["parse"], given[k.name]) for k in chosen}
        )
        values.checked("laps", values.number(1, MAX_STRETCHES // len(GROUNDS)), scene.laps)
        shift = SHIFTS[scene.shift]
        if scene.shift_at and (shift.payload or shift.shares != Shift().shares):
            raise DroGaitError(
                f"`shift_at` must be 0 for {scene.shift}, which cannot begin during a walk: "
                "leave it out, or choose obstacles, wet or noise"
            )
        return scene

    def course(self) -> Course:
        """Builds the course that the scene describes."""
        shift, generator = SHIFTS[self.shift], np.random.default_rng(self.seed)
        if classes := [list(GROUNDS).index(name) for name in self.grounds]:
            course = Course.of(np.repeat(classes, round(STRETCH / STRIP)), shift, generator)
        else:
            course = Course.trail(self.laps, shift, generator)
        return course.familiar_until(self.shift_at) if self.shift_at else course
