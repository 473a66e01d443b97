"""Search results on a terminal: the matching lines, under a heading for each session."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from claudefs.base import human
from claudefs.base.codec import Json, as_object, as_text
from claudefs.base.paths import with_relative_paths
from claudefs.base.screen_text import fit, safe, safe_line, width
from claudefs.cli.output.console import Console
from claudefs.cli.output.conversation import label_of
from claudefs.model.events import Event
from claudefs.searching.query import Query
from claudefs.transcript.filters import searched_texts
from claudefs.transcript.tools import EDITING_TOOLS

_Spans = list[tuple[int, int]]  # where each match starts and ends within a line
_MOST_LINES = 3
_UNLIMITED = 10**9
_LABEL_WIDTH = 8
_MARGIN = len("Dec 25 12:34 ") + _LABEL_WIDTH + 1


class Excerpts:
    """Draws events that a search found. `title_of` gives the title of the session being drawn."""

    def __init__(
        self, console: Console, query: Query, title_of: Callable[[], str], *, full: bool
    ) -> None:
        self._console, self._query, self._title_of, self._full = console, query, title_of, full
        self._last: Event | None = None

    def draw(self, event: Event) -> Iterator[str]:
        paint = self._console.paint
        if self._last is None or event.session_id != self._last.session_id:
            if self._last:
                yield ""
            yield self._heading(event)
        self._last = event
        label, style = label_of(event)
        if event.kind in ("tool_call", "tool_result", "command_output"):
            label = safe_line(event.tool or "output")
            style = "cyan" if event.input else "dim"
        clock = human.day_and_time(event.timestamp)
        label = fit(label, _LABEL_WIDTH)
        padding = " " * (_LABEL_WIDTH - width(label))
        margin = f"{paint(clock.ljust(12), 'dim')} {paint(label, style)}{padding} "
        room = max(self._console.width - _MARGIN, 20)
        for line in (*self._file(event, room), *self._lines(event, room)):
            yield margin + line
            margin = " " * _MARGIN

    def draw_count(self, row: Json) -> Iterator[str]:
        """A session that `grep -l` or `grep -c` found, with its title."""
        paint, name = self._console.paint, safe_line(human.short_id(row["session_id"]))
        count = f"  {row['count']:>5,}" if "count" in row else ""
        title = safe_line(self._title_of())
        if not self._full:
            title = fit(title, max(self._console.width - width(f"{name}{count}  "), 20))
        yield f"{paint(name, 'yellow')}{count}  {title}"

    def _heading(self, event: Event) -> str:
        paint, name = self._console.paint, safe_line(human.short_id(event.session_id))
        room = self._console.width - width(name) - 4
        place = fit(safe_line(human.path(event.project)), room // 2, keep_end=True)
        title = fit(safe_line(self._title_of()), room - width(place))
        return f"{paint(name, 'yellow')}  {paint(place, 'blue')}  {paint(title, 'bold')}"

    def _file(self, event: Event, room: int) -> list[str]:
        """The file that a call changes, unless its name is among the matching lines."""
        path = as_text(as_object(event.input).get("file_path"))
        is_edit = event.kind == "tool_call" and event.tool in EDITING_TOOLS
        if not (is_edit and path and self._query.matches(event)) or any(self._matching(path)):
            return []
        name = safe_line(with_relative_paths(path, event.project))
        return [self._console.paint(name if self._full else fit(name, room, keep_end=True), "blue")]

    def _lines(self, event: Event, room: int) -> list[str]:
        found = (line for text in searched_texts(event) for line in self._matching(text))
        lines = list(islice(found, None if self._full else _MOST_LINES))
        if not lines:  # the event is only context for a match
            text = safe_line(with_relative_paths(event.text[: room * 8], event.project))
            return [self._console.paint(fit(text, room), "dim")]
        if self._full:
            room = _UNLIMITED
        shown = [self._highlighted(line, spans, room, event.project) for line, spans in lines]
        if more := sum(1 for _ in found):
            shown.append(self._console.paint(human.more_lines(more), "dim"))
        return shown

    def _matching(self, text: str) -> Iterator[tuple[str, _Spans]]:
        """Yield each line in which a match starts, with the matches' places in it."""
        start, end = 0, -1  # of the current line
        spans: _Spans = []
        for match in self._query.finditer(text):
            if match.start() > end:
                if spans:
                    yield text[start:end], spans
                spans = []
                start = text.rfind("\n", 0, match.start()) + 1
                end = text.find("\n", match.start())
                if end < 0:
                    end = len(text)
            spans.append((match.start() - start, min(match.end(), end) - start))
        if spans:
            yield text[start:end], spans

    def _highlighted(self, line: str, spans: _Spans, room: int, project: str | None) -> str:
        """Cut a line to the part around its first match, and colour the matches."""

        def clean(text: str) -> str:
            return re.sub(r"\s+", " ", safe(text[: room * 8]))

        def around(text: str) -> str:
            # The x stands in for the match, so that a path that runs into it is shortened too.
            return clean(with_relative_paths(text[: room * 8] + "x", project)[:-1])

        position, _ = spans[0]
        # What precedes the first match gets a third of the room, or all that the rest leaves.
        room_before = max(room // 3, room - (len(line) - position), 1)
        before = around(line[max(position - room * 2, 0) : position]).lstrip()
        parts = [(fit(before, room_before, keep_end=True), "")]
        for start, end in spans[:room]:
            parts.append((around(line[position:start]), ""))
            parts.append((clean(line[start:end]), "bold red"))
            position = end
        after = with_relative_paths(line[position : position + room * 8], project)
        parts.append((clean(after), ""))
        shown = ""
        for text, style in parts:
            if room <= 0:
                break
            shown += self._console.paint(fit(text, room), style)
            room -= width(text)
        return shown
