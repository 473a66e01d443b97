"""From the names of further roots to the directories that are read."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import NoReturn

from claudefs import system
from claudefs.disk.files import subfolders
from claudefs.errors import UsageError, ignore
from claudefs.layout import ARCHIVE_MARKER, SUPERSEDED, Layout

VARIABLE = "CLAUDEFS_ALSO"
_GLOB_CHARACTERS = frozenset("*?[")


def named_in(environ: Mapping[str, str]) -> list[str]:
    """The names in the variable, which are set apart as those in PATH are."""
    return [name for name in environ.get(VARIABLE, "").split(os.pathsep) if name]


def refuse(problem: str) -> NoReturn:
    raise UsageError(problem)


def directories(name: str, on_missing: Callable[[str], None]) -> list[str]:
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


def layouts_of(paths: Iterable[str]) -> list[Layout]:
    """Each root once, under its first name, and then the older versions in those that have any."""
    layouts = _distinct(map(Layout, paths))
    return _distinct([*layouts, *(old for each in layouts for old in older_versions(each.root))])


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


def older_versions(root: str) -> list[Layout]:
    """The folders under an archive's superseded/, the latest first."""
    if not os.path.exists(os.path.join(root, ARCHIVE_MARKER)):
        return []
    versions = subfolders(os.path.join(root, SUPERSEDED), ignore)
    layouts = (Layout(version.path, part_of=root) for version in reversed(versions))
    return [layout for layout in layouts if os.path.isdir(layout.projects)]
