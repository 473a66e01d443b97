"""What a team does, with one line for each thing that happens, for `watch` and `tail -f --team`.

The client leaves several traces of one happening. A message is a call, its result, an entry in an
inbox and a delivery. A reply comes again in an idle notice, and a task's change in mail.
"""

import re
from collections.abc import Collection, Hashable
from contextlib import suppress
from typing import Literal, NamedTuple

from claudefs.base import human, times
from claudefs.base.codec import as_id, as_object, as_text
from claudefs.base.errors import UsageError
from claudefs.base.root import Root, quietly
from claudefs.live.labels import Label, Labels
from claudefs.model.events import FROM_CALLER, Event
from claudefs.model.teams import Message
from claudefs.model.work import Task
from claudefs.teams import payloads
from claudefs.teams.mail.inbox import Deduplicator, make_message
from claudefs.teams.tasks.files import apply_fields, merge_ids, read_list
from claudefs.teams.tasks.lists import find_list
from claudefs.transcript import tools
from claudefs.transcript.pairing import remember

STEPS = {
    "in_progress": ("started", "bold cyan"),
    "completed": ("finished", "bold green"),
    "pending": ("reopened", "yellow"),
    "deleted": ("deleted", "red"),
}
_EDITS_TASK = ("TaskCreate", "TaskUpdate")
_TASK_SAVED = r"Updated task #(\w+)|Task #(\w+) created"
# The results that only acknowledge their call, or that list what other lines have told.
_ACKNOWLEDGEMENTS = {
    tools.MAIL_TOOL: r'(?!\{\s*"success":\s*false)',
    "TaskList": "",
    "TeamCreate": "{",
    **dict.fromkeys(tools.SPAWNING_TOOLS, "Spawned successfully"),
}
_TASK_KEYS = {"addBlockedBy": "blocked_by", "addBlocks": "blocks", "activeForm": "active_form"}
_COMPARED = 200  # characters of a reply, which an idle notice may cut short


Trace = Literal["own", "notice"]  # a happening's own record, or a notice of it


class Line(NamedTuple):
    """Who did what. Where room is short, the `text` is cut, but not the `ending`."""

    speaker: Label
    label: str
    style: str
    text: str = ""
    ending: str = ""


def done_of(progress: tuple[int, int]) -> str:
    return "({}/{} done)".format(*progress) if progress[1] else ""


class TeamNews:
    """Makes the lines for tasks and mail. Events add none for a resource that is `reported`."""

    def __init__(self, root: Root, labels: Labels, reported: Collection[str] = ("event",)) -> None:
        self._root, self._labels, self._reported = quietly(root), labels, reported
        self._started = times.now()
        self._mail = Deduplicator(limit=50_000)
        self._calls: dict[str | None, Event] = {}  # of task tools, until their results
        self._editors: dict[tuple[str, str | None], Label] = {}  # by list and task
        self._subjects: dict[tuple[str, str], str] = {}  # for when a list has been wiped
        self._unpaired: dict[Hashable, int] = {}
        self._heard: dict[Label, None] = {}  # the agents whose events are shown
        self.spawned: dict[str | None, None] = {}  # the names that calls have given to agents

    def of_event(self, event: Event) -> list[Line] | None:
        """The lines that stand for an event, or None if it is to be drawn as it is."""
        speaker = self._labels.of(event.session_id, event.agent_id)
        remember(self._heard, speaker, None)
        match event.kind:
            case "reply":
                is_new = self._is_first((speaker, event.text.strip()[:_COMPARED]), "own")
                return None if is_new else []
            case "error" if event.model:  # It stands in the model's place, so it ends the turn.
                return self.failure(speaker, event.text, "own")
            case "tool_call":
                return self._call(speaker, event)
            case "tool_result" if not event.is_error:
                return self._result(speaker, event)
            case "message" if event.from_ and event.subtype not in FROM_CALLER:
                if "message" in self._reported or not self._is_new_mail(event, event.text):
                    return []
                sender = self._labels.beside(event.session_id, event.from_)
                return self.mail(sender, speaker, make_message(None, None, None, event.text))
        return None

    def mail(self, sender: Label, recipient: Label, message: Message) -> list[Line]:
        """The line of a message, unless it only repeats another."""
        payload = message.payload or {}
        if message.type == "idle_notification":
            if payload.get("idleReason") == "failed":
                return self.failure(sender, as_text(payload.get("failureReason")) or "", "notice")
            if "event" in self._reported and (reply := as_text(payload.get("result"))):
                # The notice may be seen before the reply, and then it stands for that.
                return self._once(Line(sender, "", "", reply), reply.strip()[:_COMPARED], "notice")
            if sender in self._heard:
                return []
        if message.type == "task_assignment" and self._is_told(sender, recipient, message):
            return []
        if message.type == "teammate_terminated" and "team" in self._reported:
            return []
        if message.type == "permission_request":
            tool = as_text(payload.get("tool_name"))
            call = tools.call_summary(tool, payload.get("input"))
            return self.wait(sender, human.doing("permission", tool, call), "notice")
        text = payloads.describe(payload) if payload else message.text
        return [Line(sender, f"→ {recipient}:", "bold magenta", text)]

    def failure(self, speaker: Label, reason: str, trace: Trace) -> list[Line]:
        return self._once(Line(speaker, "failed:", "bold red", reason), "failure", trace)

    def wait(self, speaker: Label, what: str, trace: Trace) -> list[Line]:
        return self._once(Line(speaker, "waits:", "bold yellow", what), "wait", trace)

    def task(
        self, task: Task, changed: Collection[str] | None, progress: tuple[int, int]
    ) -> list[Line]:
        """The line of a task that is new, or in which these keys have `changed`."""
        name = self._labels.shown(f"#{task.id} {task.subject}".rstrip())
        owner = self._labels.member(task.list, task.owner) if task.owner else None
        after = "after " + ", ".join(f"#{each}" for each in task.blocked_by)
        actor = self._labels.team(task.list)
        edits = set(changed or ()) - {"ready", "blocks", "active_form"}
        if changed is not None and not edits:  # It is another task that was changed.
            if "ready" not in changed or not task.ready:
                return []
            return [Line(actor, "ready", "bold yellow", name, f"(for {owner})" if owner else "")]
        editor = self._editors.pop((task.list, task.id), None)
        if "status" in edits or (changed is None and task.status != "pending"):
            label, style = STEPS.get(task.status, (task.status, "yellow"))
            return [Line(editor or owner or actor, label, style, name, done_of(progress))]
        notes = []
        if changed is None or "owner" in edits:
            notes += [f"for {owner}"] if owner else ["for nobody"] * bool(edits)
        if changed is None or "blocked_by" in edits:
            notes += [after] if task.blocked_by else []
        if changed and task.ready and "ready" in changed:
            notes.append("ready")
        notes += (f"new {key}" for key in sorted(edits - {"owner", "blocked_by"}))
        label = "added" if changed is None else "assigned" if "owner" in edits else "changed"
        ending = f"({', '.join(notes)})" if notes else ""
        return [Line(editor or actor, label, "yellow", name, ending)] if notes or not edits else []

    def _once(self, line: Line, what: str, trace: Trace) -> list[Line]:
        return [line] if self._is_first((line.speaker, what), trace) else []

    def _is_first(self, happening: Hashable, trace: Trace) -> bool:
        """Whether this trace of a happening has come before the other."""
        step = 1 if trace == "own" else -1
        unpaired = self._unpaired.pop(happening, 0) + step
        remember(self._unpaired, happening, unpaired)
        return unpaired * step > 0

    def _call(self, speaker: Label, call: Event) -> list[Line] | None:
        inputs = as_object(call.input)
        if call.tool in _EDITS_TASK:  # told once it has taken effect
            remember(self._calls, call.tool_use_id, call)
            return []
        if call.tool in tools.SPAWNING_TOOLS:
            remember(self.spawned, as_text(inputs.get("name")), None)
        if call.tool == tools.TODO_TOOL and "todo" in self._reported:
            return []
        if call.tool != tools.MAIL_TOOL:
            return None
        text, to = tools.sent_mail(call), tools.recipient_of(inputs) or "all"
        is_plain = text and inputs.get("type") in (None, "message", "broadcast")
        if "message" in self._reported or not (text and is_plain and self._is_new_mail(call, text)):
            return []
        recipient = self._labels.beside(call.session_id, to)
        return self.mail(speaker, recipient, make_message(None, None, None, text))

    def _result(self, speaker: Label, result: Event) -> list[Line] | None:
        call = self._calls.pop(result.tool_use_id, None)
        if not (call and (saved := re.match(_TASK_SAVED, result.text))):
            pattern = _ACKNOWLEDGEMENTS.get(result.tool or "")
            return [] if pattern is not None and re.match(pattern, result.text) else None
        task, inputs = Task(list="", id=saved[1] or saved[2]), as_object(call.input)
        with suppress(UsageError):
            task.list = find_list(self._root, result.session_id or "").name
        remember(self._editors, (task.list, task.id), speaker)
        if "task" in self._reported:
            return []
        tasks = {each.id: each for each in read_list(self._root, task.list)} if task.list else {}
        remembered = self._subjects.get((task.list, task.id), "")
        task.subject = tasks.get(task.id, task).subject or remembered
        apply_fields(task, inputs | {"blockedBy": merge_ids(inputs.get("addBlockedBy"))})
        remember(self._subjects, (task.list, task.id), task.subject)
        if task.owner:
            self._is_first((self._labels.member(task.list, task.owner), task.id), "own")
        statuses = [each.status for each in (tasks | {task.id: task}).values()]
        is_current = task.id in tasks and (result.timestamp or "") >= self._started
        progress = (statuses.count("completed"), len(statuses)) if is_current else (0, 0)
        changed = {_TASK_KEYS.get(key, key) for key in inputs} - {"taskId"} if saved[1] else None
        return self.task(task, changed, progress) or None

    def _is_new_mail(self, event: Event, text: str) -> bool:
        """Pair a call that sends mail with its delivery, as an inbox's entry would be."""
        message = make_message(None, None, None, text)
        message.timestamp = event.timestamp
        message.source = "file" if event.kind == "tool_call" else "transcript"
        return self._mail.is_new(message)

    def _is_told(self, sender: Label, owner: Label, assignment: Message) -> bool:
        """Whether the line of a task says all that the mail which assigns it does."""
        task_id = as_id((assignment.payload or {}).get("taskId"))
        if "task" in self._reported and assignment.team:
            with suppress(UsageError):
                for task in read_list(self._root, find_list(self._root, assignment.team).name):
                    if (task.id, task.owner) == (task_id, assignment.to):
                        remember(self._editors, (task.list, task.id), sender)
                        return True
        if "event" not in self._reported:
            return False
        return sender == owner or not self._is_first((owner, task_id), "notice")
