"""`dro-gait`: its arguments, and how it ends."""

import argparse
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from dro_gait.cli import commands
from dro_gait.config import DEVICES, MODELS, Settings
from dro_gait.errors import EXPECTED, describe
from dro_gait.files import full_path, policy_path


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="dro-gait", description="Robust gait selection for legged robots.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    demo, train, evaluate, select = parsers = [
        subparsers.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        for run in commands.ALL
    ]
    for command, run in zip(parsers, commands.ALL, strict=True):
        command.set_defaults(run=run)

    for command in (evaluate, select):
        command.add_argument("policy", type=policy_path, help="policy file, or `example`")
    for command in (train, evaluate):
        command.add_argument("data", type=full_path, nargs="+", help="CSV tables or .db datasets")
        command.add_argument("--config", type=full_path, help="ROS parameter file")
        command.add_argument("--device", choices=DEVICES, help="default: auto")
        command.add_argument(
            "--terrain-radius", type=float, metavar="R", help=Settings.meaning("terrain_radius")
        )
    train.add_argument("-o", "--output", type=full_path, required=True, help="policy to write")
    train.add_argument("--terrains", type=_names, metavar="A,B", help="the terrain columns")
    train.add_argument("--safe-gait", metavar="GAIT", help=Settings.meaning("safe_gait"))
    train.add_argument("--model", choices=MODELS, help="default: network")
    train.add_argument("--seed", type=int, help="default: 0")
    evaluate.add_argument("--json", action="store_true", help="print JSON")
    select.add_argument("table", type=full_path, help="CSV with a column for each terrain class")
    demo.add_argument("-o", "--output", type=full_path, help="folder; default: a temporary one")
    return parser


def _names(text: str) -> list[str]:
    return text.split(",")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except BrokenPipeError:
        sys.stdout = None  # The reader has left, as `head` does, so there is nothing to flush to.
        return 128 + signal.SIGPIPE
    except EXPECTED as error:
        print(f"dro-gait: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
