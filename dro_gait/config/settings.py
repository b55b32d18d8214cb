"""Every setting, with its default, its meaning and its check."""

import difflib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from dro_gait.config import values
from dro_gait.config.agreement import disagreements
from dro_gait.config.cost_terms import FLAGS, Limit, cost_terms, outcome_radii
from dro_gait.config.parameter_file import flatten, read_parameters
from dro_gait.config.transitions import transitions
from dro_gait.config.values import setting
from dro_gait.errors import DroGaitError
from dro_gait.files import full_path

MAX_TERRAINS = 12
MAX_GAITS = 32
MAX_CONTEXT = 4
CHOICES = {
    "device": ("auto", "cpu", "cuda"),
    "energy_source": ("joints", "battery", "fields"),
    "gradient": ("full", "sampled"),
    "labels_preset": ("none", "rugd", "rellis3d", "goose"),
    "method": ("wasserstein", "unbalanced", "kl", "erm"),
    "model": ("network", "linear"),
    "radii": ("runs", "split"),
    "source": ("auto", "outcome", "cost", "telemetry"),
    "terrain_source": ("fractions", "image", "classification"),
}
"""The first of each is its default."""
ROBOT_TOPICS = (
    *("terrain", "labels", "gait_actual", "outcome", "cost"),
    *("joint_states", "battery_state", "power", "imu", "odom", "cmd_vel"),
)
"""What a robot may publish, and `topics` may rename."""
_GROUPS = ("command", "energy", "explore", "labels", "switch")
_NESTED_KEYS = ("outcomes.energy.weight", "outcomes.tilt.limit", "outcome_radius.tilt")


def _choice(key: str, meaning: str) -> str:
    return setting(CHOICES[key][0], values.choice(CHOICES[key]), meaning)


def _table(meaning: str) -> Any:
    """A key with further keys under it, which the user names."""
    return field(default_factory=dict, metadata={"meaning": meaning})


_amount = values.number(0)
_share = values.number(0, 1)
_gaits = values.names(0, MAX_GAITS)


@dataclass(frozen=True)
class Settings:
    """Every key of `config/dro_gait.yaml`, validated. `explore.rate` is `explore_rate` here."""

    # The robot
    terrains: tuple[str, ...] = setting(
        ("sand", "gravel", "mud", "rock"),
        values.names(2, MAX_TERRAINS),
        "Terrain classes, in the order of the `terrain` topic",
    )
    context: tuple[str, ...] = setting(
        (), values.names(0, MAX_CONTEXT), "Numbers that the choice depends on"
    )
    gaits: tuple[str, ...] = setting(
        (), _gaits, "The robot's gaits; if empty, those of the data or policy"
    )
    safe_gait: str = setting(
        "crawl", values.name, "Served whenever no better answer can be trusted"
    )
    robot: str = setting("", values.text, "Name stored with each run; if empty, the namespace")
    mass: float = setting(12.0, values.number(1e-3), "Mass of the robot, with its load (kg)")
    segment_length: float = setting(
        1.6, values.number(1e-3), "Distance that one row stands for (m)"
    )
    topics: Mapping[str, str] = _table("The name of a topic that the robot publishes")
    policy: str = setting("", values.text, "Served policy, or `example`; if empty, under $ROS_HOME")
    dataset: str = setting("", values.text, "Dataset file; if empty, under $ROS_HOME")
    autostart: bool = setting(True, values.switch, "Activate without a lifecycle manager")

    # Perception
    terrain_source: str = _choice("terrain_source", "`terrain`, or what comes on `labels`")
    terrain_timeout: float = setting(1.0, values.number(0.1), "Silence until terrain is stale (s)")
    labels_preset: str = _choice("labels_preset", "A public label set's ids and colours")
    labels_classes: Mapping[str, Any] = _table("The ids, #rrggbb colours or names of a class")
    labels_region: tuple[float, ...] = setting(
        (0.25, 0.5, 0.75, 1.0), values.vector(4, _share), "Left, top, right, bottom of the ground"
    )

    # Logging
    source: str = _choice("source", "Where outcomes come from")
    look_ahead: float = setting(0.0, _amount, "How far ahead the observed terrain lies (m)")
    imu_up: tuple[float, ...] = setting(
        (0.0, 0.0, 1.0),
        values.vector(3, values.number()),
        "Up, in the frame of a level robot's IMU",
    )
    transition_time: float = setting(0.5, _amount, "After a switch, left out of the energy (s)")
    stuck_time: float = setting(
        3.0, values.number(2), "Of effort without progress, until stuck (s)"
    )
    energy_source: str = _choice("energy_source", "Where power is read")
    energy_joints: tuple[str, ...] = setting(
        (), values.names(0, 256), "The joints that count; if empty, all"
    )
    energy_copper_loss: float = setting(0.0, _amount, "Heat of a joint's motor (W per (N m)²)")
    energy_idle: float = setting(0.0, _amount, "Power that the source does not show (W)")
    energy_type: str = setting("", values.text, "Message type of the `power` topic")
    energy_fields: tuple[str, ...] = setting(
        (), values.names(0, 2), "Fields of `power` whose product it is"
    )
    energy_scale: float = setting(
        1.0, values.number(), "Multiplies the power read; may be negative"
    )

    # The cost, and training
    outcomes: Mapping[str, Mapping[str, float]] = _table("A term of the cost, in its own unit")
    max_fall_rate: float = setting(0.01, _share, "Highest chance of a fall in one segment")
    method: str = _choice("method", "The ball to train against")
    gradient: str = _choice("gradient", "Full, or sampled as in BSGD")
    radii: str = _choice("radii", "Unset radii are distances between runs, or across a split")
    terrain_radius: float | None = setting(None, _amount, "Root mean square shift of the fractions")
    outcome_radius: Mapping[str, float] = _table("Root mean square shift, in the outcome's unit")
    perception_radius: float = setting(0.0, _share, "How far the ground may be from an observation")
    kl_budget: float = setting(0.1, values.number(1e-6), "Reweighting to withstand (nats)")
    model: str = _choice("model", "Form of the policy")
    device: str = _choice("device", "Where to train")
    seed: int = setting(0, values.count, "Seed of the policy's initial weights")
    train_after_rows: int = setting(0, values.count, "Train after this many new rows; 0 is never")
    auto_promote: bool = setting(False, values.switch, "Promote what is no worse on held-out runs")

    # Serving
    shadow: bool = setting(False, values.switch, "Publish decisions, and command nothing")
    switch_dwell: float = setting(1.0, _amount, "Least time in a gait, unless to the safe one (s)")
    switch_hysteresis: float = setting(
        0.05, _share, "Ground past a boundary until a switch (share)"
    )
    switch_transitions: tuple[str, ...] = setting(
        (), transitions, "The switches allowed; if empty, all"
    )
    explore_gaits: tuple[str, ...] = setting(
        (), _gaits, "Gaits that may be tried anywhere, even with no policy"
    )
    explore_rate: float | None = setting(
        None, _share, "Of segments; if unset, 0, or 0.5 with gaits"
    )
    explore_max_cost: float | None = setting(
        None, values.number(), "Worst-case cost that may be tried"
    )
    explore_hold: float = setting(5.0, _amount, "Length of a draw with no outcome or odometry (s)")
    command_topic: str = setting(
        "", values.optional(values.topic), "Topic that switches the robot's gait"
    )
    command_service: str = setting("", values.optional(values.topic), "Or the service that does")
    command_type: str = setting("", values.text, "Its type, such as spot_msgs/srv/SetLocomotion")
    command_payloads: Mapping[str, Any] = _table("A field of the message that starts a gait")
    command_success: str = setting("", values.text, "Field of the response that is true on success")
    command_timeout: float = setting(1.0, values.number(0.1), "For a switch to take effect (s)")
    command_retries: int = setting(2, values.count, "Further attempts at a switch")

    def __post_init__(self) -> None:
        for spec in fields(self):
            key, value = _dotted(spec.name), getattr(self, spec.name)
            if "parse" not in spec.metadata:
                value = dict(flatten(values.checked(key, values.table, value)))
            elif value is not spec.default:
                value = values.checked(key, spec.metadata["parse"], value)
            object.__setattr__(self, spec.name, value)
        object.__setattr__(self, "outcomes", cost_terms(self.outcomes))
        object.__setattr__(
            self, "outcome_radius", outcome_radii(self.outcome_radius, self.outcomes)
        )
        for role, name in self.topics.items():
            values.checked("topics", values.choice(ROBOT_TOPICS), role)
            values.checked(f"topics.{role}", values.topic, name)
        if problem := next(disagreements(self), None):
            raise DroGaitError(problem)

    @property
    def weights(self) -> dict[str, float]:
        return {name: term["weight"] for name, term in self.outcomes.items() if term.get("weight")}

    @property
    def limits(self) -> dict[str, Limit]:
        """The limit on `tilt` defines a fall; `fell` and `stuck` share its penalty."""
        return {name: Limit(**term) for name, term in self.outcomes.items() if "limit" in term}

    @property
    def observed(self) -> tuple[str, ...]:
        """The columns of an observation."""
        return (*self.terrains, *self.context)

    @property
    def outcome_names(self) -> tuple[str, ...]:
        return (*self.outcomes, *FLAGS, "cost")

    def topic(self, role: str) -> str:
        return self.topics.get(role, role)

    def parameters(self) -> dict[str, Any]:
        """The settings as ROS parameters, which `parse` reads back."""
        return dict(flatten({_dotted(key.name): getattr(self, key.name) for key in fields(self)}))

    @classmethod
    def meaning(cls, key: str) -> str:
        covering = (s for s in fields(cls) if f"{key}.".startswith(f"{_dotted(s.name)}."))
        return str(next(covering).metadata["meaning"])

    @classmethod
    def parse(cls, parameters: Mapping[str, Any]) -> "Settings":
        """From nested or dotted keys. A key without a value keeps its default."""
        known = {_dotted(spec.name): spec.name for spec in fields(cls)}
        tables = [_dotted(spec.name) for spec in fields(cls) if "parse" not in spec.metadata]
        given: dict[str, Any] = {}
        for key, value in flatten(parameters):
            if value is None or key == "use_sim_time":
                continue
            if key in known:
                given[known[key]] = value
            elif table := next((name for name in tables if key.startswith(f"{name}.")), None):
                given.setdefault(known[table], {})[key.removeprefix(f"{table}.")] = value
            else:
                _unknown_key(key, [*known, *_NESTED_KEYS])
        if given.get("command_type") and "safe_gait" not in given:
            raise DroGaitError("commanding a robot needs `gaits` and `safe_gait`: set both")
        return cls(**given)

    @classmethod
    def load(cls, path: str | Path) -> "Settings":
        """From a ROS parameter file."""
        return cls.parse(read_parameters(full_path(path)))


def _dotted(name: str) -> str:
    return name.replace("_", ".", 1) if name.partition("_")[0] in _GROUPS else name


def _unknown_key(key: str, known: list[str]) -> None:
    """A typo is an error. Any other key may belong to another node that shares the file."""
    if close := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8):
        raise DroGaitError(f"`{key}` is not a setting: did you mean `{close[0]}`?")
    logging.getLogger(__name__).warning("Ignoring `%s`, which is not a dro_gait setting", key)
