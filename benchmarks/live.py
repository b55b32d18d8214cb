"""CPU time under fast topics: the logger beside a bare subscriber, and the selector."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from benchmarks.markdown import print_table
from benchmarks.player import player
from benchmarks.processes import cpu_seconds, megabytes
from benchmarks.walker import Phase, walk
from dro_gait.nodes.messages import best_effort
from dro_gait.tools.sandbox import Sandbox

SECONDS, ROUNDS = 20, 3
BARE = """
import sys, rclpy
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float32MultiArray, String
rclpy.init(args=[])
node = rclpy.create_node("bare", namespace=sys.argv[1])
sensors = dict(odom=Odometry, imu=Imu, joint_states=JointState)
for topic, kind in dict(sensors, terrain=Float32MultiArray, gait=String).items():
    node.create_subscription(kind, topic, lambda message: None, 5000)
rclpy.spin(node)
"""


def trial(messages, bare: bool) -> tuple[float, int]:
    """The share of a core, and the number of messages that the logger did not hear."""
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder)) as sandbox:
        command = [sys.executable, "-c", BARE, sandbox.namespace]
        process = subprocess.Popen(command) if bare else sandbox.start("logger")
        try:
            play = player(sandbox, messages)
            sandbox.pause(1)
            before = cpu_seconds(process.pid)
            play()
            share = (cpu_seconds(process.pid) - before) / SECONDS
            sandbox.pause(1.5)
        finally:
            process.kill()
        heard, sent = sandbox.diagnostics.get("logger"), Counter(sent.topic for sent in messages)
        return share, sum(
            n - int(heard[f"heard:_{topic}"]) for topic, n in sent.items()
        ) if heard else 0


def under_fast_clock() -> float:
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder)) as sandbox:
        process = sandbox.start("selector", {"use_sim_time": True})
        clock = sandbox.publisher(Clock, "/clock", best_effort(1))
        sandbox.pause(2)
        before, start = cpu_seconds(process.pid), time.monotonic()
        for tick in range(5000):
            time.sleep(max(0, start + tick / 1000 - time.monotonic()))
            clock.publish(Clock(clock=Time(seconds=tick / 1000).to_msg()))
        return (cpu_seconds(process.pid) - before) / (time.monotonic() - start)


def adapting(messages) -> tuple[float, float]:
    """The selector's share of a core and its megabytes, as it adapts to the same telemetry."""
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder)) as sandbox:
        process = sandbox.start("selector", {"policy": "example"})
        play = player(sandbox, [sent for sent in messages if sent.topic != "gait"])
        sandbox.pause(1)
        before = cpu_seconds(process.pid)
        play()
        share = (cpu_seconds(process.pid) - before) / SECONDS
        sandbox.wait_for_status("selector", "adaptation", "adapting")
        return share, megabytes(process.pid)


def main() -> None:
    messages = list(walk([Phase(SECONDS)], rate=500))
    rounds = [(trial(messages, bare=True), trial(messages, bare=False)) for _ in range(ROUNDS)]
    bare, logger = (
        statistics.median(share for share, _ in side) for side in zip(*rounds, strict=True)
    )
    lost = sum(ours[1] for _, ours in rounds)
    row = [
        f"{bare:.1%}",
        f"{logger:.1%}",
        f"{logger / bare:.2f}",
        f"{lost} of {ROUNDS * len(messages):,}",
    ]
    print_table(["Bare subscriber", "logger_node", "Ratio", "Messages lost"], [row])
    share, memory = adapting(messages)
    print(f"The selector, adapting to the same telemetry: {share:.1%} of a core, {memory:.0f} MB")
    print(f"The selector under a 1 kHz /clock: {under_fast_clock():.0%} of a core")


if __name__ == "__main__":
    main()
