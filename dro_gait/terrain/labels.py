"""Reads fractions from label images and classifications. Other classes leave the sum under 1."""

import io
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dro_gait.config import column_name
from dro_gait.config.perception import LabelSettings
from dro_gait.errors import DroGaitError
from dro_gait.terrain.label_sets import PRESETS

TYPES = {
    "fractions": ("std_msgs/msg/Float32MultiArray",),
    "image": ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"),
    "classification": ("vision_msgs/msg/Classification",),
}
"""The message types of each `terrain_source`."""
_ID_TYPES = {"mono8": "u1", "8UC1": "u1", "mono16": "u2", "16UC1": "u2", "32SC1": "i4"}
_COLOUR_TYPES = {"rgb8": "3u1", "bgr8": "3u1", "rgba8": "4u1", "bgra8": "4u1"}
_SAMPLED_PIXELS = 2**15
"""A sample of this size gives each fraction to about 0.003."""
_MOST_PIXELS = 2**25
"""A compressed image that claims more than an 8K frame is refused before it is unpacked."""
_JPEG_ERROR = 8
"""JPEG shifts a flat colour by a few levels. Label sets keep their colours further apart."""
_PNG = b"\x89PNG"


class TerrainReader:
    """Reads messages by their fields, so those of rclpy and those of a bag alike."""

    def __init__(self, settings: LabelSettings) -> None:
        self.role = settings.terrain_role
        self.types = TYPES[settings.terrain_source]
        self.advice = (
            f"send the fractions of {', '.join(settings.terrains)}, or set `terrains`"
            if self.role == "terrain"
            else "check `labels.region`, `labels.preset` and `labels.classes`"
        )
        """What to do about messages that give no usable fractions."""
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
        """Returns the share of each class in a message, in the order of `terrains`."""
        if self._source == "fractions":
            return list(message.data.tolist())
        if self._source == "image":
            is_raw = hasattr(message, "encoding")
            return self._count(_raw_pixels(message)) if is_raw else self._compressed(message)
        fractions, scores = [0.0] * self._classes, [result.score for result in message.results]
        if not all(0 <= score < math.inf for score in scores):
            raise DroGaitError("scores must be probabilities, and not logits")
        for result in message.results:
            if (position := self._names.get(column_name(result.class_id))) is not None:
                fractions[position] += result.score / max(1.0, sum(scores))
        return fractions

    def _compressed(self, message: Any) -> list[float]:
        from PIL import Image

        data = bytes(message.data)
        # image_transport's compressedDepth, which 16-bit ids go through, puts a header first.
        data = data[max(0, data.find(_PNG, 0, 16)) :]
        try:
            image: Any = Image.open(io.BytesIO(data), formats=("PNG", "JPEG"))
            if image.width * image.height > _MOST_PIXELS:
                raise ValueError(image.size)
            image.load()
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            raise DroGaitError("it is not a whole PNG or JPEG image of a camera's size") from None
        if image.mode == "P":
            # A palette's indices are ids only if its colours mean nothing here.
            by_colour = self._count(np.asarray(image.convert("RGB")))
            return by_colour if any(by_colour) else self._count(np.asarray(image))
        pixels = np.asarray(image.convert("L") if image.mode == "LA" else image)
        return self._count(pixels, _JPEG_ERROR if image.format == "JPEG" else 0)

    def _count(self, pixels: NDArray[Any], tolerance: int = 0) -> list[float]:
        """Returns the fractions in ids, or in RGB colours that may be off by `tolerance`."""
        ground, fractions = self._sample(pixels), [0.0] * self._classes
        size = ground.shape[0] * ground.shape[1]
        labels = self._ids if ground.ndim == 2 else self._colours
        if ground.ndim == 3 and not tolerance:
            ground = ground[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)
        for label, position in labels.items():
            if ground.ndim == 2:
                matches = ground == label
            else:
                colour = np.array(list(label.to_bytes(3, "big")), np.int16)
                matches = (abs(ground[..., :3] - colour) <= tolerance).all(2)
            fractions[position] += np.count_nonzero(matches) / size
        return fractions

    def _sample(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Returns an even sample of the region of interest."""
        (height, width), (left, top, right, bottom) = pixels.shape[:2], self._region
        rows = slice(int(top * height), math.ceil(bottom * height))
        ground = pixels[rows, int(left * width) : math.ceil(right * width)]
        skip = max(1, math.isqrt(ground.shape[0] * ground.shape[1] // _SAMPLED_PIXELS))
        return np.ascontiguousarray(ground[::skip, ::skip])


def _raw_pixels(image: Any) -> NDArray[Any]:
    """Returns a view of a sensor_msgs/Image: ids, or colours with red first."""
    if not (kind := (_ID_TYPES | _COLOUR_TYPES).get(image.encoding)):
        known = ", ".join(_ID_TYPES | _COLOUR_TYPES)
        raise DroGaitError(f"the encoding {image.encoding[:20]!r} is not one of {known}")
    pixel = np.dtype((">" if image.is_bigendian else "<") + kind)
    height, width, step = image.height, image.width, image.step
    if not 0 < width * pixel.itemsize <= step or not 0 < height * step <= len(image.data):
        raise DroGaitError("the image's size does not match its data")
    pixels: NDArray[Any] = np.ndarray(
        (height, width), pixel, image.data, strides=(step, pixel.itemsize)
    )
    return pixels[..., 2::-1] if image.encoding.startswith("bgr") else pixels


def _labels(settings: LabelSettings) -> Iterator[tuple[str, int]]:
    """Yields each label and its class's position. The user's come last, to override a preset's."""
    preset = PRESETS[settings.labels_preset]
    for position, name in enumerate(settings.terrains):
        yield from ((str(label), position) for label in preset.get(column_name(name), ()))
    for name, given in settings.labels_classes.items():
        for label in given if isinstance(given, list | tuple) else [given]:
            yield str(label).strip(), settings.terrains.index(name)
