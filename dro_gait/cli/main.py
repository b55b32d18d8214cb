"""`dro-gait`: its arguments, and how it ends."""

import argparse
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from dro_gait.cli import commands
from dro_gait.config import CHOICES, Settings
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
        _add_setting(command, "device")
        _add_setting(command, "terrain_radius", metavar="R")
        _add_setting(command, "perception_radius", metavar="R")
        command.add_argument(
            "--outcome-radius",
            dest="radius",
            type=lambda text: text.partition("=")[::2],
            action="append",
            default=[],
            metavar="NAME=R",
            help="as in tilt=0.02; may be repeated",
        )
    train.add_argument("-o", "--output", type=full_path, required=True, help="policy to write")
    train.add_argument("--site", type=full_path, help="sample of the site, to take radii from")
    for key in ("terrains", "context"):
        _add_setting(train, key, type=lambda text: text.split(","), metavar="A,B")
    for key in ("safe_gait", "method", "gradient", "radii", "model", "seed"):
        _add_setting(train, key)
    evaluate.add_argument("--rules", type=full_path, help="CSV of hand-written rules to score too")
    evaluate.add_argument("--json", action="store_true", help="print JSON")
    select.add_argument("table", type=full_path, help="CSV with a column for each terrain class")
    demo.add_argument("-o", "--output", type=full_path, help="folder; default: a temporary one")
    return parser


def _add_setting(command: argparse.ArgumentParser, key: str, **options: Any) -> None:
    meaning = Settings.meaning(key) + (f"; default: {CHOICES[key][0]}" if key in CHOICES else "")
    flag = "--" + key.replace("_", "-")
    command.add_argument(flag, choices=CHOICES.get(key), help=meaning, **options)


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
