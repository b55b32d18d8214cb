"""Costs on runs that neither the outcome model nor the policy has seen."""

from collections.abc import Callable, Sequence

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.evaluation.estimates import DoublyRobust
from dro_gait.evaluation.scores import served
from dro_gait.progress import Progress
from dro_gait.serving.policy import Policy
from dro_gait.storage.log import Log
from dro_gait.training.off_support import Chooser
from dro_gait.training.problem import Problem
from dro_gait.training.training import fit

MAX_FOLDS = 8

Learner = Callable[[Problem], Chooser]


def has_seen(policy: Policy, log: Log) -> bool:
    """Whether the log holds rows that the policy was trained on."""
    known = policy.data.get("fingerprints", ())
    # Two, since one of a million rows may share a hash by chance.
    return len(np.intersect1d(log.fingerprints(), known)) >= min(2, len(known) or 1)


def held_out_totals(
    learners: Sequence[Learner], estimator: DoublyRobust, problem: Problem, progress: Progress
) -> Floats:
    """Doubly robust totals, (learners, runs), with each fold of runs held out in turn."""
    log = problem.log
    folds = min(MAX_FOLDS, len(log.run.names))
    totals = np.zeros((len(learners), len(log.run.names)))
    for fold in range(folds):
        held = log.run.codes % folds == fold
        fitted = Problem(log.take(~held), problem.settings, ranges=problem.ranges)
        choosers = [learn(fitted) for learn in learners]
        totals += estimator.totals(fitted, np.flatnonzero(held), choosers)
        progress("holding out runs", (fold + 1) / folds)
    return totals


def retrained(problem: Problem) -> Chooser:
    if problem.settings.model == "linear":
        return served(fit(problem), problem)
    return problem.tabular(problem.objective)


def non_robust(problem: Problem) -> Chooser:
    return problem.tabular(problem.model.nominal)


def unchanging(choose: Chooser) -> Learner:
    return lambda _: choose
