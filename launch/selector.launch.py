"""Serves a gait for each terrain observation."""

from launch import LaunchDescription

from dro_gait.nodes.launching import describe_node


def generate_launch_description() -> LaunchDescription:
    return describe_node("selector_node", "policy", switches=["shadow"])
