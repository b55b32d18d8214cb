"""The served policy file, and the versions kept beside it."""

from pathlib import Path

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.files import move_durably, write_durably
from dro_gait.serving.policy import Policy
from dro_gait.serving.runner import check_fit


class PolicyStore:
    """At every moment, a power loss included, `served` is one whole policy."""

    def __init__(self, served: Path, settings: Settings) -> None:
        self.served = served
        self.candidate = served.with_suffix(".candidate.npz")
        self.previous = served.with_suffix(".previous.npz")
        self.withdrawn = served.with_suffix(".withdrawn.npz")
        self._hold = served.with_suffix(".rolled_back")
        self._settings = settings

    @property
    def rolled_back(self) -> bool:
        """From a rollback until the next promotion, whatever restarts come between."""
        return self._hold.exists()

    def promote(self) -> Policy:
        if not self.candidate.exists():
            raise DroGaitError(f"there is no candidate at {self.candidate}: train first")
        policy = self._serve(self.candidate, keep_as=self.previous)
        self._hold.unlink(missing_ok=True)
        return policy

    def rollback(self) -> Policy:
        if not self.previous.exists():
            raise DroGaitError(f"there is no earlier policy at {self.previous} to go back to")
        write_durably(self._hold, b"")
        return self._serve(self.previous, keep_as=self.withdrawn)

    def _serve(self, source: Path, keep_as: Path) -> Policy:
        policy = Policy.load(source)
        check_fit(policy, self._settings)
        # Retraining on the same data must not push the last different policy out of reach.
        if self.served.exists() and (old := self.served.read_bytes()) != source.read_bytes():
            write_durably(keep_as, old)
        move_durably(source, self.served)
        return policy
