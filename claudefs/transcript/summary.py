"""What a listing needs to know of a transcript, and how each record adds to that."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from claudefs.base.codec import as_object, as_text
from claudefs.base.disk.growth import Prefix
from claudefs.base.errors import Damage, DamageKind
from claudefs.base.text import one_line
from claudefs.base.times import UNDATED, Period
from claudefs.model import TitleSource
from claudefs.model.events import Event, is_remark
from claudefs.transcript.classify import classify
from claudefs.transcript.records import (
    Outcome,
    Record,
    branch_name,
    id_hash,
    leaf_summary,
    relocated_to,
)
from claudefs.transcript.tools import (
    EDITING_TOOLS,
    PLAN_TOOL,
    TASK_TOOLS,
    TEAM_TOOLS,
    TODO_TOOL,
    plan_name,
)
from claudefs.transcript.turns import mail_subject, may_be_skill, plan_heading, says_more
from claudefs.transcript.user_records import CHANNEL

if TYPE_CHECKING:
    from claudefs.transcript.facts import Fact

LONGEST_PROMPT = 200
FROM_INPUT = ("plan", "prompt", "command", "message")  # the titles that are cut from a longer text
StoredDamage = tuple[int | None, str, DamageKind]
Topic = Literal["tasks", "todos", "teams", "mail", "plans"]

_MOST_FAULTS = 20
_TOPIC_OF_TOOL: dict[str | None, Topic] = {
    **dict.fromkeys(TASK_TOOLS, "tasks"),
    **dict.fromkeys(TEAM_TOOLS, "teams"),
    TODO_TOOL: "todos",
    PLAN_TOOL: "plans",
}


class Title(NamedTuple):
    source: TitleSource
    text: str


class Opening(Struct, array_like=True, gc=False):
    """What the first records of a transcript say: whose it is, and where and when it began."""

    session_id: str | None = None
    cwd: str | None = None
    first_dated: str | None = None  # the time of its first record of any type
    created: str | None = None  # the time of its first message
    first_uuid: str | None = None  # of its first message
    forked_from: str | None = None
    has_conversation: bool = False
    has_sidechain: bool = False

    def note_first(self, record: Record) -> None:
        """Take in the next record. Call it until the opening `is_complete`."""
        self.session_id = self.session_id or record.session_id or None
        self.cwd = self.cwd or record.cwd or None
        self.first_dated = self.first_dated or record.timestamp
        self.forked_from = self.forked_from or record.forked_from
        if record.is_message:
            self.created = self.created or record.timestamp
            self.first_uuid = self.first_uuid or record.uuid or None
            if record.is_sidechain:
                self.has_sidechain = True
            elif not self.has_conversation:
                self.has_conversation = any(event.kind != "meta" for event in classify(record))

    def is_complete(self, *, of_agent: bool) -> bool:
        """Whether no later record can change it."""
        return bool(self.created and self.cwd and (of_agent or self.has_conversation))

    @property
    def is_sidechain(self) -> bool:
        """Whether the file holds only a subagent's records."""
        return self.has_sidechain and not self.has_conversation


class Summary(Opening):
    """What the whole transcript says. Of its text it has only the candidates for a title."""

    relocated: str | None = None
    branch: str | None = None
    version: str | None = None
    run_version: str | None = None  # stream-json names the client once, and not in each message
    permission_mode: str | None = None
    modified: str | None = None
    earliest: str | None = None  # the least and the greatest time of any record
    latest: str | None = None
    custom_title: str | None = None
    custom_titles: set[int] = set()  # the hashes of all that it has had
    generated_title: str | None = None
    subject: Title | None = None  # of the input that first set the model to work
    first_prompt: str | None = None
    first_command: str | None = None  # the most telling one, until there is a subject
    first_words: str | None = None  # of any other speaker, until there is a subject
    messages: int = 0
    turns: int = 0
    topics: set[Topic] = set()  # what it may tell of, so that other files need not be searched
    inline_agents: list[str] = []
    plans: list[str] = []  # the names of the files that it would keep them in
    # Old clients describe a session in another's file: the uuid of its last record, and a text.
    leaf_summaries: dict[str, str] = {}
    faults: list[StoredDamage] = []
    unfinished: StoredDamage | None = None  # the fault of a last line without its end
    # The index keeps these.
    read: Prefix = Prefix(0, 0)  # the part of the file that is summarised
    generation: int = 0  # stays the same for as long as the file only grows
    can_resume: bool = True
    unnamed_commit: set[int] = set()  # see `links_made`

    def note(self, record: Record, events: list[Event]) -> None:
        """Take in a record that is no repeat, with its events."""
        if timestamp := record.timestamp:
            if timestamp > (self.latest or ""):
                self.latest = timestamp
            if self.earliest is None or timestamp < self.earliest:
                self.earliest = timestamp
        self._note_topics(record, events)
        if record.slug and record.slug not in self.plans:
            self._note_plan(record.slug)
        if not record.is_sidechain:
            if record.git_branch:
                self.branch = branch_name(record.git_branch)
            self.permission_mode = record.permission_mode or self.permission_mode
            for event in events:
                self.messages += is_message(event)
                if not (self.subject and self.first_prompt):
                    self.note_opening(event)
        elif not (self.subject or self.first_words):
            said = (event.text for event in events if event.kind in ("message", "reply"))
            self.first_words = _line(mail_subject(next(said, "")))
        if not record.is_message:
            self.note_bookkeeping(record)
            return
        if timestamp and timestamp >= (self.modified or ""):
            self.modified, self.version = timestamp, record.version or self.run_version
        if type(record.outcome) is Outcome and record.outcome.plan:
            self._note_plan(record.outcome.file_path)

    def note_bookkeeping(self, record: Record) -> None:
        """Take in a record that is no message."""
        if record.attachment:
            self._note_plan(record.attachment.plan_file_path)
        elif record.type == "custom-title":
            self.custom_title = as_text(record.get("customTitle"))
            self.custom_titles.add(id_hash(self.custom_title or ""))
        elif record.type == "ai-title":
            self.generated_title = as_text(record.get("aiTitle")) or self.generated_title
        elif record.subtype == "init":
            self.run_version = record.version or None
        elif described := leaf_summary(record):
            self.leaf_summaries.update([described])
        else:
            self.relocated = relocated_to(record) or self.relocated

    def note_fault(self, damage: Damage) -> None:
        """Keep the first few of each kind, so that harmless damage never crowds out a loss."""
        if sum(1 for _, _, kind in self.faults if kind == damage.kind) < _MOST_FAULTS:
            self.faults.append((damage.line, damage.reason, damage.kind))

    @property
    def has_own_title(self) -> bool:
        return bool(self.custom_title or self.generated_title)

    def title(self, name: str, description: str | None = None) -> Title:
        """The best title for the session or subagent `name`, given what others say of it."""
        candidates: tuple[tuple[TitleSource, str | None], ...] = (
            ("custom", self.custom_title),
            ("generated", self.generated_title),
            ("summary", _line(description)),
            self.subject or ("prompt", self.first_prompt),
            ("command", self.first_command),
            ("message", self.first_words),
        )
        for source, text in candidates:
            if text:
                return Title(source, text)
        return Title("id", name[:8])

    def overlaps(self, period: Period) -> bool:
        """Whether any of its records can be of this period."""
        return period.overlaps(self.earliest or "", self.latest or "")

    def damage(self, path: str) -> list[Damage]:
        faults = [*self.faults, self.unfinished] if self.unfinished else self.faults
        return [Damage(path, *fault) for fault in faults]

    @property
    def plan_heading(self) -> str | None:
        """The heading of the approved plan with which the session opened, if it did."""
        return self.subject.text if self.subject and self.subject.source == "plan" else None

    def note_opening(self, event: Event) -> None:
        """Take in an event of its own conversation, until it has a subject and a first prompt."""
        if is_remark(event):
            return
        if event.kind == "prompt":
            self.first_prompt = self.first_prompt or _line(event.text)
        if self.subject:
            return
        self.subject = self._subject_of(event)
        if self.subject:
            self.first_command = self.first_words = None
        elif event.kind == "command" and says_more(event.text, self.first_command):
            self.first_command = _line(event.text)
        elif event.kind in ("reply", "notification"):
            self.first_words = self.first_words or _line(event.text)

    def _subject_of(self, event: Event) -> Title | None:
        if heading := plan_heading(event):
            return Title("plan", heading)
        if event.kind == "prompt" and self.first_prompt:
            return Title("prompt", self.first_prompt)
        if event.kind == "message" and (subject := _line(mail_subject(event.text))):
            return Title("message", subject)
        is_answer = event.kind in ("reply", "thinking", "tool_call")
        if is_answer and self.first_command and may_be_skill(self.first_command):
            return Title("command", self.first_command)
        return None

    def _note_plan(self, slug_or_path: str | None) -> None:
        if slug_or_path and (name := plan_name(slug_or_path)) not in self.plans:
            self.plans = sorted([*self.plans, name])

    def note_call(self, tool: str | None, inputs: object) -> None:
        """Take in the topic of a call, also of one that only a progress record holds."""
        if tool in _TOPIC_OF_TOOL:
            self.topics.add(_TOPIC_OF_TOOL[tool])
        elif tool in EDITING_TOOLS and any("plans" in path for path in _paths_in(inputs)):
            self.topics.add("plans")

    def _note_topics(self, record: Record, events: list[Event]) -> None:
        topics, attachment, outcome = self.topics, record.attachment, record.outcome
        for event in events:
            if event.kind == "tool_call":
                self.note_call(event.tool, event.input)
            elif event.kind == "message":
                topics.update(("mail", "tasks") if "task_assignment" in event.text else ["mail"])
        may_change_plan = type(outcome) is Outcome and (outcome.plan or outcome.bash_edit_diff)
        if may_change_plan or record.plan_content or (attachment and attachment.plan_file_path):
            topics.add("plans")
        elif attachment and attachment.type == "task_reminder":
            topics.update(() if b'"content":[]' in record.raw else ["tasks"])


def _paths_in(inputs: object) -> list[str]:
    return [str(value) for key, value in as_object(inputs).items() if key.endswith("path")]


def is_message(event: "Event | Fact") -> bool:
    """Whether it counts as a message: a person's words, typed or from a chat, or the model's."""
    return event.kind in ("prompt", "reply") or event.subtype == CHANNEL


def _line(text: str | None) -> str | None:
    return one_line(text or "", LONGEST_PROMPT) or None


def merged_summary(parts: list[Summary]) -> Summary:
    """The leading file's summary, with the start of the oldest part and the end of the newest."""
    oldest_first = sorted(parts, key=lambda part: part.created or UNDATED)
    newest = max(parts, key=lambda part: part.modified or "")
    # Titles have no time. One that only a stub has was given after the conversation's last.
    known = set[int]().union(*(part.custom_titles for part in parts if part.has_conversation))
    renamed = [part for part in parts if not known.issuperset(part.custom_titles)]
    return replace(
        parts[0],
        created=oldest_first[0].created,
        has_conversation=any(part.has_conversation for part in parts),
        modified=newest.modified,
        branch=newest.branch or parts[0].branch,
        version=newest.version,
        permission_mode=newest.permission_mode,
        topics=set[Topic]().union(*(part.topics for part in parts)),
        custom_title=_first(part.custom_title for part in renamed + parts),
        generated_title=_first(part.generated_title for part in parts),
        subject=next((part.subject for part in oldest_first if part.subject), None),
        first_prompt=_first(part.first_prompt for part in oldest_first),
        first_words=_first(part.first_words for part in oldest_first),
        first_command=_first(part.first_command for part in oldest_first),
        inline_agents=list(dict.fromkeys(name for part in parts for name in part.inline_agents)),
        plans=sorted({name for part in parts for name in part.plans}),
    )


def _first(texts: Iterable[str | None]) -> str | None:
    return next(filter(None, texts), None)
