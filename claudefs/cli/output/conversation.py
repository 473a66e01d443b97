"""Events as a conversation that a person can read."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from claudefs.base import human
from claudefs.base.paths import with_relative_paths
from claudefs.base.screen_text import fit, safe_line, width
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.model.events import SCHEDULED, Event

if TYPE_CHECKING:
    from claudefs.cli.output.event_lines import EventLines
    from claudefs.model.live import Process

EVENTS = View(Event, ("timestamp", "session_id", "agent_id", "kind", "tool", "text"))


# The word that says who or what speaks in each kind of event, and its style.
_LABELS = {
    "prompt": ("you", "bold green"),
    "reply": ("claude", "bold blue"),
    "thinking": ("thinks", "dim"),
    "command": ("you", "bold green"),
    "message": ("mail", "bold magenta"),
    "notification": ("note", "yellow"),
    "interrupt": ("stop", "yellow"),
    "compaction": ("compact", "yellow"),
    "hook": ("hook", "dim"),
    "error": ("error", "bold red"),
    "system": ("system", "dim"),
    "meta": ("meta", "dim"),
}
LABEL_WIDTH = 7
_MARGIN = len("12:34 ") + LABEL_WIDTH + 1
SPEAKER_WIDTH = 15
_LONGEST_QUOTE = 200
# From the ids of a session and an agent: a name, an ending that must not be cut off, and a colour.
Speakers = Callable[[str | None, str | None], tuple[str, str, str]]


def label_of(event: Event) -> tuple[str, str]:
    """Return the label that says who or what speaks in an event, and its style."""
    label, style = _LABELS.get(event.kind, ("", ""))
    if event.kind == "reply" and event.agent_id:
        return "agent", "blue"
    if event.subtype == "instructions":
        return "brief", style
    if event.subtype == SCHEDULED:
        return "timer", "green"
    if event.subtype in ("result", "plan"):
        label, style = event.subtype, "bold"
    return label, "bold red" if label and event.is_error else style


def speaker_column(console: Console, name: str, ending: str, color: str) -> str:
    """A speaker's name at a fixed width, in its colour."""
    ending = safe_line(f":{ending}") if ending else ""
    text = fit(safe_line(name), SPEAKER_WIDTH - width(ending)) + ending
    return console.paint(text + " " * (SPEAKER_WIDTH - width(text)) + " │ ", color)


class Conversation:
    """Draws events one after another.

    `full` cuts nothing short, and `headings` names each session. With `speakers`, each line opens
    with the name of its session or agent. `is_rewound` tells which events a rewind has abandoned.
    """

    def __init__(
        self,
        console: Console,
        *,
        full: bool = False,
        headings: bool = False,
        speakers: Speakers | None = None,
        is_rewound: Callable[[Event], bool] = lambda _: False,
    ) -> None:
        self._console = console
        self._full = full
        self._headings = headings
        self._speakers = speakers
        self.is_rewound, self._was_rewound = is_rewound, False
        self._prompts: dict[str, tuple[str | None, str]] = {}  # the uuid and the text, by parent
        self._last: Event | None = None
        self._day = ""
        self._minute = ""

    @cached_property
    def _lines(self) -> "EventLines":
        from claudefs.cli.output.event_lines import EventLines  # a pipe does not need it

        return EventLines(self._console, full=self._full)

    def draw(self, event: Event) -> Iterator[str]:
        paint = self._console.paint
        yield from self._breaks(event)
        minute = human.local(event.timestamp, "%H:%M") if event.timestamp else ""
        label, label_style = label_of(event)
        clock = minute if label or minute != self._minute else ""
        margin = f"{paint(clock.ljust(5), 'dim')} {paint(label.ljust(LABEL_WIDTH), label_style)} "
        bar = "┊ " * self._was_rewound + "│ " * bool(event.agent_id and not self._speakers)
        speaker = self._speaker(event.session_id, event.agent_id)
        for line in self._lines.of(event, max(self._room() - len(bar), 10)):
            yield (speaker + margin + paint(bar, "magenta") + line).rstrip()
            margin = " " * _MARGIN
        self._last, self._minute = event, minute

    def draw_wait(self, process: "Process") -> Iterator[str]:
        """Mark that a session has stopped for a person, and say what it asks about."""
        paint = self._console.paint
        clock = human.local(process.status_since, "%H:%M") if process.status_since else ""
        call = with_relative_paths(process.tool_call or "", process.cwd)
        text = human.doing(process.waiting_for or "for you", process.tool, call)
        text = f"{'waits'.ljust(LABEL_WIDTH)} {fit(safe_line(text), max(self._room(), 10))}"
        speaker = self._speaker(process.session_id, None)
        yield f"{speaker}{paint(clock.ljust(5), 'dim')} {paint(text, 'bold yellow')}"

    def _speaker(self, session_id: str | None, agent_id: str | None) -> str:
        if not self._speakers:
            return ""
        return speaker_column(self._console, *self._speakers(session_id, agent_id))

    def _room(self) -> int:
        """The columns that are left for an event's text."""
        speaker = SPEAKER_WIDTH + len(" │ ") if self._speakers else 0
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
            self._prompts.clear()  # a fork goes on from its original's records
            place = f"{human.short_id(event.session_id)}  {human.path(event.project)}  {day}"
            yield self._rule(place.strip(), "bold yellow")
        elif day != self._day:
            yield self._rule(day, "dim")
        self._day = day
        yield from self._rewind(event)
        last_agent = last.agent_id if last else None
        if event.agent_id and event.agent_id != last_agent and not self._speakers:
            name = fit(f"│ subagent {safe_line(event.agent_id)}", console.width - _MARGIN)
            yield " " * _MARGIN + console.paint(name, "magenta")

    def _rewind(self, event: Event) -> Iterator[str]:
        """Mark where abandoned events begin, or else a rewind past a prompt that was drawn live."""
        is_rewound, said = self.is_rewound(event), None
        if is_rewound and not self._was_rewound:
            said = "┊ rewound: Claude no longer knows of this"
        elif event.kind == "prompt" and event.parent_uuid and not (is_rewound or event.subtype):
            uuid, text = self._prompts.get(event.parent_uuid, (event.uuid, ""))
            self._prompts[event.parent_uuid] = event.uuid, event.text[:_LONGEST_QUOTE]
            said = f"rewound to before: {safe_line(text)}" if uuid != event.uuid else None
        self._was_rewound = is_rewound
        if said:
            text = self._console.paint(fit(said, max(self._room(), 10)), "magenta")
            yield self._speaker(event.session_id, event.agent_id) + " " * _MARGIN + text

    def _rule(self, title: str, style: str) -> str:
        text = f"── {fit(safe_line(title), self._console.width - 6)} "
        return self._console.paint(text + "─" * (self._console.width - width(text)), style)
