import csv
import gzip
import math
from collections import Counter

import numpy as np
import pytest

from dro_gait import DroGaitError, Settings
from dro_gait.sim import body
from dro_gait.sim.course import GROUNDS, SHIFTS, WIDTH, Course, Shift
from dro_gait.sim.gaits import GAITS, STANDING, Controller
from dro_gait.sim.oracle import Oracle
from dro_gait.sim.results import rate
from dro_gait.sim.robot import parameters_of
from dro_gait.sim.scene import Scene
from dro_gait.sim.series import Series
from dro_gait.sim.trials import Walk


def foot(roll, thigh, calf, side):
    """Forward kinematics, by rotating each bone."""
    x = -body.BONE * (math.sin(thigh) + math.sin(thigh + calf))
    y, z = side * body.THIGH_OFFSET, -body.BONE * (math.cos(thigh) + math.cos(thigh + calf))
    cos, sin = math.cos(roll), math.sin(roll)
    return np.array([x, cos * y - sin * z, sin * y + cos * z])


@pytest.mark.parametrize("side", [1, -1])
def test_a_leg_reaches_where_it_is_sent(side):
    for place in np.random.default_rng(0).uniform(
        [-0.15, 0.05, -0.33], [0.15, 0.15, -0.15], (50, 3)
    ):
        place[1] *= side
        assert foot(*body.reach(*place, side), side) == pytest.approx(place)


def test_bearing_torques_do_the_virtual_work_of_the_load():
    x, y = 0.08, body.THIGH_OFFSET
    angles = np.array(body.reach(x, y, -0.28, 1))
    rises = [(foot(*(angles + d), 1) - foot(*angles, 1))[2] / 1e-7 for d in 1e-7 * np.eye(3)]
    assert body.bearing(50, x, y, angles[1:].sum()) == pytest.approx(-50 * np.array(rises), 1e-4)


def test_no_change_of_gait_makes_a_foot_jump():
    controller, generator, path = Controller("crawl", 0.004), np.random.default_rng(0), []
    for _ in range(30):
        controller.switch(str(generator.choice(list(GAITS))))
        for _ in range(generator.integers(20, 200)):
            controller.torques(STANDING, [0] * 12, 0, (0, 0, 0))
            path.append(foot(*controller._targets[6:9], 1))
    assert (
        np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.004 * 5
    )  # m/s; crawl swings at 3.


@pytest.mark.parametrize("shift", SHIFTS.values(), ids=SHIFTS)
def test_a_trail_has_its_shares_and_its_stones(shift):
    course = Course.trail(25, shift, np.random.default_rng(0))
    views = [course.view(x, true=True) for x in np.linspace(0, course.length, 2000)]
    shares = np.array(shift.shares) / sum(shift.shares)
    assert np.mean(views, 0) == pytest.approx(shares, abs=0.01)
    rocks = [stone.size[2] for stone in course.stones if stone.ground == GROUNDS["rock"]]
    assert len(rocks) == pytest.approx(20 * WIDTH * shares[3] * course.length, rel=0.1)
    assert np.mean(rocks) == pytest.approx(0.04 * shift.heights, rel=0.02)
    assert np.mean(course.seen != course.strips) == pytest.approx(0.75 * shift.misreading, abs=0.03)


def test_a_seed_gives_one_course_and_misreading_changes_no_stone():
    plain, noisy, other = (
        Course.mixture(2.0, shift, np.random.default_rng(seed))
        for shift, seed in ((Shift(), 3), (SHIFTS["noise"], 3), (Shift(), 4))
    )
    assert plain.stones == noisy.stones != other.stones


def test_starts_differ_and_no_foot_begins_in_a_stone():
    courses = [Course.of([1] * 10, Shift(), np.random.default_rng(seed)) for seed in range(20)]
    assert len({course.start for course in courses}) == 20
    for course in courses:
        cos, sin = math.cos(course.start.yaw), math.sin(course.start.yaw)
        feet = np.array(body.FOOTHOLDS) @ [[cos, sin], [-sin, cos]] + (0, course.start.y)
        for stone in course.stones:
            gap = np.linalg.norm(feet - stone[:2], axis=1).min() - math.hypot(*stone.size[:2]) / 2
            assert gap >= body.FOOT_RADIUS


@pytest.mark.parametrize("shift", ["obstacles", "wet", "noise"])
def test_a_shift_can_begin_during_a_walk(shift):
    grounds = ("rock", "mud") * 2
    usual, shifted, both = (
        Scene(grounds, shift=name, shift_at=x).course()
        for name, x in (("familiar", 0), (shift, 0), (shift, 6.4))
    )

    def between(course, start, end):
        places = np.arange(start + 0.7, end - 0.7, 0.2)
        heights = [stone.size[2] for stone in course.stones if start < stone.x < end]
        drags = [course.ground_at(x).drag for x in places]
        return [*heights, *drags, *np.ravel([course.view(x) for x in places])]

    assert between(both, 0, 6.4) == pytest.approx(between(usual, 0, 6.4))
    assert between(both, 6.4, 13) == between(shifted, 6.4, 13) != between(usual, 6.4, 13)


def test_a_fall_rate_s_interval_allows_for_few_falls_and_for_bad_trails():
    kilometres = np.full(10, 0.1)
    none, even, bunched = (
        rate(np.array(falls), kilometres) for falls in ([0] * 10, [1] * 10, [10] + [0] * 9)
    )
    assert (none.low, none.high) == (0, pytest.approx(-math.log(0.025)))
    assert (even.low, even.high) == pytest.approx((4.795, 18.39), abs=0.01)  # From Poisson tables.
    assert (bunched.low, bunched.high) == (0, pytest.approx(10 + 2.262 * 10, abs=0.01))


@pytest.mark.parametrize("shift", ["familiar", "obstacles", "payload", "wet"])
def test_a_recorded_table_holds_this_series_of_courses_and_crawl_is_steadiest(shift):
    with gzip.open(f"benchmarks/tables/gazebo/{shift}.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))
    course, _ = Series(shift, int(rows[-1]["run"].split("-")[2])).draw(int(rows[-1]["case"]))
    seen = np.mean([course.view(x) for x in np.linspace(0, 1.6, 200)], 0)
    assert [float(rows[-1][name]) for name in GROUNDS] == pytest.approx(seen, abs=0.02)
    failures = Counter(row["gait"] for row in rows if "1" in (row["fell"], row["stuck"]))
    assert failures["crawl"] <= failures["high_step"] + 1 < failures["trot"]


def test_a_real_robot_s_file_cannot_make_the_simulation_command_it():
    given = Settings.load("config/robots/go2.yaml").parameters() | {"switch.dwell": 2.0}
    given |= {"dataset": "real.db", "topics.imu": "/go2/imu"}
    settings = Settings.parse(parameters_of(SHIFTS["payload"], given))
    assert (settings.command_topic, settings.topics, settings.dataset) == ("", {}, "")
    assert (settings.switch_dwell, settings.mass) == (2.0, 15.0)


@pytest.mark.parametrize(
    "given",
    [
        {"grounds": "sand,ice"},
        {"laps": 0},
        {"laps": 10**6},
        {"shift": "wind"},
        {"speed": 0},
        {"shift_at": -1},
        {"shift_at": 3, "shift": "payload"},
    ],
)
def test_a_bad_scene_is_refused_by_name(given):
    with pytest.raises(DroGaitError, match=f"`{next(iter(given))}` must be"):
        Scene.parse(given)


def test_the_oracle_takes_each_ground_s_cheapest_gait():
    prices = {"crawl": [5, 5, 4, 6], "trot": [2, 9, 9, 9], "high_step": [4, 4, 6, 5]}
    walks = {
        gait: [
            Walk(np.mean(p) + day, 0.0, 0, 0, 12.8, np.array([2 * np.add(p, day), [2] * 4]))
            for day in (0, 1)
        ]
        for gait, p in prices.items()
    }
    oracle = Oracle.of(walks, Shift())
    assert list(oracle.gaits.values()) == ["trot", "high_step", "crawl", "high_step"]
    assert (oracle.best_fixed, oracle.costs.tolist()) == ("high_step", [3.75, 4.75])
