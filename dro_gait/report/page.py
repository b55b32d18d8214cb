"""Gathers the findings, and fills in the page."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from dro_gait.config import Settings
from dro_gait.evaluation.assessment import RADIUS_SCALES, Evaluation, assess, problem_for
from dro_gait.evaluation.choosers import always, served, tabular
from dro_gait.evaluation.off_support import Chooser
from dro_gait.evaluation.worst_cases import WorstCases
from dro_gait.files import write_durably
from dro_gait.progress import Progress
from dro_gait.recording import cost
from dro_gait.report import summary
from dro_gait.report.charts import draw_curve, draw_sweep
from dro_gait.report.drawing import colours_of, styled
from dro_gait.report.explorer import explorer_data
from dro_gait.report.maps import draw_maps
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.storage.records import Records
from dro_gait.training.learning import policy_of_rules
from dro_gait.training.problem import Problem, cheapest

_SWEPT_GAITS = 3
_MOST_REMARKS = 20


def write_report(
    output: Path,
    source: Policy | Rules,
    records: Records,
    settings: Settings,
    progress: Progress,
    rules: Rules | None = None,
) -> str:
    """Returns the verdict, and where the page is."""
    problem = problem_for(source, records.log, settings, rules, progress=progress)
    worst = WorstCases(problem)
    evaluation = assess(source, worst, rules, progress)
    policy = source if isinstance(source, Policy) else policy_of_rules(problem, source)
    verdict, remarks = evaluation.verdict, list(records.remarks())
    if more := len(remarks[_MOST_REMARKS:]):
        remarks[_MOST_REMARKS:] = [f"and {more:,} more, which `dro-gait inspect` lists"]
    progress("drawing", 0)
    with styled():
        findings = _answer(evaluation) | _choices(policy, worst, evaluation) | _data(problem)
        curve = policy.data.get("curve") and draw_curve(policy.data["curve"])
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals |= {"zip": zip, "expected": lambda scores: scores.nominal_cost}
    page = environment.get_template("page.html").render(
        findings,
        policy=policy,
        problem=problem,
        evaluation=evaluation,
        verdict=verdict,
        remarks=remarks,
        curve=curve,
        never_tried=list(summary.never_tried(evaluation)),
        defaults=Settings().parameters(),
    )
    write_durably(output, page.encode())
    return f"{verdict.headline}\nWrote the report to {output}"


def _answer(evaluation: Evaluation) -> dict[str, Any]:
    others = evaluation.best_fixed, evaluation.non_robust
    rivals = {summary.label(other, evaluation): other for other in others}
    return {"rivals": {"This policy": evaluation, **rivals}}


def _choices(policy: Policy, worst: WorstCases, evaluation: Evaluation) -> dict[str, Any]:
    problem = worst.problem
    erm = cheapest(problem.outlook.forecast.nominal, problem.outlook.allowed).numpy(force=True)
    choice, weights = served(policy, problem)(problem.points), problem.support.weights
    use = np.bincount(choice, weights + 1 / len(weights), len(problem.gaits))
    by_use = [problem.gaits[code] for code in np.argsort(-use, kind="stable")]
    colours = colours_of(list(dict.fromkeys([*by_use, *policy.gaits])))

    def sweep(choose: Chooser) -> list[float]:
        return [worst.bound(choose, stretch) for stretch in RADIUS_SCALES]

    best = sorted(evaluation.fixed, key=lambda gait: gait.worst_case_cost)[:_SWEPT_GAITS]
    # A hopeless gait would flatten the lines that matter.
    best = [
        g for g in best if g.worst_case_cost <= best[0].worst_case_cost + abs(g.nominal_cost) / 2
    ]
    fixed = {gait.name: sweep(always(problem.gaits.index(gait.name))) for gait in best}
    ours, theirs = list(evaluation.worst_cases.values()), sweep(tabular(erm, problem))
    mixes = np.array([weights, worst.on_support(choice).distribution]) @ problem.points
    return {
        "colours": colours,
        "maps": list(draw_maps(policy, problem, colours)),
        "explorer": explorer_data(policy, problem),
        "sweep": draw_sweep(ours, theirs, fixed, colours),
        "mixes": problem.ranges.unscale(mixes).T.tolist(),
        "radii": list(summary.radii(problem, origins=False)),
    }


def _data(problem: Problem) -> dict[str, Any]:
    log, failed = problem.log, cost.failed(problem.log.outcomes, problem.settings)
    shape = len(problem.gaits), log.terrain.shape[1]
    cells = np.ravel_multi_index((log.gait.codes, log.terrain.argmax(1)), shape)
    counts = (np.bincount(each, minlength=np.prod(shape)) for each in (cells, cells[failed]))
    return {
        "counts": np.stack(list(counts), 1).reshape(*shape, 2).tolist(),
        "next_walks": [],
        "screened": list(summary.screened(problem)),
        "digest": log.digest(),
    }
