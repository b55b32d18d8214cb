"""What a policy or a table of rules says of one observation, in the robot's own names and order."""

import itertools
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config.robot import RobotSettings
from dro_gait.config.serving import SwitchSettings
from dro_gait.errors import DroGaitError
from dro_gait.serving.drift import gelbrich, moments
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules

_CACHED_ROWS = 1024
"""A robot stays on similar ground for seconds, and this many rows take under 1 MB."""
_Row = tuple[str, frozenset[str], dict[str, float], dict[str, float], bool]


class PolicyOutput(NamedTuple):
    """The gait that a policy chooses on some ground, and what it knows of the other gaits."""

    gait: str
    reason: str
    observation: Sequence[float]
    """The terrain's fractions, then the context."""
    allowed: frozenset[str] = frozenset()
    """The gaits that may run here while a switch is held back."""
    costs: Mapping[str, float] = {}
    """Each gait's worst-case cost. Empty where there is nothing to go by."""
    fall_chances: Mapping[str, float] = {}
    """The upper limit on each gait's chance of a fall. Empty if the policy has none."""
    over_fall_limit: bool = False
    """Whether no gait is known to be under the fall limit here."""
    shift: float | None = None
    """While adapting, how far tilt on this ground is estimated to have moved from the model."""
    explorable: frozenset[str] = frozenset()
    """The gaits that exploration may draw here, which the selector fills in."""


class Runner:
    """Serves the safe gait everywhere, as the selector does until it has a policy."""

    source: Policy | Rules | None = None
    gaits: tuple[str, ...] = ()
    fall_limit = 1.0

    def __init__(self, settings: SwitchSettings) -> None:
        self._safe, self._classes = settings.safe_gait, len(settings.terrains)
        self._margin = settings.switch_hysteresis
        axes, classes = np.eye(len(settings.observed)), self._classes
        swaps = [a - b for a, b in itertools.permutations(axes[:classes], 2)]
        self._directions = np.array([*swaps, *axes[classes:], *-axes[classes:]])

    def advise(self, observation: Sequence[float]) -> PolicyOutput:
        """Returns the choice for one observation: fractions that sum to 1, then the context."""
        return PolicyOutput(self._safe, "no policy", observation)

    def chooses(self, gait: str, observations: Floats) -> bool:
        """Returns whether `gait` is chosen on any of (rows, columns) observations."""
        return gait == self._safe

    def given_up(self, output: PolicyOutput) -> frozenset[str]:
        """Returns the gaits that adaptation has dropped here, or has found to be much riskier."""
        return frozenset()

    def drift(self, observations: Floats) -> float | None:
        """Returns the distance from the training data to `observations`, if there was training."""
        return None

    def neighbours(self, observation: Sequence[float]) -> Floats:
        """Returns the observations that lie `switch.hysteresis` away, one in each direction."""
        centre, classes = np.array(observation), self._classes
        if not (self._margin and len(self._directions)):
            return np.empty((0, len(centre)))
        reach = self._margin * self._scales(centre)
        # Ground cannot be purer than pure, so there a gait with a narrow niche gets its turn.
        reach[:classes] = min(self._margin, 1 - centre[:classes].max())
        probes: Floats = centre + reach * self._directions
        ground = probes[:, :classes].clip(min=0)
        probes[:, :classes] = ground / ground.sum(1, keepdims=True)
        return probes

    def _scales(self, observation: Floats) -> Floats:
        """Returns the size of each context, of which the hysteresis is a share."""
        return abs(observation)


class RulesRunner(Runner):
    """Serves a table of rules, which knows nothing of costs and rules no gait out."""

    source: Rules

    def __init__(self, rules: Rules, settings: SwitchSettings) -> None:
        super().__init__(settings)
        if foreign := [g for g in rules.gaits if settings.gaits and g not in settings.gaits]:
            raise DroGaitError(f"the rules choose {', '.join(foreign)}: add them to `gaits`")
        if not settings.gaits and settings.safe_gait not in rules.gaits:
            raise _unknown_safe_gait(settings, "rules'", rules.gaits)
        self.source, self.gaits = rules, rules.gaits
        self._allowed = frozenset(settings.gaits or rules.gaits)

    def advise(self, observation: Sequence[float]) -> PolicyOutput:
        """Returns the gait of the first rule that holds."""
        return PolicyOutput(self.source.gait(observation), "rules", observation, self._allowed)

    def chooses(self, gait: str, observations: Floats) -> bool:
        """Returns whether `gait` is chosen on any of (rows, columns) observations."""
        return gait in self.gaits and self.gaits.index(gait) in self.source.choose(observations)


class PolicyRunner(Runner):
    """Serves a trained policy, whose classes and context may be in another order than ours."""

    source: Policy

    def __init__(self, policy: Policy, settings: SwitchSettings) -> None:
        super().__init__(settings)
        check_fit(policy, settings)
        self.source, self.gaits = policy, policy.gaits
        self._order = column_order(policy, settings)
        self.fall_limit = policy.settings.max_fall_rate
        # Not a method, whose cycle would keep a replaced policy in memory until a full collection.
        self._row = lru_cache(_CACHED_ROWS)(partial(_read_row, policy))
        self._spans = np.zeros(len(settings.observed))
        self._spans[self._order[self._classes :]] = np.diff(policy.ranges.ends, axis=0)[0]

    def advise(self, observation: Sequence[float]) -> PolicyOutput:
        """Returns the policy's gait, or the safe one where the ground is far from the data."""
        if (inputs := self._inputs(observation)) is None:
            return self._blind("context out of range", observation)
        return self._consult(inputs, observation) or self._blind("unfamiliar terrain", observation)

    def _inputs(self, observation: Sequence[float]) -> Floats | None:
        """Returns the observation as the policy takes it, or None if a context is out of range."""
        inputs, ranges = np.array([observation[i] for i in self._order]), self.source.ranges
        if len(inputs) == self._classes:
            return inputs
        scaled = ranges.scale(inputs)
        return scaled if ranges.cover(scaled) else None

    def _consult(self, inputs: Floats, observation: Sequence[float]) -> PolicyOutput | None:
        point, choice = self.source.lookup(inputs)
        row = self._row(int(point), int(choice))
        return PolicyOutput(row[0], "policy", observation, *row[1:]) if row else None

    def _blind(self, reason: str, observation: Sequence[float]) -> PolicyOutput:
        knows_falls = self.source.fall_chances_high is not None
        return PolicyOutput(self._safe, reason, observation, over_fall_limit=knows_falls)

    def chooses(self, gait: str, observations: Floats) -> bool:
        """Returns whether `gait` is chosen on any of (rows, columns) observations."""
        policy = self.source
        inputs = policy.ranges.scale(observations[:, self._order])
        points, choices = policy.lookup(inputs)
        familiar = policy.familiar[points] & policy.ranges.cover(inputs)
        chosen = gait in self.gaits and self.gaits.index(gait) in choices[familiar]
        return chosen or (gait == self._safe and not familiar.all())

    def drift(self, observations: Floats) -> float:
        """Returns a lower bound on the distance from the training data to `observations`."""
        inputs = self.source.ranges.scale(observations[:, self._order])
        return gelbrich(self.source.moments, moments(inputs))

    def _scales(self, observation: Floats) -> Floats:
        return self._spans


def _read_row(policy: Policy, point: int, choice: int) -> _Row | None:
    """Returns one row of the policy's tables by gait, or None if the point is unfamiliar."""
    gaits = policy.gaits
    if not policy.familiar[point]:
        return None
    # A baseline's gait may be chosen where the network could not choose it.
    allowed = frozenset([gaits[choice], *itertools.compress(gaits, policy.allowed[point])])
    costs = dict(zip(gaits, policy.worst_costs[point].tolist(), strict=True))
    chances = {}
    if policy.fall_chances_high is not None:
        chances = dict(zip(gaits, policy.fall_chances_high[point].tolist(), strict=True))
    over = min(chances.values(), default=0) > policy.settings.max_fall_rate
    return gaits[choice], allowed, costs, chances, over


def column_order(policy: Policy, settings: RobotSettings) -> list[int]:
    """Returns where each of the policy's inputs is in an observation, or raises DroGaitError."""
    if set(policy.terrains) != set(settings.terrains):
        raise DroGaitError(
            f"the policy has the classes {', '.join(policy.terrains)}, "
            f"not {', '.join(settings.terrains)}: set `terrains`"
        )
    if lacking := [name for name in policy.settings.context if name not in settings.context]:
        raise DroGaitError(f"the policy depends on {', '.join(lacking)}: add that to `context`")
    return [settings.observed.index(name) for name in policy.settings.observed]


def check_fit(policy: Policy, settings: RobotSettings) -> None:
    """Raises DroGaitError unless the policy's classes, context and gaits suit this robot."""
    column_order(policy, settings)
    known = settings.gaits or policy.gaits
    if settings.safe_gait not in known:
        raise _unknown_safe_gait(settings, "policy's", known)
    if foreign := [gait for gait in policy.gaits if gait not in known]:
        raise DroGaitError(f"the policy chooses {', '.join(foreign)}: add them to `gaits`")


def _unknown_safe_gait(settings: RobotSettings, whose: str, gaits: Sequence[str]) -> DroGaitError:
    return DroGaitError(
        f"the safe gait {settings.safe_gait!r} is not among the {whose} gaits "
        f"({', '.join(gaits)}): set `safe_gait`, or list the robot's `gaits`"
    )
