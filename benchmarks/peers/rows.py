"""One line of the table, and the timing behind it."""

import statistics
import time
from collections.abc import Callable

HEADER = ["Work", "Ours", "Peer", "Result", "Target"]


def seconds(work: Callable[[], object], patience: float = 1.5, least: int = 3) -> float:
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


def row(work: str, ours: str, peer: str, result: str, target: str, met: bool) -> list[str]:
    return [work, ours, peer, result, target + " (missed)" * (not met)]


def faster(work: str, ours: float, peer: float, name: str, target: float) -> list[str]:
    times = duration(ours), f"{duration(peer)}, {name}"
    return row(work, *times, f"{peer / ours:,.1f}× faster", f"{target:g}×", peer >= target * ours)


def within(work: str, ours: float, limit: float) -> list[str]:
    return row(work, duration(ours), "", "", duration(limit), ours < limit)
