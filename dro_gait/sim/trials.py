"""`sim evaluate`: policies, rules and fixed gaits, all on the same trails."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config import Settings
from dro_gait.parallel import Workers
from dro_gait.progress import Progress
from dro_gait.recording import cost
from dro_gait.sim.course import SHIFTS, Course
from dro_gait.sim.episode import Episode
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.gazebo import bindings
from dro_gait.sim.pilots import Contender, Fixed
from dro_gait.sim.robot import parameters_of
from dro_gait.storage.records import Records, Run

_TRAILS = 2**32
"""Keeps the seeds of trails apart from those of `sim collect`."""
_PIECE = 0.4
"""Trails are logged in pieces of this length, so that many lie on one ground alone."""


class Trail(NamedTuple):
    shift: str
    seed: int
    number: int

    def course(self) -> Course:
        generator = np.random.default_rng([self.seed, _TRAILS, self.number])
        return Course.trail(1, SHIFTS[self.shift].on_some_day(generator), generator)


class Walk(NamedTuple):
    """One contender on one trail."""

    cost: float
    """Of a segment: the mean energy, and the penalties spread over the trail's length."""
    falls: int
    """Or times stuck."""
    switches: int
    length: float
    by_ground: Floats
    """(2, grounds): cost times metres, and metres, where no other ground was in view."""


def compete(
    contenders: Mapping[str, Contender],
    shift: str,
    trails: int,
    seed: int,
    workers: Workers,
    progress: Progress,
) -> dict[str, list[Walk]]:
    """The fixed gaits always take part."""
    bindings()
    contenders = {**contenders, **{gait: Fixed(gait) for gait in GAITS}}
    entries = list(itertools.product(contenders, (Trail(shift, seed, n) for n in range(trails))))
    results = workers.map(_walk, [(contenders[name], trail) for name, trail in entries])
    walks: dict[str, list[Walk]] = {name: [] for name in contenders}
    for done, ((name, _), walk) in enumerate(zip(entries, results, strict=True), 1):
        walks[name].append(walk)
        progress(shift, done / len(entries))
    return walks


def _walk(entry: tuple[Contender, Trail]) -> Walk:
    contender, course = entry[0], entry[1].course()
    settings = Settings.parse(parameters_of(course.shift))
    fine = replace(settings, segment_length=_PIECE)
    episode = Episode(course, contender.pilot(course, settings), fine)
    records = Records.of(list(episode.segments()), "", Run("simulation"), fine)
    outcomes, start = records.log.outcomes, records.column("stamp")
    ends = np.interp([start, start + records.column("duration")], episode.times, episode.places)
    metres = abs(ends[1] - ends[0]) * np.isfinite(outcomes["energy"])
    work, failed = np.nan_to_num(outcomes["energy"]) * metres, cost.failed(outcomes, settings)
    penalties = failed * settings.limits["tilt"].penalty * settings.segment_length
    pure = np.array([course.view(x, true=True) for x in ends.mean(0)]) > 0.999
    return Walk(
        float(work.sum() / metres.sum() + penalties.sum() / course.length),
        *(int(failed.sum()), episode.switches, course.length),
        np.array([work + penalties, metres]) @ pure,
    )
