"""The messages of a camera, a lidar and odometry, as a bag's reader gives them."""

import io

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.walker import START, make, stamped


def image_message(image, time=START, compressed=False):
    if compressed:
        image.save(file := io.BytesIO(), "JPEG", quality=95)
        data, form = np.frombuffer(file.getvalue(), "u1"), "rgb8; jpeg compressed bgr8"
        return stamped("sensor_msgs/msg/CompressedImage", time, format=form, data=data)
    size = {"width": image.width, "height": image.height, "step": 3 * image.width}
    data = np.frombuffer(image.tobytes(), "u1")
    return stamped("sensor_msgs/msg/Image", time, encoding="rgb8", data=data, **size)


def cloud_message(points, frame, time=START):
    """Each point has x, y, z and an intensity, as most drivers send."""
    fields = [
        make("sensor_msgs/msg/PointField", name=name, offset=4 * position, datatype=7, count=1)
        for position, name in enumerate(("x", "y", "z", "intensity"))
    ]
    data = np.column_stack([points, np.ones(len(points))]).astype("<f4", order="C")
    layout = {"height": 1, "width": len(points), "point_step": 16, "row_step": data.nbytes}
    return stamped(
        "sensor_msgs/msg/PointCloud2",
        time,
        header__frame_id=frame,
        fields=fields,
        data=data.view("u1").ravel(),
        **layout,
    )


def odometry_message(position=(0, 0, 0), roll=0, pitch=0, yaw=0, time=START):
    turn = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_quat()
    pose = {f"pose__pose__position__{k}": v for k, v in zip("xyz", position, strict=True)}
    pose |= {f"pose__pose__orientation__{k}": v for k, v in zip("xyzw", turn, strict=True)}
    frames = {"header__frame_id": "odom", "child_frame_id": "base_link"}
    return stamped("nav_msgs/msg/Odometry", time, **frames, **pose)
