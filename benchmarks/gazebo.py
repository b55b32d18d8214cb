"""Each method, trained on the bundled log, on fresh trails in Gazebo. Run it in .sim."""

import argparse

import numpy as np

from benchmarks.markdown import print_table
from dro_gait import Settings
from dro_gait.cli.simulation_text import result_cells
from dro_gait.files import EXAMPLE_LOG, EXAMPLE_RULES
from dro_gait.parallel import Workers
from dro_gait.progress import silent
from dro_gait.sim.course import GROUNDS, SHIFTS
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.oracle import Oracle
from dro_gait.sim.pilots import RULES, Served, contenders_from, penalty_of
from dro_gait.sim.results import Results, mean
from dro_gait.sim.trials import Trial
from dro_gait.storage.sources import read_records
from dro_gait.training.learning import learn
from dro_gait.training.problem import formulate

ROWS, TRAILS, SEED = 1000, 25, 1000
LOWER_LIMIT = 0.4
"""Two thirds of the real tilt limit: the margin that an engineer can add with no ambiguity set."""
LOOSER_RATE = 0.02
"""Twice the default `max_fall_rate`, to show what that limit costs and buys."""


def trained_contenders():
    """Returns the learned policies, all trained with the default's price of a fall."""
    log = read_records([EXAMPLE_LOG], Settings()).log.take(np.arange(ROWS))
    default = learn(formulate(log, Settings()))
    price = {"outcomes.tilt.penalty": default.settings.limits["tilt"].penalty}
    rivals = {
        "erm": {"method": "erm"},
        f"erm, limit {LOWER_LIMIT}": {"method": "erm", "outcomes.tilt.limit": LOWER_LIMIT},
        "kl": {"method": "kl"},
    }
    looser = learn(formulate(log, Settings(max_fall_rate=LOOSER_RATE)))
    return {
        "default": Served(default, adapts=True),
        "adaptation off": Served(default),
        f"max_fall_rate {LOOSER_RATE}": Served(looser, adapts=True),
    } | {
        name: Served(learn(formulate(log, Settings.parse(price | given))))
        for name, given in rivals.items()
    }


def pooled(trials):
    """Merges shifts. A trail is the same ground under most, so its walks together are one draw."""

    def merged(walks):
        means = {key: np.mean([getattr(w, key) for w in walks]) for key in ("cost", "energy")}
        sums = {key: sum(getattr(w, key) for w in walks) for key in ("falls", "switches", "length")}
        return walks[0]._replace(**means, **sums)

    names, oracles = trials[0][0], [oracle for _, oracle in trials]
    walks = {n: list(map(merged, zip(*(w[n] for w, _ in trials), strict=True))) for n in names}
    return walks, oracles[0]._replace(costs=np.mean([oracle.costs for oracle in oracles], 0))


def column(walks, key):
    return np.array([getattr(walk, key) for walk in walks])


def targets(familiar, shifted, name):
    """Yields each target's figure for one contender. It is met if the figure is at most 0."""

    def falls(walks):
        return 1000 * column(walks, "falls") / column(walks, "length")

    # Of gaits that fall equally often, the cheaper is the harder to beat.
    steadiest = min(
        GAITS, key=lambda g: (falls(familiar[g]).sum(), column(familiar[g], "energy").sum())
    )
    ours, theirs = familiar[name], familiar[steadiest]
    yield f"Familiar: falls a km less {steadiest}'s", falls(ours) - falls(theirs)
    energy = column(ours, "energy") - 0.8 * column(theirs, "energy")
    yield f"Familiar: energy less four fifths of {steadiest}'s", energy
    for rival in ("erm", "kl", RULES):
        excess = falls(shifted[name]) - falls(shifted[rival]) / 2
        yield f"Shifts: falls a km less half those of {rival}", excess
    best = min(GAITS, key=lambda gait: column(shifted[gait], "cost").sum())
    excess = column(shifted[name], "cost") - column(shifted[best], "cost")
    yield f"Shifts: cost less {best}'s", excess


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trails", type=int, default=TRAILS, help="for each shift")
    parser.add_argument("--jobs", type=int, help="default: one for each core")
    options = parser.parse_args()
    contenders = trained_contenders() | contenders_from([], EXAMPLE_RULES)
    penalty, workers = penalty_of(contenders.values()), Workers(options.jobs, pinned=True)
    print(f"{options.trails} trails for each shift. A fall costs {penalty:.0f}.\n")

    def show(title, walks, oracle):
        header, *rows = result_cells(title, Results.of(walks, oracle, penalty))
        print_table(header, rows)

    trials = {}
    for name, shift in SHIFTS.items():
        # A fixed gait looks at nothing, so misread ground leaves its walks as they were.
        known = {gait: trials["familiar"][0][gait] for gait in GAITS} if name == "noise" else {}
        others = {key: each for key, each in contenders.items() if key not in known}
        walks = Trial(name, options.trails, SEED, penalty).compete(others, workers, silent) | known
        trials[name] = walks, Oracle.of(walks, shift)
        show(name, *trials[name])

    familiar, oracle = trials.pop("familiar")
    shifted, _ = together = pooled(list(trials.values()))
    show("All five shifts", *together)
    on, off = (dict(targets(familiar, shifted, name)) for name in ("default", "adaptation off"))
    rows = ([target, f"{mean(on[target]):+}", f"{mean(off[target]):+}"] for target in on)
    print_table(["Target: at most 0", "default", "adaptation off"], rows)
    rows = zip(GROUNDS, oracle.by_ground.T, strict=True)
    print_table(["Familiar", *GAITS], ([name, *map("{:.2f}".format, each)] for name, each in rows))


if __name__ == "__main__":
    main()
