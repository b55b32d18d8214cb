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


def test_refusal_silence_and_disagreement_get_bounded_retries():
    for reply, actual in (("busy", None), (None, None), ("", "crawl")):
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
        assert commander.next_attempt(start) == ("crawl", "stand")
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
    assert commander.next_attempt(5.2) == ("crawl", "trot")
    commander.answer(late)
    assert not commander.running
