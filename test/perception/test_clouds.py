import math
from dataclasses import replace

import numpy as np
import pytest
from textures import ground

from benchmarks.sensors import cloud_message, odometry_message
from benchmarks.walker import START, make, stamped
from dro_gait import Settings
from dro_gait.errors import DroGaitError
from dro_gait.perception.clouds import CloudReader, decode_cloud

RAMP = ground(lambda x, y: 0.25 * x - 0.4)
ANGLE = math.atan(0.25)


def about(axis, angle):
    """Written out, so that the product's conventions are checked against REP 103's."""
    c, s = math.cos(angle), math.sin(angle)
    return np.array(
        {
            "x": [[1, 0, 0], [0, c, -s], [0, s, c]],
            "y": [[c, 0, s], [0, 1, 0], [-s, 0, c]],
            "z": [[c, -s, 0], [s, c, 0], [0, 0, 1]],
        }[axis]
    )


def reader_at(settings=None, **pose):
    reader = CloudReader(Settings.parse(settings or {}))
    reader.poses.add_odometry(odometry_message(**pose), START)
    return reader


def test_a_map_is_measured_ahead_of_the_robot():
    world = np.vstack([RAMP, RAMP * (-1, 1, 0)]) @ about("z", 2).T + (30, -20, 5)
    cloud = cloud_message(world, "/odom")
    uphill = reader_at(position=(30, -20, 5), yaw=2, pitch=-0.3).read(cloud, START)
    assert (uphill.slope, uphill.incline) == pytest.approx((ANGLE, ANGLE), abs=0.003)
    assert reader_at(position=(30, -20, 5), yaw=2 + math.pi).read(cloud, START).slope < 0.003


def test_a_depth_camera_is_levelled_by_its_mount_and_the_pose_at_its_stamp():
    mount = [0.3, 0.05, 0.1, -2.0, 0.1, -1.57]
    body = RAMP @ (about("y", -0.2) @ about("x", 0.1))
    seen = (body - mount[:3]) @ (about("z", -1.57) @ about("y", 0.1) @ about("x", -2.0))
    reader = reader_at({"cloud.mount": mount}, roll=0.1, pitch=-0.2, yaw=1)
    reader.poses.add_odometry(odometry_message(pitch=0.1, time=START + 0.1), START + 0.1)
    found = reader.read(cloud_message(seen, "camera_optical"), START + 0.1)
    assert found == pytest.approx((ANGLE, ANGLE, 0, 0), abs=0.004)


def test_on_a_hill_with_planar_odometry_the_imu_gives_the_slope():
    cloud = cloud_message(ground(lambda x, y: -0.4), "base_link")
    turn = odometry_message(pitch=-0.3, yaw=2).pose.pose.orientation
    for imu_up in ((0, 0, -1), (0, 0, 1)):
        reader = CloudReader(Settings(imu_up=imu_up))
        reader.poses.add_odometry(odometry_message(yaw=1), START)
        assert reader.poses.needs_imu
        with pytest.raises(DroGaitError, match="no roll or pitch"):
            reader.read(cloud, START)
        reader.poses.add_imu(stamped("sensor_msgs/msg/Imu", START, orientation=turn), START)
        if imu_up[2] < 0:
            with pytest.raises(DroGaitError, match="level IMU"):
                reader.read(cloud, START)
    assert reader.read(cloud, START).incline == pytest.approx(0.3, abs=0.003)


def test_sparse_scans_add_up_while_the_robot_moves_and_are_then_forgotten():
    world, reader = ground(lambda x, y: 0.1 * (x > 1.2) - 0.4), reader_at()
    rings = (world[:, 0] // 0.1) % 3

    def scan(ring, time):
        place = np.array([0.05 * ring, 0, 0])
        reader.poses.add_odometry(odometry_message(place, pitch=1e-9, time=time), time)
        return reader.read(cloud_message(world[rings == ring] - place, "base_link", time), time)

    for ring in (0, 1):
        with pytest.raises(DroGaitError):
            scan(ring, START + 0.1 * ring)
    assert scan(2, START + 0.2).step_height == pytest.approx(0.1, abs=0.005)
    with pytest.raises(DroGaitError, match="too few"):
        scan(2, START + 2)


@pytest.mark.parametrize(
    ("frame", "settings", "late", "cause"),
    [
        ("lidar", {}, 0, r"set `cloud\.mount`"),
        ("map", {"cloud.mount": [0] * 6}, 0, "frame 'map' and the odometry in 'odom'"),
        ("odom", {}, 2, "no odometry"),
    ],
)
def test_a_cloud_that_cannot_be_placed_is_unknown(frame, settings, late, cause):
    with pytest.raises(DroGaitError, match=cause):
        reader_at(settings, pitch=0.1).read(cloud_message(RAMP, frame), START + late)


def test_one_pose_that_is_not_a_number_costs_one_cloud():
    reader, cloud = reader_at(position=(math.nan, 0, 0)), cloud_message(RAMP, "odom")
    with pytest.raises(DroGaitError, match="not a number"):
        reader.read(cloud, START)
    reader.poses.add_odometry(odometry_message(), START)
    assert reader.read(cloud, START).slope == pytest.approx(ANGLE, abs=0.003)


def test_any_layout_is_decoded_and_missing_returns_are_dropped():
    layout = np.dtype({"names": list("zxy"), "formats": [">f8"] * 3, "offsets": [2, 10, 18]})
    rows = np.zeros((2, 4), layout)  # The last of each row is padding.
    rows[0] = [(3, 1, 2), (np.nan, 1, 1), (0, 0, 0), (9, 9, 9)]
    rows[1] = [(1, np.inf, 1), (6, 4, 5), (0, 0, 7), (9, 9, 9)]
    fields = [
        make("sensor_msgs/msg/PointField", name=name, offset=offset, datatype=8)
        for name, (_, offset) in layout.fields.items()
    ]
    sizes = {"height": 2, "width": 3, "point_step": 26, "row_step": 104, "is_bigendian": True}
    cloud = make("sensor_msgs/msg/PointCloud2", fields=fields, data=rows.tobytes(), **sizes)
    assert decode_cloud(cloud).tolist() == [[1, 2, 3], [4, 5, 6], [0, 7, 0]]
    for damage in ({"height": 3}, {"fields": fields[:2]}, {"point_step": 0, "width": 2**31}):
        with pytest.raises(DroGaitError):
            decode_cloud(replace(cloud, **damage))


def readings_along(world, places, look_ahead=0):
    reader, cloud = (
        CloudReader(Settings(cloud_memory=0, look_ahead=look_ahead)),
        cloud_message(world, "odom"),
    )
    for place in places:
        reader.poses.add_odometry(odometry_message((place, 0, 0.4)), START)
        try:
            yield reader.read(cloud, START).step_height
        except DroGaitError:
            yield math.nan


def test_a_kerb_and_a_hole_count_from_first_sight_until_the_feet_have_passed():
    places, kerb = np.arange(0, 3, 0.06), ground(lambda x, y: 0.12 * (x > 2), length=5)
    near, far = abs(places - 1.4) < 0.75, abs(places - 1.4) > 1.15
    steps = np.array(list(readings_along(kerb, places)))
    assert steps[near] == pytest.approx(0.12, abs=0.01)
    assert steps[far].max() < 0.01
    assert max(np.array(list(readings_along(kerb, places, look_ahead=1)))[places > 1.7]) < 0.01
    steps = np.array(list(readings_along(kerb[abs(kerb[:, 0] - 2) > 0.1], places)))
    assert np.isnan(steps[near]).all()
    assert steps[far].max() < 0.01
