"""The quadruped's build, and the kinematics of its legs. Units are SI; x is forward and z up.

The figures define this made-up robot, which has the size and weight of a small commercial one.
"""

import math
from typing import NamedTuple

TRUNK_MASS = 6.0
TRUNK_SIZE = 0.38, 0.12, 0.10
PART_MASSES = {"hip": 0.5, "thigh": 0.75, "calf": 0.25}
BONE = 0.213
"""The length of a thigh, and of a calf."""
THIGH_OFFSET = 0.095
FOOT_RADIUS = 0.022
STANDING_HEIGHT = 0.28
"""The height of the hips above the centres of the feet."""
MAX_TORQUE = 24.0
ROTOR_INERTIA = 0.005
"""The inertia of a geared motor at its joint. It also keeps joint PD stable at long steps."""
COPPER_LOSS = 0.3
"""The heat that each motor makes, in W per (N m)²."""
IDLE_POWER = 30.0
"""The watts that the computer, the sensors and the motor drivers draw."""


class Leg(NamedTuple):
    """A leg, by its name and the place of its hip on the trunk."""

    name: str
    x: float
    y: float

    @property
    def side(self) -> float:
        """The sign of y on this leg's side: 1 on the left and -1 on the right."""
        return math.copysign(1.0, self.y)


LEGS = (
    Leg("fl", 0.19, 0.047),
    Leg("fr", 0.19, -0.047),
    Leg("rl", -0.19, 0.047),
    Leg("rr", -0.19, -0.047),
)
FOOTHOLDS = [(leg.x, leg.y + leg.side * THIGH_OFFSET) for leg in LEGS]
"""Where the feet of a standing robot are."""
JOINTS = [f"{leg.name}_{part}" for leg in LEGS for part in PART_MASSES]
MASS = TRUNK_MASS + len(LEGS) * sum(PART_MASSES.values())


def reach(x: float, y: float, z: float, side: float) -> tuple[float, float, float]:
    """Returns the hip's roll and the thigh's and calf's pitch for a foot placed from its hip."""
    down = math.sqrt(y * y + z * z - THIGH_OFFSET**2)
    bend = math.acos(min(1.0, math.hypot(x, down) / (2 * BONE)))
    roll = math.atan2(z, y) - math.atan2(-down, side * THIGH_OFFSET)
    return roll, math.atan2(-x, down) + bend, -2 * bend


def bearing(load: float, x: float, y: float, calf_pitch: float) -> tuple[float, float, float]:
    """Returns the torques with which a foot at (x, y) carries `load`, at the calf's pitch."""
    return -load * y, load * x, -load * BONE * math.sin(calf_pitch)
