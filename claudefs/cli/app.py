"""What every command works with: the root that it reads, and where its output goes."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

import claudefs
from claudefs.base import system
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.errors import ClaudefsError, Damage, Terminated, UsageError, reason_of
from claudefs.base.human import counted
from claudefs.base.root import (
    ALSO_VARIABLE,
    DEFAULT_ROOT,
    Root,
    add_roots,
    named_in,
    named_root,
    refuse,
)
from claudefs.cli import FAILED, NO, Surroundings
from claudefs.cli.output.console import Captured, Console
from claudefs.cli.output.printer import Printer

_MOST_JOBS = 16
_MOST_WARNINGS = 3


class App:
    """The root and the output of one run of a command, set up by the common options."""

    def __init__(
        self,
        surroundings: Surroundings,
        *,
        needs_root: bool,
        roots: tuple[str, ...],
        form: str | None,
        as_json: bool,
        as_ndjson: bool,
        nul: bool,
        fields: list[str],
        color: str,
        no_color: bool,
        no_pager: bool,
        no_cache: bool,
        strict: bool,
        quiet: bool,
    ) -> None:
        form = _output_form(form, as_json=as_json, as_ndjson=as_ndjson, nul=nul)
        given = roots[-1] if roots else None
        if given == "":
            raise UsageError("--root is empty")
        self.stdin = surroundings.stdin
        named = named_root(given, surroundings.environ)
        self.console = Console(
            surroundings.stdout,
            surroundings.stderr,
            surroundings.environ,
            color="never" if no_color else color,
            pretty=form == "pretty",
            pager=not no_pager,
            quiet=quiet,
        )
        self.out = Printer(self.console, "table" if form == "pretty" else form, fields)
        self._warnings = _Warnings(self.console, strict=strict)
        self.root = Root(
            named or DEFAULT_ROOT,
            on_damage=self._note_damage,
            on_notice=self.console.notice,
            on_progress=self.console.progress,
            on_status=self.console.status,
            on_idle=self._idle,
            must_exist=needs_root and bool(named),
            cache=not no_cache,
            jobs=min(system.cores(), _MOST_JOBS),
            stdin=surroundings.stdin.buffer,
        )
        if len(set(roots)) > 1:
            self.console.notice("only the last --root is read; --also adds a root to it")
        self._environ = surroundings.environ
        self.strict = strict
        self.redactor: claudefs.Redactor | None = None
        self._root_was_named = bool(named)
        self._is_waiting = self._awaits_outcome = False
        self._has_lost_output = False
        self.has_met_damage = False
        self.has_missed_files = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._warnings.sum_up()
        if self.redactor and (error is None or issubclass(error, KeyboardInterrupt)):
            self.console.notice(f"redacted {counted(self.redactor.count, 'place')}")
        self.console.close(at_once=error is Terminated)
        if error is None and not self._has_lost_output:
            with suppress(BrokenPipeError):  # it must not replace the command's own outcome
                self.console.flush()

    @contextmanager
    def reporting(self, what_was_done: str) -> Iterator[None]:
        """Print the result of a write, whatever signal comes. If that fails, say what was done."""
        with uninterrupted():
            try:
                yield
                self.console.flush()
            except OSError as error:
                text = f"{what_was_done}, but the result could not be printed: {reason_of(error)}"
                if isinstance(error, BrokenPipeError):
                    self.console.warn(text)
                else:
                    self.console.error(text)
                    self._has_lost_output = True

    @contextmanager
    def capturing(self) -> Iterator[Captured]:
        """Collect what would be printed, with warnings also of damage that was met before."""
        self._warnings = _Warnings(self.console, strict=self.strict)
        with self.console.capturing() as captured:
            try:
                yield captured
            finally:
                self._warnings.sum_up()

    def read_also(self, names: Iterable[str]) -> None:
        """Add these roots, which must exist, and those in $CLAUDEFS_ALSO, which need not."""
        add_roots(self.root, names, refuse)
        optional = named_in(self._environ)
        add_roots(self.root, optional, lambda why: self.console.warn(f"${ALSO_VARIABLE}: {why}"))

    def require_root(self) -> None:
        """Check that a named root exists, in a command that reads it only with some options."""
        Root(self.root.path, must_exist=self._root_was_named)

    def tell_of_unknown(self, projects: Iterable[str]) -> None:
        """Name each `-p` that matches no project, since that is why an answer is empty."""
        from claudefs.sessions.projects import unknown_projects

        for error in unknown_projects(self.root, list(projects)):
            self.console.notice(str(error))

    def redact_with(self, patterns: Iterable[str]) -> None:
        self.redactor = claudefs.Redactor(patterns)

    def prepare_to_wait(self, *, endless: bool = False) -> None:
        """Set up for a command that may run for long: it pages nothing, and collects garbage.

        When the reader closes the pipe, an `endless` command succeeds, and any other fails.
        """
        self._is_waiting, self._awaits_outcome = True, not endless
        self.console.never_page()
        gc.set_threshold(2000, 10)  # `start` has set it for commands that end soon

    def final_status(self, status: int) -> int:
        """Turn a success or a "no" into a failure if `--strict` met damage, or output failed."""
        if self._has_lost_output:
            return FAILED
        if self.strict and self.has_met_damage and status in (0, NO):
            return FAILED
        return status

    def _note_damage(self, damage: Damage) -> None:
        self.has_met_damage = True
        if damage.kind == "unreadable":
            self.has_missed_files = True
        self._warnings.note(damage)

    def _idle(self) -> None:
        if self._is_waiting:  # the summary at its end could be days away
            self._warnings.sum_up()
        try:
            self.console.idle()
        except BrokenPipeError:
            if self._awaits_outcome:
                raise ClaudefsError("the output's pipe was closed before the wait ended") from None
            raise


class _Warnings:
    """Warns once about each damaged file. After three files, it only counts them."""

    def __init__(self, console: Console, *, strict: bool) -> None:
        self._console = console
        self._strict = strict
        self._with_loss: set[str] = set()
        self._counted: set[str] = set()  # also those with no loss, under `--strict`
        self._count = 0  # of files, since the last summing up

    def note(self, damage: Damage) -> None:
        if damage.kind == "recovered":
            if not self._strict or damage.path in self._counted:
                return
        elif damage.path in self._with_loss:
            return
        else:
            self._with_loss.add(damage.path)
        if damage.path not in self._counted:
            self._counted.add(damage.path)
            self._count += 1
        if self._count <= _MOST_WARNINGS:
            self._console.warn(str(damage))

    def sum_up(self) -> None:
        """Give the count if it went past the limit, and start counting again."""
        if self._count > _MOST_WARNINGS:
            unnamed = self._count - _MOST_WARNINGS
            self._console.warn(
                f"{self._count} files are damaged, {unnamed} more than shown; "
                "`claudefs doctor` lists them"
            )
        self._count = 0


def _output_form(form: str | None, *, as_json: bool, as_ndjson: bool, nul: bool) -> str:
    """Combine `--format` with its shorthands. `-0` is a way to print the `table` format."""
    shorthands = {"json": as_json, "ndjson": as_ndjson, "table": nul}
    chosen = {name for name, is_given in shorthands.items() if is_given}
    if form:
        chosen.add(form)
    if len(chosen) > 1:
        raise UsageError("choose one of --format, --json, --ndjson and -0")
    if nul:
        return "nul"
    return chosen.pop() if chosen else "table"
