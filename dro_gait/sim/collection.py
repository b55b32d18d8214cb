"""`sim collect`: a log of short walks in gaits drawn at random, one row each."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dro_gait.errors import DroGaitError
from dro_gait.parallel import Workers
from dro_gait.progress import Progress
from dro_gait.recording import power
from dro_gait.recording.segment import Segment
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.gazebo import bindings
from dro_gait.sim.series import Series
from dro_gait.storage.importing import existing, store
from dro_gait.storage.records import Records, Run, check_comparable

SAVED_EVERY = 20
"""Courses between two saves, so that an interruption loses seconds of work."""
_SLOT = 100.0
"""Seconds between the stamps of two episodes, by which a row shows which one it is."""


class Collected(NamedTuple):
    """How many courses were walked and how many were there already, and the rows in the file."""

    walked: int
    earlier: int
    rows: int


def collect(
    output: Path, episodes: int, series: Series, workers: Workers, progress: Progress
) -> Collected:
    """Adds to a dataset or a table those of the first `episodes` walks that it lacks."""
    settings = series.settings
    known = existing(output, settings)
    source, length = power.describe(settings), settings.segment_length
    run = Run("simulation", None, settings.robot, settings.mass, source, length, "slope")
    if known:
        if any(other.robot != run.robot for other in known.runs.values()):
            raise DroGaitError(f"{output} holds another robot's walks: name a new file")
        check_comparable({**known.runs, "": run}, settings, output)
    missing = sorted(set(range(episodes)) - _walked(known, series))
    bindings()

    unsaved: list[Records] = []
    for done, segment in enumerate(workers.map(partial(_walk, series), missing), 1):
        unsaved.append(Records.of([segment], series.run(missing[done - 1]), run, settings))
        if len(unsaved) == SAVED_EVERY or done == len(missing):
            known = Records.concatenate([*filter(None, [known]), *unsaved])
            store(output, known, unsaved, settings)
            unsaved = []
        progress("walking", done / len(missing))
    return Collected(len(missing), episodes - len(missing), len(known.log) if known else 0)


def _walked(known: Records | None, series: Series) -> set[int]:
    if not known:
        return set()
    runs, stamps = known.log.run, known.column("stamp").tolist()
    slots = (int(stamp // _SLOT) if math.isfinite(stamp) else -1 for stamp in stamps)
    rows = zip(slots, runs.codes, strict=True)
    return {episode for episode, code in rows if runs.names[code] == series.run(episode)}


def _walk(series: Series, episode: int) -> Segment:
    segment = series.walk(*series.draw(episode))
    return replace(segment, stamp=episode * _SLOT + segment.stamp, propensity=1 / len(GAITS))
