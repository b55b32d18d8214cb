"""The corrupted regression of Wang, Shen, Zavlanos and Johansson (NeurIPS 2024).

    python -m examples.corrupted_regression

The loss is |θᵀx − y|. A tenth of the samples have x scaled by 8 and y by −64, and every y is
shifted by 0.1. It needs cvxpy, for OR-WDRO.
"""

import time

import cvxpy as cp
import numpy as np
import torch
from scipy.optimize import minimize
from scipy.stats import trim_mean

from benchmarks.markdown import print_table
from dro_gait.robust.kl import soft_mean

SEEDS = range(1000, 1020)
SIZES = (80, 200, 2000, 5000, 10_000, 20_000)
DIMENSIONS = (5, 10, 20, 40, 80)
CONTAMINATION, SHIFT = 0.1, 0.1
OR_WDRO_MOST = 2000
"""Its cone program needs over 20 GB at 20,000 samples."""
PUBLISHED = {
    "Standard DRO": (3.230, 2.298, 0.441, 0.371, 0.352, 0.380),
    "OR-WDRO": (0.103, 0.064, 0.050, 0.040, 0.033, None),
    "Unbalanced": (0.060, 0.040, 0.038, 0.034, 0.033, 0.031),
}


def corrupted(size: int, dimension: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Samples (x, y) as rows, and the true θ."""
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal(dimension)
    truth /= np.linalg.norm(truth)
    x = rng.standard_normal((size, dimension))
    samples = np.column_stack([x, x @ truth])
    samples[: int(CONTAMINATION * size)] *= [*[8] * dimension, -64]
    samples[:, -1] += SHIFT
    return samples, truth


def excess_risk(theta: np.ndarray, truth: np.ndarray) -> float:
    """The mean loss on clean data, where xᵀ(θ − θ*) is normal."""
    return float(np.sqrt(2 / np.pi) * np.linalg.norm(theta - truth))


def standard(samples: np.ndarray) -> np.ndarray:
    """For a Lipschitz loss, the worst case is the mean plus the radius times the slope."""
    return _minimise(samples, lambda loss, theta: loss.mean() + SHIFT * (theta @ theta + 1).sqrt())


def unbalanced(samples: np.ndarray, temperature: float = 0.1, inliers: float = 2.0) -> np.ndarray:
    """The dual at a fixed λβ, the `temperature`, with λ too high for any sample to move.

    The outlier penalty starts at `inliers` times the median distance from a robust centre.
    """
    distance = np.linalg.norm(samples - _centre(samples), axis=1)
    penalty = torch.as_tensor(2 * (distance - inliers * np.median(distance)).clip(min=0))
    mass, price = torch.full_like(penalty, 1 / len(samples)), penalty.new_tensor(temperature)
    return _minimise(samples, lambda loss, _: soft_mean(loss - penalty, mass, price))


def unbalanced_plain(samples: np.ndarray) -> np.ndarray:
    """The paper's penalty, which starts at the centre."""
    return unbalanced(samples, temperature=10.0, inliers=0.0)


def or_wdro(samples: np.ndarray) -> np.ndarray | None:
    """Nietert, Goldfeld and Shafiee (NeurIPS 2023), as a second-order cone program."""
    size, width = samples.shape
    if size > OR_WDRO_MOST:
        return None
    theta, level = cp.Variable(width - 1), cp.Variable()
    moment, transport = cp.Variable(nonneg=True), cp.Variable(nonneg=True)
    slack, constraints = cp.Variable(size, nonneg=True), []
    slope = np.ones((size, 1)) @ cp.reshape(cp.hstack([theta, -1]), (1, width), order="C")
    for sign in (1, -1):
        pull, tau = cp.Variable((size, width)), cp.Variable(size, nonneg=True)
        rest = sign * slope - pull
        cone = cp.hstack([2 * pull, cp.reshape(moment - tau, (size, 1), order="C")])
        constraints += [
            slack >= pull @ _centre(samples) + tau + cp.sum(cp.multiply(samples, rest), 1) - level,
            cp.SOC(moment + tau, cone, axis=1),
            cp.norm(rest, 2, axis=1) <= transport,
        ]
    trimmed = level + cp.sum(slack) / ((1 - CONTAMINATION) * size)
    objective = cp.Minimize(moment * (width - 1) + transport * SHIFT + trimmed)
    cp.Problem(objective, constraints).solve("CLARABEL")
    return theta.value


METHODS = {
    "Standard DRO": standard,
    "OR-WDRO": or_wdro,
    "Unbalanced": unbalanced,
    "Unbalanced, the paper's penalty": unbalanced_plain,
}


def _centre(samples: np.ndarray) -> np.ndarray:
    return trim_mean(samples, 2 * CONTAMINATION)


def _minimise(samples: np.ndarray, objective) -> np.ndarray:
    x, y = torch.as_tensor(samples[:, :-1]), torch.as_tensor(samples[:, -1])

    def value_and_gradient(point):
        theta = torch.tensor(point, requires_grad=True)
        value = objective((x @ theta - y).abs(), theta)
        return value.item(), torch.autograd.grad(value, theta)[0].numpy()

    return minimize(value_and_gradient, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x


def trial(method, size: int, dimension: int) -> tuple[float, float] | tuple[None, None]:
    """The mean excess risk, and the median seconds."""
    risks, seconds = [], []
    for seed in SEEDS:
        samples, truth = corrupted(size, dimension, seed)
        start = time.perf_counter()
        if (theta := method(samples)) is None:
            return None, None
        seconds.append(time.perf_counter() - start)
        risks.append(excess_risk(theta, truth))
    return float(np.mean(risks)), float(np.median(seconds))


def _row(label: str, values, form: str = ".3f") -> list[str]:
    return [label, *("" if value is None else format(value, form) for value in values)]


def main() -> None:
    torch.set_num_threads(1)  # As the cone solver has.
    risks, seconds = [], []
    for name, method in METHODS.items():
        risk, taken = zip(*(trial(method, size, 10) for size in SIZES), strict=True)
        risks.append(_row(name, risk))
        if name in PUBLISHED:
            risks.append(_row(f"{name}, published", PUBLISHED[name]))
        seconds.append(_row(name, taken))
    sizes = [f"{size:,}" for size in SIZES]
    print_table(["Excess risk at d = 10, for n =", *sizes], risks)
    print_table(["Seconds, for n =", *sizes], seconds)
    print_table(
        ["Excess risk at n = 200, for d =", *map(str, DIMENSIONS)],
        (_row(name, [trial(m, 200, d)[0] for d in DIMENSIONS]) for name, m in METHODS.items()),
    )


if __name__ == "__main__":
    main()
