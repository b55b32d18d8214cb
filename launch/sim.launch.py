"""Walks the Gazebo quadruped under the selector, and logs it."""

from launch import LaunchDescription

from dro_gait.nodes.launching import simulation_description


def generate_launch_description() -> LaunchDescription:
    return simulation_description()
