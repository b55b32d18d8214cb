"""Trains, promotes and rolls back policies."""

from launch import LaunchDescription

from dro_gait.nodes.launching import describe_node


def generate_launch_description() -> LaunchDescription:
    return describe_node("trainer_node", "dataset", "policy")
