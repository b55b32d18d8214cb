"""Shows the gait, the reason and the risk above the robot, in RViz or Foxglove."""

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from dro_gait.serving.selector import Decision

_GREEN, _AMBER, _RED = (0.0, 0.62, 0.45), (0.9, 0.62, 0.0), (0.84, 0.37, 0.0)
"""From Okabe and Ito's palette, whose colours stay distinct to colour-blind eyes."""
_LIFETIME = Duration(sec=1)
"""Ten ticks, so that the markers of a selector that has died do not stay on the screen."""


class Markers:
    """Publishes three lines of text on `gait_markers`, whenever a viewer listens."""

    def __init__(self, node: Node, frame: str) -> None:
        self._frame = frame
        self._publisher = node.create_publisher(MarkerArray, "gait_markers", 1)

    def show(self, decision: Decision) -> None:
        """Draws a decision: red over the fall limit, amber with no usable terrain, else green."""
        if not self._publisher.get_subscription_count():
            return
        colour = _RED if decision.over_fall_limit else _GREEN if decision.terrain else _AMBER
        chance = decision.fall_chance_high
        risk = "fall chance unknown" if chance is None else f"fall chance up to {chance:.1%}"
        # Each line's text, its height above the frame and the height of its letters, in metres.
        lines = {
            "gait": (decision.gait, 0.85, 0.2),
            "reason": (decision.reason, 0.68, 0.1),
            "risk": (risk, 0.55, 0.1),
        }
        markers = [
            Marker(
                header=Header(frame_id=self._frame),  # With no stamp, the latest transform is used.
                ns=name,
                type=Marker.TEXT_VIEW_FACING,
                text=text,
                pose=Pose(position=Point(z=height)),
                scale=Vector3(x=size / 3, y=size, z=size),
                color=ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=1.0),
                lifetime=_LIFETIME,
                frame_locked=True,
            )
            for name, (text, height, size) in lines.items()
        ]
        self._publisher.publish(MarkerArray(markers=markers))
