"""Offers the solvers of every ball through one call that takes arrays, `worst_case`."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from dro_gait.errors import DroGaitError
from dro_gait.robust import kl, unbalanced, wasserstein
from dro_gait.robust.cloud import Cloud, Costs, squared_distance
from dro_gait.robust.geometry import atoms
from dro_gait.robust.search import Optimum

BALLS = ("wasserstein", "unbalanced", "kl", "erm")
MAX_POINTS = 10**7
MAX_PAIRS = 10**10
"""Pairs of a source and a target take no memory, but at this many two cores need minutes."""


@dataclass(frozen=True)
class WorstCase:
    """The highest expected loss within a ball, and the distribution that attains it."""

    value: float
    multiplier: float
    """The dual's λ: the loss gained by one more unit of budget."""
    distribution: NDArray[np.float64]
    """The worst distribution on the support, (m,)."""


def worst_case(
    loss: ArrayLike,
    support: ArrayLike,
    nominal: ArrayLike,
    epsilon: float,
    *,
    ball: str = "wasserstein",
    eta: float | None = None,
    beta: float = 1.0,
    penalty: ArrayLike | None = None,
    cost: ArrayLike | None = None,
) -> WorstCase:
    """Returns the highest expected loss over distributions within `epsilon` of `nominal`.

    That is the maximum of Σ q(ζ) loss(ζ) over the distributions q on `support` that lie in the
    ball. The modules `wasserstein`, `unbalanced` and `kl` give each ball's dual and its source.

    Args:
        loss: (m,), the loss at each point.
        support: (m, d), the points.
        nominal: (m,), a probability vector; zeros are allowed.
        epsilon: The budget of expected transport cost, which is a radius squared; for `kl`, nats.
        ball: `wasserstein`, `unbalanced`, `kl`, or `erm` for no ball at all.
        eta: The sharpness of a soft maximum over moves. None gives the exact value.
        beta: What the unbalanced ball pays for a nat of reweighting.
        penalty: (m,), an outlier penalty h ≥ 0. The value is then that of `loss` − h.
        cost: (m, m), zero on the diagonal. None is squared distance.

    >>> result = worst_case([0.0, 8.0], [[0.0], [2.0]], [1.0, 0.0], epsilon=1.0)
    >>> round(result.value, 9), result.distribution.round(9).tolist()
    (2.0, [0.75, 0.25])
    """
    if ball not in BALLS:
        raise DroGaitError(f"`ball` must be one of {', '.join(BALLS)}, not {ball!r}")
    if not 0 <= epsilon < math.inf:
        raise DroGaitError(f"`epsilon` must be finite and 0 or more, not {epsilon}")
    for name, value in {"eta": eta, "beta": beta}.items():
        if value is not None and not 0 < value < math.inf:
            raise DroGaitError(f"`{name}` must be finite and above 0, not {value}")
    if (size := np.size(loss)) > MAX_POINTS:
        raise DroGaitError(f"the support has {size:,} points, and the limit is {MAX_POINTS:,}")
    losses, weights = _tensor("loss", loss, (size,)), _tensor("nominal", nominal, (size,))
    if (weights < 0).any() or abs(weights.sum() - 1) > 1e-5:
        raise DroGaitError("`nominal` must be probabilities: 0 or more, with a sum of 1")
    weights /= weights.sum()
    if penalty is not None:
        if (discount := _tensor("penalty", penalty, (size,))).min() < 0:
            raise DroGaitError("`penalty` must be 0 or more")
        losses -= discount

    if ball == "erm":
        return WorstCase(float(weights @ losses), 0.0, weights.numpy())
    if ball == "kl":
        return _as_arrays(kl.exact(weights, losses, epsilon))
    if (pairs := int(weights.count_nonzero()) * size) > MAX_PAIRS:
        raise DroGaitError(
            f"the points with mass times all points are {pairs:.1e}, and the limit is "
            f"{MAX_PAIRS:.0e}: cluster the nominal distribution, or thin out the support"
        )
    cloud = Cloud(_costs(support, cost, size), *atoms(weights, weights.device))
    if ball == "unbalanced":
        if eta is None:
            return _as_arrays(unbalanced.exact(cloud, losses, epsilon, beta))
        return _as_arrays(unbalanced.smoothed(cloud, losses, epsilon, beta, eta))
    if eta is None:
        return _as_arrays(wasserstein.exact(cloud, losses, epsilon))
    return _as_arrays(wasserstein.smoothed(cloud, losses, epsilon, eta))


def _as_arrays(optimum: Optimum) -> WorstCase:
    return WorstCase(float(optimum.value), float(optimum.multiplier), optimum.distribution.numpy())


def _costs(support: ArrayLike, cost: ArrayLike | None, size: int) -> Costs:
    if cost is None:
        points = _tensor("support", support, (size, *np.shape(support)[1:2])).reshape(size, -1)
        return squared_distance(points, points)
    matrix = _tensor("cost", cost, (size, size))
    if max(-matrix.min().item(), matrix.diagonal().max().item()) > 1e-12 * matrix.max():
        raise DroGaitError("`cost` must be 0 or more, and 0 on its diagonal")
    return matrix.clamp_(min=0).fill_diagonal_(0).__getitem__


def _tensor(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Tensor:
    array = np.asarray(values).astype(np.float64)
    if array.shape != shape:
        raise DroGaitError(f"`{name}` must have the shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise DroGaitError(f"`{name}` must be finite")
    return torch.from_numpy(array)
