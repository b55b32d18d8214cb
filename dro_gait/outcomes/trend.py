"""Smooth functions of terrain, fitted to one gait's rows: a plane plus a Gaussian process."""

import math
from dataclasses import dataclass

import numpy as np

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.terrain.scatter import centroids, farthest_points, squared_distances

_KNOTS = 64
_LENGTH = 0.8
_CURVATURES = (0.01, 0.05, 0.2, 0.6, 2.0, 6.0)
"""Sizes of the Gaussian process that the evidence chooses from, in units of the prior's spread."""


class Basis:
    """Features of terrain: the inputs themselves, then a Matérn 5/2 process through a few knots."""

    def __init__(self, logged: Floats, classes: int) -> None:
        self.classes, pure = classes, np.eye(classes, logged.shape[1])
        self._knots = farthest_points(np.concatenate([pure, logged]), _KNOTS)
        gram = self._kernel(self._knots) + 1e-8 * np.eye(len(self._knots))
        self._whiten = np.linalg.inv(np.linalg.cholesky(gram)).T

    def __call__(self, terrain: Floats) -> Floats:
        return np.column_stack([terrain, self._kernel(terrain) @ self._whiten])

    def _kernel(self, terrain: Floats) -> Floats:
        gap = np.sqrt(5 * squared_distances(terrain, self._knots)) / _LENGTH
        kernel: Floats = (1 + gap + gap**2 / 3) * np.exp(-gap)
        return kernel


class Groups:
    """Rows pooled by similar terrain, so that a fit's cost does not grow with their number."""

    def __init__(self, terrain: Floats, group: Indices, basis: Basis) -> None:
        """`terrain` becomes `offsets`, in place."""
        self.centres, self.of_row = centroids(terrain, group)
        self.sizes: Floats = np.bincount(self.of_row).astype(np.float64)
        self.classes, self.features = basis.classes, basis(self.centres)
        self.offsets = terrain
        for column, centre in zip(terrain.T, self.centres.T, strict=True):
            column -= centre[self.of_row]

    def mean(self, values: Floats | Mask) -> Floats:
        means: Floats = np.bincount(self.of_row, values, len(self.sizes)) / self.sizes
        return means


@dataclass(frozen=True)
class Trend:
    level: float
    coefficients: Floats
    root: Floats
    """A square root of the coefficients' covariance."""

    def at(self, features: Floats) -> Floats:
        return self.level + features @ self.coefficients

    def error(self, features: Floats) -> Floats:
        """The standard error of `at`."""
        spread = features @ self.root
        errors: Floats = np.sqrt(np.einsum("ij,ij->i", spread, spread))
        return errors


def regress(
    groups: Groups,
    targets: Floats,
    precision: Floats,
    level: float,
    spread: float,
    curvatures: tuple[float, ...] = _CURVATURES,
) -> Trend:
    """Bayesian regression around `level`, at the curvature that explains the targets best."""
    weighted = groups.features.T * precision
    gram, moment = weighted @ groups.features, weighted @ (targets - level)
    linear = np.arange(len(gram)) < groups.centres.shape[1]
    prior = spread * np.where(linear, 2.0, np.array(curvatures)[:, None])
    factors = np.linalg.cholesky(prior[:, :, None] * gram * prior[:, None] + np.eye(len(gram)))
    whitened = np.linalg.solve(factors, (prior * moment)[..., None])[..., 0]
    evidence = (whitened**2).sum(1) / 2 - np.log(factors.diagonal(0, 1, 2)).sum(1)
    best = evidence.argmax()
    root = prior[best, :, None] * np.linalg.inv(factors[best]).T
    return Trend(level, root @ whitened[best], root)


@dataclass(frozen=True)
class LocationScale:
    """value = location(terrain) + exp(log_scale(terrain)) × residual."""

    location: Trend
    log_scale: Trend
    residuals: Floats
    slope: float
    """The steepness of the location's best plane."""

    @classmethod
    def flat(cls, level: float, spread: float, features: int) -> "LocationScale":
        none = np.zeros(features), np.zeros((features, 1))
        return cls(Trend(level, *none), Trend(math.log(spread), *none), np.zeros(1), 0.0)


def fit_location_scale(
    groups: Groups, values: Floats, level: float, spread: float
) -> LocationScale:
    """`level` and `spread` are the prior."""
    spread = max(spread, float(values.std()))
    least = 1e-3 * spread
    start = math.log(math.sqrt((values.var() * len(values) + spread**2) / (len(values) + 1)))
    log_scales, dispersion = np.full(len(groups.sizes), start), 1.0
    means = groups.mean(values)
    for _ in range(4):
        variance = dispersion * np.exp(2 * log_scales)
        location = regress(groups, means, groups.sizes / variance, level, spread)
        fitted = location.at(groups.features)
        gradient = _plane(groups, fitted)
        residuals = values - fitted[groups.of_row]
        residuals -= groups.offsets @ gradient
        # A fit through few rows leaves small residuals; its own error makes up for that.
        sizes = np.hypot(groups.mean(abs(residuals)), location.error(groups.features))
        sizes = sizes.clip(min=least)
        start = math.log(np.average(sizes, weights=groups.sizes))
        log_scale = _fit_log_mean(groups, sizes, start)
        log_scales = log_scale.at(groups.features).clip(min=math.log(least))
        residuals /= np.exp(log_scales)[groups.of_row]
        dispersion = max(1.0, float((residuals**2).mean()))
    return LocationScale(location, log_scale, residuals, float(np.linalg.norm(gradient)))


def _fit_log_mean(groups: Groups, means: Floats, level: float) -> Trend:
    """Gamma regression with a log link, which fits the mean and not the mean of the logs."""
    logs = np.log(means)
    for _ in range(3):
        targets = logs + (means / np.exp(logs) - 1).clip(max=3)
        trend = regress(groups, targets, groups.sizes, level, 1.0, (0.5,))
        logs = trend.at(groups.features)
    return trend


def _plane(groups: Groups, values: Floats) -> Floats:
    centred = groups.centres - np.average(groups.centres, axis=0, weights=groups.sizes)
    weighted = centred.T * groups.sizes / groups.sizes.sum()
    gram = weighted @ centred + 1e-6 * np.eye(len(weighted))
    return np.linalg.solve(gram, weighted @ values).astype(np.float64)
