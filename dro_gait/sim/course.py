"""Courses of sand, gravel, mud and rock, each generated from a seed."""

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from dro_gait.arrays import Floats, Indices
from dro_gait.sim import body


class Ground(NamedTuple):
    """The physics and the look of one class of terrain."""

    friction: float
    colour: tuple[float, float, float]
    drag: float = 0.0
    """The drag (N s/m) on a foot that ploughs along less than `depth` above the floor."""
    depth: float = 0.0
    stones: float = 0.0
    """The mean number of stones in a square metre."""
    heights: tuple[float, float] = (0.0, 0.0)
    widths: tuple[float, float] = (0.0, 0.0)


GROUNDS = {
    "sand": Ground(0.6, (0.87, 0.76, 0.5), drag=10.0, depth=0.02),
    "gravel": Ground(0.8, (0.62, 0.62, 0.6), stones=50, heights=(0.02, 0.035), widths=(0.03, 0.06)),
    "mud": Ground(0.4, (0.33, 0.22, 0.13), drag=40.0, depth=0.05),
    "rock": Ground(0.9, (0.36, 0.38, 0.42), stones=20, heights=(0.03, 0.05), widths=(0.06, 0.12)),
}
STRIP = 0.2
"""A course is a row of strips of one ground, each this long."""
MARGIN = 0.6
"""How far a course reaches behind its start, and the robot sees to either side of itself."""
WIDTH = 0.8
"""The width of the band that holds the stones, which the robot does not leave."""
STRETCH = 3.2
"""The length of one ground on a trail: two segments of the default length."""


class Shift(NamedTuple):
    """How a course, or the robot on it, differs from the usual."""

    shares: tuple[int, ...] = (1, 1, 1, 1)
    heights: float = 1.0
    wetness: float = 1.0
    """The factor on the drag of mud."""
    payload: float = 0.0
    misreading: float = 0.0
    """The chance that perception takes a strip for a class at random."""

    def on_some_day(self, generator: Generator) -> "Shift":
        """Returns the shift on a random day: stones differ by up to 15%, and mud by up to 25%."""
        heights, wetness = 1 + generator.uniform(-1, 1, 2) * (0.15, 0.25)
        return self._replace(heights=self.heights * heights, wetness=self.wetness * wetness)


SHIFTS = {
    "familiar": Shift(),
    "mud_and_rock": Shift(shares=(1, 1, 3, 3)),
    "obstacles": Shift(heights=1.4),
    "wet": Shift(wetness=1.6),
    "payload": Shift(payload=3.0),
    "noise": Shift(misreading=0.4),
}


class Stone(NamedTuple):
    """A box that is fixed to the floor, with the friction of the ground that it lies on."""

    x: float
    y: float
    yaw: float
    size: tuple[float, float, float]
    ground: Ground


class Start(NamedTuple):
    """How the robot stands at x = 0, and where in its gait cycle it sets off."""

    y: float = 0.0
    yaw: float = 0.0
    phase: float = 0.0

    @classmethod
    def draw(cls, generator: Generator) -> "Start":
        """Returns a start as a person would set it: up to 5 cm and 0.1 rad off the line."""
        return cls(*generator.uniform((-0.05, -0.1, 0.0), (0.05, 0.1, 1.0)).tolist())

    def stands_on(self, stone: Stone) -> bool:
        """Returns whether a foot could begin inside the stone."""
        reach = math.hypot(*stone.size[:2]) / 2 + body.FOOT_RADIUS
        turn, centre = cmath.rect(1, self.yaw), complex(stone.x, stone.y - self.y)
        return any(abs(complex(*foot) * turn - centre) < reach for foot in body.FOOTHOLDS)


@dataclass(frozen=True)
class Course:
    """A row of strips of ground, which the robot walks from x = 0 along y = 0."""

    shift: Shift
    strips: Indices
    """Each strip's class, from x = −MARGIN on."""
    seen: Indices
    """Each strip's class as perception has it."""
    stones: tuple[Stone, ...]
    start: Start
    shifted_from: float = -math.inf
    """Where the mud begins to be as wet as the shift says."""

    @classmethod
    def mixture(cls, length: float, shift: Shift, generator: Generator) -> "Course":
        """Draws each strip of a course from one random mix, which leans to one or two classes."""
        mix = generator.dirichlet(np.array(shift.shares) / sum(shift.shares))
        strips = generator.choice(len(GROUNDS), round(length / STRIP), p=mix)
        return cls.of(strips, shift, generator)

    @classmethod
    def trail(cls, laps: int, shift: Shift, generator: Generator) -> "Course":
        """Draws laps of all four grounds in a random order, with lengths in the shift's shares."""
        sizes = np.array(shift.shares) * len(GROUNDS) * round(STRETCH / STRIP) // sum(shift.shares)
        order = np.concatenate([generator.permutation(len(GROUNDS)) for _ in range(laps)])
        return cls.of(order.repeat(sizes[order]), shift, generator)

    @classmethod
    def of(cls, classes: Sequence[int] | Indices, shift: Shift, generator: Generator) -> "Course":
        """Lays strips of the given classes, and draws the stones, misreadings and start."""
        strips = np.pad(classes, round(MARGIN / STRIP), "edge")
        guesses = generator.integers(len(GROUNDS), size=len(strips))
        seen = np.where(generator.random(len(strips)) < shift.misreading, guesses, strips)
        stones, start = list(_stones(strips, shift, generator)), Start.draw(generator)
        clear = tuple(itertools.filterfalse(start.stands_on, stones))
        return cls(shift, strips, seen, clear, start)

    def familiar_until(self, x: float) -> "Course":
        """Returns the course with the usual stones, mud and perception before `x`."""

        def usual(stone: Stone) -> Stone:
            length, width, height = stone.size
            return stone._replace(size=(length, width, height / self.shift.heights))

        stones = tuple(usual(stone) if stone.x < x else stone for stone in self.stones)
        seen = np.where(self._middles < x, self.strips, self.seen)
        return replace(self, seen=seen, stones=stones, shifted_from=x)

    @property
    def length(self) -> float:
        """The metres from the start to the finish."""
        return len(self.strips) * STRIP - 2 * MARGIN

    @cached_property
    def grounds(self) -> list[Ground]:
        """The ground of each strip."""
        mud = GROUNDS["mud"]._replace(drag=GROUNDS["mud"].drag * self.shift.wetness)
        usual, shifted = list(GROUNDS.values()), list((GROUNDS | {"mud": mud}).values())
        strips = zip(self.strips, self._middles < self.shifted_from, strict=True)
        return [(usual if is_before else shifted)[code] for code, is_before in strips]

    @property
    def _middles(self) -> Floats:
        return STRIP * (np.arange(len(self.strips)) + 0.5) - MARGIN

    def ground_at(self, x: float) -> Ground:
        """Returns the ground at `x`, or the nearest there is."""
        grounds, strip = self.grounds, int((x + MARGIN) / STRIP)
        return grounds[strip if 0 <= strip < len(grounds) else -(strip > 0)]

    def stretches(self) -> Iterator[tuple[float, float, Ground]]:
        """Yields the start, the length and the ground of each run of equal strips."""
        start = -MARGIN
        for ground, strips in itertools.groupby(self.grounds):
            length = STRIP * len(list(strips))
            yield start, length, ground
            start += length

    def view(self, x: float, *, true: bool = False) -> Floats:
        """Returns each class's share within MARGIN of `x`, as perceived unless `true`."""
        x = min(max(0.0, x), self.length)
        starts = STRIP * np.arange(len(self.strips)) - MARGIN
        inside = (starts + STRIP).clip(max=x + MARGIN) - starts.clip(min=x - MARGIN)
        lengths = np.bincount(self.strips if true else self.seen, inside.clip(min=0), len(GROUNDS))
        shares: Floats = lengths / lengths.sum()
        return shares


def _stones(strips: Indices, shift: Shift, generator: Generator) -> Iterator[Stone]:
    kinds = list(GROUNDS.values())
    for number, ground in enumerate(kinds[code] for code in strips):
        for _ in range(generator.poisson(ground.stones * STRIP * WIDTH)):
            along, across, turn = generator.random(3).tolist()
            length, width = (generator.uniform(*ground.widths) for _ in range(2))
            size = length, width, shift.heights * generator.uniform(*ground.heights)
            x, y = STRIP * (number + along) - MARGIN, WIDTH * (across - 0.5)
            yield Stone(x, y, math.pi * turn, size, ground)
