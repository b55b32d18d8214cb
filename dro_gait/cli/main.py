"""`dro-gait`: how it starts, and how it ends."""

import gc
import signal
import sys
from collections.abc import Sequence

from dro_gait.cli.arguments import parser
from dro_gait.errors import EXPECTED, describe, is_out_of_memory


def run() -> int:
    """Runs as a process, sparing the second that garbage collection costs at its two ends."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status. A user's mistake prints one line."""
    options = parser().parse_args(arguments)
    try:
        return int(options.run(options) or 0)
    except BrokenPipeError:
        sys.stdout = None  # The reader has left, as `head` does, so there is nothing to flush to.
        return 128 + signal.SIGPIPE
    except Exception as error:
        if not (isinstance(error, EXPECTED) or is_out_of_memory(error)):
            raise
        print(f"dro-gait: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
