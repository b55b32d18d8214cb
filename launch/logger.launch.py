"""Appends decisions and their outcomes to the dataset."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument as Argument

from dro_gait.nodes.launching import bag_action, node_action


def generate_launch_description() -> LaunchDescription:
    """Declares the arguments, and starts logger_node."""
    return LaunchDescription(
        [
            Argument("namespace", default_value="", description="One for each robot"),
            Argument("params_file", default_value="", description="ROS parameter file"),
            Argument("dataset", default_value="", description="Dataset file"),
            Argument("record_bag", default_value="false", description="Also record an mcap bag"),
            Argument("use_sim_time", default_value="", description="Follow /clock"),
            Argument("autostart", default_value="", description="Activate without a manager"),
            Argument("log_level", default_value="info", description="Least severity printed"),
            node_action("logger_node", texts=["dataset"]),
            bag_action(),
        ]
    )
