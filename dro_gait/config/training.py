"""The settings of the learner."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dro_gait.config import values
from dro_gait.config.cost import CostSettings
from dro_gait.config.forbid import ForbidSettings
from dro_gait.config.group import one_of, setting, table_of
from dro_gait.errors import DroGaitError


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(CostSettings, ForbidSettings):
    """The limit on falls, the ambiguity sets, and the form of the policy."""

    max_fall_rate: float = setting(0.01, values.share, "Highest chance of a fall in one segment")
    baseline: str = setting("", values.text, "Rule table that training departs from on evidence")
    method: str = one_of(("wasserstein", "unbalanced", "kl", "erm"), "The ball to train against")
    gradient: str = one_of(("full", "sampled"), "Full, or sampled as in BSGD")
    radii: str = one_of(
        ("runs", "split"), "Unset radii are distances between runs, or across a split"
    )
    terrain_radius: float | None = setting(
        None, values.amount, "Root mean square shift of the fractions"
    )
    outcome_radius: Mapping[str, float] = table_of("Root mean square shift, in the outcome's unit")
    perception_radius: float = setting(
        0.0, values.share, "How far the ground may be from an observation"
    )
    kl_budget: float = setting(0.1, values.number(1e-6), "Reweighting to withstand (nats)")
    model: str = one_of(("network", "linear"), "Form of the policy")
    device: str = one_of(("auto", "cpu", "cuda"), "Where to train")
    seed: int = setting(0, values.count, "Seed of the policy's initial weights")

    def normalised(self) -> dict[str, Any]:
        """Checks that each key under `outcome_radius` names an outcome and holds an amount."""
        normalised, radii = super().normalised(), {}
        known = [*normalised["outcomes"], "cost"]
        for name, radius in self.outcome_radius.items():
            key = f"outcome_radius.{name}"
            if values.column_name(name) not in known:
                raise DroGaitError(f"`{key}` names no outcome: use {', '.join(known)}")
            radii[values.column_name(name)] = values.checked(key, values.amount, radius)
        return normalised | {"outcome_radius": radii}

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        if self.gradient == "sampled" and self.method in ("kl", "erm"):
            yield f"`{self.method}` has no sampled gradient: set `gradient` to full"
