"""Reads records from any mix of tables, datasets and bags."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config import Settings
from dro_gait.config.robot import ObservationSettings
from dro_gait.errors import DroGaitError
from dro_gait.parallel import Workers
from dro_gait.progress import Progress, silent
from dro_gait.storage import dataset
from dro_gait.storage.bags.bag import find_bags, is_bag
from dro_gait.storage.log import Site, checked_observations
from dro_gait.storage.merge import Merger
from dro_gait.storage.records import Records, check_comparable

_IN_PROCESS = Workers()
_NOTABLE_SHIFT = 1.0
"""In standard deviations of tilt: about four times the shift between two usual days."""


def read_each(
    paths: Sequence[Path],
    settings: Settings,
    workers: Workers = _IN_PROCESS,
    progress: Progress = silent,
    *,
    extras: bool = True,
) -> Iterator[tuple[Path, Records]]:
    """Yields each table, dataset and bag under `paths`, with its records.

    Tables and datasets come first, so that a logged run takes precedence over its bag.
    """
    bags = [bag for path in paths if is_bag(path) for bag in find_bags(path)]
    for path in itertools.filterfalse(is_bag, paths):
        if path.suffix == ".db":
            yield path, dataset.read(path, settings, extras=extras)
        else:
            from dro_gait.storage.tables import logs

            yield path, logs.read(path, settings)
    if bags:
        from dro_gait.storage.bags.reading import read

        progress("reading bags", 0)
        for done, records in enumerate(workers.map(partial(read, settings=settings), bags), 1):
            progress("reading bags", done / len(bags))
            yield bags[done - 1].path, records


def read_records(paths: Sequence[Path], settings: Settings, progress: Progress = silent) -> Records:
    """Reads the rows that training and evaluation use: all but those of unusual days."""
    return _on_usual_days(read_all(paths, settings, progress))


def read_all(paths: Sequence[Path], settings: Settings, progress: Progress = silent) -> Records:
    """Reads every row of all sources. A walk that several hold counts once."""
    merger = Merger()
    for path, records in read_each(paths, settings, progress=progress, extras=len(paths) > 1):
        merger.add(records)
        check_comparable(merger.runs, settings, path)
    known = merger.whole()
    if not (known and len(known.log)):
        dropped = known.dropped.items() if known else ()
        why = "".join(f"; dropped {count} ({reason})" for reason, count in dropped)
        raise DroGaitError(
            f"there are no rows in {', '.join(map(str, paths))}: log a walk first{why}"
        )
    return known


def _on_usual_days(records: Records) -> Records:
    """An adapting selector turns to a careful gait on bad days, which must not take their blame.

    If most rows are from such days, those are the usual ones, and all rows stay.
    """
    shifted = abs(records.column("shift")) > _NOTABLE_SHIFT
    if not 0 < 2 * (count := int(shifted.sum())) < len(shifted):
        return records
    note = (
        f"left out {count:,} rows in which the selector had adapted to a change in the ground or "
        "the robot, so the figures are for usual days"
    )
    usual = records.take(~shifted)
    return replace(usual, log=usual.log.compact(), warnings=(*usual.warnings, note))


def read_site(path: Path, settings: Settings) -> Site:
    """Reads a sample of a site: a log, or a table of terrains alone."""
    if path.suffix != ".db" and not is_bag(path):
        from dro_gait.storage.tables.observations import open_table, terrain_of

        if "gait" not in (table := open_table(path, settings, optional=["gait"])):
            if not len(table):
                raise DroGaitError(f"there are no rows in {path}: sample the site first")
            terrain = terrain_of(table, settings)
            context = {name: table.numbers(name) for name in settings.context}
            return Site(np.hstack(checked_observations(terrain, context, settings, table.place)))
    walks = read_all([path], settings).log
    return Site(walks.observations, walks)


def read_observations(path: Path, settings: ObservationSettings) -> Floats:
    """Reads (rows, `settings.observed`) from a table, and leaves it to a policy to judge them."""
    from dro_gait.storage.tables.observations import open_table, terrain_of

    table = open_table(path, settings)
    terrain = terrain_of(table, settings)
    return np.hstack([terrain, table.matrix(settings.context)]) if settings.context else terrain
