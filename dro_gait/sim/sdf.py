"""A course and the robot on it, as one SDF world that needs no model from elsewhere."""

from collections.abc import Iterable, Iterator

from dro_gait.sim import body
from dro_gait.sim.course import Course
from dro_gait.sim.gaits import STANDING

WORLD, ROBOT = "course", "quadruped"
START_HEIGHT = body.STANDING_HEIGHT + body.FOOT_RADIUS
_FLOOR_WIDTH, _FLOOR_DEPTH = 4.0, 0.2
_PAYLOAD_SIZE = 0.2, 0.12, 0.08
_ORANGE, _DARK = (0.9, 0.45, 0.05), (0.12, 0.12, 0.14)
_SCENERY = """
<plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>
<scene><ambient>0.7 0.7 0.7</ambient><background>0.85 0.91 0.97</background>
  <grid>false</grid></scene>
<light type="directional" name="sun"><cast_shadows>true</cast_shadows>
  <diffuse>0.8 0.8 0.8</diffuse><direction>0.3 0.5 -1</direction></light>"""

Numbers = Iterable[float]


def world(course: Course, step: float, scenery: str | None = None) -> str:
    """Returns the SDF. With `scenery`, which is more SDF and may be empty, it is also visible."""
    shapes = _Shapes(visible=scenery is not None)
    start = _pose(0, course.start.y, START_HEIGHT, yaw=course.start.yaw)
    return f"""<sdf version="1.9"><world name="{WORLD}">
<physics name="fixed" type="dart"><max_step_size>{step}</max_step_size>
  <real_time_factor>0</real_time_factor></physics>
<gz:policies><include_server_config_plugins>false</include_server_config_plugins></gz:policies>
<plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
{"" if scenery is None else _SCENERY + scenery}
<model name="ground"><static>true</static>
  <link name="ground">{"".join(_ground(course, shapes))}</link></model>
<model name="{ROBOT}">{start}{"".join(_robot(course, shapes))}</model>
</world></sdf>"""


class _Shapes:
    def __init__(self, visible: bool) -> None:
        self._visible, self._count = visible, 0

    def solid(self, geometry: str, pose: str, colour: Numbers, friction: float = 1.0) -> str:
        grip = f"<friction><ode><mu>{friction}</mu><mu2>{friction}</mu2></ode></friction>"
        collision = self._element("collision", geometry, f"{pose}<surface>{grip}</surface>")
        return collision + self.drawn(geometry, pose, colour)

    def drawn(self, geometry: str, pose: str, colour: Numbers) -> str:
        paint = f"<ambient>{_listed(colour)}</ambient><diffuse>{_listed(colour)}</diffuse>"
        visual = self._element("visual", geometry, f"{pose}<material>{paint}</material>")
        return visual if self._visible else ""

    def _element(self, tag: str, geometry: str, rest: str) -> str:
        self._count += 1
        return f'<{tag} name="shape_{self._count}"><geometry>{geometry}</geometry>{rest}</{tag}>'


def _ground(course: Course, shapes: _Shapes) -> Iterator[str]:
    for start, length, ground in course.stretches():
        pose = _pose(start + length / 2, 0, -_FLOOR_DEPTH / 2)
        slab = _box(length, _FLOOR_WIDTH, _FLOOR_DEPTH)
        yield shapes.solid(slab, pose, ground.colour, ground.friction)
    for x, y, yaw, size, ground in course.stones:
        pose, shade = _pose(x, y, size[2] / 2, yaw=yaw), [0.8 * part for part in ground.colour]
        yield shapes.solid(_box(*size), pose, shade, ground.friction)


def _robot(course: Course, shapes: _Shapes) -> Iterator[str]:
    """Yields the robot as it stands, so a joint's position is its angle less the standing one."""
    trunk = shapes.solid(_box(*body.TRUNK_SIZE), "", _ORANGE)
    yield _link("trunk", "", body.TRUNK_MASS, body.TRUNK_SIZE, 0.0, trunk)
    if mass := course.shift.payload:
        pose = _pose(0, 0, (body.TRUNK_SIZE[2] + _PAYLOAD_SIZE[2]) / 2)
        crate = shapes.drawn(_box(*_PAYLOAD_SIZE), "", _DARK)
        yield _link("payload", pose, mass, _PAYLOAD_SIZE, 0.0, crate)
        yield _joint("payload", "trunk", "fixed")
    _, thigh, calf = STANDING[:3]
    hip_size, half = (0.07, 0.07, 0.07), body.BONE / 2
    bone_sizes = (0.035, 0.03, body.BONE), (0.018, 0.018, body.BONE)
    for leg, (_, y) in zip(body.LEGS, body.FOOTHOLDS, strict=True):
        hip, upper, lower = (f"{leg.name}_{part}" for part in body.PART_MASSES)
        masses = list(body.PART_MASSES.values())
        motor = shapes.drawn(_box(0.07, 0.1, 0.07), _pose(0, leg.side * 0.04, 0), _DARK)
        yield _link(hip, _pose(leg.x, leg.y, 0), masses[0], hip_size, 0.0, motor)
        yield _joint(hip, "trunk", axis=(1, 0, 0))

        bone = shapes.drawn(_box(*bone_sizes[0]), _pose(0, 0, -half), _ORANGE)
        yield _link(upper, _pose(leg.x, y, 0, thigh), masses[1], bone_sizes[0], -half, bone)
        yield _joint(upper, hip)

        # The calf's origin is its foot, where the ground's drag acts.
        foot = shapes.solid(f"<sphere><radius>{body.FOOT_RADIUS}</radius></sphere>", "", _DARK)
        bone = shapes.drawn(_box(*bone_sizes[1]), _pose(0, 0, half), _DARK)
        pose = _pose(leg.x, y, -body.STANDING_HEIGHT, thigh + calf)
        yield _link(lower, pose, masses[2], bone_sizes[1], half, foot + bone)
        yield _joint(lower, upper, pose=_pose(0, 0, body.BONE))


def _link(name: str, pose: str, mass: float, size: Numbers, centre: float, shapes: str) -> str:
    """Returns a link with the inertia of a rotor and of a box whose middle is at `centre`."""
    x, y, z = (mass * side**2 / 12 + body.ROTOR_INERTIA / 2 for side in size)
    inertia = f"<inertia><ixx>{y + z}</ixx><iyy>{x + z}</iyy><izz>{x + y}</izz></inertia>"
    inertial = f"<inertial>{_pose(0, 0, centre)}<mass>{mass}</mass>{inertia}</inertial>"
    return f'<link name="{name}">{pose}{inertial}{shapes}</link>'


def _joint(
    child: str, parent: str, kind: str = "revolute", axis: Numbers = (0, 1, 0), pose: str = ""
) -> str:
    ends = f"<parent>{parent}</parent><child>{child}</child>"
    motion = f"<axis><xyz>{_listed(axis)}</xyz></axis>" * (kind != "fixed")
    return f'<joint name="{child}_joint" type="{kind}">{pose}{ends}{motion}</joint>'


def _box(*size: float) -> str:
    return f"<box><size>{_listed(size)}</size></box>"


def _pose(x: float, y: float, z: float, pitch: float = 0.0, yaw: float = 0.0) -> str:
    return f"<pose>{_listed((x, y, z, 0, pitch, yaw))}</pose>"


def _listed(numbers: Numbers) -> str:
    return " ".join(f"{number:.6g}" for number in numbers)
