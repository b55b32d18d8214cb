"""The shifts that a deployment is expected to meet, before any of its segments is seen.

The sizes are round numbers, checked on the tuning worlds and on the first half of the Go2's days.
docs/adaptation.md says how little the results depend on them.
"""

import math

import numpy as np

from dro_gait.config.training import TrainingSettings
from dro_gait.serving.adaptation.filter import Prior
from dro_gait.serving.adaptation.model import HAZARD, TILT, WALKING, ShiftModel

# Each row is a shift, in the order of `model`. Each column is the deviation of one part of it: the
# part common to everything, and that of each class, of each gait, and of each gait on each class.
_FAMILIAR = [
    [0.0, 0.1, 0.1, 0.2],
    [0.0, 0.02, 0.02, 0.04],
    [0.03, 0.03, 0.05, 0.05],
    [0.3, 0.3, 0.7, 0.7],
]
"""On a day like the logged ones, these are the errors of a model of a few hundred rows a gait. The
common parts of tilt and of walking are the policy's own radii."""
_CHANGES = [
    (2.0, [1.0, 0.1, 0.1, 0.1]),  # Of everything alike.
    (1.0, [0.6, 1.0, 0.3, 0.3]),  # Of some classes, such as higher stones.
    (1.0, [0.6, 0.3, 1.0, 0.6]),  # Of some gaits, such as a payload.
    (2.5, [0.6, 0.6, 0.6, 0.6]),  # Large, and of any form.
]
"""The equally likely kinds of change: a size, and the share of it that each part has."""
_UNIT_CHANGE = [1.0, 0.1, 0.12, 0.5]
"""The deviation of each shift in a change of size 1."""
_WORSENING = [0.5, 0.3, 0.3, 0.3]
"""Its mean, in those deviations. A change that one gait shows is likelier to harm the others than
to help them, so they are trusted less until they have run."""
_CHANGED_AT_START = 0.2
_RETURN = 0.003
_ONSET = 0.003
"""The chance in each segment that a change begins, and also that things return to normal: about
once in 500 m."""
_MEMORY = 600
"""The segments over which what set one gait apart fades, so that one trip does not bar it for good."""


def prior_of(model: ShiftModel, settings: TrainingSettings) -> Prior:
    """Returns the prior of familiar conditions, and then of each kind of change."""
    radii, familiar = settings.outcome_radius, np.square(_FAMILIAR)
    radians_per_unit = model.tilt_unit * np.exp(
        -np.median(model.room) * model.tilt_unit / model.knee
    )
    familiar[TILT, 0] = (radii.get("tilt", 0.0) / radians_per_unit) ** 2
    weights = {"cost": 1.0} if model.scalar else settings.weights
    radius = math.hypot(*(weight * radii.get(name, 0.0) for name, weight in weights.items()))
    familiar[WALKING, 0] = min(radius / np.median(model.cost_unit), 1.0) ** 2

    sizes, parts = map(np.array, zip((0.0, [0.0] * 4), *_CHANGES, strict=True))
    deviations = sizes[:, None] * _UNIT_CHANGE
    mean = deviations * _WORSENING
    # So that the factor on hazards averages 1 on ground that is half one class and half another.
    mean[:, HAZARD] -= familiar[HAZARD] @ [1, 0.5, 1, 0.5] / 2
    each = np.full(len(_CHANGES), 1 / len(_CHANGES))
    return Prior(
        np.r_[1 - _CHANGED_AT_START, _CHANGED_AT_START * each],
        np.r_[_RETURN, _ONSET * each],
        mean,
        familiar + (deviations[..., None] * parts[:, None]) ** 2,
        1 - 1 / _MEMORY,
    )
