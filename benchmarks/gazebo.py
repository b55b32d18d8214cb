"""Each method, trained on the bundled log, on fresh trails in Gazebo. Run it in .sim."""

import numpy as np

from benchmarks.markdown import print_table
from dro_gait import Settings
from dro_gait.data.parallel import Workers
from dro_gait.data.sources import read_records
from dro_gait.files import EXAMPLE_LOG, EXAMPLE_RULES
from dro_gait.learn.evaluation.intervals import over_runs
from dro_gait.learn.problem import Problem
from dro_gait.learn.training import fit
from dro_gait.progress import silent
from dro_gait.sim.course import GROUNDS, SHIFTS
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.pilots import ORACLE, Served, contenders_from
from dro_gait.sim.standings import Standings
from dro_gait.sim.trials import Trial, compete

METHODS = {"default": "wasserstein", "erm": "erm", "kl": "kl"}
TRAILS, SEED = 16, 1000


def recovered(trial: Trial) -> str:
    """The share of the gap between the best fixed gait and the oracle, with a bootstrap."""
    costs = {name: np.array([walk.cost for walk in walks]) for name, walks in trial.walks.items()}
    fixed = min(GAITS, key=lambda gait: costs[gait].mean())
    gain, gap = (costs[fixed] - costs[name] for name in ("default", ORACLE))
    draws = np.random.default_rng(0).integers(TRAILS, size=(10_000, TRAILS))
    low, high = np.quantile(gain[draws].mean(1) / gap[draws].mean(1), [0.025, 0.975])
    means = trial.oracle.costs.T
    return (
        f"Gap from {fixed} to the oracle: {over_runs(gap, np.ones(TRAILS))}. "
        f"The default recovers {gain.mean() / gap.mean():.0%} ({low:.0%} to {high:.0%}).\n"
        f"With free switches at exact borders the gap would be "
        f"{means.mean(1).min() - means.min(0).mean():.2f}.\n"
    )


def show(title: str, trial: Trial) -> None:
    rows = (
        [name, f"{each.cost}", "" if name == "default" else f"{each.difference:+}", str(each.falls)]
        for name, each in Standings.of(trial).contenders.items()
    )
    print_table([title, "Cost", "Default minus this", "Falls"], rows)


def main() -> None:
    log = read_records([EXAMPLE_LOG], Settings()).log
    policies = {name: Served(fit(Problem(log, Settings(method=m)))) for name, m in METHODS.items()}
    contenders, trials = policies | contenders_from([], EXAMPLE_RULES), {}
    for shift in SHIFTS:
        trials[shift] = compete(contenders, shift, TRAILS, SEED, Workers(None), silent)
        show(shift, trials[shift])
    familiar = trials.pop("familiar")
    rows = zip(GROUNDS, familiar.oracle.costs, strict=True)
    print_table(["Ground", *GAITS], ([name, *map("{:.1f}".format, each)] for name, each in rows))
    print(recovered(familiar))

    # One trail's walks share their stones across shifts, so together they are one draw.
    def pooled(name: str) -> list:
        trails = zip(*(trial.walks[name] for trial in trials.values()), strict=True)
        return [
            walks[0]._replace(
                cost=np.mean([w.cost for w in walks]), falls=sum(w.falls for w in walks)
            )
            for walks in trails
        ]

    show(
        "All five shifts", familiar._replace(walks={name: pooled(name) for name in familiar.walks})
    )


if __name__ == "__main__":
    main()
