"""Points on a regular grid, where squared distance splits into one pass per axis."""

import math

import torch
from torch import Tensor

from dro_gait.robust.geometry import Moves, Response, exponentiate

# Stands for the log of zero on cells outside the support: −inf less −inf would be NaN.
_ABSENT = -1e200

_Sums = tuple[Tensor, Tensor, Tensor]
"""Each source's log of the sum over targets, the mass that arrives in each cell, and its cost."""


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
        top, through = loss.max().detach(), self._multiply if narrow else self._add_logs
        totals, arrivals, transport = through(
            eta * (loss.detach() - top), -eta * multiplier.detach() * self._axis_cost
        )
        gains = top + (totals - math.log(len(loss))) / eta
        return Response(gains, arrivals.flatten()[self._index], transport)

    def _multiply(self, scores: Tensor, log_kernel: Tensor) -> _Sums:
        kernel, cubes = log_kernel.exp(), [self._cube(scores.exp(), 0.0)]
        for _ in range(self._axes):
            cubes.append(kernel @ self._lines(cubes[-1]).T)
        totals = cubes.pop().flatten()[self._source_index]
        shares, pairs = self._spread(self.mass / totals), torch.zeros_like(kernel)
        for cube in reversed(cubes):
            shares = shares.view(self._side, -1)
            pairs.addmm_(shares, self._lines(cube))
            shares = shares.T @ kernel
        return totals.log(), shares.flatten() * cubes[0], (pairs * kernel * self._axis_cost).sum()

    def _add_logs(self, scores: Tensor, log_kernel: Tensor) -> _Sums:
        lines, passes = self._lines(self._cube(scores, _ABSENT)), []
        for _ in range(self._axes - 1):
            odds = log_kernel[..., None] + lines.T.contiguous()
            logs, total = exponentiate(odds)
            lines = self._lines(logs)
            passes.append((odds, total))
        # The last pass is needed only at the sources, which are a small part of the cube.
        tick, line = self._source_index // len(lines), self._source_index % len(lines)
        logs, total = exponentiate(moves := log_kernel[tick] + lines[line])
        moves *= (self.mass / total)[:, None]
        transport = moves.flatten() @ self._axis_cost[tick].flatten()
        flow = torch.zeros_like(lines).index_add_(0, line, moves)
        for odds, total in reversed(passes):
            odds *= (flow.reshape(self._side, -1) / total)[:, None]
            transport += (odds.sum(2) * self._axis_cost).sum()
            flow = odds.sum(0).T
        return logs, flow, transport

    def _cube(self, values: Tensor, fill: float) -> Tensor:
        return values.new_full((self._side**self._axes,), fill).index_copy_(0, self._index, values)

    def _spread(self, values: Tensor) -> Tensor:
        """The sources' values, in a cube of zeros."""
        return values.new_zeros(self._side**self._axes).index_copy_(0, self._source_index, values)

    def _lines(self, cube: Tensor) -> Tensor:
        """A pass reduces the last axis and puts its result first, so k passes restore the order."""
        return cube.reshape(-1, self._side)
