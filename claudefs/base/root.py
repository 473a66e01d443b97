"""The directories that are read, and how the library reports back while it works there."""

import os
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from typing import BinaryIO, NoReturn

from claudefs.base import system
from claudefs.base.disk.files import leads_to_secret, subfolders
from claudefs.base.errors import OnDamage, UsageError, ignore
from claudefs.base.layout import ARCHIVE_MARKER, SUPERSEDED, Layout
from claudefs.base.paths import is_within

ALSO_VARIABLE = "CLAUDEFS_ALSO"
_GLOB_CHARACTERS = frozenset("*?[")
DEFAULT_ROOT = "~/.claude"


def named_in(environ: Mapping[str, str]) -> list[str]:
    """The further roots that `$CLAUDEFS_ALSO` names, separated as in PATH."""
    return [name for name in environ.get(ALSO_VARIABLE, "").split(os.pathsep) if name]


def refuse(problem: str) -> NoReturn:
    raise UsageError(problem)


def _directories(name: str, on_missing: Callable[[str], None]) -> list[str]:
    """The directory with this name, or else those that it matches as a glob."""
    if not name or "\0" in name:
        raise UsageError("the name of a root is empty or no path")
    path = os.path.abspath(os.path.expanduser(name))
    if os.path.isdir(path):
        return [path]
    if _GLOB_CHARACTERS.isdisjoint(name):
        on_missing(f"the root {path} is not a directory")
        return []
    found = sorted(os.path.abspath(match) for match in _matches(name) if os.path.isdir(match))
    if not found:
        on_missing(f"no directory matches {name}")
    return found


def _layouts_of(paths: Iterable[str]) -> list[Layout]:
    """Each root once, under its first name, and then the older versions in those that have any."""
    layouts = _distinct(map(Layout, paths))
    return _distinct([*layouts, *(old for each in layouts for old in _older_versions(each.root))])


def _matches(pattern: str) -> list[str]:
    import glob  # only a glob needs it

    first, *rest = pattern.replace("/", os.sep).split(os.sep)
    home = os.path.expanduser(first)
    if home != first:  # a bracket in its name is no part of the glob
        pattern = os.sep.join([glob.escape(home), *rest])
    return glob.glob(pattern, recursive=True)


def _distinct(layouts: Iterable[Layout]) -> list[Layout]:
    by_real_path: dict[str, Layout] = {}
    for layout in layouts:
        by_real_path.setdefault(system.canonical_path(layout.path), layout)
    return list(by_real_path.values())


def _older_versions(root: str) -> list[Layout]:
    """The folders under an archive's superseded/, the latest first."""
    if not os.path.exists(os.path.join(root, ARCHIVE_MARKER)):
        return []
    versions = subfolders(os.path.join(root, SUPERSEDED), ignore)
    layouts = (Layout(version.path, part_of=root) for version in reversed(versions))
    return [layout for layout in layouts if os.path.isdir(layout.projects)]


def named_root(given: str | os.PathLike[str] | None, environ: Mapping[str, str]) -> str | None:
    """The root that the user chose, by an argument or else by the client's variable."""
    return os.fspath(given) if given else environ.get("CLAUDE_CONFIG_DIR")


class Root:
    """A Claude Code config directory: `path`, else `$CLAUDE_CONFIG_DIR`, else `~/.claude`.

    `also` names further roots to read, each a directory or a glob. With neither `path` nor
    `also`, they are those in `$CLAUDEFS_ALSO`.

    The library never prints. It calls `on_damage` for what it had to work round, `on_notice`
    with remarks for a person, `on_progress` with the share done of a long scan, `on_status` with
    what a wait still lacks, and `on_idle` whenever it has given all that it has for now; an
    exception from that ends the call.

    `jobs` is the most processes that a scan may use. The session `-` is read from `stdin`, or
    else from the process's standard input. A missing directory is an empty root, unless it
    `must_exist`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        also: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
        on_damage: OnDamage = ignore,
        on_notice: Callable[[str], None] = ignore,
        on_progress: Callable[[float], None] = ignore,
        on_idle: Callable[[], None] = lambda: None,
        cache: bool = True,
        jobs: int = 1,
        stdin: BinaryIO | None = None,
        must_exist: bool = False,
        on_status: Callable[[str], None] = ignore,
    ) -> None:
        named = named_root(path, os.environ) or DEFAULT_ROOT
        self.path = os.path.abspath(os.path.expanduser(named))
        if must_exist and not os.path.isdir(self.path):
            raise UsageError(f"the root {self.path} is not a directory")
        self.layout = Layout(self.path)
        self.on_damage, self.on_notice = on_damage, on_notice
        self.on_progress, self.on_idle, self.on_status = on_progress, on_idle, on_status
        self.cache, self.jobs, self.stdin = cache, jobs, stdin
        self.layouts = [self.layout, *_older_versions(self.path)]  # the main root comes first
        self.also_named: list[str] = []  # with globs as they were given
        if also is None:
            also = () if path else named_in(os.environ)
        names = [also] if isinstance(also, str | os.PathLike) else also
        add_roots(self, [os.fspath(name) for name in names], refuse if must_exist else on_notice)

    @property
    def also(self) -> list[str]:
        """The further roots that were found, each once."""
        return [layout.path for layout in self.layouts[1:] if layout.path == layout.root]

    def __repr__(self) -> str:
        return f"Root({self.path!r}, also={self.also!r})" if self.also else f"Root({self.path!r})"


# What a public function takes as its root.
RootOrPath = Root | str | os.PathLike[str]


def as_root(root: RootOrPath) -> Root:
    """The main root, without the others. If it is an archive, its older versions are part of it."""
    root = as_roots(root)
    if root.also_named:
        root = alone(root)
        root.layouts += _older_versions(root.path)
    return root


def alone(root: RootOrPath) -> Root:
    """The main root's own folders, for a function that moves, copies or checks their files."""
    root = as_roots(root)
    return only(root, root.layout)


def as_roots(root: RootOrPath) -> Root:
    """The root with those that it also reads."""
    return root if isinstance(root, Root) else Root(root)


def command_on(root: Root, *words: str) -> str:
    """Quote a command for a person to run, so that it acts on this root and not on their own."""
    where = [] if root.path == Root(also=()).path else ["--root", root.path]
    return f"`{system.shell_line('claudefs', *words, *where)}`"


def only(root: Root, layout: Layout) -> Root:
    """One of several roots, by itself."""
    single = copy(root)
    single.path = layout.path
    single.layout = layout
    single.layouts = [layout]
    single.also_named = []
    return single


def add_roots(root: Root, names: Iterable[str], on_missing: Callable[[str], None]) -> None:
    """Let a root read these directories, or those that match these globs, too."""
    if names := list(names):
        found = [path for name in names for path in _directories(name, on_missing)]
        root.layouts = _layouts_of([root.path, *root.also, *found])
        absolute = [os.path.abspath(os.path.expanduser(name)) for name in names]
        root.also_named = [*root.also_named, *absolute]


def layout_holding(root: Root, path: str) -> Layout | None:
    """The root among whose transcripts a path lies, if any."""
    return next((layout for layout in root.layouts if layout.holds_transcript(path)), None)


def lies_in_any(root: Root, path: str) -> bool:
    """Whether writing to this path would write into one of the roots."""
    real = system.canonical_path(path)
    return any(is_within(real, system.canonical_path(layout.path)) for layout in root.layouts)


def quietly(root: Root, on_damage: OnDamage = ignore) -> Root:
    """The same root without its notices, and with its damage ignored or sent elsewhere."""
    quiet = copy(root)
    quiet.on_damage, quiet.on_notice = on_damage, ignore
    return quiet


def check_output(root: Root, path: str) -> None:
    """Raise a UsageError unless a file that a user asked for may be written at this path."""
    real = os.path.realpath(path)
    if leads_to_secret(path):
        raise UsageError(f"{path} is a credential file")
    if lies_in_any(root, real):
        raise UsageError(f"{path} lies inside the root; write it elsewhere")
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{path} is not a regular file; without -o, output can be redirected")
    if not os.path.isdir(os.path.dirname(real)):
        raise UsageError(f"{path}: its directory does not exist")
