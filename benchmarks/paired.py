"""Tables in which every gait walked every course, so that any policy can be scored exactly."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dro_gait import Settings

TABLES = Path(__file__).parent / "tables"
OUTCOMES = ("energy", "tilt", "fell", "stuck")
SAFE_GAITS = {"go2": "lab_walk", "gazebo": "crawl"}


@dataclass(frozen=True)
class Paired:
    """`walks` is a structured array of (courses, gaits), with the gaits in alphabetical order."""

    walks: np.ndarray
    penalty: float
    """What a fall costs in scoring: 100 m of walking on the robot's familiar ground."""

    @classmethod
    def load(cls, robot: str, shift: str = "familiar") -> "Paired":
        familiar = _read(TABLES / robot / "familiar.csv.gz")
        penalty = 137.5 if robot == "go2" else 100 / 1.6 * np.nanmedian(familiar["energy"])
        return cls(_read(TABLES / robot / f"{shift}.csv.gz"), float(penalty))

    @property
    def gaits(self) -> np.ndarray:
        return self.walks["gait"][0]

    @property
    def terrain(self) -> np.ndarray:
        return np.column_stack([self.walks[name][:, 0] for name in Settings.terrains]).astype(float)

    @property
    def days(self) -> np.ndarray:
        """Each course's day, numbered in the order of the table."""
        run = self.walks["run"][:, 0]
        return np.r_[0, np.cumsum(run[1:] != run[:-1])]

    @property
    def failed(self) -> np.ndarray:
        walks = self.walks
        return (walks["fell"] == 1) | (walks["stuck"] == 1) | (walks["tilt"] >= 0.6)

    @property
    def costs(self) -> np.ndarray:
        return np.nan_to_num(self.walks["energy"]) + self.penalty * self.failed

    def take(self, courses: np.ndarray) -> "Paired":
        return Paired(self.walks[courses], self.penalty)

    def halves(self) -> tuple["Paired", "Paired"]:
        """The days that defaults may be chosen on, and those that are only reported on."""
        first = 2 * self.days <= self.days.max()
        return self.take(first), self.take(~first)

    def split(self, rows: int, generator: np.random.Generator) -> tuple["Paired", "Paired"]:
        """Courses to log, from three days or as many as it takes, and the other days' courses."""
        days = generator.permutation(self.days.max() + 1)
        count = max(3, np.searchsorted(np.bincount(self.days)[days].cumsum(), rows) + 1)
        logged = np.isin(self.days, days[:count])
        courses = generator.choice(np.flatnonzero(logged), rows, replace=False)
        return self.take(np.sort(courses)), self.take(~logged)

    def sample(self, rows: int, generator: np.random.Generator) -> "Paired":
        """The courses of `split` to log."""
        return self.split(rows, generator)[0]

    def without(self, other: "Paired") -> "Paired":
        return self.take(~np.isin(self.walks["case"][:, 0], other.walks["case"][:, 0]))

    def log(self, choice: np.ndarray) -> dict:
        """The arguments of `train` and `evaluate`, had course i been walked in gait `choice[i]`."""
        rows = self.walks[np.arange(len(choice)), choice]
        outcomes = {name: rows[name].astype(float) for name in OUTCOMES}
        return {
            "terrain": self.terrain,
            "gait": rows["gait"],
            "outcomes": outcomes,
            "run": rows["run"],
        }

    def random_log(self, generator: np.random.Generator) -> dict:
        return self.log(generator.integers(len(self.gaits), size=len(self.walks)))

    def score(self, gaits: np.ndarray) -> tuple[float, float]:
        """The mean cost and the share of failures, with the gait named for each course."""
        ran = np.arange(len(self.walks)), np.searchsorted(self.gaits, gaits)
        return float(self.costs[ran].mean()), float(self.failed[ran].mean())


def _read(path: Path) -> np.ndarray:
    with gzip.open(path, "rt") as file:
        rows = np.genfromtxt(file, None, names=True, delimiter=",", encoding="utf-8")
    return np.sort(rows, order=["case", "gait"]).reshape(-1, len(set(rows["gait"])))
