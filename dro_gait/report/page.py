"""Evaluates a policy or a rule table, and writes what was found as one HTML page."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from dro_gait.config import Settings
from dro_gait.evaluation.assessment import assess, problem_for
from dro_gait.evaluation.next_walks import next_walks
from dro_gait.evaluation.worst_cases import WorstCases
from dro_gait.files import write_durably
from dro_gait.progress import Progress
from dro_gait.recording import cost
from dro_gait.report import breakdown, maps, summary, wording, worsening
from dro_gait.report.colours import colours_of
from dro_gait.report.explorer import explorer_data
from dro_gait.report.scoreboard import scoreboard
from dro_gait.report.subject import Subject, cost_of
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.storage.records import Records
from dro_gait.training.device import threads_for

_MOST_REMARKS = 20


def write_report(
    output: Path,
    source: Policy | Rules,
    records: Records,
    settings: Settings,
    progress: Progress,
    rules: Rules | None = None,
) -> str:
    """Writes the page, and returns its verdict and its path.

    `rules` are compared with `source`, in place of the baseline that a policy was trained from.
    """
    with threads_for(records.log):
        worst = WorstCases(problem_for(source, records.log, settings, rules, progress=progress))
        evaluation = assess(source, worst, rules, progress)
        progress("drawing", 0)
    subject = Subject(source, rules or getattr(source, "baseline", None), worst, evaluation)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    formats = wording.number, wording.plain, wording.rate, wording.percent, wording.setting
    environment.filters |= {each.__name__: each for each in formats}
    environment.globals |= {"zip": zip, "wording": wording}
    environment.globals |= _findings(subject, records) | _data(subject, records)
    write_durably(output, environment.get_template("page.html").render().encode())
    return f"{evaluation.verdict.headline}\nWrote the report to {output}"


def _findings(subject: Subject, records: Records) -> dict[str, Any]:
    problem, settings, entries = subject.problem, subject.settings, subject.entries
    fixed = map(subject.fixed, sorted(subject.evaluation.fixed, key=cost_of))
    figures = list(scoreboard(subject, [*entries, *fixed], records))
    bans = breakdown.bans(subject)
    return {
        "subject": subject,
        "settings": settings,
        "verdict": subject.evaluation.verdict,
        "limit": settings.max_fall_rate * subject.per_km,
        "colours": colours_of([*problem.gaits, *(ban.gait for ban in bans)]),
        "rivals": figures[: len(entries)],
        "fixed": figures[len(entries) :],
        "hotspots": list(breakdown.hotspots(subject)),
        "next_walks": list(next_walks(problem)),
        "rule_rows": list(breakdown.rule_rows(subject)),
        "bans": bans,
        "strips": worsening.strips(subject),
        "shifts": list(worsening.shifts(subject)),
        "worst_mix": subject.worst.distribution(subject.ours.choice) @ subject.observations,
        "maps": list(maps.draw_maps(subject)),
        "map_width": maps.WIDTH,
        "explorer": explorer_data(subject),
    }


def _data(subject: Subject, records: Records) -> dict[str, Any]:
    problem, log, remarks = subject.problem, subject.problem.log, list(records.remarks())
    if more := len(remarks[_MOST_REMARKS:]):
        remarks[_MOST_REMARKS:] = [f"There are {more:,} more, which `dro-gait inspect` lists"]
    shape, failed = (
        (len(problem.gaits), log.terrain.shape[1]),
        cost.failed(log.outcomes, subject.settings),
    )
    cells = np.ravel_multi_index((log.gait.codes, log.terrain.argmax(1)), shape)
    counts = [np.bincount(each, minlength=np.prod(shape)) for each in (cells, cells[failed])]
    return {
        "log": log,
        "failures": int(failed.sum()),
        "counts": np.stack(counts, 1).reshape(*shape, 2).tolist(),
        "never_tried": list(summary.never_tried(subject.evaluation)),
        "remarks": [*remarks, *summary.screened(problem)],
        "radii": list(summary.radii(problem, origins=False)),
        "defaults": Settings().parameters(),
    }
