"""All that `evaluate` says of a policy, beside the fixed gaits and a table of rules."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dro_gait.evaluation.coverage import Untried, untried
from dro_gait.evaluation.estimates import DoublyRobust
from dro_gait.evaluation.holdout import (
    has_seen,
    held_out_totals,
    non_robust,
    retrained,
    unchanging,
)
from dro_gait.evaluation.intervals import Interval, over_runs
from dro_gait.evaluation.scores import Scores, always, score, served
from dro_gait.progress import Progress, silent
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.training.off_support import Chooser
from dro_gait.training.problem import Problem
from dro_gait.training.radii import Radius

STRETCHES = (0.0, 0.5, 1.0, 2.0, 4.0)


@dataclass(frozen=True)
class Estimates(Scores):
    doubly_robust_cost: float | None
    """The nominal cost, corrected by the logged costs. None if no row has a propensity."""
    held_out_cost: Interval | None
    """Doubly robust, on runs that were held out. None with a single run."""


@dataclass(frozen=True)
class Baseline(Estimates):
    name: str
    held_out_difference: Interval | None
    """The policy's held-out cost less this one: below zero, the policy is cheaper."""


@dataclass(frozen=True)
class Evaluation(Estimates):
    radii: dict[str, Radius]
    worst_cases: dict[float, float]
    """The worst-case cost with all radii multiplied by each key."""
    best_fixed: Baseline
    """The one gait with the lowest worst case."""
    fixed: list[Baseline]
    non_robust: Baseline
    """What `erm` would choose, on these rows."""
    rules: Baseline | None
    retrained: bool
    """The policy has seen these runs, so its held-out cost is that of training without them."""
    estimated_propensities: int
    """Rows with no propensity, for which the gait's share of similar terrain stands in."""
    screened_rows: list[int]
    """Rows whose energy was implausible and left out, counted from 0."""
    untried: dict[str, Untried]


def assess(
    policy: Policy, problem: Problem, rules: Rules | None = None, progress: Progress = silent
) -> Evaluation:
    log, ours = problem.log, served(policy, problem)
    others: list[Chooser] = [always(code) for code in range(len(problem.gaits))]
    if rules:
        codes = np.array([problem.gaits.index(gait) for gait in rules.gaits])
        others.append(lambda inputs: codes[rules.choose(problem.ranges.unscale(inputs))])
    choosers, unknown = [ours, *others, non_robust(problem)], int(np.isnan(log.propensity).sum())
    estimator = DoublyRobust(problem)
    corrected: list[float | None] = [None] * len(choosers)
    if unknown < len(log):
        totals = estimator.totals(problem, np.arange(len(log)), choosers)
        corrected = (totals.sum(1) / len(log)).tolist()

    held_out, retrain, sizes = None, has_seen(policy, log), np.bincount(log.run.codes)
    if len(log.run.names) > 1:
        learners = [
            retrained if retrain else unchanging(ours),
            *map(unchanging, others),
            non_robust,
        ]
        held_out = held_out_totals(learners, estimator, problem, progress)

    def estimates(index: int) -> dict[str, Any]:
        progress("scoring", (index + 1) / len(choosers))
        return asdict(score(choosers[index], problem)) | {
            "doubly_robust_cost": corrected[index],
            "held_out_cost": None if held_out is None else over_runs(held_out[index], sizes),
        }

    def baseline(index: int, name: str) -> Baseline:
        difference = None if held_out is None else over_runs(held_out[0] - held_out[index], sizes)
        return Baseline(**estimates(index), name=name, held_out_difference=difference)

    own = estimates(0)
    fixed = [baseline(index, gait) for index, gait in enumerate(problem.gaits, 1)]
    return Evaluation(
        **own,
        radii=problem.radii,
        worst_cases={stretch: problem.bound(ours, stretch) for stretch in STRETCHES},
        best_fixed=min(fixed, key=lambda gait: gait.worst_case_cost),
        fixed=fixed,
        non_robust=baseline(len(choosers) - 1, "erm"),
        rules=baseline(len(others), "rules") if rules else None,
        retrained=retrain and held_out is not None,
        estimated_propensities=unknown,
        screened_rows=np.flatnonzero(problem.model.terms.screened).tolist(),
        untried=untried(problem),
    )
