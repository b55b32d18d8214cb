"""The worlds of the robustness benchmark. Rows are gaits; columns are sand, gravel, mud, rock."""

import numpy as np
from scipy.special import expit

from benchmarks.world import World


def blend(*rows, power=1.0):
    """A power mean of the pure grounds' values: over 1, a little bad ground counts for much."""
    return lambda terrain: (terrain @ np.array(rows).T ** power) ** (1 / power)


def plus(base, shape, *sizes):
    """Adds a function of (sand, gravel, mud, rock) to each gait, in its own size."""
    return lambda terrain: base(terrain) + shape(*terrain.T)[:, None] * np.array(sizes)


TUNING = {
    "meadow": World(
        energy=plus(
            blend([0.9, 0.95, 1.2, 1.15], [0.45, 0.5, 1.0, 0.7], [0.7, 0.7, 0.85, 0.9]),
            lambda sand, gravel, mud, rock: sand * mud,
            *(0.2, 0.9, 0.3),
        ),
        tilt=plus(
            blend([0.1, 0.12, 0.18, 0.22], [0.18, 0.25, 0.5, 0.72], [0.2, 0.22, 0.4, 0.48]),
            lambda sand, gravel, mud, rock: mud * rock,
            *(0.05, 0.3, 0.2),
        ),
        mix=(2.0, 1.5, 0.7, 0.5),
        tilt_noise=0.05,
    ),
    "quarry": World(
        energy=blend(
            [2.8, 3.0, 4.0, 3.8],
            [1.7, 2.0, 5.0, 2.9],
            [2.3, 2.3, 3.6, 3.0],
            [1.4, 2.2, 6.0, 2.6],
            power=2,
        ),
        tilt=plus(
            blend(
                [0.08, 0.1, 0.14, 0.2],
                [0.15, 0.22, 0.3, 0.45],
                [0.15, 0.18, 0.3, 0.35],
                [0.25, 0.4, 0.5, 0.6],
            ),
            lambda sand, gravel, mud, rock: rock**2,
            *(0.05, 0.3, 0.2, 0.3),
        ),
        mix=(1.2, 2.0, 0.4, 0.6),
        rows=20_000,
        runs=12,
        bias=2.0,
    ),
    "marsh": World(
        energy=plus(
            blend(
                [1.5, 1.5, 1.9, 1.8],
                [0.8, 0.9, 1.1, 1.3],
                [1.1, 1.0, 1.3, 1.3],
                [1.25, 1.25, 1.4, 1.6],
                [0.7, 1.0, 1.5, 1.1],
            ),
            lambda sand, gravel, mud, rock: expit(10 * (mud - 0.45)),
            *(0.2, 0.6, 0.3, 0.1, 0.9),
        ),
        tilt=plus(
            blend(
                [0.12, 0.12, 0.2, 0.25],
                [0.22, 0.28, 0.4, 0.6],
                [0.2, 0.2, 0.35, 0.5],
                [0.15, 0.2, 0.3, 0.42],
                [0.3, 0.42, 0.5, 0.7],
            ),
            lambda sand, gravel, mud, rock: expit(10 * (mud - 0.45)),
            *(0.03, 0.2, 0.15, 0.08, 0.2),
        ),
        mix=(1.5, 1.0, 0.8, 0.4),
        rows=2000,
        runs=6,
        run_energy=0.08,
        run_tilt=0.015,
    ),
    "first day": World(
        energy=blend([1.2, 1.3, 1.7, 1.6], [0.7, 0.8, 1.5, 1.1], [1.0, 1.0, 1.2, 1.3], power=0.5),
        tilt=blend([0.1, 0.12, 0.2, 0.25], [0.2, 0.3, 0.55, 0.7], [0.2, 0.2, 0.4, 0.55], power=2),
        mix=(2.0, 1.2, 0.6, 0.6),
        rows=500,
        runs=3,
        bias=0.5,
    ),
    "fleet": World(
        energy=plus(
            blend(
                [2.0, 2.1, 2.7, 2.6],
                [1.0, 1.3, 2.6, 1.8],
                [1.3, 1.2, 2.2, 1.9],
                [1.6, 1.6, 1.9, 2.2],
                [1.7, 1.6, 2.5, 1.9],
                [1.8, 1.8, 2.2, 2.2],
            ),
            lambda sand, gravel, mud, rock: np.sin(5 * gravel) * np.cos(3 * mud),
            *(0.0, 0.15, -0.15, 0.1, -0.1, 0.05),
        ),
        tilt=blend(
            [0.08, 0.1, 0.15, 0.2],
            [0.25, 0.38, 0.6, 0.8],
            [0.25, 0.28, 0.55, 0.65],
            [0.2, 0.22, 0.42, 0.6],
            [0.2, 0.2, 0.5, 0.48],
            [0.15, 0.15, 0.35, 0.38],
            power=1.5,
        ),
        mix=(1.5, 1.5, 0.6, 0.5),
        rows=50_000,
        runs=25,
        tilt_noise=0.03,
        tilt_tails=8,
    ),
}
"""The defaults were chosen on these."""

FRESH = {
    "riverbed": World(
        energy=plus(
            blend(
                [1.9, 1.7, 2.4, 2.1],
                [1.2, 0.9, 1.9, 1.4],
                [1.4, 1.3, 1.6, 1.7],
                [1.6, 1.2, 2.1, 1.5],
                power=1.5,
            ),
            lambda sand, gravel, mud, rock: np.sqrt(sand * mud),
            *(0.1, 0.6, 0.1, 0.4),
        ),
        tilt=plus(
            blend(
                [0.11, 0.1, 0.17, 0.24],
                [0.27, 0.2, 0.52, 0.68],
                [0.21, 0.2, 0.33, 0.55],
                [0.2, 0.16, 0.5, 0.4],
            ),
            lambda sand, gravel, mud, rock: np.tanh(4 * rock) * mud,
            *(0.03, 0.15, 0.2, 0.1),
        ),
        mix=(1.0, 2.2, 0.6, 0.5),
        rows=8000,
        runs=10,
        energy_noise=0.15,
        tilt_noise=0.035,
        tilt_tails=12,
        bias=1.5,
    ),
    "building site": World(
        energy=plus(
            blend(
                [1.0, 0.95, 1.35, 1.25],
                [0.55, 0.6, 0.9, 0.8],
                [0.8, 0.7, 1.0, 1.05],
                [0.7, 0.85, 1.2, 0.9],
                [0.9, 0.85, 1.1, 1.1],
                power=0.7,
            ),
            lambda sand, gravel, mud, rock: np.exp(-20 * (gravel - 0.5) ** 2),
            *(0.0, 0.2, -0.05, 0.1, 0.0),
        ),
        tilt=blend(
            [0.09, 0.12, 0.19, 0.21],
            [0.19, 0.33, 0.62, 0.66],
            [0.17, 0.2, 0.42, 0.58],
            [0.2, 0.26, 0.56, 0.44],
            [0.14, 0.16, 0.34, 0.39],
            power=1.8,
        ),
        mix=(1.8, 1.3, 0.5, 0.7),
        rows=1200,
        runs=5,
        tilt_noise=0.045,
        run_energy=0.06,
        run_tilt=0.012,
    ),
}
"""Written once the defaults were fixed, and never tuned on."""
