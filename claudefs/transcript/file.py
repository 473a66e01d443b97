"""A transcript file, and what can be learnt of it without decoding it all."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from itertools import islice

from claudefs import codec, system
from claudefs.codec import Json, as_object, as_text
from claudefs.disk.files import open_regular, read_object
from claudefs.disk.jsonl import Entry
from claudefs.disk.streams import Stream
from claudefs.errors import OnDamage, has_vanished, ignore, unreadable
from claudefs.layout import AGENT_PREFIX, CUSTOM_TITLE, PROJECTS, TRANSCRIPT_SUFFIX, Layout
from claudefs.paths import encode_path
from claudefs.transcript.index import Index, index_in
from claudefs.transcript.names import original_name
from claudefs.transcript.records import RecordFile, is_message, leaf_summary, relocated_to
from claudefs.transcript.summary import Opening, Summary, Title

WORTH_RECALLING = 32 << 20  # searching less than this is quicker than opening the cache
_LARGE, _LAST_MOVE = 16 << 20, 1 << 20
_HEAD, _NEAR = 1 << 12, 1 << 15
_LAST_MESSAGES = 4  # timestamps run slightly out of order


class Transcript:
    """A session's own file, or one of its subagents'.

    `owner` is the session's id where the file's place tells it, and `folder` is the file's
    folder under projects/, if it lies in one. Sizes and times are those of `status`.
    """

    may_have_folder = True  # a listing knows better, and so spares a look into it
    stream_name: str | None = None  # set where this is a temporary copy of a stream
    unwritten_reply: str | None = None  # what a Stop hook was told, and the file lacks
    inline_agent: str | None = None  # set where only this subagent's records are meant
    summary: Summary | None = None  # of as much of the file as was once read
    _main: "Transcript | None" = None
    _opening: Opening | None = None
    _relocated: tuple[str | None] | None = None  # in a tuple once it is known

    # These are set only where several roots are read.
    roots: Sequence[Layout] = ()
    root_number = 0  # of the one in which it lies
    homes: Sequence[str] = ()  # its session's own folders, in all of them
    lesser_copies: Sequence["Transcript"] = ()
    is_lesser = False
    is_repeat: bool | None = None  # whether a fuller copy begins with it, once that is known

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
        self.agent_id = name.removeprefix(AGENT_PREFIX) if name.startswith(AGENT_PREFIX) else None
        if self.copy_of and owner == self.name:
            self.owner = self.copy_of
        self.size = status.st_size if status else 0
        self.mtime_ns = status.st_mtime_ns if status else 0
        self.written_ns = self.mtime_ns  # no record in it is later
        self.ctime_ns = system.change_time_ns(path, status) if status else 0
        self.inode = status.st_ino if status else 0

    def open(self, on_damage: OnDamage = ignore) -> RecordFile:
        return RecordFile(self.path, on_damage, self.stream)

    def belongs_to(self, main: "Transcript") -> None:
        """Say which file is the main one of this file's session."""
        self._main = main

    def lies_in(self, roots: Sequence[Layout], number: int) -> None:
        """Say in which of several roots it lies."""
        self.roots, self.root_number = roots, number
        if number:  # a copy can have any modification time, but it did get here after its records
            self.written_ns = max(self.mtime_ns, self.ctime_ns)

    def use_summary(self, summary: Summary, *, is_whole: bool) -> None:
        """Spare reading the file for what a summary of it, or of its start, already says."""
        self.summary = summary
        if is_whole or summary.is_complete(of_agent=bool(self.agent_id)):
            self._opening = summary
        if is_whole:
            self._relocated = (summary.relocated,)

    def forget_contents(self) -> None:
        """Drop what was learnt from the file, which has changed."""
        self.summary = self._opening = self._relocated = None

    def of_inline_agent(self, name: str) -> "Transcript":
        part = copy(self)
        part.inline_agent = name
        return part

    @property
    def main(self) -> "Transcript":
        """The main file of its session: itself, unless it is a subagent's or a copy."""
        return self._main or self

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
        """Where the session was last moved to, else where it began, else what the index says.

        A subagent works for its session's project, wherever it runs.
        """
        if self._main and (project := self._main.project):
            return project
        recorded = (not self.agent_id and self.relocated) or self.opening.cwd
        return recorded or self.index.project_of(self.name)

    @property
    def index(self) -> Index:
        """The index of its folder, which is empty where there is none."""
        return index_in(self.folders)

    @property
    def opening(self) -> Opening:
        if self._opening is None:
            self._opening = opening = Opening()
            for record in self._peek(RecordFile.peek):
                opening.feed(record)
                if opening.is_complete(of_agent=bool(self.agent_id)):
                    break
        return self._opening

    def first_cwd(self) -> str | None:
        """`opening.cwd`, from a single record if that lies in the first few kB."""
        with suppress(OSError, codec.DecodeError), open_regular(self.path) as file:
            line = next((each for each in file.read(_HEAD).split(b"\n") if b'"cwd"' in each), b"")
            if cwd := as_text(as_object(codec.loads(line)).get("cwd")):
                return cwd
        return self.opening.cwd

    @property
    def relocated(self) -> str | None:
        """Where its last `relocated` record took the session."""
        if self._relocated is None:
            known = self.summary or Summary()
            self._relocated = (known.relocated,)
            start = (
                max(known.offset, self.size - _LAST_MOVE) if self.seems_unmoved else known.offset
            )
            for record in self._records_holding(b'"relocatedCwd"', start):
                self._relocated = (relocated_to(record) or self._relocated[0],)
        return self._relocated[0]

    def places(self) -> list[str]:
        """Where the session began, and each directory that it was moved to."""
        later = map(relocated_to, self._records_holding(b'"relocatedCwd"'))
        return [path for path in (self.opening.cwd, *later) if path]

    @property
    def seems_unmoved(self) -> bool:
        """Whether it is large, and lies in the folder of the directory in which it began.

        A move takes the file to another folder, so only the end of such a file is searched for one.
        """
        return self.size > _LARGE and self.folder == encode_path(self.opening.cwd or "/")

    def is_sidechain(self, index: Index) -> bool:
        """Whether it holds only a subagent's records, by its own word or its folder's index."""
        entry = index.sessions.get(self.name)
        is_indexed_so = entry is not None and entry.summary.is_sidechain
        return bool(self.agent_id) or self.opening.is_sidechain or is_indexed_so

    def is_listed(self, index: Index) -> bool:
        """Whether `sessions` shows it without `--all`."""
        return not self.copy_of and self.opening.has_conversation and not self.is_sidechain(index)

    @property
    def title_files(self) -> list[str]:
        """The places where a file with the session's title may lie."""
        if self.agent_id or self.stream:
            return []
        own = [self.path.removesuffix(TRANSCRIPT_SUFFIX)] if self.may_have_folder else []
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

    def last_dated(self) -> str | None:
        """The latest time among its last few messages. The session is at least that new."""
        records = self._peek(lambda file: file.peek_back(file.size))
        dated = (r["timestamp"] for r in records if is_message(r) and r.get("timestamp"))
        return max(islice(dated, _LAST_MESSAGES), default=None)

    def end_messages(self) -> list[Json]:
        """Its first and its last message."""
        ends = (self._peek(RecordFile.peek), self._peek(lambda file: file.peek_back(file.size)))
        return [record for records in ends for record in islice(filter(is_message, records), 1)]

    def rough_summary(self) -> Summary:
        """The titles that lie near the file's two ends, for when there is no time to read it."""
        from claudefs.transcript.classify import classify  # 6 ms

        summary = Summary()
        for record in self._records_holding(b'Title":', max(self.size - _NEAR, 0)):
            summary.note_title(record)
        if not summary.has_own_title:
            for record in self._peek(lambda file: file.forward(0, _NEAR)):
                summary.note_input(classify(record))
                if summary.first_prompt:
                    break
        return summary

    def leaf_summaries(self) -> dict[str, str]:
        """Those of `Summary.leaf_summaries` that name a record, for a fraction of the reading."""
        return dict(filter(None, map(leaf_summary, self._records_holding(b'leafUuid"'))))

    def _records_holding(self, needle: bytes, start: int = 0) -> Iterator[Json]:
        return self._peek(lambda file: file.holding(needle, start))

    def _peek(self, read: Callable[[RecordFile], Iterable[Entry]]) -> Iterator[Json]:
        """Records for a quick look. Whoever reads the file in earnest reports its failures."""
        if not self.stream:  # which can be read only once
            with suppress(OSError), self.open() as file:
                yield from (record for _, _, record in read(file))


@contextmanager
def reporting(path: str, on_damage: OnDamage) -> Iterator[None]:
    """Turn a failure to read `path` into a warning, unless the file is simply gone."""
    try:
        yield
    except OSError as error:
        if not has_vanished(path, error):
            on_damage(unreadable(path, error))
