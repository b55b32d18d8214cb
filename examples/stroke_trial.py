"""The stroke trial of Shen, Xu and Zavlanos (TMLR 2024): both nested balls, with no robot.

    python -m examples.stroke_trial IST.csv

The data is the International Stroke Trial database, version 2 (Sandercock, Niewada and Członkowska,
2011, doi:10.7488/ds/104). The authors' cost and discretisation are unknown, so these are
reconstructions.
"""

import argparse
import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from dro_gait import DroGaitError, worst_case
from dro_gait.storage.tables.table import Table

EVENTS = {"STRK14": 1, "PE14": 1, "ID14": 3}
"""The cost of another stroke, of a pulmonary embolism and of death, within 14 days."""
AGE_BANDS = (60, 70, 80)
OUTCOMES = np.array(list(itertools.product((0, 1), repeat=len(EVENTS))))
COSTS = OUTCOMES @ list(EVENTS.values())
CONTEXTS = np.array(list(np.ndindex(len(AGE_BANDS) + 1, 2, 3)))
"""Age band, sex, and consciousness from alert to unconscious."""
BUDGETS = {"wasserstein": (0.03, 0.05, 0.1), "kl": (0.01, 0.1, 1.0)}
ETA = 10.0
ROWS = [
    ("Evaluation: KL", "kl", {}, (0.30, 0.374, 0.74)),
    ("Evaluation: KL, contexts only", "kl", {"inner": False}, (0.30, 0.374, 0.74)),
    ("Evaluation: Wasserstein, exact", "wasserstein", {}, (0.53, 0.61, 0.79)),
    ("Evaluation: Wasserstein, smoothed", "wasserstein", {"eta": ETA}, (0.59, 0.76, 1.05)),
    ("Learning: KL", "kl", {"learn": True}, (0.28, 0.368, 0.69)),
    ("Learning: KL, contexts only", "kl", {"learn": True, "inner": False}, (0.28, 0.368, 0.69)),
    ("Learning: Wasserstein, exact", "wasserstein", {"learn": True}, None),
    (
        "Learning: Wasserstein, smoothed",
        "wasserstein",
        {"learn": True, "eta": ETA},
        (0.54, 0.62, 0.92),
    ),
]
"""A label, a ball, the options of `robust_value`, and the published figures."""


@dataclass(frozen=True)
class Patients:
    counts: np.ndarray
    """(contexts, actions, outcomes). The actions: neither, or aspirin with heparin (M or H)."""

    @property
    def contexts(self) -> np.ndarray:
        return self.counts.sum((1, 2)) / self.counts.sum()

    @property
    def outcomes(self) -> np.ndarray:
        """Each cell's distribution. An empty cell borrows from patients who are as conscious."""
        levels = CONTEXTS[:, 2]
        alike = np.array([self.counts[levels == level].sum(0) for level in levels])
        counts = np.where(self.counts.any(2, keepdims=True), self.counts, alike)
        return counts / counts.sum(2, keepdims=True)

    def random_policy_cost(self) -> float:
        return float(self.contexts @ (self.outcomes @ COSTS).mean(1))


def read(path: Path, rng: np.random.Generator) -> tuple[Patients, Patients]:
    """Training and test halves, with half of the not fully conscious moved out of training."""
    table = Table(path, ["AGE", "SEX", "RCONSC", "RXASP", "RXHEP", *EVENTS])

    def is_any(column: str, *codes: str) -> np.ndarray:
        labels = table.labels(column)
        return np.isin(labels.names, codes)[labels.codes]

    treated = is_any("RXASP", "Y") & is_any("RXHEP", "M", "H")
    in_study = treated | is_any("RXASP", "N") & is_any("RXHEP", "N")
    impaired = is_any("RCONSC", "D") + 2 * is_any("RCONSC", "U")
    context = np.digitize(table.numbers("AGE"), AGE_BANDS), is_any("SEX", "M"), impaired
    cells = np.column_stack([*context, treated, *(table.numbers(name) == 1 for name in EVENTS)])
    training = rng.random(len(cells)) < np.where(impaired, 0.25, 0.5)

    def patients(rows: np.ndarray) -> Patients:
        counts = np.zeros((*CONTEXTS[-1] + 1, 2, *OUTCOMES[-1] + 1))
        np.add.at(counts, tuple(cells[rows & in_study].T), 1)
        return Patients(counts.reshape(len(CONTEXTS), 2, len(OUTCOMES)))

    return patients(training), patients(~training)


def robust_value(
    patients: Patients, ball: str, budget: float, *, learn=False, inner=True, eta=None
) -> float:
    """Of the random policy, or of the optimal one, which takes each context's lower worst case."""

    def worst(loss, support, nominal, epsilon) -> float:
        # The published smoothed values lie above the exact ones, as a sum in place of a mean gives.
        lift = np.log(len(loss)) / eta if eta else 0.0
        return worst_case(loss, support, nominal, epsilon, ball=ball, eta=eta).value + lift

    cells = patients.outcomes.reshape(-1, len(OUTCOMES))
    costs = np.reshape([worst(COSTS, OUTCOMES, cell, budget * inner) for cell in cells], (-1, 2))
    return worst(costs.min(1) if learn else costs.mean(1), CONTEXTS, patients.contexts, budget)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the trial's CSV file, as UTF-8")
    try:
        training, test = read(parser.parse_args().data, np.random.default_rng(0))
    except (DroGaitError, OSError) as error:
        parser.error(str(error))
    print(
        f"The random policy costs {training.random_policy_cost():.3f} in training (0.28) "
        f"and {test.random_policy_cost():.3f} in test (0.38).\n"
    )
    rows = []
    for label, ball, options, published in ROWS:
        values = [f"{robust_value(training, ball, b, **options):.2f}" for b in BUDGETS[ball]]
        rows.append([label, *(map("{} ({})".format, values, published) if published else values)])
    print_table(["Ours (published), for ε or KL's ε =", "0.03, 0.01", "0.05, 0.1", "0.1, 1"], rows)


if __name__ == "__main__":
    main()
