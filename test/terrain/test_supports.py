import math

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from dro_gait import DroGaitError
from dro_gait.outcomes.support import support_of
from dro_gait.terrain.context import Ranges
from dro_gait.terrain.fractions import fault, normalise
from dro_gait.terrain.lattice import Lattice
from dro_gait.terrain.scatter import Scatter
from truth import squared_distance


def mixtures(classes, rows=500):
    drawn = np.random.default_rng(classes).dirichlet(np.full(classes, 0.4), rows)
    return np.concatenate([drawn, np.eye(classes)])


@pytest.mark.parametrize(
    ("observation", "reason"),
    [
        ([0.2, 0.8], None),
        ([20, 70], None),
        ([0.7, 0], None),
        ([0.9, 0.8], None),
        ([20, 0], "mostly unknown"),
        ([0.51, 0], "over a third unknown"),
        ([21, 30], "over a third unknown"),
        ([math.nan, 1], "NaN"),
        ([math.inf, 1], "infinite"),
        ([-0.1, 1.1], "negative"),
        ([0, 0], "all zero"),
        ([0.1, 0.3], "mostly unknown"),
    ],
)
def test_one_row_and_many_are_judged_alike(observation, reason):
    fractions, usable = normalise(np.array([observation], float))
    assert fractions.sum() == pytest.approx(1)
    assert usable[0] == (reason is None)
    assert fault(observation, 2) is None if reason is None else reason in fault(observation, 2)


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_cells_keep_the_distances_of_all_mixtures(classes):
    lattice = Lattice(classes, 7)
    assert len(lattice.points) == math.comb(7 + classes - 1, 7)
    cells, points = lattice.cells / 7, lattice.points
    np.testing.assert_allclose(squared_distance(cells, cells), squared_distance(points, points))


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_spreading_keeps_each_mean_and_reports_its_variance(classes):
    lattice = Lattice(classes, 7)
    for row in mixtures(classes, 50):
        weights, variance = lattice.spread(row[None])
        np.testing.assert_allclose(weights @ lattice.points, row, atol=1e-8)
        assert variance == pytest.approx(weights @ ((lattice.points - row) ** 2).sum(1), abs=1e-8)
        assert variance <= lattice.rounding_variance


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_mixtures_are_located_within_a_step(classes):
    lattice, rows = Lattice(classes, 7), mixtures(classes)
    assert abs(lattice.points[lattice.locate(rows)] - rows).max() < 1 / 7
    assert lattice.locate(lattice.points).tolist() == list(range(len(lattice.points)))


def test_scatter_locates_the_nearest_point():
    points, rows = mixtures(6, 700)[:700], mixtures(6, 2000)[1000:]
    assert (Scatter(points).locate(rows) == squared_distance(rows, points).argmin(1)).all()


def test_a_rare_context_keeps_its_range_and_a_constant_one_is_refused():
    stairs, speed = np.arange(400) == 7, np.append(np.linspace(0, 1, 399), 1000)
    ranges = Ranges.of(np.column_stack([stairs, speed]), ["stairs", "speed"])
    np.testing.assert_allclose(ranges.ends, [[0, 0], [1, 1]], atol=0.01)
    with pytest.raises(DroGaitError, match="`stairs` is 0 all through"):
        Ranges.of(np.zeros((400, 1)), ["stairs"])


@pytest.mark.parametrize("classes", [5, 12])
def test_pruning_changes_no_answer(classes):
    """Pure ground makes points coincide, and the last rows lie far from every point."""
    rows = mixtures(classes, 1500)
    logged = np.concatenate([rows[::5], np.eye(classes)])
    space = support_of(logged, classes, torch.as_tensor(logged)).space
    rows = np.concatenate([rows, space.points[::20], 3 * rows[:50] - 1])
    found, alone = space.locate(rows), [space.locate(row) for row in rows]
    np.testing.assert_allclose(space.points[found], space.points[alone], atol=1e-7)
    distances = cdist(rows, space.points, "sqeuclidean")
    np.testing.assert_allclose(distances[range(len(rows)), found], distances.min(1), atol=1e-12)


@pytest.mark.parametrize("classes", range(2, 13))
def test_a_support_stays_small_and_keeps_the_mean(classes):
    rows = mixtures(classes, 3000)
    support = support_of(rows, classes, torch.as_tensor(rows))
    points = support.space.points
    assert len(points) < 7000
    assert points.min() >= 0
    np.testing.assert_allclose(points.sum(1), 1)
    np.testing.assert_allclose(support.weights @ points, rows.mean(0), atol=1e-8)
