"""Reads the terrain of a table: a column for each class, or one `terrain` column of their names."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config import column_name
from dro_gait.config.robot import ObservationSettings
from dro_gait.errors import DroGaitError
from dro_gait.storage.tables.table import Table


def open_table(
    path: Path,
    settings: ObservationSettings,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    numeric: Sequence[str] = (),
    synonyms: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """Opens a table that has the terrain and the context, and the columns in `required`."""
    others = (*settings.context, *required)
    # A single class needs no column, since all ground is of that class.
    single = len(settings.terrains) == 1
    return Table(
        path,
        others if single else (*settings.terrains, *others),
        (*optional, *settings.terrains) if single else optional,
        instead=() if single else ("terrain", *others),
        numeric=(*settings.observed, *numeric),
        synonyms=synonyms,
    )


def terrain_of(table: Table, settings: ObservationSettings) -> Floats:
    """Returns (rows, classes) from a table that `open_table` opened. The rows are not checked."""
    if all(name in table for name in settings.terrains):
        return table.matrix(settings.terrains)
    if len(settings.terrains) == 1:
        return np.ones((len(table), 1))
    classes, named = list(map(column_name, settings.terrains)), table.labels("terrain")
    known = np.array([column_name(name) in classes for name in named.names], bool)
    if not known[named.codes].all():
        row = int(known[named.codes].argmin())
        raise DroGaitError(
            f"{table.place(row)}: `terrain` is {named.names[named.codes[row]]!r}: "
            f"use {', '.join(settings.terrains)}, or set `terrains`"
        )
    positions = np.array([classes.index(column_name(name)) for name in named.names], np.intp)
    pure: Floats = np.eye(len(classes))[positions[named.codes]]
    return pure
