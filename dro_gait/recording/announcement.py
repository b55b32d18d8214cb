"""The message by which a logger tells a bag which run it is, and how it was measured."""

import json
from typing import Any, NamedTuple

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError

ANNOUNCEMENT = "run"
_MEASURING = (
    *("robot", "mass", "source", "topics", "terrain_source", "terrain_timeout", "labels"),
    *("look_ahead", "imu_up", "transition_time", "stuck_time", "stuck_without_cmd_vel"),
    *("energy", "tilt", "joints", "gait_actual"),
)


class Announcement(NamedTuple):
    """A run's id, and the parameters that decide how its rows are measured."""

    run: str
    parameters: dict[str, Any]

    @classmethod
    def of(cls, run: str, settings: Settings) -> "Announcement":
        """Returns the announcement of a run with these settings."""
        shown = (*_MEASURING, "terrains")
        return cls(run, {k: v for k, v in settings.parameters().items() if _group(k) in shown})

    @classmethod
    def parse(cls, text: str) -> "Announcement | None":
        """Reads a message's text. Someone else's message on a topic of this name gives None."""
        try:
            content = json.loads(text)
            return cls(str(content["dro_gait_run"]), dict(content["settings"]))
        except (ValueError, LookupError, TypeError, RecursionError):
            return None

    def text(self) -> str:
        """Returns the text of the message."""
        return json.dumps({"dro_gait_run": self.run, "settings": self.parameters})

    def fill_in(self, settings: Settings) -> Settings:
        """Returns `settings` with the logger's values wherever the user has left the default."""
        classes = tuple(self.parameters.get("terrains", settings.terrains))
        if classes != settings.terrains:
            raise DroGaitError(
                f"it was logged with other classes: set `terrains` to {list(classes)}"
            )
        given, defaults = settings.parameters(), Settings().parameters()
        logged = {key: value for key, value in self.parameters.items() if _group(key) in _MEASURING}
        chosen = {k: v for k, v in given.items() if k not in logged or v != defaults.get(k)}
        return Settings.parse(logged | chosen)


def _group(key: str) -> str:
    return key.partition(".")[0]
