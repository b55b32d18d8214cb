"""What an engineer would write to classify ground without dro_gait."""

from functools import cache

import numpy as np
import torch
from PIL import Image

from dro_gait.cli.terrain import DEFAULT_BACKBONE


@cache
def _pretrained():
    from transformers import AutoModel, BitImageProcessorPil

    size = {"height": 224, "width": 224}
    processor = BitImageProcessorPil.from_pretrained(
        DEFAULT_BACKBONE, size=size, do_center_crop=False
    )
    return processor, AutoModel.from_pretrained(DEFAULT_BACKBONE).eval()


def plain_features(image):
    """The last layer's 16 by 16 patches, at the model's usual 224 pixels."""
    processor, model = _pretrained()
    with torch.inference_mode():
        output = model(**processor(images=image, return_tensors="pt"))
    return output.last_hidden_state[0, 1:].view(16, 16, -1).numpy()


class _LogisticRegression:
    """Fits the standardised `features` of every patch, with scikit-learn's default penalty."""

    def __init__(self, photos):
        grids = [(k, self.features(p)) for k, each in enumerate(photos.values()) for p in each]
        x = torch.tensor(np.concatenate([grid.reshape(-1, grid.shape[-1]) for _, grid in grids]))
        y = torch.tensor(np.concatenate([np.full(grid[..., 0].size, k) for k, grid in grids]))
        self.centre, self.scale = x.mean(0), x.std()
        x, self.layer = (x - self.centre) / self.scale, torch.nn.Linear(x.shape[1], len(photos))
        torch.nn.init.zeros_(self.layer.weight), torch.nn.init.zeros_(self.layer.bias)
        optimiser = torch.optim.LBFGS(
            self.layer.parameters(), 1, 100, line_search_fn="strong_wolfe"
        )

        def loss():
            optimiser.zero_grad()
            total = torch.nn.functional.cross_entropy(self.layer(x), y, 1 / y.bincount())
            (total := total + self.layer.weight.square().sum() / (2 * len(x))).backward()
            return total

        optimiser.step(loss)

    def label(self, image):
        x = (torch.tensor(self.features(image)) - self.centre) / self.scale
        return self.layer(x).argmax(-1).numpy()


class PlainTransformers(_LogisticRegression):
    @staticmethod
    def features(image):
        return _remembered(image.size, image.tobytes())


@cache
def _remembered(size, pixels):
    return plain_features(Image.frombytes("RGB", size, pixels))


class ColourHistogram(_LogisticRegression):
    @staticmethod
    def features(image):
        """The square roots of a joint 8 by 4 by 4 HSV histogram, in each of 7 by 7 patches."""
        hsv = np.array(image.resize((224, 224)).convert("HSV")) >> np.array([5, 6, 6])
        patches = (hsv @ [16, 4, 1]).reshape(7, 32, 7, 32).swapaxes(1, 2).reshape(49, -1)
        counts = np.array([np.bincount(patch, minlength=128) for patch in patches])
        return np.sqrt(counts / 32**2, dtype=np.float32).reshape(7, 7, -1)
