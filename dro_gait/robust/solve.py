"""`worst_case`: the solvers behind one call that takes arrays."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from dro_gait.errors import DroGaitError
from dro_gait.robust import wasserstein
from dro_gait.robust.cloud import Cloud, squared_distance
from dro_gait.robust.geometry import atoms
from dro_gait.robust.wasserstein import WorstCase


def worst_case(
    loss: ArrayLike,
    support: ArrayLike,
    nominal: ArrayLike,
    epsilon: float,
    *,
    ball: str = "wasserstein",
    eta: float | None = None,
    cost: ArrayLike | None = None,
) -> WorstCase:
    """The highest expected loss over distributions on `support` within `epsilon` of `nominal`.

    Args:
        loss: (m,), the loss at each point.
        support: (m, d), the points.
        nominal: (m,), a probability vector; zeros are allowed.
        epsilon: The budget of expected transport cost, which is a radius squared.
        ball: The kind of ambiguity set.
        eta: The sharpness of a soft maximum. None gives the exact value.
        cost: (m, m), zero on the diagonal. None is squared distance.

    >>> result = worst_case([0.0, 8.0], [[0.0], [2.0]], [1.0, 0.0], epsilon=1.0)
    >>> round(result.value, 9), result.distribution.round(9).tolist()
    (2.0, [0.75, 0.25])
    """
    if ball != "wasserstein":
        raise DroGaitError(f"`ball` must be 'wasserstein', not {ball!r}")
    if not 0 <= epsilon < math.inf:
        raise DroGaitError(f"`epsilon` must be finite and 0 or more, not {epsilon}")
    if eta is not None and not 0 < eta < math.inf:
        raise DroGaitError(f"`eta` must be finite and above 0, or None, not {eta}")
    size = np.size(loss)
    losses, weights = _tensor("loss", loss, (size,)), _tensor("nominal", nominal, (size,))
    if (weights < 0).any() or abs(weights.sum() - 1) > 1e-5:
        raise DroGaitError("`nominal` must be probabilities: 0 or more, with a sum of 1")
    weights /= weights.sum()

    if cost is None:
        points = _tensor("support", support, (size, *np.shape(support)[1:2])).reshape(size, -1)
        costs = squared_distance(points, points)
    else:
        matrix = _tensor("cost", cost, (size, size))
        if max(-matrix.min().item(), matrix.diagonal().max().item()) > 1e-12 * matrix.max():
            raise DroGaitError("`cost` must be 0 or more, and 0 on its diagonal")
        costs = matrix.clamp_(min=0).fill_diagonal_(0).__getitem__
    geometry = Cloud(costs, *atoms(weights, weights.device))
    if eta is None:
        return wasserstein.exact(geometry, losses, float(epsilon))
    return wasserstein.smoothed(geometry, losses, float(epsilon), float(eta))


def _tensor(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Tensor:
    array = np.asarray(values).astype(np.float64)
    if array.shape != shape:
        raise DroGaitError(f"`{name}` must have the shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise DroGaitError(f"`{name}` must be finite")
    return torch.from_numpy(array)
