"""Sessions, projects, plans and files for a Tab, within a few milliseconds.

A description is only as good as that time allows. Every name is offered, except the titles, plans
and files that only the older transcripts of a large root hold, while the cache does not know them.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice, takewhile

from claudefs.disk.files import files_in, subfolders
from claudefs.errors import ignore
from claudefs.layout import TRANSCRIPT_SUFFIX
from claudefs.paths import base_name, encode_path
from claudefs.root import Root, quietly
from claudefs.scan.cache import Cache
from claudefs.sessions.scope import Scope
from claudefs.text import first_heading
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import Summary

_SECONDS = 0.008
_SECONDS_FOR_NAMES = 0.15  # where the names too are known only from a search
_MOST_BYTES_READ = 16 << 20
_MOST_SESSIONS = 50
_Kept = dict[str, tuple[str, bytes]]


def recent_sessions(root: Root, prefix: str, project: str | None) -> list[tuple[str, str]]:
    """Ids with their titles, the last written first."""
    files = list(islice(_last_written(root, prefix, project), _MOST_SESSIONS))
    return _rough_titles(files, _cached_summaries(root, files), _SECONDS)


def session_titles(root: Root, prefix: str, project: str | None) -> list[tuple[str, str]]:
    """The titles that begin so, with their ids. Each keeps the case in which it was begun."""
    files = list(_last_written(root, "", project))
    kept = _cached_summaries(root, files)
    if sum(file.size for file in files if file.path not in kept) < _MOST_BYTES_READ:
        from claudefs.sessions.listing import list_sessions  # deferred: it costs over 5 ms

        listed = list_sessions(quietly(root), project=project, measure=False)
        titled = [(each.id, each.title) for each in listed if each.title_source != "id"]
    else:
        titled = _rough_titles(files, kept, _SECONDS_FOR_NAMES)
    found = [
        (prefix + title[len(prefix) :], name[:8])
        for name, stored in titled
        if (title := " ".join(stored.split()))[: len(prefix)].lower() == prefix.lower()
    ]
    return found[:_MOST_SESSIONS]


def project_paths(root: Root, prefix: str) -> list[str]:
    """The paths that begin so, the last changed first. A folder not read in time gives its name."""
    encoded = encode_path(prefix)
    likely_first = sorted(_folders(root), key=lambda folder: not folder.name.startswith(encoded))
    has_time = _stopwatch()
    paths = [(has_time() and _project_in(folder)) or folder.name for folder in likely_first]
    return [path for path in paths if path.startswith(prefix)]


def project_names(root: Root, prefix: str) -> list[tuple[str, str]]:
    """The last parts of projects' paths that begin so, each with its whole path."""
    has_time, encoded = _stopwatch(_SECONDS_FOR_NAMES), encode_path(f"/{prefix}")
    folders = [folder for folder in _folders(root) if encoded in folder.name]
    paths = filter(None, (_project_in(folder) for folder in folders if has_time()))
    return [(base_name(path), path) for path in paths]


def _project_of(file: Transcript, folder: str) -> str | None:
    """A session's project. The whole file is searched only if the session began elsewhere."""
    began = file.opening.cwd
    return began if began and encode_path(began) == folder else file.project


def plan_titles(root: Root, project: str | None) -> list[tuple[str, str]]:
    """The plans in plans/, and then those in the transcripts that were written last."""
    titles = dict(_stored_plans(root))
    for name, title in _recorded_plans(root, project):
        titles[name] = titles.get(name) or title
    return list(titles.items())


def changed_files(root: Root, prefix: str) -> list[str]:
    """The files that the last written sessions changed, spelt to begin with `prefix`."""
    # These take 10 ms.
    from claudefs.sessions.locating import agents_of
    from claudefs.transcript.touch_reader import Wanted, read_touches

    has_time, paths = _stopwatch(_SECONDS_FOR_NAMES), set[str]()
    for session in takewhile(lambda _: has_time(), _last_written(root, "", None)):
        for file in (session, *agents_of(session, ignore)):
            if file.size < _MOST_BYTES_READ:
                paths.update(touch.path for touch in read_touches(Wanted(reads=False), file)[0])
    from_here = [path.removeprefix(os.path.join(os.getcwd(), "")) for path in paths]
    relative = [name for name in from_here if name.startswith(prefix)]
    absolute = [path for path in paths if path.startswith(prefix)]
    endings = [path[path.rindex(f"/{prefix}") + 1 :] for path in paths if f"/{prefix}" in path]
    return sorted(set(relative or absolute or endings))


def _last_written(root: Root, prefix: str, project: str | None) -> Iterator[Transcript]:
    """The sessions whose ids begin so. Most are never asked for, and cost only a `stat`."""
    found = []
    for folder in _folders(root):
        with suppress(OSError), os.scandir(folder.path) as listed:
            found += [
                (entry, folder.name)
                for entry in listed
                if entry.name.endswith(TRANSCRIPT_SUFFIX) and entry.name.startswith(prefix)
            ]
    found.sort(key=lambda each: _written(each[0]), reverse=True)
    is_inside, seen = _folder_test(Scope(project)), set()
    for entry, folder_name in found:
        if _written(entry) < 0:
            continue
        name = entry.name.removesuffix(TRANSCRIPT_SUFFIX)
        file = Transcript(entry.path, name, folder_name, entry.stat())
        is_session = not (file.agent_id or file.copy_of or name.startswith("."))
        if is_session and name not in seen and is_inside(file):
            seen.add(name)
            yield file


def _cached_summaries(root: Root, files: list[Transcript]) -> _Kept:
    with closing(Cache(root)) as cache:
        return cache.load("summary", [file.path for file in files])


def _rough_titles(files: list[Transcript], kept: _Kept, seconds: float) -> list[tuple[str, str]]:
    """Ids with the titles that the cache has, however old, or that a quick look finds in time."""
    has_time, titles = _stopwatch(seconds), []
    for file in files:
        if file.path in kept:
            summary = Summary.unpack(kept[file.path][1])
        else:
            summary = file.rough_summary() if has_time() else Summary()
        title = file.title(summary)
        titles.append((file.name, "" if title.source == "id" else title.text))
    return titles


def _folders(root: Root) -> list[os.DirEntry[str]]:
    folders = [each for layout in root.layouts for each in subfolders(layout.projects, ignore)]
    return sorted(folders, key=_written, reverse=True)


def _project_in(folder: os.DirEntry[str]) -> str | None:
    """The project of one of a folder's sessions."""
    files = files_in(folder.path, TRANSCRIPT_SUFFIX, ignore)
    return next(
        filter(None, (_project_of(Transcript(path), folder.name) for path in files[:3])), None
    )


def _recorded_plans(root: Root, project: str | None) -> list[tuple[str, str]]:
    from claudefs.sessions.plans import search_drafts, versions_by_name  # 5 ms

    root = quietly(root)
    has_time = _stopwatch(_SECONDS_FOR_NAMES)
    chosen = takewhile(lambda _: has_time(), _last_written(root, "", project))
    versions = versions_by_name(found for file in chosen for found in search_drafts(root, [file]))
    newest = sorted(versions, key=lambda name: versions[name][-1].timestamp, reverse=True)
    return [(name, first_heading(versions[name][-1].text)) for name in newest]


def _stored_plans(root: Root) -> list[tuple[str, str]]:
    from claudefs.plans import plan_files, read_plan  # 15 ms

    paths, has_time = plan_files(quietly(root)), _stopwatch()
    titles = []
    for path in sorted(paths, key=_written, reverse=True):
        plan = read_plan(path, ignore) if has_time() else None
        titles.append((os.path.basename(path).removesuffix(".md"), plan.title if plan else ""))
    return titles


def _folder_test(scope: Scope) -> Callable[[Transcript], bool]:
    """A quick test of scope, for which the first file of each folder stands for the others."""
    verdicts: dict[str, bool] = {}

    def is_inside(file: Transcript) -> bool:
        if file.folder not in verdicts:
            verdicts[file.folder] = not scope or scope.holds(file.opening.cwd, file.folder)
        return verdicts[file.folder]

    return is_inside


def _written(file: str | os.DirEntry[str]) -> float:
    """When a file was last written, or -1 if it is gone."""
    try:
        return (os.stat(file) if isinstance(file, str) else file.stat()).st_mtime
    except OSError:
        return -1


def _stopwatch(seconds: float = _SECONDS) -> Callable[[], bool]:
    """A function that says whether there is still time."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() < deadline
