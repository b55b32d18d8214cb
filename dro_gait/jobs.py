"""Training from files to a file, for the command line and for the trainer's worker process."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dro_gait.config import Settings
from dro_gait.progress import Progress
from dro_gait.storage.sources import read_records, read_site


class Trained(NamedTuple):
    account: str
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
    """Writes the policy. With a `rival`, which need not exist yet, it is judged against that."""
    records = read_records(sources, settings, progress)
    sample = read_site(site, settings) if site else None

    # Only now, so that a mistake in the data is reported without waiting for torch.
    from dro_gait.evaluation.promotion import judge
    from dro_gait.evaluation.scores import suggest_safe_gait
    from dro_gait.report.summary import after_training
    from dro_gait.training.problem import Problem
    from dro_gait.training.training import fit

    problem = Problem(records.log, settings, progress, site=sample)
    policy = fit(problem, progress)
    scores = after_training(policy, problem)
    policy.save(output)

    lines = [
        f"Wrote policy {policy.id} to {output}",
        f"Trained by {settings.method} on {problem.device.type}, "
        f"from {len(records.log):,} rows of {', '.join(policy.gaits)}",
        *records.remarks(),
    ]
    if problem.model.terms.scalar:
        lines.append("Learned from `cost` alone; rows with energy and tilt also reveal near-falls")
    lines.append(f"Suggested safe gait: {suggest_safe_gait(problem)}")
    if settings.safe_gait not in policy.gaits:
        lines[-1] += f" (set `safe_gait` before serving: {settings.safe_gait!r} is not in this log)"
    lines += ["", scores]
    if not rival:
        return Trained("\n".join(lines))
    progress("holding out runs", 0.0)
    deserves, why = judge(problem, rival)
    return Trained(
        "\n".join([*lines, "", f"{'Fit' if deserves else 'Not fit'} to promote: {why}"]), deserves
    )
