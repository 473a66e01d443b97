"""Who a subagent or a teammate is, by its transcript and by the sidecar file beside that."""

from typing import NamedTuple

from claudefs.base.codec import as_text
from claudefs.base.errors import OnDamage, ignore
from claudefs.transcript.file import Transcript
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.team_history import Membership, membership


class Sidecar(NamedTuple):
    """What the file beside a subagent's transcript says of it."""

    type: str | None
    description: str | None
    name: str | None
    team: str | None
    tool_use_id: str | None


def read_sidecar(agent: Transcript, on_damage: OnDamage) -> Sidecar:
    stored = agent.sidecar(on_damage)
    keys = ("agentType", "description", "name", "teamName", "toolUseId")
    return Sidecar(*(as_text(stored.get(key)) for key in keys))


def membership_of(file: Transcript) -> Membership | None:
    """The team and the agent that a transcript names, or None while too little is written.

    A teammate in a pane is a session, whose messages name both. One in the lead's process is a
    subagent. Older clients name no team for that, and give the teammate's name as its type.
    """
    if file.agent_id:
        sidecar = read_sidecar(file, ignore)
        name = sidecar.name or sidecar.type
        return Membership(sidecar.team, name) if name else None
    records = file.peek(RecordFile.peek)
    return next((membership(record) for record in records if record.is_message), None)
