"""One line of the table, and the timing behind it."""

import statistics
import time
from collections.abc import Callable, Sequence

HEADER = ["Work", "Ours", "Peer", "Result", "Target"]
RUNS = 5

Work = Callable[[], object]


def seconds(work: Work, patience: float = 1.5, least: int = 3) -> float:
    """The median of as many runs as fit in `patience`."""
    times: list[float] = []
    while len(times) < least or sum(times) < patience:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def duration(span: float) -> str:
    scale, unit = (1, "s") if span >= 1 else (1e3, "ms") if span >= 1e-3 else (1e6, "µs")
    return f"{span * scale:#.3g}".rstrip(".") + f" {unit}"


def with_range(values: Sequence[float], digits: int = 1) -> str:
    """The median, and in brackets the least and the most."""
    middle, low, high = (f"{pick(values):,.{digits}f}" for pick in (statistics.median, min, max))
    return f"{middle} ({low} to {high})"


def row(work: str, ours: str, peer: str, result: str, target: str, met: bool) -> list[str]:
    return [work, ours, peer, result, target + " (missed)" * (not met)]


def faster(
    work: str, ours: Work, peer: Work, name: str, target: float = 0, runs: int = RUNS
) -> list[str]:
    """Times the two sides in turn, so that both meet the same machine. Short work is repeated."""
    own, theirs = zip(
        *([seconds(w, 0.3, 1) for w in (ours, peer)] for _ in range(runs)), strict=True
    )
    ratios = [slow / fast for fast, slow in zip(own, theirs, strict=True)]
    times = duration(statistics.median(own)), f"{duration(statistics.median(theirs))}, {name}"
    result, wanted = f"{with_range(ratios)} times faster", f"{target:g}" if target else ""
    return row(work, *times, result, wanted, statistics.median(ratios) >= target)


def within(work: str, ours: float, limit: float) -> list[str]:
    return row(work, duration(ours), "", "", duration(limit), ours < limit)
