import math

import numpy as np
import pytest
from textures import ground, scan

from dro_gait import Settings
from dro_gait.config.perception import GEOMETRY
from dro_gait.errors import DroGaitError
from dro_gait.perception.geometry import Geometry, measure

SETTINGS = Settings()


def noisy(points, deviation=0.004):
    return points + np.random.default_rng(0).normal(0, deviation, points.shape)


def test_the_settings_know_every_measure():
    assert Geometry._fields == GEOMETRY


@pytest.mark.parametrize(("ahead", "left"), [(0, 0), (0.5, 0), (-0.5, 0), (0, 0.3), (0.3, -0.4)])
def test_a_plane_has_its_slope_and_no_step(ahead, left):
    found = measure(noisy(ground(lambda x, y: ahead * x + left * y - 0.4)), SETTINGS)
    assert found.slope == pytest.approx(math.atan(math.hypot(ahead, left)), abs=0.005)
    assert found.incline == pytest.approx(math.atan(ahead), abs=0.005)
    assert found.roughness < 0.004
    assert found.step_height < 0.02


def test_the_foot_of_a_ramp_is_no_step():
    assert measure(ground(lambda x, y: np.maximum(x - 1, 0) / 2 - 0.4), SETTINGS).step_height < 0.01


@pytest.mark.parametrize("rise", [0.04, 0.2, -0.12])
@pytest.mark.parametrize("angle", [0, 20, 45, 90])
def test_a_kerb_has_its_height_at_any_angle(rise, angle):
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    kerb = ground(lambda x, y: rise * ((x - 1.02) * cos + y * sin > 0) - 0.4)
    assert measure(noisy(kerb), SETTINGS).step_height == pytest.approx(abs(rise), abs=0.015)


@pytest.mark.parametrize(("rise", "tread"), [(0.16, 0.28), (0.19, 0.24), (-0.17, 0.3), (0.1, 0.35)])
def test_stairs_have_their_riser_and_pitch_wherever_the_strip_starts(rise, tread):
    for shift in np.linspace(0, tread, 9):
        stairs = ground(lambda x, y, shift=shift: rise * ((x + shift) // tread) - 0.8)
        found = measure(noisy(stairs), SETTINGS)
        assert found.step_height == pytest.approx(abs(rise), abs=0.02)
        assert found.incline == pytest.approx(math.atan(rise / tread), abs=math.radians(3))


def test_roughness_is_the_root_mean_square_height():
    waves = ground(lambda x, y: 0.03 * np.cos((x - 1) * 4 * np.pi) - 0.4)
    assert measure(waves, SETTINGS).roughness == pytest.approx(0.03 / 2**0.5, rel=0.05)


def test_branches_reflections_and_what_is_beside_the_strip_are_not_ground():
    floor = ground(lambda x, y: np.where(abs(y) > 0.31, 0.2, -0.4))
    branches = ground(lambda x, y: 0.4, spacing=0.011)
    reflections = floor[::97] - (0, 0, 2)
    found = measure(np.vstack([floor, branches, reflections]), SETTINGS)
    assert found == pytest.approx((0, 0, 0, 0), abs=1e-6)


def test_a_stones_shadow_is_no_hole_but_a_pit_is_one():
    sensor = np.array([0.25, 0, 0.05])
    stone = scan(lambda x, y: 0.08 * (abs(x - 1) < 0.08) * (abs(y) < 0.1) - 0.35, sensor)
    with pytest.raises(DroGaitError, match="hole"):
        measure(stone, SETTINGS)
    assert measure(stone, SETTINGS, sensor).step_height == pytest.approx(0.08, abs=0.01)
    pit = scan(lambda x, y: -1 * (abs(x - 1) < 0.1) * (abs(y) < 0.1) - 0.35, sensor)
    with pytest.raises(DroGaitError, match="hole"):
        measure(pit, SETTINGS, sensor)


FLAT = ground(lambda x, y: -0.4)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (FLAT[:0], "too few"),
        (FLAT[::50], "too few"),
        (FLAT + np.array([0, 0, 2.5]), "too few"),
        (FLAT[FLAT[:, 0] < 1.35], "hole"),
        (FLAT[abs(FLAT[:, :2] - (1.02, 0.13)).max(1) > 0.076], "hole"),
    ],
    ids=["empty", "sparse", "ceiling", "cliff", "pit"],
)
def test_what_is_not_seen_is_unknown_and_never_flat(points, cause):
    with pytest.raises(DroGaitError, match=cause):
        measure(points, SETTINGS)


@pytest.mark.parametrize("strip", [[1.5, 0.5, 0.6], [0.5, 1.5, 0.1], [50, 150, 60]])
def test_a_useless_strip_is_refused(strip):
    with pytest.raises(DroGaitError, match=r"`cloud\.strip`"):
        Settings.parse({"cloud.strip": strip})
