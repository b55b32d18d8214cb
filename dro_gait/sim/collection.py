"""`sim collect`: short walks in gaits drawn at random, one row each."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.parallel import Workers
from dro_gait.progress import Progress
from dro_gait.recording import power
from dro_gait.recording.segment import Segment
from dro_gait.sim.course import SHIFTS, Course
from dro_gait.sim.episode import Episode
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.gazebo import bindings
from dro_gait.sim.robot import parameters_of
from dro_gait.storage.importing import existing, store
from dro_gait.storage.records import Records, Run, check_comparable

RUN = 100
"""Episodes that share one day's stones and mud."""
_SLOT = 100.0
"""Seconds between the stamps of two episodes, by which a row shows which one it is."""
_SAVED_EVERY = 20
_RUN_OUT = 0.4


class _Series(NamedTuple):
    shift: str
    seed: int

    @property
    def settings(self) -> Settings:
        return Settings.parse(parameters_of(SHIFTS[self.shift]))

    def run(self, episode: int) -> str:
        return f"sim-{self.shift}-{self.seed}-{episode // RUN}"


def collect(
    output: Path, episodes: int, shift: str, seed: int, workers: Workers, progress: Progress
) -> str:
    """Walks those of the first `episodes` that `output` lacks. Returns an account of it."""
    series = _Series(shift, seed)
    settings, known = series.settings, existing(output, series.settings)
    source, length = power.describe(settings), settings.segment_length
    run = Run("simulation", None, settings.robot, settings.mass, source, length)
    if known:
        check_comparable({**known.runs, "": run}, settings, output)
        if any(other.robot != run.robot for other in known.runs.values()):
            raise DroGaitError(f"{output} holds another robot's walks: name a new file")
    missing = sorted(set(range(episodes)) - _walked(known, series))
    bindings()

    unsaved: list[Records] = []
    for done, segment in enumerate(workers.map(partial(_walk, series), missing), 1):
        unsaved.append(Records.of([segment], series.run(missing[done - 1]), run, settings))
        if len(unsaved) == _SAVED_EVERY or done == len(missing):
            known = Records.concatenate([*filter(None, [known]), *unsaved])
            store(output, known, unsaved, settings)
            unsaved = []
        progress("walking", done / len(missing))
    earlier = f", after {episodes - len(missing):,} that were there already"
    return (
        f"Walked {len(missing):,} episodes{earlier * (len(missing) < episodes)}. "
        f"{output} has {len(known.log) if known else 0:,} rows"
    )


def _walked(known: Records | None, series: _Series) -> set[int]:
    if not known:
        return set()
    runs, stamps = known.log.run, known.column("stamp").tolist()
    slots = (int(stamp // _SLOT) if math.isfinite(stamp) else -1 for stamp in stamps)
    rows = zip(slots, runs.codes, strict=True)
    return {episode for episode, code in rows if runs.names[code] == series.run(episode)}


def _walk(series: _Series, episode: int) -> Segment:
    day = np.random.default_rng([series.seed, episode // RUN])
    generator = np.random.default_rng([series.seed, episode // RUN, episode + 1])
    settings, gait = series.settings, str(generator.choice(list(GAITS)))
    shift = SHIFTS[series.shift].on_some_day(day)
    course = Course.mixture(settings.segment_length + _RUN_OUT, shift, generator)
    for segment in Episode(course, lambda *_: gait, settings).segments():
        return replace(segment, stamp=episode * _SLOT + segment.stamp, propensity=1 / len(GAITS))
    raise DroGaitError(f"episode {episode} gave no row: Gazebo is broken, so reinstall it")
