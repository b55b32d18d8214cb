"""Whole processes, since Gazebo does not survive a fork."""

import csv
import gzip
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from dro_gait import Settings
from dro_gait.files import EXAMPLE_LOG
from dro_gait.storage.dataset import count_rows
from dro_gait.storage.sources import read_records

pytestmark = pytest.mark.usefixtures("gazebo")
SIM = [sys.executable, "-m", "dro_gait", "sim"]


def sim(*arguments):
    return subprocess.run([*SIM, *map(str, arguments)], capture_output=True, text=True)


def test_collect_resumes_after_ctrl_c_to_the_rows_of_the_bundled_log(tmp_path):
    output = tmp_path / "walks.db"
    with subprocess.Popen(
        [*SIM, "collect", "--episodes", "500", "-o", output, "--jobs", "1"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (output.exists() and _rows(output)):
            time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=20)[1], process.returncode) == (b"", 130)
    done = count_rows(output)
    result = sim("collect", "--episodes", done + 4, "-o", output, "--jobs", 2)
    assert result.stdout.startswith(f"Walked 4 episodes, after {done} that")
    assert not result.stderr
    ours, bundled = (read_records([path], Settings()).log for path in (output, EXAMPLE_LOG))
    assert len(ours) == done + 4
    bundled = bundled.take(np.arange(len(ours)))
    assert [ours.gait.names[c] for c in ours.gait.codes] == [
        bundled.gait.names[c] for c in bundled.gait.codes
    ]
    # Stones amplify rounding, so on another machine only the typical row is the same.
    assert np.nanmedian(abs(ours.outcomes["energy"] / bundled.outcomes["energy"] - 1)) < 0.1


def _rows(path):
    try:
        return count_rows(path)
    except ValueError:
        return 0  # It is being written.


def test_collect_leaves_another_robot_s_log_alone(tmp_path):
    (table := tmp_path / "real.csv").write_text("sand,gravel,mud,rock,gait,cost\n1,0,0,0,trot,2\n")
    result = sim("collect", "--episodes", 1, "-o", table)
    assert (result.returncode, len(table.read_text().splitlines())) == (1, 2)
    assert "another robot's walks" in result.stderr


def test_collect_walks_every_gait_on_every_course_and_resumes_only_its_own_table(tmp_path):
    command = "collect", "--every-gait", "-o", (output := tmp_path / "cases.csv.gz"), "--episodes"
    sim(*command, 1)
    assert sim(*command, 2).stdout.startswith("Walked 1 courses in every gait, after 1 that")
    ours, recorded = _cells(output), _cells("benchmarks/tables/gazebo/familiar.csv.gz")[:7]
    assert ours[0] == recorded[0]
    assert [row[:7] for row in ours] == [row[:7] for row in recorded]
    crawls = [[float(row[7]) for row in rows[1::3]] for rows in (ours, recorded)]
    assert crawls[0] == pytest.approx(crawls[1], rel=0.15)

    for other in (("--seed", 1), ("--shift", "wet")):
        refusal = sim(*command, 3, *other)
        assert (refusal.returncode, _cells(output)) == (1, ours)
        assert "name a new file" in refusal.stderr


def _cells(path):
    with gzip.open(path, "rt") as file:
        return list(csv.reader(file))


def test_evaluate_pairs_every_contender_on_the_same_trails():
    result = sim("evaluate", "example", "--trails", 2, "--adapt", "both", "--json")
    results = json.loads(result.stdout)["familiar"]
    contenders = results["contenders"]
    policies = "policy", "policy, adaptation off", "rules"
    assert list(contenders) == [*policies, "crawl", "trot", "high_step", "oracle"]
    costs = {name: each["cost"]["estimate"] for name, each in contenders.items()}
    for name, each in contenders.items():
        assert each["difference"]["estimate"] == pytest.approx(costs["policy"] - costs[name])
    for each in (contenders[name] for name in ("policy", "rules", "trot")):
        penalties = results["penalty"] * each["falls"] / 16  # Two trails are 16 segments.
        assert each["cost"]["estimate"] == pytest.approx(each["energy"]["estimate"] + penalties)
    assert costs["policy"] != costs["policy, adaptation off"]
    assert 1.5 * costs["policy"] < costs["trot"]
    assert contenders["policy"]["switches_per_km"] > contenders["crawl"]["switches_per_km"] == 0
    assert results["oracle"]["sand"] == "trot"
