"""Overrides, shadow mode, label images and the heartbeat."""

import signal

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from std_msgs.msg import Empty, String

from dro_gait.nodes.messages import LATCHED, LOSSLESS, best_effort
from dro_gait.recording.messages import values_of
from dro_gait.tools.demo import asker

SAND = (1, 0, 0, 0)


@pytest.mark.parametrize("qos", [LOSSLESS, best_effort(1)])
@pytest.mark.slow
def test_an_override_wins_survives_a_kill_and_is_released(sandbox, qos):
    gaits = sandbox.record(String, "gait", LATCHED)

    def choose(name, served):
        sandbox.wait(
            lambda: operator.publish(String(data=name)) or gaits[-1].data == served, served
        )

    process = sandbox.start("selector", {"policy": "example"})
    operator = sandbox.publisher(String, "gait_override", qos)
    sandbox.wait(lambda: gaits, "gait")
    choose("High_Step", "high_step")
    sandbox.wait(lambda: list(sandbox.folder.rglob("override.json")), "file")
    process.kill()
    process.wait()
    sandbox.pause(0.2)
    gaits.clear()
    sandbox.start("selector", {"policy": "example"})
    sandbox.wait(lambda: len(gaits) > 1, "gait while terrain is stale")
    assert {gait.data for gait in gaits} == {"high_step"}
    choose("moonwalk", "crawl")
    ask = asker(sandbox)
    assert ask(SAND)["reason"] == "unknown override"
    sandbox.wait(lambda: operator.publish(String()) or ask(SAND)["reason"] == "policy", "release")


def test_a_latched_override_from_before_the_start_is_heard(sandbox):
    sandbox.publisher(String, "gait_override", LATCHED, readers=0).publish(String(data="trot"))
    sandbox.start("selector", {"policy": "example"})
    sandbox.wait_for_status("selector", "gait", "trot")


def test_shadow_mode_decides_and_commands_nothing(sandbox):
    payloads = {gait: {"data": gait} for gait in ("crawl", "trot", "high_step")}
    command = {"topic": "mode", "type": "std_msgs/String", "payloads": payloads}
    robot = {"gaits": list(payloads), "safe_gait": "crawl", "command": command}
    heard = sandbox.record(String, "gait", LATCHED), sandbox.record(String, "mode")
    process = sandbox.start("selector", {"policy": "example", "shadow": True, **robot})
    answer = asker(sandbox)(SAND)
    assert (answer["reason"], answer["executed"]) == ("policy", "false")
    process.send_signal(signal.SIGINT)
    sandbox.wait(lambda: process.poll() == 0, "exit")
    assert heard == ([], [])


def test_label_images_are_served_and_the_heartbeat_ends_with_the_selector(sandbox, example):
    labels = {"terrain_source": "image", "labels": {"preset": "rugd"}}
    process = sandbox.start("selector", {"policy": "example", **labels})
    beats, decisions = (
        sandbox.record(Empty, "heartbeat"),
        sandbox.record(DiagnosticArray, "decision"),
    )
    camera = sandbox.publisher(Image, "labels", best_effort(1))

    def answered(label, key, value):
        camera.publish(Image(height=2, width=2, step=2, encoding="mono8", data=[label] * 4))
        return decisions and values_of(decisions[-1])[key] == value

    sandbox.wait(lambda: answered(2, "gait", example.select(SAND)), "gait for sand")
    sandbox.wait(lambda: answered(3, "reason", "invalid terrain: all zero"), "safe gait for grass")
    sandbox.wait(lambda: len(beats) > 2, "heartbeat")
    process.kill()
    sandbox.pause(0.2)
    beats.clear()
    sandbox.pause(0.4)
    assert not beats


def test_a_classification_is_served(sandbox, example):
    vision = pytest.importorskip("vision_msgs.msg", reason="vision_msgs has no wheel")
    sandbox.start("selector", {"policy": "example", "terrain_source": "classification"})
    message = vision.Classification(results=[vision.ObjectHypothesis(class_id="sand", score=0.9)])
    camera, gaits = (
        sandbox.publisher(vision.Classification, "labels"),
        sandbox.record(String, "gait"),
    )
    sandbox.wait(lambda: camera.publish(message) or gaits, "gait")
    sandbox.wait(lambda: camera.publish(message) or gaits[-1].data == example.select(SAND), "sand")
