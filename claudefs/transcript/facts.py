"""What the index keeps of each event, and of commits and pull requests. It is never their text."""

import re
from typing import Literal

from msgspec import Struct

from claudefs.base.codec import as_count, as_id, as_object, as_text
from claudefs.model.events import Kind
from claudefs.transcript import tools
from claudefs.transcript.pairing import Step
from claudefs.transcript.records import Outcome, Record, id_hash

LinkKind = Literal["commit", "pull_request"]

_COMMITTED = r"(?m)^\[[^\]\n]* ([0-9a-f]{7,40})\] "
_LOGGED = r"(?m)^([0-9a-f]{7,40}) (?:\(.*?\) )?(.{8,})"
_AROUND_SUBJECT = r"""\n|m ["']|["'](?= [&|;2-]|;|$)"""
_PULL_REQUEST = r"https://\S+/pull/[0-9]+"


class Fact(Struct, array_like=True, omit_defaults=True, gc=False):
    """An event, as far as filters and counts need it. Its text is read at its `offset`."""

    offset: int
    kind: Kind
    timestamp: str | None
    identity: int
    turn: int  # how many turns of the file's own conversation have begun
    is_users: bool  # whether its record is on the user's side of the conversation
    model: str | None
    tool: str | None = None
    name: str | None = None  # of a call: the program, the skill or the type of subagent
    duration_ms: int | None = None  # of a result since its call, or of a turn as the client says
    agent_id: str | None = None
    subtype: str | None = None
    opens_turn: bool = False
    is_error: bool = False
    is_refusal: bool = False
    exit_code: int | None = None
    forked_from: str | None = None


class Link(Struct, array_like=True, gc=False):
    """A commit that a session made, by its hash, or a pull request of its, by its address."""

    kind: LinkKind
    value: str
    offset: int
    identity: int
    forked_from: str | None


def add_outcome(fact: Fact, step: Step) -> None:
    """Complete the fact of a result with how its call went."""
    result = step.result or step.event
    fact.duration_ms, fact.exit_code = result.duration_ms, result.exit_code
    fact.name = tools.called_name(step.event)
    fact.is_refusal = result.is_error and tools.call_status(result) != "failed"


def turn_duration(record: Record) -> int | None:
    """How long a turn took, if this is the record in which the client says so."""
    return as_count(record.get("durationMs")) if record.subtype == "turn_duration" else None


def linked_pull_request(record: Record) -> list[Link]:
    """The pull request to which a record links its session."""
    address = as_text(record.get("prUrl")) if record.type == "pr-link" else None
    return [_link("pull_request", address, record)] if address else []


def links_made(step: Step, unnamed: set[int]) -> list[Link]:
    """What a shell command made: as the client recorded it, or else as git and gh printed it.

    A quiet commit, or one after long output, shows its hash only in a log. Until then, `unnamed`
    has the hashes of the lines that may be its subject.
    """
    record, command = step.result_record, as_text(as_object(step.event.input).get("command")) or ""
    made: list[tuple[LinkKind, str | None]] = []
    if type(record.outcome) is Outcome and (done := as_object(record.outcome.git_operation)):
        made.append(("commit", as_id(as_object(done.get("commit")).get("sha"))))
        made.append(("pull_request", as_text(as_object(done.get("pr")).get("url"))))
    else:
        if " commit" in command and "git " in command:
            made += (
                ("commit", sha) for sha in dict.fromkeys(re.findall(_COMMITTED, _printed(step)))
            )
            unnamed.clear()
            if not (made or step.has_failed):
                unnamed.update(map(id_hash, filter(None, re.split(_AROUND_SUBJECT, command))))
        may_be_log = unnamed and "git " in command
        for sha, subject in re.findall(_LOGGED, step.result_text) if may_be_log else ():
            if id_hash(subject) in unnamed:
                made.append(("commit", sha))
                unnamed.clear()
        if "gh pr create" in command:
            made += (("pull_request", a) for a in re.findall(_PULL_REQUEST, _printed(step))[-1:])
    return [_link(kind, value, record) for kind, value in made if value] if made else []


def _printed(step: Step) -> str:
    """A command's output. Of a long one, the record has more than the model was shown."""
    whole = as_text(tools.sole_outcome(step.result_record).get("stdout"))
    return f"{whole or ''}\n{step.result_text}"


def _link(kind: LinkKind, value: str, record: Record) -> Link:
    return Link(kind, value, record.offset, record.identity, record.forked_from)
