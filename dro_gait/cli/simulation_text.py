"""The results of the commands under `dro-gait sim`, as text for a terminal."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from dro_gait.sim.course import GROUNDS
from dro_gait.text import table

if TYPE_CHECKING:
    from dro_gait.sim.results import Results
    from dro_gait.storage.log import Log
    from dro_gait.tools.walk import Switch


def terrain_text(terrain: Mapping[str, float]) -> str:
    """Returns the classes that are present, as in `60% sand, 40% mud`."""
    return ", ".join(f"{share:.0%} {name}" for name, share in terrain.items() if share >= 0.005)


def switch_line(switch: "Switch") -> str:
    """Returns where a gait began, on what ground, and why."""
    shift = "" if switch.shift is None else f", tilt {switch.shift:+.1f} standard deviations"
    ground = terrain_text(switch.terrain)
    return f"{switch.x:5.1f} m  {switch.gait:<10}  {ground:<22}  {switch.reason}{shift}".rstrip()


def log_lines(log: "Log") -> list[str]:
    """Returns a table with a line for each logged segment."""
    rows = [
        [
            log.gait.names[log.gait.codes[row]],
            *(f"{share:.0%}" for share in log.terrain[row]),
            *(f"{log.outcomes[name][row]:.2f}".replace("nan", "") for name in ("energy", "tilt")),
            *("yes" if log.outcomes[name][row] else "" for name in ("fell", "stuck")),
        ]
        for row in range(len(log))
    ]
    return table([["Gait", *GROUNDS, "Energy", "Tilt", "Fell", "Stuck"], *rows])


def result_cells(title: str, results: "Results") -> Iterator[list[str]]:
    """Yields a header, and then the cells of each contender."""
    first = next(iter(results.contenders))
    yield [title, "Cost", f"{first} minus this", "Energy", "Falls", "Falls a km"]
    for name, each in results.contenders.items():
        cells = [name, f"{each.cost}", "" if name == first else f"{each.difference:+}"]
        if not (falls := each.falls_per_km):
            yield [*cells, "", "", ""]
            continue
        rate = f"{falls.estimate:.1f} ({falls.low:.1f} to {falls.high:.1f})"
        yield [*cells, f"{each.energy}", str(each.falls), rate]


def result_lines(title: str, results: "Results") -> list[str]:
    """Returns the table of one shift, and what a reader needs to know about it."""
    choices = ", ".join(f"{gait} on {ground}" for ground, gait in results.oracle.items())
    return [
        *table(list(result_cells(title, results))),
        f"Intervals are 95%. A fall or a time stuck adds {results.penalty:.4g} to a segment's cost",
        f"The oracle runs {choices}",
    ]
