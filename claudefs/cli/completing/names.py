"""Sessions, projects, plans and files for a Tab, which never waits for the index.

Reading stops after a short time. So in a large root that is not indexed yet, some descriptions are
empty, and the titles, plans and files of older transcripts are not offered.
"""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile

from claudefs.base.disk.files import names_in, subfolders
from claudefs.base.errors import ignore
from claudefs.base.layout import is_transcript_name
from claudefs.base.paths import base_name, comparable, encode_path, is_within, parts_below
from claudefs.base.root import Root, quietly
from claudefs.base.text import first_heading
from claudefs.cli.completing import values
from claudefs.cli.completing.values import Candidates, Request, undescribed
from claudefs.cli.options import Completion
from claudefs.index.index import Index
from claudefs.sessions.files import SessionFiles, all_transcripts, read_folder, transcripts_of
from claudefs.sessions.locating import agents_of, sessions_starting
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.records import branch_name
from claudefs.transcript.summary import Summary, merged_summary

_SECONDS = 0.008
_SECONDS_FOR_NAMES = 0.15  # where the values themselves, and not just descriptions, must be read
_MOST_BYTES_READ = 16 << 20
_MOST_SESSIONS = 50


def _sessions(request: Request) -> Candidates:
    """List the ids of the last written sessions. Once letters are typed, add titles and agents."""
    root, prefix, project = request.root, request.prefix, request.projects
    if "/" in prefix or prefix.startswith((".", "~")):
        return [(values.FILES, ""), *(_titles(root, prefix, project) if " " in prefix else [])]
    files = list(islice(_last_written(root, prefix, project), _MOST_SESSIONS))
    _recall(root, files)
    found = _rough_titles(files, _SECONDS)
    if prefix and (prefix.isalpha() or not found):
        found += _titles(root, prefix, project) + values.members(request)
    return [*found, ("latest", "the newest session")]


def _titles(root: Root, prefix: str, project: ProjectName) -> Candidates:
    """List the sessions' titles with this prefix, and their ids."""
    files = list(_last_written(root, "", project))
    _recall(root, files)
    if sum(file.size for file in files if not file.summary) < _MOST_BYTES_READ:
        from claudefs.sessions.listing import all_sessions

        listed = all_sessions(quietly(root), project)
        titled = [(each.id, each.title) for each in listed if each.title_source != "id"]
    else:
        titled = _rough_titles(files, _SECONDS_FOR_NAMES)
    return [(title, name[:8]) for title, name in _by_title(titled, prefix)[:_MOST_SESSIONS]]


def _by_title(titled: Candidates, prefix: str) -> Candidates:
    """Turn names with their titles into the titles with this prefix, in the case that was typed."""
    return [
        (prefix + title[len(prefix) :], name)
        for name, stored in titled
        if (title := " ".join(stored.split()))[: len(prefix)].lower() == prefix.lower()
    ]


def _projects(request: Request) -> Candidates:
    root, prefix, directories = request.root, request.prefix, [(values.DIRECTORIES, "")]
    is_name = prefix and not set(prefix) & set("/\\:") and not prefix.startswith(("-", ".", "~"))
    if is_name and (names := _project_names(root, prefix)):
        return directories + names
    return undescribed(_project_paths(root, prefix)) or directories


def _project_names(root: Root, prefix: str) -> Candidates:
    """List the base names of the projects that have this prefix, each with its path."""
    has_time, encoded = _stopwatch(_SECONDS_FOR_NAMES), encode_path(f"/{prefix}")
    folders = [folder for folder in _folders(root) if encoded in folder.name]
    paths = filter(None, (_project_in(folder) for folder in folders if has_time()))
    named = ((base_name(path), path) for path in _once_each(paths))
    return [(name, path) for name, path in named if name.startswith(prefix)]


def _project_paths(root: Root, prefix: str) -> list[str]:
    """List the paths with this prefix, the newest first. Once time is up, list folders' names."""
    encoded = encode_path(prefix)
    likely_first = sorted(_folders(root), key=lambda folder: not folder.name.startswith(encoded))
    has_time = _stopwatch()
    paths = [(has_time() and _project_in(folder)) or folder.name for folder in likely_first]
    return _once_each(filter(None, (_as_typed(path, prefix) for path in paths)))


def _once_each(paths: Iterable[str]) -> list[str]:
    """The first spelling of each directory."""
    first: dict[str, str] = {}
    for path in paths:
        first.setdefault(comparable(path), path)
    return list(first.values())


def _as_typed(path: str, prefix: str) -> str | None:
    """The path, spelt to begin with `prefix` if it can be. A shell drops any other."""
    if path.startswith(prefix):
        return path
    typed = base_name(prefix)
    parent = prefix.removesuffix(typed)
    if not parent or not is_within(path, parent) or not (below := parts_below(path, parent)):
        return None
    rest, start = parent[-1].join(below), comparable(prefix)
    ends = (end for end in range(len(rest) + 1) if comparable(parent + rest[:end]) == start)
    return next((prefix + rest[end:] for end in ends), None)


def _plans(request: Request) -> Candidates:
    """List the plans in plans/ and in the last written transcripts, by name or else by title."""
    titles = dict(_stored_plans(request.root))
    for name, title in _recorded_plans(request.root, request.projects):
        titles[name] = titles.get(name) or title
    named = [(name, title) for name, title in titles.items() if name.startswith(request.prefix)]
    return named or _by_title(list(titles.items()), request.prefix)


def _changed_files(request: Request) -> Candidates:
    """List the files that the last written sessions changed, spelt to begin with `prefix`."""
    prefix = request.prefix
    with Index(quietly(request.root)) as index:
        by_file = map(index.accesses, _recent_files(index, None))
        paths = {each.path for found in by_file for accesses in found.values() for each in accesses}
    from_here = [path.removeprefix(os.path.join(os.getcwd(), "")) for path in paths]
    relative = [name for name in from_here if name.startswith(prefix)]
    absolute = [path for path in paths if path.startswith(prefix)]
    endings = [path[path.rindex(f"/{prefix}") + 1 :] for path in paths if f"/{prefix}" in path]
    return undescribed(sorted(set(relative or absolute or endings)) or [values.FILES])


def _tools(request: Request) -> Candidates:
    """List the tools that the last written sessions called, the most used first, and usual ones."""
    calls, used = EventFilter(kinds=["tool_call"]), Counter[str]()
    with Index(quietly(request.root)) as index:
        for files in _recent_files(index, request.projects):
            used.update(f.tool for _, facts in index.facts(files, calls) for f in facts if f.tool)
    return undescribed([*(tool for tool, _ in used.most_common()), *values.TOOLS])


def _branches(request: Request) -> Candidates:
    """List the git branches on which the last written sessions ended."""
    files = list(_last_written(request.root, "", request.projects))
    has_time = _stopwatch(_SECONDS_FOR_NAMES)
    _recall(request.root, files)
    names = (
        file.summary.branch if file.summary else branch_name(file.end_messages()[-1].git_branch)
        for file in files
        if file.summary or (has_time() and file.opening.has_conversation)
    )
    return undescribed(filter(None, names))


def _recent_files(index: Index, project: ProjectName) -> Iterator[list[Transcript]]:
    """The files of the last written sessions, a few at a time, for as long as there is time."""
    has_time, sessions = _stopwatch(_SECONDS_FOR_NAMES), _last_written(index.root, "", project)
    count = 1
    while has_time() and (some := list(islice(sessions, count))):
        files = transcripts_of([SessionFiles(each, agents_of(each, ignore)) for each in some])
        index.recall(files)
        count = count * 2 if all(file.summary for file in files) else 1
        yield [file for file in files if file.summary or file.size < _MOST_BYTES_READ]


def _last_written(root: Root, prefix: str, project: ProjectName) -> Iterator[Transcript]:
    """Yield the sessions whose ids have this prefix, by the modification times of their files."""
    files, scope = sessions_starting(quietly(root), prefix), Scope(project)
    files.sort(
        key=lambda file: max(f.stamp.mtime_ns for f in (file, *file.namesakes)), reverse=True
    )
    if scope:
        _recall(root, files)
    return (file for file in files if not scope or _is_inside(scope, file))


def _is_inside(scope: Scope, file: Transcript) -> bool:
    """Whether a session is in scope. One whose folder and start both rule it out is not read."""
    may_be = scope.holds(_project_of(file), file.folder) or scope.holds(None, file.folder)
    return may_be and scope.holds_file(file)


def _recall(root: Root, files: list[Transcript]) -> None:
    with Index(root) as index:
        index.recall(files)


def _project_of(file: Transcript) -> str | None:
    """Find a session's project, from its first directory if that matches its folder."""
    began = None if file.summary else file.opening.cwd
    return began if began and encode_path(began) == file.folder else file.project


def _rough_titles(files: list[Transcript], seconds: float) -> Candidates:
    """Pair ids with titles: from the index, or else from a partial read while there is time."""
    has_time, titles = _stopwatch(seconds), []
    for file in files:
        parts = (file, *file.namesakes)
        known = [f.summary or (f.rough_summary() if has_time() else Summary()) for f in parts]
        title = file.title(merged_summary(known))
        titles.append((file.session_id, "" if title.source == "id" else title.text))
    return titles


def _folders(root: Root) -> list[os.DirEntry[str]]:
    folders = [each for layout in root.layouts for each in subfolders(layout.projects, ignore)]
    return sorted(folders, key=_written, reverse=True)


def _project_in(folder: os.DirEntry[str]) -> str | None:
    """The project of one of a folder's sessions."""
    names = [name for name in names_in(folder.path, ignore) if is_transcript_name(name)]
    files = all_transcripts([read_folder(folder.path, ignore, names=names[:3])])
    return next(filter(None, map(_project_of, files)), None)


def _recorded_plans(root: Root, project: ProjectName) -> Candidates:
    from claudefs.sessions.plan_history import search_drafts, versions_by_name

    root = quietly(root)
    has_time = _stopwatch(_SECONDS_FOR_NAMES)
    chosen = takewhile(lambda _: has_time(), _last_written(root, "", project))
    versions = versions_by_name(found for file in chosen for found in search_drafts(root, [file]))
    newest = sorted(versions, key=lambda name: versions[name][-1].timestamp, reverse=True)
    return [(name, first_heading(versions[name][-1].text)) for name in newest]


def _stored_plans(root: Root) -> Candidates:
    from claudefs.sessions.plans import plan_files, read_plan

    paths, has_time = plan_files(quietly(root)), _stopwatch()
    titles = []
    for path in sorted(paths, key=_written, reverse=True):
        plan = read_plan(path, ignore) if has_time() else None
        titles.append((os.path.basename(path).removesuffix(".md"), plan.title if plan else ""))
    return titles


def _written(file: str | os.DirEntry[str]) -> float:
    """When a file was last written, or -1 if it is gone."""
    try:
        return (os.stat(file) if isinstance(file, str) else file.stat()).st_mtime
    except OSError:
        return -1


def _stopwatch(seconds: float = _SECONDS) -> Callable[[], bool]:
    """Make a function that says whether there is still time."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() < deadline


COMPLETERS: dict[Completion, Callable[[Request], Candidates]] = {
    "branch": _branches,
    "changed_file": _changed_files,
    "plan": _plans,
    "project": _projects,
    "session": _sessions,
    "tool": _tools,
}
