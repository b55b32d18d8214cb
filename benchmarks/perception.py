"""Measures the camera's classifier and the cloud's geometry, on data that the user names.

Each of --photos, --rugd and --stairs adds a table; docs/perception.md says where they come from.
"""

import argparse
import math
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.markdown import print_table
from benchmarks.peers.vision import ColourHistogram, PlainTransformers, plain_features
from benchmarks.sensors import cloud_message, image_message, odometry_message
from dro_gait import Settings
from dro_gait.cli.terrain import DEFAULT_BACKBONE
from dro_gait.perception.backbone import Backbone, pretrained_weights
from dro_gait.perception.camera import CameraReader
from dro_gait.perception.classifier import UNKNOWN, shares
from dro_gait.perception.clouds import CloudReader
from dro_gait.perception.fitting import fit
from dro_gait.perception.images import open_photo, region_box
from dro_gait.terrain.label_sets import PRESETS

SHOTS, DRAWS = 5, 10
RUGD_CLASSES = ("asphalt", "grass", "gravel", "mulch", "rock")
"""Those that fill part of the sample's frames in at least two places."""


@cache
def weights():
    return pretrained_weights(DEFAULT_BACKBONE)


@cache
def backbone(precision=None):
    return Backbone(weights(), "cpu", precision)


def ours(photos):
    return fit(photos, backbone())[0]


METHODS = {
    "dro_gait": ours,
    "`transformers`, logistic regression": PlainTransformers,
    "Colour histogram": ColourHistogram,
}


def side_by_side(left, right, share):
    picture, border = right.resize((224, 224)), round(224 * share)
    picture.paste(left.resize((224, 224)).crop((0, 0, border, 224)))
    return picture


def photo_sets(folder):
    """Six classes are drawn at random, and the others are unknown ground."""
    # The first 60 of each class, by name, served to design the classifier. These are the last 45.
    classes = sorted(path for path in folder.iterdir() if path.is_dir())
    photos = [[open_photo(file) for file in sorted(path.iterdir())[-45:]] for path in classes]
    random, results = np.random.default_rng(0), {name: [] for name in METHODS}
    for _ in range(DRAWS):
        order = random.permutation(len(classes))
        known, others = order[:6], order[6:]
        examples = {k: [photos[k][i] for i in random.permutation(20)[:SHOTS]] for k in known}
        pairs = []
        for _ in range(15):
            (a, b), share = random.permutation(6)[:2], random.uniform(0.2, 0.8)
            left, right = (photos[known[k]][random.integers(20, 45)] for k in (a, b))
            pairs.append((side_by_side(left, right, share), [a, b], [share, 1 - share]))
        for name, method in METHODS.items():
            model = method({classes[k].name: each for k, each in examples.items()})
            seen = np.array([[shares(model.label(p), 6) for p in photos[k][20:]] for k in known])
            right = (seen.argmax(2) == np.arange(6)[:, None]) & seen.any(2)
            errors = [abs(shares(model.label(p), 6)[ks] - truth) for p, ks, truth in pairs]
            strange = [p for k in others for p in photos[k][20:30]] if method is ours else []
            caught = [np.mean(model.label(p) == UNKNOWN) for p in strange] or [0]
            results[name].append(
                [right.mean(), np.mean(errors), 1 - seen.sum(2).mean(), np.mean(caught)]
            )
    header = [
        "Method",
        "Photos right",
        "Range",
        "Error of a fraction",
        "Given up",
        "Unknown caught",
    ]
    rows = []
    for name, draws in results.items():
        right, error, lost, caught = np.transpose(draws)
        rows.append(
            [
                name,
                f"{right.mean():.1%}",
                f"{right.min():.0%} to {right.max():.0%}",
                f"{error.mean():.3f}",
                f"{abs(lost.mean()):.0%}",
                f"{caught.mean():.0%}",
            ]
        )
    print_table(header, rows)
    lead = np.subtract(results["dro_gait"], results["Colour histogram"])[:, 0]
    print(f"Above the histogram in {np.sum(lead > 0)} of {DRAWS} draws.\n")


def rugd_frames(folder):
    """Yields each frame's place, its image, and each pixel's class or UNKNOWN."""
    for file in sorted((folder / "images").iterdir()):
        colours = np.array(Image.open(folder / "annotations" / file.name).convert("RGB"))
        colours = colours @ np.array([1 << 16, 1 << 8, 1])
        labels = np.full(colours.shape, UNKNOWN)
        for position, name in enumerate(RUGD_CLASSES):
            own = [int(c[1:], 16) for c in PRESETS["rugd"][name] if isinstance(c, str)]
            labels[np.isin(colours, own)] = position
        yield file.stem.rpartition("_")[0], Image.open(file).convert("RGB"), labels


def pure_crop(image, mask):
    """The largest and then nearest part of a frame that shows one class, as a user's photo does."""
    for side in (256, 192, 128, 96):
        for top in range(image.height - side, image.height // 3, -16):
            for left in range(0, image.width - side + 1, 16):
                if mask[top : top + side, left : left + side].mean() > 0.95:
                    return image.crop((left, top, left + side, top + side))
    return None


def by_place(folder):
    """Each place is read by a classifier that has five crops of each class from other places."""
    frames, count = list(rugd_frames(folder)), len(RUGD_CLASSES)
    crops = [
        [
            (place, crop)
            for place, image, labels in frames
            if (crop := pure_crop(image, labels == k))
        ]
        for k in range(count)
    ]
    random = np.random.default_rng(0)
    tallies = {name: np.zeros((count + 1, count + 1)) for name in METHODS}
    errors, skies = {name: [] for name in METHODS}, []
    for held_out in sorted({place for place, *_ in frames}):
        elsewhere = [[crop for place, crop in each if place != held_out] for each in crops]
        examples = {
            # `fit` needs two photos, so a class with one crop elsewhere has its mirror image too.
            name: [each[i] for i in random.permutation(len(each))[:SHOTS]]
            + [each[0].transpose(Image.Transpose.FLIP_LEFT_RIGHT)] * (len(each) == 1)
            for name, each in zip(RUGD_CLASSES, elsewhere, strict=True)
        }
        for name, method in METHODS.items():
            model = method(examples)
            for _, image, labels in (frame for frame in frames if frame[0] == held_out):
                left, top, right, bottom = box = region_box(image, Settings().camera_region)
                truth, got = labels[top:bottom, left:right], model.label(image.crop(box))
                rows, columns = (
                    np.arange(n) * m // n for n, m in zip(truth.shape, got.shape, strict=True)
                )
                np.add.at(tallies[name], (truth, got[rows][:, columns]), 1)
                true = shares(truth, count)
                errors[name] += abs(shares(got, count) - true)[true > 0.05].tolist()
                if method is ours:
                    sky = model.label(image.crop((left, 0, right, image.height // 3)))
                    skies.append(np.mean(sky == UNKNOWN))
    rows = []
    for name, tally in tallies.items():
        right, ground = tally.diagonal()[:count], tally[:count].sum(1)
        shown = [
            right.sum() / ground.sum(),
            *(right / ground),
            tally[:count, -1].sum() / ground.sum(),
        ]
        rows.append([name, *(f"{share:.0%}" for share in shown), f"{np.mean(errors[name]):.3f}"])
    print_table(["Method", "Right", *RUGD_CLASSES, "Given up", "Error of a fraction"], rows)
    print("Crops:", {name: len(each) for name, each in zip(RUGD_CLASSES, crops, strict=True)})
    print(f"Of the frames' top third (trees, sky, buildings), {np.mean(skies):.0%} is unknown.\n")


def milliseconds(calls, repeats=30):
    """The median CPU time of each call. They take turns, so that load falls on all alike."""
    times = np.zeros((repeats, len(calls)))
    for repeat, position in np.ndindex(times.shape):
        started = time.process_time()
        calls[position]()
        times[repeat, position] = time.process_time() - started
    return 1000 * np.median(times, 0)


def speed():
    random = np.random.default_rng(0)
    noise = [Image.fromarray(random.integers(256, size=(480, 640, 3), dtype="u1")) for _ in "abcd"]
    with tempfile.TemporaryDirectory() as folder:
        ours({"a": noise[:2], "b": noise[2:]}).save(model := Path(folder, "model.npz"), weights())
        settings = Settings(terrains=("a", "b"), camera_model=str(model), camera_device="cpu")
        native, portable = CameraReader(settings), CameraReader(settings)
    portable.classifier = replace(portable.classifier, backbone=backbone(torch.float32))
    frame, box = image_message(noise[0]), region_box(noise[0], settings.camera_region)
    clouds = CloudReader(Settings(cloud_mount=(0.2, 0, 0.1, 0, 0, 0)))
    clouds.poses.add_odometry(odometry_message(pitch=1e-3), 0)
    points = random.uniform((0.3, -0.3, -0.41), (1.3, 0.3, -0.39), (100_000, 3))
    cloud = cloud_message(points, "lidar")
    calls = {
        "A plain `transformers` call": lambda: plain_features(noise[0].crop(box)),
        f"dro_gait, in {native.classifier.backbone.precision}": lambda: native.read(frame),
        "dro_gait, held to torch.float32": lambda: portable.read(frame),
        "A cloud of 100,000 points, all in the strip": lambda: clouds.read(cloud, 0),
    }
    times = milliseconds(list(calls.values()))
    print_table(
        ["One thread", "ms"], [[name, f"{ms:.1f}"] for name, ms in zip(calls, times, strict=True)]
    )


def stairs(file):
    """The strip moves along the stairs in steps of 5 cm, as a robot would carry it."""
    points = np.load(file)
    cloud, near = cloud_message(points, "odom"), Settings().cloud_strip[0]
    rows = []
    for name, first, last, length in (
        ("Lower landing", 1.55, 1.55, 0.75),
        ("Flight", 2.35, 2.6, 1.0),
        ("Upper landing", 3.6, 3.6, 1.0),
    ):
        found = []
        for start in np.arange(first, last + 0.01, 0.05):
            for y in (0.6, 0.7, 0.8):
                reader = CloudReader(Settings(cloud_strip=(near, near + length, 0.6)))
                height = np.median(points[abs(points[:, 0] - start) < 0.05, 2]) + 0.3
                reader.poses.add_odometry(odometry_message((start - near, y, height)), 0)
                found.append(reader.read(cloud, 0))
        slope, _, roughness, step = np.transpose(found)
        columns = slope * 180 / math.pi, roughness * 100, step * 100
        rows.append([name, *(f"{each.min():.1f} to {each.max():.1f}" for each in columns)])
    print_table(["Ground", "Slope (°)", "Roughness (cm)", "Step height (cm)"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="seven or more folders of 45 or more photos")
    parser.add_argument("--rugd", type=Path, help="has RUGD's frames in images/ and annotations/")
    parser.add_argument("--stairs", type=Path, help=".npy of the ANYmal's stairs, (n, 3)")
    options = parser.parse_args()
    torch.set_num_threads(1)
    speed()
    for measure, path in (
        (stairs, options.stairs),
        (photo_sets, options.photos),
        (by_place, options.rugd),
    ):
        if path:
            measure(path)


if __name__ == "__main__":
    main()
