"""The commands under `dro-gait sim`."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from dro_gait.cli.output import folder_for, progress_bar, say
from dro_gait.config import read_parameters, values

if TYPE_CHECKING:
    from dro_gait.data.parallel import Workers


def walk(options: Namespace) -> None:
    """walk one course in closed loop, with the selector and the logger as nodes"""
    from dro_gait.nodes.walk import walk
    from dro_gait.sim.scene import Scene

    scene = Scene.parse(vars(options))
    given = read_parameters(options.config) if options.config else {}
    walk(options.policy, scene, given, folder_for("sim", options.output), say)


def collect(options: Namespace) -> None:
    """log short walks in random gaits; run it again to resume"""
    from dro_gait.sim.collection import collect

    (shift,), workers = _shifts(options.shift), _workers(options)
    with progress_bar() as progress:
        account = collect(options.output, options.episodes, shift, options.seed, workers, progress)
    print(account)


def evaluate(options: Namespace) -> None:
    """compare policies with rules, each fixed gait and an oracle, on the same trails"""
    from dro_gait.sim.course import SHIFTS
    from dro_gait.sim.oracle import Oracle
    from dro_gait.sim.pilots import contenders_from
    from dro_gait.sim.standings import Standings
    from dro_gait.sim.trials import compete

    shifts = list(SHIFTS) if options.shift == "all" else _shifts(*options.shift.split(","))
    values.checked("--trails", values.number(2), options.trails)
    contenders = contenders_from(options.policies, options.rules)
    workers, results = _workers(options), {}
    for shift in shifts:
        with progress_bar() as progress:
            walks = compete(contenders, shift, options.trails, options.seed, workers, progress)
        results[shift] = Standings.of(walks, Oracle.of(walks, SHIFTS[shift]))
        if not options.json:
            say("\n".join([*results[shift].in_words(shift), ""]))
    if options.json:
        print(json.dumps({shift: asdict(standings) for shift, standings in results.items()}))


ALL = (walk, collect, evaluate)


def _shifts(*names: str) -> list[str]:
    from dro_gait.sim.course import SHIFTS

    return [values.checked("--shift", values.choice(tuple(SHIFTS)), name) for name in names]


def _workers(options: Namespace) -> "Workers":
    from dro_gait.data.parallel import Workers

    # Gazebo hands every step to a second thread, which is slow to wake on another core.
    return Workers(options.jobs, options.scheduler, pinned=True)
