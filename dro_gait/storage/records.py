"""All that a dataset holds: a log, what is known of its runs, and columns that training ignores."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.config.cost import CostSettings
from dro_gait.errors import DroGaitError
from dro_gait.recording.cost import constant
from dro_gait.recording.segment import Segment
from dro_gait.storage.log import Labels, Log, checked_log

TIMING = ("stamp", "duration")
ANNOTATIONS = ("distance", "shift")
"""Optional columns that are kept whether or not the cost uses them."""
_REPORTED = (None, "outcome", "cost")
"""With these sources the tilt came from the user, and no release of the recorder measured it."""


class Run(NamedTuple):
    """How one run was recorded. A field is None where a table does not say."""

    origin: str
    """`logger`, `bag`, `table` or `simulation`."""
    started: float | None = None
    robot: str | None = None
    mass: float | None = None
    energy_source: str | None = None
    segment_length: float | None = None
    tilt_reference: str | None = None
    """What tilt was measured against: `slope`, or `gravity` in datasets of format 1."""

    @property
    def tilt_from_gravity(self) -> bool:
        """Whether a hill counted as tilt. A table that was exported from format 1 does not say."""
        return self.tilt_reference != "slope" and (
            self.energy_source not in _REPORTED
            or (self.tilt_reference == "gravity" and self.energy_source is None)
        )


class Interruption(NamedTuple):
    """A segment that was open at a crash. Its end is unknown, so it is shown and not trained on."""

    stamp: float
    duration: float
    gait: str
    tilt: float

    @classmethod
    def of(cls, segment: Segment) -> "Interruption":
        """Keeps what is known so far of an unfinished segment."""
        return cls(segment.stamp, segment.duration, segment.gait, segment.outcomes["tilt"])

    def describe(self, run: str) -> str:
        """Returns a sentence that tells the user of this interruption in `run`."""
        return (
            f"Run {run} was interrupted, or is still being logged, {self.duration:.1f} s into "
            f"a segment of {self.gait} with a peak tilt of {self.tilt:.2f} rad"
        )


@dataclass(frozen=True)
class Records:
    """A log with its runs, its other columns, and what was lost while it was read."""

    log: Log
    extras: Mapping[str, Floats]
    """The numeric columns that are not in the log, such as `stamp`."""
    runs: Mapping[str, Run]
    interruptions: Mapping[str, Interruption] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, segments: Sequence[Segment], name: str, run: Run, settings: CostSettings
    ) -> "Records":
        """Builds the records of the run called `name` from its segments."""
        keys = dict.fromkeys(key for segment in segments for key in segment.outcomes)
        columns = {key: [s.outcomes.get(key) for s in segments] for key in keys}
        columns |= {key: [getattr(s, key) for s in segments] for key in (*TIMING, "propensity")}
        numbers = {key: np.array(values, np.float64) for key, values in columns.items()}
        terrain = np.reshape([s.terrain for s in segments], (-1, len(settings.terrains)))
        gaits, runs = Labels.of([s.gait for s in segments]), Labels.of([name] * len(segments))
        log = checked_log(terrain, gaits, runs, numbers, settings)
        return cls(log, extras_among(numbers, settings), {name: run})

    @classmethod
    def concatenate(cls, parts: Sequence["Records"]) -> "Records":
        """Joins records end to end. The first part to hold a run describes it."""
        keys = dict.fromkeys(key for part in parts for key in part.extras)
        return cls(
            Log.concatenate([part.log for part in parts]),
            {key: np.concatenate([part.column(key) for part in parts]) for key in keys},
            {name: run for part in parts[::-1] for name, run in part.runs.items()},
            {name: cut for part in parts for name, cut in part.interruptions.items()},
            sum((part.dropped for part in parts), Counter()),
            tuple(warning for part in parts for warning in part.warnings),
        )

    def remarks(self) -> Iterator[str]:
        """Yields a line for each thing that was lost, left out or measured in another way."""
        yield from (f"Warning: {warning}" for warning in self.warnings)
        yield from (cut.describe(run) for run, cut in self.interruptions.items())
        yield from (f"Dropped {n:,} ({why})" for why, n in self.dropped.most_common())
        yield from self.tilt_remarks()

    def tilt_remarks(self) -> Iterator[str]:
        """Yields a warning if these rows mix tilt from the slope with tilt from gravity."""
        if not len(self.log):
            return
        runs = [self.runs[name] for name in self.log.run.names]
        rows = np.bincount(self.log.run.codes, minlength=len(runs))
        old = rows @ np.array([run.tilt_from_gravity for run in runs], bool)
        new = rows @ np.array([run.tilt_reference == "slope" for run in runs], bool)
        if old and new:
            yield (
                f"Warning: {old:,} older rows measure tilt from gravity, and {new:,} from the "
                "slope. They agree on level ground, but a hill may be a fall in the older ones: "
                "if those runs had hills, import their bags into a new dataset"
            )

    def column(self, name: str) -> Floats:
        """Returns an outcome or an extra column, which is all NaN if these records lack it."""
        found = self.log.outcomes.get(name, self.extras.get(name))
        return constant(np.nan, len(self.log)) if found is None else found

    def numbers(self, settings: CostSettings) -> dict[str, Floats]:
        """Returns every numeric column, by name."""
        log = self.log
        observed = dict(zip(settings.observed, log.observations.T, strict=True))
        timing = {name: self.column(name) for name in TIMING}
        return {**timing, "propensity": log.propensity, **observed, **log.outcomes, **self.extras}

    def take(self, rows: Indices | Mask) -> "Records":
        """Returns the given rows, with all runs and remarks."""
        extras = {name: values[rows] for name, values in self.extras.items()}
        return replace(self, log=self.log.take(rows), extras=extras)


def extras_among(numbers: Mapping[str, Floats], settings: CostSettings) -> dict[str, Floats]:
    """Returns those of the columns that a `Log` does not hold."""
    used = ("propensity", *settings.observed, *settings.outcome_names)
    return {name: values for name, values in numbers.items() if name not in used}


def check_comparable(runs: Mapping[str, Run], settings: CostSettings, place: object) -> None:
    """Refuses runs whose costs were not measured alike, and over the same distance."""
    for length in {run.segment_length for run in runs.values()} - {None, settings.segment_length}:
        raise DroGaitError(
            f"{place} has segments of {length:g} m, not {settings.segment_length:g} m: "
            "set `segment_length`, or keep them in separate datasets"
        )
    if len(sources := sorted({run.energy_source or "" for run in runs.values()} - {""})) > 1:
        raise DroGaitError(
            f"{place} would mix energy from {sources[0]!r} with energy from {sources[1]!r}: "
            "match the `source` and `energy` settings, or keep them in separate datasets"
        )
