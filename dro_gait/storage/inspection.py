"""Finds out what a bag, a dataset or a table holds and lacks."""

from pathlib import Path
from typing import Any

import numpy as np

from dro_gait.config import Settings
from dro_gait.config.cost import CostSettings
from dro_gait.errors import DroGaitError
from dro_gait.recording import cost
from dro_gait.storage.bags.bag import Bag, find_bags, is_bag
from dro_gait.storage.records import Records
from dro_gait.storage.sources import read_each

Facts = dict[str, Any]


def inspect(path: Path, settings: Settings) -> Facts:
    """Returns the facts about a file or a folder of bags, as plain values that JSON can hold."""
    if not is_bag(path):
        ((_, records),) = read_each([path], settings)
        return {"path": str(path), **_of_records(records, settings)}
    first, *others = bags = [_of_bag(bag, settings) for bag in find_bags(path)]
    total = sum(bag["messages_read"] for bag in bags)
    return {"path": str(path), "messages_read": total, "bags": bags} if others else first


def _of_bag(bag: Bag, settings: Settings) -> Facts:
    from dro_gait.storage.bags.contents import list_contents, plan
    from dro_gait.storage.bags.reading import read
    from dro_gait.storage.bags.unpacking import unpacking_once

    with unpacking_once() as open_file:
        contents = list_contents(bag, count=True, open_file=open_file)
        facts: Facts = {
            "path": str(bag.path),
            "messages_read": contents.messages_read,
            "messages_declared": bag.declared,
            "remarks": contents.warnings,
        }
        roles: dict[str, str] = {}
        try:
            roles, facts["lacks"] = plan(contents, settings)
            if not facts["lacks"]:
                facts |= _of_records(read(bag, settings, contents, open_file), settings)
        except DroGaitError as error:
            contents.warnings.append(f"It gives no rows: {error}")
    used = {name: role for role, name in roles.items()}
    facts["topics"] = [
        {"name": t.name, "type": t.type, "messages": t.messages, "role": used.get(t.name)}
        for t in contents.topics.values()
    ]
    return facts


def _of_records(records: Records, settings: CostSettings) -> Facts:
    log = records.log
    energy, fell = log.outcomes["energy"], cost.fell(log.outcomes, settings)

    def counts(rows: Any) -> Facts:
        falls = None if np.isnan(log.outcomes["fell"][rows]).all() else int(fell[rows].sum())
        return {"rows": len(rows), "falls": falls, "typical_energy": _median(energy[rows])}

    gaits = {name: counts(rows) for name, rows in log.gait.groups().items()}
    usual = np.array([about["typical_energy"] or np.nan for about in gaits.values()])
    relative = energy / usual[log.gait.codes]
    runs = [
        {"run": name, **records.runs[name]._asdict(), **counts(rows)}
        | {"relative_energy": _median(relative[rows])}
        for name, rows in log.run.groups().items()
    ]
    remarks = list(records.remarks())
    if unknown := int(np.isnan(log.propensity).sum()):
        remarks.append(f"{unknown:,} rows have no propensity")
    return {
        "rows": len(log),
        "terrain": dict(zip(settings.terrains, log.terrain.sum(0) / max(len(log), 1), strict=True)),
        "gaits": gaits,
        "runs": runs,
        "dropped": dict(records.dropped),
        "interrupted": [
            {"run": name, **cut._asdict()} for name, cut in records.interruptions.items()
        ],
        "remarks": remarks,
    }


def _median(values: Any) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else None
