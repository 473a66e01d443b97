"""What every command works with: the root that it reads, and where its output goes."""

import gc
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from claudefs.cli.surroundings import Surroundings
from claudefs.errors import Damage, UsageError
from claudefs.output.console import Console
from claudefs.output.human import counted
from claudefs.output.printer import Printer
from claudefs.root import DEFAULT_ROOT, Root

if TYPE_CHECKING:
    from claudefs.live.wakeups import Wakeups
    from claudefs.redaction import Redactor

_MOST_JOBS = 16


class App:
    def __init__(
        self,
        surroundings: Surroundings,
        *,
        needs_root: bool,
        root: str | None,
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
        forms = {form, as_json and "json", as_ndjson and "ndjson", nul and "nul"} - {None, False}
        if len(forms - ({"table"} if nul else set())) > 1:
            raise UsageError("choose one of --format, --json, --ndjson and -0")
        if root == "":
            raise UsageError("--root is empty")
        self.stdin = surroundings.stdin
        root = root or surroundings.environ.get("CLAUDE_CONFIG_DIR")
        self.console = Console(
            surroundings.stdout,
            surroundings.stderr,
            surroundings.environ,
            color="never" if no_color else color,
            pager=not no_pager,
            quiet=quiet,
        )
        self.out = Printer(self.console, "nul" if nul else str(next(iter(forms), "table")), fields)
        self.root = Root(
            root or DEFAULT_ROOT,
            on_damage=self._warn_once,
            on_notice=self.console.notice,
            on_progress=self.console.progress,
            on_idle=self.console.idle,
            must_exist=needs_root and bool(root),
            cache=not no_cache,
            jobs=min(_cores(), _MOST_JOBS),
            stdin=surroundings.stdin.buffer,
        )
        self.strict = strict
        self.redactor: Redactor | None = None
        self._root_was_named = bool(root)
        self._damaged: set[str] = set()
        self.has_missed_files = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self.redactor and error in (None, KeyboardInterrupt):
            self.console.notice(f"redacted {counted(self.redactor.count, 'place')}")
        self.console.close()

    def require_root(self) -> None:
        """For a command that reads the root only with some of its options."""
        Root(self.root.path, must_exist=self._root_was_named)

    def redact_with(self, patterns: Iterable[str]) -> None:
        from claudefs.redaction import Redactor

        self.redactor = Redactor(patterns)

    def prepare_to_wait(self) -> None:
        """Set up for a command that may run for long: it pages nothing, and collects garbage."""
        self.console.never_page()
        gc.set_threshold(2000, 10)  # `run` has set it for commands that end soon

    def wakeups(self, poll: bool, timeout: float | None = None) -> "Wakeups":
        """For commands that wait: they page nothing, flush at rest, and end with their reader."""
        from claudefs.live.wakeups import Wakeups

        self.prepare_to_wait()
        return Wakeups(poll=poll, timeout=timeout, on_idle=self.console.idle)

    def final_status(self, status: int) -> int:
        return 3 if self.strict and self._damaged and status in (0, 1) else status

    def _warn_once(self, damage: Damage) -> None:
        self.has_missed_files |= damage.kind == "unreadable"
        if damage.path not in self._damaged:
            self._damaged.add(damage.path)
            self.console.warn(str(damage))


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
