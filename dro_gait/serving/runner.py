"""What a policy says of one observation, in the names and the order that the robot uses."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.serving.drift import gelbrich, moments
from dro_gait.serving.policy import Policy


class PolicyOutput(NamedTuple):
    gait: str
    reason: str
    point: int | None = None
    """The row of the policy's tables. None where it has nothing to go by."""
    inputs: Floats | None = None


class PolicyRunner:
    def __init__(self, policy: Policy, settings: Settings) -> None:
        check_fit(policy, settings)
        self.policy, self._safe = policy, settings.safe_gait
        self._numbers = {gait: number for number, gait in enumerate(policy.gaits)}
        self._order = [settings.observed.index(name) for name in policy.settings.observed]
        self._classes = classes = len(policy.terrains)
        axes = np.eye(len(self._order))
        swaps = [a - b for a, b in itertools.permutations(axes[:classes], 2)]
        self._margin = settings.switch_hysteresis
        self._probes = np.array([*swaps, *axes[classes:], *-axes[classes:]])

    def advise(self, observation: Sequence[float]) -> PolicyOutput:
        policy = self.policy
        inputs = policy.ranges.scale(np.array([observation[i] for i in self._order]))
        if len(inputs) > self._classes and not policy.ranges.cover(inputs):
            return PolicyOutput(self._safe, "context out of range")
        point, choice = policy.lookup(inputs)
        if not policy.familiar[point]:
            return PolicyOutput(self._safe, "unfamiliar terrain")
        return PolicyOutput(policy.gaits[choice], "policy", int(point), inputs)

    def allows(self, output: PolicyOutput, gait: str) -> bool:
        if output.point is None or gait not in self._numbers:
            return False
        return bool(self.policy.allowed[output.point, self._numbers[gait]])

    def worst_cost(self, output: PolicyOutput, gait: str) -> float | None:
        if output.point is None or gait not in self._numbers:
            return None
        return self.policy.worst_costs.item(output.point, self._numbers[gait])

    def borders_on(self, output: PolicyOutput, gait: str) -> bool:
        """Whether `gait` would be served if a little of the ground were of another class."""
        if output.inputs is None or not self._margin:
            return False
        # Ground cannot be purer than pure, so there a gait with a narrow niche gets its turn.
        reach = np.full(len(output.inputs), self._margin)
        reach[: self._classes] = min(self._margin, 1 - output.inputs[: self._classes].max())
        probes = output.inputs + reach * self._probes
        ground = probes[:, : self._classes].clip(min=0)
        probes[:, : self._classes] = ground / ground.sum(1, keepdims=True)
        points, choices = self.policy.lookup(probes)
        familiar = self.policy.familiar[points] & self.policy.ranges.cover(probes)
        chosen = familiar & (choices == self._numbers.get(gait, -1))
        return bool(chosen.any() or (gait == self._safe and not familiar.all()))

    def drift(self, observations: Floats) -> float:
        inputs = self.policy.ranges.scale(observations[:, self._order])
        return gelbrich(self.policy.moments, moments(inputs))


def check_fit(policy: Policy, settings: Settings) -> None:
    if set(policy.terrains) != set(settings.terrains):
        raise DroGaitError(
            f"the policy has the classes {', '.join(policy.terrains)}, "
            f"not {', '.join(settings.terrains)}: set `terrains`"
        )
    if lacking := [name for name in policy.settings.context if name not in settings.context]:
        raise DroGaitError(f"the policy depends on {', '.join(lacking)}: add that to `context`")
    known = settings.gaits or policy.gaits
    if settings.safe_gait not in known:
        raise DroGaitError(
            f"the safe gait {settings.safe_gait!r} is not among the policy's gaits "
            f"({', '.join(known)}): set `safe_gait`, or list the robot's `gaits`"
        )
    if foreign := [gait for gait in policy.gaits if gait not in known]:
        raise DroGaitError(f"the policy chooses {', '.join(foreign)}: add them to `gaits`")
