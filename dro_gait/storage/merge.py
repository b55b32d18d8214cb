"""Puts records together so that no walk counts twice."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dro_gait.arrays import Mask
from dro_gait.errors import DroGaitError
from dro_gait.storage.log import Labels, Log
from dro_gait.storage.records import Records

_SHARED_PEAKS = 3
"""This many equal peaks of tilt, each at the same time, are no coincidence."""
_MARGIN = 0.15
"""Seconds by which neighbouring segments may overlap, as a bag and the logger cut them apart."""
_ALIKE = 0.05
"""How far two copies of a walk may differ in mean energy and terrain, as their cuts differ."""


class Merger:
    """Collects records from several sources, and keeps each walk once."""

    def __init__(self, first: Records | None = None) -> None:
        self._parts = [first] if first else []
        self.runs = dict(first.runs) if first else {}

    def add(self, incoming: Records) -> Records:
        """Adds records, and returns the part of them that was new."""
        # A table's rows can repeat only under their run's name, so most need no look at the rest.
        tables = all(run.origin == "table" for run in incoming.runs.values())
        may_repeat = not (tables and self.runs.keys().isdisjoint(incoming.runs))
        if may_repeat and (known := self.whole()):
            incoming = _news(incoming, known)
        self._parts.append(incoming)
        self.runs = {**incoming.runs, **self.runs}
        return incoming

    def whole(self) -> Records | None:
        """Returns all that was added, or None if nothing was."""
        if len(self._parts) > 1:
            self._parts = [Records.concatenate(self._parts)]
            _refuse_unknown_falls(self._parts[0].log)
        return self._parts[0] if self._parts else None


def _refuse_unknown_falls(log: Log) -> None:
    """Beside rows that tell of falls, those that do not would pass for steady ones."""
    unknown = np.isnan(log.outcomes["fell"])
    # A bare cost holds its own falls.
    if not unknown.all() and (silent := unknown & np.isnan(log.outcomes["cost"])).any():
        raise DroGaitError(
            f"run {log.run.names[log.run.codes[silent.argmax()]]} has neither `tilt` nor `fell`, "
            "and other runs do: add a `fell` column to its table, or keep it apart"
        )


def _news(incoming: Records, known: Records) -> Records:
    """Returns what `incoming` adds to `known`."""
    kept, old_rows = np.ones(len(incoming.log), bool), known.log.run.groups()
    twins, interruptions, warnings = {}, dict(incoming.interruptions), list(incoming.warnings)
    for name, rows in incoming.log.run.groups().items():
        new, origin = incoming.take(rows), incoming.runs[name].origin
        twin = name if name in old_rows else _same_walk(new, known) if origin != "table" else None
        if twin is None:
            continue
        old, origins = known.take(old_rows[twin]), (origin, known.runs[twin].origin)
        twins[name] = twin
        # One run never holds tilt of both meanings.
        remeasured = (
            incoming.runs[name].tilt_reference == "slope" and known.runs[twin].tilt_from_gravity
        )
        if remeasured:
            warnings.append(
                f"run {twin} is there already, with tilt measured from gravity: "
                "import into a new dataset to measure it from the slope"
            )
        if remeasured or origins == ("bag", "logger"):
            kept[rows] = False
            interruptions.pop(name, None)
        elif (
            "bag" in origins
            and np.isfinite([*new.column("duration"), *old.column("duration")]).all()
        ):
            kept[rows] = ~_overlapping(new, old)
        else:
            kept[rows] = _unmatched(new, old)
    log, runs = incoming.log, {twins.get(name, name): run for name, run in incoming.runs.items()}
    renamed = Labels.coded([twins.get(name, name) for name in log.run.names], log.run.codes)
    merged = replace(
        incoming, log=replace(log, run=renamed), runs=runs, interruptions=interruptions
    )
    return replace(merged, warnings=tuple(warnings)).take(kept)


def _same_walk(new: Records, known: Records) -> str | None:
    """Finds the run with the same peaks of tilt, as a bag that was recorded by hand has no id."""
    tilt = known.log.outcomes["tilt"]
    rows = np.flatnonzero(np.isin(tilt, new.log.outcomes["tilt"]))
    rows = rows[_overlapping(known.take(rows), new)]
    for code in np.unique(known.log.run.codes[rows]):
        peaks = set(tilt[rows[known.log.run.codes[rows] == code]].tolist())
        if len(peaks) >= max(_SHARED_PEAKS, len(new.log) / 10) and _alike(new, known, code):
            return known.log.run.names[int(code)]
    return None


def _alike(new: Records, known: Records, code: int) -> bool:
    """Compares energy and terrain, as two runs of a simulator may share their tilt alone."""
    old = known.take(known.log.run.codes == code)
    old, new = old.take(_overlapping(old, new)), new.take(_overlapping(new, old))
    if not (len(old.log) and len(new.log)):
        return False
    before, after = (np.nan_to_num(side.log.outcomes["energy"]).mean() for side in (old, new))
    ground = old.log.terrain.mean(0) - new.log.terrain.mean(0)
    return bool(abs(after - before) <= _ALIKE * abs(before) and abs(ground).max() <= _ALIKE)


def _overlapping(these: Records, others: Records) -> Mask:
    """Marks which of `these` share time with one of `others`."""
    order = others.column("stamp").argsort()
    starts = others.column("stamp")[order]
    ends = np.fmax.accumulate(np.r_[-np.inf, starts + others.column("duration")[order]])
    start, duration = these.column("stamp"), these.column("duration")
    margin = np.minimum(_MARGIN, duration / 2 - 1e-3)
    overlaps: Mask = ends[np.searchsorted(starts, start + duration - margin)] > start + margin
    return overlaps


def _unmatched(new: Records, old: Records) -> Mask:
    """Marks the new rows. Equal rows pair off one to one, as a log may hold a row twice."""
    spare, fresh = Counter(_keys(old)), []
    for key in _keys(new):
        spare[key] -= 1
        fresh.append(spare[key] < 0)
    return np.array(fresh, bool)


def _keys(records: Records) -> Iterator[tuple[str, bytes]]:
    log = records.log
    numbers = (
        np.nan_to_num(np.column_stack([log.observations, *log.outcomes.values()]).round(9)) + 0
    )
    return (
        (log.gait.names[c], row.tobytes()) for c, row in zip(log.gait.codes, numbers, strict=True)
    )
