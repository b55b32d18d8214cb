"""The policy's network while it trains."""

import itertools

import torch
from torch import Tensor
from torch.nn.functional import pad

from dro_gait.arrays import Floats

_INPUT_GAIN = 4.0
_OUTPUT_GAIN = 4.0
"""Fractions vary by about a quarter, so these gains bring inputs and scores near a size of 1."""
_RIDGE = 1e-5
"""It keeps the warm start solvable when a hidden unit is never active."""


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
        return _OUTPUT_GAIN * _apply(self.layers[-1], self._features(terrain))

    @torch.no_grad()
    def imitate(self, terrain: Tensor, scores: Tensor, weights: Tensor) -> None:
        """Sets the last layer by weighted least squares. Both tables are (gaits, points)."""
        features = pad(self._features(terrain), (0, 0, 0, 1), value=1.0).double()
        gram = torch.stack([(features * row) @ features.T for row in weights])
        gram += _RIDGE * len(terrain) * torch.eye(len(features), device=terrain.device)
        moments = (weights * scores).double() @ features.T
        self.layers[-1].copy_(torch.linalg.solve_ex(gram, moments).result.T / _OUTPUT_GAIN)

    def export(self) -> tuple[Floats, ...]:
        """The layers with the input's scaling folded in. The output's changes no choice."""
        first, *rest = (layer.detach().double().numpy(force=True) for layer in self.layers)
        first[:-1] *= _INPUT_GAIN
        first[-1] -= first[:-1].mean(0)
        return first, *rest

    def _features(self, terrain: Tensor) -> Tensor:
        values = (_INPUT_GAIN * (terrain - 1 / terrain.shape[1])).T
        for layer in self.layers[:-1]:
            values = _apply(layer, values).relu_()
        return values


def _apply(layer: Tensor, values: Tensor) -> Tensor:
    return torch.addmm(layer[-1, :, None], layer[:-1].T, values)
