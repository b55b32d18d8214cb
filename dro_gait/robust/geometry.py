"""What a Wasserstein solver asks of the space that mass moves in."""

import math
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

NARROW = 600.0
"""exp(−NARROW) is far from underflow in float64, so sums can leave the log domain."""
_NEGLIGIBLE = -60.0
"""Adds nothing to a sum that holds exp(0); anything lower would take exp's slow path."""


class Moves(NamedTuple):
    """Where each source sends its mass, and the transport cost of that."""

    target: Tensor
    cost: Tensor


class Response(NamedTuple):
    gains: Tensor
    """φ(ξ) at each source: the loss gained less the price paid."""
    distribution: Tensor
    """Where the mass ends up, (m,). It is the gradient of E φ in the loss."""
    transport: Tensor
    """The expected transport cost. It is minus the gradient of E φ in λ."""


class Geometry(Protocol):
    """A nominal distribution on m points, with a transport cost c that is zero for staying."""

    sources: Tensor
    """The points that hold mass."""
    mass: Tensor

    def best_moves(self, loss: Tensor, multiplier: float) -> Moves:
        """For each source ξ, the point ζ with the highest l(ζ) − λc(ξ, ζ)."""


class SoftGeometry(Geometry, Protocol):
    def soft_response(
        self, loss: Tensor, multiplier: Tensor, eta: Tensor, *, narrow: bool = False
    ) -> Response:
        """With φ(ξ) = (1/η) log of the mean over ζ of exp(η(l(ζ) − λc(ξ, ζ))).

        `narrow` promises that η (max l − min l) ≤ NARROW. The caller says so, because checking
        would make a GPU wait for the host.
        """


def exponentiate(scores: Tensor) -> tuple[Tensor, Tensor]:
    """Turns `scores` into odds along axis 1, in place. Returns their log-sum-exp, and odds' sum."""
    top = scores.amax(1, keepdim=True)
    # On a CPU, torch's exp2 is two to four times faster than its exp.
    total = scores.sub_(top).clamp_(min=_NEGLIGIBLE).mul_(1 / math.log(2)).exp2_().sum(1)
    return top[:, 0] + total.log(), total


def atoms(nominal: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
    """The `sources` and `mass` of a distribution."""
    sources = nominal.nonzero()[:, 0]
    return sources.to(device), nominal[sources].to(device)
