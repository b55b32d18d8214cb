import shutil
import sqlite3
import threading
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from dro_gait import DroGaitError, Settings
from dro_gait.recording.segment import Segment
from dro_gait.storage import dataset
from dro_gait.storage.dataset import Writer
from dro_gait.storage.records import Interruption, Records, Run

STORED = Path(__file__).parents[1] / "stored"


def write(path, rows=1, settings=None, gait="trot", **outcomes):
    settings, name = settings or Settings(), str(uuid.uuid4())
    run = Run("logger", 0.0, "", 12.0, "outcome", settings.segment_length)
    with closing(Writer(path, settings)) as writer:
        for row in range(rows):
            values = {"energy": row, "tilt": 0.1, **outcomes}
            segment = Segment(row, 1, (0.5, 0.25, 0.25, 0), gait, 0.5, values)
            writer.append(Records.of([segment], name, run, settings))
    return path


def read(path, settings):
    return dataset.read(path, settings).log


def test_each_writer_appends_a_run(tmp_path):
    path = write(write(tmp_path / "a.db", 2), 3, gait="crawl")
    log = read(path, Settings())
    assert log.outcomes["energy"].tolist() == [0, 1, 0, 1, 2]
    assert (len(log.run.names), log.gait.names) == (2, ("crawl", "trot"))
    assert dataset.count_rows(path) == 5


def test_classes_are_matched_by_name(tmp_path):
    log = read(write(tmp_path / "a.db"), Settings(terrains=("rock", "mud", "gravel", "sand")))
    assert log.terrain.tolist() == [[0, 0.25, 0.25, 0.5]]


def test_an_outcome_is_kept_for_a_later_cost(tmp_path):
    later = Settings(outcomes={"slip": {"weight": 1}})
    assert read(write(tmp_path / "a.db", slip=3), later).outcomes["slip"].tolist() == [3]


def test_names_stay_text(tmp_path):
    settings, gait = Settings(terrains=('a"b', "order", "wet grass", "x;--")), "'); DROP TABLE runs"
    log = read(write(tmp_path / "what? #1.db", 1, settings, gait), settings)
    assert (log.gait.names, log.terrain[0, 0]) == ((gait,), 0.5)


def test_reading_while_a_logger_writes_gives_whole_prefixes(tmp_path):
    path = write(tmp_path / "a.db", 0)
    writer = threading.Thread(target=write, args=(path, 60))
    writer.start()
    while writer.is_alive():
        energy = read(path, Settings()).outcomes["energy"].tolist()
        assert energy == list(range(len(energy)))
    assert dataset.count_rows(path) == 60


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (Settings(terrains=("grass", "ice")), "has the classes"),
        (Settings(segment_length=1), "segments of"),
    ],
)
def test_a_mismatch_is_refused_and_changes_nothing(tmp_path, settings, complaint):
    before = (path := write(tmp_path / "a.db")).read_bytes()
    for use in (Writer, read):
        with pytest.raises(DroGaitError, match=complaint):
            use(path, settings)
    assert path.read_bytes() == before


def test_foreign_and_newer_files_are_left_alone(tmp_path):
    (tmp_path / "text.db").write_text("sand,gravel\n" * 100)
    write(tmp_path / "newer.db")
    for name, sql in {
        "other.db": "CREATE TABLE t (x)",
        "newer.db": "PRAGMA user_version=99",
    }.items():
        with closing(sqlite3.connect(tmp_path / name)) as db:
            db.execute(sql)
    for name, complaint in {
        "text": "not a database",
        "other": "not a dro",
        "newer": "update",
    }.items():
        before = (path := tmp_path / f"{name}.db").read_bytes()
        with pytest.raises(DroGaitError, match=complaint):
            Writer(path, Settings())
        assert path.read_bytes() == before


def test_a_stored_version_1_dataset_opens_whole(tmp_path):
    path = Path(shutil.copy(STORED / "dataset_v1.db", tmp_path))
    log = read(path, Settings())
    assert log.terrain.tolist() == [[0.5, 0.25, 0.25, 0]] * 5
    assert log.outcomes["energy"].tolist() == [0, 1, 0, 1, 2]
    assert log.propensity.tolist() == [0.5] * 5
    assert (len(log.run.names), log.gait.names) == (2, ("crawl", "trot"))
    assert dataset.count_rows(write(path)) == 6


def test_format_1_is_migrated_by_a_writer_and_not_by_a_reader(tmp_path):
    path = Path(shutil.copy(STORED / "dataset_v1.db", tmp_path))
    before = dataset.read(path, Settings())
    assert path.read_bytes() == (STORED / "dataset_v1.db").read_bytes()
    assert [run.tilt_reference for run in before.runs.values()] == ["gravity"] * 2
    with pytest.raises(DroGaitError, match="segments of"):
        Writer(path, Settings(segment_length=1))
    assert path.read_bytes() == (STORED / "dataset_v1.db").read_bytes()

    Writer(path, Settings()).close()
    after = dataset.read(path, Settings())
    assert (after.runs, after.log.digest()) == (before.runs, before.log.digest())
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_stored_version_2_dataset_opens_whole():
    records = dataset.read(STORED / "dataset_v2.db", Settings())
    assert list(records.runs.values()) == [
        Run("bag", 10.0, "go2", 15.0, "joints", 1.6, "gravity"),
        Run("logger", 20.0, "go2", 15.0, "joints", 1.6, "slope"),
    ]
    assert records.log.terrain.tolist() == [[0.5, 0.25, 0.25, 0]] * 3
    assert records.log.outcomes["energy"].tolist() == [1, 2, 3]
    assert records.column("distance").tolist() == [1.6] * 3
    assert records.interruptions == {"new": (30.0, 0.5, "trot", 0.2)}
    assert "1 older rows measure tilt from gravity, and 2 from" in list(records.remarks())[-1]


@pytest.mark.parametrize("deleted", [False, True])
def test_a_writer_follows_the_path_and_not_the_file(tmp_path, deleted):
    settings, path = Settings(), tmp_path / "robot" / "a.db"
    segment = Segment(0, 1, (1, 0, 0, 0), "trot", 0.5, {"energy": 1, "tilt": 0.1})
    row = Records.of([segment], "run", Run("logger"), settings)
    with closing(Writer(path, settings)) as writer:
        writer.append(row)
        assert not writer.reopen_if_moved()
        shutil.rmtree(path.parent) if deleted else path.rename(tmp_path / "kept.db")
        writer.append(row)
        assert (dataset.count_rows(path), dataset.count_rows(tmp_path / "kept.db")) == (
            1,
            1 - deleted,
        )

        write(tmp_path / "other.db", settings=Settings(terrains=tuple("abcd"))).replace(path)
        with pytest.raises(dataset.StorageError, match=r"moved or deleted.*has the classes"):
            writer.append(row)
        path.unlink()
        assert writer.reopen_if_moved()
        writer.append(row)
    assert dataset.count_rows(path) == 1


def test_a_checkpoint_with_no_rows_is_stored_when_there_is_context(tmp_path):
    settings, cut = Settings(context=("slope",)), Interruption(1.0, 0.5, "trot", 0.1)
    empty = Records.of([], "run", Run("logger"), settings)
    with closing(Writer(tmp_path / "a.db", settings)) as writer:
        writer.append(replace(empty, interruptions={"run": cut}))
    assert dataset.read(tmp_path / "a.db", settings).interruptions == {"run": cut}
