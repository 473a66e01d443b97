"""What the index keeps of each event, and of commits and pull requests. It is never their text."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from claudefs.base import codec
from claudefs.base.codec import as_count, as_id, as_object, as_text
from claudefs.model.events import INTERRUPTED, REFUSED, Kind
from claudefs.transcript import tools
from claudefs.transcript.content import content_text
from claudefs.transcript.pairing import Step
from claudefs.transcript.records import Outcome, Record, id_hash

LinkKind = Literal["commit", "pull_request"]

_COMMITTED = r"(?m)^\[[^\]\n]* ([0-9a-f]{7,40})\] "
_COMMITS_SIZE = r".*\n(?: (?:Author|Date): .*\n)* [0-9]+ files? changed"
_COMMITTING = r" (?:commit|cherry-pick|rebase|revert|merge)\b"
_PUSHED = r"(?m)^ +[0-9a-f]{7,40}\.\.([0-9a-f]{7,40}) +(?:(\S+) -> \2|HEAD -> \S+)$"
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
    exit_code: int | None = None
    forked_from: str | None = None

    @property
    def is_refusal(self) -> bool:
        """Whether it is the result of a call that a person refused or interrupted."""
        return self.is_error and self.subtype in (REFUSED, INTERRUPTED)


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


def turn_duration(record: Record) -> int | None:
    """How long a turn took, if this is the record in which the client says so."""
    return as_count(record.get("durationMs")) if record.subtype == "turn_duration" else None


def linked_pull_request(record: Record) -> list[Link]:
    """The pull request to which a record links its session."""
    addresses = [as_text(record.get("prUrl"))] if record.type == "pr-link" else []
    return _links("pull_request", addresses, record)


def links_made(step: Step, unnamed: set[int]) -> list[Link]:
    """What a shell command made, as the client recorded it and as git and gh printed it.

    A quiet commit, or one after long output, shows its hash only in a log or a push. Until then,
    `unnamed` has the hashes of the lines that may be its subject.
    """
    record, command = step.result_record, as_text(as_object(step.event.input).get("command")) or ""
    done = as_object(record.outcome.git_operation) if type(record.outcome) is Outcome else {}
    recorded, pull = as_id(as_object(done.get("commit")).get("sha")), as_object(done.get("pr"))
    commits, pulls = [], [as_text(pull.get("url"))]
    if "git " in command and re.search(_COMMITTING, command):
        commits = re.findall(_COMMITTED, _printed(step))
        unnamed.clear()
        if " commit" in command and not (commits or recorded or step.has_failed):
            unnamed.update(map(id_hash, filter(None, re.split(_AROUND_SUBJECT, command))))
    if unnamed and "git " in command:
        logged = re.findall(_LOGGED, text := _printed(step))
        commits = [sha for sha, subject in logged if id_hash(subject) in unnamed][:1]
        if commits := commits or [sha for sha, _ in re.findall(_PUSHED, text)][:1]:
            unnamed.clear()
    if recorded and not any(sha.startswith(recorded[:7]) for sha in commits):
        commits.append(recorded)
    if "gh pr create" in command and not pulls[0]:
        pulls = re.findall(_PULL_REQUEST, _printed(step))[-1:]
    return _links("commit", commits, record) + _links("pull_request", pulls, record)


def nested_commits(record: Record) -> list[Link]:
    """The commits in a subagent's result that a progress record repeats without its call."""
    if record.type != "user" or b" changed" not in record.raw:
        return []
    results = (codec.loads_leniently(block.content) for block in record.blocks if block.is_result)
    printed = content_text(list(results))
    return _links("commit", re.findall(_COMMITTED + _COMMITS_SIZE, printed), record)


def _printed(step: Step) -> str:
    """A command's output. Of a long one, the record has more than the model was shown."""
    whole = as_text(tools.sole_outcome(step.result_record).get("stdout"))
    return f"{whole or ''}\n{step.result_text}"


def _links(kind: LinkKind, values: Iterable[str | None], record: Record) -> list[Link]:
    named = filter(None, dict.fromkeys(values))
    return [Link(kind, each, record.offset, record.identity, record.forked_from) for each in named]
