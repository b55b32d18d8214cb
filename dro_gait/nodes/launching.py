"""The launch description that all launch files share."""

import time
from collections.abc import Sequence
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from dro_gait.config import Settings
from dro_gait.data.streams.recorder import pattern_of_topics
from dro_gait.errors import DroGaitError
from dro_gait.files import dataset_path, full_path

_SWITCHES = {"use_sim_time": "Follow /clock", "autostart": Settings.meaning("autostart")}


def describe_node(executable: str, *files: str, switches: Sequence[str] = ()) -> LaunchDescription:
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
        return [
            Node(
                package="dro_gait",
                executable=executable,
                name=executable,
                namespace=given["namespace"] or None,
                parameters=[
                    source for source in (_existing(given["params_file"]), values) if source
                ],
                ros_arguments=["--log-level", given["log_level"]],
                output="screen",
            )
        ]

    arguments = {
        "namespace": "Namespace of the node, its topics and its default files",
        "params_file": "ROS parameter file, such as a copy of config/dro_gait.yaml",
        **overrides,
    }
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(k, default_value="", description=v)
                for k, v in arguments.items()
            ),
            DeclareLaunchArgument("log_level", default_value="info", description="Of this node"),
            OpaqueFunction(function=node),
        ]
    )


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


def _truth(text: str) -> bool | str:
    """Anything else goes to the node as it is, to be refused there."""
    return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)


def _existing(named: str) -> str:
    # launch_ros only warns of a missing file, and the robot would run on default settings.
    if named and not full_path(named).is_file():
        raise DroGaitError(f"there is no params_file at {full_path(named)}: check the path")
    return named and str(full_path(named))
