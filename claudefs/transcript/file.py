"""A transcript file, and what can be learnt of it without decoding it all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from claudefs.codec import Json, as_text
from claudefs.disk.needles import Needles, lines_holding
from claudefs.disk.streams import Stream
from claudefs.errors import OnDamage, ignore, unreadable
from claudefs.layout import AGENT_PREFIX, TRANSCRIPT_SUFFIX
from claudefs.paths import encode_path
from claudefs.transcript.records import (
    RecordFile,
    forked_from,
    is_message,
    is_sidechain,
    leaf_summary,
    relocated_to,
)

_LOOSE_FILE_REACH = 1 << 20
_LAST_MESSAGES = 4  # timestamps run slightly out of order

# Among files that hold the same record, the lowest rank is the original.
Rank = tuple[bool, str, str, bool, str]


class Head(NamedTuple):
    session_id: str | None = None
    project: str | None = None
    first_dated: str | None = None
    forked_from: str | None = None
    sidechain: bool = False
    has_conversation: bool = False


class Transcript:
    """A session's own file, or one of its subagents'.

    `owner` is the session id where the file's place tells it, and `folder` is the file's
    folder under projects/, if it lies in one.
    """

    def __init__(
        self,
        path: str,
        owner: str | None = None,
        folder: str = "",
        status: os.stat_result | None = None,
    ) -> None:
        self.path, self.owner, self.folder = path, owner, folder
        self.name = path[path.rfind(os.sep) + 1 :].removesuffix(TRANSCRIPT_SUFFIX)
        is_agent = self.name.startswith(AGENT_PREFIX)
        self.agent_id = self.name.removeprefix(AGENT_PREFIX) if is_agent else None
        self.size = status.st_size if status else 0
        self.mtime_ns = status.st_mtime_ns if status else 0
        self.ctime_ns = status.st_ctime_ns if status else 0
        self.inode = status.st_ino if status else 0
        self.parent: Transcript | None = None
        self.stream: Stream | None = None  # set where it comes through a pipe
        self.inline_agent: str | None = None  # set where only this subagent's records are meant

    def of_inline_agent(self, name: str) -> "Transcript":
        part = Transcript(self.path)
        vars(part).update(vars(self), inline_agent=name)
        return part

    @property
    def session_id(self) -> str:
        return self.owner or self.head.session_id or self.name

    @property
    def project(self) -> str | None:
        """A subagent works for its session's project, wherever it runs."""
        return (self.parent and self.parent.head.project) or self.head.project

    @property
    def rank(self) -> Rank:
        return self.rank_given(self.head.forked_from, self.head.first_dated, self.session_id)

    def rank_given(self, forked: str | None, first_dated: str | None, session_id: str) -> Rank:
        return forked is not None, first_dated or "~", session_id, bool(self.agent_id), self.path

    @cached_property
    def head(self) -> Head:
        if self.stream:  # it can be read only once
            return Head()
        try:
            with RecordFile(self.path) as file:
                return self._read_head(file)
        except OSError:  # reported by whoever reads the file in earnest
            return Head()

    @cached_property
    def last_dated(self) -> str | None:
        """The time of the last message."""
        try:
            with RecordFile(self.path) as file:
                records = (record for _, _, record in file.peek_back(file.size))
                dated = (r["timestamp"] for r in records if is_message(r) and r.get("timestamp"))
                return max(islice(dated, _LAST_MESSAGES), default=None)
        except OSError:
            return None

    def _read_head(self, file: RecordFile) -> Head:
        session_id = project = first_dated = forked = None
        has_sidechain = has_main = False
        for _, _, record in file.peek():
            session_id = session_id or as_text(record.get("sessionId"))
            project = project or as_text(record.get("cwd"))
            first_dated = first_dated or record.get("timestamp")
            forked = forked or forked_from(record)
            if is_message(record):
                has_sidechain |= is_sidechain(record)
                has_main = has_main or (not is_sidechain(record) and _says_something(record))
                if project and first_dated and (has_main or self.agent_id):
                    break
        if not self.agent_id and (project is None or encode_path(project) != self.folder):
            project = self.relocated or project
        sidechain = has_sidechain and not has_main
        return Head(session_id, project, first_dated, forked, sidechain, has_main)

    @cached_property
    def relocated(self) -> str | None:
        """Where /cd last took the session. Finding that there is no such record reads it all."""
        with suppress(OSError), RecordFile(self.path) as file:
            reach = None if self.folder else _LOOSE_FILE_REACH
            records = file.mentioning(b'"relocatedCwd"', file.size, reach)
            return next(filter(None, map(relocated_to, records)), None)
        return None

    def leaf_summaries(self) -> dict[str, str]:
        """Its summary records, found at a fraction of the cost of reading it."""
        with suppress(OSError), RecordFile(self.path) as file:
            found = lines_holding(file.file, Needles((b'"summary"',)))
            entries = (e for offset, _, line in found for e in file.decode(offset, line, ignore))
            return dict(filter(None, (leaf_summary(record) for _, _, record in entries)))
        return {}

    def forget_head(self) -> None:
        for name in ("head", "relocated"):
            vars(self).pop(name, None)


def _says_something(record: Json) -> bool:
    from claudefs.transcript.classify import classify  # a listing from the cache does without it

    return record["type"] == "assistant" or any(e.kind != "meta" for e in classify(record))


@contextmanager
def reporting(path: str, on_damage: OnDamage) -> Iterator[None]:
    """Turn a failure to read `path` into a warning."""
    try:
        yield
    except OSError as error:
        on_damage(unreadable(path, error))
