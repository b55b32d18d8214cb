"""The commands under `dro-gait sim`."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from dro_gait.cli.options import POLICY_HELP, add_commands, add_workers, positive, whole
from dro_gait.cli.output import folder_for, progress_bar, say
from dro_gait.config import read_parameters, values
from dro_gait.files import EXAMPLE_RULES, full_path, policy_path

if TYPE_CHECKING:
    from dro_gait.parallel import Workers

_SHIFTS = "familiar (default), mud_and_rock, obstacles, wet, payload or noise"


def walk(options: Namespace) -> None:
    """walk one course in closed loop, with the selector and the logger as nodes"""
    from dro_gait.cli.simulation_text import log_lines, switch_line
    from dro_gait.sim.scene import Scene
    from dro_gait.tools.walk import DATASET, walk

    scene = Scene.parse(vars(options))
    given = read_parameters(options.config) if options.config else {}
    folder = folder_for("sim", options.output)
    if scene.shift_at:
        say(
            f"The shift `{scene.shift}` begins at {scene.shift_at:g} m. The selector is not told.\n"
        )
    log = walk(options.policy, scene, given, folder, lambda switch: say(switch_line(switch)))
    say("\n".join(["", *log_lines(log), "", f"{len(log)} rows in {folder / DATASET}"]))


def collect(options: Namespace) -> None:
    """log short walks in random gaits; run it again to resume"""
    from dro_gait.sim.cases import collect_cases
    from dro_gait.sim.collection import collect
    from dro_gait.sim.series import Series

    (shift,), workers = _shifts(options.shift), _workers(options)
    series, fill = Series(shift, options.seed), collect_cases if options.every_gait else collect
    with progress_bar() as progress:
        done = fill(options.output, options.episodes, series, workers, progress)
    walked = f"{done.walked:,} {'courses in every gait' if options.every_gait else 'episodes'}"
    earlier = f", after {done.earlier:,} that were there already" if done.earlier else ""
    print(f"Walked {walked}{earlier}. {options.output} has {done.rows:,} rows")


def evaluate(options: Namespace) -> None:
    """compare policies with rules, each fixed gait and an oracle, on the same trails"""
    from dro_gait.cli.simulation_text import result_lines
    from dro_gait.sim.course import SHIFTS
    from dro_gait.sim.oracle import Oracle
    from dro_gait.sim.pilots import contenders_from, penalty_of
    from dro_gait.sim.results import Results
    from dro_gait.sim.trials import Trial

    shifts = list(SHIFTS) if options.shift == "all" else _shifts(*options.shift.split(","))
    values.checked("--trails", values.number(2), options.trails)
    contenders = contenders_from(options.policies, options.rules, options.adapt)
    workers, penalty, results = _workers(options), penalty_of(contenders.values()), {}
    for shift in shifts:
        trial = Trial(shift, options.trails, options.seed, penalty)
        with progress_bar() as progress:
            walks = trial.compete(contenders, workers, progress)
        results[shift] = Results.of(walks, Oracle.of(walks, SHIFTS[shift]), penalty)
        if not options.json:
            say("\n".join([*result_lines(shift, results[shift]), ""]))
    if options.json:
        print(json.dumps({shift: asdict(each) for shift, each in results.items()}))


ALL = (walk, collect, evaluate)


def add_arguments(sim: ArgumentParser) -> None:
    """Adds the subcommands and their options to the parser of `dro-gait sim`."""
    subparsers = sim.add_subparsers(required=True, metavar="COMMAND")
    walk, collect, evaluate = add_commands(subparsers, ALL)
    for command in (walk, collect, evaluate):
        command.add_argument("--seed", type=whole, default=0, help="of the courses; default: 0")
        several = "; or several, or all" * (command is evaluate)
        command.add_argument("--shift", default="familiar", help=_SHIFTS + several)
    for command in (collect, evaluate):
        add_workers(command)

    walk.add_argument("policy", type=policy_path, nargs="?", default="example", help=POLICY_HELP)
    walk.add_argument("--grounds", metavar="A,B", help="such as sand,mud; default: a random trail")
    walk.add_argument("--laps", help="of a random trail, each over all four grounds; default: 2")
    walk.add_argument("--shift-at", metavar="METRES", help="where the shift begins; default: 0")
    walk.add_argument("--speed", help="simulated seconds in a real one, at most; default: 1")
    walk.add_argument("--gui", action="store_true", help="show Gazebo's window")
    walk.add_argument("--config", type=full_path, help="ROS parameter file")
    walk.add_argument("-o", "--output", type=full_path, help="folder; default: a temporary one")
    collect.add_argument("--episodes", type=positive, required=True, help="courses to walk")
    collect.add_argument(
        "--every-gait", action="store_true", help="walk each course in every gait, into a CSV"
    )
    collect.add_argument("-o", "--output", type=full_path, required=True, help="file to add to")
    evaluate.add_argument(
        "policies", type=policy_path, nargs="+", metavar="POLICY", help=POLICY_HELP
    )
    evaluate.add_argument("--trails", type=positive, default=6, help="for each shift; default: 6")
    evaluate.add_argument(
        "--rules", type=full_path, default=EXAMPLE_RULES, help="CSV; default: the bundled rules"
    )
    evaluate.add_argument(
        "--adapt", choices=("on", "off", "both"), default="on", help="adaptation; default: on"
    )
    evaluate.add_argument("--json", action="store_true", help="print JSON")


def _shifts(*names: str) -> list[str]:
    from dro_gait.sim.course import SHIFTS

    return [values.checked("--shift", values.choice(tuple(SHIFTS)), name) for name in names]


def _workers(options: Namespace) -> "Workers":
    from dro_gait.parallel import Workers

    # Gazebo hands every step to a second thread, which is slow to wake on another core.
    return Workers(options.jobs, options.scheduler, pinned=True)
