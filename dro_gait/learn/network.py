"""The policy's network while it trains."""

import itertools

import torch
from torch import Tensor

from dro_gait.terrain.fractions import Floats

_INPUT_GAIN = 4.0
_OUTPUT_GAIN = 4.0


class Network:
    """Scores gaits from terrain. Layers are laid out as in `Policy.layers`."""

    def __init__(
        self, classes: int, gaits: int, model: str, generator: torch.Generator, device: torch.device
    ) -> None:
        hidden = () if model == "linear" else (32, 32) if classes <= 4 else (64, 64)
        self.layers = []
        for inputs, outputs in itertools.pairwise((classes, *hidden, gaits)):
            # Drawn on the CPU, so that a seed gives the same start on every device.
            layer = torch.randn(inputs + 1, outputs, generator=generator) / inputs**0.5
            self.layers.append(layer)
        self.layers[-1] *= 0.01
        self.layers = [layer.to(device).requires_grad_() for layer in self.layers]

    def __call__(self, terrain: Tensor) -> Tensor:
        """Scores as (gaits, points): a softmax over a short last axis is several times slower."""
        values = (_INPUT_GAIN * (terrain - 1 / terrain.shape[1])).T
        for depth, layer in enumerate(self.layers):
            values = torch.addmm(
                layer[-1, :, None], layer[:-1].T, values.relu() if depth else values
            )
        return _OUTPUT_GAIN * values

    def export(self) -> tuple[Floats, ...]:
        """The layers with the input's scaling folded in. The output's changes no choice."""
        first, *rest = (layer.detach().double().numpy(force=True) for layer in self.layers)
        first[:-1] *= _INPUT_GAIN
        first[-1] -= first[:-1].mean(0)
        return first, *rest
