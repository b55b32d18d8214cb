"""Learns classes of ground from a few photos of each, and cross-validates the result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageEnhance

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.perception.backbone import Backbone, Features
from dro_gait.perception.classifier import UNKNOWN, TerrainClassifier, shares
from dro_gait.perception.discriminant import Discriminant
from dro_gait.progress import Progress, silent

_FOLDS = 5
_COLLAGES = 2
"""Made from each photo. Without them the class that fills a frame swallows the others in it."""
_FALSE_ALARMS = 0.05
"""The share of held-out patches of known ground that is given up as unknown."""
_MOST_PATCHES = 4000
"""Fitted at once, which bounds the time. It is a few for each of the backbone's features."""


@dataclass(frozen=True)
class Validation:
    """How a classifier did on photos that were held out from it."""

    confusion: Floats
    """(classes, classes + 1): how the patches of each class were labelled. The last is unknown."""
    right: Indices
    """For each class, the photos in which it had the largest share."""
    perception_radius: float
    """The mean Euclidean distance from the fractions to the truth, over photos and collages."""


@dataclass(frozen=True)
class _Example:
    features: Features
    labels: Indices
    fold: int
    is_photo: bool


def fit(
    photos: Mapping[str, Sequence[Image.Image]], backbone: Backbone, progress: Progress = silent
) -> tuple[TerrainClassifier, Validation]:
    """Fits two or more classes, each with two or more photos that show nothing else.

    Each class's photos are held out in consecutive blocks, so that neighbouring frames of a video
    stay on one side. The held-out patches also set the distance beyond which ground is unknown.
    """
    folds = min(_FOLDS, *map(len, photos.values()))
    total, examples = sum(map(len, photos.values())) * (1 + _COLLAGES), []
    for example in _examples(list(photos.values()), folds, backbone):
        examples.append(example)
        progress("Reading the photos", 0.8 * len(examples) / total)
    predictions = []
    for fold in range(folds):
        others = _discriminant([each for each in examples if each.fold != fold])
        held_out = (each for each in examples if each.fold == fold)
        predictions += [(each, *others.predict(each.features)) for each in held_out]
        progress("Cross-validating", 0.8 + 0.2 * (fold + 1) / folds)
    limit = float(np.quantile(np.concatenate([far for *_, far in predictions]), 1 - _FALSE_ALARMS))
    labelled = [(each, np.where(far <= limit, got, UNKNOWN)) for each, got, far in predictions]
    classifier = TerrainClassifier(tuple(photos), backbone, _discriminant(examples), limit)
    return classifier, _validation(labelled, len(photos))


def _examples(
    photos: list[Sequence[Image.Image]], folds: int, backbone: Backbone
) -> Iterator[_Example]:
    """Yields each photo, and collages of it with photos of other classes in the same fold."""
    random = np.random.default_rng(0)
    for fold in range(folds):
        pool = [
            each[len(each) * fold // folds : len(each) * (fold + 1) // folds] for each in photos
        ]
        for label, photo in ((label, photo) for label, each in enumerate(pool) for photo in each):
            whole = backbone.resize(photo)
            features = backbone.features(whole)
            grid, width = features.shape[:2], features.shape[2]
            yield _Example(features.reshape(-1, width), np.full(grid, label).ravel(), fold, True)
            for _ in range(_COLLAGES):
                other = (label + int(random.integers(1, len(pool)))) % len(pool)
                partner = pool[other][int(random.integers(len(pool[other])))]
                covered = _half_plane(grid, random)
                mask = Image.fromarray(covered).resize(whole.size, Image.Resampling.NEAREST)
                top, under = (_view(each, whole.size, random) for each in (partner, photo))
                features = backbone.features(Image.composite(top, under, mask)).reshape(-1, width)
                yield _Example(features, np.where(covered, other, label).ravel(), fold, False)


def _half_plane(grid: tuple[int, ...], random: np.random.Generator) -> Mask:
    """Marks the patches beyond a random straight border, between a fifth and a half of them."""
    angle = random.uniform(0, 2 * np.pi)
    distance = np.tensordot([np.sin(angle), np.cos(angle)], np.indices(grid), 1)
    return np.asarray(distance > np.quantile(distance, random.uniform(0.5, 0.8)))


def _view(photo: Image.Image, size: tuple[int, int], random: np.random.Generator) -> Image.Image:
    """Cuts out a random part, as seen from up to twice as near and half a stop off in exposure."""
    scale = min(photo.width / size[0], photo.height / size[1]) * random.uniform(0.5, 1)
    width, height = size[0] * scale, size[1] * scale
    left, top = (photo.width - width) * random.random(), (photo.height - height) * random.random()
    view = photo.resize(size, Image.Resampling.BICUBIC, (left, top, left + width, top + height))
    return ImageEnhance.Brightness(view).enhance(2 ** random.uniform(-0.5, 0.5))


def _discriminant(examples: list[_Example]) -> Discriminant:
    random = np.random.default_rng(0)
    most = _MOST_PATCHES // len(examples)
    kept = [random.permutation(len(each.labels))[:most] for each in examples]
    return Discriminant.fit(
        np.concatenate([each.features[rows] for each, rows in zip(examples, kept, strict=True)]),
        np.concatenate([each.labels[rows] for each, rows in zip(examples, kept, strict=True)]),
    )


def _validation(labelled: list[tuple[_Example, Indices]], classes: int) -> Validation:
    confusion, right, errors = np.zeros((classes, classes + 1)), np.zeros(classes, np.intp), []
    for example, labels in labelled:
        fractions, truth = shares(labels, classes), shares(example.labels, classes)
        errors.append(np.linalg.norm(fractions - truth))
        if example.is_photo:
            label = example.labels[0]
            confusion[label] += np.append(fractions, np.mean(labels == UNKNOWN))
            right[label] += fractions[label] > 0 and fractions.argmax() == label
    return Validation(confusion / confusion.sum(1, keepdims=True), right, float(np.mean(errors)))
