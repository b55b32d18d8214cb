"""Plays a bag's messages through the logger's recorder, to give records."""

import hashlib
import itertools
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from rosbags.serde import SerdeError

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.recording.announcement import ANNOUNCEMENT, Announcement
from dro_gait.recording.problems import Problem
from dro_gait.recording.recorder import Recorder
from dro_gait.recording.segment import Segment
from dro_gait.recording.topics import Handler, chained
from dro_gait.storage.bags import decoding
from dro_gait.storage.bags.bag import Bag
from dro_gait.storage.bags.contents import Contents, compare_counts, list_contents, plan
from dro_gait.storage.bags.sensors import with_sensors
from dro_gait.storage.bags.storage import Storage
from dro_gait.storage.bags.unpacking import Opener, unpacking_once
from dro_gait.storage.records import Interruption, Records, Run

_BATCH, _IMAGE_BATCH = 500, 20
"""Messages are read this many at a time: about a second's worth, and fewer if they are large."""
_NAMING_MESSAGES = 200
"""A bag with no announcement is named by a hash of this many of its first messages."""
_UNDECODABLE = Problem(
    "undecodable message",
    "{0}",
    "has bytes that do not fit its type",
    "record it with the publisher's own message package, or choose another under `topics`",
)


def read(
    bag: Bag, settings: Settings, contents: Contents | None = None, open_file: Opener | None = None
) -> Records:
    """Returns the rows that the logger would have written.

    `contents` saves listing the bag again, and the `open_file` that listed it unpacking it again.
    """
    with nullcontext(open_file) if open_file else unpacking_once() as opener:
        return _read(bag, settings, contents or list_contents(bag, open_file=opener), opener)


def _read(bag: Bag, settings: Settings, contents: Contents, open_file: Opener) -> Records:
    try:
        roles, lacking = plan(contents, settings)
        if lacking:
            found = ", ".join(
                f"{t.name} ({t.type})" for t in contents.topics.values() if t.messages
            )
            raise DroGaitError(
                f"no topic for {', '.join(lacking)}: name it under `topics`. "
                f"The bag has {found[:2000] or 'no messages'}"
            )
        playback = _Playback(roles, settings, contents.announcement(settings))
    except DroGaitError as error:
        raise DroGaitError(f"{bag.path}: {error}") from None
    for file in bag.files:
        with open_file(file) as storage:
            expected = sum(t.messages for t in storage.topics if t.name in roles.values())
            compare_counts(playback.play(storage), expected, file, contents.warnings)
    records = playback.finish(contents.cut_short)
    return replace(records, warnings=(*contents.warnings, *records.warnings))


class _Playback:
    def __init__(
        self, roles: dict[str, str], settings: Settings, announced: Announcement | None
    ) -> None:
        self._roles, self._given, self._announced = roles, settings, announced
        self._parts: list[Records] = []
        self._opening = hashlib.sha256()
        self._started: float | None = None
        self._routes: dict[str, list[Any]] = {}
        self._begin()

    def play(self, storage: Storage) -> int:
        """Plays one file, and returns the number of its messages."""
        # Each route is [handler, decoder, type], and a new run replaces the handler in place.
        routes = self._routes = {
            t.name: [self._handler(t.name), *decoding.decoder(t, storage.is_ros1)]
            for t in storage.topics
            if t.name in self._roles.values()
        }
        total, messages = 0, storage.messages(routes)
        for batch in self._batches(messages):
            total += len(batch)
            for source, nanoseconds, data in batch:
                handle, decode, kind = routes[source.topic]
                try:
                    handle(decode(data, kind), nanoseconds / 1e9)
                except SerdeError:
                    self._recorder.findings.drop(_UNDECODABLE.about(source.topic))
            self._segments += self._recorder.take(batch[-1][1] / 1e9)
        return total

    def finish(self, cut_short: bool) -> Records:
        self._end(cut_short)
        return Records.concatenate(self._parts)

    def _batches(self, messages: Iterator[Any]) -> Iterator[list[Any]]:
        size = _IMAGE_BATCH if self._roles.keys() & {"labels", "image", "points"} else _BATCH
        while batch := list(itertools.islice(messages, size)):
            if self._started is None:
                self._started = batch[0][1] / 1e9
                for _, nanoseconds, data in batch[:_NAMING_MESSAGES]:
                    self._opening.update(b"%d%b" % (nanoseconds, data))
            if decoding.is_packed(batch[0][2]):
                batch = [(source, time, decoding.unpack(data)) for source, time, data in batch]
            yield batch

    def _begin(self) -> None:
        self._settings = self._announced.fill_in(self._given) if self._announced else self._given
        self._recorder = recorder = Recorder(self._settings)
        self._segments: list[Segment] = []
        recorder.expect(self._roles)
        handlers = {role: entry.handle for role, entry in recorder.inputs().items()}
        self._handlers = with_sensors(handlers, self._roles, self._settings, recorder.findings)
        self._handlers[ANNOUNCEMENT] = self._on_announcement
        for name, route in self._routes.items():
            route[0] = self._handler(name)

    def _handler(self, topic: str) -> Handler:
        """Serves each role of a topic. One that only an earlier run in the bag used has none."""
        roles = (role for role, name in self._roles.items() if name == topic)
        return chained([self._handlers[role] for role in roles if role in self._handlers])

    def _on_announcement(self, message: Any, _: float) -> None:
        announced = Announcement.parse(message.data)
        if announced and self._announced and announced.run != self._announced.run:
            self._end(cut_short=False)
            self._announced = announced
            self._begin()

    def _end(self, cut_short: bool) -> None:
        recorder, settings = self._recorder, self._settings
        segments = self._segments + recorder.finish(cut_short=cut_short)
        name = str(uuid.UUID(bytes=self._opening.digest()[:16]))
        name = self._announced.run if self._announced else name
        measured = settings.mass, recorder.energy_source, settings.segment_length
        run = Run("bag", self._started, settings.robot, *measured, recorder.tilt_reference)
        cut = recorder.unfinished() if cut_short else None
        interruptions = {name: Interruption.of(cut)} if cut else {}
        records = Records.of(segments, name, run, settings)
        records = replace(records, interruptions=interruptions, dropped=Counter(recorder.dropped))
        self._parts.append(replace(records, warnings=tuple(map(str, recorder.findings.notes))))
