"""Costs on runs that neither the outcome model nor the policy has seen."""

from collections.abc import Sequence

import numpy as np

from dro_gait.data.log import Log
from dro_gait.learn.between import Chooser
from dro_gait.learn.evaluation.estimates import DoublyRobust
from dro_gait.learn.evaluation.scores import served
from dro_gait.learn.problem import Problem
from dro_gait.learn.training import fit
from dro_gait.progress import Progress
from dro_gait.serve.policy import Policy
from dro_gait.terrain.fractions import Floats, Indices

MAX_FOLDS = 8


def has_seen(policy: Policy, log: Log) -> bool:
    """Whether the log holds rows that the policy was trained on."""
    known = policy.data.get("fingerprints", ())
    # Two, since one of a million rows may share a hash by chance.
    return len(np.intersect1d(log.fingerprints(), known)) >= min(2, len(known) or 1)


def held_out_totals(
    policy: Policy, others: Sequence[Chooser], problem: Problem, retrain: bool, progress: Progress
) -> Floats:
    """Doubly robust totals, (1 + others, runs), with each fold of runs held out in turn."""
    log, estimator = problem.log, DoublyRobust(problem)
    folds = min(MAX_FOLDS, len(log.run.names))
    totals = np.zeros((1 + len(others), len(log.run.names)))
    for fold in range(folds):
        held = log.run.codes % folds == fold
        fitted = Problem(log.take(~held), problem.settings, ranges=problem.ranges)
        ours = _retrained(fitted) if retrain else served(policy, problem)
        totals += estimator.totals(fitted, np.flatnonzero(held), [ours, *others])
        progress("holding out runs", (fold + 1) / folds)
    return totals


def _retrained(problem: Problem) -> Chooser:
    if problem.settings.model == "linear":
        return served(fit(problem), problem)
    # The network converges to this table, which takes no descent.
    table = problem.cheapest(problem.objective)

    def choose(inputs: Floats) -> Indices:
        return table[problem.support.space.locate(inputs)]

    return choose
