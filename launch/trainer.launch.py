"""Trains, promotes and rolls back policies."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument as Argument

from dro_gait.nodes.launching import node_action


def generate_launch_description() -> LaunchDescription:
    """Declares the arguments, and starts trainer_node."""
    return LaunchDescription(
        [
            Argument("namespace", default_value="", description="One for each robot"),
            Argument("params_file", default_value="", description="ROS parameter file"),
            Argument("dataset", default_value="", description="Dataset file"),
            Argument("policy", default_value="", description="Policy file to promote to"),
            Argument("use_sim_time", default_value="", description="Follow /clock"),
            Argument("autostart", default_value="", description="Activate without a manager"),
            Argument("log_level", default_value="info", description="Least severity printed"),
            node_action("trainer_node", texts=["dataset", "policy"]),
        ]
    )
