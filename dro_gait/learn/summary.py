"""An evaluation in words."""

from dro_gait.config import Settings
from dro_gait.learn.evaluation import Evaluation, Scores


def summarise(evaluation: Evaluation, settings: Settings) -> str:
    fixed = evaluation.best_fixed
    labels = ["", "Nominal cost", "Worst-case cost", "Gap to tabular optimum", "Falls per km"]
    left = ["Policy", *_figures(evaluation)]
    right = [f"Best fixed gait ({fixed.gait})", *_figures(fixed)]
    lines = [
        f"{label:<24}{ours:>10}   {theirs:>{len(right[0])}}"
        for label, ours, theirs in zip(labels, left, right, strict=True)
    ]
    radii = {"terrain": settings.terrain_radius, **settings.outcome_radius}
    lines += ["", "Radii: " + ", ".join(f"{name} {r:g}" for name, r in radii.items() if r)]
    if evaluation.gap > fixed.gap + 0.001:
        lines.append(
            f"Always using {fixed.gait} has the lower worst case"
            + (", but it is untried or over `max_fall_rate` on some terrain" * (fixed.gap < 0))
        )
    return "\n".join(lines)


def _figures(scores: Scores) -> list[str]:
    return [
        f"{scores.nominal_cost:#.4g}",
        f"{scores.worst_case_cost:#.4g}",
        f"{scores.gap:.2%}",
        "unknown" if scores.falls_per_km is None else f"{scores.falls_per_km:.2f}",
    ]
