"""What a PATH argument means, among the files that sessions touched."""

import os
from collections.abc import Collection, Iterator

from claudefs.errors import UsageError, ambiguous_name
from claudefs.paths import comparable, is_windows_path, is_within, joined_path, real_path
from claudefs.recovery.gather import Histories

PathName = str | os.PathLike[str]


def spellings(name: PathName) -> list[str]:
    """The absolute paths that a name stands for here: as it is written, and with links resolved."""
    text = os.fspath(name)
    if not text or "\0" in text:
        raise UsageError("the file's name is empty or no path")
    try:
        written = joined_path(os.getcwd(), os.path.expanduser(text))
        return list(dict.fromkeys([written, real_path(text)]))
    except FileNotFoundError:  # the current directory has been deleted
        path = os.path.expanduser(text)
        return [os.path.normpath(path), real_path(path)] if os.path.isabs(path) else []


def find_path(name: PathName, known: Collection[str]) -> str | None:
    """Pick from comparable paths the one that a name means, as a whole path or as an ending."""
    for path in map(comparable, spellings(name)):
        if path in known:
            return path
    text = os.fspath(name)
    matches = sorted(path for path in known if _ends_with(path, text))
    if len(matches) > 1:
        raise ambiguous_name("files", text, matches)
    return matches[0] if matches else None


def find_paths(name: PathName, known: Collection[str]) -> list[str]:
    """As `find_path`, except that a directory stands for all that lies under it."""
    places = spellings(name)
    if under := [path for path in known if any(is_within(path, place) for place in places)]:
        return under
    if path := find_path(name, known):
        return [path]
    ending = os.fspath(name).rstrip("/\\")
    if not ending:
        return []
    folders = {path: list(_folders_of(path)) for path in known}
    folder = find_path(ending, {each for above in folders.values() for each in above})
    return [path for path in known if folder in folders[path]]


def former_paths(histories: Histories) -> dict[str, str]:
    """The paths that files had before their project was moved, each with the present one."""
    return {
        comparable(former): path
        for path, touches in histories.items()
        for touch in touches
        for former in touch.former_paths
    }


def _folders_of(path: str) -> Iterator[str]:
    return (path[:place] for place, character in enumerate(path) if character == "/" and place)


def _ends_with(path: str, ending: str) -> bool:
    if is_windows_path(path) or path.startswith("//"):
        ending = ending.replace("\\", "/").lower()
    return f"/{path}".endswith(f"/{comparable(ending)}")
