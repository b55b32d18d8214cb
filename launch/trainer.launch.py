"""Trains, promotes and rolls back policies."""

from launch import LaunchDescription

from dro_gait.nodes.launching import node_description


def generate_launch_description() -> LaunchDescription:
    return node_description("trainer_node", "dataset", "policy")
