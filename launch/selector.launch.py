"""Serves a gait for each terrain observation."""

from launch import LaunchDescription

from dro_gait.nodes.launching import node_description


def generate_launch_description() -> LaunchDescription:
    return node_description("selector_node", "policy", switches=["shadow"])
