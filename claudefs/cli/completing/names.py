"""Names for completion, within a few milliseconds. Descriptions are as good as that allows."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from claudefs import codec
from claudefs.disk.files import files_in, signature, subfolders
from claudefs.errors import ignore
from claudefs.layout import TRANSCRIPT_SUFFIX
from claudefs.root import Root
from claudefs.transcript.file import Transcript
from claudefs.transcript.records import RecordFile

_SECONDS = 0.008
_MOST_SESSIONS = 50
_REACH = 1 << 15


def recent_sessions(root: Root, prefix: str, project: str | None) -> list[tuple[str, str]]:
    """Ids with their titles, the last written first."""
    from claudefs.scan.cache import Cache

    written = []
    for folder in subfolders(root.layout.projects, ignore):
        with suppress(OSError), os.scandir(folder.path) as found:
            written += [
                (entry.stat().st_mtime, entry.path, folder.name)
                for entry in found
                if entry.name.startswith(prefix) and entry.name.endswith(TRANSCRIPT_SUFFIX)
            ]
    files = (Transcript(path, folder=folder) for _, path, folder in sorted(written, reverse=True))
    sessions = (file for file in files if not file.agent_id)
    chosen = list(islice(filter(_scope_test(project), sessions), _MOST_SESSIONS))
    cache = Cache(root.path, root.cache)
    kept = cache.load("summary", [file.path for file in chosen])
    cache.close()
    has_time = _stopwatch()
    titles = []
    for file in chosen:
        facts = codec.loads_ours(kept[file.path][1]) if file.path in kept else {}
        known = (facts.get(key) for key in ("custom_title", "generated_title", "first_prompt"))
        titles.append(
            (file.name, next(filter(None, known), "") or (_peek(file) if has_time() else ""))
        )
    return titles


def project_paths(root: Root) -> list[str]:
    has_time, paths = _stopwatch(), []
    folders = subfolders(root.layout.projects, ignore)
    for folder in sorted(folders, key=lambda entry: -entry.stat().st_mtime):
        files = files_in(folder.path, TRANSCRIPT_SUFFIX, ignore) if has_time() else []
        paths.append(next(filter(None, map(_first_cwd, files[:3])), folder.name))
    return paths


def plan_titles(root: Root) -> list[tuple[str, str]]:
    from claudefs.plans import read_plan

    paths, has_time = files_in(root.layout.plans, ".md", ignore), _stopwatch()
    paths.sort(key=lambda path: (signature(path) or (0, 0, 0))[2], reverse=True)
    plans = ((path, read_plan(path, ignore) if has_time() else None) for path in paths)
    return [
        (os.path.basename(path)[: -len(".md")], plan.title if plan else "") for path, plan in plans
    ]


def _scope_test(project: str | None) -> Callable[[Transcript], bool]:
    """By the first file of each folder, which stands for the others."""
    if project is None:
        return lambda _: True
    from claudefs.sessions.scope import Scope

    scope, verdicts = Scope(project), dict[str, bool]()

    def is_inside(file: Transcript) -> bool:
        if file.folder not in verdicts:
            verdicts[file.folder] = scope.holds(_first_cwd(file.path), file.folder)
        return verdicts[file.folder]

    return is_inside


def _first_cwd(path: str) -> str | None:
    with suppress(OSError), RecordFile(path) as file:
        start = file.file.read(_REACH).partition(b'"cwd":')[2]
        with suppress(codec.DecodeError):
            return codec.as_text(codec.decode_at(start[:4096].decode(errors="replace").lstrip())[0])
    return None


def _peek(transcript: Transcript) -> str:
    """A title near the file's end, or else a prompt near its start."""
    from claudefs.transcript.classify import classify

    with suppress(OSError), RecordFile(transcript.path) as file:
        titled = map(classify, file.mentioning(b'Title":', file.size, _REACH))
        titles = {e.subtype: e.text for events in reversed(list(titled)) for e in events}
        if title := titles.get("custom-title") or titles.get("ai-title"):
            return title
        opening = (e for _, _, record in file.forward(0, _REACH) for e in classify(record))
        return next((event.text[:300] for event in opening if event.kind == "prompt"), "")
    return ""


def _stopwatch() -> Callable[[], bool]:
    deadline = time.monotonic() + _SECONDS
    return lambda: time.monotonic() < deadline
