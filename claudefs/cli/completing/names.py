"""Sessions, projects and plans for a Tab, within a few milliseconds.

A description is only as good as that time allows. Every name is offered, except those of plans that
only the older transcripts of a large root hold.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice, takewhile

from claudefs import codec
from claudefs.disk.files import files_in, subfolders
from claudefs.errors import ignore
from claudefs.layout import TRANSCRIPT_SUFFIX
from claudefs.paths import encode_path
from claudefs.root import Root, quietly
from claudefs.scan.cache import Cache
from claudefs.sessions.files import main_files, project_folders
from claudefs.sessions.scope import Scope
from claudefs.text import first_heading
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import Summary

_SECONDS = 0.008
_SECONDS_FOR_PLANS = 0.15  # their names too are known only from a search
_MOST_SESSIONS = 50


def recent_sessions(root: Root, prefix: str, project: str | None) -> list[tuple[str, str]]:
    """Ids with their titles, the last written first."""
    files = main_files(project_folders(quietly(root), nested=False, prefix=prefix))
    files.sort(key=lambda file: file.mtime_ns, reverse=True)
    chosen = list(islice(filter(_folder_test(Scope(project)), files), _MOST_SESSIONS))
    cache = Cache(root)
    kept = cache.load("summary", [file.path for file in chosen])
    cache.close()
    has_time, titles = _stopwatch(), []
    for file in chosen:
        if file.path in kept:
            summary = Summary(**codec.loads_ours(kept[file.path][1]))
        else:
            summary = file.rough_summary() if has_time() else Summary()
        title = file.title(summary)
        titles.append((file.name, "" if title.source == "id" else title.text))
    return titles


def project_paths(root: Root) -> list[str]:
    """A session's project from each folder, or else the folder's name; the last changed first."""
    has_time, paths = _stopwatch(), []
    folders = [each for layout in root.layouts for each in subfolders(layout.projects, ignore)]
    for folder in sorted(folders, key=lambda entry: _written(entry.path), reverse=True):
        files = files_in(folder.path, TRANSCRIPT_SUFFIX, ignore) if has_time() else []
        projects = (_project_of(Transcript(path), folder.name) for path in files[:3])
        paths.append(next(filter(None, projects), folder.name))
    return paths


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


def _recorded_plans(root: Root, project: str | None) -> list[tuple[str, str]]:
    from claudefs.sessions.plans import search_drafts, versions_by_name  # 5 ms

    root = quietly(root)
    files = main_files(project_folders(root, nested=False))
    files.sort(key=lambda file: file.mtime_ns, reverse=True)
    has_time = _stopwatch(_SECONDS_FOR_PLANS)
    chosen = takewhile(lambda _: has_time(), filter(_folder_test(Scope(project)), files))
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


def _written(path: str) -> float:
    with suppress(OSError):
        return os.path.getmtime(path)
    return 0


def _stopwatch(seconds: float = _SECONDS) -> Callable[[], bool]:
    """A function that says whether there is still time."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() < deadline
