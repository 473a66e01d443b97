"""Whether a session runs whose client does not register: an old one, or a teammate in a pane."""

from claudefs.base.codec import as_object
from claudefs.base.root import Root
from claudefs.base.times import epoch_now, to_epoch
from claudefs.sessions.roster import rosters, team_called
from claudefs.sessions.running import Registration, registrations
from claudefs.sessions.sidecar import membership_of
from claudefs.transcript.file import Transcript
from claudefs.transcript.records import Record, version_numbers

QUIET_MINUTES = 10  # after which a session counts as ended, if nothing else tells
_REGISTERS_FROM = (2, 1, 150)  # the oldest client that is known to record that it runs


def inferred_registration(root: Root, file: Transcript) -> Registration | None:
    """The registration that such a session would have, or None if it is taken to have ended."""
    if not (last := file.last_dated()):
        return None
    is_recent = abs(epoch_now() - to_epoch(last)) < QUIET_MINUTES * 60
    newest = file.end_messages()[-1]
    version, active = newest.version, None
    may_run = is_recent and () < version_numbers(version) < _REGISTERS_FROM
    named = membership_of(file)
    team = team_called(rosters(root), named.team) if named and named.team else None
    if named and named.agent and team and team.has_config and team.members:
        member = team.members.get(named.agent)
        if member is None or (member.joined or "") > last:  # it has left, or was replaced
            return None
        may_run, active = is_recent or bool(team.is_running(registrations(root))), member.active
    if not may_run:
        return None
    return Registration(
        path=file.path,
        pid=0,
        liveness="alive",
        session_id=file.session_id,
        cwd=file.project,
        status="busy" if active else _status_after(newest, is_inactive=active is False),
        status_since=last,
        version=version,
    )


def _status_after(record: Record, *, is_inactive: bool) -> str | None:
    """The status that a last message shows. None for a reply that may or may not end its turn."""
    message = as_object(record.get("message"))
    calls = any(block.type == "tool_use" for block in record.blocks)
    if record.type != "assistant" or calls:
        return "busy"
    has_ended = is_inactive or message.get("stop_reason") in ("end_turn", "stop_sequence")
    return "idle" if has_ended else None
