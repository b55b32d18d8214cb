import numpy as np
import pytest

from dro_gait import DroGaitError, Settings
from dro_gait.recording.cost import total_cost
from dro_gait.storage.sources import read_records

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


def test_a_clean_table(read):
    log = read(CLEAN)
    assert log.terrain[1].tolist() == [0, 0.25, 0.75, 0]
    assert [log.gait.names[code] for code in log.gait.codes] == ["trot", "crawl", "trot"]
    assert total_cost(log.outcomes, Settings()).tolist() == [1.25, 22.5, 23.5]
    assert np.isnan(log.propensity).all()


VARIANTS = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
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


def test_a_fall_counts_even_without_its_measurements(read):
    log = read(CLEAN.replace("2.5,0.2,1", ",,1"))
    assert total_cost(log.outcomes, Settings())[1] == 20


def test_outcomes_of_the_users_own(read):
    outcomes = {"slip": {"weight": 2}, "heat": {"limit": 80, "penalty": 5}}
    log = read(
        "sand,gravel,mud,rock,gait,energy,tilt,slip,heat\n1,0,0,0,a,1,0,0.5,80", outcomes=outcomes
    )
    assert total_cost(log.outcomes, Settings(outcomes=outcomes)).tolist() == [7]


@pytest.mark.parametrize("spelling", ["Trot", "trot.", "ｔｒｏｔ"])
def test_spellings_of_a_gait_are_one_gait(read, spelling):
    assert read(CLEAN + f"1,0,0,0,{spelling},1,0.1,0").gait.names == ("crawl", "trot")


def test_too_many_gaits_are_refused(read):
    with pytest.raises(DroGaitError, match="limit is 32"):
        read(CLEAN + "".join(f"1,0,0,0,g{i},1,0.1,0\n" for i in range(31)))
