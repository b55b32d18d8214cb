"""Keeps a selector on the latest usable version of its policy or rules file."""

from pathlib import Path
from typing import Any

from dro_gait.config import Settings
from dro_gait.errors import EXPECTED, DroGaitError, describe
from dro_gait.files import full_path, policy_path
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.serving.selector import Selector
from dro_gait.serving.store import PolicyStore
from dro_gait.storage.tables.rules import names_rules, read_rules


def fall_model_path(namespace: str) -> Path:
    """Returns the file through which the trainer tells the selector what is safe to explore."""
    return policy_path("", namespace).with_name("exploration.npz")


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
    """Gives a selector its policy, and each later version that is whole and fits the settings.

    Until there is a policy, and after the first one is rolled back, it gives the `baseline` rules.
    """

    def __init__(self, settings: Settings, namespace: str, selector: Selector, log: Any) -> None:
        """Loads the policy. One that does not fit is an error, as is a named one that is bad."""
        self._settings, self._selector, self._log = settings, selector, log
        self.path = policy_path(settings.policy, namespace)
        """The file that is served, or would be if it existed."""
        self.refusal = ""
        """Why the file as it now stands is not served."""
        self._policy, self._store = FileWatcher(self.path), PolicyStore(self.path, settings)
        self._baseline = FileWatcher(full_path(settings.baseline)) if settings.baseline else None
        self._on_baseline = False
        self._fall_model = FileWatcher(fall_model_path(namespace))
        self._careful = bool(settings.exploration_rate and settings.explore_refit_rows)
        self.refits = 0
        """How many versions of the model that guides exploration have been adopted."""
        self._poll_fall_model()
        if self._policy.changed():
            try:
                policy = self._read(self.path)
            except EXPECTED as error:
                if settings.policy:
                    raise
                self._serve_baseline()
                self._refuse(error)
            else:
                self._serve(policy, self.path)
        elif settings.policy and not self._store.rolled_back:
            raise DroGaitError(f"there is no policy at {self.path}: train one, or unset `policy`")
        else:
            self._serve_baseline()

    def poll(self) -> bool:
        """Adopts or refuses whatever has changed on disk, and returns whether that did anything."""
        before = self._selector.policy, self.refusal, self.refits
        self._poll_fall_model()
        policy = self._policy
        try:
            if policy.changed():
                if not policy.exists and self._store.rolled_back:
                    self._selector.adopt(None)
                    self._serve_baseline()
                else:
                    self._serve(self._read(policy.path), policy.path)
                    self._on_baseline = False
            elif self._on_baseline and self._baseline and self._baseline.changed():
                self._serve_baseline()
        except EXPECTED as error:
            self._refuse(error)
        return (self._selector.policy, self.refusal, self.refits) != before

    def _poll_fall_model(self) -> None:
        if self._careful and self._fall_model.changed() and self._fall_model.exists:
            try:
                self._selector.heed(Policy.load(self._fall_model.path))
                self.refits += 1
            except EXPECTED as error:
                self._log.error(f"Exploration ignores {self._fall_model.path}: {describe(error)}")

    def _serve_baseline(self) -> None:
        self._on_baseline, self.refusal = True, ""
        if baseline := self._baseline:
            baseline.changed()
            self._serve(read_rules(baseline.path, self._settings), baseline.path)
        else:
            safe = self._settings.safe_gait
            self._log.warning(f"No policy yet at {self.path}: serving the safe gait, {safe}")

    def _read(self, path: Path) -> Policy | Rules:
        return read_rules(path, self._settings) if names_rules(path) else Policy.load(path)

    def _serve(self, policy: Policy | Rules, path: Path) -> None:
        self._selector.adopt(policy)
        self.path, self.refusal = path, ""
        self._log.info(f"Serving policy {policy.id} from {path}")

    def _refuse(self, error: BaseException) -> None:
        policy = self._selector.policy
        kept = f"policy {policy.id}" if policy else "the safe gait"
        self.refusal = f"Keeping {kept}: {describe(error)}"
        self._log.error(self.refusal)
