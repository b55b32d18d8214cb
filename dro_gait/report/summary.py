"""Scores and evaluations in words."""

import textwrap
from collections.abc import Iterator

import numpy as np

from dro_gait.evaluation.assessment import Baseline, Estimates, Evaluation
from dro_gait.evaluation.scores import Scores, best_fixed, score, served
from dro_gait.outcomes.glitches import FACTOR
from dro_gait.serving.policy import Policy
from dro_gait.text import table
from dro_gait.training.problem import Problem

_UNITS = {"energy": " J/(N m)", "tilt": " rad"}
_SHOWN_ROWS = 5


def after_training(policy: Policy, problem: Problem) -> str:
    ours = score(served(policy, problem), problem)
    gait, fixed = best_fixed(problem)
    columns = [
        ["", "Nominal cost", "Worst-case cost", "Gap to tabular optimum", "Falls per km"],
        ["Policy", *_figures(ours)],
        [f"Best fixed gait ({gait})", *_figures(fixed)],
    ]
    lines = table(list(zip(*columns, strict=True)))
    if ours.gap > fixed.gap + 0.001:
        lines.append(
            f"Always using {gait} has the lower worst case"
            + (", but it is untried or over `max_fall_rate` on some terrain" * (fixed.gap < 0))
        )
    return "\n".join([*lines, "", *_setting(problem)])


def in_full(evaluation: Evaluation, problem: Problem) -> str:
    baselines = [evaluation.non_robust, *filter(None, [evaluation.rules]), *evaluation.fixed]
    named = [("Policy", evaluation), *((label(b, evaluation), b) for b in baselines)]
    header = [
        "",
        "Direct cost",
        "Doubly robust",
        "Worst case",
        "Gap",
        "Fall chance",
        "Falls per km",
    ]
    stretches = evaluation.worst_cases
    sweep = [
        ["Radii times", *(f"{stretch:g}" for stretch in stretches)],
        ["Policy's worst case", *map(_cost, stretches.values())],
    ]
    sections = [
        table([header, *([name, *_row(estimates)] for name, estimates in named)]),
        list(_held_out(evaluation, baselines)),
        list(_setting(problem)),
        table(sweep),
        [textwrap.fill(line, 100, subsequent_indent="  ") for line in never_tried(evaluation)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _held_out(evaluation: Evaluation, baselines: list[Baseline]) -> Iterator[str]:
    if not evaluation.held_out_cost:
        yield "There are no intervals: they hold out whole runs, and this log has only one"
        return
    rows = [
        ["On held-out runs", "Doubly robust cost (95%)", "Policy minus this (95%)"],
        ["Policy" + ", retrained" * evaluation.retrained, f"{evaluation.held_out_cost}", ""],
    ]
    for other in baselines:
        intervals = f"{other.held_out_cost}", f"{other.held_out_difference:+}"
        rows.append([label(other, evaluation), *intervals])
    yield from table(rows)
    if count := evaluation.estimated_propensities:
        yield f"{count:,} rows have no propensity, so it is estimated from similar terrain"


def never_tried(evaluation: Evaluation) -> Iterator[str]:
    for gait, untried in evaluation.untried.items():
        parts = []
        if above := ", ".join(f"{most:.0%} {name}" for name, most in untried.above.items()):
            parts.append(f"on more than {above}")
        if untried.share:
            parts.append(f"near {untried.share:.1%} of the logged terrain")
        where = "at all" if untried.share == 1 else ", nor ".join(parts)
        yield f"{gait} was never tried {where}"


def _setting(problem: Problem) -> Iterator[str]:
    yield "Radii, as root mean square shifts:"
    yield from (f"  {line}" for line in radii(problem))
    yield from screened(problem)


def radii(problem: Problem, *, origins: bool = True) -> Iterator[str]:
    for name, radius in problem.radii.items():
        unit = _UNITS.get(name, "")
        if name == "terrain":
            unit = f", as if {min(1, radius.value / 2**0.5):.0%} of the ground changed class"
        yield f"{name} {radius.value:.3g}{unit}" + f" ({radius.origin})" * origins
    if error := problem.settings.perception_radius:
        yield f"and each observation may be off by {error:g}"


def screened(problem: Problem) -> Iterator[str]:
    log, rows = problem.log, np.flatnonzero(problem.model.terms.screened)
    if len(rows):
        yield (
            f"Left out the energy of {len(rows):,} rows ({len(rows) / len(log):.1%}), "
            f"over {FACTOR:g} times off its neighbours'. Their tilt and falls count."
        )
    for row in rows[:_SHOWN_ROWS]:
        gait, energy = problem.gaits[log.gait.codes[row]], log.outcomes["energy"][row]
        yield f"  segment {row + 1:,}: {gait}, energy {energy:g}"


def label(baseline: Baseline, evaluation: Evaluation) -> str:
    if baseline is evaluation.non_robust:
        return "Non-robust policy"
    return "Rules" if baseline is evaluation.rules else f"Always {baseline.name}"


def _figures(scores: Scores) -> list[str]:
    falls = "unknown" if scores.falls_per_km is None else f"{scores.falls_per_km:.2f}"
    return [_cost(scores.nominal_cost), _cost(scores.worst_case_cost), f"{scores.gap:.2%}", falls]


def _row(estimates: Estimates) -> list[str]:
    direct, worst, gap, falls = _figures(estimates)
    chance = "unknown" if estimates.fall_chance is None else f"{estimates.fall_chance:.3%}"
    return [direct, _cost(estimates.doubly_robust_cost), worst, gap, chance, falls]


def _cost(cost: float | None) -> str:
    return "unknown" if cost is None else f"{cost:#.4g}"
