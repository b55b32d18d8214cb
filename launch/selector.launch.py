"""Serves a gait for each terrain observation."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument as Argument

from dro_gait.nodes.launching import node_action


def generate_launch_description() -> LaunchDescription:
    """Declares the arguments, and starts selector_node."""
    return LaunchDescription(
        [
            Argument("namespace", default_value="", description="One for each robot"),
            Argument("params_file", default_value="", description="ROS parameter file"),
            Argument("policy", default_value="", description="Policy, rules file or `example`"),
            Argument("shadow", default_value="", description="Decide, and command nothing"),
            Argument("use_sim_time", default_value="", description="Follow /clock"),
            Argument("autostart", default_value="", description="Activate without a manager"),
            Argument("log_level", default_value="info", description="Least severity printed"),
            node_action("selector_node", texts=["policy"], switches=["shadow"]),
        ]
    )
