"""Events as a conversation that a person can read."""

from collections.abc import Iterator
from itertools import islice

from claudefs import codec, payloads
from claudefs.model.events import Event
from claudefs.output import human
from claudefs.output.console import Console
from claudefs.output.printer import View
from claudefs.output.text import fit, safe, safe_line, width, wrap

EVENTS = View(Event, ("timestamp", "session_id", "agent_id", "kind", "tool", "text"))

# For each kind: its label, the label's style, the text's style, and how many lines show.
_ALL = 0
_LOOKS = {
    "prompt": ("you", "bold green", "bold", _ALL),
    "reply": ("claude", "bold blue", "", _ALL),
    "thinking": ("thinks", "dim", "dim italic", 2),
    "tool_call": ("", "", "", 2),
    "tool_result": ("", "", "dim", 3),
    "command": ("you", "bold green", "green", 3),
    "command_output": ("", "", "dim", 3),
    "message": ("mail", "bold magenta", "", 8),
    "notification": ("note", "yellow", "", 3),
    "interrupt": ("stop", "yellow", "yellow", 1),
    "compaction": ("compact", "yellow", "dim", 2),
    "hook": ("hook", "dim", "dim", 2),
    "error": ("error", "bold red", "red", 4),
    "system": ("system", "dim", "dim", 2),
    "meta": ("meta", "dim", "dim", 1),
}
_LABEL = 7
_MARGIN = len("12:34 ") + _LABEL + 1


def label_of(event: Event) -> tuple[str, str]:
    """Who or what speaks in an event, and in which style."""
    label, style = _LOOKS[event.kind][:2]
    if event.kind == "reply" and event.agent_id:
        return "agent", "blue"
    if event.subtype == "instructions":
        return "brief", style
    return label, style


class Conversation:
    def __init__(self, console: Console, *, full: bool = False, headings: bool = False) -> None:
        self._console, self._full, self._headings = console, full, headings
        self._last: Event | None = None
        self._last_call: str | None = None
        self._day = self._minute = ""

    def draw(self, event: Event) -> Iterator[str]:
        if event.kind in ("thinking", "reply") and not event.text.strip():
            return
        paint = self._console.paint
        yield from self._breaks(event)
        minute = human.local(event.timestamp, "%H:%M") if event.timestamp else ""
        label, label_style = label_of(event)
        clock = minute if label or minute != self._minute else ""
        margin = f"{paint(clock.ljust(5), 'dim')} {paint(label.ljust(_LABEL), label_style)} "
        bar = "│ " if event.agent_id else ""
        for line in self._body(event, max(self._console.width - _MARGIN - len(bar), 10)):
            yield (margin + paint(bar, "magenta") + line).rstrip()
            margin = " " * _MARGIN
        self._last, self._minute = event, minute
        if event.kind != "hook":
            self._last_call = event.tool_use_id

    def _breaks(self, event: Event) -> Iterator[str]:
        last, console = self._last, self._console
        day = human.local(event.timestamp, "%a %d %b %Y") if event.timestamp else self._day
        is_other = self._headings and (last is None or last.session_id != event.session_id)
        if last and (is_other or day != self._day or event.kind in ("prompt", "command")):
            yield ""
        if is_other:
            place = f"{human.short_id(event.session_id)}  {human.path(event.project)}  {day}"
            yield self._rule(place.strip(), "bold yellow")
        elif day != self._day:
            yield self._rule(day, "dim")
        self._day = day
        if event.agent_id and event.agent_id != (last and last.agent_id):
            name = fit(f"│ subagent {safe_line(event.agent_id)}", console.width - _MARGIN)
            yield " " * _MARGIN + console.paint(name, "magenta")

    def _rule(self, title: str, style: str) -> str:
        text = f"── {fit(safe_line(title), self._console.width - 6)} "
        return self._console.paint(text + "─" * (self._console.width - width(text)), style)

    def _body(self, event: Event, room: int) -> Iterator[str]:
        paint = self._console.paint
        style, most = _LOOKS[event.kind][2:]
        lead, lead_style = self._lead(event)
        lead = fit(lead, room // 2)
        style = "red" if event.is_error else style
        text = self._text(event)
        if self._full or most == _ALL:
            lines = list(self._wrapped(text, room - width(lead)))
        else:
            lines = self._abridged(text, room - width(lead), most)
        for number, line in enumerate(lines):
            yield (" " * width(lead) if number else paint(lead, lead_style)) + paint(line, style)

    def _lead(self, event: Event) -> tuple[str, str]:
        tool = safe_line(event.tool or "tool")
        if event.kind == "tool_call":
            return f"▸ {tool} ", "cyan"
        if event.kind in ("tool_result", "command_output"):
            follows = event.tool is None or event.tool_use_id == self._last_call
            mark, style = ("✗", "bold red") if event.is_error else ("└", "dim")
            return f"  {mark} {'' if follows else f'{tool}: '}", style
        if event.kind == "meta":
            return safe_line(f"{event.subtype or 'unknown'} "), "dim"
        return (f"{safe_line(event.from_)}: " if event.from_ else ""), "magenta"

    def _text(self, event: Event) -> str:
        if event.kind == "tool_call" and self._full and isinstance(event.input, dict):
            values = {
                name: value if type(value) is str else codec.dumps(value).decode()
                for name, value in event.input.items()
            }
            return "\n".join(f"{name}: {value}" for name, value in values.items())
        if event.kind == "message" and not self._full:
            return payloads.readable(event.text)
        if event.kind == "tool_result" and not event.text.strip():
            return "(no output)"
        if event.kind == "tool_call" and event.project:
            return (
                event.text.replace(f"{event.project}/", "")
                if len(event.project) > 1
                else event.text
            )
        return event.text.strip("\n").rstrip()

    def _wrapped(self, text: str, room: int) -> Iterator[str]:
        for line in safe(text).expandtabs(4).split("\n"):
            yield from wrap(line, room)

    def _abridged(self, text: str, room: int, most: int) -> list[str]:
        """The first lines, cut to the width; of a single long line, its first few folds."""
        total = text.count("\n") + 1
        if total == 1:
            folds = list(islice(self._wrapped(text[: room * (most + 1) * 4], room), most + 1))
            if len(folds) > most:
                folds[most - 1 :] = [fit(" ".join(folds[most - 1 :]) + " " * room, room)]
            return folds
        shown = total if total <= most + 1 else most
        lines = [
            fit(safe(n[: room * 8].rstrip()).expandtabs(4), room)
            for n in text.split("\n", shown)[:shown]
        ]
        return lines + ([f"… {total - shown:,} more lines"] if total > shown else [])
