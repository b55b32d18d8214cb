"""What the page's script needs to answer for any terrain, packed small."""

import base64
from typing import Any

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.report.maps import TRIANGLE
from dro_gait.serving.policy import Policy
from dro_gait.terrain.lattice import Lattice
from dro_gait.training.problem import Problem, table

_UNKNOWN = 2**16 - 1


def explorer_data(policy: Policy, problem: Problem) -> dict[str, Any]:
    """Choices and worst cases are the policy's own. Expected costs and falls are the log's."""
    space, settings = policy.space, policy.settings
    forecast = problem.outlook.forecast
    point = problem.support.space.locate(space.points)
    columns = [problem.gaits.index(gait) if gait in problem.gaits else -1 for gait in policy.gaits]

    def at_points(table: Floats) -> Floats:
        return np.column_stack([table[point], np.full(len(point), np.nan)])[:, columns]

    return {
        "gaits": policy.gaits,
        "classes": len(policy.terrains),
        "safe": policy.gaits.index(settings.safe_gait)
        if settings.safe_gait in policy.gaits
        else -1,
        "maxFallRate": settings.max_fall_rate,
        "triangle": TRIANGLE.tolist(),
        "ranges": policy.ranges.ends.T.tolist(),
        "layers": [layer.tolist() for layer in policy.layers],
        "divisions": space.divisions if isinstance(space, Lattice) else None,
        "points": _encoded(space.points.astype("<f4")),
        "familiar": _encoded(np.packbits(policy.familiar)),
        "allowed": _encoded(np.packbits(policy.allowed)),
        "worst": _quantised(policy.worst_costs),
        "expected": _quantised(at_points(table(forecast.nominal))),
        "fall": _quantised(
            at_points(table(forecast.falls.chance if forecast.falls else forecast.nominal * np.nan))
        ),
    }


def _quantised(table: Floats) -> dict[str, Any]:
    """Sixteen bits over the square root of the range, which keeps small values fine."""
    known = np.isfinite(table)
    low, span = (table[known].min(), np.ptp(table[known])) if known.any() else (0.0, 0.0)
    levels = np.rint(np.sqrt((table - low) / (span or 1)) * (_UNKNOWN - 1))
    codes = np.where(known, levels, _UNKNOWN).astype("<u2")
    return {"low": float(low), "span": float(span), "codes": _encoded(codes)}


def _encoded(array: Any) -> str:
    return base64.b64encode(array.tobytes()).decode()
