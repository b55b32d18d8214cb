"""Solves for scattered points, one tile of the n by m transport costs at a time."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import pad

from dro_gait.robust.geometry import Geometry, Moves, Response

Costs = Callable[[Tensor], Tensor]
"""A function from the indices of k points to their (k, m) transport costs to every target."""

# Pairs in a tile: a CPU wants them in its cache, and a GPU wants few launches.
_CPU_TILE = 2**19
_GPU_TILE = 2**25
_KEPT_PAIRS = 2**21
"""Up to this many costs are computed once and kept. A support of terrains has fewer."""
_NEGLIGIBLE = -60.0
"""It adds nothing to a sum that holds exp(0), and lower exponents give slow denormal numbers."""


@dataclass(frozen=True)
class Factored:
    """Transport costs that are the product of two thin matrices, (points, r) and (r, m)."""

    left: Tensor
    right: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        """Returns the costs from the points with these indices to every target."""
        return (self.left[rows] @ self.right).clamp_(min=0)


def squared_distance(points: Tensor, targets: Tensor) -> Factored:
    """Returns |ξ − ζ|² = −2ξ·ζ + |ξ|² + |ζ|² as factors, for (points, d) and (m, d)."""
    centre = points.mean(0)
    points, targets = points - centre, targets - centre
    # Less its rounding error, so that staying costs nothing at all.
    norms = points.square().sum(1, keepdim=True) * (1 - 32 * torch.finfo(points.dtype).eps)
    target_norms = targets.square().sum(1, keepdim=True)
    left = torch.cat([-2 * points, norms, torch.ones_like(norms)], 1)
    right = torch.cat([targets, torch.ones_like(target_norms), target_norms], 1).T.contiguous()
    return Factored(left, right)


@dataclass
class Cloud:
    """A `SoftGeometry` with any costs. A response takes n·m steps, and the memory of one tile."""

    costs: Costs
    sources: Tensor
    mass: Tensor
    _kept: list[Tensor] = field(default_factory=list, init=False, repr=False)

    def best_moves(self, loss: Tensor, multiplier: float) -> Moves:
        """Returns each source's best target, by comparing all of them."""
        targets, paid = [], []
        for costs in self._tiles(loss):
            target = torch.add(loss, costs, alpha=-multiplier).max(1).indices
            targets.append(target)
            paid.append(costs.gather(1, target[:, None])[:, 0])
        return Moves(torch.cat(targets), torch.cat(paid))

    def soft_response(self, loss: Tensor, multiplier: Tensor, eta: Tensor) -> Response:
        """Returns the soft maximum. The sums are in the log domain, so η may be of any size."""
        gain, price = eta * loss.detach(), -eta * multiplier.detach()
        if isinstance(self.costs, Factored):
            logs, distribution, transport = self._by_factors(self.costs, gain, price)
        else:
            logs, distribution, transport = self._by_tiles(gain, price)
        return Response((logs - math.log(len(loss))) / eta, distribution, transport)

    def _by_tiles(self, gain: Tensor, price: Tensor) -> Response:
        gains, transport, distribution = [], gain.new_zeros(()), torch.zeros_like(gain)
        for costs, mass in zip(self._tiles(gain), self.mass.split(_tile_rows(gain)), strict=True):
            logs, total = _exponentiate(odds := torch.addcmul(gain, costs, price))
            gains.append(logs)
            distribution += (mass / total) @ odds
            transport += (mass / total) @ odds.mul_(costs).sum(1)
        return Response(torch.cat(gains), distribution, transport)

    def _by_factors(self, costs: Factored, gain: Tensor, price: Tensor) -> Response:
        """The costs are never formed: one product gives the scores, and one more all the sums."""
        left, right = costs.left, costs.right
        left, scoring = (
            pad(left[self.sources], (0, 1), value=1.0),
            torch.vstack([price * right, gain]),
        )
        gains, sums, size = [], torch.zeros_like(scoring), _tile_rows(gain)
        scratch = gain.new_empty(min(size, len(left)), len(gain))
        for rows, mass in zip(left.split(size), self.mass.split(size), strict=True):
            logs, total = _exponentiate(odds := torch.mm(rows, scoring, out=scratch[: len(rows)]))
            gains.append(logs)
            sums.addmm_(rows.T * (mass / total), odds)
        return Response(torch.cat(gains), sums[-1], (sums[:-1] * right).sum().clamp(min=0))

    def _tiles(self, loss: Tensor) -> Iterable[Tensor]:
        tiles = map(self.costs, self.sources.split(_tile_rows(loss)))
        if len(self.sources) * len(loss) > _KEPT_PAIRS:
            return tiles
        self._kept = self._kept or list(tiles)
        return self._kept


class Extended:
    """A `Geometry` on `points`, with `extra` targets that follow them in the loss."""

    def __init__(self, base: Geometry, points: Tensor, extra: Tensor) -> None:
        self.sources, self.mass = base.sources, base.mass
        self._base, self._size = base, len(points)
        self._extra = Cloud(squared_distance(points, extra), base.sources, base.mass)

    def best_moves(self, loss: Tensor, multiplier: float) -> Moves:
        """Returns for each source the better of its best point and its best extra target."""
        base = self._base.best_moves(loss[: self._size], multiplier)
        target, cost = self._extra.best_moves(loss[self._size :], multiplier)
        target = target + self._size
        better = loss[target] - multiplier * cost > loss[base.target] - multiplier * base.cost
        return Moves(target.where(better, base.target), cost.where(better, base.cost))


def _exponentiate(scores: Tensor) -> tuple[Tensor, Tensor]:
    """Turns each row of `scores` into odds, in place. Returns its log-sum-exp and its odds' sum."""
    top = scores.amax(1, keepdim=True)
    # On a CPU, torch's exp2 is two to four times faster than its exp.
    total = scores.sub_(top).clamp_(min=_NEGLIGIBLE).mul_(1 / math.log(2)).exp2_().sum(1)
    return top[:, 0] + total.log(), total


def _tile_rows(loss: Tensor) -> int:
    return max(1, (_CPU_TILE if loss.is_cpu else _GPU_TILE) // len(loss))
