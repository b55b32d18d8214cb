"""Reads records from a table, and writes them to one."""

import hashlib
import math
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config import column_name
from dro_gait.config.cost import CostSettings
from dro_gait.errors import DroGaitError
from dro_gait.files import write_durably
from dro_gait.storage.log import Labels, checked_log
from dro_gait.storage.records import ANNOTATIONS, TIMING, Records, Run, extras_among
from dro_gait.storage.tables.observations import open_table, terrain_of
from dro_gait.storage.tables.table import Table
from dro_gait.storage.tables.writing import Column, as_csv, as_parquet

_RUN_TEXT, _RUN_NUMBERS = ("robot", "energy_source", "tilt_reference"), ("mass", "segment_length")
_SYNONYMS = {
    "fell": ("fall", "falls", "fallen", "fell_over", "has_fallen", "is_fallen", "did_fall"),
    "stuck": ("is_stuck", "got_stuck", "was_stuck"),
    "run": ("run_id", "run_name", "run_number"),
}
_FLAG_WORDS = {
    "fell": ("fell", "fall", "fallen", "failed", "failure", "tipped", "toppled", "crashed"),
    "stuck": ("stuck", "stalled"),
}
"""A column with such a word in its name may be the flag, and ignoring it would hide failures."""


def read(path: Path, settings: CostSettings, *, exclusively: bool = False) -> Records:
    """Reads a log from a CSV or Parquet file, with a warning for what it leaves out.

    `exclusively` refuses to leave anything out, which writing the table back would lose.
    """
    measured = (*settings.outcome_names, "propensity")
    taken = (*map(column_name, settings.observed), *measured)
    further = [name for name in (*TIMING, *ANNOTATIONS, *_RUN_NUMBERS) if name not in taken]
    numeric = (*measured, *further)
    optional = (*numeric, "run", *_RUN_TEXT)
    table = open_table(path, settings, ["gait"], optional, numeric=numeric, synonyms=_SYNONYMS)
    if exclusively and (others := table.ignored):
        raise DroGaitError(f"adding to {path} would lose its column `{others[0]}`: name a new file")
    missing = [name for name in (*settings.weights, *settings.limits) if name not in table]
    # A log may have no tilt. But one under another heading must not pass for none.
    if not any("tilt" in name for name in table.ignored):
        missing = [name for name in missing if name != "tilt"]
    if missing and "cost" not in table:
        raise DroGaitError(
            f"{path} needs a column for `cost`, or for {' and '.join(missing)} "
            f"(its header has {', '.join(table.header)})"
        )
    _refuse_misnamed_flags(table)
    terrain = terrain_of(table, settings)
    numbers = {n: table.numbers(n) for n in (*measured, *settings.context) if n in table}
    run = _run_of_each_row(table) or _one_run(terrain, numbers.values())
    log = checked_log(terrain, table.labels("gait"), run, numbers, settings, table.place)

    # Training needs none of these, so one that cannot be read does not stop it.
    warnings = []
    for name in (name for name in further if name in table):
        try:
            numbers[name] = table.seconds(name) if name == "stamp" else table.numbers_alone(name)
        except DroGaitError as error:
            if exclusively:
                raise DroGaitError(f"{error}; adding to it would lose the column") from None
            form = "seconds or 2026-03-04T10:00:00Z" if name == "stamp" else "plain numbers"
            warnings.append(f"{error}; the column is left out until it holds {form}")
    if table.ignored:
        warnings.append(f"ignored columns of {path}: {', '.join(table.ignored)}")
    facts: dict[str, Labels | Floats] = {
        name: numbers.pop(name) for name in _RUN_NUMBERS if name in further and name in numbers
    }
    facts |= {name: table.labels(name) for name in _RUN_TEXT if name in table and name not in taken}
    extras = extras_among(numbers, settings)
    table.close()
    return Records(log, extras, _runs(run, facts), warnings=tuple(warnings))


def _refuse_misnamed_flags(table: Table) -> None:
    for flag, signs in _FLAG_WORDS.items():
        for name in () if flag in table else table.ignored:
            words = re.findall("[a-z]+", name)
            if not any(get_close_matches(word, signs, cutoff=0.85) for word in words):
                continue
            try:
                values = np.nan_to_num(Table(table.path, [name]).numbers(name))
            except DroGaitError:
                continue
            if values.any() and np.isin(values, (0, 1)).all():
                raise DroGaitError(
                    f"{table.path} has a column `{name}` and no `{flag}`: "
                    f"rename it to `{flag}` if it means that, and otherwise remove it"
                )


def _run_of_each_row(table: Table) -> Labels | None:
    """Reads `run`, where a name that is written only once holds until the next one."""
    run = table.labels("run") if "run" in table else None
    if run is None or "" not in run.names:
        return run
    if run.names == ("",):
        return None
    named = run.codes > 0  # The empty name sorts first.
    if not named[0] or np.bincount(run.codes)[1:].max() > 1:
        raise DroGaitError(
            f"{table.place(int(named.argmin()))}: `run` is empty: "
            "name the run in every row, or only in its first"
        )
    return Labels(run.names[1:], run.codes[named][named.cumsum() - 1] - 1)


def _one_run(terrain: Floats, columns: Iterable[Floats]) -> Labels:
    """Names a run by its first row, so that a copy of the file, or one that has grown, is it."""
    first = np.nan_to_num(np.column_stack([terrain[:1], *(values[:1] for values in columns)]))
    content = np.sort(first.clip(-1e15, 1e15).round(9)).tobytes()
    name = f"table-{hashlib.sha256(content).hexdigest()[:12]}"
    return Labels((name,), np.zeros(len(terrain), np.intp))


def _runs(run: Labels, facts: Mapping[str, Labels | Floats]) -> dict[str, Run]:
    """Describes each run by what its first row says."""
    known: dict[str, list[Any]] = {}
    if facts:
        first = np.unique(run.codes, return_index=True)[1]
    for name, cells in facts.items():
        if isinstance(cells, Labels):
            known[name] = [cells.names[code] or None for code in cells.codes[first]]
        else:
            known[name] = [None if math.isnan(value) else value for value in cells[first].tolist()]
    return {
        name: Run("table", **{key: values[code] for key, values in known.items()})
        for code, name in enumerate(run.names if len(run.codes) else ())
    }


def write(path: Path, records: Records, settings: CostSettings) -> None:
    """Replaces `path` atomically with a table of the records, as CSV or Parquet by its name."""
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
