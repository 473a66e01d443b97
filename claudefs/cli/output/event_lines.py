"""What an event says, as the lines to the right of its time and label, whole or cut short."""

import re
from collections.abc import Iterator
from itertools import islice
from textwrap import dedent
from typing import NamedTuple

from claudefs.base import codec, human
from claudefs.base.codec import as_object
from claudefs.base.line_diff import count_changes, diff_of
from claudefs.base.paths import with_relative_paths
from claudefs.base.screen_text import fit, safe, safe_line, width, wrap
from claudefs.base.text import one_line
from claudefs.cli.output.console import Console
from claudefs.model.events import Event
from claudefs.teams import payloads
from claudefs.transcript import tools
from claudefs.transcript.frames import readable_result, readable_summary
from claudefs.transcript.remarks import question_of
from claudefs.transcript.turns import PLAN_OPENING


class _Look(NamedTuple):
    """The style of a kind's text, and how many of its first and last lines are shown."""

    style: str
    first: int
    last: int = 0
    rows: int = 1  # how many rows each line of a text of several lines may wrap to


_LOOKS = {
    "prompt": _Look("bold", first=8, last=4, rows=8),  # a longer prompt is mostly pasted
    "thinking": _Look("dim italic", 2),
    "tool_call": _Look("", 2),
    "tool_result": _Look("dim", 3),
    "command": _Look("green", first=8, last=4, rows=8),
    "command_output": _Look("dim", 3),
    "message": _Look("", 8, rows=2),
    "notification": _Look("", 3, rows=2),
    "interrupt": _Look("yellow", 1),
    "compaction": _Look("dim", 2),
    "hook": _Look("dim", 2),
    "error": _Look("red", 4),
    "system": _Look("dim", 2),
    "meta": _Look("dim", 1),
}
_FAILURE = _Look("red", first=3, last=2)  # the cause is as often at the end
_PLAN = _Look("", first=8, rows=2)
_DIFF_LINES, _NEW_FILE_LINES = 8, 3
_DIFF_STYLES = {"+": "green", "-": "red", "−": "red"}
_PLAIN_ERRORS = (None, "error", "api_error", "result")  # the subtypes that add nothing
_SLOW_SECONDS = 10
_LONGEST_STYLED = 100_000
_RULE = r"(?m)^([-=_*])\1{19,}\n"  # such as test runners draw; it would take a line's room
_MARKDOWN = r"[*`]|(?<!\w)_|~~|\]\(|^\s*(?:[-+>#|]|\d+\. )"


class EventLines:
    """Lays out events one at a time. `full` cuts nothing short."""

    def __init__(self, console: Console, *, full: bool) -> None:
        self._console, self._paint, self._full = console, console.paint, full
        self._last_call: Event | None = None  # if nothing was drawn after it

    def of(self, event: Event, room: int) -> list[str]:
        """The lines of the next event."""
        above = self._last_call
        if event.kind != "hook":
            self._last_call = event if event.kind == "tool_call" else None
        if event.kind == "tool_result":
            follows_call = event.tool_use_id == (above and above.tool_use_id)
            return self._result(event, room, follows_call=follows_call)
        if (question := question_of(event)) and not (above and above.text == question):
            asked = self._after("asked: ", "dim", question, _Look("dim", 2), room)
            return asked + self._by_kind(event, room)
        return self._by_kind(event, room)

    def _by_kind(self, event: Event, room: int) -> list[str]:
        text = event.text.strip("\n").rstrip()
        if event.kind == "reply" or (event.kind == "system" and event.subtype == "result"):
            return self.of_reply(text, room)
        if event.kind == "tool_call":
            return self._call(event, room)
        if event.kind == "command_output":
            return self._result(event, room, follows_call=True)
        if event.kind == "system" and event.subtype == "plan":
            return self._text(text.removeprefix(PLAN_OPENING).lstrip(), _PLAN, room)
        look = _LOOKS[event.kind]
        if event.kind == "compaction" and not self._full:
            text = readable_summary(text)
        if event.kind == "thinking" and not self._full:
            text = one_line(text, room * (look.first + 1))
        if event.kind == "meta":
            return self._after(f"{event.subtype or 'unknown'} ", "dim", text, look, room)
        if event.kind == "message":
            sender = f"{event.from_}: " if event.from_ else ""
            text = text if self._full else payloads.readable(text)
            return self._after(sender, "magenta", text, look, room)
        if event.kind == "error" and event.subtype not in _PLAIN_ERRORS:
            cause = f"{event.subtype or ''}: ".replace("_", " ")
            return self._after(cause, "red", text, _FAILURE, room)
        return self._text(text, _FAILURE if event.is_error else look, room)

    def _result(self, event: Event, room: int, *, follows_call: bool) -> list[str]:
        """The lines of a result. One that does not stand under its call names the call."""
        text, status = event.text, tools.call_status(event)
        text = tools.without_result_tags(text) if self._full else readable_result(text, event.tool)
        text = with_relative_paths(text, event.project).strip("\n").rstrip()
        if event.tool in tools.SHELL_TOOLS and not self._full:
            text = re.sub(_RULE, "", text)
        seconds = (event.duration_ms or 0) / 1000
        took = f"({human.duration(seconds)}) " if seconds >= _SLOW_SECONDS else ""
        mark, style, look = "  ✗ ", "bold red", _FAILURE
        if status == "ok":
            mark, style, look = "  └ ", "dim", _LOOKS["tool_result"]
            if event.tool == tools.READ_TOOL and text and not self._full:
                text = human.counted(text.count("\n") + 1, "line")
            text = text or "(no output)"
        elif not text or (status != "failed" and not self._full):
            text, took = status, ""  # The time was spent in a dialog. What was typed there follows.
        if follows_call or event.tool is None:
            return self._after(mark + took, style, text, look, room)
        call = tools.readable_call(event.call or "", event)
        whose = f"{mark}{event.tool} {call}".rstrip()
        if not call or ("\n" not in text and width(whose) < room // 3):
            return self._after(f"{whose}: {took}", style, text, look, room)
        heading = self._after(f"{mark}{event.tool} {took}", style, call, _Look("", 1), room)
        return heading + self._after("    ", "", text, look, room)

    def of_news(self, label: str, style: str, text: str, room: int) -> list[str]:
        """The lines of what stands for an event, such as mail or a task's change."""
        self._last_call = None
        return self._after(label and f"{label} ", style, text, _LOOKS["message"], room)

    def of_reply(self, text: str, room: int) -> list[str]:
        """The lines of a reply, with its Markdown rendered."""
        if len(text) > _LONGEST_STYLED or not re.search(_MARKDOWN, text, re.MULTILINE):
            return list(_wrapped(text, room))
        from claudefs.cli.output.markdown_view import rendered_lines  # slow to import

        return rendered_lines(text, self._console, room)

    def _call(self, event: Event, room: int) -> list[str]:
        name, inputs = f"▸ {event.tool or 'tool'} ", as_object(event.input)
        if diff := diff_of(tools.requested_changes(event), context=1):
            return self._edit(event, name, diff, room)
        text = event.text
        if self._full and inputs:
            text = "\n".join(
                f"{key}: {value if type(value) is str else codec.dumps(value).decode()}"
                for key, value in inputs.items()
            )
        elif event.tool == tools.READ_TOOL:
            path = safe_line(with_relative_paths(text, event.project))
            text = fit(human.path(path), max(room - width(name), 1), keep_end=True)
        text = tools.readable_call(text, event)
        return self._after(name, "cyan", text, _LOOKS["tool_call"], room)

    def _edit(self, event: Event, name: str, diff: list[str], room: int) -> list[str]:
        paint, counts = self._paint, size_of_edit(event, diff)
        is_whole_file = "content" in as_object(event.input)
        path = human.path(safe_line(with_relative_paths(event.text, event.project)))
        path = fit(path, max(room - width(f"{name}  {counts}"), 1), keep_end=True)
        painted = (paint(part, _DIFF_STYLES.get(part[0], "dim")) for part in counts.split())
        lines = [f"{paint(name, 'cyan')}{path}  {' '.join(painted)}"]
        most = _NEW_FILE_LINES if is_whole_file else _DIFF_LINES
        shown = diff if self._full else _sample(diff, most)
        bodies = dedent("\n".join("" if line == "@@" else line[1:] for line in shown)).split("\n")
        for line, body in zip(shown, bodies, strict=True):
            mark = "…" if line == "@@" else line[0]
            for row in _wrapped(body, room - 4) if self._full else [_cut(body, room - 4)]:
                lines.append("  " + paint(f"{mark} {row}", _DIFF_STYLES.get(mark, "dim")))
        if left_out := sum(count_changes(diff)) - sum(count_changes(shown)):
            lines.append("  " + paint(human.more_lines(left_out), "dim"))
        return lines

    def _after(self, prefix: str, style: str, text: str, look: _Look, room: int) -> list[str]:
        """A text after a prefix, with its later lines indented by the prefix's width."""
        indent = prefix[: len(prefix) - len(prefix.lstrip())]
        prefix = fit(indent + safe_line(prefix.lstrip()), room // 2)
        first, *rest = self._text(text, look, room - width(prefix))
        return [self._paint(prefix, style) + first, *(" " * width(prefix) + line for line in rest)]

    def _text(self, text: str, look: _Look, room: int) -> list[str]:
        def rows(lines: list[str]) -> list[str]:
            if look.rows == 1:
                return [self._paint(_cut(line, room), look.style) for line in lines]
            pieces = (row for line in lines for row in wrapped_to(line, room, look.rows))
            return [self._paint(row, look.style) for row in pieces]

        if self._full:
            return [self._paint(row, look.style) for row in _wrapped(text, room)]
        lines, most = text.split("\n"), look.first + look.last
        if len(lines) == 1:
            return [self._paint(row, look.style) for row in wrapped_to(text, room, most)]
        # One more line is no longer than its notice. Where room is short, blank lines get none.
        kept = lines if len(lines) <= most + 1 else list(filter(str.strip, lines)) or [""]
        if len(kept) <= most + 1:
            return rows(kept)
        notice = self._paint(human.more_lines(len(lines) - most), "dim")
        return [*rows(kept[: look.first]), notice, *rows(kept[len(kept) - look.last :])]


def size_of_edit(call: Event, diff: list[str] | None = None) -> str:
    """How many lines a call adds and removes, or "" if it is no edit."""
    added, removed = count_changes(diff or diff_of(tools.requested_changes(call), context=1))
    if "content" in as_object(call.input) and added:  # a whole file, so what it replaced is unknown
        return human.counted(added + removed, "line")
    return f"+{added} −{removed}" if added or removed else ""


def _sample(diff: list[str], most: int) -> list[str]:
    """A short diff as it is. Of a long one, the first lines that it removes and that it adds."""
    if len(diff) <= most + 1:
        return diff
    added, removed = count_changes(diff)
    removed = min(removed, max(most // 2, most - added))
    allowed, shown = {"-": removed, "+": most - removed}, []
    for line in diff:
        if allowed.get(line[0]):
            allowed[line[0]] -= 1
            shown.append(line)
    return shown


def _wrapped(text: str, room: int) -> Iterator[str]:
    for line in safe(text).expandtabs(4).split("\n"):
        yield from wrap(line, room)


def wrapped_to(line: str, room: int, most: int) -> list[str]:
    """One line on at most so many rows, with an ellipsis if it needs more."""
    rows = list(islice(_wrapped(line[: room * (most + 1) * 4], room), most + 1))
    if len(rows) <= most:
        return rows
    # The padding makes the rest too wide in any case, so that it ends in an ellipsis.
    rest = " ".join(rows[most - 1 :]) + " " * room
    return [*rows[: most - 1], fit(rest, room)]


def _cut(line: str, room: int) -> str:
    return fit(safe(line[: room * 8].rstrip()).expandtabs(4), room)
