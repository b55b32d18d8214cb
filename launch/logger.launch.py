"""Appends decisions and their outcomes to the dataset."""

from launch import LaunchDescription

from dro_gait.nodes.launching import describe_node, with_bag


def generate_launch_description() -> LaunchDescription:
    return with_bag(describe_node("logger_node", "dataset"))
