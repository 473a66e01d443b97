"""Events as a conversation that a person can read."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from claudefs import codec, payloads
from claudefs.model.events import Event
from claudefs.model.live import Process
from claudefs.output import human
from claudefs.output.console import Console
from claudefs.output.printer import View
from claudefs.output.text import fit, safe, safe_line, width, wrap
from claudefs.transcript.remarks import question_of

EVENTS = View(Event, ("timestamp", "session_id", "agent_id", "kind", "tool", "text"))


class _Look(NamedTuple):
    """How one kind of event is drawn. `most_lines` is None for a kind that is never cut short."""

    label: str = ""
    label_style: str = ""
    text_style: str = ""
    most_lines: int | None = None


_LOOKS = {
    "prompt": _Look("you", "bold green", text_style="bold"),
    "reply": _Look("claude", "bold blue"),
    "thinking": _Look("thinks", "dim", text_style="dim italic", most_lines=2),
    "tool_call": _Look(most_lines=2),
    "tool_result": _Look(text_style="dim", most_lines=3),
    "command": _Look("you", "bold green", text_style="green", most_lines=3),
    "command_output": _Look(text_style="dim", most_lines=3),
    "message": _Look("mail", "bold magenta", most_lines=8),
    "notification": _Look("note", "yellow", most_lines=3),
    "interrupt": _Look("stop", "yellow", text_style="yellow", most_lines=1),
    "compaction": _Look("compact", "yellow", text_style="dim", most_lines=2),
    "hook": _Look("hook", "dim", text_style="dim", most_lines=2),
    "error": _Look("error", "bold red", text_style="red", most_lines=4),
    "system": _Look("system", "dim", text_style="dim", most_lines=2),
    "meta": _Look("meta", "dim", text_style="dim", most_lines=1),
}
_LABEL_WIDTH = 7
_MARGIN = len("12:34 ") + _LABEL_WIDTH + 1
_SPEAKER_WIDTH = 15
# From the ids of a session and an agent: a name, an ending that must not be cut off, and a colour.
Speakers = Callable[[str | None, str | None], tuple[str, str, str]]


def label_of(event: Event) -> tuple[str, str]:
    """Return the label that says who or what speaks in an event, and its style."""
    look = _LOOKS[event.kind]
    if event.kind == "reply" and event.agent_id:
        return "agent", "blue"
    if event.subtype == "instructions":
        return "brief", look.label_style
    if event.subtype == "result":
        return "result", "bold red" if event.is_error else "bold"
    return look.label, look.label_style


class Conversation:
    """Draws events one after another.

    `full` cuts nothing short, and `headings` names each session. With `speakers`, each line opens
    with the name of its session or agent.
    """

    def __init__(
        self,
        console: Console,
        *,
        full: bool = False,
        headings: bool = False,
        speakers: Speakers | None = None,
    ) -> None:
        self._console = console
        self._full = full
        self._headings = headings
        self._speakers = speakers
        self._last: Event | None = None
        self._last_call: str | None = None
        self._day = ""
        self._minute = ""

    def draw(self, event: Event) -> Iterator[str]:
        if event.kind in ("thinking", "reply") and not event.text.strip():
            return
        paint = self._console.paint
        yield from self._breaks(event)
        minute = human.local(event.timestamp, "%H:%M") if event.timestamp else ""
        label, label_style = label_of(event)
        clock = minute if label or minute != self._minute else ""
        margin = f"{paint(clock.ljust(5), 'dim')} {paint(label.ljust(_LABEL_WIDTH), label_style)} "
        bar = "│ " if event.agent_id and not self._speakers else ""
        speaker = self._speaker(event.session_id, event.agent_id)
        for line in self._body(event, max(self._room() - len(bar), 10)):
            yield (speaker + margin + paint(bar, "magenta") + line).rstrip()
            margin = " " * _MARGIN
        self._last, self._minute = event, minute
        if event.kind != "hook":
            self._last_call = event.tool_use_id

    def draw_wait(self, process: Process) -> Iterator[str]:
        """Mark that a session has stopped for a person, and say what it asks about."""
        paint = self._console.paint
        clock = human.local(process.status_since, "%H:%M") if process.status_since else ""
        call = " ".join(filter(None, (process.tool, process.tool_call)))
        text = ": ".join(filter(None, (process.waiting_for or "for you", call)))
        text = f"{'waits'.ljust(_LABEL_WIDTH)} {fit(safe_line(text), max(self._room(), 10))}"
        speaker = self._speaker(process.session_id, None)
        yield f"{speaker}{paint(clock.ljust(5), 'dim')} {paint(text, 'bold yellow')}"

    def _speaker(self, session_id: str | None, agent_id: str | None) -> str:
        if not self._speakers:
            return ""
        name, ending, color = self._speakers(session_id, agent_id)
        ending = safe_line(f":{ending}") if ending else ""
        text = fit(safe_line(name), _SPEAKER_WIDTH - width(ending)) + ending
        return self._console.paint(text + " " * (_SPEAKER_WIDTH - width(text)) + " │ ", color)

    def _room(self) -> int:
        """The columns that are left for an event's text."""
        speaker = _SPEAKER_WIDTH + len(" │ ") if self._speakers else 0
        return self._console.width - speaker - _MARGIN

    def _breaks(self, event: Event) -> Iterator[str]:
        """Draw what marks a new turn, day, session or subagent before the event."""
        last, console = self._last, self._console
        day = human.local(event.timestamp, "%a %d %b %Y") if event.timestamp else self._day
        if last is None:
            is_new_session = self._headings
        else:
            is_new_session = last.session_id != event.session_id and not self._speakers
        if last and (is_new_session or day != self._day or event.kind in ("prompt", "command")):
            yield ""
        if is_new_session:
            place = f"{human.short_id(event.session_id)}  {human.path(event.project)}  {day}"
            yield self._rule(place.strip(), "bold yellow")
        elif day != self._day:
            yield self._rule(day, "dim")
        self._day = day
        last_agent = last.agent_id if last else None
        if event.agent_id and event.agent_id != last_agent and not self._speakers:
            name = fit(f"│ subagent {safe_line(event.agent_id)}", console.width - _MARGIN)
            yield " " * _MARGIN + console.paint(name, "magenta")

    def _rule(self, title: str, style: str) -> str:
        text = f"── {fit(safe_line(title), self._console.width - 6)} "
        return self._console.paint(text + "─" * (self._console.width - width(text)), style)

    def _body(self, event: Event, room: int) -> Iterator[str]:
        paint = self._console.paint
        look = _LOOKS[event.kind]
        prefix, prefix_style = self._prefix(event)
        prefix = fit(prefix, room // 2)
        room -= width(prefix)
        text = self._text(event)
        if self._full or look.most_lines is None:
            lines = list(self._wrapped(text, room))
        else:
            lines = self._abridged(text, room, look.most_lines)
        style = "red" if event.is_error else look.text_style
        start = paint(prefix, prefix_style)
        for line in lines:
            yield start + paint(line, style)
            start = " " * width(prefix)

    def _prefix(self, event: Event) -> tuple[str, str]:
        """Return what stands before the first line of the text, and its style."""
        tool = safe_line(event.tool or "tool")
        if event.kind == "tool_call":
            return f"▸ {tool} ", "cyan"
        if event.kind in ("tool_result", "command_output"):
            mark, style = ("✗", "bold red") if event.is_error else ("└", "dim")
            if event.tool is None or event.tool_use_id == self._last_call:
                return f"  {mark} ", style
            return f"  {mark} {tool}: ", style  # its call is not the line above
        if event.kind == "meta":
            return safe_line(f"{event.subtype or 'unknown'} "), "dim"
        if event.from_:
            return f"{safe_line(event.from_)}: ", "magenta"
        return "", ""

    def _text(self, event: Event) -> str:
        if event.kind == "tool_call" and self._full and isinstance(event.input, dict):
            values = {
                name: value if type(value) is str else codec.dumps(value).decode()
                for name, value in event.input.items()
            }
            return "\n".join(f"{name}: {value}" for name, value in values.items())
        if question := question_of(event):
            return f"{question} → {event.text}"
        if event.kind == "message" and not self._full:
            return payloads.readable(event.text)
        if event.kind == "tool_result" and not event.text.strip():
            return "(no output)"
        if event.kind == "tool_call" and event.project:
            if event.project == "/":
                return event.text
            return event.text.replace(f"{event.project}/", "")
        return event.text.strip("\n").rstrip()

    def _wrapped(self, text: str, room: int) -> Iterator[str]:
        for line in safe(text).expandtabs(4).split("\n"):
            yield from wrap(line, room)

    def _abridged(self, text: str, room: int, most: int) -> list[str]:
        """Keep the first `most` lines, each cut to the width. A single line is folded instead."""
        total = text.count("\n") + 1
        if total == 1:
            return self._folded(text, room, most)
        shown = total if total <= most + 1 else most  # one more line is no longer than its notice
        lines = [
            fit(safe(line[: room * 8].rstrip()).expandtabs(4), room)
            for line in text.split("\n", shown)[:shown]
        ]
        if total > shown:
            lines.append(f"… {total - shown:,} more lines")
        return lines

    def _folded(self, line: str, room: int, most: int) -> list[str]:
        folds = list(islice(self._wrapped(line[: room * (most + 1) * 4], room), most + 1))
        if len(folds) <= most:
            return folds
        # The padding makes the rest too wide in any case, so that it ends in an ellipsis.
        rest = " ".join(folds[most - 1 :]) + " " * room
        return [*folds[: most - 1], fit(rest, room)]
