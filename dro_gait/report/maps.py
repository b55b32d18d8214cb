"""Maps of which gait is chosen where: triangles of three classes, and squares of two axes."""

import itertools
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.recording import cost
from dro_gait.report.axes import Axis, axes_of
from dro_gait.report.subject import Subject
from dro_gait.serving.forbid import Forbidden

WIDTH = 200
"""A map is this many cells wide, which on a phone is about one for each two pixels."""
_TRIANGLE_HEIGHT, _SQUARE_HEIGHT = 173, 150
_LETTER, _LINE = 5, 12
"""The cells that a letter of a label takes, in the page's fixed-width font of 8 cells."""
_WALKS, _FALLS = 250, 40
"""No more marks than these are drawn on one map, or they would hide it."""

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Plane:
    """The observations `origin + x × across + y × up`, for x and y from 0 to 1."""

    origin: Floats
    across: Floats
    up: Floats
    corners: tuple[int, ...] = ()
    """A triangle's classes: lower left, lower right and top."""
    axes: tuple[Axis, ...] = ()
    """A square's two axes."""

    @property
    def height(self) -> int:
        """The number of rows of cells."""
        return _TRIANGLE_HEIGHT if self.corners else _SQUARE_HEIGHT


class Region(NamedTuple):
    """The part of a map that has one gait."""

    gait: str
    path: str
    label: tuple[int, int] | None
    """The middle of a place where the gait's name fits wholly inside the region."""


class Map(NamedTuple):
    """All that is drawn on one plane. Places are in cells from the top left."""

    plane: Plane
    regions: list[Region]
    overlays: dict[str, str]
    """The paths of `departs`, `forbidden` and `unfamiliar`, for those that cover anything."""
    barred: list[str]
    """The gaits that are forbidden somewhere on the map."""
    walks: list[list[float]]
    falls: list[tuple[float, float, str]]


def draw_maps(subject: Subject) -> Iterator[Map]:
    """Yields each map. A logged walk is marked on the triangle that holds most of its ground."""
    log, planes = subject.problem.log, list(_planes(subject))
    failed, generator = cost.failed(log.outcomes, subject.settings), np.random.default_rng(0)

    def sample(rows: Mask, most: int) -> Indices:
        return generator.choice(np.flatnonzero(rows), min(most * len(planes), rows.sum()), False)

    def marks(rows: Indices, plane: Plane, most: int) -> tuple[Floats, Indices]:
        if plane.corners:
            held = {p.corners: log.terrain[rows][:, p.corners].sum(1) for p in planes if p.corners}
            rows = rows[held[plane.corners] >= np.max(list(held.values()), 0)]
        shown = log.take(rows[:most])
        return _placed(shown.observations, plane, subject), shown.gait.codes

    walks, falls = sample(~failed, _WALKS), sample(failed, _FALLS)
    for plane in planes:
        crosses = zip(*marks(falls, plane, _FALLS), strict=True)
        yield Map(
            plane,
            *_regions(subject, plane),
            marks(walks, plane, _WALKS)[0].tolist(),
            [(x, y, subject.problem.gaits[gait]) for (x, y), gait in crosses],
        )


def _planes(subject: Subject) -> Iterator[Plane]:
    typical, classes = subject.typical, len(subject.settings.terrains)
    faces = list(itertools.combinations(range(classes), 3))
    if classes > 4:
        commonest, *others = np.argsort(-typical[:classes]).tolist()
        faces = [(commonest, *pair) for pair in _pairs(others)]
    for face in faces:
        left, right, top = np.eye(len(typical))[list(face)]
        origin = np.r_[left[:classes], typical[classes:]]
        yield Plane(origin, right - left, top - (left + right) / 2, corners=face)
    for first, second in _pairs(axes_of(subject)[classes if faces else 0 :]):
        origin = np.where(first.step != 0, first.start, second.start)
        yield Plane(origin, first.step, second.step, axes=(first, second))


def _pairs(items: list[_Item]) -> list[tuple[_Item, _Item]]:
    """The fewest pairs that hold every item."""
    return list(zip(items[::2], [*items[1::2], items[0]], strict=False)) if items[1:] else []


def _regions(subject: Subject, plane: Plane) -> tuple[list[Region], dict[str, str], list[str]]:
    problem, policy, classes = subject.problem, subject.policy, len(subject.settings.terrains)
    y, x = (np.indices((plane.height, WIDTH)) + 0.5)[..., None]
    cells = plane.origin + x / WIDTH * plane.across + (1 - y / plane.height) * plane.up
    inside = (cells[..., :classes] >= 0).all(-1)
    # Cells that the outline cuts are filled too, and the page clips them.
    drawn = (cells[..., :classes] >= -2 / WIDTH).all(-1)
    observations = cells[drawn]
    fractions = observations[:, :classes].clip(min=0)
    observations[:, :classes] = fractions / fractions.sum(1, keepdims=True)
    inputs = problem.ranges.scale(observations)

    def image(where: Mask) -> Mask:
        whole: Mask = np.zeros_like(drawn)
        whole[drawn] = where
        return whole

    choice, regions = subject.ours.choose(inputs), []
    for code in np.unique(choice):
        gait, region = problem.gaits[code], image(choice == code)
        regions.append(Region(gait, _path(region), _label(region & inside, gait)))
    trained = [policy.settings] if policy else []
    masks = [Forbidden(s).mask(problem.gaits, observations) for s in (subject.settings, *trained)]
    overlays = {"forbidden": np.any(masks, (0, 2))}
    if subject.ruled:
        overlays["departs"] = choice != subject.ruled.choose(inputs)
    if policy and not policy.familiar.all():
        overlays["unfamiliar"] = ~policy.familiar[policy.space.locate(inputs)]
    paths = {name: _path(image(where)) for name, where in overlays.items() if where.any()}
    return regions, paths, list(itertools.compress(problem.gaits, np.any(masks, (0, 1))))


def _path(region: Mask) -> str:
    """An SVG path that covers the true cells, with a rectangle for each run in a row."""
    rows, edges = np.nonzero(np.diff(region, axis=1, prepend=False, append=False))
    runs = zip(rows[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True)
    return "".join(f"M{start} {row}H{end}v1H{start}z" for row, start, end in runs)


def _label(region: Mask, name: str) -> tuple[int, int] | None:
    letters = sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in name)
    wide, sums = _LETTER * (letters + 1), np.pad(region, (1, 0)).cumsum(0).cumsum(1)
    bands = sums[_LINE:] - sums[:-_LINE]
    fits = np.argwhere(bands[:, wide:] - bands[:, :-wide] == wide * _LINE)
    if not len(fits):
        return None
    top, left = fits[np.square(fits - fits.mean(0)).sum(1).argmin()].tolist()
    return left + wide // 2, top + _LINE // 2


def _placed(observations: Floats, plane: Plane, subject: Subject) -> Floats:
    if plane.corners:
        mix = observations[:, plane.corners] + 1e-9
        shares = mix / mix.sum(1, keepdims=True) @ [[0, 0], [1, 0], [0.5, 1]]
    else:
        columns = [subject.settings.observed.index(axis.name) for axis in plane.axes]
        low, high = np.array([(axis.low, axis.high) for axis in plane.axes]).T
        shares = ((observations[:, columns] - low) / (high - low)).clip(0, 1)
    places: Floats = [0, plane.height] + shares * [WIDTH, -plane.height]
    return places.round(1)
