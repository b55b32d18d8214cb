"""Times `import` beside a bare decode of the same topics, on one core and on two."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from rosbags.rosbag2 import Reader

from benchmarks.markdown import print_table
from benchmarks.peers.rows import RUNS, with_range
from benchmarks.processes import in_child, measure
from benchmarks.walker import START, Phase, record, walk
from dro_gait import Settings
from dro_gait.storage.bags.decoding import decoder
from dro_gait.storage.bags.storage import Topic
from dro_gait.storage.sources import read_records


def make_bag(path: Path, seconds: int, rate: int, storage: str = "MCAP", day: int = 0) -> Path:
    """Records a walk in two gaits, in a child process so that this one stays small."""
    phases = [Phase(10, gait, power=60 + day) for gait in ("trot", "crawl")] * (seconds // 20)
    in_child(lambda: record(path, walk(phases, rate, START + day * 86400), storage))
    return path


def decode(bag: Path) -> None:
    """Reads and decodes every message with our own decoders, and does nothing else."""
    with Reader(bag) as reader:
        routes = {
            c.id: decoder(Topic(c.topic, c.msgtype, "", 0), False) for c in reader.connections
        }
        for connection, _, data in reader.messages():
            deserialise, kind = routes[connection.id]
            deserialise(data, kind)


def against_decode(folder: Path):
    """Yields a table row for each kind of bag: the time to decode it, and to get its rows."""
    for storage, rate, seconds in (("MCAP", 500, 120), ("SQLITE3", 500, 120), ("MCAP", 50, 600)):
        bag = make_bag(folder / f"{storage}{rate}", seconds, rate, storage)
        times = {decode: [], (lambda bag: read_records([bag], Settings())): []}
        for _ in range(RUNS):
            for work, taken in times.items():
                start = time.perf_counter()
                work(bag)
                taken.append(time.perf_counter() - start)
        bare, ours = map(statistics.median, times.values())
        yield [
            f"{storage.lower()}, {seconds} s at {rate} Hz",
            f"{bare:.2f}",
            f"{ours:.2f}",
            with_range([own / peer for peer, own in zip(*times.values(), strict=True)], 2),
        ]


def whole_processes(folder: Path):
    """Yields a table row with the time and memory of each `dro-gait import`."""
    fleet = [make_bag(folder / f"day{day}", 120, 500, day=day) for day in range(8)]
    long = make_bag(folder / "long", 1200, 500)
    for label, bags, jobs in (
        ("One bag of 2 minutes", fleet[:1], 1),
        ("One bag of 20 minutes", [long], 1),
        ("Eight of 2 minutes, `--jobs 1`", fleet, 1),
        ("Eight of 2 minutes, `--jobs 2`", fleet, 2),
    ):
        results = []
        for _ in range(3):
            (output := folder / "walks.db").unlink(missing_ok=True)
            options = [*map(str, bags), "-o", str(output), "--jobs", str(jobs)]
            results.append(measure([sys.executable, "-m", "dro_gait", "import", *options]))
        seconds, memory, _ = zip(*results, strict=True)
        yield [label, f"{statistics.median(seconds):.1f}", f"{max(memory):.0f}"]


def main() -> None:
    """Prints both tables."""
    with tempfile.TemporaryDirectory() as folder:
        # First, while this process is small: a child inherits its parent's peak memory.
        print_table(["`dro-gait import`", "Seconds", "Peak MB"], whole_processes(Path(folder)))
        print_table(
            ["Bag", "Bare decode (s)", "To rows (s)", "Ratio"], against_decode(Path(folder))
        )


if __name__ == "__main__":
    main()
