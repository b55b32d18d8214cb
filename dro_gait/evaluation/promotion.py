"""Whether a candidate may replace the served policy with no one watching."""

from pathlib import Path

import numpy as np

from dro_gait.errors import DroGaitError
from dro_gait.evaluation.scores import always, served
from dro_gait.serving.policy import Policy
from dro_gait.training.problem import Problem
from dro_gait.training.training import fit

_HELD_OUT = 0.25
"""The share of rows, at least, that the newest runs must add up to."""


def judge(problem: Problem, current: Path) -> tuple[bool, str]:
    """Trains again without the newest runs, and compares worst cases on those alone."""
    log, settings = problem.log, problem.settings
    runs = sorted(log.run.groups().values(), key=lambda rows: rows[-1], reverse=True)
    if len(runs) < 2:
        return False, "there is only one run, so none can be held out"
    count = int(np.searchsorted(np.cumsum([len(rows) for rows in runs]), _HELD_OUT * len(log))) + 1
    held = np.concatenate(runs[: min(count, len(runs) - 1)])
    rest = np.setdiff1d(np.arange(len(log)), held)
    challenger = fit(Problem(log.take(rest), settings, ranges=problem.ranges))
    try:
        incumbent = Policy.load(current) if current.exists() else None
        if not incumbent and settings.safe_gait not in problem.gaits:
            return False, "the log never ran the safe gait, which is what is served now"
        unseen = Problem(log.take(held), settings, ranges=problem.ranges)
        old = (
            served(incumbent, unseen)
            if incumbent
            else always(problem.gaits.index(settings.safe_gait))
        )
        ours, theirs = unseen.bound(served(challenger, unseen)), unseen.bound(old)
    except DroGaitError as error:
        return False, str(error)
    return ours <= theirs, f"on held-out runs its worst case is {ours:#.4g}, against {theirs:#.4g}"
