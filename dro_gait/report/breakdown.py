"""Splits the logged ground into parts: by where the falls are, by rule, and by `forbid`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats, Indices
from dro_gait.config import spelled_as
from dro_gait.config.conditions import Condition
from dro_gait.config.forbid import Ban
from dro_gait.evaluation.direct_method import DirectEstimate
from dro_gait.report import wording
from dro_gait.report.subject import Subject
from dro_gait.serving.rules import Rule, Rules
from dro_gait.training.constraints import departures
from dro_gait.training.problem import cheapest, mask, table

_HOTSPOTS = 3


class Hotspot(NamedTuple):
    """One gait on one kind of ground, with its shares of the ground and of the expected falls."""

    gait: str
    ground: str
    share: float
    falls: float
    estimate: DirectEstimate


class RuleRow(NamedTuple):
    """One row of a rule table, and how it does on the logged ground that it decides."""

    gait: str
    where: str
    share: float
    estimate: DirectEstimate | None
    instead: dict[str, float]
    """The share of this row's ground on which each other gait is used, or would be better."""


def hotspots(subject: Subject) -> Iterator[Hotspot]:
    """Yields the pairs of gait and ground from which most of the expected falls come."""
    problem, choice = subject.problem, subject.ours.choice
    if not (falls := problem.outlook.forecast.falls):
        return
    chance = table(falls.chance)[np.arange(len(choice)), choice]
    kinds, names = _kinds_of_ground(subject, chance)
    parts = kinds * len(problem.gaits) + choice
    expected = np.bincount(parts, problem.support.weights * chance)
    for part in np.argsort(-expected, kind="stable")[:_HOTSPOTS]:
        if expected[part]:
            (kind, gait), where = divmod(part, len(problem.gaits)), parts == part
            shares = subject.share(where), expected[part] / expected.sum()
            yield Hotspot(
                problem.gaits[gait], names[kind], *shares, subject.estimate(choice, where)
            )


def rule_rows(subject: Subject) -> Iterator[RuleRow]:
    """Yields each row of the rules, with where the policy leaves it or the log shows better."""
    if isinstance(subject.source, Rules):
        rules, ruled, other = subject.source, subject.ours.choice, _improved(subject)
    elif subject.rules and subject.ruled:
        rules, ruled, other = subject.rules, subject.ruled.choice, subject.ours.choice
    else:
        return
    numbered = tuple(Rule(str(place), row.conditions) for place, row in enumerate(rules.rows))
    columns = [subject.settings.observed.index(name) for name in rules.observed]
    deciding = replace(rules, rows=numbered).choose(subject.observations[:, columns])
    for place, (gait, conditions) in enumerate(rules.rows):
        share = subject.share(where := deciding == place)
        instead = {g: s / share for g, s in subject.use(other, where & (other != ruled)).items()}
        yield RuleRow(
            spelled_as(gait, subject.problem.gaits) or gait,
            wording.conditions(conditions, subject.settings) or "any other ground",
            share,
            subject.estimate(ruled, where) if share else None,
            instead,
        )


def bans(subject: Subject) -> list[Ban]:
    """Returns all that is forbidden, now or when the policy was trained."""
    trained = subject.policy.settings.forbid if subject.policy else ()
    return [
        respelled(text, subject) for text in dict.fromkeys((*trained, *subject.settings.forbid))
    ]


def respelled(text: str, subject: Subject) -> Ban:
    """Returns an entry of `forbid`, with its gait and its columns spelled as in the log."""
    (gait, conditions), observed = Ban.parse(text), subject.settings.observed
    spelled = (c._replace(name=spelled_as(c.name, observed) or c.name) for c in conditions)
    return Ban(spelled_as(gait, subject.problem.gaits) or gait, tuple(spelled))


def _improved(subject: Subject) -> Indices:
    """The choice of the rules, but for where training would have the evidence to leave them."""
    problem, ruled = subject.problem, subject.ours.choice
    outlook = problem.outlook
    best = cheapest(problem.worst_costs(), outlook.allowed)
    better = departures(outlook.guarded, best[None], outlook.tried, problem.settings.max_fall_rate)
    return np.where(mask(better)[np.arange(len(ruled)), ruled], best.numpy(force=True), ruled)


def _kinds_of_ground(subject: Subject, chance: Floats) -> tuple[Indices, list[str]]:
    """Ground goes by its commonest class, and by the context that has most to do with falls."""
    settings, observations = subject.settings, subject.observations
    classes, weights = len(settings.terrains), subject.problem.support.weights
    kinds = observations[:, :classes].argmax(1)
    names = [[f"mostly {name}"] * (classes > 1) for name in settings.terrains]
    context = observations[:, classes:] - subject.typical[classes:]
    bearing = abs((weights * chance) @ context) / np.sqrt(weights @ context**2 + 1e-300)
    for column in classes + np.argsort(-bearing)[: 1 if classes > 1 else 2]:
        middle = float(f"{subject.typical[column]:.2g}")
        halves = [Condition(settings.observed[column], sign, middle) for sign in ("<=", ">")]
        kinds = 2 * kinds + halves[1].holds(observations[:, column])
        names = [[*name, wording.conditions([c], settings)] for name in names for c in halves]
    return kinds, [", ".join(name) for name in names]
