"""Where the log says nothing of a gait."""

from dataclasses import dataclass

from dro_gait.outcomes.costs import UNTRIED
from dro_gait.training.problem import Problem

_NEARLY_PURE = 0.75


@dataclass(frozen=True)
class Untried:
    share: float
    """Of the logged terrain, the part that is far from all of this gait's rows."""
    above: dict[str, float]
    """The most of each class that the gait has met, for classes it never met nearly pure."""


def untried(problem: Problem) -> dict[str, Untried]:
    """Only gaits with something untried are listed, those in `gaits` that never ran among them."""
    log, classes = problem.log, problem.settings.terrains
    shares = problem.support.weights @ (problem.model.distance > UNTRIED)
    found = {}
    for code, gait in enumerate(problem.gaits):
        most = log.terrain[log.gait.codes == code].max(0).tolist()
        above = {name: top for name, top in zip(classes, most, strict=True) if top < _NEARLY_PURE}
        if above or shares[code]:
            found[gait] = Untried(float(shares[code]), above)
    never = Untried(1.0, dict.fromkeys(classes, 0.0))
    return found | {gait: never for gait in problem.settings.gaits if gait not in problem.gaits}
