import numpy as np
import pytest

from dro_gait import DroGaitError, Settings
from dro_gait.storage.tables.rules import read_rules


def read(tmp_path, text):
    (tmp_path / "rules.csv").write_text(text, encoding="utf-8")
    return read_rules(
        tmp_path / "rules.csv", Settings(context=("speed",)), ("crawl", "pace", "trot")
    )


@pytest.mark.parametrize(
    "text",
    [
        "mud,speed,gait\n>=0.3,,crawl\n,>1.5 <2,pace\n,,trot\n",
        "\ufeffGait; Mud ;Speed;Note\r\nCrawl;≥ 30 %;*;wet\r\n\r\npace;;> 1,5 and < 2;\r\n"
        "trot;;;\r\n",
    ],
)
def test_the_first_rule_that_holds_wins(tmp_path, text):
    mud, speed = [0.3, 0.29, 0.29, 0.9], [1, 1.6, 2, 1.6]
    rows = np.column_stack([np.zeros((4, 2)), mud, np.zeros(4), speed])
    assert read(tmp_path, text).choose(rows).tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("mudd,gait\n>0.3,crawl\n,trot", "column `mudd`"),
        ("mud,gait\n0.3,crawl\n,trot", "row 2: `mud` is '0.3': write a condition"),
        ("mud,gait\n<0.1 or >0.5,crawl\n,trot", "write a condition"),
        ("mud,gait\n>30,crawl\n,trot", "add a % sign"),
        ("mud,gait\n>0.3,crawl", "last row with only a gait"),
        ("mud,gait\n>0.3,hop\n,trot", "no 'hop'"),
    ],
)
def test_an_unclear_rule_is_refused(tmp_path, text, complaint):
    with pytest.raises(DroGaitError, match=complaint):
        read(tmp_path, text)
