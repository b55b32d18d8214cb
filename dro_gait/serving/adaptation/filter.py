"""Tracks how far outcomes have moved from the model, as a mixture over when and how they changed.

The mixture is that of Adams and MacKay, "Bayesian online changepoint detection" (2007), pruned to
its likeliest hypotheses. Under each one the shifts are Gaussian, and a segment is taken in by
assumed density filtering: see Minka, "Expectation propagation for approximate Bayesian inference".
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats

MERGE=1
_HYPOTHESES = 24
"""Enough for each kind of change to have a few onsets. Half or twice as many do as well."""

Evidence = Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]
"""From the mean and variance of the shifts where a segment ran, each (hypotheses, channels), to
the segment's likelihood, (hypotheses,), and that mean and variance given the segment."""


class Prior(NamedTuple):
    """The kinds of condition that a robot may be in, and the shifts that each one brings."""

    at_start: Floats
    """(kinds,): the chance of each kind when a deployment begins."""
    onset: Floats
    """(kinds,): the chance that conditions of each kind set in before any one segment."""
    mean: Floats
    """(kinds, channels)."""
    variances: Floats
    """(kinds, channels, 4): of the part common to all, and of each class, gait and pair of them."""
    persistence: float
    """The share of a gait's own part that is left after one segment."""


class _Gaussians(NamedTuple):
    """Each field starts with (hypotheses, channels).

    The shift of a gait on terrain x is x·w, with a w for each gait. Given the part u that all gaits
    share, these are independent: w ~ N(loading u + offset, own). So a segment changes only u and
    its own gait, and costs O(classes²) where one joint covariance would cost O(classes² gaits²).
    """

    mean: Floats
    """(classes,), of u."""
    shared: Floats
    """(classes, classes), the covariance of u."""
    offset: Floats
    """(gaits, classes)."""
    loading: Floats
    """(gaits, classes, classes)."""
    own: Floats
    """(gaits, classes, classes)."""


class ShiftFilter:
    """The posterior of several channels' shifts, each linear in the terrain for every gait."""

    def __init__(self, prior: Prior, gaits: int, classes: int) -> None:
        self._onset, kinds = prior.onset, len(prior.onset)
        common, by_class, by_gait, by_pair = np.moveaxis(prior.variances, -1, 0)[..., None, None]
        eye, each = np.eye(classes), (*prior.mean.shape, gaits, classes)
        self._fresh = _Gaussians(
            prior.mean[..., None] * np.ones(classes),
            common + by_class * eye,
            np.zeros(each),
            np.broadcast_to(eye, (*each, classes)),
            np.broadcast_to((by_gait + by_pair * eye)[:, :, None], (*each, classes)),
        )
        self._kinds, self._persistence = np.arange(_HYPOTHESES) % kinds, prior.persistence
        self._state = _Gaussians(*(part[self._kinds] for part in self._fresh))
        self._weights = np.pad(prior.at_start, (0, _HYPOTHESES - kinds))

    def update(self, terrain: Floats, gait: int, evidence: Evidence) -> None:
        """Takes in one segment, and then the chance that conditions change before the next."""
        mean, shared, *of_gaits = self._state
        offset, loading, own = (part[:, :, gait] for part in of_gaits)
        reach, own_gain, base = terrain @ loading, own @ terrain, offset @ terrain
        gain, own_variance = (shared @ reach[..., None])[..., 0], own_gain @ terrain
        before = (reach * mean).sum(-1) + base
        variance = (reach * gain).sum(-1) + own_variance
        likelihood, after, remaining = evidence(before, variance)

        mean += gain * ((after - before) / variance)[..., None]
        shared += _outer(gain * ((remaining - variance) / variance**2)[..., None], gain)
        # The Gaussian measurement that would have had the same effect, in natural parameters.
        precision, pull = 1 / remaining - 1 / variance, after / remaining - before / variance
        step = own_gain / (1 + precision * own_variance)[..., None]
        offset += step * (pull - precision * base)[..., None]
        step *= precision[..., None]
        loading -= _outer(step, reach)
        own -= _outer(step, own_gain)

        self._weights *= likelihood
        self._weights /= self._weights.sum()
        self._drift()
        self._branch()

    def moments(self) -> tuple[Floats, Floats]:
        """Returns the mean of each w, (channels, gaits, classes), and its covariance."""
        mean, shared, offset, loading, own = self._state
        means = (loading @ mean[:, :, None, :, None])[..., 0] + offset
        centre = np.tensordot(self._weights, means, 1)
        spread = own + loading @ shared[:, :, None] @ loading.swapaxes(-1, -2)
        spread += _outer(means - centre, means - centre)
        return centre, np.tensordot(self._weights, spread, 1)

    def _drift(self) -> None:
        """Lets each gait's own part revert to its prior, as an Ornstein-Uhlenbeck process."""
        _, _, offset, loading, own = self._state
        kept = self._persistence
        offset *= kept
        loading *= kept
        loading += (1 - kept) * self._fresh.loading[0, 0, 0]
        own *= kept**2
        own += (1 - kept**2) * self._fresh.own[self._kinds, :, :1]

    def _branch(self) -> None:
        """Starts a hypothesis of each kind, in place of the weakest."""
        weights, kinds = self._weights, len(self._onset)
        weakest = weights.argsort()[:kinds]
        # Their weight goes to the new one of their kind, so that slight evidence can add up.
        weights[weakest] = np.bincount(self._kinds[weakest], weights[weakest], kinds) * MERGE
        weights *= 1 - self._onset.sum()
        weights[weakest] += self._onset
        self._kinds[weakest] = range(kinds)
        for part, fresh in zip(self._state, self._fresh, strict=True):
            part[weakest] = fresh


def _outer(left: Floats, right: Floats) -> Floats:
    return left[..., None] * right[..., None, :]
