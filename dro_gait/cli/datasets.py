"""Words the results of `dro-gait inspect` and `dro-gait import` for a terminal."""

from collections.abc import Iterator

from dro_gait.storage.importing import Imported
from dro_gait.storage.inspection import Facts
from dro_gait.text import table

_ODD_ENERGY = 1.5
"""A run is marked if its energy is this many times off that of the same gaits in other runs.
A mass in pounds is off by 2.2. The mark changes no result."""


def import_summary(imported: Imported) -> Iterator[str]:
    """Yields the lines that say what each source added, and what was lost on the way."""
    for source in imported.sources:
        repeats = f", and {source.repeats:,} that were there already" if source.repeats else ""
        yield f"{source.path}: {source.added:,} rows{repeats}"
        yield from (f"  {remark}" for remark in source.remarks)
    yield from imported.remarks
    added = sum(source.added for source in imported.sources)
    yield f"Added {added:,} rows to {imported.output}, which has {imported.total:,}"


def inspection_summary(facts: Facts) -> Iterator[str]:
    """Yields the lines that show what a bag, a dataset or a table holds and lacks."""
    if "bags" in facts:
        yield from (line for bag in facts["bags"] for line in (*inspection_summary(bag), ""))
        return
    yield facts["path"]
    if "topics" in facts:
        declared = facts["messages_declared"]
        yield f"{facts['messages_read']:,} messages read" + (
            f" of {declared:,}" if declared else ""
        )
        cells = (
            [t["name"], t["type"], f"{t['messages']:,}", t["role"] or ""] for t in facts["topics"]
        )
        yield from ["", *table([["Topic", "Type", "Messages", "Used as"], *cells]), ""]
    if facts.get("lacks"):
        yield f"It gives no rows, as it has no topic for {', '.join(facts['lacks'])}"
    if "rows" in facts:
        yield f"{facts['rows']:,} rows"
    if facts.get("rows"):
        gaits = ([name, *map(_cell, about.values())] for name, about in facts["gaits"].items())
        yield from ["", *table([["Gait", "Rows", "Falls", "Typical energy"], *gaits])]
        header = ["Run", "Robot", "Mass (kg)", "Source", "Rows", "Falls", "Typical energy", ""]
        yield from ["", *table([header, *map(_run_cells, facts["runs"])])]
    yield from facts["remarks"]


def _run_cells(run: Facts) -> list[str]:
    shown = ("run", "robot", "mass", "energy_source", "rows", "falls", "typical_energy")
    ratio = run["relative_energy"] or 1
    odd = not 1 / _ODD_ENERGY < ratio < _ODD_ENERGY
    return [
        *(_cell(run[key]) for key in shown),
        f"{ratio:.2g} times the usual: check its mass" * odd,
    ]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value or "")
