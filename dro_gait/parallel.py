"""The same work on many items: in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dro_gait.errors import DroGaitError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Where work runs: in `jobs` processes, or on the Dask cluster at `scheduler`."""

    jobs: int | None = 1
    """None is one for each core."""
    scheduler: str | None = None
    pinned: bool = False
    """Each job gets a process on one core, for work whose threads take turns."""

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yields the result of `work` for each item, in the order of `items`."""
        jobs = min(self.jobs or os.cpu_count() or 1, len(items))
        if not items or (jobs == 1 and not (self.scheduler or self.pinned)):
            yield from map(work, items)
            return
        with _cluster(self.scheduler) if self.scheduler else _pool(jobs, self.pinned) as executor:
            try:
                yield from executor.map(work, items)
            except BrokenExecutor:
                raise DroGaitError(
                    "a worker process crashed, or was killed for lack of memory: try fewer `--jobs`"
                ) from None


@contextmanager
def _pool(jobs: int, pinned: bool) -> Iterator[Executor]:
    cores = multiprocessing.Value("i", _current_core()) if pinned else None
    pool = ProcessPoolExecutor(jobs, None, _start_worker, (cores,))
    others = multiprocessing.active_children()
    try:
        yield pool
    except BaseException:
        for worker in set(multiprocessing.active_children()) - set(others):
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _current_core() -> int:
    """Returns this process's core, which was free a moment ago and so is given away first."""
    return int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[36])


def _start_worker(next_core: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Or each would print a traceback at Ctrl-C.
    if next_core:
        allowed = sorted(os.sched_getaffinity(0))
        with next_core.get_lock():
            os.sched_setaffinity(0, [allowed[next_core.value % len(allowed)]])
            next_core.value += 1


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError):
        raise DroGaitError(f"no Dask scheduler answers at {address}: check the address") from None
    with client:
        yield client.get_executor(pure=False)
