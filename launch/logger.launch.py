"""Appends decisions and their outcomes to the dataset."""

from launch import LaunchDescription

from dro_gait.nodes.launching import node_description, with_bag


def generate_launch_description() -> LaunchDescription:
    return with_bag(node_description("logger_node", "dataset"))
