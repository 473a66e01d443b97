"""What was done in a transcript, as `sessions show` tells it. `activity_fold` works it out."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from claudefs.transcript.summary import StoredDamage


class AgentCall(NamedTuple):
    """What a call asked of a subagent. `brief` is the start of its instructions."""

    agent_id: str | None = None
    type: str | None = None
    name: str | None = None
    description: str | None = None
    brief: str | None = None


@dataclass
class Activity:
    """What a transcript says up to `offset`. It is stored as JSON, and resumed there.

    Edits and calls of agents are everyone's in the file. The rest is of its own conversation.
    """

    offset: int = 0
    edges: int | None = None  # as in a `Summary`
    is_sidechain: bool = False
    models: dict[str, int] = field(default_factory=dict)
    tools: dict[str, int] = field(default_factory=dict)
    compactions: dict[str, int] = field(default_factory=dict)  # by the subtype of their events
    errors: int = 0
    failed_commands: list[str] = field(default_factory=list)
    last_reply: str | None = None
    context_tokens: int | None = None
    active_ms: int = 0
    clock: str | None = None  # the time up to which `active_ms` accounts
    has_answered: bool = False  # the model's last word was a reply, so the turn may be over
    # By path, each edit: hashes of its record's identity and its id; lines added and removed.
    edits: dict[str, list[tuple[int, int, int, int]]] = field(default_factory=dict)
    # By the id of a call: edits that have no result yet, and results that came before their call.
    awaited: dict[str, tuple[str, int, int, int]] = field(default_factory=dict)
    early: dict[str, tuple[bool, tuple[int, int] | None]] = field(default_factory=dict)
    agent_calls: dict[str, Any] = field(default_factory=dict)  # each is an `AgentCall`
    briefs: dict[str, str] = field(default_factory=dict)  # by the id of the agent that got each
    faults: list[StoredDamage] = field(default_factory=list)
