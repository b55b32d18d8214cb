"""The one verdict on a policy, which `train`, `evaluate`, `report` and promotion all give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dro_gait.evaluation.comparison import Comparison, Contender
from dro_gait.evaluation.coverage import absences
from dro_gait.evaluation.intervals import Interval, effective_runs
from dro_gait.evaluation.safe_gait import TRIED_ENOUGH, safe_gait_danger
from dro_gait.serving.rules import Rules

_CONFOUNDED = 0.2
"""If runs with more than this share of the rows lack a gait, those days could undo any gain."""
_WORTH_KNOWING = 0.05
"""The difference in cost that further walking should be able to show, as a share of the cost."""
_ENOUGH_RUNS = 4
"""With fewer, Student's interval is over 1.6 times as wide as with many."""


@dataclass(frozen=True)
class Verdict:
    """Whether to deploy a policy, and why."""

    answer: str
    """`yes`, `no`, or `unsure` if the log cannot tell."""
    headline: str
    reasons: list[str]
    """How it compares with its rivals, and how often it falls."""
    warnings: list[str]
    """What is wrong with the log, or with the safe gait."""
    rival: str | None
    """The rival that is hardest to beat: a gait's name, or `rules`."""
    more_km: float | None
    """About how much more walking would settle an `unsure`, if walking alone would."""


@dataclass(frozen=True)
class _Rival:
    contender: Contender
    name: str
    gap: Interval | None
    """The policy's cost less this rival's."""

    def hardness(self, scale: float) -> tuple[float, ...]:
        """Orders rivals so that the hardest one alone decides the verdict."""
        if not (gap := self.gap):
            return (-self.contender.direct.nominal_cost,)
        return gap.low > 0, _gains_nothing(gap, scale), gap.high >= 0, gap.estimate


def fixed_gaits(comparison: Comparison) -> list[Contender]:
    """Returns a contender for each gait that the log ran."""
    counts = comparison.problem.cells.counts[0].sum(1).tolist()
    return [comparison.fixed(code) for code, count in enumerate(counts) if count]


def rules_contender(comparison: Comparison, rules: Rules | None) -> Contender | None:
    """Returns the contender for a table of rules, if there is one."""
    return comparison.served("rules", rules) if rules else None


def judge(comparison: Comparison, fixed: Sequence[Contender], rules: Contender | None) -> Verdict:
    """Says yes only if the policy is shown to beat every rival, and to be under the fall limit.

    The rivals are the rules, and each fixed gait that was tried and permitted on the logged ground.
    """
    rivals = [_Rival(rules, "your rules", comparison.difference(rules))] if rules else []
    for gait in (gait for gait in fixed if gait.is_rival):
        rivals.append(_Rival(gait, f"always using {gait.name}", comparison.difference(gait)))
    scale = abs(comparison.policy.direct.nominal_cost) or 1.0
    hardest = max(rivals, key=lambda rival: rival.hardness(scale), default=None)
    shown = [hardest] if hardest else []
    shown += [rival for rival in rivals if rival.contender is rules and rival is not hardest]
    doubts = list(doubts_about(comparison, [rival.contender for rival in shown]))

    answer, headline, rows = _answer(comparison, hardest, bool(doubts), scale)
    km = float(f"{rows * comparison.problem.settings.segment_length / 1000:.2g}")
    reasons = [*(_against(comparison, rival) for rival in shown), _falls(comparison, shown)]
    reasons += [f"About {km:g} km more of walking like this log's should tell."] * bool(km)
    warnings = [*doubts, *_warnings(comparison)]
    return Verdict(
        answer, headline, reasons, warnings, hardest.contender.name if hardest else None, km or None
    )


def _answer(
    comparison: Comparison, hardest: _Rival | None, doubtful: bool, scale: float
) -> tuple[str, str, float]:
    """The answer, its headline, and the further rows that would settle it or else 0."""
    ours, rows = comparison.policy.direct, len(comparison.problem.log)
    limit, chance = comparison.problem.settings.max_fall_rate, ours.fall_chance or 0
    # The lower limit, taken as far under the estimate as the upper one is over it.
    if 2 * chance - (ours.fall_chance_high or 0) > limit:
        return "no", "No: it falls too often.", 0
    if not comparison.has_intervals:
        headline = "Not yet: there are too few runs to tell. Log more on other days."
        return "unsure", headline, max(rows, _rows_to_clear_limit(comparison))
    if not (hardest and (gap := hardest.gap)):
        return "unsure", "Cannot tell: no one gait was tried on all the logged ground.", 0
    if doubtful:
        return "unsure", "Cannot tell: this log does not compare the gaits fairly.", 0
    if gap.low > 0:
        return "no", f"No: it is dearer than {hardest.name}.", 0
    if _gains_nothing(gap, scale):
        return "no", f"No: it gains nothing over {hardest.name}.", 0
    if gap.high >= 0:
        headline = f"Not yet: the log shows no gain over {hardest.name}."
        return (
            "unsure",
            headline,
            max(_rows_to_tell(gap, rows, scale), _rows_to_clear_limit(comparison)),
        )
    gain = f"it is cheaper than {hardest.name}"
    if (ours.fall_chance_high or 0) <= limit:
        return "yes", f"Yes: {gain}.", 0
    return (
        "unsure",
        f"Not yet: {gain}, but it may fall too often.",
        _rows_to_clear_limit(comparison),
    )


def doubts_about(comparison: Comparison, rivals: Sequence[Contender]) -> Iterator[str]:
    """Yields each reason why the log cannot compare the policy with these rivals fairly."""
    contenders = [comparison.policy, *rivals]
    for contender in contenders:
        if (share := contender.direct.untried_share) > TRIED_ENOUGH:
            yield (
                f"On {share:.0%} of the logged ground, the gait that {_named(contender)} would "
                "run was never tried, so the figures for that are a guess."
            )
    use = [contender.occupancy.sum(1).tolist() for contender in contenders]
    used = [
        code for code, shares in enumerate(zip(*use, strict=True)) if max(shares) > TRIED_ENOUGH
    ]
    lacking = {g: s for g, s in absences(comparison.problem, used).items() if s > _CONFOUNDED}
    if lacking:
        yield (
            f"Gaits are confounded with runs: {max(lacking.values()):.0%} of the rows are from "
            f"runs that left out {' or '.join(lacking)}, so nothing shows how that would have done "
            "on those days. Explore in every run."
        )


def _named(contender: Contender) -> str:
    return "your rules" if contender.name == "rules" else contender.name


def _warnings(comparison: Comparison) -> Iterator[str]:
    problem, terms = comparison.problem, comparison.problem.terms
    if terms.copied:
        yield f"{terms.copied:,} rows are copies of others and count once. Run only one logger."
    if terms.unpriced:
        yield f"Left out for having only a `cost`, in a log of outcomes: {terms.unpriced:,} rows."
    count, runs = len(comparison.sizes), effective_runs(comparison.sizes)
    if round(runs) < _ENOUGH_RUNS:
        yield (
            f"There are too few runs to know how much days differ: the log has {count}"
            + f", which weigh as much as {runs:.2g} of equal length" * (runs < count - 0.5)
            + "."
        )
    if danger := safe_gait_danger(problem):
        yield (
            f"The safe gait, {problem.settings.safe_gait}, is not safe: on some of the logged "
            f"ground it falls or gets stuck in {danger:.0%} of segments."
        )
    falls = problem.outlook.forecast.falls
    if falls and not falls.margin:
        yield "The log has no tilt, so it cannot show near-falls: only counted falls tell of risk."


def _against(comparison: Comparison, other: _Rival) -> str:
    rival, name, gap = other.contender, other.name, other.gap
    # With only falls priced, a log that happens to hold none would give a scale of nothing.
    scale = max(abs(comparison.expected_cost(rival)), abs(rival.direct.nominal_cost) / 2) or 1.0
    if not gap:
        change = (comparison.policy.direct.nominal_cost - rival.direct.nominal_cost) / scale
        return f"By the model alone, it costs {_compared(change)} {name}."
    if gap.low == gap.high == 0:
        return f"On the logged ground it makes the same choices as {name}."
    ends = " to ".join(f"{round(end / scale, 3) + 0:+.1%}" for end in (gap.low, gap.high))
    return f"It costs {_compared(gap.estimate / scale)} {name} (with 95% confidence, from {ends})."


def _compared(change: float) -> str:
    if abs(change) < 0.0005:
        return "the same as"
    return f"{abs(change):.1%} {'less' if change < 0 else 'more'} than"


def _falls(comparison: Comparison, rivals: Sequence[_Rival]) -> str:
    ours, settings = comparison.policy.direct, comparison.problem.settings
    if ours.falls_per_km is None:
        return "The log has no tilt and no falls in it, so it says nothing of the risk of falling."
    others = "".join(f"; {r.contender.direct.falls_per_km:.1f} for {r.name}" for r in rivals)
    return (
        f"Expect it to fall or get stuck {ours.falls_per_km:.1f} times a kilometre, and at most "
        f"{ours.falls_per_km_high:.1f} (your limit is "
        f"{settings.max_fall_rate * 1000 / settings.segment_length:.1f}{others})."
    )


def _gains_nothing(gap: Interval, scale: float) -> bool:
    """No gain is shown, and the most that the log leaves open is not worth more walking."""
    return gap.high >= 0 and gap.low > -_WORTH_KNOWING * scale / 2


def _rows_to_tell(gap: Interval, rows: int, scale: float) -> float:
    """An interval narrows with the square root of the number of rows."""
    target = max(-gap.estimate, _WORTH_KNOWING * scale)
    return rows * max(((gap.high - gap.estimate) / target) ** 2 - 1, 0.25)


def _rows_to_clear_limit(comparison: Comparison) -> float:
    """The rows that would show on which side of the limit it lies, to within half the limit."""
    ours, limit = comparison.policy.direct, comparison.problem.settings.max_fall_rate
    if ours.fall_chance is None or (high := ours.fall_chance_high or 0) <= limit or not limit:
        return 0.0
    excess = (high - ours.fall_chance) / max(abs(limit - ours.fall_chance), limit / 2)
    # By the rule of three, no fewer rows than the last term can clear a limit.
    rows = len(comparison.problem.log)
    return max(rows * (excess**2 - 1), rows / 4, 3 / limit - rows)
