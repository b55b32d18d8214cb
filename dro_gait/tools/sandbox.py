"""Runs the nodes as processes, and plays the robot, where no real robot can hear."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from dro_gait.errors import DroGaitError
from dro_gait.nodes.isolation import PROFILE_VARIABLES, isolate
from dro_gait.nodes.messages import LOSSLESS
from dro_gait.recording.messages import values_of

_QUICK_DISCOVERY = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="{}" is_default_profile="true"><rtps><builtin><discovery_config>
    <leaseAnnouncement><sec>0</sec><nanosec>200000000</nanosec></leaseAnnouncement>
  </discovery_config></builtin></rtps></participant>
</profiles>"""
"""On loopback, a new node may wait for Fast DDS's next announcement, by default 3 s away."""


class Sandbox:
    """A domain and a namespace of their own on loopback, with `folder` as the nodes' $ROS_HOME."""

    def __init__(self, folder: Path) -> None:
        isolate()
        self.folder = folder
        self.namespace = f"/sandbox_{uuid.uuid4().hex[:8]}"
        (profile := folder / "fast_dds.xml").write_text(_QUICK_DISCOVERY.format(self.namespace))
        os.environ.update(dict.fromkeys(PROFILE_VARIABLES, str(profile)))
        self.diagnostics: dict[str, dict[str, str]] = {}
        """The latest values from each node, with its `summary`."""
        self._processes: list[subprocess.Popen[bytes]] = []
        self._context = Context()
        self._context.init([], initialize_logging=False)
        self.node = rclpy.create_node(
            "robot", namespace=self.namespace, context=self._context, enable_rosout=False
        )
        for name in PROFILE_VARIABLES:
            del os.environ[name]  # The nodes run as a user would run them.
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.send_signal(signal.SIGINT)
        for process in self._processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def start(self, name: str, parameters: Mapping[str, Any] = {}) -> "subprocess.Popen[bytes]":
        """Starts the node `name`, such as `selector`, with its output in `<name>.log`."""
        file = self.folder / f"{name}.yaml"
        file.write_text(
            yaml.safe_dump({"/**": {"ros__parameters": {"autostart": True, **parameters}}})
        )
        arguments = ["--ros-args", "-r", f"__ns:={self.namespace}", "--params-file", str(file)]
        self.diagnostics.pop(name, None)
        with (self.folder / f"{name}.log").open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "dro_gait.nodes.main", name, *arguments],
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | {"ROS_HOME": str(self.folder)},
            )
        self._processes.append(process)
        return process

    def pause(self, seconds: float) -> None:
        """Handles messages for `seconds`."""
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end, "end", seconds + 5)

    def output(self, name: str) -> str:
        """Returns all that the node `name` has printed."""
        return (self.folder / f"{name}.log").read_text()

    def wait(
        self,
        condition: Callable[[], object],
        what: str,
        seconds: float = 30,
        retry: Callable[[], object] = lambda: None,
    ) -> None:
        """Handles messages until `condition` holds. Calls `retry` at once and then every 0.5 s."""
        deadline, due = time.monotonic() + seconds, 0.0
        while not condition():
            if (now := time.monotonic()) > deadline:
                raise DroGaitError(f"no {what} after {seconds:g} s: see the logs in {self.folder}")
            if now >= due:
                due = now + 0.5
                retry()
            self._executor.spin_once(timeout_sec=0.02)

    def wait_for_status(self, name: str, key: str, value: str) -> None:
        """Waits until the node `name` shows `value` under `key` on `/diagnostics`."""
        self.wait(lambda: self.diagnostics.get(name, {}).get(key) == value, f"{key} of {value}")

    def publisher(self, kind: Any, topic: str, qos: QoSProfile = LOSSLESS, readers: int = 1) -> Any:
        """Returns a new publisher, once it has `readers` subscribers."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(lambda: publisher.get_subscription_count() >= readers, f"reader of {topic}")
        return publisher

    def record(self, kind: Any, topic: str, qos: QoSProfile = LOSSLESS) -> list[Any]:
        """Returns a list of the topic's messages, which grows during each `wait`."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def request(self, service: str, kind: Any = Trigger, **fields: Any) -> Any:
        """Calls a service once it is there, and returns the future of its response."""
        if kind is Trigger:
            # Fast DDS drops a response if the server has not yet discovered the caller's readers.
            # A status that arrives shows that it has. Only configured nodes offer a `Trigger`.
            name = service.partition("_node/")[0]
            self.wait(lambda: name in self.diagnostics, f"status from {name}")
        client = self.node.create_client(kind, service)
        self.wait(client.service_is_ready, service)
        return client.call_async(kind.Request(**fields))

    def call(self, service: str, kind: Any = Trigger, **fields: Any) -> Any:
        """Calls a service, and returns its response."""
        future = self.request(service, kind, **fields)
        self.wait(future.done, f"answer from {service}", 120)
        return future.result()

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        status = message.status[0]
        namespace, _, node = status.name.rpartition("/")
        if namespace == self.namespace:
            name = node.removesuffix("_node")
            self.diagnostics[name] = values_of(message) | {"summary": status.message}
