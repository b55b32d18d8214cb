"""The commands under `dro-gait terrain`."""

import csv
import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dro_gait.cli.options import add_commands
from dro_gait.cli.output import progress_bar
from dro_gait.config import CHOICES, Settings
from dro_gait.errors import DroGaitError
from dro_gait.files import full_path
from dro_gait.text import table

DEFAULT_BACKBONE = "facebook/dinov2-small"


def fit(options: Namespace) -> None:
    """Learn classes of ground from a few photos, or a short bag, of each."""
    from dro_gait.perception import fitting
    from dro_gait.perception.backbone import Backbone, pretrained_weights
    from dro_gait.storage.examples import read_examples

    # A slip such as `-o walks.db` must not cost anyone their data.
    if options.output.suffix != ".npz":
        raise DroGaitError(f"the model {options.output} needs a name that ends in .npz")
    settings = Settings.load(options.config) if options.config else Settings()
    photos = read_examples(options.examples, settings)
    weights = pretrained_weights(options.backbone)
    with progress_bar() as progress:
        backbone = Backbone(weights, options.device or settings.camera_device)
        classifier, validation = fitting.fit(photos, backbone, progress)
    classifier.save(options.output, weights)
    rows = [
        [name, *(f"{share:.0%}" for share in shares), f"{right} of {len(photos[name])}"]
        for name, shares, right in zip(photos, validation.confusion, validation.right, strict=True)
    ]
    print(
        "Each row shows how the held-out photos of one class were read.\n",
        *table([["", *photos, "unknown", "photos right"], *rows]),
        f"\nWrote {options.output}. Put these in your parameter file:\n",
        f"terrains: {json.dumps(list(photos), ensure_ascii=False)}",
        f"camera.model: {json.dumps(str(options.output), ensure_ascii=False)}",
        f"perception_radius: {validation.perception_radius:.2f}",
        sep="\n",
    )


def classify(options: Namespace) -> None:
    """Print each class's share of each whole image, as CSV. What is missing from 1 is unknown."""
    from dro_gait.perception.classifier import TerrainClassifier
    from dro_gait.perception.images import open_photo

    classifier = TerrainClassifier.load(options.model, options.device or "auto")
    rows = []
    with progress_bar() as progress:
        for path in options.images:
            rows.append([path, *(f"{x:.3f}" for x in classifier.fractions(open_photo(path)))])
            progress("Classifying", len(rows) / len(options.images))
    csv.writer(sys.stdout, lineterminator="\n").writerows([["image", *classifier.classes], *rows])


def add_arguments(terrain: ArgumentParser) -> None:
    """Adds `fit` and `classify` to the parser of `dro-gait terrain`."""
    subparsers = terrain.add_subparsers(required=True, metavar="COMMAND")
    fitting, classifying = add_commands(subparsers, (fit, classify))
    fitting.add_argument(
        "examples", type=full_path, metavar="EXAMPLES", help="has a folder for each class"
    )
    fitting.add_argument("-o", "--output", type=full_path, required=True, help="model to write")
    fitting.add_argument(
        "--backbone",
        default=DEFAULT_BACKBONE,
        help="a DINOv2 model's name on the hub, or its folder; default: %(default)s",
    )
    fitting.add_argument("--config", type=full_path, help="ROS parameter file, for reading bags")
    classifying.add_argument("model", type=full_path, metavar="MODEL", help="from `terrain fit`")
    classifying.add_argument("images", type=Path, nargs="+", metavar="IMAGE", help="photos")
    for command in (fitting, classifying):
        command.add_argument("--device", choices=CHOICES["camera_device"], help="default: auto")
