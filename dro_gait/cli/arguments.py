"""The arguments of `dro-gait`."""

from argparse import ArgumentParser
from typing import NoReturn

from dro_gait.cli import commands, simulation, terrain
from dro_gait.cli.options import (
    POLICY_HELP,
    add_commands,
    add_setting,
    add_workers,
    names,
    positive,
)
from dro_gait.files import full_path, policy_path


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def parser() -> ArgumentParser:
    """Returns the parser of `dro-gait` and all its commands."""
    root = _Parser(prog="dro-gait", description="Robust gait selection for legged robots.")
    subparsers = root.add_subparsers(required=True, metavar="COMMAND")
    demo, doctor, inspect, import_, train, evaluate, report, select = add_commands(
        subparsers, commands.ALL
    )
    terrain.add_arguments(subparsers.add_parser("terrain", help="learn ground classes from photos"))
    simulation.add_arguments(subparsers.add_parser("sim", help="walk a quadruped in Gazebo"))

    for command in (evaluate, report, select):
        command.add_argument("policy", type=policy_path, help=f"CSV of rules, {POLICY_HELP}")
    for command in (import_, train, evaluate, report):
        command.add_argument("data", type=full_path, nargs="+", help="bags, tables or datasets")
    for command in (doctor, inspect, import_, train, evaluate, report, select):
        command.add_argument("--config", type=full_path, help="ROS parameter file")
    for command in (inspect, import_, train, evaluate, report, select):
        add_setting(command, "terrains", type=names, metavar="A,B")
        add_setting(command, "context", type=names, metavar="A,B")
    for command in (inspect, import_, train):
        add_setting(command, "mass", metavar="KG")
        add_setting(command, "robot", metavar="NAME")
    for command in (inspect, evaluate):
        command.add_argument("--json", action="store_true", help="print JSON")
    for command in (train, evaluate, report):
        add_setting(command, "device")
        add_setting(command, "terrain_radius", metavar="R")
        add_setting(command, "perception_radius", metavar="R")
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
        add_setting(train, key)
    add_setting(train, "baseline", metavar="RULES.csv")
    add_setting(train, "fall_cost", metavar="METRES")
    for command in (evaluate, report):
        command.add_argument("--rules", type=full_path, help="CSV of rules to compare with")
    report.add_argument("-o", "--output", type=full_path, required=True, help="page to write")
    inspect.add_argument("path", type=full_path, metavar="SOURCE", help="bag, table or dataset")
    import_.add_argument("-o", "--output", type=full_path, required=True, help="file to add to")
    add_workers(import_)
    doctor.add_argument("--namespace", default="", help="of the robot")
    doctor.add_argument("--seconds", type=positive, default=3, help="to listen for; default: 3")
    select.add_argument("table", type=full_path, help="CSV with a column for each terrain class")
    demo.add_argument("-o", "--output", type=full_path, help="folder; default: a temporary one")
    return root
