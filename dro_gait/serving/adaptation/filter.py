"""Tracks how far outcomes have moved from the model, as a mixture over when and how they changed.

The mixture is that of Bayesian online changepoint detection (Adams and MacKay, 2007), pruned to its
likeliest hypotheses. Under each one the shifts are Gaussian, and a segment is taken in by assumed
density filtering: the posterior is replaced by the Gaussian with the same mean and variance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats

_HYPOTHESES = 24
"""Enough for each kind of condition to have a few onsets."""

Evidence = Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]
"""From the mean and variance of the shifts where a segment ran, each (hypotheses, shifts), to the
segment's likelihood, (hypotheses,), and that mean and variance given the segment."""


class Prior(NamedTuple):
    """The kinds of condition that a robot may be in, and the shifts that each one brings."""

    at_start: Floats
    """(kinds,): the chance of each kind when a deployment begins."""
    onset: Floats
    """(kinds,): the chance that conditions of each kind set in before any one segment."""
    mean: Floats
    """(kinds, shifts)."""
    variances: Floats
    """(kinds, shifts, 5): of the part common to all; of each class, gait and pair of them; and of
    a part that only the gait which is running at the onset has."""
    persistence: float
    """The share of a gait's own part that is left after one segment."""


class ShiftFilter:
    """The posterior of several shifts, each of which is linear in the terrain for every gait.

    A gait's shift on terrain x is x·(u + v), where all gaits share u and each has its own v. Given
    u, the gaits are independent: v ~ N(offset + coupling u, prior − explained). So a segment
    changes only u and its own gait, and costs O(gaits × classes³) for each hypothesis.
    """

    def __init__(self, prior: Prior, gaits: int, classes: int) -> None:
        self._prior, kinds, self._eye = prior, len(prior.onset), np.eye(classes)
        parts = np.moveaxis(prior.variances, -1, 0)[..., None, None]
        common, by_class, by_gait, by_pair, alone = parts
        self._shared_prior = common + by_class * self._eye
        self._own_prior = by_gait + by_pair * self._eye
        self._alone_prior = alone * (1 + self._eye) / 2  # Half on all ground, and half by class.
        self._newest = np.arange(kinds)
        self._kinds = np.arange(_HYPOTHESES) % kinds
        self._weights = np.pad(prior.at_start, (0, _HYPOTHESES - kinds))
        # Each of these starts with (hypotheses, shifts). The first two are the moments of u.
        self._mean = prior.mean[self._kinds, :, None] * np.ones(classes)
        self._covariance = self._shared_prior[self._kinds]
        self._offset = np.zeros((*self._mean.shape[:2], gaits, classes))
        self._coupling, self._explained = np.zeros((2, *self._offset.shape, classes))

    def update(self, terrain: Floats, gait: int, evidence: Evidence) -> None:
        """Takes in one segment, and then the chance that conditions change before the next."""
        self._explained[self._newest, :, gait] -= self._alone_prior
        offset, coupling = self._offset[:, :, gait], self._coupling[:, :, gait]
        own_gain = (self._own_prior[self._kinds] - self._explained[:, :, gait]) @ terrain
        loading, own_mean = terrain + terrain @ coupling, offset @ terrain
        gain, own_variance = (self._covariance @ loading[..., None])[..., 0], own_gain @ terrain
        before = (loading * self._mean).sum(-1) + own_mean
        variance = (loading * gain).sum(-1) + own_variance
        likelihood, after, remaining = evidence(before, variance)

        self._mean += gain * ((after - before) / variance)[..., None]
        self._covariance += (
            _outer(gain, gain) * ((remaining / variance - 1) / variance)[..., None, None]
        )
        # The Gaussian measurement that would have had the same effect, in natural parameters.
        precision, pull = 1 / remaining - 1 / variance, after / remaining - before / variance
        step = own_gain / (1 + precision * own_variance)[..., None]
        offset += step * (pull - precision * own_mean)[..., None]
        step *= precision[..., None]
        coupling -= _outer(step, loading)
        self._explained[:, :, gait] += _outer(step, own_gain)
        self._weights *= likelihood / (self._weights @ likelihood)

        # Each gait's own part reverts to its prior, as an Ornstein-Uhlenbeck process.
        self._offset *= self._prior.persistence
        self._coupling *= self._prior.persistence
        self._explained *= self._prior.persistence**2
        self._branch()

    def moments(self) -> tuple[Floats, Floats]:
        """Returns the mean of u + v, (shifts, gaits, classes), and its covariance."""
        weights, (_, shifts, gaits, classes) = self._weights, self._offset.shape
        own = _mix(weights, self._own_prior[self._kinds])[:, None] - _mix(weights, self._explained)
        loading = self._coupling + self._eye
        stacked = loading.reshape(-1, shifts, gaits * classes, classes)
        means = (stacked @ self._mean[..., None]).reshape(self._offset.shape) + self._offset
        mean = _mix(weights, means)
        apart = np.ascontiguousarray((means - mean).transpose(1, 2, 3, 0))
        between = (apart * weights) @ apart.swapaxes(-1, -2)
        shared = (stacked @ self._covariance).reshape(loading.shape) @ loading.swapaxes(-1, -2)
        return mean, own + _mix(weights, shared) + between

    def _branch(self) -> None:
        """Starts a hypothesis of each kind, in place of the weakest."""
        weights, onset = self._weights, self._prior.onset
        self._newest = weakest = weights.argsort()[: len(onset)]
        # Their weight goes to the new one of their kind, so that slight evidence can add up.
        weights[weakest] = np.bincount(self._kinds[weakest], weights[weakest], len(onset))
        weights *= 1 - onset.sum()
        weights[weakest] += onset
        self._kinds[weakest] = range(len(onset))
        self._mean[weakest] = self._prior.mean[..., None]
        self._covariance[weakest] = self._shared_prior
        self._offset[weakest] = self._coupling[weakest] = self._explained[weakest] = 0


def _mix(weights: Floats, values: Floats) -> Floats:
    mixed: Floats = (weights @ values.reshape(len(weights), -1)).reshape(values.shape[1:])
    return mixed


def _outer(left: Floats, right: Floats) -> Floats:
    return left[..., None] * right[..., None, :]
