"""Getting a robot to switch gait: when to send, when to try again and when to give up."""

import math
from dataclasses import dataclass

from dro_gait.config.command import CommandSettings


@dataclass(frozen=True, eq=False)
class Attempt:
    """One try at a switch. Two tries at one gait differ, so that a late answer is told apart."""

    gait: str


class Commander:
    """A state machine that gets the robot into the wanted gait, one attempt at a time.

    It assumes nothing of the gait that runs at the start, or after an attempt that failed.
    """

    def __init__(self, settings: CommandSettings) -> None:
        self.wanted = self._safe = settings.safe_gait
        self.refusal = ""
        """Why the last attempt failed, if it did."""
        self.pending: Attempt | None = None
        """The attempt that awaits its answer."""
        self._timeout, self._attempts = settings.command_timeout, 1 + settings.command_retries
        self._accepted: str | None = None
        self._actual: str | None = None
        self.start_over()

    @property
    def running(self) -> bool:
        """Whether the robot runs the wanted gait. Its own word on `gait_actual` counts for most."""
        return self.wanted == (self._actual or self._accepted) and not (self._owed or self.pending)

    def start_over(self) -> None:
        """Sends the wanted gait again, as the robot may have been given another."""
        self._owed, self._left, self._deadline = True, self._attempts, -math.inf

    def want(self, gait: str, now: float) -> None:
        """Sets the gait to reach. Only the safe gait overtakes an attempt that is under way."""
        if gait != self.wanted:
            self.wanted, self._owed, self._left = gait, True, self._attempts
            if gait == self._safe or not self.pending:
                self._deadline = now

    def hear_actual(self, gait: str) -> None:
        """Takes the gait that the robot says it runs."""
        self._actual = gait
        if self.running:
            self._left = self._attempts

    def next_attempt(self, now: float) -> Attempt | None:
        """Returns what to send now. The caller then calls `answer`, unless no answer comes."""
        if now < self._deadline:
            return None
        if self.pending:
            self._accepted, self.pending, self.refusal = None, None, "no answer"
        # There is nothing to fall back on from the safe gait, so it is sent until it is accepted.
        insists = self.wanted == self._safe and self._accepted != self._safe
        if self.running or not (self._left or insists):
            return None
        self._owed, self._left, self._deadline = False, max(0, self._left - 1), now + self._timeout
        self.pending = Attempt(self.wanted)
        return self.pending

    def answer(self, attempt: Attempt, refusal: str = "") -> None:
        """Takes the robot's answer. A refusal may leave it with no gait, so it is not retried."""
        if attempt is not self.pending:
            return
        self.pending, self.refusal = None, refusal
        self._accepted = None if refusal else attempt.gait
        if refusal and attempt.gait != self._safe:
            self._left, self._deadline = self._left if self._owed else 0, -math.inf
        elif self._owed:
            self._deadline = -math.inf

    def gave_up(self, now: float) -> bool:
        """Returns whether the robot refused the wanted gait, or every attempt has failed."""
        if self.running or self._left:
            return False
        if self.wanted == self._safe and self.refusal:
            return True
        return not self.pending and now >= self._deadline
