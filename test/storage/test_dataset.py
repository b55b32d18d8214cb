import shutil
import sqlite3
import threading
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from dro_gait import DroGaitError, Settings
from dro_gait.recording.segment import Segment
from dro_gait.storage import dataset
from dro_gait.storage.dataset import Writer
from dro_gait.storage.records import Records, Run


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
    path = Path(shutil.copy(Path(__file__).parents[1] / "stored" / "dataset_v1.db", tmp_path))
    log = read(path, Settings())
    assert log.terrain.tolist() == [[0.5, 0.25, 0.25, 0]] * 5
    assert log.outcomes["energy"].tolist() == [0, 1, 0, 1, 2]
    assert log.propensity.tolist() == [0.5] * 5
    assert (len(log.run.names), log.gait.names) == (2, ("crawl", "trot"))
    assert dataset.count_rows(write(path)) == 6
