"""Drawn ground, and a model of it on the real backbone that the tests share."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

CLASSES = ("gravel", "mud", "sand")
_FOLDER = tempfile.TemporaryDirectory()


def texture(name, seed, size=(192, 144)):
    """Stones, streaks or grains. All have the same random tint, so colour does not tell them."""
    random = np.random.default_rng(seed)
    width, height = size
    if name == "gravel":
        pen = ImageDraw.Draw(grey := Image.new("L", size, 60))
        for x, y, side, shade in random.uniform(
            (-9, -9, 8, 70), (width, height, 16, 200), (width * height // 50, 4)
        ):
            pen.ellipse((x, y, x + side, y + side), int(shade), outline=40)
    else:
        grain = (height // 6, width // 48) if name == "mud" else (height // 2, width // 2)
        grey = Image.fromarray(random.integers(80, 180, grain, "u1")).resize(size)
    tint = random.uniform(0.85, 1.15, 3) * (1.1, 1, 0.8)
    return Image.fromarray((np.array(grey)[..., None] * tint).clip(0, 255).astype("u1"))


def frame(name, seed):
    """A camera's view: sky, with the ground in the default `camera.region`."""
    view = Image.new("RGB", (384, 288), "skyblue")
    view.paste(texture(name, seed), (96, 144))
    return view


@cache
def model():
    """The path of a model of `CLASSES`."""
    from dro_gait.cli.terrain import DEFAULT_BACKBONE
    from dro_gait.perception.backbone import Backbone, pretrained_weights
    from dro_gait.perception.fitting import fit

    photos = {name: [texture(name, seed) for seed in range(3)] for name in CLASSES}
    weights, path = pretrained_weights(DEFAULT_BACKBONE), Path(_FOLDER.name, "ground.npz")
    fit(photos, Backbone(weights))[0].save(path, weights)
    return path


def ground(height, spacing=0.02, length=3.0, start=0.0):
    """A regular grid of points, 2 m wide, whose z is `height(x, y)`."""
    x, y = np.mgrid[start + spacing / 3 : start + length : spacing, -1 + spacing / 3 : 1 : spacing]
    return np.column_stack([x.ravel(), y.ravel(), (height(x, y) + 0 * x).ravel()])


def scan(height, sensor, noise=0.003):
    """What a depth camera at `sensor` sees of the ground: each ray stops where it first hits."""
    down, left = np.mgrid[-0.75:1.3:0.01, -0.9:0.9:0.015].reshape(2, -1, 1)
    rays = np.stack([np.cos(down) * np.cos(left), np.cos(down) * np.sin(left), -np.sin(down)], -1)
    points = np.float32(sensor) + np.float32(rays) * np.arange(0.3, 1.9, 0.008, "f4")[:, None]
    under = points[..., 2] < height(points[..., 0], points[..., 1])
    hits = points[np.arange(len(points)), under.argmax(1)][under.any(1)]
    return hits + np.random.default_rng(0).normal(0, noise, hits.shape)
