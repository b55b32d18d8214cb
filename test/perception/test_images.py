import io

import numpy as np
import pytest
from PIL import Image

from benchmarks.walker import make
from dro_gait.errors import DroGaitError
from dro_gait.perception.images import decode_image, open_photo

# Red above blue. In BT.601, red is Y 81, U 90, V 240, and blue is Y 41, U 240, V 110.
RGB = np.repeat([[[255, 0, 0]] * 8, [[0, 0, 255]] * 8], 4, 0).astype("u1")
ALPHA = np.full((8, 8, 1), 255, "u1")


def rows(top, bottom):
    return np.array([top * 4] * 4 + [bottom * 4] * 4, "u1")


def bayer(pattern):
    channels = np.tile(np.reshape(["rgb".index(colour) for colour in pattern], (2, 2)), (4, 4))
    return np.take_along_axis(RGB, channels[..., None], 2)


def raw(encoding, pixels, **changes):
    padded = np.pad(
        np.ascontiguousarray(pixels).reshape(len(pixels), -1).view("u1"), [(0, 0), (0, 6)]
    )
    sizes = {"height": 8, "width": 8, "step": padded.shape[1], "data": padded.ravel()}
    big = pixels.dtype.byteorder == ">"
    return make("sensor_msgs/msg/Image", encoding=encoding, is_bigendian=big, **sizes | changes)


def compressed(form, pixels, kind="PNG"):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, quality=100, subsampling=0)
    return make("sensor_msgs/msg/CompressedImage", format=form, data=file.getvalue())


LUMA = rows([81, 81], [41, 41])
MESSAGES = {
    "rgb8": raw("rgb8", RGB),
    "bgr8": raw("bgr8", RGB[..., ::-1]),
    "8UC3": raw("8UC3", RGB[..., ::-1]),
    "rgba8": raw("rgba8", np.dstack([RGB, ALPHA])),
    "bgra8": raw("bgra8", np.dstack([RGB[..., ::-1], ALPHA])),
    "rgb16": raw("rgb16", (RGB.astype("u2") << 8).astype(">u2")),
    "12 bits": raw("bayer_rggb16", bayer("rggb").astype("u2") << 4),
    **{p: raw(f"bayer_{p}8", bayer(p)) for p in ("rggb", "bggr", "gbrg", "grbg")},
    "uyvy": raw("yuv422", rows([90, 81, 240, 81], [240, 41, 110, 41])),
    "yuyv": raw("yuv422_yuy2", rows([81, 90, 81, 240], [41, 240, 41, 110])),
    "nv12": raw("nv12", np.vstack([LUMA, rows([90, 240], [240, 110])[::2]])),
    "nv21": raw("nv21", np.vstack([LUMA, rows([240, 90], [110, 240])[::2]])),
    "jpeg": compressed("rgb8; jpeg compressed bgr8", RGB, "JPEG"),
    "png": compressed("png", RGB),
    "swapped": compressed("rgb8; png compressed rgb8", RGB[..., ::-1]),
    "compressed bayer": compressed("bayer_grbg8; png compressed ", bayer("grbg")[..., 0]),
}


@pytest.mark.parametrize("name", MESSAGES)
def test_every_encoding_gives_the_same_colours(name):
    pixels = np.array(decode_image(MESSAGES[name]), int)
    scale = 8 // len(pixels)
    np.testing.assert_allclose(pixels, RGB[::scale, ::scale], atol=4)


@pytest.mark.parametrize(
    ("encoding", "value"), [("mono8", np.uint8(200)), ("mono16", np.uint16(51200))]
)
def test_grey_becomes_rgb(encoding, value):
    assert decode_image(raw(encoding, np.full((8, 8), value))).getpixel((3, 3)) == (200, 200, 200)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw("16UC1", np.zeros((8, 8), "u2")), "'16UC1' is not RGB"),
        (raw("rgb8", RGB, height=9), "size does not match"),
        (raw("rgb8", RGB, width=0), "size does not match"),
        (compressed("16UC1; compressedDepth", RGB), "depth images"),
        (
            make("sensor_msgs/msg/CompressedImage", format="h264", data=b"\0\0\1"),
            "not a whole JPEG",
        ),
    ],
)
def test_what_is_no_colour_image_is_refused(message, cause):
    with pytest.raises(DroGaitError, match=cause):
        decode_image(message)


def test_a_phones_photo_is_turned_upright_and_shrunk(tmp_path):
    (exif := Image.Exif())[0x0112] = 6  # To be turned clockwise.
    Image.fromarray(RGB).resize((2000, 1000)).save(tmp_path / "a.JPG", exif=exif)
    photo = open_photo(tmp_path / "a.JPG")
    assert photo.size == (500, 1000)
    assert photo.getpixel((490, 500)) == pytest.approx((255, 0, 0), abs=4)
