"""The live board of `-f`: a command's view on the whole screen, drawn again whenever it changes.

rich and the engine of `watch` are imported late, since the same commands also run without `-f`.
"""

import time
from collections.abc import Callable
from typing import IO, Generic, NamedTuple, TypeVar, cast

from claudefs.base.errors import ClaudefsError, UsageError, ignore
from claudefs.base.root import command_on, quietly
from claudefs.cli.app import App

_Found = TypeVar("_Found")
_LEAST_REST_SECONDS = 1
_REST_PER_CPU_SECOND = 1000  # which keeps the ageing of times to 0.1% of a core


def show(
    app: App,
    read: Callable[[], _Found],
    draw: Callable[[_Found], object],
    follow: bool,
    resources: str,
    *,
    may_wait: bool = False,
) -> None:
    """Draw what `read` finds: once, or with `follow` until Ctrl-C.

    A pipe is pointed to these `resources` of `watch`. If the first reading fails, so does the
    command, unless it `may_wait` for something to show.
    """
    if not follow:
        draw(read())
    elif app.out.is_terminal_view and app.console.can_redraw:
        app.prepare_to_wait(endless=True)
        _Board(app, read, draw, may_wait).follow()
    else:
        instead = command_on(app.root, "watch", "-r", resources)
        raise UsageError(f"-f redraws a view on a terminal; for a stream of changes, use {instead}")


class _Reading(NamedTuple, Generic[_Found]):
    found: _Found | None
    error: str  # why nothing was found
    remarks: list[str]


class _Board(Generic[_Found]):
    """Keeps the screen up to date: with each change, with its size, and as times age."""

    def __init__(
        self, app: App, read: Callable[[], _Found], draw: Callable[[_Found], object], may_wait: bool
    ) -> None:
        from rich.console import Console
        from rich.live import Live

        self._app, self._read, self._draw, self._may_wait = app, read, draw, may_wait
        self._screen = Console(
            file=cast(IO[str], app.console),
            force_terminal=True,
            force_interactive=True,
            color_system="standard",
            no_color=False,  # whether there is colour was settled when the text was made
        )
        self._live = Live(console=self._screen, screen=True, auto_refresh=False)
        self._size = self._screen.size = app.console.screen_size()
        self._shown: tuple[str, str] | None = None  # the view, and the remarks under it
        self._next_drawing = 0.0

    def follow(self) -> None:
        from claudefs.live.wakeups import answers

        root = quietly(self._app.root)
        root.on_idle = self._keep_fresh
        readings = answers(root, self._take_reading)
        self._reading = next(readings)
        self._may_wait, self._app.root.on_progress = True, ignore
        try:
            with self._live:
                while True:
                    self._draw_again()
                    self._reading = next(readings)
        except KeyboardInterrupt:  # the terminal is back to what it showed before
            self._app.console.write("".join(self._shown or ()))
            raise

    def _take_reading(self) -> _Reading[_Found]:
        with self._app.capturing() as printed:
            try:
                return _Reading(self._read(), "", printed.remarks)
            except ClaudefsError as error:  # what it shows has gone, or is yet to come
                if not self._may_wait:
                    raise
                return _Reading(None, str(error), printed.remarks)

    def _keep_fresh(self) -> None:
        if (size := self._app.console.screen_size()) != self._size:
            self._size = self._screen.size = size
            self._shown = None
        if self._shown is None or time.monotonic() >= self._next_drawing:
            self._draw_again()

    def _draw_again(self) -> None:
        console, (found, error, remarks) = self._app.console, self._reading
        console.width, before = self._size[0], time.process_time()
        with console.capturing() as printed:
            if found is None:
                console.notice(f"{error}; waiting")
            else:
                self._draw(found)
        rest = (time.process_time() - before) * _REST_PER_CPU_SECOND
        self._next_drawing = time.monotonic() + max(rest, _LEAST_REST_SECONDS)
        shown = "".join(printed.output), "".join(remarks + printed.remarks)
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
