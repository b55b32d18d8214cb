"""Measures slope, roughness and step height on a strip of ground."""

import math
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats, Mask
from dro_gait.config.perception import CloudSettings
from dro_gait.errors import DroGaitError

_LEAST_COVERED = 0.5
"""The share of cells that must hold a point. As with fractions, most must not be unknown."""
_HEADROOM = 0.6
"""Points this far above their cell's lowest are overhangs (m): a quadruped walks under them."""
_RISER_CELLS = (2, 3)
"""The distances, in cells, across which a step is measured. A sensor smears an edge over two."""


class Geometry(NamedTuple):
    """The shape of a strip of ground. Its fields are the names of `config.perception.GEOMETRY`."""

    slope: float
    """The angle between the best-fitting plane and the horizontal (rad)."""
    incline: float
    """That plane's angle along the robot's heading, positive uphill (rad)."""
    roughness: float
    """The root mean square of the cells' heights above that plane (m)."""
    step_height: float
    """The highest edge, up or down, that the slope on either side of it does not explain (m)."""


UNKNOWN = Geometry(math.nan, math.nan, math.nan, math.nan)


def measure(points: Floats, settings: CloudSettings, sensor: Floats | None = None) -> Geometry:
    """Measures the strip that `settings` describes, in O(n log n) for n points in it.

    `points` is (n, 3), with its origin in the robot's body, x ahead and z against gravity.
    `sensor` is where they were seen from, which tells a stone's shadow from a hole.
    Raises `DroGaitError` if the strip has a hole or too few points.
    """
    cells = _height_map(points, settings)
    empty = np.isnan(cells[..., 2])
    if 1 - empty.mean() < _LEAST_COVERED:
        raise DroGaitError(
            "too few points in the strip ahead: "
            "check `cloud.strip` and `cloud.mount`, or raise `cloud.cell`"
        )
    seen = cells[~empty]
    centre = seen.mean(0)
    gradient = np.linalg.lstsq(seen[:, :2] - centre[:2], seen[:, 2] - centre[2], rcond=None)[0]
    normal = np.append(-gradient, 1)
    residuals = (cells - centre) @ normal
    if sensor is not None and _has_hole(empty):
        near, far, _ = settings.cloud_strip
        reach = np.linspace(near, far, 2 * len(cells) + 1)[1::2] - sensor[0]
        shadow = empty & _hidden(residuals, reach, float((sensor - centre) @ normal))
        empty = empty & ~shadow
        # A shadow takes the height of the ground behind it, so that a drop still counts as a step.
        for row in reversed(range(len(cells) - 1)):
            cells[row, shadow[row]] = cells[row + 1, shadow[row]]
            residuals[row, shadow[row]] = residuals[row + 1, shadow[row]]
    if _has_hole(empty):
        raise DroGaitError("a hole in the ground ahead, or a part that the sensor cannot see")
    return Geometry(
        slope=math.atan(math.hypot(*gradient)),
        incline=math.atan(gradient[0]),
        roughness=float(np.sqrt(np.nanmean(residuals**2))),
        step_height=max(
            _highest_edge(*maps, span)
            for maps in ((residuals, cells[..., 2]), (residuals.T, cells[..., 2].T))
            for span in _RISER_CELLS
        ),
    )


def _height_map(points: Floats, settings: CloudSettings) -> Floats:
    """Returns (rows, columns, 3): each cell's mean x and y and median z, or NaN if it is empty."""
    near, far, width = settings.cloud_strip
    rows, columns = round((far - near) / settings.cloud_cell), round(width / settings.cloud_cell)
    x, y, z = points.T
    # Nothing that rises from the body at over 45° is ground, so a ceiling cannot pass for a floor.
    x, y, z = points[(x >= near) & (x < far) & (abs(y) < width / 2) & (z < x) & (z > -1e3)].T
    row = ((x - near) * (rows / (far - near))).astype(np.intp).clip(0, rows - 1)
    cell = row * columns + ((y / width + 0.5) * columns).astype(np.intp).clip(0, columns - 1)
    counts = np.bincount(cell, minlength=rows * columns)
    filled = np.flatnonzero(counts)
    cells = np.full((rows * columns, 3), np.nan)
    if len(filled):
        # One sort orders the points by cell and, within a cell, by height.
        band = np.ptp(z) + 2 * _HEADROOM
        keys = np.sort(cell * band + z)
        first = (np.cumsum(counts) - counts)[filled]
        # The lowest tenth is skipped, so that a stray reflection is not taken for the floor.
        last = np.searchsorted(keys, keys[first + counts[filled] // 10] + _HEADROOM) - 1
        median = (keys[(first + last) // 2] + keys[(first + last + 1) // 2]) / 2
        cells[filled, 2] = median - filled * band
        for axis, values in enumerate((x, y)):
            cells[filled, axis] = np.bincount(cell, values)[filled] / counts[filled]
    return cells.reshape(rows, columns, 3)


def _has_hole(empty: Mask) -> bool:
    return bool((empty[1:, 1:] & empty[1:, :-1] & empty[:-1, 1:] & empty[:-1, :-1]).any())


def _hidden(residuals: Floats, reach: Floats, height: float) -> Mask:
    """Marks the cells where nearer ground hides the plane from a sensor `height` above it."""
    reach = np.maximum(reach, 1e-3)[:, None]
    horizon = np.fmax.accumulate((residuals - height) / reach)
    # Rays fan out, so a neighbouring column can hide a cell too.
    beside = np.pad(horizon, ((0, 0), (1, 1)), mode="edge")
    horizon = np.fmax(horizon, np.fmax(beside[:, :-2], beside[:, 2:]))
    return np.asarray(horizon > -height / reach)


def _highest_edge(residuals: Floats, heights: Floats, span: int) -> float:
    """Finds the largest rise over `span` rows that lies outside the slopes before and after it."""
    rise = residuals[span:] - residuals[:-span]
    # Where a neighbour is missing, the ground is taken to follow the plane.
    slopes = np.pad(np.nan_to_num(np.diff(residuals, axis=0)) * span, ((1, 1), (0, 0)))
    before, after = slopes[: -span - 1], slopes[span + 1 :]
    edges = rise - rise.clip(np.minimum(before, after), np.maximum(before, after))
    # A narrow tread between two risers is also unlike its neighbours, but it rises by nothing.
    most = np.maximum(abs(rise), abs(heights[span:] - heights[:-span]))
    edges = np.nan_to_num(edges.clip(-most, most))
    # An edge must be two cells wide, since a single cell may be one bad point.
    left, right = edges[:, :-1], edges[:, 1:]
    return float(np.where(left * right > 0, np.minimum(abs(left), abs(right)), 0).max())
