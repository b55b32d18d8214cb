import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from dro_gait import Policy, Settings
from dro_gait.files import EXAMPLE_LOG
from dro_gait.storage.sources import read_records
from dro_gait.tools.demo import asker, replay, run_demo

LOG = read_records([EXAMPLE_LOG], Settings()).log


def test_the_whole_loop(sandbox, rule):
    served = sandbox.folder / "served.npz"
    rule("pace").save(served)
    for name in ("logger", "trainer", "selector"):
        sandbox.start(name, {"policy": str(served), "train_after_rows": len(LOG)})
        if name == "trainer":
            failure = sandbox.call("trainer_node/train")
            assert not failure.success
            replay(sandbox, LOG)

    sandbox.wait(lambda: "progress" in sandbox.diagnostics["trainer"], "progress")
    assert sandbox.call("trainer_node/train").message == "already training"
    sandbox.wait(lambda: "Wrote" in sandbox.diagnostics["trainer"]["summary"], "candidate", 120)
    candidate = Policy.load(served.with_suffix(".candidate.npz"))
    assert candidate.data["rows"] == len(LOG)

    ask = asker(sandbox)
    assert ask((1, 0, 0, 0))["gait"] == "pace"
    for service, policy in (("promote", candidate), ("rollback", rule("pace"))):
        assert sandbox.call(f"trainer_node/{service}").success
        sandbox.wait_for_status("selector", "policy_id", policy.id)
        assert ask((1, 0, 0, 0))["policy_id"] == policy.id
    assert not sandbox.call("trainer_node/rollback").success


def test_ctrl_c_during_training_leaves_no_worker(sandbox):
    sandbox.start("logger")
    trainer = sandbox.start("trainer")
    replay(sandbox, LOG)
    sandbox.request("trainer_node/train")
    sandbox.wait(lambda: "progress" in sandbox.diagnostics.get("trainer", {}), "progress")
    (worker,) = Path(f"/proc/{trainer.pid}/task/{trainer.pid}/children").read_text().split()
    trainer.send_signal(signal.SIGINT)
    assert trainer.wait(10) == 0
    with pytest.raises(ProcessLookupError):
        os.getpgid(int(worker))


def test_the_demo(tmp_path, example):
    lines = []
    run_demo(tmp_path, lines.append)
    answers = {line[:18].strip(): line[18:].split()[0] for line in lines[-9:-2]}
    assert lines[-1].endswith(str(tmp_path / "report.html"))
    assert "Which gait is chosen where" in (tmp_path / "report.html").read_text()
    assert answers["sand"] == example.select([1, 0, 0, 0])
    assert answers["a blind camera"] == "crawl"


def test_automatic_promotion_needs_a_better_worst_case_and_never_undoes_a_rollback(
    sandbox, rule, run
):
    served, walks = sandbox.folder / "served.npz", sandbox.folder / "walks.db"
    run("import", EXAMPLE_LOG, "-o", walks)
    reckless = rule()
    replace(reckless, allowed=reckless.allowed & [False, True]).save(served)
    before = served.read_bytes()
    sandbox.start("trainer", {"policy": str(served), "dataset": str(walks), "auto_promote": True})
    assert "now holds" in sandbox.call("trainer_node/train").message
    assert served.read_bytes() != before
    assert sandbox.call("trainer_node/rollback").success
    assert "after a rollback" in sandbox.call("trainer_node/train").message
    assert served.read_bytes() == before
