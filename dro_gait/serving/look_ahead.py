"""The ground between the robot's feet and its latest observation, and one gait for all of it."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from dro_gait.serving.runner import PolicyOutput

LOOK_AHEAD = "look-ahead"
"""The reason of a decision that follows ground seen earlier, and not the latest observation."""
_PIECES = 10
"""The ground is kept in this many pieces: a metre's are as long as the odometer's chords."""


class GroundAhead:
    """Remembers each observation until the feet have passed the ground that it showed."""

    def __init__(self, look_ahead: float) -> None:
        self._look_ahead = look_ahead
        self._starts: deque[float] = deque()
        self.outputs: deque[PolicyOutput] = deque()
        """What the policy says of each piece, from the feet to the latest observation."""

    def add(self, output: PolicyOutput, distance: float) -> None:
        """Takes the observation made when the robot had walked `distance` metres."""
        starts, outputs = self._starts, self.outputs
        if starts and distance - starts[-1] < self._look_ahead / _PIECES:
            outputs[-1] = output  # A newer look at the same ground.
        else:
            starts.append(distance)
            outputs.append(output)
        while len(starts) > 1 and starts[1] + self._look_ahead <= distance:
            starts.popleft()
            outputs.popleft()

    def revise(self, advise: Callable[[Sequence[float]], PolicyOutput]) -> None:
        """Judges every piece again, after the policy or what it has learned has changed."""
        self.outputs = deque(advise(output.observation) for output in self.outputs)

    def combined(self, default_rule: str | None = None) -> PolicyOutput:
        """Returns the latest output, with a gait and allowances that hold on every piece.

        `default_rule` is the gait of a rule table's last row, which gives way to any other row.
        """
        outputs, latest = self.outputs, self.outputs[-1]
        if len(outputs) == 1:
            return latest
        allowed = latest.allowed.intersection(*[output.allowed for output in outputs])
        explorable = latest.explorable.intersection(*[output.explorable for output in outputs])
        gait = latest.gait
        if any(output.gait != gait for output in outputs):
            gait = self._compromise(allowed, default_rule)
        reason = latest.reason if gait == latest.gait else LOOK_AHEAD
        risk = latest.fall_chances, any(o.over_fall_limit for o in outputs), latest.shift
        return PolicyOutput(
            gait, reason, latest.observation, allowed, latest.costs, *risk, explorable
        )

    def _compromise(self, allowed: frozenset[str], default_rule: str | None) -> str:
        outputs = self.outputs
        # A piece that allows nothing is unfamiliar, and its gait is the safe one.
        if unfamiliar := next((output for output in outputs if not output.allowed), None):
            return unfamiliar.gait
        if allowed and outputs[0].costs:
            return min(sorted(allowed), key=self._largest_regret)
        # With no gait for all of it, or no costs to compare, the ground under the feet decides.
        return next(output.gait for output in outputs if output.gait != default_rule)

    def _largest_regret(self, gait: str) -> float:
        """Returns the most that `gait` costs over a piece's own gait.

        A mean would leave a climbing gait while the last steps are still to come.
        """
        return max(o.costs[gait] - o.costs.get(o.gait, math.inf) for o in self.outputs)
