"""Keeps a selector on the latest usable version of its policy or rules file."""

from pathlib import Path
from typing import Any

from dro_gait.config import Settings
from dro_gait.errors import EXPECTED, DroGaitError, describe
from dro_gait.files import policy_path
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.serving.selector import Selector
from dro_gait.storage.tables.rules import read_rules


class FileWatcher:
    """Notices when a file is written, replaced or removed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._version: tuple[int, ...] | None = None

    @property
    def exists(self) -> bool:
        """Whether the file existed at the last `changed`."""
        return self._version is not None

    def changed(self) -> bool:
        """Returns whether the file differs from what the last call found, at first no file."""
        before = self._version
        try:
            found = self.path.stat()
            self._version = found.st_ino, found.st_size, found.st_ctime_ns
        except OSError:
            self._version = None
        return self._version != before


class PolicyFiles:
    """Gives a selector its policy, and each later version that is whole and fits the settings."""

    def __init__(self, settings: Settings, namespace: str, selector: Selector, log: Any) -> None:
        """Loads the policy. One that does not fit is an error, as is a named one that is bad."""
        self._settings, self._selector, self._log = settings, selector, log
        self.path = policy_path(settings.policy, namespace)
        self.refusal = ""
        """Why the file as it now stands is not served."""
        self._policy = FileWatcher(self.path)
        if not self._policy.changed():
            if settings.policy:
                raise DroGaitError(
                    f"there is no policy at {self.path}: train one, or unset `policy`"
                )
            safe = settings.safe_gait
            log.warning(f"No policy yet at {self.path}: serving the safe gait, {safe}")
            return
        try:
            policy = self._read(self.path)
        except EXPECTED as error:
            if settings.policy:
                raise
            self._refuse(error)
        else:
            self._serve(policy, self.path)

    def poll(self) -> None:
        """Adopts or refuses whatever has changed on disk."""
        if self._policy.changed():
            try:
                self._serve(self._read(self.path), self.path)
            except EXPECTED as error:
                self._refuse(error)

    def _read(self, path: Path) -> Policy | Rules:
        if path.suffix.lower() == ".csv":
            return read_rules(path, self._settings)
        return Policy.load(path)

    def _serve(self, policy: Policy | Rules, path: Path) -> None:
        self._selector.adopt(policy)
        self.refusal = ""
        self._log.info(f"Serving policy {policy.id} from {path}")

    def _refuse(self, error: BaseException) -> None:
        policy = self._selector.policy
        kept = f"policy {policy.id}" if policy else "the safe gait"
        self.refusal = f"Keeping {kept}: {describe(error)}"
        self._log.error(self.refusal)
