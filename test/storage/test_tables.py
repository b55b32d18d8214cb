import io
import zipfile
from datetime import datetime, timezone

import numpy as np
import pytest
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from dro_gait import DroGaitError, Settings
from dro_gait.files import EXAMPLE_LOG
from dro_gait.outcomes.terms import cost_terms
from dro_gait.storage import dataset
from dro_gait.storage.importing import store
from dro_gait.storage.sources import read_each, read_observations, read_records, read_site
from dro_gait.storage.tables.headers import read_small_csv
from dro_gait.storage.tables.table import Table
from dro_gait.terrain.context import NO_CONTEXT

CLEAN = """\
sand,gravel,mud,rock,gait,energy,tilt,fell
0.5,0.5,0,0,trot,1.25,0.1,0
0,0.25,0.75,0,crawl,2.5,0.2,1
0,0,0,1,trot,3.5,0.7,0
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "walks.csv").write_bytes(text.encode())
        return read_records([tmp_path / "walks.csv"], Settings(**settings)).log

    return read


def total_cost(log, outcomes=()):
    terms = cost_terms(log, NO_CONTEXT, Settings(outcomes={"tilt.penalty": 20, **dict(outcomes)}))
    return np.nan_to_num(terms.walking_costs()) + terms.penalties()


def test_a_clean_table(read):
    log = read(CLEAN)
    assert log.terrain[1].tolist() == [0, 0.25, 0.75, 0]
    assert [log.gait.names[code] for code in log.gait.codes] == ["trot", "crawl", "trot"]
    assert total_cost(log).tolist() == [1.25, 22.5, 23.5]
    assert np.isnan(log.propensity).all()


VARIANTS = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas beside whole numbers": "energy;tilt;gait;fell;rock;mud;gravel;sand\n"
    "1,25;0,1;trot;0;0;0,0;0,5;0,5\n2,5;0,2;crawl;1;0;0,75;0,25;0\n3,5;0,7;trot;0;1;0;0;0",
    "no final newline": CLEAN.rstrip(),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Walks, March\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n0,0.25", "\n\n,,,,,,,\n0,0.25") + "\n\n",
    "capitals": CLEAN.replace("sand", "Sand").replace("gait", "GAIT"),
    "extra column": CLEAN.replace("\n", ',"a, b"\n'),
    "percentages": CLEAN.replace("0.5,0.5", "50,50").replace("0.25,0.75", "25%,75%"),
    "truth values": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",\n"),
    "column order": "\n".join(",".join(row.split(",")[::-1]) for row in CLEAN.splitlines()),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_as_people_save_it_gives_the_same_log(read, name):
    assert read(VARIANTS[name]).digest() == read(CLEAN).digest()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("rock", "stone", "no column for rock"),
        ("energy", "power", "needs a column for `cost`, or for energy"),
        ("tilt", "Peak tilt (rad)", "needs a column for `cost`, or for tilt"),
        ("fell", "Tilt", "two columns named `tilt`"),
        ("2.5", "high", "row 3: `energy` is 'high'"),
        ("2.5", '"2,500"', "one decimal mark"),
        ("1.25", "", "row 2: there is neither `energy` nor `cost`"),
        ("1.25", "inf", "row 2: `energy` is infinite"),
        ("0.75", "-0.75", "row 3: bad terrain: negative"),
        ("0.75", "0.25", "row 3: .* is 0.5, not 1 or 100"),
        ("0.7,", "40,", "row 4: `tilt` is over π"),
        ("crawl", "", "row 3: `gait` must be a name"),
        ("0.2,1", "0.2,1,9", "row 3: 9 cells"),
    ],
)
def test_a_mistake_is_named_with_its_row(read, old, new, complaint):
    with pytest.raises(DroGaitError, match=complaint):
        read(CLEAN.replace(old, new))


def test_a_table_needs_no_tilt(read):
    log = read("terrain,gait,energy,fell\nsand,trot,1.5,0\nmud,trot,2.5,1")
    assert np.isnan(log.outcomes["tilt"]).all()
    assert total_cost(log).tolist() == [1.5, 22.5]


def test_a_fall_counts_even_without_its_measurements(read):
    log = read(CLEAN.replace("2.5,0.2,1", ",,1"))
    assert total_cost(log)[1] == 20


def test_outcomes_of_the_users_own(read):
    outcomes = {"slip": {"weight": 2}, "heat": {"limit": 80, "penalty": 5}}
    log = read(
        "sand,gravel,mud,rock,gait,energy,tilt,slip,heat\n1,0,0,0,a,1,0,0.5,80", outcomes=outcomes
    )
    assert total_cost(log, outcomes).tolist() == [7]


@pytest.mark.parametrize("spelling", ["Trot", "trot.", "ｔｒｏｔ"])
def test_spellings_of_a_gait_are_one_gait(read, spelling):
    assert read(CLEAN + f"1,0,0,0,{spelling},1,0.1,0").gait.names == ("crawl", "trot")


def test_too_many_gaits_are_refused(read):
    with pytest.raises(DroGaitError, match="limit is 32"):
        read(CLEAN + "".join(f"1,0,0,0,g{i},1,0.1,0\n" for i in range(31)))


@pytest.fixture
def records(tmp_path):
    def records(text, **settings):
        (tmp_path / "walks.csv").write_text(text)
        return read_records([tmp_path / "walks.csv"], Settings(**settings))

    return records


def with_column(name, *cells):
    return "".join(f"{a},{b}\n" for a, b in zip(CLEAN.splitlines(), (name, *cells), strict=True))


@pytest.mark.parametrize("name", ["fall", "Fell over", "FALLEN"])
def test_another_word_for_a_fall_is_read(read, name):
    assert read(CLEAN.replace("fell", name)).outcomes["fell"].tolist() == [0, 1, 0]


@pytest.mark.parametrize("name", ["Fell?", "no_fall", "robot tipped", "felll"])
def test_a_column_that_may_hold_the_falls_is_refused_by_name(read, name):
    with pytest.raises(DroGaitError, match=r"has a column `.*` and no `fell`"):
        read(CLEAN.replace("fell", name))


def test_an_open_quote_is_refused_and_a_note_on_two_lines_is_not(read):
    assert len(read(with_column("notes", '"two\nlines"', '6" rock', ""))) == 3
    for last in ("x", '"also open'):
        with pytest.raises(DroGaitError, match="row 3 has a broken quote"):
            read(with_column("notes", "x", '"open', last))


def test_ignored_columns_are_listed(records):
    text = with_column("notes,fall_height", "a,0.3", "b,0", "c,0").replace("fell", "rainfall")
    (remark,) = records(text).remarks()
    assert remark.endswith("walks.csv: rainfall, notes, fall_height")
    assert not list(records(CLEAN).remarks())


def test_dates_become_seconds(records, tmp_path):
    ten = datetime(2026, 3, 4, 10, tzinfo=timezone.utc).timestamp()
    text = with_column("stamp", "2026-03-04T10:00:00Z", "2026-03-04 10:00:01.5", "")
    np.testing.assert_equal(records(text).column("stamp") - ten, [0, 1.5, np.nan])
    text = with_column("stamp", "2026-03-04T12:00:00+02:00", "2026-03-04", "2026-03-04T10:01")
    assert (records(text).column("stamp") - ten).tolist() == [0, -36_000, 60]
    parquet.write_table(
        arrow_csv.read_csv(io.BytesIO(text.replace("+02:00", "").encode())), tmp_path / "a.parquet"
    )
    assert read_records([tmp_path / "a.parquet"], Settings()).column("stamp")[2] == ten + 60


def test_an_ambiguous_date_is_reported_and_never_overwritten(records, run):
    text = with_column("stamp", *["03/04/2026 10:00"] * 3)
    (remark,) = records(text).remarks()
    assert "row 2: `stamp` is '03/04/2026 10:00'" in remark
    assert "would lose the column" in run("import", EXAMPLE_LOG, "-o", "walks.csv")[2]


def test_a_run_that_is_named_once_holds_until_the_next(read):
    run = read(with_column("run", "b", "", "a")).run
    assert (run.names, run.codes.tolist()) == (("a", "b"), [1, 1, 0])
    assert read(with_column("run", "", "", "")).run.names == read(CLEAN).run.names
    for cells, row in ((("", "a", ""), 2), (("a", "a", ""), 4)):
        with pytest.raises(DroGaitError, match=f"row {row}: `run` is empty"):
            read(with_column("run", *cells))


def test_a_column_of_class_names_is_pure_ground(read, tmp_path):
    text = "Terrain,gait,energy,tilt\nMud,trot,1,0.1\n sand,crawl,2,0.1\n"
    assert read(text).terrain.tolist() == [[0, 0, 1, 0], [1, 0, 0, 0]]
    with pytest.raises(DroGaitError, match="row 2: `terrain` is 'ice': use sand"):
        read(text.replace("Mud", "ice"))
    (site := tmp_path / "site.csv").write_text("terrain\nrock\n\ngravel\n")
    assert read_site(site, Settings()).observations.tolist() == [[0, 0, 0, 1], [0, 1, 0, 0]]
    assert read_observations(site, Settings()).tolist() == [[0, 0, 0, 1], [0, 1, 0, 0]]


def test_a_single_class_needs_no_column(read):
    log = read("slope,gait,energy,tilt\n0.3,trot,1,0.1\n", terrains=(), context=("slope",))
    assert log.observations.tolist() == [[1, 0.3]]


@pytest.mark.parametrize("row", ["20,0,0,0", "0.51,0,0,0"])
def test_ground_that_is_half_unknown_is_not_sand(read, rule, row):
    with pytest.raises(DroGaitError, match="not 1 or 100"):
        read(CLEAN.replace("0.5,0.5,0,0", row))
    served = rule().select(np.array([row.split(","), [95, 0, 0, 0]], float))
    assert list(served) == ["crawl", "trot"]


@pytest.mark.parametrize("outcomes", [{}, {"duration": {"weight": 0.5}}])
def test_timing_and_run_facts_survive_every_format(tmp_path, outcomes):
    settings = Settings(outcomes=outcomes)
    names = "duration,distance,shift,tilt_reference"
    source = tmp_path / "walks.csv"
    source.write_text(with_column(names, "3,1.6,0.1,slope", "1,0.4,,slope", "2,1.6,-0.2,slope"))
    for name in ("a.db", "b.parquet", "c.csv", "d.db"):
        ((_, whole),) = read_each([source], settings)
        store(source := tmp_path / name, whole, [whole], settings)
    last = dataset.read(source, settings, extras=False)
    columns = [last.column(name) for name in names.split(",")[:3]]
    np.testing.assert_equal(columns, [[3, 1, 2], [1.6, 0.4, 1.6], [0.1, np.nan, -0.2]])
    assert [run.tilt_reference for run in last.runs.values()] == ["slope"]


@pytest.mark.parametrize("name", ["walks.xlsx", "walks.csv", "walks.parquet"])
def test_a_workbook_is_called_one(tmp_path, run, name):
    with zipfile.ZipFile(tmp_path / name, "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    status, _, error = run("inspect", name)
    assert (status, "workbook" in error, "save the sheet as CSV" in error) == (1, True, True)


def test_a_mistake_far_down_a_large_table_is_named_with_its_row(read):
    large = CLEAN + "\n" + "1,0,0,0,trot,1.5,0.1,0\n" * 100_000
    with pytest.raises(DroGaitError, match="row 100006: `tilt` is over π"):
        read(large + "1,0,0,0,trot,1.5,40,0\n")
    with pytest.raises(DroGaitError, match="row 100006: `energy` is 'x'"):
        read(large + "1,0,0,0,trot,x,0.1,0\n")


def test_decimal_marks_are_compared_between_columns_that_are_read_differently(read):
    text = CLEAN.replace("1.25,0.1,0", "n/a,0.1,1").replace("2.5", '"2,500"').replace("3.5", "3")
    with pytest.raises(DroGaitError, match="one decimal mark"):
        read(text)


@pytest.mark.parametrize("name", VARIANTS)
def test_the_small_reader_finds_the_same_rows(tmp_path, name):
    (tmp_path / "a.csv").write_bytes(VARIANTS[name].encode())
    header, rows = read_small_csv(tmp_path / "a.csv", ["gait"])
    table = Table(tmp_path / "a.csv", ["gait"])
    assert [cells[header.index("gait")] for _, cells in rows] == ["trot", "crawl", "trot"]
    assert [f"{table.path}, row {row}" for row, _ in rows] == list(map(table.place, range(3)))
