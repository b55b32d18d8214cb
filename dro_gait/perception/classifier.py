"""The model that `terrain fit` writes: it labels each patch of an image with a class of ground."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from dro_gait.arrays import Floats, Indices
from dro_gait.errors import DroGaitError
from dro_gait.files import write_durably
from dro_gait.perception.backbone import Backbone, Weights
from dro_gait.perception.discriminant import Discriminant

UNKNOWN = -1
"""The label of a patch that resembles no class."""
_FORMAT = 1
_EXPOSED = (8, 250)
"""The range of a patch's mean brightness outside which it is black or burnt out."""


@dataclass(frozen=True)
class TerrainClassifier:
    """A frozen backbone, with a linear classifier of its patch features."""

    classes: tuple[str, ...]
    backbone: Backbone
    discriminant: Discriminant
    greatest_distance: float
    """Patches farther than this from every class are unknown."""

    def label(self, image: Image.Image) -> Indices:
        """Returns (rows, columns): each patch's position in `classes`, or `UNKNOWN`."""
        image = self.backbone.resize(image)
        labels, distances = self.discriminant.predict(self.backbone.features(image))
        brightness = np.asarray(image.convert("L").reduce(self.backbone.patch))
        exposed = (brightness >= _EXPOSED[0]) & (brightness <= _EXPOSED[1])
        return np.where(exposed & (distances <= self.greatest_distance), labels, UNKNOWN)

    def fractions(self, image: Image.Image) -> Floats:
        """Returns each class's share of an image. Unknown ground leaves the sum under 1."""
        return shares(self.label(image), len(self.classes))

    def save(self, path: Path, weights: Weights) -> None:
        """Writes one file that holds the backbone's `weights` too, so that it works offline."""
        arrays = {f"backbone/{name}": array for name, array in weights.items()}
        arrays |= {
            "whitening": self.discriminant.whitening.numpy(),
            "means": self.discriminant.means.numpy(),
            "terrain_model_format": np.array(_FORMAT),
            "classes": np.array(self.classes),
            "greatest_distance": np.array(self.greatest_distance),
        }
        np.savez(content := io.BytesIO(), **arrays)  # type: ignore[arg-type]
        write_durably(path, content.getvalue())

    @classmethod
    def load(cls, path: Path, device: str = "auto") -> "TerrainClassifier":
        """Reads a file that `save` wrote. It never unpickles."""
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                if (version := int(stored["terrain_model_format"])) != _FORMAT:
                    raise DroGaitError(f"{path} has format {version}: upgrade dro_gait to read it")
                weights = {
                    name.removeprefix("backbone/"): stored[name]
                    for name in stored
                    if name.startswith("backbone/")
                }
                return cls(
                    tuple(stored["classes"].tolist()),
                    Backbone(weights, device),
                    Discriminant(torch.tensor(stored["whitening"]), torch.tensor(stored["means"])),
                    float(stored["greatest_distance"]),
                )
        except DroGaitError:
            raise
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError):
            raise DroGaitError(
                f"{path} is not a whole terrain model: write one with `dro-gait terrain fit`"
            ) from None


def shares(labels: Indices, classes: int) -> Floats:
    """Returns the share of `labels` that each class has."""
    return np.bincount(labels[labels != UNKNOWN], minlength=classes) / labels.size
