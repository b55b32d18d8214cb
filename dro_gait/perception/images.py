"""Decodes photos and image messages. Messages are read by field, from rclpy or a bag alike."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from dro_gait.errors import DroGaitError

_ENOUGH = 448
"""The pixels a side beyond which detail is dropped early: three times what the backbone sees."""
_ALIASES = {
    **{"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8"},
    **{"yuv422": "uyvy", "yuv422_yuy2": "yuyv"},
}
_INTERLEAVED = re.compile(r"(rgba?|bgra?|mono|bayer_(?:rggb|bggr|gbrg|grbg))(8|16)")
_BT601 = np.array([[1.164, 1.164, 1.164], [0, -0.392, 2.017], [1.596, -0.813, 0]], np.float32)
"""From limited-range Y, U and V to red, green and blue."""

Bytes = NDArray[np.uint8]


def open_photo(path: Path) -> Image.Image:
    """Reads a photo as upright RGB, at no more than the resolution that is of use."""
    with path.open("rb") as file, _decoding(f"{path} cannot be read as a photo: save it as a JPEG"):
        photo = Image.open(file)
        photo.draft("RGB", (_ENOUGH, _ENOUGH))
        return shrink(_as_rgb(ImageOps.exif_transpose(photo) or photo))


def shrink(image: Image.Image) -> Image.Image:
    """Drops the detail that neither the backbone nor an overlay needs."""
    return image.reduce(max(1, min(image.size) // _ENOUGH))


def decode_image(message: Any) -> Image.Image:
    """Converts an `Image` or a `CompressedImage` to RGB. Large ones may come out smaller."""
    return _compressed(message) if hasattr(message, "format") else Image.fromarray(_raw(message))


def region_box(image: Image.Image, region: Sequence[float]) -> tuple[int, int, int, int]:
    """Converts left, top, right and bottom from shares of an image to its pixels."""
    left, top, right, bottom = np.multiply(region, image.size * 2).tolist()
    return int(left), int(top), math.ceil(right), math.ceil(bottom)


@contextmanager
def _decoding(complaint: str) -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise DroGaitError(complaint) from None


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Image.fromarray(_eight_bits(np.asarray(image)))
    return image.convert("RGB")


def _compressed(message: Any) -> Image.Image:
    if "compressedDepth" in message.format:
        raise DroGaitError("these are depth images: name the colour topic in `topics.image`")
    bayer = re.match(r"bayer_(rggb|bggr|gbrg|grbg)", message.format)
    with _decoding(f"the image ({message.format[:40]!r}) is not a whole JPEG or PNG"):
        image = Image.open(io.BytesIO(message.data), formats=("JPEG", "PNG"))
        if bayer and image.mode == "L":
            return Image.fromarray(_demosaic(np.asarray(image), bayer[1]))
        image.draft("RGB", (_ENOUGH, _ENOUGH))
        colours = _as_rgb(image)
    # In this one format, image_transport has handed red-first pixels to a blue-first encoder.
    swapped = "compressed rgb" in message.format
    return Image.merge("RGB", colours.split()[::-1]) if swapped else colours


def _raw(message: Any) -> Bytes:
    encoding = _ALIASES.get(message.encoding.lower(), message.encoding.lower())
    height, width = message.height, message.width
    if encoding in ("uyvy", "yuyv"):
        pairs = _pixels(message, height, width // 2, 4)[::2]
        return _from_yuv(pairs[..., [encoding.index(part) for part in "yuv"]])
    if encoding in ("nv12", "nv21"):
        planes = _pixels(message, height + height // 2, width // 2, 2)
        chroma = planes[height:, :, :: 1 if encoding == "nv12" else -1]
        return _from_yuv(np.dstack([planes[: height - 1 : 2, :, 0], chroma]))
    if not (found := _INTERLEAVED.fullmatch(encoding)):
        raise DroGaitError(
            f"the encoding {message.encoding[:20]!r} is not RGB, BGR, mono, Bayer or YUV: "
            "name the colour topic in `topics.image`"
        )
    layout, size = found[1], int(found[2]) // 8
    coloured = layout.startswith(("rgb", "bgr"))
    pixels = _pixels(message, height, width, len(layout) if coloured else 1, size)
    if size > 1:
        pixels = _eight_bits(pixels[..., :3])
    if layout.startswith("bayer"):
        return _demosaic(pixels[..., 0], layout[-4:])
    return np.dstack([pixels[..., layout.index(part) if coloured else 0] for part in "rgb"])


def _pixels(message: Any, height: int, width: int, channels: int, size: int = 1) -> NDArray[Any]:
    """Views the data as (height, width, channels), leaving out each row's padding."""
    step, pixel = message.step, channels * size
    if min(height, width) < 2 or width * pixel > step or height * step > len(message.data):
        raise DroGaitError("the image's size does not match its data")
    kind = np.dtype(f"{'>' if message.is_bigendian else '<'}u{size}")
    return np.ndarray((height, width, channels), kind, message.data, strides=(step, pixel, size))


def _eight_bits(pixels: NDArray[Any]) -> Bytes:
    """Keeps the top eight of the bits in use, since 10- and 12-bit cameras often leave some 0."""
    bits = max(int(pixels.max()).bit_length(), 10)
    return np.asarray(pixels >> (bits + bits % 2 - 8), np.uint8)


def _demosaic(mosaic: Bytes, pattern: str) -> Bytes:
    """Makes one pixel of each square of four."""
    height, width = (side // 2 * 2 for side in mosaic.shape)
    corners = (divmod(pattern.index(colour), 2) for colour in "rgb")
    return np.dstack([mosaic[row:height:2, column:width:2] for row, column in corners])


def _from_yuv(yuv: Bytes) -> Bytes:
    colours = (yuv - np.array([16, 128, 128], np.float32)) @ _BT601
    return np.asarray(colours.clip(0, 255), np.uint8)
