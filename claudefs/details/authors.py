"""Which sessions changed a file, or made a commit or a pull request."""

import os
import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from claudefs.base.errors import UsageError
from claudefs.base.paths import base_name, comparable
from claudefs.index.index import Index
from claudefs.recovery.gather import PathName, ends_with, follow_moves, moves_of, spellings
from claudefs.transcript.access_log import Wanted
from claudefs.transcript.facts import LinkKind
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import originals

_Test = Callable[[str], object]


class Authors:
    """Finds the sessions that did one of each kind of thing. Making one checks the names."""

    def __init__(self, paths: list[PathName], commits: list[str], pulls: list[str | int]) -> None:
        self._endings = [os.fspath(path) for path in paths]
        self._paths = {comparable(each) for path in paths for each in spellings(path)}
        self._globs = [glob for path in self._endings for glob in _globs(path)]
        self._tests: dict[LinkKind, list[_Test]] = {
            "commit": list(map(_commit_test, commits)),
            "pull_request": [_pull_request_test(str(name)) for name in pulls],
        }

    def among(self, index: Index, files: list[Transcript]) -> set[str]:
        """The ids of those sessions. What a fork copied counts for its original."""
        found = [self._editors(index, files)] if self._endings else []
        for kind, tests in self._tests.items():
            if tests:
                held = {
                    file: [x for x in links if x.kind == kind and any(t(x.value) for t in tests)]
                    for file, links in index.links(files).items()
                }
                found.append({file.session_id for file, _ in originals(held)})
        return set.intersection(*found)

    def _editors(self, index: Index, files: list[Transcript]) -> set[str]:
        names = [Wanted(base_name(path)) for path in {*self._paths, *self._endings}]
        held = index.accesses(files, backups=False)
        paths = {access.path for accesses in held.values() for access in accesses}
        alike = {path for path in paths if self._globs or any(name.has(path) for name in names)}
        for file, accesses in held.items():
            held[file] = [each for each in accesses if each.path in alike and each.is_change]
            if held[file]:
                follow_moves(held[file], moves_of(file.main))
        return {
            file.session_id
            for file, access in originals(held)
            if any(self._is_named(comparable(each)) for each in (access.path, *access.former_paths))
        }

    def _is_named(self, path: str) -> bool:
        return (
            path in self._paths
            or any(ends_with(path, ending) for ending in self._endings)
            or any(fnmatchcase(path, glob) for glob in self._globs)
        )


def _globs(name: str) -> list[str]:
    """The patterns of the paths that a name means, if it is a glob or a directory."""
    is_directory = name.endswith(("/", os.sep)) or os.path.isdir(name)
    if not (is_directory or "*" in name):
        return []
    forms = [*map(comparable, spellings(name)), f"*/{comparable(name)}"]
    forms = [form.replace("[", "[[]") for form in forms]  # as in `app/[id]/`
    return [f"{form.rstrip('/')}/*" if is_directory else form for form in forms]


def _commit_test(name: str) -> _Test:
    sha = name.strip().lower()
    if not re.fullmatch("[0-9a-f]{4,64}", sha):
        raise UsageError(f"{name!r} is no commit's hash; give at least four of its hex digits")
    return lambda made: made.startswith(sha) or sha.startswith(made)


def _pull_request_test(name: str) -> _Test:
    """An address may lead to a part of the pull request, such as its files or a comment."""
    address = (
        r"(?:https?://)?(\S+?/(?:pull|pulls|pull-requests|merge_requests)/[0-9]+)(?:[/?#]\S*)?"
    )
    if not (found := re.fullmatch(f"#?([0-9]+)|{address}", name.strip())):
        raise UsageError(f"{name!r} is neither the number nor the address of a pull request")
    ending = f"/{found[1] or found[2]}".lower()
    return lambda made: made.lower().rstrip("/").endswith(ending)
