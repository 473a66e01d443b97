"""Changes on a terminal, one line for each happening: when, who acted, and what changed."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from claudefs.base import human
from claudefs.base.layout import GENERATED_PREFIX
from claudefs.base.paths import with_relative_paths
from claudefs.base.root import Root
from claudefs.base.screen_text import fit, safe_line, width
from claudefs.cli.output.agents import doing, present, status_of, status_style
from claudefs.cli.output.console import Console
from claudefs.cli.output.conversation import SpeakerColumn, label_of
from claudefs.cli.output.event_lines import size_of_edit
from claudefs.cli.output.news import STEPS, Line, TeamNews, done_of
from claudefs.live.labels import Label, Labels
from claudefs.live.watch.snapshots import TypedChange
from claudefs.model import to_json
from claudefs.model.events import Event
from claudefs.transcript import tools
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.frames import readable_result

_WORTH_READING = EventFilter().without_routine()
_ACTION_STYLES = {"created": "green", "updated": "yellow", "deleted": "red"}
_NO_OUTPUT = ("", "(Bash completed with no output)")
_CLIENTS_ERROR = "<tool_use_error>"  # which gives its reason first, and then quotes the call
_BANNER = r"^[-=*_]{3,} | [-=*_]{3,}$"
_QUICK_MS = 10_000  # the end of a slower call is news, even if it printed nothing
_LONGEST_TEXT = 2000


class Changes:
    """Draws the changes of these `resources`. What two of them report gets one line."""

    def __init__(
        self, console: Console, root: Root, labels: Labels, resources: Collection[str]
    ) -> None:
        self._console, self._labels, self._resources = console, labels, resources
        self._news, self._column = TeamNews(root, labels, resources), SpeakerColumn(console)
        self._wiped: set[str] = set()  # the task lists, until they are used again

    def draw(self, change: TypedChange) -> Iterator[str]:
        paint = self._console.paint
        for speaker, label, style, text, ending in self._lines(change):
            clock = paint(human.local(change.timestamp, "%H:%M:%S"), "dim")
            margin = f"{clock} {self._column.of(speaker)}"
            room = max(self._console.width - len("12:34:56 ") - self._column.width, 10)
            label, ending = fit(safe_line(label), room // 2), fit(safe_line(ending), room // 2)
            room -= sum(width(part) + 1 for part in (label, ending) if part)
            is_path = label.removeprefix("▸ ") in (tools.READ_TOOL, *tools.EDITING_TOOLS)
            text = fit(safe_line(text[:_LONGEST_TEXT]), max(room, 1), keep_end=is_path)
            parts = label and paint(label, style), text, ending and paint(ending, "dim")
            yield margin + " ".join(filter(None, parts))

    def _lines(self, change: TypedChange) -> list[Line]:
        record, labels = change.record, self._labels
        match change.resource:
            case "event":
                lines = self._news.of_event(record) if _WORTH_READING(record) else []
                return self._event(record) if lines is None else lines
            case "message":
                if change.action != "created":
                    return []
                to = labels.member(record.team, record.to) if record.to else None
                sender = labels.member(record.team, record.from_ or "?")
                return self._news.mail(sender, to or labels.of(record.session_id), record)
            case "task":
                return self._task(change)
            case "todo":
                return self._todo(change)
            case "process":
                return self._process(change)
            case "session":
                return self._session(change)
            case "team":
                return self._team(change)
        owners = record.session_ids
        speaker = labels.of(owners[0]) if owners else Label(record.name)
        style = _ACTION_STYLES[change.action]
        return [Line(speaker, f"plan {change.action}:", style, record.title)]

    def _event(self, event: Event) -> list[Line]:
        speaker = self._labels.of(event.session_id, event.agent_id)
        text, ending, tool = event.text, "", (event.tool or "tool").rpartition("__")[2]
        label, style = label_of(event, is_named=True)
        if event.kind == "tool_call":
            label, style, ending = f"▸ {tool}", "cyan", size_of_edit(event)
            text = tools.readable_call(text, event)
        elif event.kind == "tool_result":
            text, status = readable_result(text, event.tool).strip(), tools.call_status(event)
            label, style = (f"✗ {tool}:", "bold red") if event.is_error else (f"└ {tool}:", "dim")
            if status not in ("ok", "failed"):
                text = status
            elif not event.is_error and text in _NO_OUTPUT:
                if (event.duration_ms or 0) < _QUICK_MS:
                    return []
                text = "(no output)"
            elif event.text.startswith(_CLIENTS_ERROR):
                text = text.partition("\n")[0]
            elif event.is_error or tool in tools.SHELL_TOOLS:
                text = _last_words(text)
        return [Line(speaker, label, style, with_relative_paths(text, event.project), ending)]

    def _task(self, change: TypedChange) -> list[Line]:
        task, (done, total) = change.record, change.progress
        if change.action != "deleted":
            self._wiped.discard(task.list)
            return self._news.task(task, change.previous, change.progress)
        if done < total:
            return self._news.task(replace(task, status="deleted"), ["status"], (0, 0))
        if task.list in self._wiped:
            return []
        self._wiped.add(task.list)
        said = f"all {total} tasks done" if total > 1 else "the only task is done"
        return [Line(self._labels.team(task.list), said, "bold green")]

    def _todo(self, change: TypedChange) -> list[Line]:
        todo, ending = change.record, ""
        if change.action == "deleted":
            label, style = ("", "") if todo.status == "completed" else ("dropped", "red")
        elif change.action == "created" and todo.status == "pending":
            label, style = "to do:", "yellow"
        elif change.action == "created" or "status" in (change.previous or ()):
            label, style = STEPS.get(todo.status, (todo.status, "yellow"))
            ending = done_of(change.progress)
        else:
            return []
        speaker = self._labels.of(todo.session_id, todo.agent_id)
        return [Line(speaker, label, style, todo.content, ending)] if label else []

    def _process(self, change: TypedChange) -> list[Line]:
        row, previous = to_json(change.record), change.previous or {}
        speaker = self._labels.beside(row["session_id"], row["agent"])
        if change.action == "deleted":
            return [Line(self._labels.of(row["session_id"]), "exited", "dim")]
        if row["failure"]:
            return self._news.failure(speaker, row["failure"], "notice")
        if row["status"] == "waiting":
            return self._news.wait(speaker, doing(row | {"agent": None}), "own")
        if previous.get("status") == "waiting" and row["status"] == "busy":
            waiter = self._labels.beside(row["session_id"], previous.get("agent"))
            return [Line(waiter, "goes on", status_style(row))]
        is_told = row["status"] == "busy" and "event" in self._resources
        if change.action == "updated" and (is_told or "status" not in previous):
            return []
        return [Line(speaker, f"is {status_of(row)}", status_style(row), doing(row))]

    def _session(self, change: TypedChange) -> list[Line]:
        session, previous = change.record, change.previous or {}
        said: str = change.action
        text, speaker = session.title, self._labels.of(session.id)
        if change.action == "created" and speaker.name in self._news.spawned:
            return []  # a teammate in a pane, whose start its lead's call has told
        if "title" in previous:
            said = "renamed"
        elif "project" in previous:
            said, text = "moved", human.path(session.project)
        elif "running" in previous and "process" not in self._resources:
            said = "started" if session.running else "ended"
        elif change.action == "updated" and "event" in self._resources:
            return []
        label = f"session {human.short_id(session.id)} {said}:"
        return [Line(speaker, label, _ACTION_STYLES[change.action], text)]

    def _team(self, change: TypedChange) -> list[Line]:
        team, style = to_json(change.record), _ACTION_STYLES[change.action]
        speaker, now = self._labels.team(team["name"]), present(team["members"])
        if change.action != "updated":
            # Each client has a team of one, which comes and goes with it.
            is_bare = team["name"].startswith(GENERATED_PREFIX) and len(team["members"]) == 1
            said = "team created:" if change.action == "created" else "team ended:"
            is_told = is_bare and "process" in self._resources
            return [] if is_told else [Line(speaker, said, style, ", ".join(now))]
        previous = change.previous or {}
        before = set(present(previous.get("members", team["members"])))
        moves = [(name, "joined") for name in set(now) - before - self._news.spawned.keys()]
        moves += [(name, "left") for name in before - set(now)]
        member = partial(self._labels.member, team["name"])
        lines = [Line(member(name), what, style) for name, what in sorted(moves)]
        if "description" in previous:
            lines.append(Line(speaker, "team described:", style, team["description"] or ""))
        return lines


def _last_words(output: str) -> str:
    """The last line that says anything, which is where a program puts its verdict."""
    lines = reversed(output[-_LONGEST_TEXT:].splitlines())
    last = next((line for line in lines if any(map(str.isalnum, line))), output)
    return re.sub(_BANNER, "", last.strip())
