"""What the page's script needs to answer for any terrain, packed small."""

import base64
from typing import Any

import numpy as np

from dro_gait.arrays import Floats, Mask
from dro_gait.config.conditions import Condition
from dro_gait.evaluation.choosers import number_of
from dro_gait.report.breakdown import respelled
from dro_gait.report.subject import Subject
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.terrain.lattice import Lattice
from dro_gait.terrain.scatter import Scatter
from dro_gait.training.problem import mask, table

_LEVELS = 2**16 - 1


def explorer_data(subject: Subject) -> dict[str, Any]:
    """Returns the policy as it is served, and the figures that the report's own log gives."""
    problem, settings, policy = subject.problem, subject.settings, subject.policy
    forecast, space = problem.outlook.forecast, problem.support.space
    figures = {"cost": forecast.nominal, "worst": problem.worst_costs()}
    if falls := forecast.falls:
        figures |= {"falls": falls.chance * subject.per_km, "high": falls.high * subject.per_km}
    rules = subject.source if isinstance(subject.source, Rules) else subject.rules
    return {
        "gaits": problem.gaits,
        "classes": len(settings.terrains),
        "safe": settings.safe_gait,
        "limit": settings.max_fall_rate * subject.per_km,
        "ranges": problem.ranges.ends.T.tolist(),
        "space": _space(space),
        "tried": _flags(mask(problem.outlook.tried)),
        "figures": {name: _quantised(table(values)) for name, values in figures.items()},
        "rules": rules and _rules(rules, subject),
        "bans": _bans(settings.forbid, subject),
        "policy": policy and _policy(policy, subject),
    }


def _policy(policy: Policy, subject: Subject) -> dict[str, Any]:
    same = np.array_equal(policy.space.points, subject.problem.points)
    return {
        "gaits": [_spelled(gait, subject) for gait in policy.gaits],
        "safe": policy.settings.safe_gait,
        "layers": [layer.tolist() for layer in policy.layers],
        "space": None if same else _space(policy.space),
        "familiar": _flags(policy.familiar),
        "allowed": _flags(policy.allowed),
        "baseline": policy.baseline and _rules(policy.baseline, subject),
        "departures": None if policy.departures is None else _flags(policy.departures),
        "bans": _bans(policy.settings.forbid, subject),
    }


def _space(space: Lattice | Scatter) -> dict[str, Any]:
    divisions = space.divisions if isinstance(space, Lattice) else None
    return {"divisions": divisions, "points": _encoded(space.points.astype("<f8"))}


def _rules(rules: Rules, subject: Subject) -> list[Any]:
    return [[_spelled(gait, subject), _conditions(tests, subject)] for gait, tests in rules.rows]


def _bans(forbid: tuple[str, ...], subject: Subject) -> list[Any]:
    bans = (respelled(text, subject) for text in forbid)
    return [[gait, _conditions(tests, subject)] for gait, tests in bans]


def _conditions(conditions: tuple[Condition, ...], subject: Subject) -> list[Any]:
    return [[subject.settings.observed.index(name), *test] for name, *test in conditions]


def _spelled(gait: str, subject: Subject) -> str:
    return subject.problem.gaits[number_of(gait, subject.problem)]


def _quantised(values: Floats) -> dict[str, Any]:
    """Sixteen bits over the square root of the range, which keeps small values fine."""
    low, span = float(values.min()), float(np.ptp(values))
    levels = np.rint(np.sqrt((values - low) / (span or 1)) * _LEVELS)
    return {"low": low, "span": span, "levels": _encoded(levels.astype("<u2"))}


def _flags(values: Mask) -> str:
    return _encoded(np.packbits(values))


def _encoded(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()
