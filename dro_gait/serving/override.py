"""The operator's choice of gait, kept on disk so that a restart does not release it."""

import json
from pathlib import Path

from dro_gait.files import write_durably

_REMEMBERED = 64
"""The messages that are remembered. A latched publisher repeats up to its depth, often 10."""
_UNREADABLE = "?"
"""No gait's name, so that a damaged file gives the safe gait and not a release."""


class Override:
    """The override that stands, and the messages that have already been handled."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.gait = ""
        self._handled: list[int] = []
        try:
            stored = json.loads(path.read_text())
            self.gait, self._handled = str(stored["gait"]), list(stored["handled"])
        except FileNotFoundError:
            pass
        except (OSError, ValueError, LookupError, TypeError):
            self.gait = _UNREADABLE

    def accept(self, gait: str, sent: int | None) -> bool:
        """Takes a message, and returns False if it is one that a latched publisher repeats."""
        if sent in self._handled:
            return False
        self.gait = gait.strip()[:100]
        if sent:
            self._handled = [*self._handled[-_REMEMBERED:], sent]
        return True

    def save(self) -> None:
        """Writes the override to its file, durably."""
        write_durably(self.path, json.dumps({"gait": self.gait, "handled": self._handled}).encode())
