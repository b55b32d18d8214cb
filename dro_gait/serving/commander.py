"""Getting a robot to switch gait: when to send, when to try again and when to give up."""

import math
from typing import NamedTuple

from dro_gait.config import Settings


class Attempt(NamedTuple):
    gait: str
    previous: str
    """The gait that the robot is taken to run."""


class Commander:
    """A state machine that is handed the time. One attempt is under way at most."""

    def __init__(self, settings: Settings) -> None:
        self.wanted = self._safe = self._previous = settings.safe_gait
        self.refusal = ""
        """Why the last attempt failed, if it did."""
        self._timeout, self._attempts = settings.command_timeout, 1 + settings.command_retries
        self._accepted: str | None = None
        self._actual: str | None = None
        self._pending: Attempt | None = None
        self.start_over()

    @property
    def running(self) -> bool:
        """Whether the robot runs the wanted gait. Its own word counts for most."""
        return self.wanted == (self._actual or self._accepted) and not (self._owed or self._pending)

    def start_over(self) -> None:
        self._owed, self._left, self._deadline = True, self._attempts, -math.inf

    def want(self, gait: str, now: float) -> None:
        if gait != self.wanted:
            self.wanted, self._owed, self._left = gait, True, self._attempts
            if gait == self._safe or not self._pending:
                self._deadline = now

    def hear_actual(self, gait: str) -> None:
        if gait != self._actual:
            self._actual = self._previous = gait
        if self.running:
            self._left = self._attempts

    def next_attempt(self, now: float) -> Attempt | None:
        """What to send now. The caller then calls `answer`, unless no answer comes."""
        if now < self._deadline:
            return None
        if self._pending:
            # It may yet have happened, so whatever follows has to undo it.
            if self._pending.gait != self.wanted:
                self._previous = self._pending.gait
            self._accepted, self._pending, self.refusal = None, None, "no answer"
        if self.running or not self._left:
            return None
        previous = self._previous if self._owed else self._actual or self._previous
        self._owed, self._left, self._deadline = False, self._left - 1, now + self._timeout
        self._pending = Attempt(self.wanted, previous)
        return self._pending

    def answer(self, attempt: Attempt, refusal: str = "") -> None:
        if attempt is self._pending:
            self._pending, self.refusal = None, refusal
            if not refusal:
                self._accepted = self._previous = attempt.gait
            if self._owed:
                self._deadline = -math.inf

    def gave_up(self, now: float) -> bool:
        return not (self.running or self._left or self._pending) and now >= self._deadline
