"""What a bag holds, and which of its topics an import needs."""

import itertools
from dataclasses import dataclass, field

from dro_gait.config import Settings
from dro_gait.perception import SENSOR_TYPES
from dro_gait.recording.announcement import ANNOUNCEMENT, Announcement
from dro_gait.recording.messages import STRING
from dro_gait.recording.recorder import Recorder
from dro_gait.recording.topics import Input
from dro_gait.storage.bags import decoding, topics
from dro_gait.storage.bags.bag import Bag
from dro_gait.storage.bags.sensors import derived
from dro_gait.storage.bags.storage import Storage, Topic, opened
from dro_gait.storage.bags.unpacking import Opener


@dataclass
class Contents:
    """The topics of a bag, and what is wrong with its files."""

    topics: dict[str, Topic] = field(default_factory=dict)
    messages_read: int = 0
    warnings: list[str] = field(default_factory=list)
    cut_short: bool = False
    announcements: dict[str, Announcement] = field(default_factory=dict)
    """The first on each topic that has one."""

    def settings(self, given: Settings) -> Settings:
        """Returns `given`, filled in with the logger's own settings if the bag holds them."""
        announced = self.announcement(given)
        return announced.fill_in(given) if announced else given

    def announcement(self, settings: Settings) -> Announcement | None:
        """Returns the first announcement of the robot that `settings` names, if there is one."""
        announcing = [self.topics[name] for name in self.announcements]
        name = topics.find_roles(announcing, {ANNOUNCEMENT: STRING}, settings).get(ANNOUNCEMENT)
        return self.announcements.get(name or "")


def list_contents(bag: Bag, *, count: bool = False, open_file: Opener = opened) -> Contents:
    """Lists what a bag holds. `count` reads every message, in place of the files' indexes."""
    contents = Contents()
    for file in bag.files:
        with open_file(file) as storage:
            for topic in storage.topics:
                before = contents.topics.get(topic.name, topic._replace(messages=0))
                contents.topics[topic.name] = before._replace(
                    messages=before.messages + topic.messages
                )
            indexed = read = sum(topic.messages for topic in storage.topics)
            _find_announcements(storage, contents)
            if count:
                read = sum(1 for _ in storage.messages({topic.name for topic in storage.topics}))
                compare_counts(read, indexed, file.name, contents.warnings)
            contents.messages_read += read
            if storage.cut_short:
                contents.cut_short = True
                contents.warnings.append(
                    f"{file} was cut short; its first {read:,} messages are intact"
                )
    contents.warnings += bag.warnings
    if bag.declared is not None:
        compare_counts(contents.messages_read, bag.declared, bag.path, contents.warnings)
    return contents


def plan(contents: Contents, settings: Settings) -> tuple[dict[str, str], list[str]]:
    """Returns the topic of each role, which two roles may share, and those the bag lacks."""
    settings = contents.settings(settings)
    recorder, available = Recorder(settings), list(contents.topics.values())

    def topics_for(inputs: dict[str, Input]) -> dict[str, str]:
        return topics.find_roles(available, {role: i.types for role, i in inputs.items()}, settings)

    roles, reports = topics_for(recorder.situation()), topics_for(recorder.reports())
    if "decision" in roles:
        roles = {role: name for role, name in roles.items() if role in ("decision", "gait_actual")}
    recorder.expect(reports)
    if recorder.source == "telemetry":
        roles |= topics_for(recorder.telemetry())
    elif recorder.source in reports:
        roles[recorder.source] = reports[recorder.source]
    if contents.announcements:
        roles |= topics.find_roles(available, {ANNOUNCEMENT: STRING}, settings)
    fed = derived(roles, settings)
    roles |= topics.find_roles(
        available, {sensor: SENSOR_TYPES[sensor] for sensor in fed}, settings
    )
    if "points" in roles:
        roles |= topics_for({role: recorder.telemetry()[role] for role in ("odom", "imu")})
    filled = [*roles, *(role for sensor in fed.keys() & roles.keys() for role in fed[sensor])]
    lacking = topics.lacking(filled, recorder.source, settings)
    instead = {role: f"{role} or {sensor}" for sensor in fed for role in fed[sensor]}
    return roles, [instead.get(role, role) for role in lacking]


def _find_announcements(storage: Storage, contents: Contents) -> None:
    for topic in storage.topics:
        named = topic.name.endswith(f"/{ANNOUNCEMENT}") and topic.type in STRING
        if named and topic.name not in contents.announcements:
            decode, kind = decoding.decoder(topic, storage.is_ros1)
            for *_, data in itertools.islice(storage.messages([topic.name]), 1):
                if announced := Announcement.parse(decode(decoding.unpack(data), kind).data):
                    contents.announcements[topic.name] = announced


def compare_counts(read: int, declared: int, place: object, warnings: list[str]) -> None:
    """Adds a warning if fewer messages were read from `place` than it declares."""
    if read < declared:
        warnings.append(f"{place} declares {declared:,} messages, but only {read:,} could be read")
