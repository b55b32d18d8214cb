import json
import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dro_gait import DroGaitError, Policy, Settings
from dro_gait.serving.policy_file import MAX_BYTES
from dro_gait.serving.store import PolicyStore

STORED = Path(__file__).parents[1] / "stored"


def test_a_saved_policy_answers_the_same(example, tmp_path):
    example.save(tmp_path / "a.npz")
    copy, terrain = Policy.load(tmp_path / "a.npz"), np.random.default_rng(0).random((9000, 4))
    assert (copy.id, copy.settings, copy.data) == (example.id, example.settings, example.data)
    assert (copy.select(terrain) == example.select(terrain)).all()
    assert [copy.select(row) for row in terrain[-50:]] == copy.select(terrain)[-50:].tolist()


def test_unusable_terrain_gets_the_safe_gait(rule):
    rows = [[90, 10, 0, 0], [1, math.nan, 0, 0], [2, -1, 0, 0], [0, 0, 0, 0]]
    assert rule().select(rows).tolist() == ["trot", "crawl", "crawl", "crawl"]
    with pytest.raises(DroGaitError, match="safe gait 'walk'"):
        rule(safe_gait="walk").select(rows)


def test_a_gait_that_is_not_allowed_is_never_chosen(rule):
    policy = rule()
    assert replace(policy, allowed=policy.allowed & [True, False]).select([1, 0, 0, 0]) == "crawl"


def rewritten(path, header=(), **arrays):
    with np.load(path) as old:
        arrays = {
            **old,
            "header": json.dumps(json.loads(str(old["header"])) | dict(header)),
            **arrays,
        }
    np.savez_compressed(path, **arrays)


DAMAGE = {
    "empty": (lambda path: path.write_bytes(b""), "damaged"),
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[:-99]), "damaged"),
    "foreign": (lambda path: np.savez(path, weights=np.ones(3)), "not a policy"),
    "pickled": (lambda path: rewritten(path, allowed=np.array([{}])), "not a policy"),
    "NaN": (lambda path: rewritten(path, layer_0=np.full((5, 2), np.nan)), "damaged"),
    "misshapen": (lambda path: rewritten(path, layer_0=np.ones((5, 3))), "damaged"),
    "huge": (lambda path: os.truncate(path, 2**34), "over 64 MB"),
    "newer": (lambda path: rewritten(path, {"version": 99}), "update dro_gait"),
    "oversized": (lambda path: rewritten(path, more=np.zeros(MAX_BYTES, bool)), "over 64 MB"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_bad_file_is_refused(rule, tmp_path, kind):
    damage, complaint = DAMAGE[kind]
    rule().save(tmp_path / "a.npz")
    damage(tmp_path / "a.npz")
    with pytest.raises(DroGaitError, match=complaint):
        Policy.load(tmp_path / "a.npz")


@pytest.mark.parametrize("name", [path.stem for path in sorted(STORED.glob("policy_*.npz"))])
def test_a_stored_policy_answers_as_it_did(name):
    answers = json.loads((STORED / "answers.json").read_text())[name]
    policy = Policy.load(STORED / f"{name}.npz")
    assert policy.id == answers["id"]
    assert policy.select(answers["terrain"], answers["context"]).tolist() == answers["gaits"]


def test_promotion_and_rollback(rule, tmp_path):
    slots = PolicyStore(tmp_path / "policy.npz", Settings())
    for action, complaint in ((slots.promote, "train first"), (slots.rollback, "no earlier")):
        with pytest.raises(DroGaitError, match=complaint):
            action()
    for fast in ("trot", "pace", "pace"):
        rule(fast).save(slots.candidate)
        slots.promote()
        assert Policy.load(slots.served).gaits[1] == fast
    slots.rollback()
    assert Policy.load(slots.served).gaits[1] == "trot"
    assert Policy.load(slots.withdrawn).gaits[1] == "pace"
    assert PolicyStore(slots.served, Settings()).rolled_back
    rule().save(slots.candidate)
    slots.promote()
    assert not slots.rolled_back


def test_a_candidate_that_cannot_be_served_is_not_promoted(rule, tmp_path):
    slots = PolicyStore(tmp_path / "policy.npz", Settings(gaits=("crawl", "trot")))
    rule().save(slots.served)
    rule("pace").save(slots.candidate)
    with pytest.raises(DroGaitError, match="chooses pace"):
        slots.promote()
    assert Policy.load(slots.served).id == rule().id
