"""The quadruped's build, and the kinematics of its legs. Units are SI; x is forward and z up."""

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
"""Of the hips above the centres of the feet."""
MAX_TORQUE = 24.0
ROTOR_INERTIA = 0.005
"""Of a geared motor, as its joint feels it. It also keeps joint PD stable at long steps."""
COPPER_LOSS = 0.3
"""W per (N m)², for each motor."""
IDLE_POWER = 30.0
"""Of the computer, the sensors and the motor drivers."""


class Leg(NamedTuple):
    name: str
    x: float
    y: float

    @property
    def side(self) -> float:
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
    """The hip's roll, and the thigh's and the calf's pitch, for a foot there from its hip."""
    down = math.sqrt(y * y + z * z - THIGH_OFFSET**2)
    bend = math.acos(min(1.0, math.hypot(x, down) / (2 * BONE)))
    roll = math.atan2(z, y) - math.atan2(-down, side * THIGH_OFFSET)
    return roll, math.atan2(-x, down) + bend, -2 * bend


def bearing(load: float, x: float, y: float, shank: float) -> tuple[float, float, float]:
    """The torques with which a foot at (x, y) carries `load`. `shank` is the calf's pitch."""
    return -load * y, load * x, -load * BONE * math.sin(shank)
