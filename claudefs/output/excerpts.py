"""Search results on a terminal: the matching lines, under a heading for each session."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from claudefs.model.events import Event
from claudefs.output import human
from claudefs.output.console import Console
from claudefs.output.conversation import label_of
from claudefs.output.text import fit, safe, safe_line, width
from claudefs.transcript.filters import searched_texts

_MOST_LINES = 3
_LABEL = 8
_MARGIN = len("Dec 25 12:34 ") + _LABEL + 1


class Excerpts:
    def __init__(
        self, console: Console, pattern: re.Pattern[str], title_of: Callable[[], str], *, full: bool
    ) -> None:
        self._console, self._pattern, self._title_of, self._full = console, pattern, title_of, full
        self._session: str | None = ""

    def draw(self, event: Event) -> Iterator[str]:
        paint = self._console.paint
        if event.session_id != self._session:
            yield from [""] * (self._session != "")
            self._session = event.session_id
            yield self._heading(event)
        label, style = label_of(event)
        if event.kind in ("tool_call", "tool_result", "command_output"):
            label, style = safe_line(event.tool or "output"), "cyan" if event.input else "dim"
        clock = human.local(event.timestamp, "%b %d %H:%M") if event.timestamp else ""
        label = fit(label, _LABEL)
        margin = (
            f"{paint(clock.ljust(12), 'dim')} {paint(label, style)}{' ' * (_LABEL - width(label))} "
        )
        for line in self._lines(event, max(self._console.width - _MARGIN, 20)):
            yield margin + line
            margin = " " * _MARGIN

    def _heading(self, event: Event) -> str:
        paint, name = self._console.paint, safe_line(human.short_id(event.session_id))
        room = self._console.width - width(name) - 4
        place = fit(safe_line(human.path(event.project)), room // 2, keep_end=True)
        title = fit(safe_line(self._title_of()), room - width(place))
        return f"{paint(name, 'yellow')}  {paint(place, 'blue')}  {paint(title, 'bold')}"

    def _lines(self, event: Event, room: int) -> list[str]:
        found = (line for text in searched_texts(event) for line in self._matching(text))
        lines = list(islice(found, None if self._full else _MOST_LINES))
        if not lines:  # it is context
            return [self._console.paint(fit(safe_line(event.text[: room * 8]), room), "dim")]
        more = sum(1 for _ in found)
        shown = [
            self._highlighted(line, spans, 10**9 if self._full else room) for line, spans in lines
        ]
        return shown + [self._console.paint(f"… {human.counted(more, 'more line')}", "dim")] * bool(
            more
        )

    def _matching(self, text: str) -> Iterator[tuple[str, list[tuple[int, int]]]]:
        """Each line in which a match starts, with the matches' places in it."""
        start, end, spans = 0, -1, list[tuple[int, int]]()
        for match in self._pattern.finditer(text):
            if match.start() > end:
                if spans:
                    yield text[start:end], spans
                start, end = text.rfind("\n", 0, match.start()) + 1, text.find("\n", match.start())
                end, spans = len(text) if end < 0 else end, []
            spans.append((match.start() - start, min(match.end(), end) - start))
        if spans:
            yield text[start:end], spans

    def _highlighted(self, line: str, spans: list[tuple[int, int]], room: int) -> str:
        def clean(text: str) -> str:
            return re.sub(r"\s+", " ", safe(text[: room * 8]))

        first, last = spans[0]
        lead = clean(line[max(first - room * 2, 0) : first]).lstrip()
        lead = fit(lead, max(room // 3, room - (len(line) - first), 1), keep_end=True)
        parts, last = [(lead, "")], first
        for start, end in spans[:room]:
            parts += [(clean(line[last:start]), ""), (clean(line[start:end]), "bold red")]
            last = end
        shown = ""
        for text, style in [*parts, (clean(line[last:]), "")]:
            shown += self._console.paint(fit(text, room) if room > 0 else "", style)
            room -= width(text)
        return shown
