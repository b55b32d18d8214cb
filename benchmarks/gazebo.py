"""Each method, trained on the bundled log, on fresh trails in Gazebo. Run it in .sim."""

import numpy as np

from benchmarks.markdown import print_table
from dro_gait import Settings
from dro_gait.evaluation.intervals import over_runs
from dro_gait.files import EXAMPLE_LOG, EXAMPLE_RULES
from dro_gait.parallel import Workers
from dro_gait.progress import silent
from dro_gait.sim.course import GROUNDS, SHIFTS
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.oracle import Oracle
from dro_gait.sim.pilots import Served, contenders_from
from dro_gait.sim.results import Results
from dro_gait.sim.trials import compete
from dro_gait.storage.sources import read_records
from dro_gait.training.problem import Problem
from dro_gait.training.training import fit

METHODS = {"default": "wasserstein", "erm": "erm", "kl": "kl"}
TRAILS, SEED = 16, 1000


def show(title: str, walks, oracle: Oracle) -> None:
    print_table([title, "Cost", "Default minus this", "Falls"], Results.of(walks, oracle).rows())


def show_gap(walks, oracle: Oracle) -> None:
    """How much of the way from the best fixed gait to the oracle the default goes."""
    rows = zip(GROUNDS, oracle.by_ground.T, strict=True)
    print_table(["Ground", *GAITS], ([name, *map("{:.2f}".format, each)] for name, each in rows))
    fixed, ours = (np.array([w.cost for w in walks[n]]) for n in (oracle.best_fixed, "default"))
    gain, gap = fixed - ours, fixed - oracle.costs
    draws = np.random.default_rng(0).integers(TRAILS, size=(10_000, TRAILS))
    low, high = np.quantile(gain[draws].mean(1) - 0.7 * gap[draws].mean(1), [0.025, 0.975])
    print(
        f"Gap from {oracle.best_fixed} to the oracle: {over_runs(gap, np.ones(TRAILS))}. "
        f"The default recovers {gain.mean() / gap.mean():.0%}; its gain less 70% of the gap is "
        f"{low:+.2f} to {high:+.2f}, by the bootstrap.\n"
    )


def pooled(trials):
    """A trail is the same ground under most shifts, so its walks together are one draw."""

    def merged(walks):
        mean, falls = np.mean([w.cost for w in walks]), sum(w.falls for w in walks)
        return walks[0]._replace(cost=mean, falls=falls)

    names, oracles = trials[0][0], [oracle for _, oracle in trials]
    walks = {n: list(map(merged, zip(*(w[n] for w, _ in trials), strict=True))) for n in names}
    return walks, oracles[0]._replace(costs=np.mean([oracle.costs for oracle in oracles], 0))


def main() -> None:
    log = read_records([EXAMPLE_LOG], Settings()).log
    policies = {name: Served(fit(Problem(log, Settings(method=m)))) for name, m in METHODS.items()}
    contenders, trials = policies | contenders_from([], EXAMPLE_RULES), {}
    for name, shift in SHIFTS.items():
        walks = compete(contenders, name, TRAILS, SEED, Workers(None, pinned=True), silent)
        trials[name] = walks, Oracle.of(walks, shift)
        show(name, *trials[name])
    show_gap(*trials.pop("familiar"))
    show("All five shifts", *pooled(list(trials.values())))


if __name__ == "__main__":
    main()
