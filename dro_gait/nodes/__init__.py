"""All ROS code: thin wrappers around the layers below."""
