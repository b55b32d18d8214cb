"""The served policy file, and the versions kept beside it."""

from pathlib import Path

from dro_gait.config.robot import RobotSettings
from dro_gait.errors import DroGaitError
from dro_gait.files import move_durably, write_durably
from dro_gait.serving.policy import Policy
from dro_gait.serving.runner import check_fit


class PolicyStore:
    """Promotes and rolls back. At every moment, a power loss included, `served` is never a part."""

    def __init__(self, served: Path, settings: RobotSettings) -> None:
        self.served = served
        self.candidate = served.with_suffix(".candidate.npz")
        self.previous = served.with_suffix(".previous.npz")
        """The policy before the last promotion. An empty file says that there was none."""
        self.withdrawn = served.with_suffix(".withdrawn.npz")
        self._hold = served.with_suffix(".rolled_back")
        self._settings = settings

    @property
    def rolled_back(self) -> bool:
        """Whether there has been a rollback since the last promotion, whatever restarts came."""
        return self._hold.exists()

    def checked_candidate(self) -> Policy:
        """Returns the candidate. Raises DroGaitError if there is none, or it does not fit."""
        if not self.candidate.exists():
            raise DroGaitError(f"there is no candidate at {self.candidate}: train first")
        return self._checked(self.candidate)

    def promote(self) -> Policy:
        """Serves the candidate, keeps what it replaces, and returns it."""
        policy = self.checked_candidate()
        if not self.served.exists():
            write_durably(self.previous, b"")
        self._serve(self.candidate, keep_as=self.previous)
        self._hold.unlink(missing_ok=True)
        return policy

    def rollback(self) -> Policy | None:
        """Undoes the last promotion, and returns the policy now served, or None after the first."""
        if not self.previous.exists():
            raise DroGaitError(f"there is no earlier policy at {self.previous} to go back to")
        policy = self._checked(self.previous) if self.previous.stat().st_size else None
        write_durably(self._hold, b"")
        if policy:
            self._serve(self.previous, keep_as=self.withdrawn)
        else:
            move_durably(self.served, self.withdrawn)
            self.previous.unlink()
        return policy

    def _checked(self, path: Path) -> Policy:
        check_fit(policy := Policy.load(path), self._settings)
        return policy

    def _serve(self, source: Path, keep_as: Path) -> None:
        # Retraining on the same data must not push the last different policy out of reach.
        if self.served.exists() and (old := self.served.read_bytes()) != source.read_bytes():
            write_durably(keep_as, old)
        move_durably(source, self.served)
