"""Linear discriminant analysis of patch features, with a distance that shows unknown ground."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Indices
from dro_gait.perception.backbone import Features

_SHRINKAGE = 0.7
"""The weight of the diagonal in the covariance. Development photos did as well from 0.5 to 0.9."""


@dataclass(frozen=True)
class Discriminant:
    """Treats each class k as a Gaussian with its own mean μₖ, and all with one covariance C.

    A patch x goes to the class with the least Mahalanobis distance ‖(x − μₖ)W‖, where WWᵀ = C⁻¹.
    Reference for that distance as a test of novelty: Lee et al., NeurIPS 2018.
    """

    whitening: Tensor
    """(features, features): W."""
    means: Tensor
    """(classes, features): each μₖW."""

    @classmethod
    def fit(cls, features: Features, labels: Indices) -> "Discriminant":
        """Fits (patches, features) in closed form. Every class weighs the same, however rare."""
        scale = torch.from_numpy(features).std(0) + 1e-3
        members = [torch.from_numpy(features[labels == k]) / scale for k in range(labels.max() + 1)]
        spread = torch.cat([(each - each.mean(0)) / len(each) ** 0.5 for each in members])
        covariance, identity = spread.T @ spread / len(members), torch.eye(len(scale))
        ridge = covariance.diagonal().mean() + 1e-6
        root = torch.linalg.cholesky(torch.lerp(covariance, ridge * identity, _SHRINKAGE))
        whitening = torch.linalg.solve_triangular(root, identity, upper=False).T
        means = torch.stack([each.mean(0) for each in members])
        return cls(whitening / scale[:, None], means @ whitening)

    def predict(self, features: Features) -> tuple[Indices, Features]:
        """Returns the nearest class to each patch of (..., features), and its distance."""
        nearest = torch.cdist(torch.from_numpy(features) @ self.whitening, self.means).min(-1)
        return nearest.indices.numpy().astype(np.intp), nearest.values.numpy()
