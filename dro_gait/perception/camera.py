"""Turns a camera's messages into the fractions of `terrains`, for the node and for bags alike."""

from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image, ImageColor, ImageDraw

from dro_gait.arrays import Indices
from dro_gait.config import spelled_as
from dro_gait.config.perception import PerceptionSettings
from dro_gait.errors import DroGaitError
from dro_gait.files import full_path
from dro_gait.perception.classifier import UNKNOWN, TerrainClassifier, shares
from dro_gait.perception.images import decode_image, region_box, shrink

_OVERLAY_SIZE = (640, 480)


class Frame(NamedTuple):
    """One classified image."""

    image: Image.Image
    labels: Indices
    """For each patch of the region, its position in `terrains`, or `UNKNOWN`."""
    fractions: list[float]


class CameraReader:
    """Classifies the region of each image that shows the ground ahead."""

    def __init__(self, settings: PerceptionSettings) -> None:
        """Loads `camera.model`. Its classes that are not in `terrains` count as unknown ground."""
        path = full_path(settings.camera_model)
        self.classifier = TerrainClassifier.load(path, settings.camera_device)
        self._terrains, self._region = settings.terrains, settings.camera_region
        self._threads = settings.camera_threads
        classes = self.classifier.classes
        # One more than the classes, so that `UNKNOWN`, which is -1, maps to itself.
        self._positions = np.full(len(classes) + 1, UNKNOWN)
        for position, name in enumerate(self._terrains):
            if not (known := spelled_as(name, classes)):
                raise DroGaitError(
                    f"{path} has no class {name!r}: set `terrains` to [{', '.join(classes)}]"
                )
            self._positions[classes.index(known)] = position

    def read(self, message: Any) -> Frame:
        """Classifies an `Image` or a `CompressedImage`, or raises `DroGaitError` with the cause."""
        image = decode_image(message)
        ground = shrink(image.crop(region_box(image, self._region)))
        # The count is global, and the same process may go on to train.
        threads = torch.get_num_threads()
        torch.set_num_threads(self._threads or threads)
        try:
            labels = self._positions[self.classifier.label(ground)]
        finally:
            torch.set_num_threads(threads)
        return Frame(image, labels, shares(labels, len(self._terrains)).tolist())

    def overlay(self, frame: Frame) -> Image.Image:
        """Draws the image with each patch tinted by its class, and a legend with the fractions."""
        picture, count = frame.image.copy(), len(self._terrains)
        picture.thumbnail(_OVERLAY_SIZE)
        hues = (f"hsv({360 * position // count},100%,100%)" for position in range(count))
        colours = [*map(ImageColor.getrgb, hues), (0, 0, 0)]
        box = region_box(picture, self._region)
        ground = picture.crop(box)
        tint = Image.fromarray(np.array(colours, np.uint8)[frame.labels])
        tint = tint.resize(ground.size, Image.Resampling.NEAREST)
        picture.paste(Image.blend(ground, tint, 0.4), box)
        names = [*self._terrains, "unknown"]
        pen, fractions = ImageDraw.Draw(picture), [*frame.fractions, abs(1 - sum(frame.fractions))]
        pen.rectangle((0, 0, 60 + 6 * max(map(len, names)), 14 * len(names) + 4), "white")
        for row, (name, colour, share) in enumerate(zip(names, colours, fractions, strict=True)):
            pen.rectangle((4, 14 * row + 4, 14, 14 * row + 14), colour)
            # Older Pillow's own font has Latin-1 only, and raises on anything else.
            text = f"{name} {share:.0%}".encode("latin-1", "replace").decode("latin-1")
            pen.text((20, 14 * row + 3), text, "black")
        return picture
