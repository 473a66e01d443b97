"""Whose transcript this is in a team, by what the transcript and its sidecar say."""

from claudefs.errors import ignore
from claudefs.sessions.sidecar import read_sidecar
from claudefs.transcript.file import Transcript
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.team_history import Membership, membership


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


class Memberships:
    """Remembers `membership_of` each file, once that is known."""

    def __init__(self) -> None:
        self._known: dict[str, Membership] = {}

    def of(self, file: Transcript) -> Membership:
        if file.path not in self._known and (found := membership_of(file)):
            self._known[file.path] = found
        return self._known.get(file.path, Membership(None, None))
