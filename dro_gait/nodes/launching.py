"""The launch description that all launch files share."""

from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.files import full_path

_SWITCHES = {"use_sim_time": "Follow /clock", "autostart": Settings.meaning("autostart")}


def describe_node(executable: str, *files: str) -> LaunchDescription:
    """`files` names the arguments that are paths. An empty argument leaves `params_file` to say."""
    overrides = _SWITCHES | {name: Settings.meaning(name) for name in files}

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


def _truth(text: str) -> bool | str:
    """Anything else goes to the node as it is, to be refused there."""
    return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)


def _existing(named: str) -> str:
    # launch_ros only warns of a missing file, and the robot would run on default settings.
    if named and not full_path(named).is_file():
        raise DroGaitError(f"there is no params_file at {full_path(named)}: check the path")
    return named and str(full_path(named))
