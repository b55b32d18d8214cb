"""The arguments of `dro-gait`."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from dro_gait.cli import commands, simulation
from dro_gait.config import CHOICES, Settings
from dro_gait.files import EXAMPLE_RULES, full_path, policy_path

_SHIFTS = "familiar (default), mud_and_rock, obstacles, wet, payload or noise"
_POLICY = "policy file, or `example`"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def parser() -> ArgumentParser:
    root = _Parser(prog="dro-gait", description="Robust gait selection for legged robots.")
    subparsers = root.add_subparsers(required=True, metavar="COMMAND")
    demo, doctor, inspect, import_, train, evaluate, report, select = _add(subparsers, commands.ALL)
    _add_simulation(subparsers.add_parser("sim", help="walk a quadruped in Gazebo"))

    for command in (evaluate, report, select):
        command.add_argument("policy", type=policy_path, help=_POLICY)
    for command in (import_, train, evaluate, report):
        command.add_argument("data", type=full_path, nargs="+", help="bags, tables or datasets")
    for command in (doctor, inspect, import_, train, evaluate, report):
        command.add_argument("--config", type=full_path, help="ROS parameter file")
    for command in (inspect, import_, train):
        _add_setting(command, "terrains", type=_names, metavar="A,B")
        _add_setting(command, "context", type=_names, metavar="A,B")
        _add_setting(command, "mass", metavar="KG")
        _add_setting(command, "robot", metavar="NAME")
    for command in (inspect, evaluate):
        command.add_argument("--json", action="store_true", help="print JSON")
    for command in (train, evaluate, report):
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
    report.add_argument("-o", "--output", type=full_path, required=True, help="page to write")
    inspect.add_argument("path", type=full_path, metavar="SOURCE", help="bag, table or dataset")
    import_.add_argument("-o", "--output", type=full_path, required=True, help="file to add to")
    _add_workers(import_)
    doctor.add_argument("--namespace", default="", help="of the robot")
    doctor.add_argument("--seconds", type=_positive, default=3, help="to listen for; default: 3")
    select.add_argument("table", type=full_path, help="CSV with a column for each terrain class")
    demo.add_argument("-o", "--output", type=full_path, help="folder; default: a temporary one")
    return root


def _add_simulation(sim: ArgumentParser) -> None:
    subparsers = sim.add_subparsers(required=True, metavar="COMMAND")
    walk, collect, evaluate = _add(subparsers, simulation.ALL)
    for command in (walk, collect, evaluate):
        command.add_argument("--seed", type=_whole, default=0, help="of the courses; default: 0")
        several = "; or several, or all" * (command is evaluate)
        command.add_argument("--shift", default="familiar", help=_SHIFTS + several)
    for command in (collect, evaluate):
        _add_workers(command)

    walk.add_argument("policy", type=policy_path, nargs="?", default="example", help=_POLICY)
    walk.add_argument("--grounds", metavar="A,B", help="such as sand,mud; default: a random trail")
    walk.add_argument("--laps", help="of a random trail, each over all four grounds; default: 2")
    walk.add_argument("--speed", help="simulated seconds in a real one, at most; default: 1")
    walk.add_argument("--gui", action="store_true", help="show Gazebo's window")
    walk.add_argument("--config", type=full_path, help="ROS parameter file")
    walk.add_argument("-o", "--output", type=full_path, help="folder; default: a temporary one")
    collect.add_argument("--episodes", type=_positive, required=True, help="one row each")
    collect.add_argument("-o", "--output", type=full_path, required=True, help="file to add to")
    evaluate.add_argument("policies", type=policy_path, nargs="+", metavar="POLICY", help=_POLICY)
    evaluate.add_argument("--trails", type=_positive, default=6, help="for each shift; default: 6")
    evaluate.add_argument(
        "--rules", type=full_path, default=EXAMPLE_RULES, help="CSV; default: the bundled rules"
    )
    evaluate.add_argument("--json", action="store_true", help="print JSON")


def _add(subparsers: Any, actions: Sequence[Callable[..., object]]) -> list[ArgumentParser]:
    """A command for each function, named and described by it."""
    parsers = []
    for action in actions:
        name, meaning = action.__name__.rstrip("_"), action.__doc__
        parsers.append(subparsers.add_parser(name, help=meaning, description=meaning))
        parsers[-1].set_defaults(run=action)
    return parsers


def _add_workers(command: ArgumentParser) -> None:
    command.add_argument("--jobs", type=_positive, help="processes; default: one for each core")
    command.add_argument("--scheduler", metavar="ADDRESS", help="work on this Dask cluster")


def _add_setting(command: ArgumentParser, key: str, **options: Any) -> None:
    meaning = Settings.meaning(key) + (f"; default: {CHOICES[key][0]}" if key in CHOICES else "")
    flag = "--" + key.replace("_", "-")
    command.add_argument(flag, choices=CHOICES.get(key), help=meaning, **options)


def _names(text: str) -> list[str]:
    return text.split(",")


def _whole(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"must be {least} or more, not {text!r}")
    return int(text)


def _positive(text: str) -> int:
    return _whole(text, 1)
