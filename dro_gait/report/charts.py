"""The line charts."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dro_gait.evaluation.assessment import RADIUS_SCALES
from dro_gait.report.drawing import GREY, INK, embedded, shortened


def draw_sweep(
    policy: Sequence[float],
    non_robust: Sequence[float],
    fixed: Mapping[str, Sequence[float]],
    colours: Mapping[str, str],
) -> str:
    figure, axes = _chart("All radii, times", "Worst-case cost")
    axes.plot(RADIUS_SCALES, policy, "o-", color=INK, linewidth=2.2, label="This policy", zorder=3)
    axes.plot(RADIUS_SCALES, non_robust, "s--", color=GREY, label="Non-robust policy")
    for (gait, costs), marker in zip(fixed.items(), "^vD", strict=False):
        label = f"Always {shortened(gait)}"
        axes.plot(RADIUS_SCALES, costs, marker=marker, color=colours[gait], label=label)
    axes.axvline(1, color=GREY, linewidth=0.6, linestyle=":")
    axes.set_xticks(RADIUS_SCALES, [f"{stretch:g}" for stretch in RADIUS_SCALES])
    axes.legend()
    return embedded(figure)


def draw_curve(curve: Sequence[float]) -> str:
    figure, axes = _chart("Step", "Mean cost above the best gait's")
    axes.plot(range(1, len(curve) + 1), curve, color=INK)
    axes.set_ylim(bottom=0)
    return embedded(figure)


def _chart(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure((5.4, 3.6), layout="constrained")
    return figure, figure.add_subplot(xlabel=across, ylabel=up)
