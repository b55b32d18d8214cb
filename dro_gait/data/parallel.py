"""The same work on many items: in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from dro_gait.errors import DroGaitError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    jobs: int | None = 1
    """None is one for each core."""
    scheduler: str | None = None

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Results come in the order of `items`."""
        jobs = min(self.jobs or os.cpu_count() or 1, len(items))
        if not items or (jobs == 1 and not self.scheduler):
            yield from map(work, items)
            return
        with _cluster(self.scheduler) if self.scheduler else _pool(jobs) as executor:
            yield from executor.map(work, items)


@contextmanager
def _pool(jobs: int) -> Iterator[Executor]:
    # Workers ignore Ctrl-C, which would otherwise print a traceback from each.
    pool = ProcessPoolExecutor(jobs, None, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    others = multiprocessing.active_children()
    try:
        yield pool
    except BaseException:
        for worker in set(multiprocessing.active_children()) - set(others):
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError):
        raise DroGaitError(f"no Dask scheduler answers at {address}: check the address") from None
    with client:
        yield client.get_executor(pure=False)
