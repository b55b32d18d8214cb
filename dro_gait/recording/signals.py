"""Telemetry at any rates and in any order of arrival, as steps of one length."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from dro_gait.config import Settings
from dro_gait.recording import power
from dro_gait.recording.clock import Clock, Follower, seconds
from dro_gait.recording.motion import Pose, TiltEstimator, tilt_of

STEPS_PER_SECOND = 10
MAX_GAP = 0.5
"""Silence after which a stream's value is unknown (s)."""
_MAX_POWER_GAP = 1.5
"""The same for a battery or other fields, which often come once a second."""
_LAG = 0.2
"""How long a step waits for a decision or a gait that belongs in it (s)."""
_STEPPING = 0.5
"""A joint this fast (rad/s) belongs to a robot that is trying to walk."""
_COMMANDED = 0.1
_MAX_JOINT_GROUPS = 32
_SHOWN_SILENCE = 20


class Step(NamedTuple):
    time: float
    """Its middle."""
    power: float
    """The mean; NaN if unknown."""
    tilt: float
    """The peak; NaN if unknown."""
    pose: Pose | None
    trying: bool
    commanded: bool
    """Whether `trying` comes from `cmd_vel`, and not from the legs."""


class _Signal:
    """A stream's samples, gathered by step until that step is taken."""

    def __init__(self, clock: Clock, max_gap: float = MAX_GAP) -> None:
        self.place = Follower(clock).place
        self.cells: dict[int, list[Any]] = defaultdict(list)
        self.latest = -math.inf
        self._floor = self._held_at = -(2**62)
        self._held: list[Any] = []
        self._max_gap = round(max_gap * STEPS_PER_SECOND)
        self._seen, self._heard = self.latest, -math.inf

    def add(self, time: float, sample: Any) -> None:
        self.latest, cell = time, int(time * STEPS_PER_SECOND)
        # A late sample joins the next step, since it may be the one that shows a fall.
        self.cells[cell if cell > self._floor else self._floor].append(sample)

    def replace(self, time: float, sample: Any) -> None:
        """For a stream of which only each step's last sample matters."""
        self.latest = time
        self.cells[max(int(time * STEPS_PER_SECOND), self._floor)] = [sample]

    def take(self, cell: int) -> list[Any]:
        """The step's samples, or the last ones if the gap is short."""
        if samples := self.cells.pop(cell, None):
            self._held, self._held_at = samples, cell
        return self._held if cell - self._held_at <= self._max_gap else []

    def close_before(self, cell: int | None) -> None:
        if cell is not None:
            self._floor = cell
            for key in [key for key in self.cells if key < cell]:
                del self.cells[key]

    def is_live(self, now: float) -> bool:
        if self.latest != self._seen:
            self._seen, self._heard = self.latest, now
        return now - self._heard < MAX_GAP


class Signals:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self._uprightness = TiltEstimator(settings.imu_up).uprightness
        self._of_fields = power.FieldPower(settings)
        self.restart()

    def restart(self) -> None:
        settings, clock = self._settings, self._clock
        self._odom, self._imu, self._legs = _Signal(clock), _Signal(clock), _Signal(clock)
        self._cmd_vel = _Signal(clock, 1.0)
        self._joints: dict[tuple[str, ...], tuple[_Signal, power.JointPower]] = {}
        self._powers = (
            [] if settings.energy_source == "joints" else [_Signal(clock, _MAX_POWER_GAP)]
        )
        self._next: int | None = None

    def add_odometry(self, message: Any, time: float) -> None:
        self._odom.replace(time, (time, message))

    def add_imu(self, message: Any, arrival: float) -> None:
        imu = self._imu
        if (cosine := self._uprightness(message)) == cosine:
            imu.add(imu.place(arrival, seconds(message.header.stamp)), cosine)

    def add_joints(self, message: Any, arrival: float) -> None:
        """Several publishers may each send some of the joints."""
        names = tuple(message.name)
        if not (group := self._joints.get(names) or self._new_group(names)):
            return
        signal, power_of = group
        time, speeds = (
            signal.place(arrival, seconds(message.header.stamp)),
            message.velocity.tolist(),
        )
        signal.add(time, power_of(message.effort.tolist(), speeds))
        # One sign of life is enough for a step.
        if time - self._legs.latest > 0.05 and speeds and max(speeds) > _STEPPING:
            self._legs.add(time, True)

    def add_battery(self, message: Any, arrival: float) -> None:
        self._add_power(power.of_battery(message), message, arrival)

    def add_fields(self, message: Any, arrival: float) -> None:
        self._add_power(self._of_fields(message), message, arrival)

    def add_command(self, message: Any, arrival: float) -> None:
        """A Twist, stamped or not."""
        linear = getattr(message, "twist", message).linear
        self._cmd_vel.add(arrival + self._clock.offset, math.hypot(linear.x, linear.y))

    def steps(self, now: float) -> Iterator[Step]:
        """Those that every live stream has passed. `now` only says which streams are live."""
        sensors = [self._odom, self._imu, *self._powers]
        live = [s.latest - _LAG for s in sensors if now < math.inf and s.is_live(now)]
        until = min(live) if live else max(s.latest for s in sensors) + 1 / STEPS_PER_SECOND
        last = int(max(until, -1e15) * STEPS_PER_SECOND)
        for cell in sorted({cell for signal in sensors for cell in signal.cells if cell < last}):
            # Of a long silence, only enough steps to show that it is one.
            start = cell if self._next is None else self._next
            yield from map(self._step, range(start, min(cell, start + _SHOWN_SILENCE)))
            yield self._step(cell)
            self._next = cell + 1
        for signal in (*sensors, self._legs, self._cmd_vel):
            signal.close_before(self._next)

    def _step(self, cell: int) -> Step:
        settings, watts = self._settings, 0.0 if self._powers else math.nan
        for signal in self._powers:
            known = [sample for sample in signal.take(cell) if abs(sample) < 1e15]
            watts += math.fsum(known) / len(known) if known else math.nan
        poses, speeds, legs = (s.take(cell) for s in (self._odom, self._cmd_vel, self._legs))
        pose = Pose.of(*poses[-1]) if poses else None
        commanded = self._cmd_vel.latest > -math.inf
        return Step(
            (cell + 0.5) / STEPS_PER_SECOND,
            watts * settings.energy_scale + settings.energy_idle,
            tilt_of(min(self._imu.take(cell), default=math.nan)),
            pose if pose and math.isfinite(sum(pose.position) + pose.heading) else None,
            bool(speeds and speeds[-1] >= _COMMANDED if commanded else legs),
            commanded,
        )

    def _new_group(self, names: tuple[str, ...]) -> tuple[_Signal, power.JointPower] | None:
        power_of = power.JointPower(names, self._settings)
        if not power_of.picked or len(self._joints) >= _MAX_JOINT_GROUPS:
            return None
        # The same joints in another order are the same stream.
        twin = next((s for known, (s, _) in self._joints.items() if set(known) == set(names)), None)
        if not twin:
            self._powers.append(twin := _Signal(self._clock))
            twin.close_before(self._next)
        self._joints[names] = twin, power_of
        return twin, power_of

    def _add_power(self, watts: float, message: Any, arrival: float) -> None:
        stamp = getattr(getattr(message, "header", None), "stamp", None)
        signal = self._powers[0]
        signal.add(signal.place(arrival, seconds(stamp) if hasattr(stamp, "sec") else 0.0), watts)
