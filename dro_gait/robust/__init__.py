"""Ambiguity sets and their duals. Nothing here knows of gaits or ROS."""
