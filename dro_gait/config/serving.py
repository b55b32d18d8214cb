"""The settings of the selector: when it switches, and what it tries."""

from collections.abc import Iterator
from dataclasses import dataclass

from dro_gait.config import values
from dro_gait.config.adapt import AdaptSettings
from dro_gait.config.forbid import ForbidSettings
from dro_gait.config.group import setting
from dro_gait.config.recording import RecordingSettings
from dro_gait.config.robot import RobotSettings, gait_names
from dro_gait.config.transitions import ANY, Transition, transitions


@dataclass(frozen=True, kw_only=True)
class SwitchSettings(RobotSettings):
    """The constraints on changing from one gait to another."""

    switch_dwell: float = setting(
        1.0, values.amount, "Least time in a gait, unless to the safe one (s)"
    )
    switch_hysteresis: float = setting(
        0.05, values.share, "Ground past a boundary until a switch (share)"
    )
    switch_transitions: tuple[str, ...] = setting(
        (), transitions, "The switches allowed; if empty, all"
    )

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        ends = [end for text in self.switch_transitions for end in Transition.parse(text)[:2]]
        if ends and not self.gaits:
            yield "`switch.transitions` needs `gaits`, to check its names against"
        yield from self.unlisted("switch.transitions", (end for end in ends if end != ANY))


@dataclass(frozen=True, kw_only=True)
class ExploreSettings(RobotSettings):
    """Which gaits may be tried, and how often."""

    explore_gaits: tuple[str, ...] = setting(
        (), gait_names, "Gaits that may be tried anywhere, even with no policy"
    )
    explore_rate: float | None = setting(
        None, values.share, "Of segments; if unset, 0, or 0.5 with gaits"
    )
    explore_max_cost: float | None = setting(
        None, values.number(), "Worst-case cost that may be tried"
    )
    explore_hold: float = setting(
        5.0, values.amount, "Length of a draw with no outcome or odometry (s)"
    )
    explore_refit_rows: int = setting(
        25, values.count, "New rows after which the trainer refits the falls; 0 draws blindly"
    )

    @property
    def exploration_rate(self) -> float:
        """The share of segments that explore. If unset, a half with listed gaits, else 0."""
        if self.explore_rate is None:
            return 0.5 if self.explore_gaits else 0.0
        return self.explore_rate

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        yield from self.unlisted("explore.gaits", self.explore_gaits)


@dataclass(frozen=True, kw_only=True)
class SelectorSettings(
    SwitchSettings, ExploreSettings, RecordingSettings, ForbidSettings, AdaptSettings
):
    """All that the selector reads. It shares `look_ahead` and its segments with the logger."""
