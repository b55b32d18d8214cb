"""The logger's CPU time at 500 Hz, beside a node that only receives the same messages."""

import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.player import player
from benchmarks.processes import cpu_seconds
from benchmarks.walker import Phase, walk
from dro_gait.nodes.sandbox import Sandbox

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


if __name__ == "__main__":
    main()
