"""A validated log of segments, held as arrays."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dro_gait.arrays import LARGEST_MEASUREMENT, Floats, Indices, Mask
from dro_gait.config import MAX_GAITS, column_name
from dro_gait.config.cost import CostSettings
from dro_gait.config.robot import ObservationSettings
from dro_gait.errors import DroGaitError
from dro_gait.recording import cost
from dro_gait.terrain.fractions import fault, normalise

_SAMPLE = 2**12
"""Rows that are sorted to find a column's names. It affects only the speed."""
_CHUNK = 2**16
"""Rows that are hashed at a time, so that no large copy is made."""


@dataclass(frozen=True)
class Labels:
    """A column of names: row i holds `names[codes[i]]`, and `names` is sorted."""

    names: tuple[str, ...]
    codes: Indices

    @classmethod
    def of(cls, values: ArrayLike) -> "Labels":
        """Codes a column of names or numbers."""
        cells = np.asarray(values)
        if cells.dtype.kind not in "iuU":
            cells = cells.astype(str)
        # A sample holds nearly every name, and looking names up is far quicker than sorting rows.
        distinct = np.unique(cells[:: 1 + len(cells) // _SAMPLE])
        codes = distinct.searchsorted(cells)
        if len(missed := cells[distinct.take(codes, mode="clip") != cells]):
            distinct = np.union1d(distinct, missed)
            codes = distinct.searchsorted(cells)
        names, order = np.unique(distinct.astype(str), return_inverse=True)
        return cls(tuple(names.tolist()), order[codes])

    @classmethod
    def coded(cls, names: Sequence[str], codes: Indices) -> "Labels":
        """Recodes a column whose `names` are in any order, and may repeat."""
        merged = cls.of(names)
        return cls(merged.names, merged.codes[codes])

    def groups(self) -> dict[str, Indices]:
        """Returns the rows of each name that has any."""
        ends = np.bincount(self.codes, minlength=len(self.names)).cumsum()
        rows = np.split(self.codes.argsort(kind="stable"), ends[:-1])
        return {name: part for name, part in zip(self.names, rows, strict=False) if len(part)}

    @classmethod
    def concatenate(cls, parts: Sequence["Labels"]) -> "Labels":
        """Joins columns end to end, and drops the names that no row has."""
        offsets = np.cumsum([0, *(len(part.names) for part in parts)])
        shifted = [part.codes + offset for part, offset in zip(parts, offsets, strict=False)]
        names = np.array([name for part in parts for name in part.names], str)
        used, codes = np.unique(np.concatenate(shifted), return_inverse=True)
        return cls.coded(names[used].tolist(), codes)


@dataclass(frozen=True)
class Log:
    """The segments that training and evaluation read, with one row for each."""

    terrain: Floats
    context: Floats
    """(rows, len(Settings.context))."""
    gait: Labels
    run: Labels
    propensity: Floats
    """NaN where unknown."""
    outcomes: Mapping[str, Floats]
    """Each of `Settings.outcome_names`, NaN where unknown."""

    def __len__(self) -> int:
        return len(self.terrain)

    @classmethod
    def concatenate(cls, logs: Sequence["Log"]) -> "Log":
        """Joins logs end to end."""
        if len(logs) == 1:
            return logs[0]
        return cls(
            np.concatenate([log.terrain for log in logs]),
            np.concatenate([log.context for log in logs]),
            _one_spelling(Labels.concatenate([log.gait for log in logs])),
            Labels.concatenate([log.run for log in logs]),
            np.concatenate([log.propensity for log in logs]),
            {key: np.concatenate([log.outcomes[key] for log in logs]) for key in logs[0].outcomes},
        )

    @property
    def observations(self) -> Floats:
        """The fractions and then the context, as (rows, `Settings.observed`)."""
        return np.hstack([self.terrain, self.context]) if self.context.shape[1] else self.terrain

    def take(self, rows: Indices | Mask | slice) -> "Log":
        """Returns the given rows. Gaits and runs keep their codes, even if left with no rows."""
        return Log(
            self.terrain[rows],
            self.context[rows],
            Labels(self.gait.names, self.gait.codes[rows]),
            Labels(self.run.names, self.run.codes[rows]),
            self.propensity[rows],
            {name: values[rows] for name, values in self.outcomes.items()},
        )

    def compact(self) -> "Log":
        """Returns the same rows without the names of gaits and runs that have none."""
        return replace(
            self, gait=Labels.concatenate([self.gait]), run=Labels.concatenate([self.run])
        )

    def fingerprints(self) -> NDArray[np.uint32]:
        """Hashes each row, so that it is known in another file whatever the order or rounding."""
        hashes = np.zeros(len(self), np.uint32)
        for column in (*np.sort(self.terrain).T, *self.outcomes.values()):
            bits = np.nan_to_num(column).round(3).astype(np.float32).view(np.uint32)
            hashes = (hashes ^ (hashes >> 15)) * np.uint32(2654435761) + bits
        return hashes

    def digest(self) -> str:
        """Returns a SHA-256 of all that training reads."""
        digest = hashlib.sha256(repr((self.gait.names, tuple(self.outcomes))).encode())
        for column in (self.observations, self.gait.codes, self.run.codes, *self.outcomes.values()):
            for start in range(0, len(self), _CHUNK):
                digest.update(np.ascontiguousarray(column[start : start + _CHUNK]).data)
        return digest.hexdigest()


class Site(NamedTuple):
    """A sample from where the robot will work."""

    observations: Floats
    walks: Log | None = None
    """If the sample also has gaits and outcomes."""


def checked_log(
    terrain: Floats,
    gait: Labels,
    run: Labels | None,
    numbers: Mapping[str, Floats],
    settings: CostSettings,
    place: Callable[[int], str] = "row {}".format,
) -> Log:
    """Builds a log from the columns of any source, and refuses the first bad row by its `place`.

    `numbers` holds the outcomes, the context and `propensity`.
    """
    refuse = partial(_refuse, place)
    fractions, context = checked_observations(terrain, numbers, settings, place)

    def rows_of(names: list[str]) -> Mask:
        return np.array([name in names for name in gait.names], bool)[gait.codes]

    gait = _one_spelling(gait, settings.gaits)
    unnamed = [name for name in gait.names if not name or not name.isprintable()]
    refuse(rows_of(unnamed), "`gait` must be a name, in printable characters on one line")
    refuse(
        rows_of([name for name in gait.names if settings.gaits and name not in settings.gaits]),
        lambda row: f"the gait {gait.names[gait.codes[row]]!r} is not in `gaits`: add it there",
    )

    propensity = numbers.get("propensity", cost.constant(np.nan, len(terrain)))
    refuse((propensity <= 0) | (propensity > 1), "`propensity` must be above 0 and at most 1")
    outcomes = cost.complete(numbers, len(terrain), settings)
    for bad, problem in cost.faults(outcomes, settings):
        refuse(bad, problem)
    run = run or Labels(("",), np.zeros(len(terrain), np.intp))
    return Log(fractions, context, gait, run, propensity, outcomes)


def checked_observations(
    terrain: Floats,
    numbers: Mapping[str, Floats],
    settings: ObservationSettings,
    place: Callable[[int], str] = "row {}".format,
) -> tuple[Floats, Floats]:
    """Returns the normalised fractions and the context, and refuses the first bad row."""
    refuse = partial(_refuse, place)
    fractions, usable = normalise(terrain)
    with np.errstate(all="ignore"):
        total = terrain @ np.ones(terrain.shape[1])
    # A row is stored as whole ground, so it may miss its sum by rounding and no more.
    off = (abs(total - 1) > 0.101) & (abs(total - 100) > 10.1)
    if not usable.all():
        refuse(
            ~usable & ~(off & (total > 0) & np.isfinite(total) & ~(terrain < 0).any(1)),
            lambda row: f"bad terrain: {fault(terrain[row].tolist(), terrain.shape[1])}",
        )
    refuse(
        off,
        lambda row: (
            f"{' + '.join(settings.terrains)} is {total[row]:g}, not 1 or 100: "
            "correct the row, or list every class in `terrains`"
        ),
    )
    context = np.empty((len(terrain), len(settings.context)))
    for column, name in enumerate(settings.context):
        context[:, column] = numbers.get(name, np.nan)
        known = abs(context[:, column]) < LARGEST_MEASUREMENT
        refuse(~known, f"`{name}` is in `context`, and needs a number")
    return fractions, context


def _refuse(place: Callable[[int], str], bad: Mask, problem: str | Callable[[int], str]) -> None:
    if bad.any():
        row, others = int(bad.argmax()), int(bad.sum()) - 1
        more = f" (and {others:,} more)" if others else ""
        text = problem if isinstance(problem, str) else problem(row)
        raise DroGaitError(f"{place(row)}{more}: {text}")


def _one_spelling(gait: Labels, listed: Sequence[str] = ()) -> Labels:
    """`Trot` and `trot` are one gait, spelled as in `listed` or else as in most rows."""
    by_use = [gait.names[code] for code in np.bincount(gait.codes).argsort(kind="stable")]
    spelling = {column_name(name): name for name in (*by_use, *listed)}
    gait = Labels.coded([spelling[column_name(name)] for name in gait.names], gait.codes)
    if len(gait.names) > MAX_GAITS:
        raise DroGaitError(f"the log has {len(gait.names):,} gaits, and the limit is {MAX_GAITS}")
    return gait
