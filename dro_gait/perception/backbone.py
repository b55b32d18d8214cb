"""A frozen DINOv2 vision transformer, which describes each patch of an image.

Reference: Oquab et al., "DINOv2: Learning robust visual features without supervision", 2024.
It runs from the weights alone, so a robot needs neither `transformers` nor a network.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from dro_gait.errors import DroGaitError
from dro_gait.files import full_path, read_text

Features = NDArray[np.float32]
Weights = Mapping[str, NDArray[np.float16]]

_PATCHES = 100
"""Patches in an image. On development photos the usual 256 got about 1% more right."""
_DEPTHS = (0.25, 0.5, 1.0)
"""How deep the features are read. Early layers keep a patch's own texture, and late ones tell
unknown ground best; on development photos these three beat any one layer."""
# DINOv2's own constants: ImageNet's colour statistics, and the sizes that all its models share.
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_HEAD_WIDTH, _EPSILON = 64, 1e-6
_PROJECTION = "embeddings.patch_embeddings.projection"


class Backbone:
    """Computes patch features on a CPU or a GPU, in the precision that is fastest there."""

    def __init__(
        self, weights: Weights, device: str = "auto", precision: torch.dtype | None = None
    ) -> None:
        """`weights` are named as in the checkpoints of `transformers.Dinov2Model`."""
        if device == "cuda" and not torch.cuda.is_available():
            raise DroGaitError("torch finds no CUDA device: set `camera.device` to auto or cpu")
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        self.device = torch.device(device)
        self.precision = precision or _fastest_precision(self.device)
        self._tensors = {name: self._place(torch.tensor(array)) for name, array in weights.items()}
        self.patch = int(weights[f"{_PROJECTION}.weight"].shape[-1])
        layers = sum(name.endswith("norm1.weight") for name in weights)
        self._tapped = [math.ceil(depth * layers) for depth in _DEPTHS]
        self._positions: dict[tuple[int, int], Tensor] = {}

    def resize(self, image: Image.Image) -> Image.Image:
        """Scales an image to about `_PATCHES` whole patches, keeping its shape."""
        aspect = min(max(image.width / image.height, 1 / 8), 8)
        columns = round(math.sqrt(_PATCHES * aspect))
        size = columns * self.patch, round(_PATCHES / columns) * self.patch
        return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)

    def features(self, image: Image.Image) -> Features:
        """Returns (rows, columns, features) for an RGB image of whole patches."""
        return self.forward(torch.from_numpy(np.array(image))).float().cpu().numpy()

    @torch.inference_mode()
    def forward(self, pixels: Tensor) -> Tensor:
        """Does the work of `features` on (height, width, 3) bytes, and stays on the device."""
        colours = (pixels / 255 - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
        rows, columns = pixels.shape[0] // self.patch, pixels.shape[1] // self.patch
        patches = self._place(colours).view(rows, self.patch, columns, self.patch, 3)
        tokens = self._linear(_PROJECTION, patches.permute(0, 2, 4, 1, 3).flatten(2).flatten(0, 1))
        tokens = torch.cat([self._tensors["embeddings.cls_token"][0], tokens])
        tokens = tokens + self._position_embeddings(rows, columns)
        tapped = []
        for layer in range(self._tapped[-1]):
            tokens = self._block(f"encoder.layer.{layer}", tokens)
            if layer + 1 in self._tapped:
                tapped.append(functional.layer_norm(tokens[1:].float(), tokens.shape[1:]))
        return torch.cat(tapped, 1).view(rows, columns, -1)

    def _block(self, name: str, tokens: Tensor) -> Tensor:
        normed = self._norm(f"{name}.norm1", tokens)
        query, key, value = (
            self._linear(f"{name}.attention.attention.{part}", normed)
            .view(1, len(tokens), -1, _HEAD_WIDTH)
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        mixed = functional.scaled_dot_product_attention(query, key, value)[0].transpose(0, 1)
        attended = self._linear(f"{name}.attention.output.dense", mixed.flatten(1))
        tokens = tokens.addcmul(attended, self._tensors[f"{name}.layer_scale1.lambda1"])
        hidden = self._linear(f"{name}.mlp.fc1", self._norm(f"{name}.norm2", tokens))
        update = self._linear(f"{name}.mlp.fc2", functional.gelu(hidden))
        return tokens.addcmul(update, self._tensors[f"{name}.layer_scale2.lambda1"])

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        weight, bias = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
        return functional.linear(inputs, weight.flatten(1), bias)

    def _norm(self, name: str, inputs: Tensor) -> Tensor:
        weight, bias = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
        return functional.layer_norm(inputs, weight.shape, weight, bias, _EPSILON)

    def _position_embeddings(self, rows: int, columns: int) -> Tensor:
        if (rows, columns) not in self._positions:
            trained = self._tensors["embeddings.position_embeddings"][0].float()
            side = math.isqrt(len(trained) - 1)
            grid = trained[1:].T.reshape(1, -1, side, side)
            grid = functional.interpolate(grid, (rows, columns), mode="bicubic")
            self._positions[rows, columns] = self._place(
                torch.cat([trained[:1], grid[0].flatten(1).T])
            )
        return self._positions[rows, columns]

    def _place(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.precision)


def pretrained_weights(source: str) -> Weights:
    """Reads a DINOv2 checkpoint from a folder, or else from the Hugging Face hub by its name."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        config = json.loads(read_text(_checkpoint_file(source, "config.json")))
        if config["model_type"] != "dinov2" or config.get("use_swiglu_ffn"):
            raise DroGaitError(f"{source} is not DINOv2 small, base or large: name one of those")
        tensors = load_file(_checkpoint_file(source, "model.safetensors"))
    except (json.JSONDecodeError, KeyError, TypeError, SafetensorError):
        raise DroGaitError(f"the checkpoint in {source} is damaged: download it again") from None
    return {name.removeprefix("dinov2."): part.half().numpy() for name, part in tensors.items()}


def _checkpoint_file(source: str, name: str) -> Path:
    if (folder := full_path(source)).is_dir():
        (folder / name).stat()
        return folder / name
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, name))
    except Exception as error:  # The hub's errors, and its HTTP client's, share no base.
        raise DroGaitError(
            f"{source} is no folder, and the model hub does not give it ({type(error).__name__}): "
            "check the name and the network, or give --backbone a folder"
        ) from None


def _fastest_precision(device: torch.device) -> torch.dtype:
    if device.type != "cpu":
        return torch.float16
    # Without these instructions bfloat16 is emulated, and slower. Older torch cannot tell.
    capabilities: Mapping[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.bfloat16 if capabilities.get("avx512_bf16") else torch.float32
