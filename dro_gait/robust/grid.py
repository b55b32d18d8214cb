"""Points on a regular grid, where squared distance splits into one pass per axis."""

import math

import torch
from torch import Tensor

from dro_gait.robust.geometry import Moves, Response

# Stands for the log of zero on cells outside the support: −inf would give NaN gradients.
_ABSENT = -1e200


class Grid:
    """A `SoftGeometry` on the points `spacing * cells`, for distinct integer `cells`, (m, k).

    A response takes k passes over the enclosing cube of side s, so k·s^(k+1) steps in place of m².
    """

    def __init__(self, cells: Tensor, spacing: float, sources: Tensor, mass: Tensor) -> None:
        self.sources, self.mass = sources, mass
        self._side = int(cells.max()) + 1
        self._axes = cells.shape[1]
        strides = self._side ** torch.arange(self._axes - 1, -1, -1)
        self._index = (cells * strides).sum(1).to(mass.device)
        self._source_index = self._index[sources]
        self._point_in_cell = self._cube(torch.arange(len(cells), device=mass.device), 0)
        ticks = torch.arange(self._side).to(mass) * spacing
        self._axis_cost = (ticks[:, None] - ticks) ** 2

    def best_moves(self, loss: Tensor, multiplier: float) -> Moves:
        price = multiplier * self._axis_cost
        passes = [self._lines(self._cube(loss, -math.inf))]
        for _ in range(self._axes - 1):
            passes.append(self._lines((passes[-1] - price[:, None, :]).amax(2)))
        # Tracing the sources back through the passes is cheaper than an argmax for every cell.
        cell, cost = self._source_index, torch.zeros_like(self.mass)
        for lines in reversed(passes):
            tick, line = cell // len(lines), cell % len(lines)
            choice = (lines[line] - price[tick]).max(1).indices
            cell, cost = line * self._side + choice, cost + self._axis_cost[tick, choice]
        return Moves(self._point_in_cell[cell], cost)

    def soft_response(
        self, loss: Tensor, multiplier: Tensor, eta: Tensor, *, narrow: bool = False
    ) -> Response:
        loss, multiplier = loss.detach().requires_grad_(), multiplier.detach().requires_grad_()
        with torch.enable_grad():
            top = loss.max().detach()
            log_sums = self._multiply if narrow else self._add_logs
            totals = log_sums(eta * (loss - top), -eta * multiplier * self._axis_cost)
            gains = top + (totals - math.log(len(loss))) / eta
        distribution, slope = torch.autograd.grad(gains, (loss, multiplier), self.mass)
        return Response(gains.detach(), distribution, -slope)

    def _multiply(self, scores: Tensor, log_kernel: Tensor) -> Tensor:
        cube, kernel = self._cube(scores.exp(), 0.0), log_kernel.exp()
        for _ in range(self._axes):
            cube = kernel @ self._lines(cube).T
        return cube.flatten()[self._source_index].log()

    def _add_logs(self, scores: Tensor, log_kernel: Tensor) -> Tensor:
        cube = self._cube(scores, _ABSENT)
        for _ in range(self._axes):
            cube = (self._lines(cube) + log_kernel[:, None, :]).logsumexp(2)
        return cube.flatten()[self._source_index]

    def _cube(self, values: Tensor, fill: float) -> Tensor:
        return values.new_full((self._side**self._axes,), fill).index_put((self._index,), values)

    def _lines(self, cube: Tensor) -> Tensor:
        """A pass reduces the last axis and puts its result first, so k passes restore the order."""
        return cube.reshape(-1, self._side)
