"""Training in a process of its own, which cannot hold up its parent and can be stopped at once."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from dro_gait.config import Settings
from dro_gait.errors import EXPECTED, describe


class Worker:
    def __init__(self, dataset: Path, output: Path, settings: Settings, rival: Path | None) -> None:
        self.stage, self.done = "starting", 0.0
        self.deserves_promotion = False
        self._result: tuple[bool, str] | None = None
        job = json.dumps([str(dataset), str(output), settings.parameters(), rival and str(rival)])
        # In a session of its own, a terminal's Ctrl-C reaches the parent alone.
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, job],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def result(self) -> tuple[bool, str] | None:
        """Whether training succeeded, and its account; None while it runs."""
        if self._reader.is_alive():
            return None
        return self._result or (False, f"training died with status {self._process.returncode}")

    def stop(self) -> None:
        self._process.kill()
        self._reader.join()

    def _read(self) -> None:
        with self._process as process:
            for line in process.stdout or ():
                match json.loads(line):
                    case ["progress", stage, done]:
                        self.stage, self.done = stage, done
                    case ["result", succeeded, account, deserves_promotion]:
                        self.deserves_promotion = deserves_promotion
                        self._result = succeeded, account


def _work(job: str) -> None:
    # Libraries may print, so messages get the real stdout to themselves.
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.nice(10)  # The robot's control loops come first.

    def send(*message: object) -> None:
        print(json.dumps(message), file=channel, flush=True)

    dataset, output, parameters, rival = json.loads(job)
    try:
        from dro_gait.jobs import train_files

        trained = train_files(
            [Path(dataset)],
            Path(output),
            Settings.parse(parameters),
            lambda stage, done: send("progress", stage, done),
            rival=rival and Path(rival),
        )
    except BrokenPipeError:
        os._exit(1)  # The parent is gone.
    except EXPECTED as error:
        send("result", False, describe(error), False)
    else:
        send("result", True, *trained)


if __name__ == "__main__":
    _work(sys.argv[1])
