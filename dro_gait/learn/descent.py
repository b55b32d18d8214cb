"""DR-OPL: gradient descent on the smoothed dual, over the policy and the multiplier together."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.optim.adam import adam

from dro_gait.learn.network import Network
from dro_gait.progress import Progress, silent
from dro_gait.robust.geometry import NARROW

Dual = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From the loss at each point, λ and η to the value of a ball's dual."""

STEPS = 200
_LEARNING_RATE = 0.04
_WARM_UP = 0.1
_LOG_BARRIER = 0.15
_IMPROBABLE = -30.0
"""The least log-probability: lower ones change nothing, and denormal numbers are slow."""


def descend(
    network: Network,
    points: Tensor,
    costs: Tensor,
    allowed: Tensor,
    dual: Dual,
    budget: float,
    progress: Progress = silent,
) -> None:
    """Trains `network` in place on `costs` and `allowed`, both (points, gaits).

    The objective is the smoothed worst case of the softmax policy's cost, plus its mean cost over
    all points, since the worst case ignores terrains that the adversary avoids. The tabular
    optimum minimises both. While η rises, an entropy bonus fades, and so does a log barrier, which
    keeps a gradient on gaits that the softmax would give up too soon.

    Nothing here reads a value back from the device.
    """
    costs, allowed = costs.T.contiguous(), allowed.T.contiguous()
    best = costs.masked_fill(~allowed, math.inf).amin(0)
    regret = (costs - best).masked_fill(~allowed, 0)
    # In units of the mean regret, the constants below suit costs of any size.
    unit = (regret.sum() / (allowed.sum() - len(best)).clamp(min=1)).clamp(min=1e-12)
    regret, best = (regret / unit).float(), (best - best.min()) / unit
    banned = torch.zeros_like(regret).masked_fill(~allowed, -1e4)
    uniform = allowed / allowed.sum(0)
    terrain = points.float()

    log_multiplier = ((best.std() + 0.1) / math.sqrt(budget + 1e-6)).log().requires_grad_()
    optimiser = _Adam([*network.layers, log_multiplier])
    for step in range(STEPS):
        done = step / STEPS
        temperature = 0.5 * 0.01**done
        log_policy = (network(terrain) + banned).log_softmax(0).clamp(min=_IMPROBABLE)
        loss = best + (log_policy.exp() * (regret + temperature * log_policy)).sum(0)
        eta = NARROW * 0.1 ** (1 - done) / (loss.max() - loss.min() + 0.1).detach()
        worst = dual(loss, log_multiplier.exp(), eta)
        barrier = _LOG_BARRIER * temperature * (1 - done) * (uniform * log_policy).sum(0)
        objective = worst + (loss - barrier).mean()
        optimiser.step(objective, _LEARNING_RATE * min(done / _WARM_UP, 1, 2 * (1 - done)))
        progress("training", (step + 1) / STEPS)


class _Adam:
    """Holds the state of torch's Adam function. Its Adam class takes two seconds to import."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self._parameters = parameters
        self._means = [torch.zeros_like(tensor) for tensor in parameters]
        self._squares = [torch.zeros_like(tensor) for tensor in parameters]
        self._steps = [torch.zeros(()) for _ in parameters]

    def step(self, objective: Tensor, rate: float) -> None:
        gradients = list(torch.autograd.grad(objective, self._parameters))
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
