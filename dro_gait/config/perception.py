"""The settings that turn what the robot perceives into terrain fractions and context."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dro_gait.config import values
from dro_gait.config.group import Group, one_of, setting, table_of
from dro_gait.config.robot import ObservationSettings, RobotSettings

GEOMETRY = ("slope", "incline", "roughness", "step_height")
"""The numbers that are measured in a point cloud, when `context` names them."""
GROUND_AHEAD = (0.25, 0.5, 0.75, 1.0)
"""The middle of an image's lower half, where a forward camera sees the robot's path."""
_MAX_CELLS = 250_000
"""A strip of 5 m by 5 m in the finest cells. A larger one was not given in metres."""


@dataclass(frozen=True, kw_only=True)
class LabelSettings(ObservationSettings):
    """How fractions are read from label images and classifications."""

    terrain_source: str = one_of(
        ("fractions", "image", "classification"), "`terrain`, or what comes on `labels`"
    )
    labels_preset: str = one_of(
        ("none", "rugd", "rellis3d", "goose"), "A public label set's ids and colours"
    )
    labels_classes: Mapping[str, Any] = table_of("The ids, #rrggbb colours or names of a class")
    labels_region: tuple[float, ...] = setting(
        GROUND_AHEAD, values.vector(4, values.share), "Left, top, right, bottom of the ground"
    )

    @property
    def terrain_role(self) -> str:
        """The default name of the topic on which the ground's classes arrive."""
        return "terrain" if self.terrain_source == "fractions" else "labels"

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        yield from _region_problems("labels.region", self.labels_region)
        for name in self.labels_classes:
            if name not in self.terrains:
                yield f"`labels.classes.{name}` is not among `terrains`: add it there"


@dataclass(frozen=True, kw_only=True)
class CameraSettings(Group):
    """How fractions are read from a camera's images."""

    camera_model: str = setting("", values.text, "File from `terrain fit`; if empty, no camera")
    camera_region: tuple[float, ...] = setting(
        GROUND_AHEAD, values.vector(4, values.share), "Left, top, right, bottom of the ground"
    )
    camera_rate: float = setting(5.0, values.number(0.1), "Frames classified, at most (Hz)")
    camera_threads: int = setting(1, values.count, "CPU threads for a frame; 0 is every core")
    camera_device: str = one_of(("auto", "cpu", "cuda"), "Where the backbone runs")

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        yield from _region_problems("camera.region", self.camera_region)


@dataclass(frozen=True, kw_only=True)
class CloudSettings(Group):
    """Which part of a point cloud is measured, and how finely."""

    cloud_strip: tuple[float, ...] = setting(
        (0.5, 1.5, 0.6),
        values.vector(3, values.amount),
        "Near end, far end and width of the ground ahead (m)",
    )
    cloud_cell: float = setting(0.05, values.number(0.01), "Side of a cell of the height map (m)")
    cloud_mount: tuple[float, ...] = setting(
        (),
        lambda value: () if value in ([], ()) else values.vector(6, values.number())(value),
        "The sensor's x, y, z, roll, pitch, yaw on the body (m, rad)",
    )
    cloud_memory: float = setting(1.0, values.number(0, 10), "Age of scans that fill gaps (s)")

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        near, far, width = self.cloud_strip
        if round(min(far - near, width) / self.cloud_cell) < 4:
            yield "`cloud.strip` must be [near, far, width], and four `cloud.cell` long and wide"
        if (far - near) * width > _MAX_CELLS * self.cloud_cell**2:
            yield f"`cloud.strip` has over {_MAX_CELLS:,} cells: give it in metres, or shrink it"


@dataclass(frozen=True, kw_only=True)
class PerceptionSettings(CameraSettings, CloudSettings, RobotSettings):
    """All that `terrain_node` reads, and that `import` reads to do the same work on a bag."""

    @property
    def geometry(self) -> tuple[str, ...]:
        """The part of `context` that a point cloud can provide."""
        return tuple(name for name in self.context if name in GEOMETRY)


def _region_problems(key: str, region: tuple[float, ...]) -> Iterator[str]:
    left, top, right, bottom = region
    if left >= right or top >= bottom:
        yield f"`{key}` must be [left, top, right, bottom], as shares of the image"
