"""Replace ids, times and paths with fixed ones that are as valid as the originals.

It works on text, so that a value gets the same replacement in a file's name, in a field, and in
JSON that is nested inside a string.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from tools.client.recording.files import Files

HOME = "/home/dev"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_START = datetime(2026, 1, 1, 9, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_TIME_STEP = timedelta(milliseconds=100)

_ISO_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
_EPOCH_MILLISECONDS = r"(?<![\w.])[12]\d{12}(?:\.\d+)?(?!\w)"
_TIME = re.compile(f"{_ISO_TIME}|{_EPOCH_MILLISECONDS}")
_DATE = re.compile(r'(?<=")\d{4}-\d\d-\d\d(?=")')

# In each of these patterns, the group `id` is the part to replace, and ends the match.
_UUID = r"(?P<id>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_PID = r'(?:"pid": ?|^sessions/|socks/)(?P<id>\d+)'
_RUN_ID = r'"runId":"(?P<id>[\w-]+)'
# Agents' ids, the API's ids and hashes. The letter in an agent's id stays, being part of its form.
_HEX = r"(?<![0-9a-z.])a?(?P<id>(?:[0-9a-f]{16}){1,4})(?![0-9a-z])"


def normalise(files: Files, home: str) -> Files:
    """Number ids as they first appear, space times evenly, and move `home` to HOME."""
    files = _in_order_of_writing(files)
    files = _rewrite(files, lambda text: move_home(text, home, HOME))
    files = _renumber(files, _HEX, lambda n, old: f"{n:04x}".ljust(len(old), "e"))
    files = _renumber_uuids(files)
    files = _renumber(files, _PID, lambda n, _: f"{n}000")
    files = _renumber(files, _RUN_ID, lambda n, _: f"run-{n}")
    files = _rename_plans(files)
    return _replace_times(files)


def move_home(text: str, old: str, new: str) -> str:
    """Replace a home directory, in paths and in the names of projects' folders."""
    return text.replace(old, new).replace(_folder_name(old), _folder_name(new))


def map_times(text: str, change: Callable[[datetime], datetime]) -> str:
    """Apply `change` to each time in a text, and keep the form in which it is written."""

    def replace(match: re.Match[str]) -> str:
        time = change(_parse_time(match[0]))
        if match[0].endswith("Z"):
            return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return str((time - _EPOCH) // _MILLISECOND)

    return _TIME.sub(replace, text)


def _in_order_of_writing(files: Files) -> Files:
    """Order the files: the prompt history, then by their first time, then the undated ones.

    Names hold random ids, so numbering in the order of names would differ from run to run.
    """

    def order(path: str) -> tuple[bool, bool, datetime, str]:
        times = [_parse_time(text) for text in _TIME.findall(files[path])]
        is_history = path == "history.jsonl"
        is_undated = not times
        return not is_history, is_undated, min(times, default=_EPOCH), path

    return {path: files[path] for path in sorted(files, key=order)}


def _folder_name(path: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", path)


def _rewrite(files: Files, change: Callable[[str], str]) -> Files:
    """Apply `change` to every file's path and contents."""
    return {change(path): change(text) for path, text in files.items()}


def _number_ids(files: Files, pattern: str) -> dict[str, int]:
    """Number the ids that `pattern` finds, from 1, in order of first appearance."""
    numbers: dict[str, int] = {}
    for path, text in files.items():
        for match in [*re.finditer(pattern, path), *re.finditer(pattern, text)]:
            numbers.setdefault(match["id"], len(numbers) + 1)
    return numbers


def _replace(files: Files, pattern: str, replacements: dict[str, str]) -> Files:
    """Replace each id that `pattern` finds, if it has a replacement."""

    def replace(match: re.Match[str]) -> str:
        before = match.string[match.start() : match.start("id")]
        return before + replacements.get(match["id"], match["id"])

    return _rewrite(files, lambda text: re.sub(pattern, replace, text))


def _renumber(files: Files, pattern: str, replacement: Callable[[int, str], str]) -> Files:
    """Replace each id with what `replacement` makes of its number and its old text."""
    numbers = _number_ids(files, pattern)
    return _replace(files, pattern, {old: replacement(n, old) for old, n in numbers.items()})


def _renumber_uuids(files: Files) -> Files:
    numbers = _number_ids(files, _UUID)
    uuids = {old: f"{n:08x}-0000-4000-8000-{n:012x}" for old, n in numbers.items()}
    files = _replace(files, _UUID, uuids)
    # A session's own team is named after the start of its id.
    prefixes = {old[:8]: new[:8] for old, new in uuids.items()}
    return _replace(files, r"session-(?P<id>[0-9a-f]{8})", prefixes)


def _rename_plans(files: Files) -> Files:
    """Replace the random slugs that name plans, in records and in paths."""
    numbers = _number_ids(files, r'"slug":"(?P<id>[\w-]+)"')
    slugs = {old: f"scripted-plan-{n}" for old, n in numbers.items()}
    return _replace(files, r'(?:"slug":"|plans/)(?P<id>[\w-]+)', slugs)


def _parse_time(text: str) -> datetime:
    if text.endswith("Z"):
        return datetime.fromisoformat(text)
    return _EPOCH + int(float(text)) * _MILLISECOND


def _replace_times(files: Files) -> Files:
    """Put the distinct times one step apart from _START, in their original order and form."""
    originals = {_parse_time(time) for text in files.values() for time in _TIME.findall(text)}
    replacements = {time: _START + rank * _TIME_STEP for rank, time in enumerate(sorted(originals))}
    day = _START.date().isoformat()
    return _rewrite(files, lambda text: _DATE.sub(day, map_times(text, replacements.__getitem__)))
