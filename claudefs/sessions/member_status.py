"""The status of a teammate that registers no process, by its mail, tasks and transcript."""

from claudefs.model.teams import MemberStatus, Message
from claudefs.model.work import Task
from claudefs.payloads import is_approved
from claudefs.sessions.pending import is_in_a_turn
from claudefs.sessions.team_config import MemberConfig
from claudefs.transcript.file import Transcript


def is_owner(member: MemberConfig, task: Task) -> bool:
    return bool(task.owner) and task.owner in (member.name, member.agent_id)


def derived_status(
    member: MemberConfig, mail: list[Message], tasks: list[Task], file: Transcript | None
) -> MemberStatus:
    """Go by the last thing that a member sent, was woken by or wrote; without any, by its tasks."""
    last_written = file.last_dated() if file else None

    def time_of(message: Message) -> str:
        # Delivered text is dated when it was read, which may be long after its sender went idle.
        is_dated_late = message.source == "transcript" and not message.payload
        if is_dated_late and last_written and message.from_ == member.name:
            return min(message.timestamp or "", last_written)
        return message.timestamp or ""

    has_a_task = any(is_owner(member, task) and task.status == "in_progress" for task in tasks)
    status: MemberStatus = "working" if has_a_task else "starting"
    last_sent = ""
    for message in sorted(mail, key=time_of):
        if message.from_ == member.name:
            status, last_sent = _status_after_sending(member, message, status), time_of(message)
        elif message.to == member.name and message.read and status == "idle":
            status = "working"
    if status == "shut_down":
        return status
    if member.active is not None:
        return "working" if member.active else "idle"
    if file and status != "working" and (last_written or "") > last_sent:
        return "working" if is_in_a_turn(file) else "idle"
    return status


def _status_after_sending(
    member: MemberConfig, message: Message, before: MemberStatus
) -> MemberStatus:
    if _approves_shutdown(message):
        has_rejoined = message.timestamp and member.joined and message.timestamp < member.joined
        return "starting" if has_rejoined else "shut_down"
    if message.type == "idle_notification":
        return "shut_down" if before == "shut_down" else "idle"
    return "working"


def _approves_shutdown(message: Message) -> bool:
    if message.type == "shutdown_response":
        return is_approved(message.payload or {})
    return message.type == "shutdown_approved"
