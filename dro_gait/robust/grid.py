"""Solves for points on a regular grid, where squared distance splits into one pass for each axis.

The soft maximum is a separable convolution: see Solomon and others, "Convolutional Wasserstein
distances" (2015). The hard one is a distance transform: see Felzenszwalb and Huttenlocher,
"Distance transforms of sampled functions" (2012).
"""

import math

import torch
from torch import Tensor

from dro_gait.robust.cloud import Cloud, squared_distance
from dro_gait.robust.geometry import Moves, Response


class Grid:
    """A `SoftGeometry` on the points `spacing * cells`, for distinct integer `cells`, (m, k).

    A response takes k passes over the enclosing cube of side s, so k·s^(k+1) steps in place of n·m.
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
        points = cells.to(mass) * spacing
        self._pairwise = Cloud(squared_distance(points, points), sources, mass)

    def best_moves(self, loss: Tensor, multiplier: Tensor, sources: Tensor) -> Moves:
        """Returns each source's best target, by maximising along one axis after another."""
        if len(sources) * loss.shape[-1] < self._side ** (self._axes + 1) // 2:
            return self._pairwise.best_moves(loss, multiplier, sources)
        batch, price = loss.shape[:-1], multiplier[..., None, None] * self._axis_cost
        passes = [self._cube(loss, -math.inf).view(*batch, -1, self._side)]
        for _ in range(self._axes - 1):
            # A maximum over a short last axis is several times slower than over a middle one.
            scores = passes[-1].mT.contiguous()[..., None, :, :] - price[..., None]
            passes.append(scores.amax(-2).view_as(passes[0]))
        # Tracing the sources back through the passes is cheaper than an argmax for every cell.
        cell, cost = self._index[sources].expand(*batch, -1), loss.new_zeros(())
        for rows in reversed(passes):
            tick, row = cell // rows.shape[-2], cell % rows.shape[-2]
            choice = _select(rows, row).sub_(_select(price, tick)).max(-1).indices
            cell, cost = row * self._side + choice, cost + self._axis_cost[tick, choice]
        return Moves(self._point_in_cell[cell], cost)

    def soft_response(self, loss: Tensor, multiplier: Tensor, eta: Tensor) -> Response:
        """Returns the soft maximum, by convolving exp(ηl) with the kernel exp(−ηλc).

        The sums are not in the log domain, so η (max l − min l) must be at most `MAX_EXPONENT`.
        That is not checked, since checking would make the host wait for a GPU.
        """
        loss, top = loss.detach(), loss.max().detach()
        kernel = (-eta * multiplier.detach() * self._axis_cost).exp()
        cubes = [self._cube((eta * (loss - top)).exp(), 0.0)]
        for _ in range(self._axes):
            cubes.append(kernel @ self._as_rows(cubes[-1]).T)
        totals = cubes.pop().flatten()[self._source_index]

        # The same passes in reverse carry each source's mass to its targets.
        shares = torch.zeros_like(cubes[0]).index_copy_(0, self._source_index, self.mass / totals)
        kernel_gradient = torch.zeros_like(kernel)
        for cube in reversed(cubes):
            shares = shares.view(self._side, -1)
            kernel_gradient.addmm_(shares, self._as_rows(cube))
            shares = shares.T @ kernel
        return Response(
            gains=top + (totals.log() - math.log(len(loss))) / eta,
            distribution=(shares.flatten() * cubes[0])[self._index],
            transport=(kernel_gradient * kernel * self._axis_cost).sum(),
        )

    def _cube(self, values: Tensor, fill: float) -> Tensor:
        """Returns the flattened cube with the points' values in their cells, and `fill` between."""
        cube = values.new_full((*values.shape[:-1], self._side**self._axes), fill)
        return cube.index_copy_(-1, self._index, values)

    def _as_rows(self, cube: Tensor) -> Tensor:
        """A pass reduces the last axis and puts its result first, so k passes restore the order."""
        return cube.reshape(-1, self._side)


def _select(table: Tensor, rows: Tensor) -> Tensor:
    """Returns the (..., n) rows of each (..., rows, side) table."""
    return table.gather(-2, rows[..., None].expand(*rows.shape, table.shape[-1]))
