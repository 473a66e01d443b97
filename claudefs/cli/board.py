"""The live board of `-f`: a command's view on the whole screen, drawn again whenever it changes.

rich and the engine of `watch` are imported late, since the same commands also run without `-f`.
"""

import time
from collections.abc import Callable, Collection
from functools import partial
from typing import IO, Generic, TypeVar, cast

from claudefs.base.errors import ClaudefsError, UsageError, ignore
from claudefs.base.root import command_on, quietly
from claudefs.base.screen_text import safe_line
from claudefs.cli.app import App

_Found = TypeVar("_Found")
_LEAST_REST_SECONDS = 1
_REST_PER_CPU_SECOND = 1000  # which keeps work that no change asks for to 0.1% of a core
_BUSY_REST_SECONDS = 0.2  # between two readings, while changes keep coming


def show(
    app: App,
    read: Callable[[], _Found],
    draw: Callable[[_Found], object],
    follow: bool,
    resources: Collection[str],
    *,
    may_wait: bool = False,
) -> None:
    """Draw what `read` finds: once, or with `follow` whenever these resources of `watch` change.

    If the first reading fails, so does the command, unless it `may_wait` for something to show.
    """
    if not follow:
        draw(read())
    elif app.out.is_terminal_view and app.console.can_redraw:
        app.prepare_to_wait(endless=True)
        _Board(app, read, draw).follow(resources, may_wait)
    else:
        instead = command_on(app.root, "watch", "-r", ",".join(resources))
        raise UsageError(f"-f redraws a view on a terminal; for a stream of changes, use {instead}")


class _Board(Generic[_Found]):
    """Keeps the screen up to date.

    Even without a change it draws now and then, since times age, and reads now and then, since
    not all that a view shows is watched.
    """

    def __init__(
        self, app: App, read: Callable[[], _Found], draw: Callable[[_Found], object]
    ) -> None:
        from rich.console import Console
        from rich.live import Live

        self._app, self._read, self._draw = app, read, draw
        self._screen = Console(
            file=cast(IO[str], app.console),
            force_terminal=True,
            force_interactive=True,
            color_system="standard",
            no_color=False,  # whether there is colour was settled when the text was made
        )
        self._live = Live(console=self._screen, screen=True, auto_refresh=False)
        self._draw_found: Callable[[], object] = lambda: None
        self._remarks: list[str] = []  # of the last reading
        self._size = self._screen.size
        self._shown: tuple[str, str] | None = None  # the view, and the remarks under it
        self._has_changed = False
        self._read_at = self._next_drawing = time.monotonic()
        self._next_reading = self._read_at + _LEAST_REST_SECONDS

    def follow(self, resources: Collection[str], may_wait: bool) -> None:
        from claudefs.live.watch.changes import typed_changes
        from claudefs.live.watch.filter import WatchFilter

        self._read_again(must_succeed=not may_wait)
        root = quietly(self._app.root)
        root.on_idle = self._update
        root.on_progress = self._app.root.on_progress = ignore
        try:
            with self._live:
                self._update()
                changes = typed_changes(
                    root, resources, WatchFilter(root), self._note_change,
                    initial=False, debounce=0, poll=False,
                )  # fmt: skip
                for _ in changes:
                    self._note_change()
        except KeyboardInterrupt:  # the terminal is back to what it showed before
            self._app.console.write("".join(self._shown or ()))
            raise

    def _note_change(self) -> None:
        self._has_changed = True

    def _update(self) -> None:
        now = time.monotonic()
        is_stale = self._has_changed and now > self._read_at + _BUSY_REST_SECONDS
        if is_stale or now >= self._next_reading:
            rest = _rest_after(self._read_again)
            self._has_changed, self._read_at, self._next_drawing = False, time.monotonic(), now
            # One more reading soon follows a change, since a call is logged after it has written.
            self._next_reading = self._read_at + (_LEAST_REST_SECONDS if is_stale else rest)
        if (size := self._screen.size) != self._size:
            self._size, self._shown, self._next_drawing = size, None, now
        if now >= self._next_drawing:
            self._next_drawing = now + _rest_after(self._draw_again)

    def _read_again(self, must_succeed: bool = False) -> None:
        with self._app.capturing() as printed:
            try:
                self._draw_found = partial(self._draw, self._read())
            except ClaudefsError as error:  # what it shows has gone, or is yet to come
                if must_succeed:
                    raise
                self._draw_found = partial(self._app.out.lines, [safe_line(f"Waiting: {error}")])
        self._remarks = printed.remarks

    def _draw_again(self) -> None:
        self._app.console.width = self._size.width
        with self._app.console.capturing() as printed:
            self._draw_found()
        shown = "".join(printed.output), "".join(self._remarks + printed.remarks)
        if shown != self._shown:
            self._shown = shown
            self._put_on_screen(*shown)

    def _put_on_screen(self, view: str, remarks: str) -> None:
        """Show as much of the view as leaves room for the remarks."""
        from rich.text import Text

        width, height = self._size
        below = [*Text.from_ansi(remarks.rstrip()).wrap(self._screen, width)] if remarks else []
        lines, room = view.split("\n")[:-1], max(height - len(below), height // 2, 1)
        if len(lines) > room:
            more = f"… {len(lines) - room + 1} more lines"
            lines[room - 1 :] = [self._app.console.paint(more, "dim")]
        text = Text("\n", no_wrap=True).join([*map(Text.from_ansi, lines), *below])
        self._live.update(text, refresh=True)


def _rest_after(work: Callable[[], None]) -> float:
    """Do some work, and return how long to rest before doing it again unasked."""
    before = time.process_time()
    work()
    return max((time.process_time() - before) * _REST_PER_CPU_SECOND, _LEAST_REST_SECONDS)
