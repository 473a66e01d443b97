"""The config directory, and how the library talks back while it works there."""

import os
from collections.abc import Callable
from typing import BinaryIO

from claudefs.errors import OnDamage, ignore

DEFAULT_ROOT = "~/.claude"


class Root:
    """A Claude Code config directory: `path`, else `$CLAUDE_CONFIG_DIR`, else `~/.claude`.

    The library never prints. It calls `on_damage` for what it had to work round,
    `on_notice` with remarks for a person, and `on_progress` with the share done of a long
    scan. `jobs` is the most processes that a scan may use. The session `-` is read
    from `stdin`, or else from the process's standard input.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        on_damage: OnDamage = ignore,
        on_notice: Callable[[str], None] = ignore,
        on_progress: Callable[[float], None] = ignore,
        cache: bool = True,
        jobs: int = 1,
        stdin: BinaryIO | None = None,
    ) -> None:
        named = path or os.environ.get("CLAUDE_CONFIG_DIR") or DEFAULT_ROOT
        self.path = os.path.abspath(os.path.expanduser(named))
        self.on_damage, self.on_notice, self.on_progress = on_damage, on_notice, on_progress
        self.cache, self.jobs, self.stdin = cache, jobs, stdin

    def __repr__(self) -> str:
        return f"Root({self.path!r})"

    def join(self, *names: str) -> str:
        return os.path.join(self.path, *names)


def quietly(root: Root) -> Root:
    """The same root, for a look whose warnings would only repeat others or distract."""
    return Root(root.path, on_progress=root.on_progress, cache=root.cache, jobs=root.jobs)


def holds_transcript(root: Root, path: str) -> bool:
    return path.startswith(root.join("projects", ""))
