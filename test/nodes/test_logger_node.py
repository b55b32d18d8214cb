import itertools
import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Float32MultiArray, Float64

from dro_gait import Settings
from dro_gait.nodes.messages import best_effort, decision_message, status_message
from dro_gait.serving.selector import Decision
from dro_gait.storage import dataset
from dro_gait.tools.demo import UNCONSTRAINED, asker


@pytest.fixture
def path(tmp_path):
    return tmp_path / "walks.db"


def walker(sandbox):
    """A function that sends one more second of walking, whose energy is its number."""
    decisions, outcomes = (sandbox.publisher(DiagnosticArray, t) for t in ("decision", "outcome"))
    sandbox.wait(lambda: "logger" in sandbox.diagnostics, "logger")
    seconds = itertools.count(1)

    def walk(**changes):
        second = next(seconds)
        decision = Decision((1.0, 0, 0, 0), "trot", 0.5, "policy", None, "", second)
        decisions.publish(decision_message(decision, second * 10**9))
        values = {"start": second, "end": second + 1, "energy": second, "tilt": 0.1} | changes
        outcomes.publish(status_message("outcome", 0, values))

    return walk


def test_counted_rows_survive_a_kill_in_a_copy_of_the_file_alone(sandbox, path):
    process = sandbox.start("logger", {"dataset": str(path)})
    walk = walker(sandbox)
    sandbox.wait(lambda: walk() or int(sandbox.diagnostics["logger"]["rows"]) > 100, "rows")
    process.kill()
    process.wait()
    counted = int(sandbox.diagnostics["logger"]["rows"])
    copy = Path(shutil.copy(path, path.with_name("copy.db")))
    for file in (copy, path):
        energy = dataset.read(file, Settings()).log.outcomes["energy"]
        assert energy[:counted].tolist() == list(range(1, counted + 1))


def test_rows_wait_while_the_file_is_locked_and_bad_ones_are_counted(sandbox, path):
    process = sandbox.start("logger", {"dataset": str(path)})
    walk = walker(sandbox)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        walk()
        walk(energy="lots")
        walk()
        sandbox.wait_for_status("logger", "unwritten", "2")
        assert sandbox.diagnostics["logger"]["rows"] == "0"
        assert sandbox.diagnostics["logger"]["dropped"] == "1"
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 0
    assert dataset.read(path, Settings()).log.outcomes["energy"].tolist() == [1, 3]


@pytest.mark.slow
def test_a_full_disk_loses_no_row(sandbox, path):
    process = sandbox.start("logger", {"dataset": str(path)})
    walk = walker(sandbox)
    _, most = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size, most))
    for _ in range(300):
        walk()
    sandbox.wait(lambda: "cannot use" in sandbox.diagnostics["logger"]["summary"], "error")
    assert dataset.count_rows(path) == int(sandbox.diagnostics["logger"]["rows"]) < 300
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (most, most))
    sandbox.wait_for_status("logger", "rows", "300")
    assert dataset.read(path, Settings()).log.outcomes["energy"].tolist() == list(range(1, 301))


@pytest.mark.slow
def test_a_first_log_by_exploration_with_best_effort_costs(sandbox, path):
    gaits = ["crawl", "pace", "trot"]
    sandbox.start("logger", {"dataset": str(path)})
    sandbox.start("selector", {"explore": {"gaits": gaits, "rate": 1.0}} | UNCONSTRAINED)
    costs = sandbox.publisher(Float64, "cost", best_effort(10), readers=2)
    ask = asker(sandbox)
    sandbox.wait(lambda: "logger" in sandbox.diagnostics, "logger")

    def walk():
        for _ in range(4):
            gait = ask((0, 1, 0, 0))["gait"]
            time.sleep(0.05)
        costs.publish(Float64(data=float(gaits.index(gait))))
        time.sleep(0.01)
        return int(sandbox.diagnostics["logger"]["rows"]) >= 15

    sandbox.wait(walk, "rows")
    log = dataset.read(path, Settings()).log
    assert len(log.gait.names) > 1
    assert [gaits.index(log.gait.names[c]) for c in log.gait.codes] == log.outcomes["cost"].tolist()
    assert log.propensity == pytest.approx(1 / 3)


@pytest.mark.slow
def test_context_reaches_the_dataset_and_its_absence_gives_the_safe_gait(sandbox, path):
    sandbox.start("logger", {"dataset": str(path), "context": ["speed"]})
    sandbox.start("selector", {"policy": "example", "context": ["speed"]})
    speeds, costs = sandbox.publisher(Float64, "context/speed"), sandbox.publisher(Float64, "cost")
    terrains = sandbox.publisher(Float32MultiArray, "terrain")
    sand = Float32MultiArray(data=[1.0, 0.0, 0.0, 0.0])

    def told():
        return sandbox.diagnostics.get("selector", {}).get("summary") == "stale context: speed"

    def walk():
        for publisher, message in ((speeds, Float64(data=0.75)), (terrains, sand)):
            publisher.publish(message)
            time.sleep(0.05)
        costs.publish(Float64(data=1.0))
        return int(sandbox.diagnostics.get("logger", {}).get("rows", 0)) >= 2

    sandbox.wait(lambda: terrains.publish(sand) or time.sleep(0.02) or told(), "safe gait")
    sandbox.wait(walk, "rows")
    assert dataset.read(path, Settings(context=("speed",))).log.context == pytest.approx(0.75)


@pytest.mark.slow
def test_a_moved_dataset_is_reopened_a_second_logger_stands_down_and_lost_rows_fail(sandbox, path):
    process = sandbox.start("logger", {"dataset": str(path)})
    walk = walker(sandbox)
    walk()
    sandbox.wait_for_status("logger", "rows", "1")
    first = (sandbox.folder / "logger.log").rename(sandbox.folder / "first.log")
    assert sandbox.start("logger", {"dataset": str(path)}).wait(30) == 1
    assert "stands down" in sandbox.output("logger")

    moved = path.rename(path.with_name("moved.db"))
    walk()
    sandbox.wait_for_status("logger", "rows", "2")
    energies = [dataset.read(f, Settings()).log.outcomes["energy"].tolist() for f in (moved, path)]
    assert (energies, "was moved or deleted" in first.read_text()) == ([[1], [2]], True)

    path.unlink()
    path.mkdir()
    walk()
    walk()
    sandbox.wait_for_status("logger", "unwritten", "2")
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 1
    assert "2 rows were not saved" in first.read_text().splitlines()[-1]


def test_a_logger_that_cannot_activate_says_why_in_one_line(sandbox, path):
    tilt = {"type": "absent_msgs/msg/State", "field": "turn"}
    assert sandbox.start("logger", {"dataset": str(path), "tilt": tilt}).wait(30) == 1
    (line,) = sandbox.output("logger").splitlines()
    assert "could not activate: there is no type absent_msgs/msg/State" in line
