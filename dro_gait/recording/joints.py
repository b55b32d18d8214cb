"""The power of a robot's joints, each counted once, whichever publishers report it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dro_gait.arrays import LARGEST_MEASUREMENT, Floats
from dro_gait.config.recording import EnergySettings
from dro_gait.recording.clock import MAX_GAP, Clock, SampleBuffer, stamp_of
from dro_gait.recording.fields import Field, full_type
from dro_gait.recording.power import Power
from dro_gait.recording.problems import Findings, Problem, silent

_MOST_LAYOUTS = 32
"""A limit on memory for a driver that sends ever new sets of joints."""
_STEPPING = 0.5
"""A joint this fast (rad/s) is stepping. One that only balances a standing body is slower."""
_COARSEST = 0.075
"""Positions further apart than this (s) miss over a tenth of the travel of a 3 Hz gait."""
_DIFFERENCES = 10
"""Positions are differenced at most this often in a step, as noise grows with the rate."""
_A_LEG = 0.3
"""One leg of four has a third as many joints as the rest, and must never be left out."""
_NEGLIGIBLE = 0.01
"""A joint that has done less than this share of the work so far may fall silent."""

_ROLE = "joint_states"
_FIX = "publish it, list the joints that count in `energy.joints`, or set `energy.source`"
_SILENT = silent("no energy", _ROLE)
_NO_EFFORT = Problem("no energy", _ROLE, "has no effort", "publish it, or set `energy.source`")
_NO_SPEED = Problem(
    "no energy",
    _ROLE,
    "has no velocity, and no positions at 15 Hz or more",
    "publish either, or set `energy.source`",
)
_MISSING = Problem("no energy", _ROLE, "has no effort or no velocity for {0}", _FIX)
_LEFT_OUT = _MISSING._replace(effect="joints left out", fix="set `energy.joints` to leave no doubt")
_DIFFERENCED = Problem(
    "velocity from positions", _ROLE, "has empty or zero velocities", "publish them if you can"
)


class _Layout:
    """The messages that list the same joints and fill in the same arrays."""

    def __init__(self, clock: Clock, columns: list[int], filled: tuple[bool, ...]) -> None:
        self.buffer = SampleBuffer(clock)
        self.columns = np.array(columns, np.intp)
        """Each joint's place among all of the robot's joints."""
        self.has_effort, self._has_velocity, self._has_position = filled
        self.is_differenced = False
        self._has_moved = np.zeros(len(columns), bool)
        self._all_moved = False
        self.samples: Sequence[Any] = ()
        self.power = self.peak = self._unknown = np.full((1, len(columns)), np.nan)
        """Each joint's mean power and peak speed in the last step, with NaN where unknown."""
        self._previous: Any = None

    def measure(self, cell: int, copper_loss: float) -> bool:
        """Updates `power` and `peak` for a step, and returns False if the publisher is silent."""
        samples = self.buffer.take(cell)
        if samples and samples is not self.samples:
            self.samples = samples
            self.power, self.peak = self._measure(samples, copper_loss)
        return bool(samples)

    def _measure(self, samples: Sequence[Any], copper_loss: float) -> tuple[Floats, Floats]:
        unknown = self._unknown
        effort = np.array([sample[1] for sample in samples]) if self.has_effort else unknown
        # Some drivers fill in zeros for what they do not measure.
        is_measured: Any = effort.any(1)
        if not is_measured.all():
            samples = [s for s, kept in zip(samples, is_measured, strict=True) if kept] or samples
            effort = effort[is_measured] if is_measured.any() else unknown
        speed = abs(np.array([sample[2] for sample in samples])) if self._has_velocity else unknown
        power, peak = _mean(abs(effort) * speed), np.fmax.reduce(speed)
        if not self._all_moved:
            self._has_moved |= peak > 0
            self._all_moved = bool(self._has_moved.all())
            if self._has_position and self.has_effort:
                by_position, pace = self._difference(samples)
                moves = ~self._has_moved & ((pace > 0) | np.isnan(peak))
                self.is_differenced |= bool((moves & (by_position > 0)).any())
                by_position = np.where(np.isnan(effort).all(0), np.nan, by_position)
                power, peak = np.where(moves, by_position, power), np.where(moves, pace, peak)
        if copper_loss:
            power = power + copper_loss * _mean(effort**2)
        return power, peak

    def _difference(self, samples: Sequence[Any]) -> tuple[Floats, Floats]:
        """Returns Σ|τ Δq| / Σ Δt and Σ|Δq| / Σ Δt, which jitter between the stamps leaves alone."""
        samples = samples[:: -(len(samples) // _DIFFERENCES or 1)][::-1]
        previous, self._previous = self._previous, samples[-1]
        if previous and 0 < samples[0][0] - previous[0] <= MAX_GAP:
            samples = [previous, *samples]
        if (elapsed := samples[-1][0] - samples[0][0]) <= 0:
            return np.zeros(len(self.columns)), np.zeros(len(self.columns))
        effort, position = (np.array([sample[part] for sample in samples]) for part in (1, 3))
        # A joint that turns without end wraps around.
        travel = abs((np.diff(position, axis=0) + np.pi) % math.tau - np.pi)
        power = (abs(effort[1:] + effort[:-1]) / 2 * travel).sum(0) / elapsed
        is_coarse = elapsed / (len(samples) - 1) > _COARSEST
        return power * np.nan if is_coarse else power, travel.sum(0) / elapsed


class JointPower:
    """Sums |τq̇| and the motors' heat over the joints of all publishers of `joint_states`.

    A joint that several publishers report counts once. One that never has an effort, such as a
    lidar's, is left out. Where velocities are empty or always zero, positions are differenced.
    """

    def __init__(self, settings: EnergySettings, clock: Clock, findings: Findings) -> None:
        self.types = (full_type(settings.joints_type) or "sensor_msgs/msg/JointState",)
        self.buffers: list[SampleBuffer] = []
        self._settings, self._clock, self._findings = settings, clock, findings
        self._fields = [
            Field(path, _ROLE, f"joints.{key}") if path else None
            for key, path in (
                ("effort", settings.joints_effort),
                ("velocity", settings.joints_velocity),
                ("position", settings.joints_position),
            )
        ]
        self._layouts: dict[Any, _Layout | None] = {}
        self._names = {name: column for column, name in enumerate(settings.energy_joints)}
        self._work = np.zeros(len(self._names))
        self._next: int | None = None

    def add(self, message: Any, arrival: float) -> None:
        """Takes a message."""
        if self._fields[0]:
            effort, velocity, position = (
                field.numbers(message).ravel() if field else () for field in self._fields
            )
            names: Any = range(len(effort))
        else:
            effort, velocity, position = message.effort, message.velocity, message.position
            names = tuple(message.name) or range(len(effort))
        key = names, len(effort), len(velocity), len(position)
        if layout := self._layouts[key] if key in self._layouts else self._new_layout(key):
            time = layout.buffer.place(arrival, stamp_of(message))
            layout.buffer.add(time, (time, effort, velocity, position))

    def take(self, cell: int) -> Power:
        """Returns the power during one step."""
        self._next, wanted = cell + 1, len(self._settings.energy_joints)
        power, speed = np.full((2, len(self._names)), np.nan)
        loss, layouts = self._settings.energy_copper_loss, filter(None, self._layouts.values())
        with np.errstate(all="ignore"):
            heard = [layout for layout in layouts if layout.measure(cell, loss)]
        # The fastest publisher of a joint counts, unless it has nothing or zero for that joint.
        for rank, layout in enumerate(sorted(heard, key=lambda each: len(each.samples))):
            watts, peak, columns = layout.power, layout.peak, layout.columns
            if rank:
                watts = np.where(watts > 0, watts, np.fmax(watts, power[columns]))
                peak = np.fmax(peak, speed[columns])
            power[columns], speed[columns] = watts, peak
            if layout.is_differenced:
                self._findings.note(_DIFFERENCED)
        if wanted:
            power, speed = power[:wanted], speed[:wanted]
        known = power < LARGEST_MEASUREMENT
        if not known.all() or not heard:
            if problem := self._problem(heard, known, speed):
                return Power(math.nan, problem, stepping=bool((speed > _STEPPING).any()))
            power, speed = np.where(known, power, 0.0), np.where(known, speed, 0.0)
        self._work[: len(power)] += power
        fastest = float(speed.max())
        return Power(float(power.sum()), None, fastest > 0, fastest > _STEPPING)

    def _problem(self, heard: list[_Layout], known: Any, speed: Floats) -> Problem | None:
        """Returns why the joints that are `known` do not give the robot's power, if they do not."""
        only_others = self._settings.energy_joints and self._layouts and not self.buffers
        if not heard and not only_others:
            return _SILENT
        if heard and not known.any():
            efforts = (sample[1] for layout in heard for sample in layout.samples)
            has_effort = any((abs(np.asarray(effort)) > 0).any() for effort in efforts)
            return _NO_SPEED if has_effort else _NO_EFFORT
        names = [name for name, has in zip(self._names, known, strict=False) if not has]
        listed = ", ".join(names[:6]) + f" and {len(names) - 6} more" * (len(names) > 6)
        lost = self._work[: len(known)][~known].sum() > _NEGLIGIBLE * self._work.sum()
        moving = np.count_nonzero(speed[~known] > 0)
        if lost or self._settings.energy_joints or moving > _A_LEG * known.sum():
            return _MISSING.about(listed)
        self._findings.note(_LEFT_OUT.about(listed))
        return None

    def _new_layout(self, key: tuple[Any, int, int, int]) -> _Layout | None:
        if len(self._layouts) >= _MOST_LAYOUTS:
            return None
        names, wanted = list(map(str, key[0])), self._settings.energy_joints
        layout = None
        if names and not (wanted and set(wanted).isdisjoint(names)):
            columns = [self._names.setdefault(name, len(self._names)) for name in names]
            self._work = np.pad(self._work, (0, len(self._names) - len(self._work)))
            layout = _Layout(self._clock, columns, tuple(size == len(names) for size in key[1:]))
            layout.buffer.close_before(self._next)
            self.buffers.append(layout.buffer)
        self._layouts[key] = layout
        return layout


def _mean(samples: Floats) -> Floats:
    """Returns the mean of each column's numbers, or NaN for a column that has none."""
    total: Floats = samples.sum(0)
    if math.isfinite(total.sum()):
        return total / len(samples)
    known = np.isfinite(samples)
    mean: Floats = np.where(known, samples, 0.0).sum(0) / known.sum(0)
    return mean
