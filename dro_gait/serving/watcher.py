"""Keeps a selector on the latest usable version of a policy file."""

from pathlib import Path

from dro_gait.errors import DroGaitError, describe
from dro_gait.serving.policy import Policy
from dro_gait.serving.selector import Selector


class PolicyWatcher:
    def __init__(self, path: Path, named: bool, selector: Selector) -> None:
        """At the start, a policy that does not fit is an error, as is a named one that is bad."""
        self.path, self._selector = path, selector
        self.refusal = ""
        """Why the file as it now stands is not served."""
        self._version = self._file_version()
        if not self._version:
            if named:
                raise DroGaitError(f"there is no policy at {path}: train one, or unset `policy`")
            return
        try:
            policy = Policy.load(path)
        except (DroGaitError, OSError) as error:
            if named:
                raise
            self._refuse(error)
        else:
            selector.adopt(policy)

    def poll(self) -> bool:
        """Whether the file has changed, and so has been adopted or refused."""
        if (version := self._file_version()) == self._version:
            return False
        self._version, self.refusal = version, ""
        try:
            self._selector.adopt(Policy.load(self.path))
        except (DroGaitError, OSError) as error:
            self._refuse(error)
        return True

    def _refuse(self, error: DroGaitError | OSError) -> None:
        policy = self._selector.policy
        kept = f"policy {policy.id}" if policy else "the safe gait"
        self.refusal = f"Keeping {kept}: {describe(error)}"

    def _file_version(self) -> tuple[int, ...] | None:
        try:
            found = self.path.stat()
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_ctime_ns
