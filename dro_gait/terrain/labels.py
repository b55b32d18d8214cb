"""Terrain fractions from label images and classifications. Other classes leave the sum under 1."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dro_gait.config import Settings, column_name
from dro_gait.errors import DroGaitError
from dro_gait.terrain.label_sets import PRESETS

TYPES = {
    "fractions": "std_msgs/msg/Float32MultiArray",
    "image": "sensor_msgs/msg/Image",
    "classification": "vision_msgs/msg/Classification",
}
"""The message type of each `terrain_source`."""
_ID_TYPES = {"mono8": "u1", "8UC1": "u1", "mono16": "u2", "16UC1": "u2", "32SC1": "i4"}
_CHANNEL_WEIGHTS = {"rgb8": (1 << 16, 1 << 8, 1), "bgr8": (1, 1 << 8, 1 << 16)}
_SAMPLED_PIXELS = 2**15


class TerrainReader:
    """Reads messages by their fields, so those of rclpy and those of a bag alike."""

    def __init__(self, settings: Settings) -> None:
        self.role = "terrain" if settings.terrain_source == "fractions" else "labels"
        self.type = TYPES[settings.terrain_source]
        self._source, self._region = settings.terrain_source, settings.labels_region
        self._classes = len(settings.terrains)
        self._ids: dict[int, int] = {}
        self._colours: dict[int, int] = {}
        self._names = {column_name(name): i for i, name in enumerate(settings.terrains)}
        for label, position in _labels(settings):
            if re.fullmatch(r"#[0-9a-fA-F]{6}", label):
                self._colours[int(label[1:], 16)] = position
            elif re.fullmatch(r"-?\d{1,9}", label, re.ASCII):
                self._ids[int(label)] = self._names[label] = position
            else:
                self._names[column_name(label)] = position
        if self._source == "image" and not (self._ids or self._colours):
            raise DroGaitError("label images need `labels.preset` or `labels.classes`: set one")

    def read(self, message: Any) -> list[float]:
        if self._source == "fractions":
            return list(message.data.tolist())
        if self._source == "image":
            return self._image(message)
        fractions, scores = [0.0] * self._classes, [result.score for result in message.results]
        if not all(0 <= score < math.inf for score in scores):
            raise DroGaitError("scores must be probabilities, and not logits")
        for result in message.results:
            if (position := self._names.get(column_name(result.class_id))) is not None:
                fractions[position] += result.score / max(1.0, sum(scores))
        return fractions

    def _image(self, image: Any) -> list[float]:
        pixels, coloured = self._ground(image), image.encoding in _CHANNEL_WEIGHTS
        if coloured:
            pixels = pixels @ np.array(_CHANNEL_WEIGHTS[image.encoding], np.int32)
        fractions = [0.0] * self._classes
        for label, position in (self._colours if coloured else self._ids).items():
            fractions[position] += np.count_nonzero(pixels == label) / pixels.size
        return fractions

    def _ground(self, image: Any) -> NDArray[Any]:
        """An even sample of the region of interest."""
        if image.encoding not in (*_ID_TYPES, *_CHANNEL_WEIGHTS):
            known = ", ".join([*_ID_TYPES, *_CHANNEL_WEIGHTS])
            raise DroGaitError(f"the encoding {image.encoding[:20]!r} is not one of {known}")
        order = ">" if image.is_bigendian else "<"
        pixel = np.dtype(order + _ID_TYPES.get(image.encoding, "3u1"))
        height, width, step = image.height, image.width, image.step
        if not 0 < width * pixel.itemsize <= step or not 0 < height * step <= len(image.data):
            raise DroGaitError("the image's size does not match its data")
        pixels: NDArray[Any] = np.ndarray(
            (height, width), pixel, image.data, strides=(step, pixel.itemsize)
        )
        left, top, right, bottom = self._region
        rows = slice(int(top * height), math.ceil(bottom * height))
        ground = pixels[rows, int(left * width) : math.ceil(right * width)]
        stride = max(1, math.isqrt(ground.shape[0] * ground.shape[1] // _SAMPLED_PIXELS))
        return np.ascontiguousarray(ground[::stride, ::stride])


def _labels(settings: Settings) -> Iterator[tuple[str, int]]:
    """Each label and its class's position. The user's come last, and so override the preset's."""
    preset = PRESETS[settings.labels_preset]
    for position, name in enumerate(settings.terrains):
        yield from ((str(label), position) for label in preset.get(column_name(name), ()))
    for name, given in settings.labels_classes.items():
        for label in given if isinstance(given, list | tuple) else [given]:
            yield str(label).strip(), settings.terrains.index(name)
