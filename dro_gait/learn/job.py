"""Training from files to a file, for the command line and for the trainer's worker process."""

from collections.abc import Sequence
from pathlib import Path

from dro_gait.config import Settings
from dro_gait.data.sources import read_log, read_site
from dro_gait.learn.progress import Progress


def train_files(
    sources: Sequence[Path],
    output: Path,
    settings: Settings,
    progress: Progress,
    site: Path | None = None,
) -> str:
    """Writes the policy, and returns an account of it."""
    log = read_log(sources, settings)
    sample = read_site(site, settings) if site else None

    # Only now, so that a mistake in the data is reported without waiting for torch.
    from dro_gait.learn.evaluation.scores import suggest_safe_gait
    from dro_gait.learn.evaluation.summary import after_training
    from dro_gait.learn.problem import Problem
    from dro_gait.learn.training import fit

    problem = Problem(log, settings, progress, site=sample)
    policy = fit(problem, progress)
    scores = after_training(policy, problem)
    policy.save(output)

    lines = [
        f"Wrote policy {policy.id} to {output}",
        f"Trained by {settings.method} on {problem.device.type}, "
        f"from {len(log):,} rows of {', '.join(policy.gaits)}",
    ]
    if problem.model.terms.scalar:
        lines.append("Learned from `cost` alone; rows with energy and tilt also reveal near-falls")
    lines.append(f"Suggested safe gait: {suggest_safe_gait(problem)}")
    if settings.safe_gait not in policy.gaits:
        lines[-1] += f" (set `safe_gait` before serving: {settings.safe_gait!r} is not in this log)"
    return "\n".join([*lines, "", scores])
