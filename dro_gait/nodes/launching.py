"""The actions that the launch files start. Each launch file declares its own arguments."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchContext
from launch.actions import ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from dro_gait.config import Settings, read_parameters
from dro_gait.errors import DroGaitError
from dro_gait.files import dataset_path, full_path, ros_home
from dro_gait.nodes.isolation import on_loopback
from dro_gait.recording.recorder import pattern_of_topics
from dro_gait.sim.course import SHIFTS
from dro_gait.sim.robot import parameters_of
from dro_gait.sim.scene import Scene

_FILES = ("policy", "dataset")
_SWITCHES = ("use_sim_time", "autostart")


def node_action(
    executable: str, *, texts: Sequence[str] = (), switches: Sequence[str] = ()
) -> OpaqueFunction:
    """Returns an action that starts one node of this package.

    It reads the launch arguments `namespace`, `params_file`, `log_level`, `use_sim_time` and
    `autostart`. `texts` and `switches` name further arguments, each of which sets the parameter of
    the same name. An empty argument leaves the parameter to `params_file`.
    """

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        overrides = _overrides(given, texts, (*_SWITCHES, *switches))
        return [_node(executable, given, [_checked_file(given), overrides])]

    return OpaqueFunction(function=start)


def simulation_action() -> OpaqueFunction:
    """Returns an action that starts the simulator, a selector and a logger.

    They run on loopback, and with a $ROS_HOME that no real robot has.
    """

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        chosen = {
            key: _truth(given[key]) if key == "gui" else given[key] for key in Scene.meanings()
        }
        shift, file = SHIFTS[Scene.parse(chosen).shift], _checked_file(given)
        values = parameters_of(
            shift, read_parameters(Path(file), given["namespace"]) if file else {}
        )
        world = values | chosen
        # Not the files of `params_file`, which belong to a real robot.
        values |= {name: ParameterValue(given[name], value_type=str) for name in _FILES}
        values |= _overrides(given, (), _SWITCHES)
        environment = on_loopback() | {"ROS_HOME": str(ros_home() / "simulation")}
        node = partial(_node, given=given, env=environment)
        return [
            node("logger_node", parameters=[values]),
            node("selector_node", parameters=[values]),
            node("simulator_node", parameters=[world], on_exit=Shutdown(reason="the walk ended")),
        ]

    return OpaqueFunction(function=start)


def bag_action() -> OpaqueFunction:
    """Returns an action that records the logger's topics as mcap, if `record_bag` is true."""

    def start(context: LaunchContext) -> list[ExecuteProcess]:
        given = context.launch_configurations
        if not isinstance(wanted := _truth(given["record_bag"]), bool):
            raise DroGaitError(f"`record_bag` must be true or false, not {wanted!r}")
        if not wanted:
            return []
        file = _checked_file(given)
        settings = Settings.load(file, given["namespace"]) if file else Settings()
        dataset = dataset_path(given["dataset"] or settings.dataset, given["namespace"])
        folder = dataset.parent / "bags" / time.strftime("%Y-%m-%d_%H-%M-%S")
        # Humble's default storage, SQLite, holds no message definitions.
        command = ["ros2", "bag", "record", "--storage", "mcap", "--output", str(folder)]
        # A pattern, as no other way to name topics works in every distribution.
        command += ["--regex", pattern_of_topics(settings, given["namespace"])]
        # The recorder needs longer than launch's 5 s to close a large file.
        return [ExecuteProcess(cmd=command, output="screen", sigterm_timeout="30")]

    return OpaqueFunction(function=start)


def _overrides(
    given: Mapping[str, str], texts: Sequence[str], switches: Sequence[str]
) -> dict[str, Any]:
    values = {name: ParameterValue(given[name], value_type=str) for name in texts if given[name]}
    return values | {name: _truth(given[name]) for name in switches if given[name]}


def _node(executable: str, given: Mapping[str, str], parameters: list[Any], **more: Any) -> Node:
    return Node(
        package="dro_gait",
        executable=executable,
        name=executable,
        namespace=given["namespace"] or None,
        parameters=list(filter(None, parameters)),
        ros_arguments=["--log-level", given["log_level"]],
        output="screen",
        **more,
    )


def _truth(text: str) -> bool | str:
    """Reads true or false. Any other text goes to the node as it is, to be refused there."""
    return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)


def _checked_file(given: Mapping[str, str]) -> str:
    """Returns the full path of `params_file`, if there is one.

    Given a missing file, or settings under a heading that names no node, launch_ros would start
    the robot on default settings.
    """
    if not given["params_file"]:
        return ""
    if not (path := full_path(given["params_file"])).is_file():
        raise DroGaitError(f"there is no params_file at {path}: check the path")
    read_parameters(path, given["namespace"])
    return str(path)
