"""`sim evaluate`: policies, rules and fixed gaits, all on the same trails."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config import Settings
from dro_gait.parallel import Workers
from dro_gait.progress import Progress
from dro_gait.recording import cost
from dro_gait.recording.segment import Segment
from dro_gait.sim.course import SHIFTS, Course
from dro_gait.sim.episode import Episode
from dro_gait.sim.gazebo import bindings
from dro_gait.sim.pilots import Contender
from dro_gait.sim.robot import PERCEPTION, parameters_of

DEPLOYMENT = 25
"""Trails that a policy walks before it forgets what it has learned: 200 segments of 1.6 m."""
_TRAIL_SEEDS = 2**32
"""Keeps the seeds of trails apart from those of `sim collect`."""
_PIECE = 0.4
"""Trails are scored in pieces of this length (m), so that many lie on one ground alone."""


class Walk(NamedTuple):
    """What one contender paid on one trail."""

    cost: float
    """The cost of a segment: `energy`, and the penalties spread over the trail's length."""
    energy: float
    """The mean cost of transport, changes of gait included."""
    falls: int
    """The falls and the times stuck."""
    switches: int
    length: float
    by_ground: Floats
    """(2, grounds): cost times metres, and metres, where no other ground was in view."""


@dataclass(frozen=True)
class Trial:
    """The trails that every contender walks, and the one price that each pays for a fall."""

    shift: str
    trails: int
    seed: int
    penalty: float

    def course(self, number: int) -> Course:
        """Returns a trail, which has its own day's stones and mud."""
        generator = np.random.default_rng([self.seed, _TRAIL_SEEDS, number])
        return Course.trail(1, SHIFTS[self.shift].on_some_day(generator), generator)

    def compete(
        self, contenders: Mapping[str, Contender], workers: Workers, progress: Progress
    ) -> dict[str, list[Walk]]:
        """Walks each contender over each trail, and returns its walks in the trails' order."""
        bindings()
        names, jobs, numbers = [], [], range(self.trails)
        for name, contender in contenders.items():
            # Only the trails of a contender that adapts have to be walked one after another.
            size = DEPLOYMENT if contender.adapts else 1
            for first in numbers[::size]:
                names.append(name)
                jobs.append((contender, numbers[first : first + size]))
        walks: dict[str, list[Walk]] = {name: [] for name in contenders}
        for name, deployment in zip(names, workers.map(self._deploy, jobs), strict=True):
            walks[name] += deployment
            progress(self.shift, sum(map(len, walks.values())) / (len(walks) * self.trails))
        return walks

    def _deploy(self, job: tuple[Contender, range]) -> list[Walk]:
        settings = Settings.parse(parameters_of(SHIFTS[self.shift]))
        pilot, clock, walks = job[0].pilot(settings), 0.0, []
        for course in map(self.course, job[1]):
            episode = Episode(course, pilot, settings, clock)
            walks.append(self._score(list(episode.segments(_PIECE)), episode, course, settings))
            clock += episode.times[-1] + PERCEPTION
        return walks

    def _score(
        self, pieces: list[Segment], episode: Episode, course: Course, settings: Settings
    ) -> Walk:
        outcomes = {
            name: np.array([piece.outcomes.get(name, np.nan) for piece in pieces])
            for name in ("energy", "tilt", "fell", "stuck")
        }
        spans = np.transpose([(piece.stamp, piece.stamp + piece.duration) for piece in pieces])
        ends = np.interp(spans, episode.times, episode.places)
        metres = abs(ends[1] - ends[0]) * np.isfinite(outcomes["energy"])
        work, failed = np.nan_to_num(outcomes["energy"]) * metres, cost.failed(outcomes, settings)
        penalties = failed * self.penalty * settings.segment_length
        pure = np.array([course.view(x, true=True) for x in ends.mean(0)]) > 0.999
        energy = float(work.sum() / metres.sum())
        return Walk(
            cost=energy + float(penalties.sum()) / course.length,
            energy=energy,
            falls=int(failed.sum()),
            switches=episode.switches,
            length=course.length,
            by_ground=np.array([work + penalties, metres]) @ pure,
        )
