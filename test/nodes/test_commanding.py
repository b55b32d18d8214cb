import signal

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovariance
from sensor_msgs.msg import Joy
from std_msgs.msg import Float32MultiArray, String
from std_srvs.srv import SetBool

from dro_gait import DroGaitError, Settings
from dro_gait.nodes.command import payloads
from dro_gait.nodes.interfaces import build
from dro_gait.recording.messages import values_of
from dro_gait.tools.demo import asker

SAND, MUD = (1, 0, 0, 0), (0, 0, 1, 0)


def robot(crawl, trot, **command):
    command |= {"payloads": {"crawl": crawl, "trot": trot}, "timeout": 0.3}
    return {"gaits": ["crawl", "trot"], "safe_gait": "crawl", "command": command}


BY_SERVICE = robot(
    {"data": False}, {"data": True}, service="fast", type="std_srvs/SetBool", success="success"
)
BY_BUTTONS = robot(
    {"buttons": [1, 0]}, {"buttons": [0, 1], "axes": [1]}, topic="joy", type="sensor_msgs/msg/Joy"
)


@pytest.fixture
def start(sandbox, rule, tmp_path):
    rule().save(tmp_path / "policy.npz")
    return lambda settings: sandbox.start(
        "selector", settings | {"policy": f"{tmp_path}/policy.npz"}
    )


@pytest.mark.parametrize("willing", [True, False])
def test_a_service_is_called_on_change_and_a_refusal_is_never_called_executed(
    sandbox, start, willing
):
    calls, decisions = [], sandbox.record(DiagnosticArray, "decision")

    def serve(request, _):
        calls.append(request.data)
        return SetBool.Response(success=willing or not request.data, message="too tired")

    start(BY_SERVICE)
    sandbox.wait(
        lambda: "nothing listens" in sandbox.diagnostics.get("selector", {}).get("summary", ""),
        "error",
    )
    sandbox.node.create_service(SetBool, "fast", serve)
    sandbox.wait(lambda: calls, "safe gait")
    ask = asker(sandbox)
    if willing:
        sandbox.wait(lambda: ask(SAND)["executed"] == "true", "switch")
        assert {ask(SAND)["gait"] for _ in range(5)} == {"trot"}
        sandbox.wait(lambda: ask(MUD) and len(calls) > 2, "call")
        assert calls == [False, True, False]
    else:
        sandbox.wait(lambda: ask(SAND)["reason"] == "robot refused trot", "refusal")
        sandbox.wait(lambda: "too tired" in sandbox.diagnostics["selector"]["summary"], "report")
        assert calls == [False, True, False]
        assert ("trot", "true") not in {
            (v["gait"], v["executed"]) for v in map(values_of, decisions)
        }


def test_a_topic_is_repeated_when_the_robot_disagrees_and_ends_on_the_safe_gait(sandbox, start):
    presses = sandbox.record(Joy, "joy")
    process = start(BY_BUTTONS | {"terrain_timeout": 60.0})
    actual, terrain = (
        sandbox.publisher(String, "gait_actual"),
        sandbox.publisher(Float32MultiArray, "terrain"),
    )
    sandbox.wait(lambda: presses, "safe gait")
    sand = Float32MultiArray(data=[1.0, 0.0, 0.0, 0.0])
    sandbox.wait(lambda: terrain.publish(sand) or len(presses) == 2, "switch")
    actual.publish(String(data="sit"))
    sandbox.wait(lambda: len(presses) == 3, "second try")
    actual.publish(String(data="trot"))
    process.send_signal(signal.SIGINT)
    sandbox.wait(lambda: list(presses[-1].buttons) == [1, 0], "safe gait")
    assert (list(presses[2].buttons), list(presses[2].axes)) == ([0, 1], [1.0])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"type": "absent_msgs/Go"}, "install absent_msgs"),
        ({"type": "os.path/Go"}, "not the name of a type"),
        ({"success": "ok"}, "has success, message"),
        ({"success": "message"}, "boolean"),
        ({"payloads": {"crawl": {"date": True}, "trot": {"data": True}}}, "no field `date`"),
        ({"payloads": {"crawl": {"data": "no"}, "trot": {"data": True}}}, "is a boolean"),
    ],
)
def test_a_mistake_in_a_command_is_found_before_the_walk(change, complaint):
    with pytest.raises(DroGaitError, match=complaint):
        payloads(Settings.parse(BY_SERVICE | {"command": BY_SERVICE["command"] | change}))


def test_fields_are_nested_converted_and_kept_in_range():
    pose = build(PoseWithCovariance, {"pose.position.x": 2, "covariance": [1] * 36})
    assert (pose.pose.position.x, pose.covariance.sum()) == (2.0, 36)
    for kind, fields in (
        (Joy, {"buttons": [2**31]}),
        (Joy, {"header": 1}),
        (PoseWithCovariance, {"covariance": [1]}),
    ):
        with pytest.raises(DroGaitError, match="cannot be"):
            build(kind, fields)
