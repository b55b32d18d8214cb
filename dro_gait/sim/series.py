"""The endless, seeded series of short courses that `sim collect` walks."""

from typing import NamedTuple

import numpy as np

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.recording.odometry import CHORD
from dro_gait.recording.segment import Segment
from dro_gait.sim.course import SHIFTS, Course
from dro_gait.sim.episode import Episode
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.pilots import Fixed
from dro_gait.sim.robot import parameters_of

DAY = 100
"""Courses that share one day's stones and mud, and make one run: about 160 m of walking."""
_RUN_OUT = 0.4
"""Metres of course beyond one segment, so that the logger ends the segment before the walk ends."""
_START = 2 * CHORD
"""A whole segment may be this much short, since its start from a standstill is not measured."""


class Series(NamedTuple):
    """The courses that one shift and one seed give, numbered from 0."""

    shift: str
    seed: int

    @property
    def settings(self) -> Settings:
        """The settings with which the walks are measured."""
        return Settings.parse(parameters_of(SHIFTS[self.shift]))

    def run(self, number: int) -> str:
        """Returns the name of the run that a course belongs to."""
        return f"sim-{self.shift}-{self.seed}-{number // DAY}"

    def draw(self, number: int) -> tuple[Course, str]:
        """Returns a course, and the gait drawn at random for a log that walks it only once."""
        day = np.random.default_rng([self.seed, number // DAY])
        generator = np.random.default_rng([self.seed, number // DAY, number + 1])
        gait, shift = str(generator.choice(list(GAITS))), SHIFTS[self.shift].on_some_day(day)
        return Course.mixture(self.settings.segment_length + _RUN_OUT, shift, generator), gait

    def walk(self, course: Course, gait: str) -> Segment:
        """Walks one segment of a course in one gait, and returns the logger's row for it.

        A struggle can cut the segment into several rows. A failure among them stands for all, and
        otherwise the first does.
        """
        settings, rows = self.settings, []
        for row in Episode(course, Fixed(gait), settings).segments():
            if row.outcomes["fell"] or row.outcomes["stuck"]:
                return row
            rows.append(row)
            if sum(each.outcomes["distance"] for each in rows) > settings.segment_length - _START:
                break
        if not rows:
            raise DroGaitError("a walk gave no row: Gazebo is broken, so reinstall it")
        return rows[0]
