"""Small logs whose right answers are plain."""

import numpy as np

from dro_gait import Settings
from dro_gait.storage.log import Labels, checked_log
from dro_gait.training.problem import formulate


def columns(walks):
    return walks.terrain, walks.gait, walks.outcomes


def two_gaits(trot_tilt=lambda rough: 0.1, rows=2000, seed=0):
    """Trot is cheaper than crawl everywhere. The second class is the rough one."""
    rng = np.random.default_rng(seed)
    terrain, trot = rng.dirichlet([1, 1], rows), rng.random(rows) < 0.5
    tilt = np.where(trot, trot_tilt(terrain[:, 1]), 0.1) + rng.uniform(-0.02, 0.02, rows)
    energy = np.where(trot, 1.0, 1.5) + rng.normal(0, 0.05, rows)
    return terrain, np.where(trot, "trot", "crawl"), {"energy": energy, "tilt": tilt}


def problem_of(terrain, gait, outcomes, run=None, site=None, hold_out=False, **settings):
    settings = Settings.parse({"terrains": list("abcdefghijkl"[: terrain.shape[1]]), **settings})
    runs = None if run is None else Labels.of(run)
    log = checked_log(terrain, Labels.of(gait), runs, outcomes, settings)
    return formulate(log, settings, site=site, hold_out=hold_out)
