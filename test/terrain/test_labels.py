import array
import io
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
from sensor_msgs.msg import CompressedImage, Image

from dro_gait import DroGaitError, Settings
from dro_gait.terrain.labels import TerrainReader


def reader(source="image", **labels):
    return TerrainReader(Settings.parse({"terrain_source": source, "labels": labels}))


def image(pixels, encoding, padding=0):
    rows = np.pad(
        pixels.reshape(len(pixels), -1).view("u1"), ((0, 0), (0, padding)), constant_values=2
    )
    return Image(
        height=len(pixels),
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(pixels.dtype.byteorder == ">"),
        step=rows.shape[1],
        data=array.array("B", rows.tobytes()),
    )


def scene(sky, sand, gravel, kind, size=8):
    """The ground ahead is a half sand, a quarter gravel and a quarter something else."""
    pixels = np.full((size, size, *np.shape(sky)), sky, kind)
    pixels[size // 2 :, : size // 2] = sand
    pixels[3 * size // 4 :, size // 2 :] = gravel
    return pixels


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "kind"), [("mono8", "u1"), ("mono16", "<u2"), ("mono16", ">u2"), ("32SC1", "<i4")]
)
def test_ids_in_the_region_become_fractions(encoding, kind, padding):
    message = image(scene(7, 2, 11, kind), encoding, padding)
    assert reader(preset="rugd").read(message) == [0.5, 0.25, 0, 0]
    whole = reader(preset="rugd", classes={"mud": [7], "rock": 11}, region=[0, 0, 1, 1])
    assert whole.read(message) == [0.25, 0, 0.625, 0.125]


@pytest.mark.parametrize(
    ("preset", "colours", "expected"),
    [
        ("rugd", [(255, 229, 204), (153, 204, 255)], [0.5, 0, 0, 0.25]),
        ("rellis3d", [(99, 66, 34), (110, 22, 138)], [0, 0, 0.5, 0.25]),
        ("goose", [(97, 97, 90), (55, 33, 1)], [0, 0.5, 0, 0.25]),
    ],
)
def test_palettes_in_either_channel_order_and_at_any_size(preset, colours, expected):
    pixels = scene((0, 0, 255), *colours, "u1", size=1200)
    for message in (image(pixels, "rgb8", 1), image(pixels[..., ::-1].copy(), "bgr8")):
        assert reader(preset=preset).read(message) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"encoding": "32FC1"}, "encoding"),
        ({"height": 9}, "size"),
        ({"width": 0}, "size"),
        ({"step": 4}, "size"),
    ],
)
def test_a_bad_image_is_named(change, complaint):
    message = image(scene(7, 2, 11, "u1"), "mono8")
    for name, value in change.items():
        setattr(message, name, value)
    with pytest.raises(DroGaitError, match=complaint):
        reader(preset="rugd").read(message)


def test_a_classification_by_names_or_ids():
    def read(**scores):
        results = [SimpleNamespace(class_id=k.strip("_"), score=v) for k, v in scores.items()]
        labels = reader("classification", preset="rellis3d", classes={"sand": ["dune"]})
        return labels.read(SimpleNamespace(results=results))

    assert read(Dune=0.5, _33=0.25, rock=0.125, grass=0.125) == [0.5, 0, 0.25, 0.125]
    assert read(mud=60, grass=40) == [0, 0, 0.6, 0]
    with pytest.raises(DroGaitError, match="logits"):
        read(mud=2.0, rock=-1.0)


def compressed(picture, kind, prefix=b""):
    picture.save(file := io.BytesIO(), kind, quality=95)
    return CompressedImage(format=kind.lower(), data=array.array("B", prefix + file.getvalue()))


@pytest.mark.parametrize("form", ["ids", "16 bits", "palette", "colours", "palette of colours"])
def test_compressed_label_images_give_what_raw_ones_do(form):
    colours = (0, 0, 0), (255, 229, 204), (255, 128, 0)
    labels, kind = colours if "colours" in form else (0, 2, 11), "u2" if form == "16 bits" else "u1"
    picture = PIL.Image.fromarray(scene(*labels, kind, 64))
    if "palette" in form:
        picture = picture.quantize() if "colours" in form else picture.convert("P")
    rugd, header = reader(preset="rugd"), bytes(12 * (form == "16 bits"))
    assert rugd.read(compressed(picture, "PNG", header)) == [0.5, 0.25, 0, 0]
    if form in ("ids", "colours"):
        assert rugd.read(compressed(picture, "JPEG")) == pytest.approx([0.5, 0.25, 0, 0], abs=0.06)


def test_a_compressed_image_that_was_cut_short_is_refused():
    message = compressed(PIL.Image.fromarray(scene(0, 2, 11, "u1", 64)), "PNG")
    message.data = message.data[:60]
    with pytest.raises(DroGaitError, match="not a whole PNG or JPEG"):
        reader(preset="rugd").read(message)
