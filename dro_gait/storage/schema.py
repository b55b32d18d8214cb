"""The tables of a dataset in each format, and the migration from one format to the next."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from dro_gait.errors import DroGaitError
from dro_gait.storage.records import Interruption, Run

APPLICATION_ID = int.from_bytes(b"DROG", "big")
FORMAT_VERSION = 2
_TABLES = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE terrains (position INTEGER PRIMARY KEY, name TEXT NOT NULL)",
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY, uuid TEXT NOT NULL UNIQUE, origin TEXT NOT NULL, started REAL,
        robot TEXT, mass REAL, energy_source TEXT, segment_length REAL, tilt_reference TEXT)""",
    """CREATE TABLE segments (
        id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, stamp REAL, duration REAL,
        gait TEXT NOT NULL, propensity REAL)""",
    """CREATE TABLE interruptions (
        run INTEGER PRIMARY KEY REFERENCES runs, stamp REAL, duration REAL, gait TEXT,
        tilt REAL)""",
)
_TILT_REFERENCE_IN_FORMAT_1 = "CASE origin WHEN 'table' THEN NULL ELSE 'gravity' END"


def create(db: sqlite3.Connection, classes: Sequence[str]) -> None:
    """Creates the tables of the current format in an empty database."""
    for statement in _TABLES:
        db.execute(statement)
    db.executemany("INSERT INTO terrains VALUES (?, ?)", enumerate(classes))
    add_columns(db, classes)


def migrate(db: sqlite3.Connection) -> None:
    """Brings a dataset to the current format, within the caller's transaction."""
    if _version(db) == 1:
        db.execute("ALTER TABLE runs ADD COLUMN tilt_reference TEXT")
        db.execute(f"UPDATE runs SET tilt_reference = {_TILT_REFERENCE_IN_FORMAT_1}")
        db.execute("PRAGMA user_version = 2")


def terrains(db: sqlite3.Connection, path: Path) -> list[str]:
    """Returns the dataset's classes. Refuses another program's file, or a later release's."""
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise DroGaitError(f"{path} is not a dro_gait dataset: name another file")
    if not 1 <= (version := _version(db)) <= FORMAT_VERSION:
        raise DroGaitError(f"{path} has format version {version}: update dro_gait")
    return [name for (name,) in db.execute("SELECT name FROM terrains ORDER BY position")]


def runs(db: sqlite3.Connection) -> dict[str, Run]:
    """Returns each run by name, as it would be after `migrate`."""
    derived = {"tilt_reference": _TILT_REFERENCE_IN_FORMAT_1} if _version(db) == 1 else {}
    fields = ", ".join(derived.get(name, name) for name in Run._fields)
    rows = db.execute(f"SELECT uuid, {fields} FROM runs ORDER BY id")
    return {name: Run(*rest) for name, *rest in rows}


def interruptions(db: sqlite3.Connection) -> dict[str, Interruption]:
    """Returns the segment that each unfinished run had open, by the run's name."""
    query = "SELECT uuid, stamp, duration, gait, tilt FROM interruptions JOIN runs ON run = id"
    return {name: Interruption(*rest) for name, *rest in db.execute(query)}


def columns(db: sqlite3.Connection) -> list[str]:
    """Returns the names of the columns of `segments`."""
    return [row[1] for row in db.execute("PRAGMA table_info(segments)")]


def add_columns(db: sqlite3.Connection, names: Sequence[str]) -> None:
    """Adds to `segments` a numeric column for each of `names` that it lacks."""
    present = columns(db)
    for name in dict.fromkeys(names):
        if name not in present:
            db.execute(f"ALTER TABLE segments ADD COLUMN {identifiers([name])} REAL")


def identifiers(names: Sequence[str]) -> str:
    """Quotes users' names as a list of SQL identifiers."""
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
