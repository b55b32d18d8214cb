"""The chance of a fall, or of any other event, as a function of terrain."""

from dataclasses import dataclass

import numpy as np

from dro_gait.arrays import Floats, Mask
from dro_gait.outcomes.trend import Groups, Trend, regress

PRIOR_CHANCE, _PRIOR_ROWS = 0.02, 10
"""An event never seen is rare, not impossible."""


@dataclass(frozen=True)
class LogOdds:
    """Each class adds a hazard of its own, and a logistic trend corrects their sum.

    A trend alone is too smooth: falls on stony sand would count against sand with no stones.
    """

    hazards: Floats
    correction: Trend

    def at(self, features: Floats) -> Floats:
        return _added(self.hazards, features) + self.correction.at(features)


def fit_log_odds(groups: Groups, happened: Mask) -> LogOdds:
    share = groups.mean(happened)
    hazards = _fit_hazards(groups.centres[:, : groups.classes], groups.sizes, share)
    base = _added(hazards, groups.features)
    start = (share * groups.sizes + logistic(base)) / (groups.sizes + 1)
    log_odds = np.log(start / (1 - start))
    for _ in range(30):  # Newton's method.
        chance = logistic(log_odds)
        variance = (chance * (1 - chance)).clip(min=1e-9)
        targets = log_odds - base + (share - chance) / variance
        correction = regress(groups, targets, groups.sizes * variance, 0.0, 2.0, (1.0,))
        step = base + correction.at(groups.features) - log_odds
        if abs(step).max(initial=0) < 0.01:
            break
        log_odds += step.clip(-2, 2)
    return LogOdds(hazards, correction)


def logistic(log_odds: Floats) -> Floats:
    chance: Floats = (1 + np.tanh(log_odds / 2)) / 2
    return chance


def _fit_hazards(fractions: Floats, sizes: Floats, share: Floats) -> Floats:
    """Expectation maximisation: each event is blamed on the classes by their present hazards."""
    hazards, exposure = np.full(fractions.shape[1], PRIOR_CHANCE), sizes @ fractions
    for _ in range(200 if share.any() else 1):
        blame = hazards * ((share * sizes / (fractions @ hazards)) @ fractions)
        hazards = (blame + PRIOR_CHANCE * _PRIOR_ROWS) / (exposure + _PRIOR_ROWS)
    return hazards


def _added(hazards: Floats, features: Floats) -> Floats:
    """Features begin with the fractions."""
    chance = (features[:, : len(hazards)] @ hazards).clip(1e-9, 0.95)
    log_odds: Floats = np.log(chance / (1 - chance))
    return log_odds
