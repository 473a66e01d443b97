"""The card of `sessions show`, which fits one screen."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from math import ceil
from typing import NamedTuple

from claudefs.base import human
from claudefs.base.screen_text import fit, safe_line, width, wrap
from claudefs.base.text import without_colour
from claudefs.cli.output.console import Console
from claudefs.cli.output.event_lines import EventLines, wrapped_to
from claudefs.model.sessions import SessionDetails, Subagent
from claudefs.transcript.tools import relative_path

_HEIGHT = 23  # with the shell's next prompt, the 24 lines of a small terminal
_INDENT = len("Subagents  ")
_NARROWEST = 20
_DOT = " · "
_TO_EARLIER = {"branch": "a branch of", "fork": "a fork of", "continuation": "continues"}
_TO_LATER = {"branch": "branched into", "fork": "forked into", "continuation": "continued by"}
_Piece = tuple[str, str]  # a text, and its style


class _Section(NamedTuple):
    """A label, and a function that draws what follows it in at most so many lines."""

    label: str
    draw: Callable[[int], list[str]]
    most: int = 1
    is_minor: bool = False  # it grows only where the others leave room


class SessionCard:
    """Draws a session's details. Unless the card is `full`, long parts share the screen."""

    def __init__(self, console: Console, session: SessionDetails, *, full: bool = False) -> None:
        self._console, self._session, self._full = console, session, full
        self._paint = console.paint
        self._room = max(console.width - _INDENT, _NARROWEST)

    def lines(self) -> Iterator[str]:
        title, room = safe_line(self._session.title), self._console.width
        titles = wrap(title, room) if self._full else [fit(title, room)]
        yield from (self._paint(line, "bold") for line in titles)
        sections = [section for section in self._sections() if section.draw(1)]
        for section, height in zip(sections, self._heights(sections), strict=True):
            label = self._paint(section.label.ljust(_INDENT), "dim")
            for line in section.draw(height):
                yield label + line
                label = " " * _INDENT

    def _heights(self, sections: list[_Section]) -> list[int]:
        """Give each section one line, and then share out the rest of the screen evenly."""
        if self._full:
            return [1 << 30] * len(sections)
        rows = sum(ceil((_INDENT + width(line)) / self._console.width) for line in self._resume())
        extra = max(rows - 1, 0)
        heights, left = [1] * len(sections), _HEIGHT - 1 - len(sections) - extra
        turns = [
            (section.is_minor, height, number)
            for number, section in enumerate(sections)
            for height in range(2, len(section.draw(section.most)) + 1)
        ]
        for _, height, number in sorted(turns)[: max(left, 0)]:
            heights[number] = height
        return heights

    def _sections(self) -> list[_Section]:
        session = self._session
        prompt = "" if session.first_prompt == session.title else session.first_prompt
        tools = [f"{tool}×{count:,}" for tool, count in session.tools.items()]
        commits = [sha if self._full else sha[:7] for sha in session.commits]
        tasks = [f"{human.icon(task.status)} {task.content}" for task in session.open_tasks]
        resume = [self._paint(line, "cyan") for line in self._resume()]
        return [
            self._facts("Session", _identity(session)),
            self._facts("Project", [(human.path(session.project) or session.folder, "blue")]),
            self._facts("Branch", [(session.branch or "", "green")]),
            self._facts("Time", _times(session)),
            self._facts("Model", _model(session)),
            self._facts("Cost", _cost(session)),
            _Section("Tools", partial(self._with_commas, tools, ""), 2, is_minor=True),
            _Section("Plans", partial(self._one_a_line, _plans(session)), 3, is_minor=True),
            _Section("Prompt", partial(self._paragraph, prompt or ""), 2, is_minor=True),
            _Section("Changed", self._changes, 6),
            _Section("Commits", partial(self._with_commas, commits, "yellow"), 2, is_minor=True),
            _Section("PRs", partial(self._with_commas, session.pull_requests, "cyan"), 3),
            _Section("To do", partial(self._one_a_line, tasks), 5),
            _Section("Failed", self._failures, 6),
            _Section("Subagents", self._subagents, 8),
            _Section("Reply", self._reply, 6),
            _Section("Recap", partial(self._paragraph, session.recap or ""), 4),
            self._facts("Run", _run(session)),
            self._facts("Related", _relatives(session)),
            self._facts("File", _file(session, None if self._full else self._room)),
            _Section("Resume", lambda _: resume),
        ]

    def _resume(self) -> list[str]:
        """Split the resume command only where a shell continues on the next line."""
        command = safe_line(self._session.resume or "")
        before, program, rest = command.rpartition(" claude ")
        # cmd, whose line starts with `pushd`, would run the second half by itself.
        reads_on = before.startswith("cd ") and before.endswith(("&&", "{"))
        if reads_on and width(command) > self._room:
            return [before, program.lstrip() + rest]
        return [command] if command else []

    def _facts(self, label: str, pieces: list[_Piece]) -> _Section:
        return _Section(label, partial(self._with_dots, pieces))

    def _with_dots(self, pieces: list[_Piece], height: int) -> list[str]:
        """Join facts with dots, and drop those that do not fit."""
        lines: list[list[str]] = []
        left = 0
        for text, style in pieces:
            if not (text := safe_line(text)):
                continue
            if width(_DOT + text) > left:
                if len(lines) == height:
                    continue
                lines.append([])
                left = self._room + len(_DOT)
            lines[-1].append(self._paint(self._cut(text, self._room), style))
            left -= width(_DOT + text)
        return [self._paint(_DOT, "dim").join(line) for line in lines]

    def _with_commas(self, items: list[str], style: str, height: int) -> list[str]:
        """Join names with commas, and count those that do not fit."""
        lines: list[str] = []
        for number, item in enumerate(map(safe_line, items)):
            is_last_line = len(lines) >= height
            after = len(items) - number - 1
            spare = len(f" and {after:,} more") if after and is_last_line else 1
            if lines and width(f"{lines[-1]}, {item}") + spare <= self._room:
                lines[-1] += f", {item}"
            elif not is_last_line:
                spare = len(f" and {after:,} more") if after and len(lines) + 1 == height else 0
                lines.append(self._cut(item, self._room - spare, keep_end=True))
            else:
                painted = [self._paint(line, style) for line in lines]
                painted[-1] += self._paint(f" and {after + 1:,} more", "dim")
                return painted
        return [self._paint(line, style) for line in lines]

    def _one_a_line(self, items: list[str], height: int) -> list[str]:
        """Draw one item a line, and count those that do not fit."""
        lines = [self._cut(safe_line(item), self._room) for item in items[:height]]
        if rest := len(items) - len(lines):
            more = f" and {rest:,} more"
            lines[-1] = self._cut(lines[-1], self._room - len(more))
            lines[-1] += self._paint(more, "dim")
        return lines

    def _paragraph(self, text: str, height: int) -> list[str]:
        return wrapped_to(text, self._room, min(height, len(text))) if text else []

    def _reply(self, height: int) -> list[str]:
        lines = self._reply_lines
        return lines if len(lines) <= height else [*lines[: height - 1], lines[height - 1] + " …"]

    @cached_property
    def _reply_lines(self) -> list[str]:
        """The reply as `cat` shows it. Blank lines are kept only where there is room for all."""
        if not (text := (self._session.last_reply or "").strip()):
            return []
        render = EventLines(self._console, full=True).of_reply
        if self._full:
            return render(text, self._room)
        lines = render(text[: _HEIGHT * self._room * 4], self._room - len(" …"))
        return [line for line in lines if without_colour(line).strip()]

    def _changes(self, height: int) -> list[str]:
        session, paint = self._session, self._paint
        if not session.files_changed:
            return []
        added = paint(f"+{session.lines_added:,}", "green")
        removed = paint(f"−{session.lines_removed:,}", "red")
        tally = f"{added} {removed} in {human.counted(len(session.files_changed), 'file')}"
        paths = [human.path(relative_path(path, session.project)) for path in session.files_changed]
        paths.sort(key=lambda path: path.startswith(("/", "~")))  # the project's own come first
        return [tally, *(self._with_commas(paths, "blue", height - 1) if height > 1 else [])]

    def _failures(self, height: int) -> list[str]:
        """Draw the number of failures, and then the commands that failed last."""
        session, paint = self._session, self._paint
        if not session.errors:
            return []
        failed = session.failed_commands
        counts = [human.counted(len(failed), "command")] if failed else []
        if others := session.errors - len(failed):
            counts.append(human.counted(others, "other error" if failed else "error"))
        times = Counter(reversed(failed))
        latest = list(times)[: height - 1]
        which = "; the last:" if 0 < len(latest) < len(times) else ""
        lines = [self._cut(", and ".join(counts) + which, self._room)]
        for command in reversed(latest):
            again = f" ×{times[command]:,}" if times[command] > 1 else ""
            text = self._cut(safe_line(command), self._room - len(f"✗ {again}"))
            lines.append(f"{paint('✗', 'red')} {text}{paint(again, 'dim')}")
        return lines

    def _subagents(self, height: int) -> list[str]:
        agents, paint = self._session.agents + self._session.lost_agents, self._paint
        shown = agents if len(agents) <= height else agents[: height - 1]
        ids = [safe_line(agent.id) for agent in shown]
        short = [name[:8] for name in ids]
        if not self._full and len({agent.id[:8] for agent in agents}) == len(agents):
            ids = short
        roles = [self._cut(safe_line(_role(agent)), self._room // 4) for agent in shown]
        ids, roles = _padded([self._cut(name, self._room // 3) for name in ids]), _padded(roles)
        lines = []
        for agent, name, role in zip(shown, ids, roles, strict=True):
            purpose = self._cut(safe_line(agent.description or ""), self._room - width(name + role))
            lines.append((paint(name, "yellow") + paint(role, "magenta") + purpose).rstrip())
        if rest := len(agents) - len(shown):
            more = f"and {rest:,} more" if shown else f"{rest:,}"
            lines.append(paint(fit(f"{more}; --full shows all", self._room), "dim"))
        return lines

    def _cut(self, text: str, room: int, *, keep_end: bool = False) -> str:
        return text if self._full else fit(text, max(room, 2), keep_end=keep_end)


def _identity(session: SessionDetails) -> list[_Piece]:
    states = {"copy": session.copy_of, "gone": session.gone, "sidechain": session.sidechain}
    return [
        (session.id, "yellow"),
        ("running" if session.running else "", "green"),
        (next((state for state, holds in states.items() if holds), ""), "dim"),
        ("" if session.sidechain else human.counted(session.messages, "message"), ""),
    ]


def _times(session: SessionDetails) -> list[_Piece]:
    if not (session.created and session.modified):
        return [(human.when(session.created or session.modified), "")]
    began, ended = human.local(session.created), human.local(session.modified)
    span = began if began == ended else f"{began} → {ended.removeprefix(began[:11])}"
    seconds = session.active_seconds
    active = f"{human.duration(seconds)} active" if seconds >= 1 else ""
    ago = human.ago(session.modified)
    return [(span, ""), (active, ""), ("" if ended.startswith(ago) else ago, "dim")]


def _model(session: SessionDetails) -> list[_Piece]:
    context, compactions = session.context_tokens, session.compactions
    mode = session.permission_mode
    return [
        (", ".join(map(human.short_model, session.models)), "cyan"),
        (f"{human.number(context)} context" if context else "", ""),
        (human.counted(compactions, "compaction") if compactions else "", ""),
        ("" if mode in (None, "default") else f"{mode} mode", ""),
        (f"client {session.version}" if session.version else "", "dim"),
    ]


def _cost(session: SessionDetails) -> list[_Piece]:
    if not session.responses:
        return []
    fresh = f"{human.number(session.input_tokens)} in, {human.number(session.output_tokens)} out"
    written, read = map(human.number, (session.cache_creation_tokens, session.cache_read_tokens))
    return [
        (human.dollars(session.cost_usd), "green"),
        (fresh, ""),
        (f"cache {written} written, {read} read", ""),
        (human.counted(session.responses, "response"), "dim"),
    ]


def _relatives(session: SessionDetails) -> list[_Piece]:
    pieces = []
    if session.continues:
        words = _TO_EARLIER[session.links[session.continues]]
        pieces.append((f"{words} {human.short_id(session.continues)}", "yellow"))
    for kind, words in _TO_LATER.items():
        later = [name for name in session.continued_by if session.links[name] == kind]
        if later:
            pieces.append((f"{words} {', '.join(map(human.short_id, later))}", "yellow"))
    return pieces


def _plans(session: SessionDetails) -> list[str]:
    opening = session.opening_plan
    heading = "" if opening == session.title else f": {opening}"
    others = [title for title in session.plans if title != opening]
    return [f"it opens with an approved plan{heading}", *others] if opening else others


def _run(session: SessionDetails) -> list[_Piece]:
    denied, cost = session.permission_denials, session.run_cost_usd
    return [
        (session.run_outcome or "", "green" if session.run_outcome == "success" else "red"),
        (session.terminal_reason or "", ""),
        (f"{human.counted(len(denied), 'call')} denied" if denied else "", "yellow"),
        ("" if cost is None else f"{human.dollars(cost)} by the client's count", "dim"),
    ]


def _file(session: SessionDetails, room: int | None) -> list[_Piece]:
    if not session.path:
        return []
    size, whole = human.size(session.size), human.size(session.disk_size or session.size)
    sizes = size if size == whole else f"{size}, {whole} in all"
    path = safe_line(human.path(session.path))
    if room:
        path = fit(path, max(room - len(_DOT + sizes), 2), keep_end=True)
    return [(path, "dim"), (sizes, "")]


def _role(agent: Subagent) -> str:
    return agent.name or agent.type or ""


def _padded(texts: list[str]) -> list[str]:
    """Pad the texts to one width, with a gap after them, unless all are empty."""
    widest = max(map(width, texts), default=0)
    return [text + " " * (widest - width(text) + 2) if widest else "" for text in texts]
