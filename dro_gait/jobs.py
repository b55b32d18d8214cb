"""Work from files to a file, for the command line and for the trainer's worker process.

Each job reads its data before it imports torch, so that a mistake is reported without that wait.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dro_gait.config import Settings
from dro_gait.progress import Progress
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.storage.baseline import read_baseline
from dro_gait.storage.dataset import count_rows
from dro_gait.storage.sources import read_records, read_site
from dro_gait.storage.tables.rules import names_rules, read_rules


class Trained(NamedTuple):
    """The summary of a training, and whether its policy may be promoted with no one watching."""

    summary: str
    deserves_promotion: bool = False


def train_files(
    sources: Sequence[Path],
    output: Path,
    settings: Settings,
    progress: Progress,
    *,
    site: Path | None = None,
    rival: Path | None = None,
) -> Trained:
    """Trains and writes a policy. It is judged against a `rival` too, which need not exist yet."""
    records = read_records(sources, settings, progress)
    sample = read_site(site, settings) if site else None
    baseline = read_baseline(settings, records.log.gait.names)
    incumbent = _incumbent(rival, settings, records.log.gait.names) if rival else None

    from dro_gait.evaluation.comparison import Comparison
    from dro_gait.evaluation.promotion import judge_promotion
    from dro_gait.evaluation.verdict import fixed_gaits, judge, rules_contender
    from dro_gait.evaluation.worst_cases import WorstCases
    from dro_gait.report.summary import after_training
    from dro_gait.training.device import threads_for
    from dro_gait.training.learning import learn
    from dro_gait.training.problem import formulate

    gaits = baseline.gaits if baseline else ()
    with threads_for(records.log):
        problem = formulate(
            records.log, settings, progress, site=sample, gaits=gaits, hold_out=True
        )
        policy = learn(problem, baseline, progress)
        policy.save(output)

        progress("holding out runs", 0.0)
        comparison = Comparison(policy, problem)
        fixed, ruled = fixed_gaits(comparison), rules_contender(comparison, baseline)
        named = {"Policy": comparison.policy} | ({"Rules": ruled} if ruled else {})
        if (best := comparison.best_fixed(fixed)).is_rival:
            named[f"Best fixed gait ({best.name})"] = best
        figures = after_training(judge(comparison, fixed, ruled), named, WorstCases(problem))
    lines = [
        f"Wrote policy {policy.id} to {output}",
        f"Trained by {settings.method} on {problem.device.type}, "
        f"from {len(problem.log):,} rows of {', '.join(records.log.gait.names)}",
        *records.remarks(),
        "",
        figures,
    ]
    if not rival:
        return Trained("\n".join(lines))
    _, automatic, reason = judge_promotion(comparison, incumbent)
    lines += ["", f"{'Fit' if automatic else 'Not fit'} to promote: {reason}"]
    return Trained("\n".join(lines), automatic)


def judge_files(
    dataset: Path, candidate: Path, served: Path, settings: Settings, progress: Progress
) -> tuple[bool, str]:
    """Returns whether the rows logged so far show a candidate to be worse than what is served."""
    if not count_rows(dataset):
        return False, "there are no rows to compare it with what is served"
    log = read_records([dataset], settings).log
    policy, incumbent = Policy.load(candidate), _incumbent(served, settings, log.gait.names)

    from dro_gait.evaluation.assessment import problem_for
    from dro_gait.evaluation.comparison import Comparison
    from dro_gait.evaluation.promotion import judge_promotion
    from dro_gait.training.device import threads_for

    with threads_for(log):
        problem = problem_for(policy, log, settings, incumbent, progress=progress)
        refused, _, reason = judge_promotion(Comparison(policy, problem), incumbent)
    return refused, reason


def refit_file(dataset: Path, output: Path, settings: Settings) -> str:
    """Refits the outcome model alone, writes the gaits that may be explored, and says so."""
    log = read_records([dataset], settings).log

    from dro_gait.training.device import threads_for
    from dro_gait.training.learning import exploration_guide
    from dro_gait.training.problem import formulate

    # No radius matters here, and `split` takes seconds. The selector applies `forbid` itself.
    with threads_for(log):
        exploration_guide(formulate(log, replace(settings, radii="runs", forbid=()))).save(output)
    return f"Refitted the risk of each gait to {len(log):,} rows"


def _incumbent(path: Path, settings: Settings, gaits: Sequence[str]) -> Policy | Rules | None:
    """Until there is a policy, the selector serves the baseline."""
    if not path.exists():
        return read_baseline(settings, gaits)
    return read_rules(path, settings) if names_rules(path) else Policy.load(path)
