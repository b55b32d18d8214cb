"""Defines what a Wasserstein solver asks of the space in which mass moves.

Throughout the package there are m points, of which n, the sources, hold mass. The loss is l, the
transport cost from a source ξ to a target ζ is c(ξ, ζ), and λ is the price of transport.
"""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

MAX_EXPONENT = 600.0
"""The most that η (max l − min l) may be on a grid. Float64 underflows at about exp(−708)."""


class Moves(NamedTuple):
    """The point to which each source sends its mass, and the cost of that, both (..., n)."""

    target: Tensor
    cost: Tensor


class Response(NamedTuple):
    """The adversary's reply to one price when the maximum over targets is soft."""

    gains: Tensor
    """φ(ξ) at each source, (n,): the loss gained less the price paid."""
    distribution: Tensor
    """Where the mass ends up, (m,). It is the gradient of E φ in the loss."""
    transport: Tensor
    """The expected transport cost. It is minus the gradient of E φ in λ."""


class Geometry(Protocol):
    """A nominal distribution on m points, with a transport cost that is zero for staying."""

    sources: Tensor
    """The indices of the points that hold mass, (n,)."""
    mass: Tensor
    """The mass of each source, (n,), with a sum of 1."""

    def best_moves(self, loss: Tensor, multiplier: Tensor, sources: Tensor) -> Moves:
        """Returns for each source ξ the point ζ with the highest l(ζ) − λc(ξ, ζ).

        The loss is (..., m) and λ is (...). `sources` holds some or all of the geometry's own, in
        their order.
        """


class SoftGeometry(Geometry, Protocol):
    """A geometry that also gives the soft maximum, whose gradient training follows."""

    def soft_response(self, loss: Tensor, multiplier: Tensor, eta: Tensor) -> Response:
        """Returns φ(ξ) = (1/η) log mean over ζ of exp(η(l(ζ) − λc(ξ, ζ))), and its gradients.

        The loss is (m,). λ and η are scalars on its device, so that a GPU never waits for the host.
        """


def atoms(nominal: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
    """Returns the `sources` and the `mass` of an (m,) distribution, on `device`."""
    sources = nominal.nonzero()[:, 0]
    return sources.to(device), nominal[sources].to(device)
