"""Draws docs/pictures/near_falls.svg: walks that did not fall still show which gait will.

It reads the simulated Go2 walks in benchmarks/tables/go2, and needs matplotlib.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
CLASSES = ("sand", "gravel", "mud", "rock")
TILT_LIMIT, PER_KM, TRIAL = 0.6, 1000 / 1.6, 20
EDGES = (0, 0.2, 0.3, 0.4, 0.5, TILT_LIMIT)
BLUE, ORANGE, RED = "#0b69b7", "#d97a00", "#c0362c"


def read_walks() -> dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]:
    """Returns the peak tilts and the falls of each gait, on ground that is mostly each class."""
    path = ROOT / "benchmarks/tables/go2/familiar.csv.gz"
    walks = np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf8")
    ground = np.array(CLASSES)[np.argmax([walks[name] for name in CLASSES], 0)]
    fell, groups = (walks["fell"] == 1) | (walks["tilt"] >= TILT_LIMIT), {}
    for gait in np.unique(walks["gait"]):
        for name in CLASSES:
            rows = (walks["gait"] == gait) & (ground == name)
            groups[gait, name] = walks["tilt"][rows], fell[rows]
    return groups


def draw_example(axes: Axes, groups: dict) -> None:
    """Draws the first walks of the two trots on rock, and what each went on to do."""
    for place, (gait, colour) in enumerate({"lab_trot": BLUE, "him_trot": ORANGE}.items()):
        tilt, fell = groups[gait, "rock"]
        assert not fell[:TRIAL].any()
        axes.bar(place * (TRIAL + 4) + np.arange(TRIAL), tilt[:TRIAL], color=colour)
        later = f"{gait} then fell\n{fell[TRIAL:].sum()} times in {len(fell) - TRIAL} walks"
        axes.text(
            place * (TRIAL + 4) + TRIAL / 2, -0.03, later, color=colour, ha="center", va="top"
        )
    axes.axhline(TILT_LIMIT, color=RED, linestyle="--", linewidth=1)
    axes.text(0, TILT_LIMIT + 0.01, "The robot falls", color=RED, va="bottom")
    axes.set(xticks=[], ylim=(0, 0.68), ylabel="Peak tilt of each walk (rad)")
    axes.set_title(f"Two gaits each walk {TRIAL} times on rock,\nand neither falls")


def draw_all(axes: Axes, groups: dict) -> None:
    """Draws how often a gait falls in its other walks, after each trial in which it never fell."""
    peaks, rates = [], []
    for tilt, fell in groups.values():
        for start in range(0, len(tilt) - TRIAL + 1, TRIAL):
            if not fell[start : start + TRIAL].any():
                peaks.append(tilt[start : start + TRIAL].max())
                rates.append(PER_KM * fell.sum() / (len(fell) - TRIAL))
    means = np.histogram(peaks, EDGES, weights=rates)[0] / np.histogram(peaks, EDGES)[0]
    names = [f"{low:g}–{high:g}" for low, high in pairwise(EDGES)]
    axes.bar_label(axes.bar(names, means, color="#6b7580"), fmt="%.1f", padding=2)
    axes.set(
        xlabel=f"Highest tilt in the {TRIAL} walks (rad)", ylabel="Falls per km in its other walks"
    )
    axes.margins(y=0.12)
    axes.set_title(f"All {len(peaks)} such trials with no fall,\nof five gaits on four grounds")


if __name__ == "__main__":
    rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "svg.hashsalt": ""})
    rcParams.update({"axes.titlelocation": "left", "axes.titleweight": "bold"})
    figure = Figure((9, 3.7), layout="constrained")
    (left, right), groups = figure.subplots(1, 2, gridspec_kw={"wspace": 0.08}), read_walks()
    draw_example(left, groups)
    draw_all(right, groups)
    figure.savefig(ROOT / "docs/pictures/near_falls.svg", metadata={"Date": None})
