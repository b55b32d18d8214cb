"""Solves for scattered points, one tile of the n by m transport costs at a time."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from dro_gait.robust.geometry import Geometry, Moves, Response

Costs = Callable[[Tensor], Tensor]
"""A function from the indices of k points to their (..., k, m) transport costs to the targets."""

# Bytes in a tile: a CPU wants them in its cache, and a GPU wants few launches.
_CPU_TILE = 2**23
_GPU_TILE = 2**28
_KEPT_PAIRS = 2**22
"""Up to this many costs are computed once and kept. A support of terrains has fewer."""
_NEGLIGIBLE = -80.0
"""In bits. It adds nothing to a sum that holds 2⁰, and lower powers give slow denormal numbers."""


def squared_distance(points: Tensor, targets: Tensor) -> Costs:
    """Returns the costs |ξ − ζ|² from (points, d) to (..., m, d), as a product of thin matrices."""
    centre = points.mean(0)
    points, targets = points - centre, targets - centre
    # Less its rounding error, so that staying costs nothing at all.
    norms = points.square().sum(1, keepdim=True) * (1 - 32 * torch.finfo(points.dtype).eps)
    target_norms = targets.square().sum(-1, keepdim=True)
    left = torch.cat([-2 * points, norms, torch.ones_like(norms)], 1)
    right = torch.cat([targets, torch.ones_like(target_norms), target_norms], -1).mT.contiguous()
    return lambda rows: (left[rows] @ right).clamp_(min=0)


@dataclass
class Cloud:
    """A `SoftGeometry` with any costs. A response takes n·m steps, a tile of them at a time."""

    costs: Costs
    sources: Tensor
    mass: Tensor

    def best_moves(self, loss: Tensor, multiplier: Tensor, sources: Tensor) -> Moves:
        """Returns each source's best target, by comparing all of them."""
        targets, paid, price = [], [], -multiplier[..., None, None]
        for costs in self._tiles(sources, loss):
            scores = torch.addcmul(loss[..., None, :], costs, price)
            targets.append(target := scores.max(-1, keepdim=True).indices)
            paid.append(costs.expand_as(scores).gather(-1, target))
        return Moves(torch.cat(targets, -2)[..., 0], torch.cat(paid, -2)[..., 0])

    def soft_response(self, loss: Tensor, multiplier: Tensor, eta: Tensor) -> Response:
        """Returns the soft maximum. The sums are in the log domain, so η may be of any size."""
        # Scores are in bits, since on a CPU torch's exp2 is four times faster than its exp.
        bits, size = eta / math.log(2), _tile_rows(loss)
        gain, price = bits * loss.detach(), -bits * multiplier.detach()
        logs, transport, distribution = [], gain.new_zeros(()), torch.zeros_like(gain)
        scratch = gain.new_empty(min(size, len(self.mass)), len(gain))
        for costs, mass in zip(self._tiles(self.sources, loss), self.mass.split(size), strict=True):
            scores = torch.addcmul(gain, costs, price, out=scratch[: len(mass)])
            top = scores.amax(1)
            odds = scores.sub_(top[:, None]).clamp_(min=_NEGLIGIBLE).exp2_()
            total = odds.sum(1)
            logs.append(top + total.log2())
            # Not a matrix product, which would deal the tile out to the cores in another way.
            distribution += odds.mul_((mass / total)[:, None]).sum(0)
            transport += odds.mul_(costs).sum()
        return Response((torch.cat(logs) - math.log2(len(loss))) / bits, distribution, transport)

    def _tiles(self, sources: Tensor, loss: Tensor) -> Iterable[Tensor]:
        if len(sources) == len(self.sources) and len(sources) * loss.numel() <= _KEPT_PAIRS:
            return torch.split(self._kept, _tile_rows(loss), -2)
        return map(self.costs, sources.split(_tile_rows(loss)))

    @cached_property
    def _kept(self) -> Tensor:
        return self.costs(self.sources)


class Extended:
    """A `Geometry` on `points`, with (..., e, d) `extra` targets that follow them in the loss."""

    def __init__(self, base: Geometry, points: Tensor, extra: Tensor) -> None:
        self.sources, self.mass = base.sources, base.mass
        self._base, self._size = base, len(points)
        self._extra = Cloud(squared_distance(points, extra), base.sources, base.mass)

    def best_moves(self, loss: Tensor, multiplier: Tensor, sources: Tensor) -> Moves:
        """Returns for each source the better of its best point and its best extra target."""
        base = self._base.best_moves(loss[..., : self._size], multiplier, sources)
        target, cost = self._extra.best_moves(loss[..., self._size :], multiplier, sources)
        target = target + self._size
        gain = loss.gather(-1, target) - loss.gather(-1, base.target)
        better = gain > multiplier[..., None] * (cost - base.cost)
        return Moves(target.where(better, base.target), cost.where(better, base.cost))


def _tile_rows(loss: Tensor) -> int:
    return max(1, (_CPU_TILE if loss.is_cpu else _GPU_TILE) // loss.nbytes)
