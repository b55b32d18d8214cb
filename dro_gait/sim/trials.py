"""`sim evaluate`: policies, rules, fixed gaits and an oracle, all on the same trails."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dro_gait.config import Settings
from dro_gait.data import cost
from dro_gait.data.parallel import Workers
from dro_gait.data.records import Records, Run
from dro_gait.progress import Progress
from dro_gait.sim.course import GROUNDS, SHIFTS, Course
from dro_gait.sim.episode import Episode
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.gazebo import bindings
from dro_gait.sim.pilots import Contender, Fixed, Oracle
from dro_gait.sim.robot import parameters_of
from dro_gait.terrain.fractions import Floats

ORACLE = "oracle"
_TRAILS = 2**32
"""Keeps the seeds of trails apart from those of `sim collect`."""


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
    """(2, grounds): the cost and the number of the segments that lay mostly on each."""


class Trial(NamedTuple):
    walks: dict[str, list[Walk]]
    oracle: Mapping[str, str]


def compete(
    contenders: Mapping[str, Contender],
    shifts: Sequence[str],
    trails: int,
    seed: int,
    workers: Workers,
    progress: Progress,
) -> Iterator[tuple[str, Trial]]:
    """For each shift. The fixed gaits and the oracle always take part."""
    bindings()
    contenders = {**contenders, **{gait: Fixed(gait) for gait in GAITS}}
    for shift in shifts:
        course = [Trail(shift, seed, number) for number in range(trails)]
        walks = walk_all(contenders, course, workers, partial(_staged, progress, shift))
        oracle = hindsight(walks)
        walks |= walk_all({ORACLE: oracle}, course, workers, partial(_staged, progress, ORACLE))
        yield shift, Trial(walks, oracle.gaits)


def hindsight(walks: Mapping[str, list[Walk]]) -> Oracle:
    """The gait that was cheapest on each ground of these very trails."""
    costs, counts = np.stack([np.sum([w.by_ground for w in walks[gait]], 0) for gait in GAITS], 1)
    means = np.where(counts > 0, costs / counts.clip(min=1), np.inf)
    return Oracle(dict(zip(GROUNDS, (list(GAITS)[best] for best in means.argmin(0)), strict=True)))


def walk_all(
    contenders: Mapping[str, Contender], trails: list[Trail], workers: Workers, progress: Progress
) -> dict[str, list[Walk]]:
    entries = [(contender, trail) for contender in contenders.values() for trail in trails]
    walks: dict[str, list[Walk]] = {name: [] for name in contenders}
    for done, walk in enumerate(workers.map(_walk, entries)):
        walks[list(contenders)[done // len(trails)]].append(walk)
        progress("walking", (done + 1) / len(entries))
    return walks


def _staged(progress: Progress, label: str, stage: str, done: float) -> None:
    progress(f"{stage}: {label}", done)


def _walk(entry: tuple[Contender, Trail]) -> Walk:
    contender, course = entry[0], entry[1].course()
    settings = Settings.parse(parameters_of(course.shift))
    episode = Episode(course, contender.pilot(course, settings), settings)
    records = Records.of(list(episode.segments()), "", Run("simulation"), settings)
    outcomes, start = records.log.outcomes, records.column("stamp")
    ends = np.interp([start, start + records.column("duration")], episode.times, episode.places)
    energy = np.ma.average(np.ma.masked_invalid(outcomes["energy"]), weights=abs(ends[1] - ends[0]))
    falls = int(cost.failed(outcomes, settings).sum())
    penalties = falls * settings.limits["tilt"].penalty * settings.segment_length / course.length

    ground = [course.view(x, true=True).argmax() for x in ends.mean(0)]
    weights = cost.total_cost(outcomes, settings), None
    by_ground = np.array([np.bincount(ground, each, len(GROUNDS)) for each in weights])
    return Walk(float(energy + penalties), falls, episode.switches, course.length, by_ground)
