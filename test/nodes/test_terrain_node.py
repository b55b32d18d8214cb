"""From images and clouds over DDS, through the real backbone, to a served gait."""

import signal

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Float32MultiArray, String
from textures import CLASSES, frame, ground, model

from benchmarks.sensors import cloud_message, image_message, odometry_message
from benchmarks.walker import STORE
from dro_gait.nodes.messages import LATCHED, LOSSLESS, best_effort

ROBOT = {"gaits": ["crawl", "trot", "climb"], "switch": {"dwell": 0}}


def packed(message):
    return bytes(STORE.serialize_cdr(message, message.__msgtype__))


def send_until(sandbox, messages, condition, what):
    """Publishes each of `messages`, a publisher and its bytes, over and over."""

    def done():
        for publisher, data in messages:
            publisher.publish(data)
        sandbox.pause(0.05)
        return condition()

    sandbox.wait(done, what, 60)


def start_robot(sandbox, rules, **settings):
    """Returns the terrain node, and a function that sends messages until a gait is served."""
    (policy := sandbox.folder / "rules.csv").write_text(rules)
    sandbox.start("selector", ROBOT | settings | {"policy": str(policy)})
    node, gaits = sandbox.start("terrain", settings), sandbox.record(String, "gait", LATCHED)

    def expect(gait, *messages):
        send_until(sandbox, messages, lambda: gaits and gaits[-1].data == gait, gait)

    return node, expect


@pytest.mark.slow
def test_frames_become_gaits_and_a_stall_gives_the_safe_one(sandbox):
    settings = {"terrains": list(CLASSES), "camera": {"model": str(model())}}
    rules = "sand,gravel,gait\n>50%,,trot\n,>50%,climb\n,,crawl\n"
    node, expect = start_robot(sandbox, rules, **settings)
    overlays = sandbox.record(Image, "terrain/overlay")
    camera = sandbox.publisher(Image, "image", best_effort(1))
    sand, gravel = (packed(image_message(frame(name, 40))) for name in ("sand", "gravel"))
    expect("trot", (camera, sand))
    expect("crawl", (camera, packed(image_message(frame("sand", 40).point(lambda _: 0)))))
    expect("climb", (camera, gravel))
    assert (overlays[-1].encoding, overlays[-1].width, overlays[-1].height) == ("rgb8", 384, 288)
    node.send_signal(signal.SIGSTOP)
    try:
        expect("crawl", (camera, gravel))
    finally:
        node.send_signal(signal.SIGCONT)
    expect("trot", (camera, sand))


@pytest.mark.slow
def test_of_a_burst_of_compressed_frames_only_the_newest_is_read(sandbox):
    camera = {"model": str(model()), "rate": 2}
    sandbox.start("terrain", {"terrains": list(CLASSES), "camera": camera})
    read = sandbox.record(Float32MultiArray, "terrain")
    camera = sandbox.publisher(CompressedImage, "image", LOSSLESS)
    sand, mud = (
        packed(image_message(frame(name, 41), compressed=True)) for name in ("sand", "mud")
    )
    send_until(sandbox, [(camera, sand)], lambda: read, "fractions")
    read.clear()
    for data in [sand] * 100 + [mud]:
        camera.publish(data)
    sandbox.wait(lambda: read and np.argmax(read[-1].data) == CLASSES.index("mud"), "mud")
    sandbox.wait(lambda: "nothing on" in sandbox.diagnostics["terrain"]["summary"], "warning")
    assert len(read) <= 3


def test_clouds_alone_become_gaits_and_a_hole_gives_the_safe_one(sandbox):
    settings = {"terrains": [], "context": ["slope", "step_height"]}
    _, expect = start_robot(sandbox, "step_height,gait\n>0.1,climb\n,trot\n", **settings)
    lidar = sandbox.publisher(PointCloud2, "points")
    pose = sandbox.publisher(Odometry, "odom"), packed(odometry_message((0, 0, 0.4)))
    floor, stairs = ground(lambda x, y: 0), ground(lambda x, y: 0.16 * (x // 0.3) - 0.2)
    for gait, points in (("trot", floor), ("crawl", floor[floor[:, 0] < 1.3]), ("climb", stairs)):
        expect(gait, pose, (lidar, packed(cloud_message(points, "odom"))))
    assert "a hole in the ground ahead" in sandbox.output("terrain")


def test_with_nothing_to_publish_it_says_what_to_set(sandbox):
    assert sandbox.start("terrain").wait(30) == 1
    assert "nothing to publish: set `camera.model`" in sandbox.output("terrain")
