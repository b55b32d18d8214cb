import math
import signal
from pathlib import Path

import pytest
from std_msgs.msg import String

from dro_gait.nodes.messages import LATCHED
from dro_gait.tools.demo import UNCONSTRAINED, asker

SAND = (1, 0, 0, 0)


def test_it_serves_the_example_without_torch(sandbox, example):
    process = sandbox.start("selector", {"policy": "example"})
    ask = asker(sandbox)
    answer = ask(SAND)
    assert (answer["gait"], answer["policy_id"]) == (example.select(SAND), example.id)
    assert answer["gait"] != "crawl"
    assert float(answer["worst_case_cost"]) > 0
    for terrain, reason in [((1, math.nan, 0, 0), "NaN"), ((1, 0), "wrong length")]:
        answer = ask(terrain)
        assert answer["gait"] == "crawl"
        assert reason in answer["reason"]
    assert "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text()


def test_it_picks_up_policies_and_keeps_the_old_one_over_a_bad_file(sandbox, rule):
    sandbox.start("selector", UNCONSTRAINED)
    ask = asker(sandbox)
    answer = ask(SAND)
    assert (answer["gait"], answer["reason"]) == ("crawl", "no policy")
    assert "No policy yet" in sandbox.output("selector")

    path = sandbox.folder / "dro_gait" / sandbox.namespace[1:] / "policy.npz"
    for fast in ("trot", "pace"):
        rule(fast).save(path)
        sandbox.wait_for_status("selector", "policy_id", rule(fast).id)
        assert ask(SAND)["policy_id"] == rule(fast).id
        path.write_bytes(path.read_bytes()[:500])
        sandbox.wait(lambda: "Keeping" in sandbox.diagnostics["selector"]["summary"], "refusal")
        assert ask(SAND)["policy_id"] == rule(fast).id


def test_the_safe_gait_comes_first_when_stale_and_last(sandbox):
    gaits = sandbox.record(String, "gait", LATCHED)
    # Simulated time that never starts must not stop the timeout.
    process = sandbox.start("selector", {"policy": "example", "use_sim_time": True})
    ask = asker(sandbox)
    sandbox.wait(lambda: gaits, "gait")
    assert gaits[0].data == "crawl"
    for ending in (lambda: None, lambda: process.send_signal(signal.SIGINT)):
        sandbox.wait(lambda: ask(SAND)["gait"] != "crawl" != gaits[-1].data, "other gait")
        ending()
        sandbox.wait(lambda: gaits[-1].data == "crawl", "safe gait")
    assert process.wait(10) == 0


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"policy": "absent.npz"}, "there is no policy at /"),
        ({"policy": __file__}, "not a policy"),
        ({"policy": "example", "safe_gait": "walk"}, "safe gait 'walk' is not among"),
    ],
)
def test_it_does_not_start_on_a_guess(sandbox, parameters, complaint):
    assert sandbox.start("selector", parameters).wait(30) == 1
    assert complaint in sandbox.output("selector")
