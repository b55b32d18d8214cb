"""DR-OPL: gradient descent on the smoothed dual, over the policy and the multiplier together.

See Shen, Xu and Zavlanos, "Wasserstein distributionally robust policy evaluation and learning for
contextual bandits" (TMLR 2024).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

from dro_gait.config.training import TrainingSettings
from dro_gait.progress import Progress, silent
from dro_gait.robust.geometry import MAX_EXPONENT
from dro_gait.training.network import Network

Dual = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From the loss at each point, λ and η to the value of a ball's dual."""

_COVERAGE = 0.25
"""The weight of the mean over all points: small, so that the dual settles trades of terrain."""
# The rest were set for the smallest gap to the tabular optimum, on random worlds of each size.
_WARM_UP = 0.1
_LOG_BARRIER = 0.15
_LARGEST_GRADIENT = 0.1
"""The norm to which gradients are clipped. One spike could otherwise throw a settled policy into a
saturated softmax, from which no gradient leads back."""
_FEWEST_POINTS, _MOST_GAITS = 500, 8
_CONTESTED = 0.3
"""The regret up to which a gait's score matters to a warm start."""
_IMPROBABLE = -30.0
"""The least log-probability: lower ones change nothing, and denormal numbers are slow."""


class Schedule(NamedTuple):
    """The number of steps of Adam, its peak learning rate, and where the annealing starts."""

    steps: int
    rate: float
    skipped: float = 0.0
    """The share of the annealing for which a least-squares warm start stands in."""


FROM_RANDOM = Schedule(200, 0.04)


def schedule_for(settings: TrainingSettings, points: int, gaits: int) -> Schedule:
    """Returns a warm start where one helps: not on short or wide tables, nor under sampling."""
    fits = settings.model == "network" and points >= _FEWEST_POINTS and gaits <= _MOST_GAITS
    if not fits or settings.gradient == "sampled":
        return FROM_RANDOM
    return Schedule(36 if len(settings.observed) <= 4 else 100, 0.003, 0.6)


def descend(
    network: Network,
    points: Tensor,
    costs: Tensor,
    allowed: Tensor,
    dual: Dual,
    budget: float,
    schedule: Schedule,
    progress: Progress = silent,
) -> Tensor:
    """Trains `network` in place, and returns its mean regret at each step.

    With l(x) = Σ π(a|x) m(x, a) for the softmax policy π, the objective is

        ελ + E φ(x) + 0.25 × the mean of l over all points,

    where φ is the soft maximum of l(ζ) − λ|x − ζ|² with sharpness η. The last term is there because
    the worst case ignores terrains that the adversary avoids. While η rises, an entropy bonus
    fades. So does a log barrier, which keeps a gradient on gaits that the softmax would give up
    too soon. Nothing here reads a value back from the device.

    Args:
        points: (points, columns).
        costs: (gaits, points), the table m.
        allowed: (gaits, points).
    """
    best = costs.masked_fill(~allowed, math.inf).amin(0)
    regret = (costs - best).masked_fill(~allowed, 0)
    # In units of the mean regret, the constants suit costs of any size.
    unit = (regret.sum() / (allowed.sum() - len(best)).clamp(min=1)).clamp(min=1e-12)
    regret, best = (regret / unit).float(), (best - best.min()) / unit
    banned = torch.zeros_like(regret).masked_fill(~allowed, -1e4)
    terrain, barrier = points.float(), _LOG_BARRIER * allowed / allowed.sum(0)
    if schedule.skipped:
        weights = allowed / (1 + (regret / _CONTESTED) ** 2)
        advantage = (weights * regret).sum(0) / weights.sum(0) - regret
        scores = advantage / _temperature(schedule.skipped)
        network.imitate(terrain, scores, weights * (allowed.sum(0) > 1))

    log_multiplier = ((best.std() + 0.1) / math.sqrt(budget + 1e-6)).log().requires_grad_()
    optimiser, curve = _Adam([*network.layers, log_multiplier]), []
    for step in range(schedule.steps):
        done = step / schedule.steps
        annealed = schedule.skipped + (1 - schedule.skipped) * done
        temperature = _temperature(annealed)
        log_policy = (network(terrain) + banned).log_softmax(0)
        policy = log_policy.clamp(min=_IMPROBABLE).exp()
        loss = best + (policy * (regret + temperature * log_policy)).sum(0)
        eta = MAX_EXPONENT * 0.1 ** (1 - annealed) / (loss.max() - loss.min() + 0.1).detach()
        softening = temperature * (1 - annealed) * (barrier * log_policy).sum(0)
        objective = dual(loss, log_multiplier.exp(), eta) + _COVERAGE * (loss - softening).mean()
        optimiser.step(objective, schedule.rate * min(done / _WARM_UP, 1, 2 * (1 - done)))
        curve.append(policy.detach().flatten() @ regret.flatten())
        progress("training", (step + 1) / schedule.steps)
    return unit / len(best) * torch.stack(curve)


def _temperature(annealed: float) -> float:
    return math.pow(0.01, annealed) / 2


class _Adam:
    """Holds the state of torch's Adam function. Its Adam class takes two seconds to import."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self._parameters = parameters
        self._means = [torch.zeros_like(tensor) for tensor in parameters]
        self._squares = [torch.zeros_like(tensor) for tensor in parameters]
        self._steps = [torch.zeros(()) for _ in parameters]

    def step(self, objective: Tensor, rate: float) -> None:
        gradients = list(torch.autograd.grad(objective, self._parameters))
        norm = torch.stack([gradient.norm() for gradient in gradients]).norm()
        excess = (norm / _LARGEST_GRADIENT).clamp(min=1)
        gradients = [gradient / excess for gradient in gradients]
        with torch.no_grad():
            adam(
                *(self._parameters, gradients, self._means, self._squares, [], self._steps),
                foreach=objective.is_cuda,
                amsgrad=False,
                beta1=0.9,
                beta2=0.95,
                lr=rate,
                weight_decay=0.0,
                eps=1e-12,
                maximize=False,
            )
