"""One log from any mix of tables and datasets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dro_gait.config import Settings
from dro_gait.data import dataset
from dro_gait.data.log import Labels, Log, Site, checked_log, checked_observations
from dro_gait.data.table import Table
from dro_gait.errors import DroGaitError
from dro_gait.terrain.fractions import Floats


def read_log(paths: Sequence[Path], settings: Settings) -> Log:
    # A file named twice would count its rows twice.
    distinct = {path.resolve(): path for path in paths}.values()
    log = Log.concatenate(
        [
            dataset.read(path, settings) if path.suffix == ".db" else _read_table(path, settings)
            for path in distinct
        ]
    )
    if not len(log):
        raise DroGaitError(
            f"there are no rows in {', '.join(map(str, distinct))}: log a walk first"
        )
    return log


def read_site(path: Path, settings: Settings) -> Site:
    """A log, or a table of terrains alone."""
    table = None if path.suffix == ".db" else Table(path, settings.observed, ["gait"])
    if table is None or "gait" in table:
        walks = read_log([path], settings)
        return Site(walks.observations, walks)
    context = {name: table.numbers(name) for name in settings.context}
    terrain = _stacked(table, settings.terrains)
    if not len(terrain):
        raise DroGaitError(f"there are no rows in {path}: sample the site first")
    return Site(np.hstack(checked_observations(terrain, context, settings, table.place)))


def read_columns(path: Path, names: Sequence[str]) -> Floats:
    return _stacked(Table(path, names), names)


def _stacked(table: Table, names: Sequence[str]) -> Floats:
    return np.column_stack([table.numbers(name) for name in names])


def _read_table(path: Path, settings: Settings) -> Log:
    numeric = (*settings.outcome_names, "propensity")
    table = Table(path, (*settings.observed, "gait"), (*numeric, "run"))
    missing = [name for name in (*settings.weights, *settings.limits) if name not in table]
    if missing and "cost" not in table:
        raise DroGaitError(
            f"{path} needs a column for `cost`, or for {' and '.join(missing)} "
            f"(its header has {', '.join(table.header)})"
        )
    terrain = _stacked(table, settings.terrains)
    numbers = {name: table.numbers(name) for name in (*numeric, *settings.context) if name in table}
    one_run = Labels((str(path),), np.zeros(len(terrain), np.intp))
    run = table.labels("run") if "run" in table else one_run
    return checked_log(terrain, table.labels("gait"), run, numbers, settings, table.place)
