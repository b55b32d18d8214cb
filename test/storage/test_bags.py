import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import pytest
import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from benchmarks.walker import START, Phase, Sent, make, merged, record, stamped, walk
from dro_gait import Settings
from dro_gait.recording.announcement import Announcement
from dro_gait.recording.recorder import pattern_of_topics
from dro_gait.storage import dataset
from dro_gait.storage.bags.bag import find_bags
from dro_gait.storage.sources import read_records

PHASES = [Phase(16.1), Phase(16.1, "crawl", speed=0.3, power=90, terrain=(0, 0, 1, 0))]
ENERGIES = [PHASES[0].energy] * 5 + [PHASES[1].energy] * 3
WALK = list(walk(PHASES, rate=20))


def energies(*paths, **settings):
    return read_records(paths, Settings.parse(settings)).log.outcomes["energy"].tolist()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def bag(tmp_path):
    return record(tmp_path / "walk", WALK)


@pytest.mark.parametrize("with_metadata", [True, False])
@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("MCAP", None),
        ("MCAP", "STORAGE"),
        ("SQLITE3", None),
        ("SQLITE3", "FILE"),
        ("SQLITE3", "MESSAGE"),
    ],
)
def test_every_format_gives_the_same_rows_and_stays_as_it_was(
    tmp_path, storage, compression, with_metadata
):
    bag = record(tmp_path / "walk", WALK, storage, compression).rename(tmp_path / "what? #1")
    if not with_metadata:
        (bag / "metadata.yaml").unlink()
    before = snapshot(bag)
    assert energies(bag) == pytest.approx(ENERGIES)
    assert snapshot(bag) == before


@pytest.mark.parametrize("command", [["inspect"], ["import", "-o", "walks.db"]])
def test_a_compressed_bag_is_unpacked_once(tmp_path, run, monkeypatch, command):
    bag, uses = record(tmp_path / "walk", WALK, "SQLITE3", "FILE"), []
    real = zstandard.ZstdDecompressor
    monkeypatch.setattr(zstandard, "ZstdDecompressor", lambda: uses.append(1) or real())
    assert "8 rows" in run(*command, bag)[1]
    assert len(uses) == 1


def test_a_ros_1_bag(tmp_path):
    store = get_typestore(Stores.ROS1_NOETIC)
    bag = record(tmp_path / "walk.bag", walk(PHASES, 20, store=store), store=store)
    assert energies(bag) == pytest.approx(ENERGIES)


def test_splits_join_in_order_and_a_missing_one_is_named(tmp_path, run):
    (bag := tmp_path / "split").mkdir()
    for index, part in enumerate(np.array_split(np.arange(len(WALK)), 12)):
        piece = record(tmp_path / f"p{index}", [WALK[i] for i in part])
        next(piece.glob("*.mcap")).rename(bag / f"split_{index}.mcap")
    assert energies(bag) == pytest.approx(ENERGIES)
    files = [f"split_{index}.mcap" for index in range(12)]
    about = {"message_count": len(WALK), "relative_file_paths": files}
    (bag / "metadata.yaml").write_text(json.dumps({"rosbag2_bagfile_information": about}))
    (bag / files[5]).unlink()
    account = run("import", bag, "-o", "walks.db")[1]
    assert "lacks split_5.mcap" in account
    assert f"declares {len(WALK):,} messages" in account


def split_into(bag, names, messages=WALK):
    bag.mkdir(exist_ok=True)
    for name, part in zip(names, np.array_split(np.arange(len(messages)), len(names)), strict=True):
        piece = record(bag.with_name("piece"), [messages[i] for i in part])
        next(piece.glob("*.mcap")).rename(bag / name)
        shutil.rmtree(piece)
    return bag


def test_newer_split_names_form_one_bag_and_each_walk_its_own(tmp_path):
    names = [f"{n}_rosbag2_2026_03_04-10_00_{n:02}.mcap" for n in range(11)]
    bag = split_into(tmp_path / "walks", names)
    assert energies(bag) == pytest.approx(ENERGIES)
    later = [f"{n}_rosbag2_2026_03_04-11_00_0{n}.mcap" for n in range(2)]
    for name in later:
        (bag / name).touch()
    assert [[file.name for file in found.files] for found in find_bags(bag)] == [names, later]


@pytest.mark.parametrize("stray", ["walk_2.mcap", "walk_0 (copy).mcap", "repaired.db3"])
def test_a_file_that_the_metadata_does_not_list_is_named_and_not_counted(tmp_path, stray):
    bag = split_into(tmp_path / "walk", files := ["walk_0.mcap", "walk_1.mcap"])
    about = {"message_count": len(WALK), "relative_file_paths": files}
    (bag / "metadata.yaml").write_text(json.dumps({"rosbag2_bagfile_information": about}))
    other = record(tmp_path / "other", walk([Phase(9)], 20, START + 999))
    next(other.glob("*.mcap")).rename(bag / stray)
    records = read_records([bag], Settings())
    assert records.log.outcomes["energy"] == pytest.approx(ENERGIES)
    assert any(f"also holds {stray}" in remark for remark in records.remarks())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("storage", "compression", "tools"),
    [
        ("SQLITE3", None, ["sqlite3"]),
        ("SQLITE3", "FILE", ["sqlite3", "zstd"]),
        ("MCAP", "STORAGE", []),
    ],
)
def test_the_advice_on_a_damaged_bag_saves_its_first_rows(
    tmp_path, run, storage, compression, tools
):
    if not all(map(shutil.which, tools)):
        pytest.skip(f"needs {' and '.join(tools)}")
    bag = record(tmp_path / "it's a walk", walk([Phase(200)], rate=20), storage, compression)
    whole, (file,) = energies(bag), find_bags(bag)[0].files
    content = bytearray(file.read_bytes())
    if storage == "MCAP":
        last_chunk = content.rindex(b"\x28\xb5\x2f\xfd")
        content[last_chunk : last_chunk + 64] = bytes(64)
    else:
        del content[len(content) * 2 // 3 :]
    file.write_bytes(content)
    status, _, error = run("import", bag, "-o", "walks.db")
    assert status == 1
    subprocess.run(error.split("`")[-2], shell=True, capture_output=True, check=False)
    saved = energies(next(tmp_path.glob("repaired.*")))
    assert len(saved) > len(whole) / 3
    assert saved[:-1] == pytest.approx(whole[: len(saved) - 1])


def test_no_repair_is_promised_for_what_is_not_a_bag(tmp_path, run):
    for name in ("a.mcap", "a.db3", "a.bag", "a.db3.zstd"):
        (tmp_path / name).write_text("<html>Not found</html>" * 99)
        assert run("import", name, "-o", "walks.db")[2].endswith("copy it from the robot again\n")


def test_an_mcap_cut_short_gives_what_is_intact_and_the_whole_one_the_rest(tmp_path, run):
    whole = record(tmp_path / "whole", walk([Phase(200)], rate=20))
    cut = shutil.copytree(whole, tmp_path / "cut")
    (cut / "metadata.yaml").unlink()
    file = next(cut.glob("*.mcap"))
    os.truncate(file, file.stat().st_size * 2 // 3)
    status, account, _ = run("import", cut, "-o", "walks.db")
    assert (status, "was cut short" in account, "was interrupted" in account) == (0, True, True)
    assert 25 < dataset.count_rows(tmp_path / "walks.db") < 45
    assert "was interrupted" in run("inspect", "walks.db")[1]
    run("import", whole, "-o", "walks.db")
    assert energies(tmp_path / "walks.db") == pytest.approx(energies(whole))
    assert "was interrupted" not in run("inspect", "walks.db")[1]


def test_messages_left_in_a_write_ahead_log_are_read(tmp_path):
    bag = record(tmp_path / "walk", WALK, "SQLITE3")
    with closing(sqlite3.connect(next(bag.glob("*.db3")), isolation_level=None)) as db:
        rows = db.execute("SELECT * FROM messages").fetchall()
        db.executescript(
            "DELETE FROM messages; PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0"
        )
        db.executescript("BEGIN")
        db.executemany("INSERT INTO messages VALUES (?,?,?,?)", rows)
        db.commit()
        crashed = shutil.copytree(bag, tmp_path / "crashed")
    assert energies(crashed) == pytest.approx(ENERGIES)


def test_a_failed_import_names_the_repair_and_changes_nothing(tmp_path, bag, run):
    run("import", bag, "-o", "walks.db")
    good = record(tmp_path / "good", walk([Phase(9)], 20, START + 999))
    broken = record(tmp_path / "broken", WALK, "SQLITE3")
    os.truncate(next(broken.glob("*.db3")), 40_000)
    before = snapshot(tmp_path)
    for output in ("walks.db", "new.db"):
        status, _, error = run("import", good, broken, "-o", output, "--jobs", 1)
        assert (status, error.count("\n"), "repaired.db3" in error) == (1, 1, True)
    assert snapshot(tmp_path) == before


def test_a_walk_is_added_once_whatever_it_is_called_or_wherever_its_recording_began(
    tmp_path, bag, run
):
    assert "Added 8 rows" in run("import", bag, "-o", "walks.db")[1]
    later = record(tmp_path / "later", [sent for sent in WALK if sent.arrival > START + 1.3])
    copy = shutil.copytree(bag, tmp_path / "copy")
    assert "Added 0 rows" in run("import", bag, copy, later, "-o", "walks.db", "--jobs", 1)[1]
    assert len(energies(tmp_path / "walks.db", bag, copy)) == 8
    # Another robot, at the same time.
    other = record(tmp_path / "other", walk([Phase(16.1, power=80)], 20))
    assert "Added 5 rows" in run("import", other, "-o", "walks.db")[1]


def test_the_loggers_settings_and_runs_come_with_the_bag(tmp_path):
    def announce(time, run, mass):
        text = Announcement.of(run, Settings(mass=mass)).text()
        return [Sent(START + time, "run", make("std_msgs/msg/String", data=text))]

    bag = record(
        tmp_path / "walk", merged(announce(0.1, "first", 24), announce(16.1, "second", 6), WALK)
    )
    records = read_records([bag], Settings())
    assert {name: run.mass for name, run in records.runs.items()} == {"first": 24, "second": 6}
    assert records.log.outcomes["energy"][[0, -1]] == pytest.approx(
        [ENERGIES[0] / 2, ENERGIES[-1] * 2]
    )
    assert energies(bag, mass=48)[0] == pytest.approx(ENERGIES[0] / 4)


def test_topics_are_found_in_namespaces_and_by_type_and_never_guessed(tmp_path, run):
    def within(robot):
        return [s._replace(topic=f"{robot}/{s.topic}".replace("imu", "sensors/data")) for s in WALK]

    assert energies(record(tmp_path / "one", within("go2"))) == pytest.approx(ENERGIES)
    both = record(
        tmp_path / "two",
        merged(*([s._replace(topic=f"{r}/{s.topic}") for s in WALK] for r in "ab")),
    )
    assert "both /a/" in run("import", both, "-o", "walks.db")[2]
    assert energies(both, robot="b") == pytest.approx(ENERGIES)
    blind = record(tmp_path / "blind", [sent for sent in WALK if sent.topic != "odom"])
    error = run("import", blind, "-o", "walks.db")[2]
    assert "no topic for odom" in error
    assert "/imu (sensor_msgs/msg/Imu)" in error
    facts = json.loads(run("inspect", blind, "--json")[1])
    assert (facts["lacks"], facts["messages_read"]) == (["odom"], len(WALK) * 3 // 4)


def test_custom_types_and_classifications_are_read_by_the_bags_definitions(tmp_path):
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, text in {
        "maker/msg/Low": "float32 volts\nfloat32 amps",
        "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
        "vision_msgs/msg/Classification": "std_msgs/Header header\nObjectHypothesis[] results",
    }.items():
        store.register(get_types_from_msg(text, name))
    guess = [make("vision_msgs/msg/ObjectHypothesis", store, class_id="Mud", score=0.9)]
    extra = [
        sent
        for time in START + np.arange(0, 16.1, 0.2)
        for sent in (
            Sent(time, "lowstate", make("maker/msg/Low", store, volts=30, amps=4)),
            Sent(
                time,
                "labels",
                stamped("vision_msgs/msg/Classification", time, store, results=guess),
            ),
        )
    ]
    bag = record(tmp_path / "walk", merged(extra, walk(PHASES[:1], 20, store=store)), store=store)
    energy = {"source": "fields", "type": "maker/msg/Low", "fields": ["volts", "amps"]}
    log = read_records(
        [bag], Settings.parse({"energy": energy, "terrain_source": "classification"})
    ).log
    assert log.outcomes["energy"] == pytest.approx(2 * ENERGIES[0])
    assert (log.terrain[:, 2] == 1).all()


def test_a_fleet_imports_alike_in_one_process_in_two_and_on_dask(tmp_path, run):
    distributed = pytest.importorskip("distributed")
    for day in range(3):
        record(
            tmp_path / "fleet" / f"{day}", walk([Phase(9, power=50 + day)], 20, START + day * 1e5)
        )
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        ways = {
            "a": ("--jobs", 1),
            "b": ("--jobs", 2),
            "c": ("--scheduler", cluster.scheduler_address),
        }
        for name, way in ways.items():
            assert "Added 9 rows" in run("import", "fleet", "-o", f"{name}.csv", *way)[1]
    assert len({(tmp_path / f"{name}.csv").read_text() for name in ways}) == 1


def test_a_recording_takes_the_robots_own_topics_and_no_others():
    pattern = pattern_of_topics(Settings(topics={"imu": "/imu/data"}, context=("speed",)), "go2")
    wanted = ["/go2/run", "/go2/decision", "/go2/odom", "/imu/data", "/go2/context/speed"]
    others = ["/spot/odom", "/go2/odom/filtered", "/go2/imu", "/go2/camera"]
    assert [name for name in wanted + others if re.search(pattern, name)] == wanted


def test_decisions_and_the_robots_own_outcomes_win_over_its_telemetry(tmp_path):
    def status(topic, time, **values):
        pairs = [
            make("diagnostic_msgs/msg/KeyValue", key=k, value=str(v)) for k, v in values.items()
        ]
        entry = make("diagnostic_msgs/msg/DiagnosticStatus", values=pairs)
        message = stamped("diagnostic_msgs/msg/DiagnosticArray", START + time, status=[entry])
        return Sent(START + time, topic, message)

    decided = {"gait": "pace", "terrain": "0,1,0,0", "propensity": 0.25}
    decisions = [status("decision", tick / 2, **decided) for tick in range(65)]
    outcomes = [status("outcome", end, energy=end, tilt=0.1) for end in (4, 8, 12)]
    for extra, expected in (([], ENERGIES[0]), (outcomes, 4)):
        bag = record(tmp_path / f"{expected}", merged(decisions, extra, WALK))
        log = read_records([bag], Settings()).log
        assert log.outcomes["energy"][0] == pytest.approx(expected)
        assert (log.gait.names, set(log.propensity), log.terrain[0, 1]) == (("pace",), {0.25}, 1)
    assert log.outcomes["energy"].tolist() == [4, 8, 12]


def test_label_images_a_gait_and_costs_are_enough(tmp_path):
    pixels = {"height": 2, "width": 2, "step": 2, "encoding": "mono8", "data": np.full(4, 33, "u1")}
    images = [
        Sent(time, "labels", stamped("sensor_msgs/msg/Image", time, **pixels))
        for time in START + np.arange(0, 32, 0.2)
    ]
    costs = [Sent(START + t, "cost", make("std_msgs/msg/Float64", data=t)) for t in (8, 16, 24)]
    bag = record(tmp_path / "walk", merged(images, costs, (s for s in WALK if s.topic == "gait")))
    log = read_records([bag], Settings(terrain_source="image", labels_preset="rellis3d")).log
    assert [log.gait.names[code] for code in log.gait.codes] == ["trot", "trot", "crawl"]
    assert (log.outcomes["cost"].tolist(), set(log.terrain[:, 2])) == ([8, 16, 24], {1})
