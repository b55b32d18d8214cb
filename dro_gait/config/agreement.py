"""Checks that span several settings."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dro_gait.config.cost_terms import ROW_COLUMNS
from dro_gait.config.transitions import ANY, Transition
from dro_gait.config.values import column_name

if TYPE_CHECKING:
    from dro_gait.config.settings import Settings


def disagreements(settings: "Settings") -> Iterator[str]:
    yield from _columns(settings)
    yield from _gaits(settings)
    yield from _command(settings)
    if settings.gradient == "sampled" and settings.method in ("kl", "erm"):
        yield f"`{settings.method}` has no sampled gradient: set `gradient` to full"
    if settings.energy_source == "fields" and not (settings.energy_type and settings.energy_fields):
        yield "energy from `fields` needs `energy.type` and `energy.fields`"
    if not any(settings.imu_up):
        yield "`imu_up` must be a direction, such as [0, 0, 1]"
    left, top, right, bottom = settings.labels_region
    if left >= right or top >= bottom:
        yield "`labels.region` must be [left, top, right, bottom], as shares of the image"
    for name in settings.labels_classes:
        if name not in settings.terrains:
            yield f"`labels.classes.{name}` is not among `terrains`: add it there"


def _columns(settings: "Settings") -> Iterator[str]:
    taken = [*ROW_COLUMNS, *settings.outcome_names]
    for key, names in {"terrains": settings.terrains, "context": settings.context}.items():
        for name in names:
            if column_name(name) in taken:
                yield f"`{key}` cannot hold {name!r}: another column has that name"
            taken.append(column_name(name))
    for name in settings.context:
        if not (name.isascii() and name.isidentifier()) or name != name.lower():
            yield f"`context` names topics, so write {name!r} like `payload_kg`"


def _gaits(settings: "Settings") -> Iterator[str]:
    ends = [end for text in settings.switch_transitions for end in Transition.parse(text)[:2]]
    if ends and not settings.gaits:
        yield "`switch.transitions` needs `gaits`, to check its names against"
    named = {
        "safe_gait": [settings.safe_gait],
        "explore.gaits": settings.explore_gaits,
        "switch.transitions": [end for end in ends if end != ANY],
    }
    for key, gaits in named.items():
        for gait in gaits:
            if settings.gaits and gait not in settings.gaits:
                yield f"`{key}` names {gait!r}: add it to `gaits`, or change `{key}`"


def _command(settings: "Settings") -> Iterator[str]:
    targets = [name for name in (settings.command_topic, settings.command_service) if name]
    if not (targets or settings.command_type or settings.command_payloads):
        return
    if len(targets) != 1 or not settings.command_type:
        yield "`command` needs a `type`, and either a `topic` or a `service`"
    if settings.command_topic and settings.command_success:
        yield "`command.success` is a field of a service's response, and a topic has none"
    if not settings.gaits:
        yield "commanding a robot needs `gaits` and `safe_gait`: set both"
    given = {key.partition(".")[0] for key in settings.command_payloads}
    for gait in sorted(given ^ set(settings.gaits)):
        yield f"{gait!r} must be in both `gaits` and `command.payloads`"
