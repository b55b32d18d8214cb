"""The settings that turn what the robot perceives into terrain fractions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dro_gait.config import values
from dro_gait.config.group import one_of, setting, table_of
from dro_gait.config.robot import ObservationSettings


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
        (0.25, 0.5, 0.75, 1.0),
        values.vector(4, values.share),
        "Left, top, right, bottom of the ground",
    )

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        left, top, right, bottom = self.labels_region
        if left >= right or top >= bottom:
            yield "`labels.region` must be [left, top, right, bottom], as shares of the image"
        for name in self.labels_classes:
            if name not in self.terrains:
                yield f"`labels.classes.{name}` is not among `terrains`: add it there"
