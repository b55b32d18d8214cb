from contextlib import closing

import numpy as np
import pytest

from dro_gait import DroGaitError, Policy, Settings
from dro_gait.files import EXAMPLE_POLICY
from dro_gait.sim import body, sdf
from dro_gait.sim.course import SHIFTS, Course, Shift
from dro_gait.sim.episode import Episode
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.pilots import Fixed, Served
from dro_gait.sim.robot import Robot, parameters_of
from dro_gait.sim.scene import Scene
from dro_gait.sim.series import Series

pytestmark = pytest.mark.usefixtures("gazebo")
TRUNK = '<link name="trunk">'
BOLT = '<joint name="bolt" type="fixed"><parent>world</parent><child>trunk</child></joint>'
SAND, GRAVEL, MUD, ROCK = range(4)


def course(ground, strips=10, shift=SHIFTS["familiar"], seed=0):
    return Course.of([ground] * strips, shift, np.random.default_rng(seed))


def first_row(gait, on, **options):
    settings = Settings.parse(parameters_of(on.shift))
    return next(Episode(on, Fixed(gait), settings).segments(**options))


@pytest.mark.parametrize("gait", GAITS)
def test_each_gait_walks_straight_at_its_speed_and_its_row_has_its_energy(gait):
    with closing(Robot(course(SAND, 20), gait, Settings())) as robot:
        robot.walk(1.0)
        samples = robot.walk(3.0)
    (x, y, _), torques = np.transpose([s.position for s in samples]), [s.torques for s in samples]
    speed = (x[-1] - x[0]) / 3
    assert speed == pytest.approx(GAITS[gait].speed, rel=0.15)
    assert np.mean([s.velocity[0] for s in samples]) == pytest.approx(speed, rel=0.05)
    assert abs(y).max() < 0.06
    watts = abs(np.multiply(torques, [s.speeds for s in samples])) + 0.3 * np.square(torques)
    energy = (watts.sum(1).mean() + 30) / (12 * 9.81 * speed)
    assert first_row(gait, course(SAND, 20)).outcomes["energy"] == pytest.approx(energy, rel=0.05)


@pytest.mark.parametrize("payload", [0.0, 3.0])
def test_a_standing_robot_s_knees_carry_its_weight(payload):
    with closing(Robot(course(SAND, shift=Shift(payload=payload)), "crawl", Settings())) as robot:
        robot._physics.controller.stop()
        sample = robot.walk(1.0)[-1]
    # Each foot's force, from the thigh's and the knee's torque, leaving out the legs' own weight.
    carried = 0.0
    for (_, thigh, calf), (_, *torques) in zip(
        *np.reshape([sample.angles, sample.torques], (2, 4, 3)), strict=True
    ):
        upper, lower = (
            body.BONE * np.array([np.cos(a), -np.sin(a)]) for a in (thigh, thigh + calf)
        )
        carried += np.linalg.solve([upper + lower, lower], torques)[1]
    assert 0.8 < carried / ((body.MASS + payload) * 9.81) < 1.02


def test_a_finer_step_gives_the_same_energy_and_the_same_step_the_same_row():
    coarse, again, fine = (first_row("crawl", course(MUD), step=s) for s in (0.004, 0.004, 0.001))
    assert coarse == again
    assert coarse.outcomes["energy"] == pytest.approx(fine.outcomes["energy"], rel=0.1)


def test_the_ground_decides_which_gait_is_cheap():
    def energy(gait, ground, shift="familiar"):
        return first_row(gait, course(ground, shift=SHIFTS[shift])).outcomes["energy"]

    assert 1.5 * energy("trot", SAND) < energy("crawl", SAND)
    assert 1.5 * energy("crawl", MUD) < energy("trot", MUD)
    assert energy("crawl", MUD) < energy("crawl", MUD, "wet")


def test_a_robot_that_trips_is_stood_up_and_finishes():
    on = course(ROCK, 16, SHIFTS["obstacles"])
    episode = Episode(on, Fixed("trot"), Settings.parse(parameters_of(on.shift)))
    failures = sum(row.outcomes["fell"] + row.outcomes["stuck"] for row in episode.segments())
    assert 1 <= failures <= 10
    assert episode.places[-1] >= on.length


def test_a_robot_that_is_carried_on_has_a_failure_logged_even_if_it_swayed():
    """On this course `trot` thrashes on the spot, which the logger takes for slow progress."""
    series = Series("mud_and_rock", 4)
    on, _ = series.draw(21)
    episode = Episode(on, Fixed("trot"), series.settings)
    failures = sum(row.outcomes["fell"] + row.outcomes["stuck"] for row in episode.segments())
    assert failures >= (np.diff(episode.places) > 0.25).sum() > 0
    assert 1 in map(series.walk(on, "trot").outcomes.get, ("fell", "stuck"))


def test_a_robot_is_stood_up_at_the_tilt_limit_of_its_settings():
    def was_stopped(given):
        settings = Settings.parse(parameters_of(Shift(), given))
        with closing(Robot(course(SAND, 20), "high_step", settings)) as robot:
            speeds = [robot.walk(0.1)[-1].velocity[0] for _ in range(30)]
        return min(speeds[12:]) < 0.1

    assert was_stopped({"outcomes.tilt.limit": 0.02})
    assert not was_stopped({})


def test_a_pilot_that_adapts_hears_each_segment_with_the_gait_that_ran():
    class Switching:
        adapts, heard = True, []

        def choose(self, terrain, time):
            return "trot" if time < 104.5 else "high_step"

        def finish_segment(self, segment, time):
            self.heard.append((segment, time))

    episode = Episode(course(SAND, 22), Switching(), Settings.parse(parameters_of(Shift())), 100)
    assert {piece.gait for piece in episode.segments(0.4)} == {"trot"}
    (first, when), *_, (last, _) = Switching.heard
    assert (first.gait, last.gait, episode.switches) == ("trot", "high_step", 1)
    assert 0 < when - (100 + first.stamp + first.duration) < 1
    alone = first_row("high_step", course(SAND)).outcomes["energy"]
    assert first.outcomes["energy"] < last.outcomes["energy"] == pytest.approx(alone, rel=0.1)


def test_only_a_policy_that_adapts_gives_up_its_gait_on_higher_stones():
    on = Scene(("sand", *["rock"] * 5), shift="obstacles", shift_at=6.4).course()
    settings, switched = Settings.parse(parameters_of(on.shift)), {}
    for adapts in (True, False):
        episode = Episode(on, Served(Policy.load(EXAMPLE_POLICY), adapts).pilot(settings), settings)
        switches = [episode.switches for _ in episode.segments() if episode.places[-1] > 6]
        switched[adapts] = episode.switches > switches[0]
    assert switched == {True: True, False: False}


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("gz-sim-physics-system", "no-such-system", "physics did not load"),
        (TRUNK, BOLT + TRUNK, "never moved"),
    ],
)
def test_a_broken_world_is_an_error_and_not_a_cheap_walk(monkeypatch, old, new, complaint):
    # With scenery, since Gazebo gives its default systems to a world that has none.
    world, scenery = sdf.world, ""
    monkeypatch.setattr(
        sdf, "world", lambda on, step, _: world(on, step, scenery).replace(old, new)
    )
    with pytest.raises(DroGaitError, match=complaint):
        first_row("trot", course(SAND))
