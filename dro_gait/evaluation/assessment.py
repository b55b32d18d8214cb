"""All that `evaluate` says of a policy, beside the fixed gaits and a table of rules."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dro_gait.config import Settings
from dro_gait.evaluation.comparison import Comparison, Contender
from dro_gait.evaluation.coverage import Untried, untried
from dro_gait.evaluation.direct_method import DirectEstimate
from dro_gait.evaluation.intervals import Interval
from dro_gait.evaluation.verdict import Verdict, fixed_gaits, judge, rules_contender
from dro_gait.evaluation.worst_cases import WorstCases
from dro_gait.progress import Progress, silent
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.storage.log import Log
from dro_gait.training.problem import Problem, formulate
from dro_gait.training.radii import Radius

RADIUS_SCALES = (0.0, 0.5, 1.0, 2.0, 4.0)


@dataclass(frozen=True)
class PolicyValue(DirectEstimate):
    """Every estimate for one way of choosing gaits."""

    worst_case_cost: float
    """The exact dual of both balls; never the smoothed one."""
    gap: float
    """How far the worst case lies above the tabular optimum's, as a share of that."""
    doubly_robust_cost: float | None
    """The nominal cost, corrected by the logged costs. None if no row has a propensity."""
    held_out_cost: Interval | None
    """The same with its interval over runs. None if there are too few."""


@dataclass(frozen=True)
class Baseline(PolicyValue):
    """The scores of something that the policy is compared with."""

    name: str
    is_rival: bool
    """Whether it was tried on the logged ground, and `forbid` permits it on all of that."""
    held_out_difference: Interval | None
    """The policy's held-out cost less this one: below zero, the policy is cheaper."""


@dataclass(frozen=True)
class Evaluation(PolicyValue):
    """The scores of a policy, those of its baselines, and the verdict."""

    deploy: bool
    verdict: Verdict
    fall_penalty: float
    radii: dict[str, Radius]
    worst_cases: dict[float, float]
    """The worst-case cost with all radii multiplied by each key."""
    best_fixed: Baseline
    """The cheapest gait, of those that are rivals."""
    fixed: list[Baseline]
    non_robust: Baseline
    """What `erm` would choose, on these rows."""
    rules: Baseline | None
    seen_share: float
    """The share of these rows that the policy was trained on, for which its cost is corrected."""
    estimated_propensities: int
    """Rows with no propensity, for which the gait's share of similar terrain stands in."""
    copied_rows: int
    screened_rows: list[int]
    """Rows whose energy was implausible and left out, counted from 0."""
    untried: dict[str, Untried]


def problem_for(
    source: Policy | Rules,
    log: Log,
    settings: Settings,
    *others: Policy | Rules | None,
    progress: Progress = silent,
) -> Problem:
    """Fits the model on which a policy or a table of rules, and its rivals, are evaluated."""
    ranges = source.ranges if isinstance(source, Policy) else None
    gaits = [gait for each in (source, *others) if each for gait in each.gaits]
    return formulate(log, settings, progress, ranges=ranges, gaits=gaits, hold_out=True)


def assess(
    source: Policy | Rules,
    worst: WorstCases,
    rules: Rules | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Scores a policy, or rules in its place. `rules` stand in for the policy's baseline."""
    problem = worst.problem
    comparison, log = Comparison(source, problem), problem.log
    fixed = fixed_gaits(comparison)
    rules = rules or getattr(source, "baseline", None)
    ruled = rules_contender(comparison, None if rules == source else rules)
    erm, unknown = comparison.non_robust(), int(np.isnan(log.propensity).sum())
    progress("scoring", 0.0)
    choosers = [each.choose for each in (comparison.policy, erm, ruled, *fixed) if each]
    bounds = dict(zip(choosers, worst.bounds(choosers), strict=True))
    progress("scoring", 0.5)
    gaps = dict(zip(choosers, worst.gaps(choosers), strict=True))
    scaled = {scale: worst.bounds(choosers[:1], scale)[0] for scale in RADIUS_SCALES}
    progress("scoring", 1.0)

    def scores(contender: Contender) -> dict[str, Any]:
        corrected = float(contender.totals[1].sum() / len(log))
        return asdict(contender.direct) | {
            "worst_case_cost": bounds[contender.choose],
            "gap": gaps[contender.choose],
            "doubly_robust_cost": corrected if unknown < len(log) else None,
            "held_out_cost": comparison.cost(contender),
        }

    def baseline(other: Contender) -> Baseline:
        difference = comparison.difference(other)
        return Baseline(
            **scores(other),
            name=other.name,
            is_rival=other.is_rival,
            held_out_difference=difference,
        )

    verdict, gaits = judge(comparison, fixed, ruled), list(map(baseline, fixed))
    best = comparison.best_fixed(fixed).name
    return Evaluation(
        **scores(comparison.policy),
        deploy=verdict.answer == "yes",
        verdict=verdict,
        fall_penalty=problem.terms.fall_penalty,
        radii=problem.radii,
        worst_cases=scaled,
        best_fixed=next(gait for gait in gaits if gait.name == best),
        fixed=gaits,
        non_robust=baseline(erm),
        rules=baseline(ruled) if ruled else None,
        seen_share=comparison.seen_share,
        estimated_propensities=unknown,
        copied_rows=problem.terms.copied,
        screened_rows=problem.terms.screened.tolist(),
        untried=untried(problem),
    )
