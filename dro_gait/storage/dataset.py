"""The SQLite dataset: appended to by loggers and imports, and read meanwhile by the trainer."""

import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dro_gait.config import Settings, column_name
from dro_gait.errors import DroGaitError
from dro_gait.storage.log import Labels, checked_log
from dro_gait.storage.records import Interruption, Records, Run, check_comparable, extras_among

APPLICATION_ID = int.from_bytes(b"DROG", "big")
FORMAT_VERSION = 1
_ROWS_PER_READ = 20_000
"""A reader holds writers off, so it lets go after this many rows."""
_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE terrains (position INTEGER PRIMARY KEY, name TEXT NOT NULL)",
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY, uuid TEXT NOT NULL UNIQUE, origin TEXT NOT NULL, started REAL,
        robot TEXT, mass REAL, energy_source TEXT, segment_length REAL)""",
    """CREATE TABLE segments (
        id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, stamp REAL, duration REAL,
        gait TEXT NOT NULL, propensity REAL)""",
    """CREATE TABLE interruptions (
        run INTEGER PRIMARY KEY REFERENCES runs, stamp REAL, duration REAL, gait TEXT,
        tilt REAL)""",
)
_ADD_RUN = """INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (uuid)
    DO UPDATE SET energy_source = coalesce(energy_source, excluded.energy_source)"""


class StorageError(DroGaitError):
    """The file is locked, the disk is full, or the like. It may pass."""


class Writer:
    """When `append` returns, the rows are on disk and in the `.db` file itself."""

    def __init__(self, path: Path, settings: Settings, patience: float = 1.0) -> None:
        self.path, self._settings = path, settings
        if path.suffix != ".db":
            raise DroGaitError(f"the dataset {path} needs a name that ends in .db")
        path.parent.mkdir(parents=True, exist_ok=True)
        with _explained(path):
            self._db = sqlite3.connect(path, timeout=patience, isolation_level=None)
            self._db.execute("PRAGMA synchronous = EXTRA")
        with self._transaction():
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    self._db.execute(statement)
                classes = enumerate(settings.terrains)
                self._db.executemany("INSERT INTO terrains VALUES (?, ?)", classes)
                self._add_columns([*settings.terrains, *settings.outcome_names])
            _check(self._db, path, settings)
            self.runs, self.interruptions = _runs(self._db), _interruptions(self._db)
            """Those that the file held when it was opened."""
        with _explained(path):
            # Never a write-ahead log, which keeps rows out of the file that people copy.
            self._db.execute("PRAGMA journal_mode = DELETE")

    def append(self, records: Records) -> None:
        """All of `records` or, with an error, none. Each run's interruption replaces its last."""
        log, numbers = records.log, records.numbers(self._settings)
        names = ["run", "gait", *numbers]
        with self._transaction():
            ids = self._add_runs(records.runs)
            for name, number in ids.items():
                self._db.execute("DELETE FROM interruptions WHERE run = ?", (number,))
                if cut := records.interruptions.get(name):
                    self._db.execute("INSERT INTO interruptions VALUES (?,?,?,?,?)", (number, *cut))
            self._add_columns(list(numbers))
            # SQLite stores NaN as NULL.
            self._db.executemany(
                f"INSERT INTO segments ({_listed(names)}) VALUES ({', '.join('?' * len(names))})",
                zip(
                    (ids[log.run.names[code]] for code in log.run.codes),
                    (log.gait.names[code] for code in log.gait.codes),
                    *(map(float, column) for column in numbers.values()),
                    strict=True,
                ),
            )

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with _explained(self.path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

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

    def _add_columns(self, names: Sequence[str]) -> None:
        present = _columns(self._db)
        for name in names:
            if name not in present:
                self._db.execute(f"ALTER TABLE segments ADD COLUMN {_listed([name])} REAL")


def count_rows(path: Path) -> int:
    """0 until a logger has created the dataset."""
    if not path.exists():
        return 0
    with _opened(path, patience=0.05) as db:
        return int(db.execute("SELECT max(id) FROM segments").fetchone()[0] or 0)


def layout(path: Path) -> dict[str, object]:
    """The settings that a dataset fixes."""
    with _opened(path, patience=10.0) as db:
        terrains = _terrains(db, path)
        lengths = {run.segment_length for run in _runs(db).values()} - {None}
    return {"terrains": terrains, "segment_length": min(filter(None, lengths), default=None)}


def read(path: Path, settings: Settings, *, extras: bool = True) -> Records:
    with _opened(path, patience=10.0) as db:
        _check(db, path, settings)
        wanted = ("propensity", *settings.outcome_names, *settings.context)
        fixed = ("id", "run", "gait", *settings.terrains)
        numeric = [n for n in _columns(db) if n in wanted or (extras and n not in fixed)]
        try:
            gait, ids, run, *values = _segments(db, ["run", *settings.terrains, *numeric])
        except ValueError as error:
            raise DroGaitError(f"{path} has text where a number belongs: {error}") from None
        uuids, runs, cuts = (
            dict(db.execute("SELECT id, uuid FROM runs")),
            _runs(db),
            _interruptions(db),
        )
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
    """The gaits, the ids and the named columns, of the rows that are there at the start."""
    extent = "SELECT (SELECT count(*) FROM segments), (SELECT max(id) FROM segments)"
    most, last_id = db.execute(extent).fetchone()
    query = f"""SELECT gait, {_listed(["id", *names])} FROM segments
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


def _terrains(db: sqlite3.Connection, path: Path) -> list[str]:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise DroGaitError(f"{path} is not a dro_gait dataset: name another file")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) != FORMAT_VERSION:
        raise DroGaitError(f"{path} has format version {version}: update dro_gait")
    return [name for (name,) in db.execute("SELECT name FROM terrains ORDER BY position")]


def _check(db: sqlite3.Connection, path: Path, settings: Settings) -> None:
    if set(terrains := _terrains(db, path)) != set(settings.terrains):
        raise DroGaitError(
            f"{path} has the classes {', '.join(terrains)}, not {', '.join(settings.terrains)}: "
            "set `terrains`, or name another dataset"
        )
    check_comparable(_runs(db), settings, path)


def _runs(db: sqlite3.Connection) -> dict[str, Run]:
    query = f"SELECT uuid, {', '.join(Run._fields)} FROM runs ORDER BY id"
    return {name: Run(*rest) for name, *rest in db.execute(query)}


def _interruptions(db: sqlite3.Connection) -> dict[str, Interruption]:
    query = "SELECT uuid, stamp, duration, gait, tilt FROM interruptions JOIN runs ON run = id"
    return {name: Interruption(*rest) for name, *rest in db.execute(query)}


def _columns(db: sqlite3.Connection) -> list[str]:
    return [row[1] for row in db.execute("PRAGMA table_info(segments)")]


def _listed(names: Sequence[str]) -> str:
    """Users' names as SQL identifiers."""
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)
