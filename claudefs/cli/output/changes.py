"""Changes on a terminal, one line each: when, who acted, and what changed."""

from collections.abc import Collection, Iterator
from typing import Any

from claudefs.base import human
from claudefs.base.codec import Json, as_id, as_object
from claudefs.base.paths import with_relative_paths
from claudefs.base.screen_text import fit, safe_line
from claudefs.cli.output.console import Console
from claudefs.cli.output.conversation import (
    LABEL_WIDTH,
    SPEAKER_WIDTH,
    Speakers,
    label_of,
    speaker_column,
)
from claudefs.cli.output.mail import member_names, message_line, recipient
from claudefs.cli.output.processes import doing, status_of, status_style
from claudefs.cli.output.table import as_cell
from claudefs.live.watch.snapshots import TypedChange
from claudefs.model import to_json
from claudefs.model.events import Event
from claudefs.teams import payloads
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.frames import readable_result
from claudefs.transcript.pairing import remember
from claudefs.transcript.tools import MAIL_TOOL, TASK_TOOLS, call_status

_WORTH_READING = EventFilter().without_routine()
_ACTION_STYLES = {"created": "green", "updated": "yellow", "deleted": "red"}
# These change with every record, or follow from other keys.
_ROUTINE_KEYS = {
    "modified", "messages", "size", "disk_size", "subagents", "title_source", "first_prompt",
    "path", "folder", "ready", "active_form", "status_since", "task_counts",
}  # fmt: skip
_MARGIN = len("12:34:56 ") + SPEAKER_WIDTH + len(" │ ") + LABEL_WIDTH + 1
_LONGEST_TEXT = 2000
_Speaker = tuple[str, str, str]
_Line = tuple[_Speaker, str, str, str]  # who, a label, its style, and the text


class Changes:
    """Draws the changes of these `resources`. What two of them report gets one line."""

    def __init__(self, console: Console, speakers: Speakers, resources: Collection[str]) -> None:
        self._console, self._speakers, self._resources = console, speakers, resources
        self._mail_shown: dict[tuple[str | None, str], str] = {}  # with the resource that had it
        self._task_editors: dict[str | None, _Speaker] = {}  # by a task's id or subject
        self._colors: dict[str, str] = {}

    def draw(self, change: TypedChange) -> Iterator[str]:
        if line := self._line(change):
            speaker, label, style, text = line
            paint = self._console.paint
            text = fit(safe_line(text[:_LONGEST_TEXT]), max(self._console.width - _MARGIN, 10))
            clock = paint(human.local(change.timestamp, "%H:%M:%S"), "dim")
            label = paint(label.ljust(LABEL_WIDTH), style)
            yield f"{clock} {speaker_column(self._console, *speaker)}{label} {text}"

    def _line(self, change: TypedChange) -> _Line | None:
        if change.resource == "event":
            return self._event(change.record)
        row, style = to_json(change.record), _ACTION_STYLES[change.action]
        match change.resource:
            case "message":
                is_new = change.action == "created"
                if is_new and self._is_new_mail("message", row["from"], row["text"]):
                    text = f"→ {recipient(row)}: {message_line(row)}"
                    return self._named(row["from"], row["color"]), "mail", "bold magenta", text
                return None
            case "process":
                text = "exited" if change.action == "deleted" else f"{status_of(row)} {doing(row)}"
                return self._speakers(row["session_id"], None), "process", status_style(row), text
            case "session":
                speaker, name = self._speakers(row["id"], None), row["title"]
                name = f"{human.short_id(row['id'])} {name}"
            case "task":
                editor = self._task_editors.pop(row["id"], None)
                editor = editor or self._task_editors.pop(row["subject"], None)
                speaker = editor or self._named(human.short_id(row["list"]))
                name = f"#{row['id']} {row['subject']}"
            case "todo":
                speaker, name = self._speakers(row["session_id"], row["agent_id"]), row["content"]
            case "plan":
                owners, name = row["session_ids"], row["title"]
                speaker = self._speakers(owners[0], None) if owners else self._named(row["name"])
            case _:
                speaker, name = self._named(row["name"]), member_names(row)
        what = (
            _differences(change.previous or {}, row)
            if change.action == "updated"
            else change.action
        )
        is_told_by_events = change.resource == "session" and "event" in self._resources
        if not what and is_told_by_events:
            return None
        return speaker, change.resource, style, f"{what or 'updated'} · {name}"

    def _event(self, event: Event) -> _Line | None:
        if not _WORTH_READING(event):
            return None
        speaker = self._speakers(event.session_id, event.agent_id)
        self._colors[speaker[0]] = speaker[2]
        is_result = event.kind == "tool_result"
        text = readable_result(event.text, event.tool) if is_result else event.text
        text = with_relative_paths(text[:_LONGEST_TEXT], event.project)
        if event.tool == MAIL_TOOL and not event.is_error and "message" in self._resources:
            return None  # the message itself has a line
        if event.kind == "tool_call":
            if event.tool in TASK_TOOLS:
                inputs = as_object(event.input)
                task = as_id(inputs.get("taskId") or inputs.get("subject"))
                remember(self._task_editors, task, speaker)
            return speaker, "calls", "cyan", f"{event.tool} {text}"
        if is_result:
            if (status := call_status(event)) not in ("ok", "failed"):
                label = "stopped" if status == "interrupted" else "refused"
                return speaker, label, "bold red", event.tool or ""
            label, style = ("failed", "bold red") if event.is_error else ("got", "dim")
            return speaker, label, style, f"{event.tool or 'tool'}: {text or '(no output)'}"
        if event.kind == "message" and event.from_:
            if not self._is_new_mail("event", event.from_, event.text):
                return None
            text = f"→ {speaker[0]}: {payloads.readable(event.text)}"
            speaker = self._named(event.from_)
        label, style = label_of(event)
        return speaker, label or "output", style, text

    def _is_new_mail(self, resource: str, sender: str | None, text: str) -> bool:
        """Mail is seen in its inbox, and then in its reader's transcript, or the other way."""
        if self._mail_shown.get((sender, text), resource) != resource:
            del self._mail_shown[sender, text]
            return False
        remember(self._mail_shown, (sender, text), resource)
        return True

    def _named(self, name: str | None, color: str | None = None) -> _Speaker:
        return name or "?", "", color or self._colors.get(name or "", "")


def _differences(previous: Json, row: Json) -> str:
    """What an update changed, as in "pending → in_progress, owner → builder"."""
    said: list[str] = []
    for key, old in previous.items():
        new = row.get(key)
        if key == "members":
            said += _member_differences(old, new)
        elif key == "status":
            said.append(f"{old} → {new}")
        elif key == "running":
            said.append("started" if new else "ended")
        elif key == "ready" and len(previous) == 1:  # so it is another task that changed
            said.append("unblocked" if new else "blocked")
        elif key not in _ROUTINE_KEYS and isinstance(new, dict):
            said.append(f"{key.replace('_', ' ')} changed")
        elif key not in _ROUTINE_KEYS:
            said.append(f"{key.replace('_', ' ')} → {fit(safe_line(as_cell(new)), 30) or 'none'}")
    return ", ".join(said)


def _member_differences(old: list[Json], new: Any) -> Iterator[str]:
    before, after = ({m["name"]: m["status"] for m in members} for members in (old, new))
    for name, status in after.items():
        if name not in before:
            yield f"{name} joined"
        elif status != before[name]:
            yield f"{name} is {status.replace('_', ' ')}"
    yield from (f"{name} left" for name in before if name not in after)
