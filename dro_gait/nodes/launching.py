"""The descriptions behind the launch files."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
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

_COMMON = {
    "namespace": "Namespace of the node, its topics and its default files",
    "params_file": "ROS parameter file, such as a copy of config/dro_gait.yaml",
    "log_level": "Of the nodes that this file starts",
}
_FILES = ("policy", "dataset")
_SWITCHES = {"use_sim_time": "Follow /clock", "autostart": Settings.meaning("autostart")}


def node_description(
    executable: str, *files: str, switches: Sequence[str] = ()
) -> LaunchDescription:
    """`files` and `switches` name further arguments. An empty one leaves `params_file` to say."""
    overrides = _SWITCHES | {name: Settings.meaning(name) for name in (*files, *switches)}

    def node(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        values: dict[str, Any] = {
            name: ParameterValue(given[name], value_type=str)
            if name in files
            else _truth(given[name])
            for name in overrides
            if given[name]
        }
        return [_node(executable, given, [_existing(given["params_file"]), values])]

    return _description(overrides, {}, node)


def simulation_description() -> LaunchDescription:
    """On loopback, with a namespace and a $ROS_HOME that no real robot has."""

    def nodes(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        chosen = {
            key: _truth(given[key]) if key == "gui" else given[key] for key in Scene.meanings()
        }
        shift, file = SHIFTS[Scene.parse(chosen).shift], _existing(given["params_file"])
        values = parameters_of(shift, read_parameters(Path(file)) if file else {})
        values |= {name: ParameterValue(given[name], value_type=str) for name in _FILES}
        values |= {name: _truth(given[name]) for name in _SWITCHES if given[name]}
        environment = on_loopback() | {"ROS_HOME": str(ros_home() / "simulation")}
        node = partial(_node, given=given, env=environment)
        return [
            node("logger_node", parameters=[values]),
            node("selector_node", parameters=[values]),
            node("simulator_node", parameters=[chosen], on_exit=Shutdown(reason="the walk ended")),
        ]

    arguments = _SWITCHES | {name: Settings.meaning(name) for name in _FILES} | Scene.meanings()
    defaults = {"namespace": "sim", "policy": "example", "use_sim_time": "true"}
    return _description(arguments, defaults, nodes)


def with_bag(description: LaunchDescription) -> LaunchDescription:
    """Adds `record_bag` to the logger's description."""

    def recorder(context: LaunchContext) -> list[ExecuteProcess]:
        given = context.launch_configurations
        if not isinstance(wanted := _truth(given["record_bag"]), bool):
            raise DroGaitError(f"`record_bag` must be true or false, not {wanted!r}")
        if not wanted:
            return []
        settings = Settings.load(given["params_file"]) if given["params_file"] else Settings()
        dataset = dataset_path(given["dataset"] or settings.dataset, given["namespace"])
        folder = dataset.parent / "bags" / time.strftime("%Y-%m-%d_%H-%M-%S")
        pattern = pattern_of_topics(settings, given["namespace"])
        # A pattern, as no other way to name topics works in every distribution.
        command = ["ros2", "bag", "record", "--output", str(folder), "--regex", pattern]
        return [ExecuteProcess(cmd=command, output="screen", sigterm_timeout="30")]

    meaning = "Also record the logger's topics, in bags/ beside the dataset"
    description.add_action(
        DeclareLaunchArgument("record_bag", default_value="false", description=meaning)
    )
    description.add_action(OpaqueFunction(function=recorder))
    return description


def _description(
    arguments: Mapping[str, str], defaults: Mapping[str, str], actions: Callable[..., list[Node]]
) -> LaunchDescription:
    """`arguments` are meanings by name."""
    defaults = {"log_level": "info", **defaults}
    declared = (
        DeclareLaunchArgument(name, default_value=defaults.get(name, ""), description=meaning)
        for name, meaning in {**_COMMON, **arguments}.items()
    )
    return LaunchDescription([*declared, OpaqueFunction(function=actions)])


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
    """Anything else goes to the node as it is, to be refused there."""
    return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)


def _existing(named: str) -> str:
    # launch_ros only warns of a missing file, and the robot would run on default settings.
    if named and not full_path(named).is_file():
        raise DroGaitError(f"there is no params_file at {full_path(named)}: check the path")
    return named and str(full_path(named))
