import os
import random
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray

from dro_gait import Policy, Settings
from dro_gait.files import EXAMPLE_LOG, EXAMPLE_RULES
from dro_gait.nodes.messages import status_message
from dro_gait.storage.sources import read_records
from dro_gait.tools.demo import UNCONSTRAINED, asker, replay, run_demo

LOG = read_records([EXAMPLE_LOG], Settings()).log
SAND, MUD = (1, 0, 0, 0), (0, 0, 1, 0)


@pytest.fixture
def walks(run, tmp_path):
    run("import", EXAMPLE_LOG, "-o", tmp_path / "walks.db")
    return str(tmp_path / "walks.db")


def test_the_whole_loop_from_rules_to_a_policy_and_back(sandbox):
    log = LOG.take(slice(300))
    for name in ("logger", "trainer", "selector"):
        sandbox.start(name, {"baseline": str(EXAMPLE_RULES), "train_after_rows": len(log)})
    assert not sandbox.call("trainer_node/train").success
    assert "train first" in sandbox.call("trainer_node/promote").message
    ask = asker(sandbox)
    rules = ask(SAND)["policy_id"]
    assert rules.startswith("rules")
    replay(sandbox, log)

    sandbox.wait(lambda: "progress" in sandbox.diagnostics["trainer"], "progress")
    assert sandbox.call("trainer_node/train").message == "already training"
    sandbox.wait(lambda: "Wrote" in sandbox.diagnostics["trainer"]["summary"], "candidate", 120)
    candidate = Policy.load(sandbox.diagnostics["trainer"]["candidate"])
    assert candidate.data["rows"] == len(log)

    for service, served in (("promote", candidate.id), ("rollback", rules)):
        assert sandbox.call(f"trainer_node/{service}").success
        sandbox.wait(lambda: ask(SAND)["policy_id"] == served, served)  # noqa: B023
    assert not sandbox.call("trainer_node/rollback").success


def test_a_worker_that_dies_says_why_and_ctrl_c_leaves_none(sandbox, walks):
    trainer = sandbox.start("trainer", {"dataset": walks})
    children = Path(f"/proc/{trainer.pid}/task/{trainer.pid}/children")
    reply = sandbox.request("trainer_node/train")
    sandbox.wait(children.read_text, "worker")
    os.kill(int(children.read_text()), signal.SIGTERM)
    sandbox.wait(reply.done, "reply")
    assert reply.result().message == "training died of signal 15 (Terminated)"

    sandbox.request("trainer_node/train")
    sandbox.wait(children.read_text, "worker")
    worker = int(children.read_text())
    trainer.send_signal(signal.SIGINT)
    assert trainer.wait(10) == 0
    with pytest.raises(ProcessLookupError):
        os.getpgid(worker)


def test_a_worker_that_a_library_ends_is_quoted(sandbox, walks, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise SystemExit('libgomp: Thread creation failed')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    sandbox.start("trainer", {"dataset": walks})
    assert sandbox.call("trainer_node/train").message == (
        "training died with status 1; its last line was: libgomp: Thread creation failed"
    )


@pytest.mark.slow
def test_exploration_stops_drawing_a_gait_where_it_nearly_falls(sandbox, tmp_path, run):
    rng, lines = random.Random(0), ["sand,gravel,mud,rock,gait,energy,tilt"]
    for row in range(120):
        terrain, gait = (SAND, MUD)[row % 2], ("crawl", "trot")[row // 2 % 2]
        tilt = (0.48 if (terrain, gait) == (MUD, "trot") else 0.1) * rng.uniform(0.8, 1.2)
        lines.append(",".join(map(str, (*terrain, gait, rng.uniform(1, 2), tilt))))
    (tmp_path / "walks.csv").write_text("\n".join(lines))
    explore = {"explore": {"gaits": ["trot"], "rate": 1.0}, "dataset": str(tmp_path / "walks.db")}
    for name in ("trainer", "selector"):
        sandbox.start(name, explore | UNCONSTRAINED)
    ask, outcomes = asker(sandbox), sandbox.publisher(DiagnosticArray, "outcome")
    assert ask(MUD)["gait"] == "trot"
    run("import", "walks.csv", "-o", "walks.db")
    sandbox.wait_for_status("selector", "refits", "1")
    assert (ask(MUD)["gait"], ask(MUD)["propensity"]) == ("crawl", "1.0")
    report = status_message("outcome", 0, {"energy": 1, "tilt": 0.1})
    sandbox.wait(lambda: outcomes.publish(report) or ask(SAND)["gait"] == "trot", "draw on sand")


@pytest.mark.slow
def test_the_demo(tmp_path, example):
    lines = []
    run_demo(tmp_path, lines.append)
    answers = {line[:18].strip(): line[18:].split()[0] for line in lines[-9:-2]}
    assert lines[-1].endswith(str(tmp_path / "report.html"))
    assert "Which gait is chosen where" in (tmp_path / "report.html").read_text()
    assert answers["sand"] == example.select([1, 0, 0, 0])
    assert answers["a blind camera"] == "crawl"


@pytest.mark.slow
def test_a_worse_candidate_is_refused_and_automatic_promotion_never_undoes_a_rollback(
    sandbox, rule, walks
):
    served, reckless = sandbox.folder / "served.npz", rule()
    everywhere = reckless.familiar | True
    replace(reckless, allowed=reckless.allowed & [False, True], familiar=everywhere).save(served)
    before = served.read_bytes()
    sandbox.start("trainer", {"policy": str(served), "dataset": walks, "auto_promote": True})
    assert "now holds" in sandbox.call("trainer_node/train").message
    trained = served.read_bytes()
    served.with_suffix(".candidate.npz").write_bytes(before)
    refusal = sandbox.call("trainer_node/promote")
    assert (refusal.success, served.read_bytes()) == (False, trained)
    assert "Not promoted: its cost less that of" in refusal.message
    assert sandbox.call("trainer_node/rollback").success
    assert "after a rollback" in sandbox.call("trainer_node/train").message
    assert served.read_bytes() == before != trained
