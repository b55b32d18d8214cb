"""The operator's choice of gait, kept on disk so that a restart does not release it."""

import json
from pathlib import Path

from dro_gait.files import write_durably

_REMEMBERED = 64
_UNREADABLE = "?"
"""No gait's name, so that a damaged file gives the safe gait and not a release."""


class Override:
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
        """False for a message handled before, which a latched publisher repeats to a new reader."""
        if sent in self._handled:
            return False
        self.gait = gait.strip()[:100]
        if sent:
            self._handled = [*self._handled[-_REMEMBERED:], sent]
        return True

    def save(self) -> None:
        write_durably(self.path, json.dumps({"gait": self.gait, "handled": self._handled}).encode())
