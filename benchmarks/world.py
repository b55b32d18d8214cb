"""A synthetic robot whose true costs are known."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

from dro_gait import Settings

TILT_LIMIT, PENALTY = 0.6, 20.0


@dataclass(frozen=True)
class Walks:
    terrains: tuple[str, ...]
    terrain: np.ndarray
    gait: np.ndarray
    outcomes: dict[str, np.ndarray]
    run: np.ndarray
    propensity: np.ndarray

    def save(self, path: Path) -> Path:
        names = ["run", "gait", "propensity", *self.terrains, *self.outcomes]
        numbers = np.column_stack([self.propensity, self.terrain, *self.outcomes.values()])
        rows = zip(self.run.tolist(), self.gait.tolist(), *numbers.round(5).T.tolist(), strict=True)
        with path.open("w") as file:
            file.writelines(",".join(map(str, row)) + "\n" for row in (names, *rows))
        return path


@dataclass(frozen=True)
class World:
    energy: Callable[[np.ndarray], np.ndarray]
    """From terrains, (n, classes), to each gait's mean, (n, gaits)."""
    tilt: Callable[[np.ndarray], np.ndarray]
    mix: tuple[float, ...]
    """The Dirichlet distribution of terrain."""
    rows: int = 5000
    runs: int = 8
    energy_noise: float = 0.1
    """Relative, and log-normal."""
    tilt_noise: float = 0.04
    tilt_tails: float = np.inf
    """Degrees of freedom of the tilt noise."""
    run_energy: float = 0.04
    """The relative spread of energy between runs."""
    run_tilt: float = 0.01
    bias: float = 1.0
    """How strongly logging prefers the gaits that are cheap on each terrain."""

    @property
    def terrains(self) -> tuple[str, ...]:
        classes = len(self.mix)
        return (
            Settings.terrains if classes == 4 else tuple(f"class_{i + 1}" for i in range(classes))
        )

    @property
    def gaits(self) -> tuple[str, ...]:
        """The first is the steadiest."""
        count = self.energy(np.eye(len(self.mix))).shape[1]
        return ("crawl", *(f"gait_{i:02}" for i in range(1, count)))

    def walk(self, seed: int, rows: int | None = None) -> Walks:
        rng, rows = np.random.default_rng(seed), rows or self.rows
        run = np.sort(rng.integers(self.runs, size=rows))
        leaning = np.exp(0.3 * rng.standard_normal((self.runs, len(self.mix))))
        terrain = rng.gamma(self.mix * leaning[run]) + 1e-12
        terrain /= terrain.sum(1, keepdims=True)

        energy, tilt = self.energy(terrain), self.tilt(terrain)
        cost = self.cost(terrain)
        liking = np.exp(-self.bias * (cost - cost.min(1, keepdims=True)) / energy.std())
        chances = 0.85 * liking / liking.sum(1, keepdims=True) + 0.15 / len(self.gaits)
        gait = (rng.random((rows, 1)) > chances.cumsum(1)[:, :-1]).sum(1)
        ran = np.arange(rows), gait

        def relative(spread: float, size: int) -> np.ndarray:
            return np.exp(spread * rng.standard_normal(size) - spread**2 / 2)

        scale = relative(self.energy_noise, rows) * relative(self.run_energy, self.runs)[run]
        wobble = self.tilt_noise * rng.standard_t(min(self.tilt_tails, 1e9), rows)
        lean = self.run_tilt * rng.standard_normal(self.runs)[run]
        outcomes = {"energy": energy[ran] * scale, "tilt": (tilt[ran] + wobble + lean).clip(0, 3)}
        return Walks(
            self.terrains, terrain, np.array(self.gaits)[gait], outcomes, run, chances[ran]
        )

    def cost(self, terrain: np.ndarray, more_tilt: float = 0.0) -> np.ndarray:
        """The true expected cost of each gait."""
        return self.energy(terrain) + PENALTY * self.fall_chance(terrain, more_tilt)

    def fall_chance(self, terrain: np.ndarray, more_tilt: float = 0.0) -> np.ndarray:
        """For each gait, on a run with no lean of its own."""
        margin = (TILT_LIMIT - self.tilt(terrain) - more_tilt) / self.tilt_noise
        return (
            stats.norm.sf(margin)
            if self.tilt_tails == np.inf
            else stats.t.sf(margin, self.tilt_tails)
        )


def random_world(classes: int, gaits: int, seed: int) -> World:
    """Any size. Later gaits are cheaper on easy ground, and tilt more on rough ground."""
    rng = np.random.default_rng(seed)
    daring, roughness = np.linspace(0, 1, gaits), np.linspace(0, 1, classes)[:, None]
    energy = 1 - 0.6 * daring + roughness * (0.3 + daring) + 0.5 * rng.random((classes, gaits))
    tilt = 0.15 + roughness * (0.1 + 0.4 * daring) + 0.08 * rng.random((classes, gaits))
    ripple = rng.standard_normal((classes, gaits))
    return World(
        lambda terrain: terrain @ energy + 0.15 * np.sin(2 * terrain @ ripple),
        lambda terrain: np.sqrt(terrain @ tilt**2),
        mix=tuple(np.linspace(1.6, 0.5, classes) * min(1, 4 / classes)),
    )
