"""Publishes terrain fractions from a camera, and context from a point cloud."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument as Argument

from dro_gait.nodes.launching import node_action


def generate_launch_description() -> LaunchDescription:
    """Declares the arguments, and starts terrain_node."""
    return LaunchDescription(
        [
            Argument("namespace", default_value="", description="One for each robot"),
            Argument("params_file", default_value="", description="ROS parameter file"),
            Argument("camera.model", default_value="", description="File from `terrain fit`"),
            Argument("topics.image", default_value="", description="The camera's images"),
            Argument("topics.points", default_value="", description="The point cloud"),
            Argument("use_sim_time", default_value="", description="Follow /clock"),
            Argument("autostart", default_value="", description="Activate without a manager"),
            Argument("log_level", default_value="info", description="Least severity printed"),
            node_action("terrain_node", texts=["camera.model", "topics.image", "topics.points"]),
        ]
    )
