"""`sim evaluate`: policies, rules, fixed gaits and an oracle, all on the same trails."""

import itertools
from collections.abc import Mapping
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
from dro_gait.sim.pilots import ORACLE, Contender, Fixed, Oracle
from dro_gait.sim.robot import parameters_of
from dro_gait.terrain.fractions import Floats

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
    shift: str,
    trails: int,
    seed: int,
    workers: Workers,
    progress: Progress,
) -> Trial:
    """The fixed gaits and the oracle always take part."""
    bindings()
    walks: dict[str, list[Walk]] = {}
    contenders = {**contenders, **{gait: Fixed(gait) for gait in GAITS}}
    total = trails * (len(contenders) + 1)

    def walk_all(group: Mapping[str, Contender]) -> None:
        entries = list(itertools.product(group, (Trail(shift, seed, n) for n in range(trails))))
        results = workers.map(_walk, [(group[name], trail) for name, trail in entries])
        for (name, _), walk in zip(entries, results, strict=True):
            walks.setdefault(name, []).append(walk)
            progress(shift, sum(map(len, walks.values())) / total)

    walk_all(contenders)
    oracle = _hindsight(walks)
    walk_all({ORACLE: oracle})
    return Trial(walks, oracle.gaits)


def _hindsight(walks: Mapping[str, list[Walk]]) -> Oracle:
    """The gait that was cheapest on each ground of these very trails."""
    costs, counts = np.stack([np.sum([w.by_ground for w in walks[gait]], 0) for gait in GAITS], 1)
    means = np.where(counts > 0, costs / counts.clip(min=1), np.inf)
    return Oracle(dict(zip(GROUNDS, (list(GAITS)[best] for best in means.argmin(0)), strict=True)))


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
    by_ground = np.array([np.bincount(ground, each, len(GROUNDS)) for each in weights], float)
    return Walk(float(energy + penalties), falls, episode.switches, course.length, by_ground)
