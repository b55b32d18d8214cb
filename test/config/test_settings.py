import re
from pathlib import Path

import pytest

from dro_gait import DroGaitError, Settings
from dro_gait.config import read_parameters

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
    assert {key.split(".")[0] for key in settings.command_payloads} == set(settings.gaits)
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
        ("mass: [", "not valid YAML"),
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
