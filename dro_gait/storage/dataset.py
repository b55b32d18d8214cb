"""The SQLite dataset: appended to by loggers and imports, and read meanwhile by the trainer."""

import itertools
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from dro_gait.config import column_name
from dro_gait.config.cost import CostSettings
from dro_gait.errors import DroGaitError, describe
from dro_gait.files import check_writable, make_writable_folder
from dro_gait.storage import schema
from dro_gait.storage.log import Labels, checked_log
from dro_gait.storage.records import ANNOTATIONS, Records, Run, check_comparable, extras_among

_ROWS_PER_READ = 20_000
"""A reader holds writers off, so it lets go well within the second that a logger waits."""
_ADD_RUN = """INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (uuid)
    DO UPDATE SET energy_source = coalesce(energy_source, excluded.energy_source),
        tilt_reference = coalesce(tilt_reference, excluded.tilt_reference)"""


class StorageError(DroGaitError):
    """The dataset cannot be used for now, as when it is locked or the disk is full."""


class Writer:
    """Appends to a dataset, which it creates or brings to the current format if need be.

    `patience` is how many seconds it waits for another program to release the file.
    """

    def __init__(self, path: Path, settings: CostSettings, patience: float = 1.0) -> None:
        if path.suffix != ".db":
            raise DroGaitError(f"the dataset {path} needs a name that ends in .db")
        self.path, self._settings, self._patience = path, settings, patience
        self._open()

    def append(self, records: Records) -> None:
        """Stores all of `records` or, with an error, none.

        On return the rows are on disk, in the `.db` file that is now at `path`. Each run's
        interruption replaces its last.
        """
        self.reopen_if_moved()
        log, numbers = records.log, records.numbers(self._settings)
        names = ["run", "gait", *numbers]
        with _transaction(self._db, self.path):
            ids = self._add_runs(records.runs)
            for name, number in ids.items():
                self._db.execute("DELETE FROM interruptions WHERE run = ?", (number,))
                if cut := records.interruptions.get(name):
                    self._db.execute("INSERT INTO interruptions VALUES (?,?,?,?,?)", (number, *cut))
            schema.add_columns(self._db, list(numbers))
            # SQLite stores NaN as NULL.
            self._db.executemany(
                f"INSERT INTO segments ({schema.identifiers(names)}) "
                f"VALUES ({', '.join('?' * len(names))})",
                zip(
                    (ids[log.run.names[code]] for code in log.run.codes),
                    (log.gait.names[code] for code in log.gait.codes),
                    *(map(float, column) for column in numbers.values()),
                    strict=True,
                ),
            )

    def reopen_if_moved(self) -> bool:
        """Opens `path` anew if the open file was moved, replaced or deleted, and says if it was.

        Raises `StorageError` for as long as `path` cannot take this writer's rows.
        """
        with suppress(OSError):
            if os.path.samestat(self.path.stat(), self._file):
                return False
        stale = self._db
        try:
            self._open()
        except (DroGaitError, OSError) as error:
            raise StorageError(f"the dataset was moved or deleted, and {describe(error)}") from None
        stale.close()
        return True

    def close(self) -> None:
        """Releases the file."""
        self._db.close()

    def _open(self) -> None:
        path, settings = self.path, self._settings
        make_writable_folder(path.parent)
        check_writable(path)
        with _explained(path), ExitStack() as on_failure:
            db = sqlite3.connect(path, timeout=self._patience, isolation_level=None)
            on_failure.callback(db.close)
            db.execute("PRAGMA synchronous = EXTRA")
            with _transaction(db, path):
                if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    schema.create(db, settings.terrains)
                    schema.add_columns(db, settings.outcome_names)
                _check(db, path, settings)
                schema.migrate(db)
                self.runs, self.interruptions = schema.runs(db), schema.interruptions(db)
                """Those that the file held when it was opened."""
            # Never a write-ahead log, which keeps rows out of the file that people copy.
            db.execute("PRAGMA journal_mode = DELETE")
            self._file: os.stat_result = path.stat()
            self._db: sqlite3.Connection = db
            on_failure.pop_all()

    def _add_runs(self, runs: Mapping[str, Run]) -> dict[str, int]:
        ids = {}
        for name, run in runs.items():
            query = "SELECT id FROM runs WHERE uuid = ?"
            self._db.execute(_ADD_RUN, (name, *run))
            (ids[name],) = self._db.execute(query, (name,)).fetchone()
        kinds = self._db.execute("SELECT DISTINCT energy_source, segment_length FROM runs")
        stored = {str(kind): Run("", None, None, None, *kind) for kind in kinds}
        check_comparable(stored, self._settings, self.path)
        return ids


def count_rows(path: Path) -> int:
    """Returns the number of rows, which is 0 until a logger has created the dataset."""
    if not path.exists():
        return 0
    with _opened(path, patience=0.05) as db:
        return int(db.execute("SELECT max(id) FROM segments").fetchone()[0] or 0)


def layout(path: Path) -> dict[str, object]:
    """Returns the settings that a dataset fixes, as parameters."""
    with _opened(path, patience=10.0) as db:
        terrains = schema.terrains(db, path)
        lengths = {run.segment_length for run in schema.runs(db).values()} - {None}
    return {"terrains": terrains, "segment_length": min(filter(None, lengths), default=None)}


def read(path: Path, settings: CostSettings, *, extras: bool = True) -> Records:
    """Reads a dataset of any format, and leaves the file as it is.

    Without `extras`, columns that neither training nor evaluation uses are left out.
    """
    with _opened(path, patience=10.0) as db:
        _check(db, path, settings)
        wanted = (
            "propensity",
            "duration",
            *ANNOTATIONS,
            *settings.outcome_names,
            *settings.context,
        )
        fixed = ("id", "run", "gait", *settings.terrains)
        numeric = [n for n in schema.columns(db) if n in wanted or (extras and n not in fixed)]
        try:
            gait, ids, run, *values = _segments(db, ["run", *settings.terrains, *numeric])
        except ValueError as error:
            raise DroGaitError(f"{path} has text where a number belongs: {error}") from None
        uuids = dict(db.execute("SELECT id, uuid FROM runs"))
        runs, cuts = schema.runs(db), schema.interruptions(db)
    run = Labels.of(run.astype(np.intp))
    names = [uuids.get(int(number), number) for number in run.names]
    run = Labels.coded(names, run.codes)
    terrain = np.array([values.pop(0) for _ in settings.terrains]).T
    numbers = dict(zip(map(column_name, numeric), values, strict=True))
    log = checked_log(
        terrain, gait, run, numbers, settings, lambda r: f"{path}, segment {ids[r]:.0f}"
    )
    return Records(
        log, extras_among(numbers, settings), dict.fromkeys(names, Run("table")) | runs, cuts
    )


def _segments(db: sqlite3.Connection, names: Sequence[str]) -> list[Any]:
    """Reads the gaits, the ids and the named columns of the rows that are there at the start."""
    extent = "SELECT (SELECT count(*) FROM segments), (SELECT max(id) FROM segments)"
    most, last_id = db.execute(extent).fetchone()
    query = f"""SELECT gait, {schema.identifiers(["id", *names])} FROM segments
        WHERE id > ? AND id <= ? ORDER BY id LIMIT {_ROWS_PER_READ}"""
    columns, codes = [np.empty(most) for _ in range(1 + len(names))], np.empty(most, np.intp)
    fields = np.dtype([("", object)] + [("", np.float64)] * len(columns))
    gaits: defaultdict[object, int] = defaultdict(itertools.count().__next__)
    done, after = 0, 0.0
    while len(block := np.array(db.execute(query, (after, last_id)).fetchall(), fields)):
        rows = slice(done, done := done + len(block))
        codes[rows] = [gaits[name] for name in block["f0"]]
        for number, column in enumerate(columns, 1):
            column[rows] = block[f"f{number}"]
        after = float(columns[0][done - 1])
    return [Labels.coded(list(map(str, gaits)), codes[:done]), *(part[:done] for part in columns)]


@contextmanager
def _opened(path: Path, patience: float) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise DroGaitError(f"there is no dataset at {path}: run the logger, or check the path")
    # Writable where possible, or SQLite could not undo the half-written row of a killed logger.
    uri = f"{path.absolute().as_uri()}?mode=rw"
    with _explained(path), closing(sqlite3.connect(uri, uri=True, timeout=patience)) as db:
        yield db


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise StorageError(f"cannot use the dataset {path}: {error}") from None


@contextmanager
def _transaction(db: sqlite3.Connection, path: Path) -> Iterator[None]:
    with _explained(path), db:
        db.execute("BEGIN IMMEDIATE")
        yield


def _check(db: sqlite3.Connection, path: Path, settings: CostSettings) -> None:
    if set(terrains := schema.terrains(db, path)) != set(settings.terrains):
        raise DroGaitError(
            f"{path} has the classes {', '.join(terrains)}, not {', '.join(settings.terrains)}: "
            "set `terrains`, or name another dataset"
        )
    check_comparable(schema.runs(db), settings, path)
