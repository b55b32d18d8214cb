import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dro_gait import DroGaitError, Settings
from dro_gait.config import read_parameters
from dro_gait.nodes.isolation import on_loopback

SHIPPED = Path(__file__).parents[2] / "config" / "dro_gait.yaml"


def load(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(text, encoding="utf-8")
    return Settings.load(tmp_path / "robot.yaml")


def test_the_shipped_file_holds_the_defaults():
    assert Settings.load(SHIPPED) == Settings()


def test_the_shipped_file_shows_every_key(tmp_path):
    (tmp_path / "all.yaml").write_text(re.sub(r"(?m)^( +)# (\w+:)", r"\1\2", SHIPPED.read_text()))
    assert set(read_parameters(tmp_path / "all.yaml")) >= set(Settings().parameters())


@pytest.mark.parametrize("preset", sorted(SHIPPED.parent.glob("robots/*.yaml")) or ["none found"])
def test_each_preset_commands_each_of_its_gaits(preset, caplog):
    settings = Settings.load(preset)
    commanded = {key.split(".")[0] for key in settings.command_payloads} == set(settings.gaits)
    assert commanded or settings.command_controller_manager or settings.speed_limits
    assert Settings.parse(settings.parameters()) == settings
    assert not caplog.records


def test_parameters_read_back():
    settings = Settings(explore_gaits=("a", "b"), outcomes={"slip": {"limit": 1, "penalty": 5}})
    assert Settings.parse(settings.parameters()) == settings


@pytest.mark.parametrize(
    "text",
    [
        "/**:\n  ros__parameters:\n    mass: 20\n    explore:\n      rate: 1e-1\n",
        "\ufeff/**:\r\n  ros__parameters:\r\n    mass: '20.0'\r\n    explore.rate: 0.1\r\n",
        "go2:\n  selector_node:\n    ros__parameters: {mass: 20, explore: {rate: 0.1}}\n"
        "amcl:\n  ros__parameters: {mass: 3}\n",
        "/**: {ros__parameters: {mass: 20}}\n/**: {ros__parameters: {explore.rate: 0.1}}\n",
        "/a/**: &same {ros__parameters: {mass: 20, explore.rate: 0.1}}\n/b/**: *same\n",
        "/*/logger_node: {ros__parameters: {mass: 20, explore.rate: 0.1}}\n"
        "manager: {ros__parameters: {autostart: false, node_names: [a]}}\n",
        "mass: 20\nexplore: {rate: 0.1, gaits: []}\ngaits:\n",
    ],
)
def test_files_as_people_write_them(tmp_path, text):
    assert load(tmp_path, text) == Settings(mass=20, explore_rate=0.1)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("safe_giat: walk", "did you mean `safe_gait`"),
        ("mass: heavy", "`mass` must be a number"),
        ("mass: -3", "0.001 or more"),
        ("explore: {rate: 2}", "from 0 to 1"),
        ("terrains: [sand]", "2 to 12"),
        ("terrains: [sand, Sand]", "repeats"),
        ("terrains: [sand, energy]", "another column"),
        ("gaits: [walk, trot]", "add it to `gaits`"),
        ("safe_gait: off", "in quotes"),
        ("outcomes: {slip: {limit: 1}}", "a limit and a penalty"),
        ("outcome_radius: {slip: 1}", "names no outcome"),
        ("topics: {imu: 'a b'}", "a ROS name"),
        ("topics: {gyro: /g}", "`topics` must be"),
        ("switch: {transitions: ['a to b']}", "crawl -> trot"),
        ("{gaits: [crawl], switch: {transitions: ['crawl -> run']}}", "names 'run'"),
        ("command: {topic: /go, type: std_msgs/String}", "`gaits` and `safe_gait`"),
        ("{gaits: [a], safe_gait: a, command: {topic: /go, type: a/B}}", "`command.payloads`"),
        ("dro_gait: {ros__parameters: {mass: 3}}", "no node reads `mass` under `dro_gait`"),
        ("go2: {ros__parameters: {mass: 3, use_sim_time: true}}", "under `go2`"),
        ("/**: {ros__parameters: {mass: 3}}\nselector: {ros__parameters: {seed: 1}}", "`seed`"),
        ("/a/**: {ros__parameters: {mass: 3}}\n/b/**: {ros__parameters: {seed: 1}}", "/a and /b"),
        ("mass: [", "not valid YAML"),
        ("robot: 2026-13-45", "not valid YAML"),
        ("/**:\n  mass: 3", "indented under `ros__parameters`"),
        (
            "logger_node: {ros__parameters: {mass: 1}}\ntrainer_node: {ros__parameters: {mass: 2}}",
            "differs between nodes",
        ),
    ],
)
def test_a_mistake_gives_one_line_that_names_it(tmp_path, text, complaint):
    with pytest.raises(DroGaitError, match=complaint) as error:
        load(tmp_path, text)
    assert "\n" not in str(error.value)


FLEET = """
/a/logger_node: {ros__parameters: {mass: 1.0, seed: 1}}
/**: {ros__parameters: {mass: 2.0, robot: any}}
/a/**: {ros__parameters: {robot: a}}
/*: {ros__parameters: {seed: 2}}
b: {logger_node: {ros__parameters: {mass: 3.0}}}
/*/logger_node: {ros__parameters: {safe_gait: walk}}
/**: {ros__parameters: {segment_length: 2.0}}
"""


@pytest.mark.slow
@pytest.mark.parametrize("namespace", ["", "a", "/b", "a/deep"])
def test_a_namespace_gets_what_rclpy_gives_its_node(tmp_path, namespace):
    (file := tmp_path / "fleet.yaml").write_text(FLEET)
    program = (
        "import json, rclpy, sys; rclpy.init()\n"
        "node = rclpy.create_node('logger_node', namespace=sys.argv[1], "
        "automatically_declare_parameters_from_overrides=True)\n"
        "print(json.dumps({k: p.value for k, p in node.get_parameters_by_prefix('').items()}))"
    )
    command = [sys.executable, "-c", program, namespace, "--ros-args", "--params-file", file]
    given = json.loads(
        subprocess.check_output(command, env=on_loopback() | {"ROS_DOMAIN_ID": "101"})
    )
    given.pop("start_type_description_service", None)
    assert Settings.load(file, namespace) == Settings.parse(given)
