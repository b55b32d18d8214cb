"""Records from a table, and to one."""

import hashlib
import math
from pathlib import Path
from typing import Any

import numpy as np

from dro_gait.config import Settings, column_name
from dro_gait.errors import DroGaitError
from dro_gait.files import write_durably
from dro_gait.storage.log import Labels, checked_log
from dro_gait.storage.records import ANNOTATIONS, TIMING, Records, Run, extras_among
from dro_gait.storage.tables.table import Table
from dro_gait.storage.tables.writing import Column, as_csv, as_parquet

SUFFIXES = (".csv", ".parquet")
_RUN_TEXT, _RUN_NUMBERS = ("robot", "energy_source", "tilt_reference"), ("mass", "segment_length")


def read(path: Path, settings: Settings, *, exclusively: bool = False) -> Records:
    """`exclusively` refuses a table with other columns, which writing it back would lose."""
    numeric = (*settings.outcome_names, "propensity")
    optional = (*numeric, "run", *TIMING, *ANNOTATIONS, *_RUN_TEXT, *_RUN_NUMBERS)
    table = Table(path, (*settings.observed, "gait"), optional)
    if exclusively and (others := [name for name in table.header if name not in table]):
        raise DroGaitError(f"adding to {path} would lose its column `{others[0]}`: name a new file")
    missing = [name for name in (*settings.weights, *settings.limits) if name not in table]
    if missing and "cost" not in table:
        raise DroGaitError(
            f"{path} needs a column for `cost`, or for {' and '.join(missing)} "
            f"(its header has {', '.join(table.header)})"
        )
    terrain = table.matrix(settings.terrains)
    numbers = {name: table.numbers(name) for name in (*numeric, *settings.context) if name in table}
    gait = table.labels("gait")
    # Named by its first row, so that a copy of the file, or one that has grown, is the same run.
    first = np.nan_to_num(np.column_stack([terrain[:1], *(v[:1] for v in numbers.values())]))
    content = np.sort(first.clip(-1e15, 1e15).round(9)).tobytes()
    one_run = f"table-{hashlib.sha256(content).hexdigest()[:12]}"
    run = table.labels("run") if "run" in table else Labels((one_run,), 0 * gait.codes)
    log = checked_log(terrain, gait, run, numbers, settings, table.place)
    numbers |= {
        name: table.numbers_if_any(name)
        for name in (*TIMING, *ANNOTATIONS)
        if name in table and name not in numbers
    }
    return Records(log, extras_among(numbers, settings), _runs(table, run, settings))


def _runs(table: Table, run: Labels, settings: Settings) -> dict[str, Run]:
    """What each run's first row says of it."""
    known: dict[str, list[Any]] = {}
    taken = (*map(column_name, settings.observed), *settings.outcome_names)
    if described := [n for n in (*_RUN_TEXT, *_RUN_NUMBERS) if n in table and n not in taken]:
        first = np.unique(run.codes, return_index=True)[1]
    for name in described:
        if name in _RUN_TEXT:
            labels = table.labels(name)
            known[name] = [labels.names[code] or None for code in labels.codes[first]]
        else:
            values = table.numbers_if_any(name)[first].tolist()
            known[name] = [None if math.isnan(value) else value for value in values]
    return {
        name: Run("table", **{key: values[code] for key, values in known.items()})
        for code, name in enumerate(run.names if len(run.codes) else ())
    }


def write(path: Path, records: Records, settings: Settings) -> None:
    """Replaces `path` atomically."""
    log = records.log
    runs = [records.runs[name] for name in log.run.names]
    columns: dict[str, Column] = {"run": log.run, "gait": log.gait}
    needed = (*settings.observed, *settings.outcomes)
    for name, values in records.numbers(settings).items():
        if name in needed or not np.isnan(values).all():
            columns[name] = values
    for name in (*_RUN_TEXT, *_RUN_NUMBERS):
        facts = [getattr(run, name) for run in runs]
        if name not in columns and any(facts):
            columns[name] = (
                np.array(facts, float)[log.run.codes]
                if name in _RUN_NUMBERS
                else Labels.coded([fact or "" for fact in facts], log.run.codes)
            )
    write_durably(path, as_csv(columns) if path.suffix == ".csv" else as_parquet(columns))
