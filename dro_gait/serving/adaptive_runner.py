"""Serves a policy by what the latest segments have shown, in place of its fixed margin."""

from collections.abc import Mapping, Sequence

from dro_gait.arrays import Floats
from dro_gait.config.serving import SwitchSettings
from dro_gait.serving.adaptation import AdaptivePolicy
from dro_gait.serving.runner import PolicyOutput, PolicyRunner

_RISEN = 2
"""A gait over the fall limit is not explored once its chance of a fall is this many times as high.

The limit alone would end exploration on a small log, where no gait is yet shown to be under it.
"""


class AdaptiveRunner(PolicyRunner):
    """A `PolicyRunner` that asks an `AdaptivePolicy` for as long as its feedback is fresh."""

    def __init__(self, adaptive: AdaptivePolicy, settings: SwitchSettings) -> None:
        super().__init__(adaptive.policy, settings)
        self.adaptive = adaptive
        self.fresh = False
        """Whether the estimate is served. The selector clears this when feedback goes stale."""

    def update(self, terrain: Sequence[float], gait: str, outcomes: Mapping[str, float]) -> bool:
        """Takes a finished segment, and returns whether the estimate could use it."""
        fractions = [terrain[i] for i in self._order[: self._classes]]
        used = self.adaptive.update(fractions, gait, outcomes)
        self.fresh |= used
        return used

    def chooses(self, gait: str, observations: Floats) -> bool:
        """Returns whether `gait` is chosen on any of (rows, columns) observations."""
        if not self.fresh:
            return super().chooses(gait, observations)
        return any(self.advise(row).gait == gait for row in observations.tolist())

    def given_up(self, output: PolicyOutput) -> frozenset[str]:
        """Returns the gaits that adaptation has dropped here, or has found to be much riskier."""
        if output.shift is None or (inputs := self._inputs(output.observation)) is None:
            return frozenset()
        fixed = super()._consult(inputs, output.observation)
        if not fixed:
            return frozenset()
        risen = (
            gait
            for gait, chance in output.fall_chances.items()
            if chance > max(self.fall_limit, _RISEN * fixed.fall_chances.get(gait, 1))
        )
        return (fixed.allowed - output.allowed).union(risen)

    def _consult(self, inputs: Floats, observation: Sequence[float]) -> PolicyOutput | None:
        if not self.fresh:
            return super()._consult(inputs, observation)
        if not (found := self.adaptive.assess(inputs)):
            return None
        allowed = found.allowed if found.gait in found.allowed else found.allowed | {found.gait}
        risk = found.fall_chances_high, found.over_fall_limit, found.shift
        return PolicyOutput(found.gait, "adapted", observation, allowed, found.worst_costs, *risk)
