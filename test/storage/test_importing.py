import json

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from dro_gait import Settings
from dro_gait.files import EXAMPLE_LOG
from dro_gait.recording.segment import Segment
from dro_gait.storage.importing import store
from dro_gait.storage.records import Records, Run
from dro_gait.storage.sources import read_records

HEADER = "sand,gravel,mud,rock,gait,energy,tilt"


def test_a_log_survives_every_format_and_is_never_added_twice(run, tmp_path):
    rows = len(EXAMPLE_LOG.read_text().splitlines()) - 1
    original, source = read_records([EXAMPLE_LOG], Settings()).log, EXAMPLE_LOG
    for name in ("a.db", "b.parquet", "c.csv", "d.db"):
        assert f"Added {rows:,} rows" in run("import", source, "-o", name)[1]
        assert "Added 0 rows" in run("import", EXAMPLE_LOG, source, "-o", name)[1]
        log = read_records([source := tmp_path / name], Settings()).log
        assert (log.run.names, log.gait.codes.tolist()) == (
            original.run.names,
            original.gait.codes.tolist(),
        )
        np.testing.assert_allclose(log.terrain, original.terrain)
        np.testing.assert_equal(dict(log.outcomes), dict(original.outcomes))
        assert (log.propensity == original.propensity).all()


def test_a_table_that_has_grown_adds_its_new_rows_and_keeps_equal_ones(run, tmp_path):
    for rows, added in ((2, 2), (5, 3)):
        (tmp_path / f"{rows}.csv").write_text(HEADER + "\n1,0,0,0,trot,1,0.1" * rows)
        assert f"Added {added} rows" in run("import", f"{rows}.csv", "-o", "walks.db")[1]


def test_rows_that_say_nothing_of_falls_never_pass_for_steady_ones(run, tmp_path):
    (tmp_path / "~$bare.csv").write_text("terrain,gait,energy,run\nsand,trot,1,monday")
    assert run("import", "~$bare.csv", "-o", "walks.db")[0] == 0
    assert json.loads(run("inspect", "walks.db", "--json")[1])["gaits"]["trot"]["falls"] is None
    status, _, error = run("import", EXAMPLE_LOG, "-o", "walks.db")
    assert (status, "run monday has neither `tilt` nor `fell`" in error) == (1, True)


@pytest.mark.parametrize("output", ["walks.db", "walks.csv"])
def test_a_table_with_only_a_header_has_no_rows(run, tmp_path, output):
    (tmp_path / "empty.csv").write_text(HEADER)
    (tmp_path / "one.csv").write_text(HEADER + "\n1,0,0,0,trot,1,0.1")
    assert "0 rows" in run("inspect", "empty.csv")[1]
    assert "no rows to import" in run("import", "empty.csv", "-o", output)[2]
    assert "Added 1 rows" in run("import", "empty.csv", "one.csv", "-o", output)[1]


def test_parquet_as_people_save_it(tmp_path):
    columns = {
        " Gait": pa.array(["trot", None, "Trot "]).dictionary_encode(),
        **{name: [25, None, 25] for name in ("ROCK", "mud", "gravel", "sand")},
        "energy": ["1,5", "", "2"],
        "tilt": pa.array([0.25, np.nan, 0.5], pa.float32()),
        "fell": [False, None, True],
        "photos": [[1], [], [2]],
    }
    parquet.write_table(pa.table(columns), tmp_path / "walks.parquet")
    log = read_records([tmp_path / "walks.parquet"], Settings()).log
    assert (len(log.gait.names), log.terrain.tolist()) == (1, [[0.25] * 4] * 2)
    assert [log.outcomes[k].tolist() for k in ("energy", "tilt", "fell")] == [
        [1.5, 2],
        [0.25, 0.5],
        [0, 1],
    ]


def test_exported_text_stays_text_and_reads_back(run, tmp_path):
    (tmp_path / "in.csv").write_text(f"{HEADER},run\n1,0,0,0,=1+1,1,0.1,@home")
    run("import", "in.csv", "-o", "out.csv")
    assert "'@home,'=1+1," in (tmp_path / "out.csv").read_text()
    assert read_records([tmp_path / "out.csv"], Settings()).log.gait.names == ("=1+1",)


@pytest.mark.parametrize(
    ("columns", "cells", "output", "complaint"),
    [
        (
            "energy_source",
            "battery",
            "walks.db",
            "mix energy from 'battery' with energy from 'joints'",
        ),
        ("segment_length", "5", "walks.db", "segments of 5 m"),
        ("x", "1", "second.csv", "also a source"),
        ("x", "1", "first.csv", "lose its column `note`"),
        ("x", "1", "walks.xlsx", "ends in .db"),
    ],
)
def test_what_would_mix_or_lose_data_is_refused(run, tmp_path, columns, cells, output, complaint):
    (tmp_path / "first.csv").write_text(f"{HEADER},energy_source,note\n1,0,0,0,a,1,0.1,joints,hi")
    (tmp_path / "second.csv").write_text(f"{HEADER},{columns}\n1,0,0,0,a,2,0.1,{cells}")
    run("import", "first.csv", "-o", "walks.db")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, error = run("import", "second.csv", "-o", output)
    assert (status, complaint in error) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_run_with_a_wrong_mass_stands_out(run, tmp_path):
    runs = [("a", 12, 1.0), ("b", 12, 1.1), ("c", 1.2, 10.5)]
    rows = [f"1,0,0,0,trot,{energy},0.1,{name},{mass}" for name, mass, energy in runs]
    (tmp_path / "walks.csv").write_text("\n".join([f"{HEADER},run,mass", *rows]))
    run("import", "walks.csv", "-o", "walks.db")
    marked = [
        line for line in run("inspect", "walks.db")[1].splitlines() if "check its mass" in line
    ]
    assert [line.split()[:2] for line in marked] == [["c", "1.2"]]
    facts = json.loads(run("inspect", "walks.db", "--json")[1])
    assert [(r["run"], r["mass"], r["typical_energy"]) for r in facts["runs"]] == runs


def test_tilt_of_two_meanings_is_remarked_on_and_never_shares_a_run(tmp_path, run):
    settings = Settings()

    def rows(name, reference, count):
        outcomes = {"energy": 1.0, "tilt": 0.1}
        segments = [Segment(9 * n, 3, (1, 0, 0, 0), "trot", 1, outcomes) for n in range(count)]
        facts = Run("bag", 0, "go2", 12, "joints", settings.segment_length, reference)
        return Records.of(segments, name, facts, settings)

    for name, records in {
        "old.db": rows("a", "gravity", 2),
        "exported.csv": rows("b", None, 1),
        "again.db": rows("a", "slope", 5),
        "new.db": rows("c", "slope", 4),
    }.items():
        store(tmp_path / name, records, [records], settings)
    assert "gravity" not in run("import", "exported.csv", "-o", "old.db")[1]
    summary = run("import", "again.db", "-o", "old.db")[1]
    assert ("Added 0 rows" in summary, "with tilt measured from gravity" in summary) == (True, True)
    mixed = "3 older rows measure tilt from gravity, and 4 from the slope"
    assert mixed in run("import", "new.db", "-o", "old.db")[1]
    assert mixed in run("inspect", "old.db")[1]
    assert mixed in "".join(read_records([tmp_path / "old.db"], settings).remarks())


@pytest.mark.parametrize(("shifted", "kept"), [(2, 8), (6, 10)])
def test_training_leaves_out_the_rows_of_unusual_days_unless_they_are_most(tmp_path, shifted, kept):
    rows = [f"1,0,0,0,crawl,{1 + n},0.1,{'2.5' if n < shifted else ''}\n" for n in range(10)]
    (tmp_path / "t.csv").write_text("sand,gravel,mud,rock,gait,energy,tilt,shift\n" + "".join(rows))
    records = read_records([tmp_path / "t.csv"], Settings())
    assert len(records.log) == kept
    assert any("had adapted" in remark for remark in records.remarks()) == (kept < 10)
