"""Walks the Gazebo quadruped under the selector, and logs it."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument as Argument

from dro_gait.nodes.launching import simulation_action
from dro_gait.sim.scene import Scene


def generate_launch_description() -> LaunchDescription:
    """Declares the arguments, and starts the simulator, a selector and a logger."""
    return LaunchDescription(
        [
            Argument("namespace", default_value="sim", description="Of the three nodes"),
            Argument("params_file", default_value="", description="ROS parameter file"),
            Argument("policy", default_value="example", description="Policy or rules file"),
            Argument("dataset", default_value="", description="Dataset file"),
            Argument("use_sim_time", default_value="true", description="Follow /clock"),
            Argument("autostart", default_value="", description="Activate without a manager"),
            Argument("log_level", default_value="info", description="Least severity printed"),
            # The scene, such as `grounds` and `shift`, as in `dro-gait sim walk`.
            *(Argument(k, default_value="", description=v) for k, v in Scene.meanings().items()),
            simulation_action(),
        ]
    )
