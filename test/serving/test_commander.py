from dro_gait import Settings
from dro_gait.serving.commander import Commander


def started():
    commander = Commander(Settings())
    commander.answer(commander.next_attempt(0))
    assert commander.running
    return commander


def drive(commander, start, reply=""):
    """What is sent in ten seconds, and when. With no `reply`, the robot never answers."""
    sent = []
    for now in (start + tick / 4 for tick in range(40)):
        if attempt := commander.next_attempt(now):
            sent.append((now - start, attempt.gait))
            if reply is not None:
                commander.answer(attempt, reply)
    return sent


def test_a_change_is_sent_once():
    commander = started()
    commander.want("trot", 0.5)
    assert not commander.running
    assert drive(commander, 0.5) == [(0, "trot")]
    assert commander.running


def test_silence_and_disagreement_get_bounded_retries():
    for reply, actual in ((None, None), ("", "crawl")):
        commander = started()
        if actual:
            commander.hear_actual(actual)
        commander.want("trot", 5)
        assert drive(commander, 5, reply) == [(0, "trot"), (1, "trot"), (2, "trot")]
        assert commander.gave_up(15)
        assert not commander.running


def test_a_robot_that_leaves_the_gait_is_told_again():
    commander = started()
    for start in (10, 20, 30, 40):
        commander.hear_actual("stand")
        assert commander.next_attempt(start).gait == "crawl"
        commander.answer(commander.next_attempt(start + 1))
        commander.hear_actual("crawl")
        assert drive(commander, start + 1) == []


def test_only_the_safe_gait_overtakes_a_switch_under_way():
    commander = started()
    commander.want("trot", 5)
    late = commander.next_attempt(5)
    commander.want("pace", 5.1)
    assert commander.next_attempt(5.1) is None
    commander.want("crawl", 5.2)
    assert commander.next_attempt(5.2).gait == "crawl"
    commander.answer(late)
    assert not commander.running


def test_a_refusal_ends_the_switch_and_the_safe_gait_is_sent_although_it_ran_before():
    commander = started()
    commander.want("trot", 5)
    commander.answer(commander.next_attempt(5), "busy")
    assert commander.gave_up(5)
    commander.want("crawl", 5)
    assert drive(commander, 5) == [(0, "crawl")]


def test_the_safe_gait_is_sent_until_it_is_accepted():
    commander = Commander(Settings())
    assert drive(commander, 0, "not loaded") == [(second, "crawl") for second in range(10)]
    assert commander.gave_up(10)
    assert drive(commander, 10) == [(0, "crawl")]
    assert commander.running
