"""Training, evaluations and the verdict as text for a terminal or a service's response."""

import textwrap
from collections.abc import Iterator, Sequence

from dro_gait.evaluation.assessment import Baseline, Evaluation, PolicyValue
from dro_gait.evaluation.comparison import Contender
from dro_gait.evaluation.intervals import Interval
from dro_gait.evaluation.safe_gait import suggest_safe_gait
from dro_gait.evaluation.verdict import Verdict
from dro_gait.evaluation.worst_cases import WorstCases
from dro_gait.outcomes.glitches import FACTOR
from dro_gait.text import table
from dro_gait.training.problem import Problem

_UNITS = {"energy": " J/(N m)", "tilt": " rad", "duration": " s"}
_SHOWN_ROWS = 5
_WIDTH = 100


def after_training(verdict: Verdict, named: dict[str, Contender], worst: WorstCases) -> str:
    """Returns the verdict, the figures of each named contender, and how the cost was set."""
    problem = worst.problem
    columns = [["", "Nominal cost", "Worst-case cost", "Gap to tabular optimum"]]
    columns[0] += ["Falls per km", "Falls per km, at most"]
    choosers = [contender.choose for contender in named.values()]
    solved = zip(named.items(), worst.bounds(choosers), worst.gaps(choosers), strict=True)
    for (name, contender), bound, gap in solved:
        direct = contender.direct
        falls = map(_rate, (direct.falls_per_km, direct.falls_per_km_high))
        columns.append([name, _cost(direct.nominal_cost), _cost(bound), f"{gap:.2%}", *falls])
    figures = table(list(zip(*columns, strict=True)))
    return _joined([_verdict(verdict), figures, [*_setting(problem), _safe_gait(problem)]])


def in_full(evaluation: Evaluation, problem: Problem) -> str:
    """Returns the verdict and every figure of an evaluation."""
    baselines = [evaluation.non_robust, *filter(None, [evaluation.rules]), *evaluation.fixed]
    named = [("Policy", evaluation), *((label(b, evaluation), b) for b in baselines)]
    header = ["", "Direct cost", "Doubly robust", "Worst case", "Gap", "Falls per km", "At most"]
    sweep = [
        ["Radii times", *(f"{scale:g}" for scale in evaluation.worst_cases)],
        ["Policy's worst case", *map(_cost, evaluation.worst_cases.values())],
    ]
    sections = [
        _verdict(evaluation.verdict),
        table([header, *([name, *_row(scores)] for name, scores in named)]),
        list(_held_out(evaluation, baselines)),
        list(_setting(problem)),
        table(sweep),
        list(map(_wrapped, never_tried(evaluation))),
    ]
    return _joined(sections)


def never_tried(evaluation: Evaluation) -> Iterator[str]:
    """Yields a sentence for each gait that has not met all the ground."""
    for gait, untried in evaluation.untried.items():
        parts = []
        if above := ", ".join(f"{most:.0%} {name}" for name, most in untried.above.items()):
            parts.append(f"on more than {above}")
        if untried.share:
            parts.append(f"near {untried.share:.1%} of the logged terrain")
        where = "at all" if untried.share == 1 else ", nor ".join(parts)
        yield f"{gait} was never tried {where}"


def radii(problem: Problem, *, origins: bool = True) -> Iterator[str]:
    """Yields each radius with its unit, and with where it came from if `origins` is set."""
    for name, radius in problem.radii.items():
        unit = _UNITS.get(name, "")
        if name == "terrain" and not problem.settings.context:
            unit = f", as if {min(1, radius.value / 2**0.5):.0%} of the ground changed class"
        yield f"{name} {radius.value:.3g}{unit}" + f" ({radius.origin})" * origins
    if error := problem.settings.perception_radius:
        yield f"and each observation may be off by {error:g}"


def screened(problem: Problem) -> Iterator[str]:
    """Yields what was left out as a glitch, if anything was."""
    if len(rows := problem.terms.screened):
        shown = ", ".join(f"{row + 1:,}" for row in rows[:_SHOWN_ROWS])
        yield (
            f"Left out the energy of {len(rows):,} rows ({len(rows) / len(problem.log):.1%}), "
            f"over {FACTOR:g} times off its neighbours'. Their tilt and falls count."
        )
        yield f"  Their segments: {shown}" + " and more" * (len(rows) > _SHOWN_ROWS)


def label(baseline: Baseline, evaluation: Evaluation) -> str:
    """Returns the name under which a baseline appears in tables."""
    if baseline is evaluation.non_robust:
        return "Non-robust policy"
    return "Rules" if baseline is evaluation.rules else f"Always {baseline.name}"


def _verdict(verdict: Verdict) -> list[str]:
    lines = [*verdict.reasons, *(f"Warning: {warning}" for warning in verdict.warnings)]
    return [f"Deploy it? {verdict.headline}", *(_wrapped(f"- {line}") for line in lines)]


def _held_out(evaluation: Evaluation, baselines: list[Baseline]) -> Iterator[str]:
    if not evaluation.held_out_cost:
        yield "There are no intervals: they compare whole runs, and this log has too few"
        return
    rows = [
        ["On held-out runs", "Doubly robust cost (95%)", "Policy minus this (95%)"],
        ["Policy", _interval(evaluation.held_out_cost), ""],
    ]
    for other in baselines:
        intervals = _interval(other.held_out_cost), _interval(other.held_out_difference)
        rows.append([label(other, evaluation), *intervals])
    yield from table(rows)
    if count := evaluation.estimated_propensities:
        yield f"{count:,} rows have no propensity, so it is estimated from similar terrain"


def _setting(problem: Problem) -> Iterator[str]:
    if problem.terms.scalar:
        yield "Learned from `cost` alone; rows with energy and tilt also reveal near-falls"
    else:
        yield f"A fall, or getting stuck, adds {_cost(problem.terms.fall_penalty)} to the cost"
    yield "Radii, as root mean square shifts:"
    yield from (f"  {line}" for line in radii(problem))
    yield from screened(problem)


def _safe_gait(problem: Problem) -> str:
    suggested, safe = suggest_safe_gait(problem), problem.settings.safe_gait
    line = "No gait is shown to be under the limit on falls over all the logged ground"
    line = f"Suggested safe gait: {suggested}" if suggested else line
    unknown = f" (set `safe_gait` before serving: {safe!r} is not among these gaits)"
    return line + unknown * (safe not in problem.gaits)


def _row(scores: PolicyValue) -> list[str]:
    costs = scores.nominal_cost, scores.doubly_robust_cost, scores.worst_case_cost
    falls = scores.falls_per_km, scores.falls_per_km_high
    return [*map(_cost, costs), f"{scores.gap:.2%}", *map(_rate, falls)]


def _interval(interval: Interval | None) -> str:
    if not interval:
        return ""
    return f"{_cost(interval.estimate)} ({_cost(interval.low)} to {_cost(interval.high)})"


def _cost(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"{cost:,.0f}" if abs(cost) >= 999.5 else f"{cost:#.4g}"


def _rate(falls: float | None) -> str:
    return "unknown" if falls is None else f"{falls:.2f}"


def _wrapped(line: str) -> str:
    return textwrap.fill(line, _WIDTH, subsequent_indent="  ")


def _joined(sections: Sequence[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines)
