"""Events as a conversation that a person can read."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from claudefs.base import human
from claudefs.base.screen_text import fit, safe_line, width
from claudefs.base.text import one_line
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.model import to_json
from claudefs.model.events import SCHEDULED, Event

if TYPE_CHECKING:
    from claudefs.cli.output.event_lines import EventLines
    from claudefs.cli.output.news import TeamNews
    from claudefs.live.labels import Label, Labels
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
_LABEL_WIDTH = 7
_MARGIN = len("12:34 ") + _LABEL_WIDTH + 1
_USUAL_NAME, _LONGEST_NAME = len("team-lead"), 15
_BAR = " │ "
_LONGEST_QUOTE = 200


def label_of(event: Event, *, is_named: bool = False) -> tuple[str, str]:
    """Return the label that says who or what speaks in an event, and its style.

    Where the agent `is_named`, its replies need none, and any other leads into the text.
    """
    if is_named:
        label, style = label_of(event)
        return f"{label}:" if label and event.kind != "reply" else "", style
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


class SpeakerColumn:
    """The column of speakers' names, which is as wide as the longest so far needs."""

    def __init__(self, console: Console) -> None:
        self._paint = console.paint
        self.width = _USUAL_NAME + len(_BAR)

    def of(self, speaker: "Label") -> str:
        ending = safe_line(f":{speaker.suffix}") if speaker.suffix else ""
        text = fit(safe_line(speaker.name), _LONGEST_NAME - width(ending)) + ending
        self.width = max(self.width, width(text + _BAR))
        return self._paint(text + _BAR.rjust(self.width - width(text)), speaker.color)


class Conversation:
    """Draws events one after another.

    `full` cuts nothing short, and `headings` names each session. With `labels`, each line has the
    name of its session or agent, and with `news` a team's tasks and mail are told only once.
    `is_rewound` tells which events a rewind has abandoned.
    """

    def __init__(
        self,
        console: Console,
        *,
        full: bool = False,
        headings: bool = False,
        labels: "Labels | None" = None,
        news: "TeamNews | None" = None,
        is_rewound: Callable[[Event], bool] = lambda _: False,
    ) -> None:
        self._console, self._full, self._headings = console, full, headings
        self._labels, self._news, self._column = labels, news, SpeakerColumn(console)
        self.is_rewound, self._was_rewound = is_rewound, False
        self._prompts: dict[str, tuple[str | None, str]] = {}  # the uuid and the text, by parent
        # If it is set, it gives the title and the prompt with which each session's events open.
        self.subject_of: Callable[[Event], tuple[str, str]] | None = None
        self._last: Event | None = None
        self._day = ""
        self._minute = ""

    @cached_property
    def _lines(self) -> "EventLines":
        from claudefs.cli.output.event_lines import EventLines  # a pipe does not need it

        return EventLines(self._console, full=self._full)

    def draw(self, event: Event) -> Iterator[str]:
        yield from self._breaks(event)
        self._last, time = event, event.timestamp
        news = self._news.of_event(event) if self._news else None
        for speaker, label, style, text, ending in news or ():
            lines = partial(self._lines.of_news, label, style, f"{text} {ending}".strip())
            yield from self._rows(time, speaker, "", "", lines)
        if news is None:
            agent = self._labels.of(event.session_id, event.agent_id) if self._labels else None
            bar = "┊ " * self._was_rewound + "│ " * bool(event.agent_id and not agent)
            label, style = label_of(event, is_named=bool(agent))
            yield from self._rows(time, agent, label, style, partial(self._lines.of, event), bar)

    def draw_wait(self, process: "Process") -> Iterator[str]:
        """Mark that an agent has stopped for a person, and say what it asks about."""
        from claudefs.cli.output.agents import doing  # a pipe does not need it

        agent = self._labels.beside(process.session_id, process.agent) if self._labels else None
        text = safe_line(doing(to_json(process) | ({"agent": None} if agent else {})) or "for you")

        def lines(room: int) -> list[str]:
            return [self._console.paint(fit(text, room), "bold yellow")]

        label = "waits:" if agent else "waits"
        return self._rows(process.status_since, agent, label, "bold yellow", lines)

    def _rows(
        self,
        timestamp: str | None,
        speaker: "Label | None",
        label: str,
        style: str,
        lines: Callable[[int], list[str]],
        bar: str = "",
    ) -> Iterator[str]:
        """Put the margin before some lines, which are made for the room that it leaves."""
        paint = self._console.paint
        minute = human.local(timestamp, "%H:%M") if timestamp else ""
        clock = minute if label or minute != self._minute else ""
        self._minute = minute
        name = self._column.of(speaker) if speaker else ""
        label = f"{label} ".lstrip() if speaker else label.ljust(_LABEL_WIDTH + 1)
        used = len("12:34 ") + (self._column.width if speaker else 0) + len(label) + len(bar)
        for line in lines(max(self._console.width - used, 10)):
            margin = f"{paint(clock.ljust(5), 'dim')} {name}{paint(label, style)}"
            yield (margin + paint(bar, "magenta") + line).rstrip()
            clock, label, style = "", " " * len(label), ""

    def _breaks(self, event: Event) -> Iterator[str]:
        """Draw what marks a new turn, day, session or subagent before the event."""
        last, console = self._last, self._console
        day = human.local(event.timestamp, "%a %d %b %Y") if event.timestamp else self._day
        if last is None:
            is_new_session = self._headings or bool(self.subject_of)
        else:
            is_new_session = last.session_id != event.session_id and not self._labels
        if last and (is_new_session or day != self._day or event.kind in ("prompt", "command")):
            yield ""
        if is_new_session:
            self._prompts.clear()  # a fork goes on from its original's records
        if is_new_session and self.subject_of:
            yield self._subject(event, *self.subject_of(event))
            yield from [self._rule(day, "dim")] if day else []
        elif is_new_session:
            place = f"{human.short_id(event.session_id)}  {human.path(event.project)}  {day}"
            yield self._rule(place.strip(), "bold yellow")
        elif day != self._day:
            yield self._rule(day, "dim")
        self._day = day
        yield from self._rewind(event)
        last_agent = last.agent_id if last else None
        if event.agent_id and event.agent_id != last_agent and not self._labels:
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
            agent = self._labels.of(event.session_id, event.agent_id) if self._labels else None
            paint = self._console.paint
            yield from self._rows(
                None, agent, "", "", lambda room: [paint(fit(said, room), "magenta")]
            )

    def _subject(self, event: Event, title: str, prompt: str) -> str:
        room, paint = self._console.width, self._console.paint
        name = safe_line(human.short_id(event.session_id))
        prompt = safe_line(one_line(prompt, room))
        if prompt and prompt.startswith(title.rstrip("…")[: room // 2]):
            title = ""
        title = fit(safe_line(title), room // 3 if prompt else room - width(name) - 2)
        head = f"{name}  {title}".rstrip()
        rest = fit(f"  answering: {prompt}", max(room - width(head), 1)) if prompt else ""
        return paint(head, "bold yellow") + rest

    def _rule(self, title: str, style: str) -> str:
        text = f"── {fit(safe_line(title), self._console.width - 6)} "
        return self._console.paint(text + "─" * (self._console.width - width(text)), style)
