"""Which gait is chosen where, on triangles of three classes, under the logged walks."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from dro_gait.arrays import Floats, Indices
from dro_gait.recording import cost
from dro_gait.report.drawing import INK, embedded, shortened
from dro_gait.serving.policy import Policy
from dro_gait.training.problem import Problem

TRIANGLE = np.array([[0.06, 0.12], [0.94, 0.12], [0.5, 0.88]])
"""The corners, as shares of a picture's width and height from its lower left."""
_CORNER_LABELS = (0.03, 0.03, "left"), (0.97, 0.03, "right"), (0.5, 0.91, "center")
_BAND = 0.12, 0.88
_PIXELS = 240
_WALKS, _FALLS = 900, 150
_LABELLED = 0.004
"""The share of a map from which a gait's region is named."""


class Map(NamedTuple):
    classes: tuple[int, ...]
    picture: str
    shares: dict[str, float]
    """Of the map's area, for those who cannot see it."""


def draw_maps(policy: Policy, problem: Problem, colours: Mapping[str, str]) -> Iterator[Map]:
    log, failed = problem.log, cost.failed(problem.log.outcomes, problem.settings)
    faces, generator = _faces(log.terrain.mean(0)), np.random.default_rng(0)
    rows = np.concatenate(
        [
            generator.choice(np.flatnonzero(kind), min(most, int(kind.sum())), replace=False)
            for kind, most in ((~failed, _WALKS), (failed, _FALLS))
        ]
    )
    nearest = np.argmax([log.terrain[rows][:, face].sum(1) for face in faces], 0)
    context = np.median(log.context, 0)
    for number, face in enumerate(faces):
        figure = Figure((4.2, 4.2 if len(face) == 3 else 1.8))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1), autoscale_on=False)
        axes.set_axis_off()
        shares = _draw_regions(axes, policy, face, context, colours)
        shown = rows[nearest == number]
        x, y = _projected(log.terrain[shown][:, face], generator).T
        paint = np.array([colours[gait] for gait in problem.gaits])[log.gait.codes[shown]]
        for kind, size, marker in ((~failed[shown], 9, "o"), (failed[shown], 44, "X")):
            axes.scatter(x[kind], y[kind], size, paint[kind], marker=marker, ec=INK, lw=0.3)
        for code, (left, up, side) in zip(face, _CORNER_LABELS, strict=False):
            name = shortened(policy.terrains[code])
            axes.text(left, up, name, ha=side, fontweight="bold", fontsize=12)
        yield Map(face, embedded(figure), shares)


def _draw_regions(
    axes: Axes, policy: Policy, face: tuple[int, ...], context: Floats, colours: Mapping[str, str]
) -> dict[str, float]:
    places, inside, choice = _choices(policy, face, context)
    codes = np.full((_PIXELS, _PIXELS), -1)
    codes.flat[inside] = choice
    # A gap between regions, since two gaits may share a colour.
    codes[(codes != np.roll(codes, 1, 0)) | (codes != np.roll(codes, 1, 1))] = -1
    image = np.array([*((*to_rgb(colours[gait]), 0.55) for gait in policy.gaits), (0,) * 4])[codes]
    axes.imshow(image, origin="lower", extent=(0, 1, 0, 1), aspect="auto", interpolation="none")
    shares = np.bincount(choice, minlength=len(policy.gaits)) / len(choice)
    box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "linewidth": 0, "alpha": 0.85}
    for gait in np.flatnonzero(shares >= _LABELLED):
        name, (left, up) = shortened(policy.gaits[gait]), _middle(places[choice == gait])
        up += 0.07 * (shares[gait] < 5 * _LABELLED)  # Beside a region that it would hide.
        axes.text(left, up, name, ha="center", va="center", fontsize=10, bbox=box)
    return {policy.gaits[gait]: float(shares[gait]) for gait in np.flatnonzero(shares)}


def _faces(logged: Floats) -> list[tuple[int, ...]]:
    """Every triple of up to four classes. Of more, the commonest with each further pair."""
    if len(logged) <= 4:
        return list(itertools.combinations(range(len(logged)), min(3, len(logged))))
    first, *others = np.argsort(-logged).tolist()
    pairs = zip(others[::2], [*others[1::2], others[0]], strict=False)
    return [(first, *pair) for pair in pairs]


def _choices(
    policy: Policy, face: tuple[int, ...], context: Floats
) -> tuple[Floats, Indices, Indices]:
    """The places of the pixels that the map covers, their numbers, and the gait at each."""
    ticks = (np.arange(_PIXELS) + 0.5) / _PIXELS
    x, y = (each.ravel() for each in np.meshgrid(ticks, ticks))
    if len(face) == 3:
        corners = np.vstack([TRIANGLE.T, np.ones(3)])
        mix = np.linalg.solve(corners, np.array([x, y, np.ones_like(x)])).T
    else:
        second = (x - TRIANGLE[0, 0]) / np.ptp(TRIANGLE[:, 0])
        mix = np.column_stack([1 - second, second, y - _BAND[0] - 0.1, _BAND[1] - y])
    inside = np.flatnonzero((mix >= 0).all(1))
    observations = np.tile(np.r_[np.zeros(len(policy.terrains)), context], (len(inside), 1))
    observations[:, face] = mix[inside, : len(face)]
    return np.column_stack([x, y])[inside], inside, policy.choose(policy.ranges.scale(observations))


def _projected(mix: Floats, generator: np.random.Generator) -> Floats:
    places: Floats = (mix + 1e-9) / (mix + 1e-9).sum(1, keepdims=True) @ TRIANGLE[: mix.shape[1]]
    if mix.shape[1] == 2:
        places[:, 1] = generator.uniform(_BAND[0] + 0.15, _BAND[1] - 0.05, len(mix))
    return places


def _middle(places: Floats) -> Floats:
    """The place nearest to the mean, which itself may lie outside the region."""
    middle: Floats = places[np.square(places - places.mean(0)).sum(1).argmin()]
    return middle
