"""`dro-gait`: its arguments, and how it ends."""

import argparse
import gc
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
    demo, doctor, inspect, import_, train, evaluate, select = parsers = [
        subparsers.add_parser(
            each.__name__.rstrip("_"), help=each.__doc__, description=each.__doc__
        )
        for each in commands.ALL
    ]
    for command, action in zip(parsers, commands.ALL, strict=True):
        command.set_defaults(run=action)

    for command in (evaluate, select):
        command.add_argument("policy", type=policy_path, help="policy file, or `example`")
    for command in (import_, train, evaluate):
        command.add_argument("data", type=full_path, nargs="+", help="bags, tables or datasets")
    for command in (doctor, inspect, import_, train, evaluate):
        command.add_argument("--config", type=full_path, help="ROS parameter file")
    for command in (inspect, import_, train):
        _add_setting(command, "terrains", type=_names, metavar="A,B")
        _add_setting(command, "context", type=_names, metavar="A,B")
        _add_setting(command, "mass", metavar="KG")
        _add_setting(command, "robot", metavar="NAME")
    for command in (inspect, evaluate):
        command.add_argument("--json", action="store_true", help="print JSON")
    for command in (train, evaluate):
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
    for key in ("safe_gait", "method", "gradient", "radii", "model", "seed"):
        _add_setting(train, key)
    evaluate.add_argument("--rules", type=full_path, help="CSV of hand-written rules to score too")
    inspect.add_argument("path", type=full_path, metavar="SOURCE", help="bag, table or dataset")
    import_.add_argument("-o", "--output", type=full_path, required=True, help="file to add to")
    import_.add_argument("--jobs", type=_positive, help="bags at once; default: one for each core")
    import_.add_argument("--scheduler", metavar="ADDRESS", help="read bags on this Dask cluster")
    doctor.add_argument("--namespace", default="", help="of the robot")
    doctor.add_argument("--seconds", type=_positive, default=3, help="to listen for; default: 3")
    select.add_argument("table", type=full_path, help="CSV with a column for each terrain class")
    demo.add_argument("-o", "--output", type=full_path, help="folder; default: a temporary one")
    return parser


def _names(text: str) -> list[str]:
    return text.split(",")


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text!r}")
    return int(text)


def _add_setting(command: argparse.ArgumentParser, key: str, **options: Any) -> None:
    meaning = Settings.meaning(key) + (f"; default: {CHOICES[key][0]}" if key in CHOICES else "")
    flag = "--" + key.replace("_", "-")
    command.add_argument(flag, choices=CHOICES.get(key), help=meaning, **options)


def run() -> int:
    """As a process, sparing the second that the collector spends on libraries at both ends."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return int(options.run(options) or 0)
    except BrokenPipeError:
        sys.stdout = None  # The reader has left, as `head` does, so there is nothing to flush to.
        return 128 + signal.SIGPIPE
    except EXPECTED as error:
        print(f"dro-gait: {describe(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
