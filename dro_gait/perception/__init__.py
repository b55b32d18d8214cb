"""Turns camera images and point clouds into terrain fractions and context."""

SENSOR_TYPES = {
    "image": ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"),
    "points": ("sensor_msgs/msg/PointCloud2",),
}
"""The message types that each sensor's topic may have."""
