"""The settings that only the nodes read."""

from dataclasses import dataclass

from dro_gait.config import values
from dro_gait.config.group import setting
from dro_gait.config.speed import SpeedSettings


@dataclass(frozen=True, kw_only=True)
class NodeSettings(SpeedSettings):
    """The nodes' files, and what they do without being asked."""

    policy: str = setting("", values.text, "Policy, rules or `example`; if empty, under $ROS_HOME")
    dataset: str = setting("", values.text, "Dataset file; if empty, under $ROS_HOME")
    autostart: bool = setting(True, values.switch, "Activate without a lifecycle manager")
    shadow: bool = setting(False, values.switch, "Publish decisions, and command nothing")
    marker_frame: str = setting("base_link", values.name, "Frame above which markers are drawn")
    train_after_rows: int = setting(0, values.count, "Train after this many new rows; 0 is never")
    auto_promote: bool = setting(False, values.switch, "Promote what is no worse on held-out runs")
