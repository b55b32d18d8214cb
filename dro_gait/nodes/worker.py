"""Runs the trainer's jobs in another process, which cannot hold up the node and can be killed."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dro_gait.config import Settings
from dro_gait.errors import EXPECTED, describe, is_out_of_memory
from dro_gait.progress import Progress

_NICENESS = 10
"""The default of nice(1). The robot's control loops come first."""


class Result(NamedTuple):
    """How a job ended."""

    succeeded: bool
    summary: str
    approved: bool = False
    """Whether the candidate may be promoted."""


class Worker:
    """A child process that does one job at a time, and keeps its libraries loaded between jobs."""

    def __init__(self, settings: Settings) -> None:
        self.stage, self.done = "starting", 0.0
        self._job = ""
        self._result: Result | None = None
        self._last_line, self._memory_kills = "", _memory_kills()
        # In a session of its own, a terminal's Ctrl-C reaches the parent alone.
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, json.dumps(settings.parameters())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        self._readers = [
            threading.Thread(target=read, daemon=True) for read in (self._read, self._relay)
        ]
        for reader in self._readers:
            reader.start()

    @property
    def alive(self) -> bool:
        """Whether the process runs, or has said something that is still unread."""
        return any(reader.is_alive() for reader in self._readers) or self._process.poll() is None

    def start(self, job: str, *arguments: Path | None) -> None:
        """Starts one of `_JOBS`. Call it only when the last job has given its result."""
        self._job, self._result = job, None
        line = json.dumps([job, *(path and str(path) for path in arguments)])
        with contextlib.suppress(BrokenPipeError):  # `result` then says why it died.
            print(line, file=self._process.stdin, flush=True)

    def result(self) -> Result | None:
        """Returns how the last job ended, or None while it runs."""
        alive = self.alive
        return self._result or (None if alive else Result(False, self._cause_of_death()))

    def stop(self) -> None:
        """Ends the process at once."""
        self._process.kill()
        for reader in self._readers:
            reader.join()
        with contextlib.suppress(BrokenPipeError), self._process:
            pass  # Leaving the block closes the pipes.

    def _read(self) -> None:
        for line in self._process.stdout or ():
            match json.loads(line) if line.endswith("\n") else None:
                case ["progress", stage, done]:
                    self.stage, self.done = stage, done
                case ["result", *fields]:
                    self._result = Result(*fields)

    def _relay(self) -> None:
        for line in self._process.stderr or ():
            self._last_line = line.strip() or self._last_line
            sys.stderr.write(line)

    def _cause_of_death(self) -> str:
        status = self._process.returncode
        if status == -signal.SIGKILL and _memory_kills() > self._memory_kills:
            return f"{self._job} was killed by the kernel, as it {describe(MemoryError())}"
        if status >= 0:
            cause = f"{self._job} died with status {status}"
        else:
            cause = f"{self._job} died of signal {-status} ({signal.strsignal(-status)})"
        return f"{cause}; its last line was: {self._last_line}" if self._last_line else cause


def _memory_kills() -> int:
    """Returns how many processes Linux has killed for lack of memory since it booted."""
    try:
        found = re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE)
    except OSError:
        return 0
    return int(found[1]) if found else 0


def _train(
    settings: Settings, progress: Progress, dataset: Path, output: Path, rival: Path | None
) -> Result:
    from dro_gait.jobs import train_files

    return Result(True, *train_files([dataset], output, settings, progress, rival=rival))


def _judge(
    settings: Settings, progress: Progress, dataset: Path, candidate: Path, served: Path
) -> Result:
    from dro_gait.jobs import judge_files

    worse, why = judge_files(dataset, candidate, served, settings, progress)
    verdict = "Not promoted" if worse else "Not shown to be worse"
    return Result(not worse, f"{verdict}: {why}", approved=not worse)


def _refit(settings: Settings, _: Progress, dataset: Path, output: Path) -> Result:
    from dro_gait.jobs import refit_file

    return Result(True, refit_file(dataset, output, settings))


_JOBS: dict[str, Any] = {"training": _train, "judging": _judge, "refitting": _refit}


def _work(parameters: str) -> None:
    # Libraries may print, so messages get the real stdout to themselves.
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.nice(_NICENESS)

    def send(*message: object) -> None:
        try:
            print(json.dumps(message), file=channel, flush=True)
        except BrokenPipeError:
            os._exit(1)  # The parent is gone.

    settings = Settings.parse(json.loads(parameters))
    for job, *names in map(json.loads, sys.stdin):
        paths = [name and Path(name) for name in names]
        try:
            result = _JOBS[job](settings, partial(send, "progress"), *paths)
        except Exception as error:
            if not (isinstance(error, EXPECTED) or is_out_of_memory(error)):
                raise
            result = Result(False, describe(error))
        send("result", *result)


if __name__ == "__main__":
    _work(sys.argv[1])
