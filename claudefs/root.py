"""The config directory, and how the library talks back while it works there."""

import os
from collections.abc import Callable
from copy import copy
from typing import BinaryIO

from claudefs.errors import OnDamage, UsageError, ignore
from claudefs.layout import Layout

DEFAULT_ROOT = "~/.claude"


class Root:
    """A Claude Code config directory: `path`, else `$CLAUDE_CONFIG_DIR`, else `~/.claude`.

    The library never prints. It calls `on_damage` for what it had to work round, `on_notice`
    with remarks for a person, `on_progress` with the share done of a long scan, and `on_idle`
    whenever it has given all that it has for now; an exception from that ends the call.

    `jobs` is the most processes that a scan may use. The session `-` is read from `stdin`, or
    else from the process's standard input. A missing directory is an empty root, unless it
    `must_exist`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        on_damage: OnDamage = ignore,
        on_notice: Callable[[str], None] = ignore,
        on_progress: Callable[[float], None] = ignore,
        on_idle: Callable[[], None] = lambda: None,
        cache: bool = True,
        jobs: int = 1,
        stdin: BinaryIO | None = None,
        must_exist: bool = False,
    ) -> None:
        named = path or os.environ.get("CLAUDE_CONFIG_DIR") or DEFAULT_ROOT
        self.path = os.path.abspath(os.path.expanduser(named))
        if must_exist and not os.path.isdir(self.path):
            raise UsageError(f"the root {self.path} is not a directory")
        self.layout = Layout(self.path)
        self.on_damage, self.on_notice = on_damage, on_notice
        self.on_progress, self.on_idle = on_progress, on_idle
        self.cache, self.jobs, self.stdin = cache, jobs, stdin

    def __repr__(self) -> str:
        return f"Root({self.path!r})"


# What a public function takes as its root.
RootOrPath = Root | str | os.PathLike[str]


def as_root(root: RootOrPath) -> Root:
    return root if isinstance(root, Root) else Root(root)


def quietly(root: Root, on_damage: OnDamage = ignore) -> Root:
    """The same root without its notices, and with its damage ignored or sent elsewhere."""
    quiet = copy(root)
    quiet.on_damage, quiet.on_notice = on_damage, ignore
    return quiet
