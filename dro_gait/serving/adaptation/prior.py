"""The shifts that a deployment is expected to meet, before any of its segments is seen.

The sizes are round numbers, checked on the tuning worlds and on the first half of the Go2's days.
"""

import math

import numpy as np

from dro_gait.config.training import TrainingSettings
from dro_gait.serving.adaptation.filter import Prior
from dro_gait.serving.adaptation.model import HAZARD, TILT, WALKING, ShiftModel

# Each row is a shift, in the order of `model`. Each column is the deviation of one of its parts,
# in the order of `Prior.variances`: common, by class, by gait, by both, and of one gait alone.
_FAMILIAR = [
    [0.0, 0.1, 0.1, 0.2, 0.0],
    [0.0, 0.02, 0.02, 0.04, 0.0],
    [0.03, 0.03, 0.05, 0.05, 0.0],
    [0.3, 0.3, 1.5, 0.5, 0.0],
]
"""On a day like the logged ones, these are the errors of a model of a few hundred rows a gait. The
common parts of tilt and of walking are the policy's own radii. A gait's hazard is as uncertain as
training's gamma posterior is after no failures, whose deviation is about three times its mean."""
_CHANGES = [
    (0.2, [2.0, 0.2, 0.2, 0.2, 0.0]),  # Of everything alike.
    (0.3, [0.6, 1.0, 0.3, 0.3, 0.0]),  # Of some classes, such as higher stones.
    (0.2, [0.6, 0.3, 1.0, 0.6, 0.0]),  # Of some gaits, such as a payload.
    (0.1, [0.0, 0.0, 0.0, 0.0, 4.0]),  # Of one gait, so that calm in the others does not clear it.
    (0.2, [1.5, 1.5, 1.5, 1.5, 0.0]),  # Large, and of any form.
]
"""The kinds of change: the share of changes that are of this kind, and the size of each part."""
_UNIT_CHANGE = [1.0, 0.1, 0.15, 0.5]
"""The deviation of each shift in a change of size 1."""
_WORSENING = [0.5, 0.03, 0.15, 1.0]
"""The mean of each shift in a change that reaches all gaits. It is likelier to do harm than good,
so gaits that have not run since are trusted less. On higher stones the Go2 fails up to three times
as often as its tilt foretells."""
_CHANGED_AT_START = 0.3
_ONSET, _RETURN = 0.003, 0.001
"""The chances in each segment that a change begins, about once in 500 m, and that all returns to
normal. The second is the smaller, so that relaxing takes more evidence than growing careful."""
_MEMORY = 600
"""What set a gait apart fades over this many segments, so that no trip bars it forever."""


def prior_of(model: ShiftModel, settings: TrainingSettings) -> Prior:
    """Returns the prior of familiar conditions, and then of each kind of change."""
    radii, familiar = settings.outcome_radius, np.square(_FAMILIAR)
    # A radius is in radians, and far from the limit a radian is more margin than it is near it.
    typical_margin = -np.median(model.room) * model.tilt_unit
    radians_per_unit = model.tilt_unit * np.exp(typical_margin / model.knee)
    familiar[TILT, 0] = (radii.get("tilt", 0.0) / radians_per_unit) ** 2
    weights = {"cost": 1.0} if model.scalar else settings.weights
    radius = math.hypot(*(weight * radii.get(name, 0.0) for name, weight in weights.items()))
    familiar[WALKING, 0] = min(radius / np.median(model.cost_unit), 1.0) ** 2

    shares = np.array([share for share, _ in _CHANGES])
    sizes = np.array([[0.0] * 5, *(parts for _, parts in _CHANGES)])
    mean = np.outer(sizes[:, 0] > 0, _WORSENING)
    # So that the factor on hazards averages 1 on ground that is half one class and half another.
    mean[:, HAZARD] -= familiar[HAZARD] @ [1, 0.5, 1, 0.5, 0] / 2
    return Prior(
        np.r_[1 - _CHANGED_AT_START, _CHANGED_AT_START * shares],
        np.r_[_RETURN, _ONSET * shares],
        mean,
        familiar + (sizes[:, None] * np.array(_UNIT_CHANGE)[:, None]) ** 2,
        1 - 1 / _MEMORY,
    )
