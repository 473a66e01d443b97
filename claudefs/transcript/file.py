"""A transcript file, and what can be learnt of it without decoding it all."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from claudefs.base.codec import as_text, encodable
from claudefs.base.disk import lines
from claudefs.base.disk.files import Stream, read_object
from claudefs.base.disk.growth import Prefix, Stamp
from claudefs.base.errors import OnDamage, has_vanished, ignore, unreadable
from claudefs.base.layout import (
    AGENT_PREFIX,
    CUSTOM_TITLE,
    PROJECTS,
    TRANSCRIPT_SUFFIX,
    Layout,
    is_set_aside,
    original_name,
    sidecar_of,
)
from claudefs.transcript.classify import classify
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.records import Record, relocated_to
from claudefs.transcript.sessions_index import SessionsIndex, sessions_index_in
from claudefs.transcript.summary import Opening, Summary, Title, Topic

_NEAR = 1 << 15
_END = 1 << 13
_NO_STAMP = Stamp(0, 0, 0, 0)


class Sidecar(NamedTuple):
    """What the file beside a subagent's transcript says of it."""

    type: str | None
    description: str | None
    name: str | None
    team: str | None
    tool_use_id: str | None


class Transcript:
    """A file of a session's own conversation, or of one of its subagents'.

    `owner` is the session's id where the file's place tells it, and `folder` is the file's
    folder under projects/, if it lies in one. Its `stamp` is of when it was listed.
    """

    may_have_folder = True  # a listing knows better, and so spares a look into it
    stream_name: str | None = None  # set where this is a temporary copy of a stream
    inline_agent: str | None = None  # set where only this subagent's records are meant
    unwritten_reply: str | None = None  # what a Stop hook was told, and the file lacks
    summary: Summary | None = None  # given by the index; it spares a look into the file
    _main: "Transcript | None" = None
    _opening: Opening | None = None
    _relocations: list[str] | None = None

    # A conversation can lie in several files of one name. `sessions.files` sets these.
    namesakes: Sequence["Transcript"] = ()  # of the one that leads: all the others
    is_namesake = False
    _fuller: "Transcript | None" = None  # another of them, which seems to begin with all of this

    # These are set only where several roots are read.
    roots: Sequence[Layout] = ()
    root_number = 0  # of the one in which it lies
    homes: Sequence[str] = ()  # its session's own folders, in all of them

    def __init__(
        self,
        path: str,
        owner: str | None = None,
        folder: str = "",
        status: os.stat_result | None = None,
        stream: Stream | None = None,
    ) -> None:
        self.path, self.owner, self.folder, self.stream = path, owner, folder, stream
        self.name = path.rpartition(os.sep)[2].removesuffix(TRANSCRIPT_SUFFIX)
        self.copy_of = original_name(path)  # set for what was set aside, or is a conflict copy
        name = self.copy_of or self.name
        is_agent = name.startswith(AGENT_PREFIX)
        self.agent_id = encodable(name.removeprefix(AGENT_PREFIX)) if is_agent else None
        if self.copy_of and owner == self.name:
            self.owner = self.copy_of
        self.stamp = Stamp.of(path, status) if status else _NO_STAMP
        self.size = self.stamp.size

    def open(self, on_damage: OnDamage = ignore) -> RecordFile:
        return RecordFile(self.path, on_damage, self.stream)

    def may_tell_of(self, topic: Topic) -> bool:
        """Whether it is worth searching. A damaged file is, so that its damage is reported."""
        return not self.summary or topic in self.summary.topics or bool(self.summary.faults)

    def belongs_to(self, main: "Transcript") -> None:
        """Say which file is the main one of this file's session."""
        self._main = main

    def lies_in(self, roots: Sequence[Layout], number: int) -> None:
        """Say in which of several roots it lies."""
        self.roots, self.root_number = roots, number

    def has_grown(self) -> None:
        """Say that the file is longer. What its start says stays, if that was enough to go by."""
        if not self.opening.has_conversation:
            self.forget_contents()
        elif summary := self.summary:
            self.summary, self._opening = None, summary
            self._relocations = self._relocations or list(filter(None, [summary.relocated]))

    def forget_contents(self) -> None:
        """Drop what was learnt from the file, which has changed."""
        self.summary = self._opening = self._relocations = None

    def seems_to_start(self, fuller: "Transcript") -> bool:
        """Whether another file has this one's last bytes in the same place. It is then noted."""
        if seems_so := self._is_start_of(fuller, _END):
            self._fuller = fuller
        return seems_so

    @cached_property
    def is_redundant(self) -> bool:
        """Whether another file of its conversation begins with all of this one."""
        if (fuller := self._fuller) is None:
            return False
        if self.summary and fuller.summary and self.summary.read.size == self.size == fuller.size:
            return self.summary.read == fuller.summary.read
        return self._is_start_of(fuller, None)

    def _is_start_of(self, fuller: "Transcript", reach: int | None) -> bool:
        with suppress(OSError), self.open() as ours, fuller.open() as theirs:
            return Prefix.of(ours.file, self.size, reach).is_start_of(theirs.file)
        return False

    def by_itself(self) -> "Transcript":
        """Say that only this file is meant, and not the other parts of its conversation."""
        if self.parts[1:]:
            self.namesakes, self.is_namesake = (), True
        return self

    def of_inline_agent(self, name: str) -> "Transcript":
        part = copy(self)
        part.inline_agent, part.namesakes = name, ()
        return part

    @property
    def main(self) -> "Transcript":
        """The main file of its session: itself, unless it is a subagent's or another part."""
        return self._main or self

    @property
    def parts(self) -> list["Transcript"]:
        """The files that hold its conversation, itself first."""
        return [self, *(file for file in self.namesakes if not file.is_redundant)]

    @property
    def subagent(self) -> str | None:
        """The id of the subagent whose records are meant, whether or not it has its own file."""
        return self.inline_agent or self.agent_id

    @property
    def root(self) -> str | None:
        """The root in which it lies. If it was named by its path, that may be any."""
        if self.roots:
            return self.roots[self.root_number].root
        if not self.folder:
            return None
        return self.path.rpartition(f"{os.sep}{PROJECTS}{os.sep}{self.folder}{os.sep}")[0] or os.sep

    @property
    def folders(self) -> list[str]:
        """The path of its folder under projects/, in each root."""
        if self.roots:
            return [layout.project_folder(self.folder) for layout in self.roots]
        return [os.path.dirname(self.path)] if self.folder else []

    @property
    def session_id(self) -> str:
        return self.owner or self.opening.session_id or self.name

    @property
    def project(self) -> str | None:
        """Where the session was last moved to, else where it began, else what the client noted.

        A subagent works for its session's project, wherever it runs.
        """
        return (self._main and self._main.project) or self.own_project

    @property
    def own_project(self) -> str | None:
        """The project that this file alone gives."""
        recorded = (not self.agent_id and self.relocated) or self.opening.cwd
        return recorded or self.sessions_index.project_of(self.name)

    @property
    def sessions_index(self) -> SessionsIndex:
        """The client's index of its folder, which is empty where there is none."""
        return sessions_index_in(self.folders)

    @property
    def opening(self) -> Opening:
        if self.summary:
            return self.summary
        if self._opening is None:
            self._opening = opening = Opening()
            for record in self.peek(RecordFile.peek):
                opening.note_first(record)
                if opening.is_complete(of_agent=bool(self.agent_id)):
                    break
        return self._opening

    @property
    def relocated(self) -> str | None:
        """Where its last `relocated` record took the session."""
        if self.summary:
            return self.summary.relocated
        return next(reversed(self._moves()), None)

    def places(self) -> list[str]:
        """Where the session began, and each directory that it was moved to."""
        return [path for path in (self.opening.cwd, *self._moves()) if path]

    @property
    def is_spare(self) -> bool:
        """Whether it is a copy that stands for no session: one of several, or one set aside."""
        is_only_file = not (self.is_namesake or self.agent_id or is_set_aside(self.name))
        return bool(self.copy_of) and not is_only_file

    def is_sidechain(self, index: SessionsIndex) -> bool:
        """Whether it holds only a subagent's records, by its own word or the client's index."""
        entry = index.sessions.get(self.name)
        is_indexed_so = entry is not None and entry.summary.is_sidechain
        return bool(self.agent_id) or self.opening.is_sidechain or is_indexed_so

    def is_listed(self, index: SessionsIndex) -> bool:
        """Whether `sessions` shows it without `--all`."""
        has_conversation = self.opening.has_conversation or any(
            file.opening.has_conversation for file in self.namesakes
        )
        return has_conversation and not (self.is_spare or self.is_sidechain(index))

    def sidecar(self, on_damage: OnDamage = ignore) -> Sidecar:
        """What the file beside a subagent's transcript holds. It may lie in another root."""
        original = os.path.join(os.path.dirname(self.path), self.copy_of or self.name)
        homes = self.main.homes
        own = next((home for home in homes if original.startswith(home + os.sep)), None)
        places = [original, *(home + original.removeprefix(own) for home in homes if own)]
        found = (read_object(sidecar_of(each), on_damage) for each in places)
        stored = next(filter(None, found), {})
        keys = ("agentType", "description", "name", "teamName", "toolUseId")
        return Sidecar(*(as_text(stored.get(key)) for key in keys))

    def teammate(self) -> str | None:
        """The name of the teammate who writes it, if it is one that runs in its lead's process.

        Older clients give the name as the subagent's type, and brief a teammate by mail.
        """
        if not self.agent_id:
            return None
        sidecar = self.sidecar()
        if not (name := sidecar.name or sidecar.type) or sidecar.team:
            return name
        first = (event for record in self.peek(RecordFile.peek) for event in classify(record))
        return name if any(event.subtype == "teammate" for event in islice(first, 1)) else None

    @property
    def title_files(self) -> list[str]:
        """The places where a file with the session's title may lie."""
        if self.agent_id or self.stream:
            return []
        files = (each for each in (self, *self.namesakes) if each.may_have_folder)
        own = [each.path.removesuffix(TRANSCRIPT_SUFFIX) for each in files]
        return [os.path.join(home, CUSTOM_TITLE) for home in self.homes or own]

    def custom_title(self, summary: Summary) -> str | None:
        """The title that a person gave: by its records, or else by the file in its own folder.

        That file changes without the transcript, so no summary holds it.
        """
        if summary.custom_title:
            return summary.custom_title
        for path in self.title_files:
            if title := as_text((read_object(path, ignore) or {}).get("customTitle")):
                return title
        return None

    def title(self, summary: Summary, description: str | None = None) -> Title:
        """Its best title, given its summary and what other files say of it."""
        if custom := self.custom_title(summary):
            return Title("custom", custom)
        return summary.title(self.agent_id or self.session_id, description)

    def last_dated(self) -> str:
        """The time of its latest message, or "". It indexes nothing, and decodes little."""
        if self.summary:
            return self.summary.modified or ""
        if not self.stream:
            with suppress(OSError), self.open() as file:
                return _latest_message(file)
        return ""

    def last_active(self) -> str:
        """The same for its whole conversation, by which sessions are told to be the latest."""
        return max(part.last_dated() for part in (self, *self.namesakes) if not part._fuller)

    def is_active_since(self, timestamp: str | None) -> bool:
        """Whether its last messages are no older than this, or have no time."""
        return not timestamp or (self.last_dated() or timestamp) >= timestamp

    def may_rewind_since(self, timestamp: str | None) -> bool:
        """Whether any input since then hangs elsewhere than on the record before it.

        Only then can a rewind have abandoned a record of that time, and this reads no further back.
        """
        parent: str | None = ""
        for record in self.peek_back():
            if record.uuid and not record.is_sidechain:
                if parent not in ("", record.uuid):
                    return True
                if timestamp and record.is_message and (record.timestamp or timestamp) < timestamp:
                    break
                is_input = record.type == "user" and not any(b.is_result for b in record.blocks)
                parent = record.parent_uuid if is_input else ""
        return False

    def end_messages(self) -> list[Record]:
        """Its first and its last message."""
        ends = (self.peek(RecordFile.peek), self.peek_back())
        messages = (next((each for each in end if each.is_message), None) for end in ends)
        return [message for message in messages if message]

    def last_version(self) -> str | None:
        """The version of the client that wrote its last message."""
        return next((record.version for record in reversed(self.end_messages())), None)

    def rough_summary(self) -> Summary:
        """The titles that lie near the file's two ends, for when there is no time to read it."""
        summary, start = Summary(), max(self.size - _NEAR, 0)
        for record in self.peek(lambda file: file.holding(b'Title":', start)):
            summary.note_bookkeeping(record)
        for record in self.peek(lambda file: file.forward(0, _NEAR)):
            summary.note_first(record)
            if summary.has_conversation and (summary.has_own_title or summary.subject):
                break
            summary.note(record, classify(record, with_text=False))
        return summary

    def peek(self, read: Callable[[RecordFile], Iterable[Record]]) -> Iterator[Record]:
        """Some of its records, without reports of damage. A full reading makes those."""
        if not self.stream:  # which can be read only once
            with suppress(OSError), self.open() as file:
                yield from read(file)

    def peek_back(self) -> Iterator[Record]:
        """Its records from the last to the first, as `peek` gives them."""
        return self.peek(lambda file: file.peek_back(file.size))

    def _moves(self) -> list[str]:
        if self._relocations is None:
            records = self.peek(lambda file: file.holding(b'"relocatedCwd"'))
            self._relocations = list(filter(None, map(relocated_to, records)))
        return self._relocations


def _latest_message(file: RecordFile) -> str:
    """The time of the last message, or of a later one before it, as after a clock was set back."""
    size = file.size
    dated = (each.timestamp for each in file.peek_back(size) if each.is_message)
    last = next(filter(None, dated), "")
    place = next((place for time, place in file.rising_times(size) if time > last), None)
    rest = () if place is None else file.peek(lines.line_start(file.file, place))
    return max([last, *(each.timestamp or "" for each in rest if each.is_message)])


@contextmanager
def reporting(path: str, on_damage: OnDamage) -> Iterator[None]:
    """Turn a failure to read `path` into a warning, unless the file is simply gone."""
    try:
        yield
    except OSError as error:
        if not has_vanished(path, error):
            on_damage(unreadable(path, error))
