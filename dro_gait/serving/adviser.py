"""Which gait the ground calls for, before any rule about when a gait may change."""

from collections.abc import Sequence
from dataclasses import replace

from dro_gait.arrays import Floats
from dro_gait.config import spelled_as
from dro_gait.config.forbid import Ban
from dro_gait.config.serving import SelectorSettings
from dro_gait.serving.adaptation import AdaptivePolicy
from dro_gait.serving.adaptive_runner import AdaptiveRunner
from dro_gait.serving.exploration import Explorer
from dro_gait.serving.forbid import Forbidden
from dro_gait.serving.look_ahead import GroundAhead
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.serving.runner import PolicyOutput, PolicyRunner, RulesRunner, Runner


class Adviser:
    """Applies a policy or rules, and `forbid`, to the ground from the feet to the observation."""

    def __init__(self, settings: SelectorSettings, explorer: Explorer) -> None:
        self._settings, self._safe, self._explorer = settings, settings.safe_gait, explorer
        self._forbidden = Forbidden(settings)
        self._ground = GroundAhead(settings.look_ahead)
        self._default_rule: str | None = None
        self.runner = Runner(settings)
        if settings.explore_gaits:
            self._forbidden.check(settings.explore_gaits)

    def adopt(self, source: Policy | Rules | None) -> None:
        """Follows `source` from now on. Raises DroGaitError if it does not fit the settings."""
        settings, default = self._settings, None
        runner = Runner(settings)
        if isinstance(source, Rules):
            runner = RulesRunner(source, settings)
            default = next(rule.gait for rule in source.rows if not rule.conditions)
        elif source:
            adaptive = AdaptivePolicy(source) if settings.adapt_enabled else None
            if adaptive and adaptive.adapts:
                runner = AdaptiveRunner(adaptive, settings)
            else:
                runner = PolicyRunner(source, settings)
        if gaits := list(dict.fromkeys((*runner.gaits, *settings.explore_gaits))):
            Forbidden(settings).check(gaits)
        if isinstance(source, Policy):
            # The policy keeps to its own `forbid`, so no dwell or draw may break that either.
            ours = set(source.gaits) - {self._safe}
            own = [ban for ban in source.settings.forbid if spelled_as(Ban.parse(ban).gait, ours)]
            settings = replace(settings, forbid=tuple(dict.fromkeys((*settings.forbid, *own))))
        self._forbidden = Forbidden(settings)
        self.runner, self._default_rule = runner, None if default == self._safe else default
        self._explorer.start_from(has_policy=source is not None)
        self.revise()

    def revise(self) -> None:
        """Judges the remembered ground again, after anything that it was judged by has changed."""
        self._ground.revise(self._judge)

    def advise(self, observation: Sequence[float], distance: float) -> PolicyOutput:
        """Takes the observation made after `distance` metres, and returns the gait to aim for."""
        self._ground.add(self._judge(observation), distance)
        output = self._ground.combined(self._default_rule)
        if self._forbidden and any(
            self._forbidden.bars(output.gait, piece.observation) for piece in self._ground.outputs
        ):
            return output._replace(gait=self._safe, reason=f"forbidden: {output.gait}")
        return output

    def near_boundary(self, current: str, goal: str) -> bool:
        """Returns whether slightly different ground would keep `current` and not start `goal`."""
        return all(
            piece.gait == current
            or self._favours(current, goal, self.runner.neighbours(piece.observation))
            for piece in reversed(self._ground.outputs)
        )

    def _favours(self, current: str, goal: str, observations: Floats) -> bool:
        if not len(observations):
            return False
        if self._forbidden and self._forbidden.mask([goal], observations).any():
            return True
        return self.runner.chooses(current, observations)

    def _judge(self, observation: Sequence[float]) -> PolicyOutput:
        output = self.runner.advise(observation)
        if self._forbidden:
            output = self._obey_forbid(output)
        if self._explorer.rate:
            candidates = self._explorer.candidates(output) - self.runner.given_up(output)
            output = output._replace(explorable=self._permitted(candidates, observation))
        return output

    def _obey_forbid(self, output: PolicyOutput) -> PolicyOutput:
        """Replaces a forbidden gait by the cheapest allowed one, or else by the safe gait."""
        observation, chances = output.observation, output.fall_chances
        barred = {gait for gait in output.allowed if self._forbidden.bars(gait, observation)}
        if not barred:
            return output
        allowed, limit = output.allowed - barred, self.runner.fall_limit
        over = bool(chances) and all(chances[gait] > limit for gait in allowed)
        if output.gait not in barred:
            return output._replace(allowed=allowed, over_fall_limit=over)
        others = sorted(allowed & output.costs.keys())
        gait = min(others, key=output.costs.__getitem__, default=self._safe)
        reason = f"forbidden: {output.gait}"
        return output._replace(gait=gait, reason=reason, allowed=allowed, over_fall_limit=over)

    def _permitted(self, gaits: frozenset[str], observation: Sequence[float]) -> frozenset[str]:
        if not self._forbidden:
            return gaits
        return frozenset(gait for gait in gaits if not self._forbidden.bars(gait, observation))
