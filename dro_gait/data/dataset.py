"""The SQLite dataset: appended to by loggers, and read meanwhile by the trainer."""

import sqlite3
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dro_gait.config import Settings
from dro_gait.data.log import Labels, Log, checked_log
from dro_gait.errors import DroGaitError

APPLICATION_ID = int.from_bytes(b"DROG", "big")
FORMAT_VERSION = 1
_ROWS_PER_READ = 20_000
"""A reader holds writers off, so it lets go after this many rows."""
_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE terrains (position INTEGER PRIMARY KEY, name TEXT NOT NULL)",
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY, uuid TEXT NOT NULL UNIQUE, started REAL NOT NULL, robot TEXT,
        mass REAL, energy_source TEXT, segment_length REAL)""",
    """CREATE TABLE segments (
        id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, stamp REAL, duration REAL,
        gait TEXT NOT NULL, propensity REAL)""",
)


@dataclass(frozen=True)
class Segment:
    stamp: float
    """When it began, in seconds on the ROS clock."""
    duration: float
    terrain: tuple[float, ...]
    gait: str
    propensity: float | None
    outcomes: Mapping[str, float]
    """And any context."""


class Writer:
    """Appends one run. When `append` returns, the rows are on disk and in the `.db` file itself."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.run = str(uuid.uuid4())
        self._settings = settings
        self._started = time.time()
        if path.suffix != ".db":
            raise DroGaitError(f"the dataset {path} needs a name that ends in .db")
        path.parent.mkdir(parents=True, exist_ok=True)
        with _explained(path):
            self._db = sqlite3.connect(path, timeout=1.0, isolation_level=None)
            self._db.execute("PRAGMA synchronous = EXTRA")
        with self._transaction():
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    self._db.execute(statement)
                self._db.executemany(
                    "INSERT INTO terrains VALUES (?, ?)", enumerate(settings.terrains)
                )
                self._add_columns([*settings.terrains, *settings.outcome_names])
            _check(self._db, path, settings)
        with _explained(path):
            # Never a write-ahead log, which keeps rows out of the file that people copy.
            self._db.execute("PRAGMA journal_mode = DELETE")

    def append(self, segments: Sequence[Segment], source: str) -> None:
        """All of `segments` or, with an error, none. `source` is where their energy comes from."""
        settings = self._settings
        outcomes = list(dict.fromkeys(name for segment in segments for name in segment.outcomes))
        names = ["run", "stamp", "duration", "gait", "propensity", *settings.terrains, *outcomes]
        with self._transaction():
            self._add_columns(outcomes)
            self._db.execute(
                "INSERT OR IGNORE INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (
                    self.run,
                    self._started,
                    settings.robot,
                    settings.mass,
                    source,
                    settings.segment_length,
                ),
            )
            (run,) = self._db.execute("SELECT id FROM runs WHERE uuid = ?", (self.run,)).fetchone()
            self._db.executemany(
                f"INSERT INTO segments ({_listed(names)}) VALUES ({', '.join('?' * len(names))})",
                [
                    (
                        run,
                        s.stamp,
                        s.duration,
                        s.gait,
                        s.propensity,
                        *s.terrain,
                        *map(s.outcomes.get, outcomes),
                    )
                    for s in segments
                ],
            )

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with _explained(self.path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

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


def read(path: Path, settings: Settings) -> Log:
    with _opened(path, patience=10.0) as db:
        _check(db, path, settings)
        present = _columns(db)
        wanted = ("propensity", *settings.outcome_names, *settings.context)
        numeric = [name for name in wanted if name in present]
        columns = _listed(["gait", "id", "run", *settings.terrains, *numeric])
        query = f"SELECT {columns} FROM segments WHERE id > ? ORDER BY id LIMIT {_ROWS_PER_READ}"
        blocks = [np.empty((0, 2 + len(settings.terrains) + len(numeric)))]
        gaits = [Labels.of([])]
        last = 0
        while rows := db.execute(query, (last,)).fetchall():
            gaits.append(Labels.of([row[0] for row in rows]))
            try:
                blocks.append(np.array([row[1:] for row in rows], np.float64))
            except ValueError as error:
                raise DroGaitError(f"{path} has text where a number belongs: {error}") from None
            last = rows[-1][1]
        uuids = dict(db.execute("SELECT id, uuid FROM runs"))
    ids, run, *values = np.concatenate(blocks).T
    classes = len(settings.terrains)
    runs, codes = np.unique(run, return_inverse=True)
    return checked_log(
        np.column_stack(values[:classes]),
        Labels.concatenate(gaits),
        Labels.coded([uuids.get(number, str(number)) for number in runs], codes),
        dict(zip(numeric, values[classes:], strict=True)),
        settings,
        lambda row: f"{path}, segment {ids[row]:.0f}",
    )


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
        raise DroGaitError(f"cannot use the dataset {path}: {error}") from None


def _check(db: sqlite3.Connection, path: Path, settings: Settings) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise DroGaitError(f"{path} is not a dro_gait dataset: name another file")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) != FORMAT_VERSION:
        raise DroGaitError(f"{path} has format version {version}: update dro_gait")
    terrains = [name for (name,) in db.execute("SELECT name FROM terrains ORDER BY position")]
    if set(terrains) != set(settings.terrains):
        raise DroGaitError(
            f"{path} has the classes {', '.join(terrains)}, not {', '.join(settings.terrains)}: "
            "set `terrains`, or name another dataset"
        )
    query = "SELECT segment_length FROM runs WHERE segment_length != ?"
    if other := db.execute(query, (settings.segment_length,)).fetchone():
        raise DroGaitError(
            f"{path} has segments of {other[0]:g} m, not {settings.segment_length:g} m: "
            "set `segment_length`, or name another dataset"
        )


def _columns(db: sqlite3.Connection) -> set[str]:
    return {row[1] for row in db.execute("PRAGMA table_info(segments)")}


def _listed(names: Sequence[str]) -> str:
    """Users' names as SQL identifiers."""
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)
