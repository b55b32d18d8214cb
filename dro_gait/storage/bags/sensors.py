"""Does the work of `terrain_node` on a bag's recorded images and point clouds."""

from collections.abc import Collection, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.recording.problems import Findings, Problem
from dro_gait.recording.topics import Handler, chained

_CLOUD_RATE = 10.0
"""Clouds measured in a second, at most: the rate of the node's tick."""
_UNREADABLE = Problem("no terrain", "{0}", "was at times of no use", "{1}")


def derived(roles: Collection[str], settings: Settings) -> dict[str, list[str]]:
    """Returns each sensor's role with the roles that it would fill, of those not in `roles`.

    What the robot published at the time comes first, since its gait was chosen on that.
    """
    has_camera = settings.camera_model and settings.terrain_source == "fractions"
    offers = {
        "image": ["terrain"] if has_camera and len(settings.terrains) > 1 else [],
        "points": [f"context/{name}" for name in settings.geometry],
    }
    needed = {key: [r for r in offer if r not in roles] for key, offer in offers.items()}
    return {} if "decision" in roles else {key: offer for key, offer in needed.items() if offer}


def with_sensors(
    handlers: Mapping[str, Handler], roles: Collection[str], settings: Settings, findings: Findings
) -> dict[str, Handler]:
    """Returns a recorder's `handlers`, with more that feed them from the sensors among `roles`."""
    combined, fed = dict(handlers), derived(roles, settings)
    if "image" in fed and "image" in roles:
        from dro_gait.perception.camera import CameraReader  # Only a camera needs torch.

        camera = CameraReader(settings)

        def on_image(message: Any, arrival: float) -> None:
            try:
                fractions = camera.read(message).fractions
            except DroGaitError as error:
                findings.note(_UNREADABLE.about("image", error))
                fractions = [0.0] * len(settings.terrains)
            handlers["terrain"](SimpleNamespace(data=np.array(fractions, np.float32)), arrival)

        combined["image"] = _at_most(settings.camera_rate, on_image)
    if "points" in fed and "points" in roles:
        from dro_gait.perception.clouds import CloudReader
        from dro_gait.perception.geometry import UNKNOWN

        clouds = CloudReader(settings)

        def on_cloud(message: Any, arrival: float) -> None:
            try:
                geometry = clouds.read(message, arrival)
            except DroGaitError as error:
                findings.note(_UNREADABLE.about("points", error))
                geometry = UNKNOWN
            for role in fed["points"]:
                value = getattr(geometry, role.removeprefix("context/"))
                handlers[role](SimpleNamespace(data=value), arrival)

        combined["points"] = _at_most(_CLOUD_RATE, on_cloud)
        combined["odom"] = chained([handlers["odom"], clouds.poses.add_odometry])
        if not settings.tilt_type:
            combined["imu"] = chained([handlers["imu"], clouds.poses.add_imu])
    return combined


def _at_most(rate: float, handler: Handler) -> Handler:
    """Passes on the first message of each period, as the node reads one in each."""
    last = None

    def handle(message: Any, arrival: float) -> None:
        nonlocal last
        if (period := int(arrival * rate)) != last:
            last = period
            handler(message, arrival)

    return handle
