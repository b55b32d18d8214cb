"""Reads the photos and bags from which `terrain fit` learns the classes of ground."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from rosbags.serde import SerdeError

from dro_gait.config import values
from dro_gait.config.perception import PerceptionSettings
from dro_gait.config.robot import MAX_TERRAINS
from dro_gait.errors import DroGaitError
from dro_gait.perception import SENSOR_TYPES
from dro_gait.perception.images import decode_image, open_photo, region_box, shrink
from dro_gait.storage.bags import decoding, topics
from dro_gait.storage.bags.bag import Bag, find_bags, is_bag
from dro_gait.storage.bags.contents import list_contents
from dro_gait.storage.bags.unpacking import Opener, unpacking_once

MOST_EXAMPLES = 40
"""Used of each class, evenly spaced. It keeps a fit of twelve classes to about a minute."""
_BAG_FRAMES = 15
"""Taken from one bag at most, since its frames are alike and other bags need room too."""
_UNREADABLE_PHOTOS = (".heic", ".heif", ".avif", ".dng")
_LITTER = (".", "__MACOSX", "@eaDir")
"""What file managers leave among photos."""


def read_examples(folder: Path, settings: PerceptionSettings) -> dict[str, list[Image.Image]]:
    """Returns the images of each class, which is a subfolder with photos, bags or both.

    A photo is used whole, and a bag's frames are cut to `camera.region`. Copies count once.
    """
    classes = [path for path in _listed(folder) if path.is_dir()]
    if not 2 <= len(classes) <= MAX_TERRAINS:
        raise DroGaitError(
            f"{folder} must hold 2 to {MAX_TERRAINS} folders, each named after a class of ground "
            f"and with its photos, but holds {len(classes)}"
        )
    parse = values.names(2, MAX_TERRAINS)
    names = values.checked("the folders' names", parse, [path.name for path in classes])
    owners: dict[int, str] = {}
    examples: dict[str, list[Image.Image]] = {name: [] for name in names}
    for name, path in zip(names, classes, strict=True):
        for source, image in _images_in(path, settings):
            if (content := hash(image.tobytes())) not in owners:
                examples[name].append(image)
            if (owner := owners.setdefault(content, name)) != name:
                raise DroGaitError(f"{source} is also an example of {owner}: remove one copy")
        if len(examples[name]) < 2:
            raise DroGaitError(f"{path} needs two or more different photos, or a bag: add five")
    return examples


def _listed(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith(_LITTER))


def _files(folder: Path) -> Iterator[Path]:
    for path in _listed(folder):
        yield from _files(path) if path.is_dir() else [path]


def _images_in(folder: Path, settings: PerceptionSettings) -> Iterator[tuple[Path, Image.Image]]:
    files = list(_files(folder))
    readable = (
        suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN
    )
    suffixes = {*readable, *_UNREADABLE_PHOTOS}
    photos = [path for path in files if path.suffix.lower() in suffixes]
    for position in sorted(_spaced(len(photos), MOST_EXAMPLES)):
        yield photos[position], open_photo(photos[position])
    bags = find_bags(folder) if any(map(is_bag, files)) else []
    for position in sorted(_spaced(len(bags), MOST_EXAMPLES)):
        bag, count = bags[position], min(_BAG_FRAMES, max(1, MOST_EXAMPLES // len(bags)))
        try:
            with unpacking_once() as opener:
                yield from ((bag.path, frame) for frame in _frames(bag, opener, count, settings))
        except (DroGaitError, SerdeError) as error:
            raise DroGaitError(f"{bag.path}: {error}") from None


def _frames(
    bag: Bag, open_file: Opener, count: int, settings: PerceptionSettings
) -> Iterator[Image.Image]:
    found = list_contents(bag, open_file=open_file).topics
    roles = topics.find_roles(found.values(), {"image": SENSOR_TYPES["image"]}, settings)
    if not (name := roles.get("image")):
        raise DroGaitError("no topic of camera images: name it in `topics.image`, with --config")
    wanted, position = _spaced(found[name].messages, count), 0
    for file in bag.files:
        with open_file(file) as storage:
            decode, kind = decoding.decoder(found[name], storage.is_ros1)
            for *_, data in storage.messages([name]):
                if position in wanted:
                    image = decode_image(decode(decoding.unpack(data), kind))
                    yield shrink(image.crop(region_box(image, settings.camera_region)))
                position += 1


def _spaced(total: int, most: int) -> set[int]:
    return set(np.linspace(0, total - 1, min(total, most)).round().astype(int).tolist())
