"""What a listing needs to know of a transcript. `fold` works it out."""

from typing import Any, NamedTuple, Self

from stringzilla import hash as hash_text

from claudefs import codec
from claudefs.codec import Json, as_text
from claudefs.disk import lines
from claudefs.errors import Damage, DamageKind
from claudefs.model import TitleSource
from claudefs.model.events import Event, is_remark
from claudefs.text import one_line
from claudefs.times import Period
from claudefs.transcript.records import RecordFile, forked_from, is_message, is_sidechain
from claudefs.transcript.titles import plan_heading, says_more

LONGEST_PROMPT = 200
_EDGE = 4096
_MOST_FAULTS = 20
StoredDamage = tuple[int | None, str, DamageKind]


class Title(NamedTuple):
    source: TitleSource
    text: str


class Opening:
    """What the first records of a transcript say: whose it is, and where and when it began.

    This and `Summary` are no dataclasses, which would add 3 ms to every start.
    """

    session_id: str | None = None
    cwd: str | None = None
    first_dated: str | None = None  # the time of its first record of any type
    created: str | None = None  # the time of its first message
    first_uuid: str | None = None  # of its first message
    forked_from: str | None = None
    has_conversation: bool = False
    has_sidechain: bool = False

    def feed(self, record: Json) -> None:
        """Take in the next record. Call it until the opening `is_complete`."""
        self.session_id = self.session_id or as_text(record.get("sessionId"))
        self.cwd = self.cwd or as_text(record.get("cwd"))
        self.first_dated = self.first_dated or record.get("timestamp")
        self.forked_from = self.forked_from or forked_from(record)
        if is_message(record):
            self.created = self.created or record.get("timestamp")
            self.first_uuid = self.first_uuid or as_text(record.get("uuid"))
            if is_sidechain(record):
                self.has_sidechain = True
            elif not self.has_conversation:
                self.has_conversation = _says_something(record)

    def is_complete(self, *, of_agent: bool) -> bool:
        """Whether no later record can change it."""
        return bool(self.created and self.cwd and (of_agent or self.has_conversation))

    @property
    def is_sidechain(self) -> bool:
        """Whether the file holds only a subagent's records."""
        return self.has_sidechain and not self.has_conversation


class Summary(Opening):
    """What the whole transcript says, up to `offset`. It is stored as JSON, and resumed there."""

    offset: int = 0
    edges: int | None = None  # `checksum_edges` at the offset; None where it cannot be resumed
    relocated: str | None = None
    branch: str | None = None
    version: str | None = None
    run_version: str | None = None  # stream-json names the client once, and not in each message
    modified: str | None = None
    earliest: str | None = None  # the least and the greatest time of any record
    latest: str | None = None
    custom_title: str | None = None
    generated_title: str | None = None
    plan_heading: str | None = None  # of an approved plan that came before any prompt
    first_prompt: str | None = None
    first_command: str | None = None
    messages: int = 0
    queue: list[list[Any]] | None = None
    unfinished: StoredDamage | None = None  # the fault of a last line without its end

    def __init__(self) -> None:
        self.latest_before: list[tuple[int, str]] = []  # for a few offsets
        self.inline_agents: list[str] = []
        self.plans: list[str] = []
        # Old clients describe a session in another's file: the uuid of its last record, and a text.
        self.leaf_summaries: dict[str, str] = {}
        self.faults: list[StoredDamage] = []

    def pack(self) -> bytes:
        return codec.dumps({name: value for name, value in vars(self).items() if value is not None})

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        summary = cls.__new__(cls)
        summary.__dict__ = codec.loads_ours(packed)  # as pickle does; a listing makes thousands
        return summary

    def note_input(self, events: list[Event]) -> None:
        """Take in what a person gave the main conversation."""
        for event in events:
            if event.kind == "prompt":
                self.messages += 1
            if event.kind == "command":
                if says_more(event.text, self.first_command):
                    self.first_command = one_line(event.text, LONGEST_PROMPT)
            elif not (self.first_prompt or is_remark(event)):
                self.plan_heading = self.plan_heading or plan_heading(event)
                if event.kind == "prompt":
                    self.first_prompt = one_line(event.text, LONGEST_PROMPT)

    def note_title(self, record: Json) -> None:
        if record["type"] == "custom-title":
            self.custom_title = as_text(record.get("customTitle"))
        elif record["type"] == "ai-title":
            self.generated_title = as_text(record.get("aiTitle")) or self.generated_title

    @property
    def has_own_title(self) -> bool:
        return bool(self.custom_title or self.generated_title)

    def title(self, name: str, description: str | None = None) -> Title:
        """The best title for the session or subagent `name`, given what others say of it."""
        candidates: tuple[tuple[TitleSource, str | None], ...] = (
            ("custom", self.custom_title),
            ("generated", self.generated_title),
            ("summary", description and one_line(description, LONGEST_PROMPT)),
            ("plan", self.plan_heading),
            ("prompt", self.first_prompt),
            ("command", self.first_command),
        )
        for source, text in candidates:
            if text:
                return Title(source, text)
        return Title("id", name[:8])

    def start_of(self, period: Period) -> int | None:
        """An offset before which nothing is of this period; None if nothing in the file is."""
        if self.earliest is None or self.latest is None:
            return None
        if self.latest < (period.since or "") or (period.until and self.earliest >= period.until):
            return None
        passed = (offset for offset, latest in self.latest_before if latest < (period.since or ""))
        return max(passed, default=0)

    def damage(self, path: str) -> list[Damage]:
        faults = [*self.faults, self.unfinished] if self.unfinished else self.faults
        return [Damage(path, *fault) for fault in faults]

    def is_start_of(self, file: RecordFile) -> bool:
        """Whether the file still begins with what was summarised, as far as its edges tell."""
        return self.offset <= file.size and self.edges == checksum_edges(file, self.offset)


def note_fault(faults: list[StoredDamage], damage: Damage) -> None:
    """Keep the first few of each kind, so that harmless damage never crowds out a loss."""
    if sum(1 for _, _, kind in faults if kind == damage.kind) < _MOST_FAULTS:
        faults.append((damage.line, damage.reason, damage.kind))


def checksum_edges(file: RecordFile, end: int) -> int:
    """A checksum of the first and the last bytes before `end`."""
    size = min(_EDGE, end)
    edges = lines.read_at(file.file, 0, size) + lines.read_at(file.file, end - size, size)
    return int(hash_text(edges)) >> 1  # SQLite's integers have a sign


def _says_something(record: Json) -> bool:
    from claudefs.transcript.classify import classify  # a listing from the cache saves its 6 ms

    return record["type"] == "assistant" or any(e.kind != "meta" for e in classify(record))
