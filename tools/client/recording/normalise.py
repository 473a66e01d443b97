"""Replacing ids, times and paths with stand-ins that are as valid as the originals.

It works on text, so that a value gets the same stand-in in a file's name, in a field, and in JSON
that is nested inside a string.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from tools.client.recording.files import Files

HOME = "/home/dev"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_START = datetime(2026, 1, 1, 9, tzinfo=UTC)
_MILLISECOND, _TICK = timedelta(milliseconds=1), timedelta(milliseconds=100)

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z|(?<![\w.])[12]\d{12}(?:\.\d+)?(?!\w)")
_DATE = re.compile(r'(?<=")\d{4}-\d\d-\d\d(?=")')
# Agents' ids, the API's ids and hashes. The letter in an agent's id stays, being part of its form.
_HEX = r"(?<![0-9a-z.])a?(?P<id>(?:[0-9a-f]{16}){1,4})(?![0-9a-z])"


def normalise(files: Files, home: str) -> Files:
    """Number ids as they first appear, put times a tick apart, and move `home` to HOME."""
    files = _in_order_of_writing(files)
    files = _rewrite(files, lambda text: text.replace(home, HOME))
    files = _rewrite(files, lambda text: text.replace(_folder_name(home), _folder_name(HOME)))
    files = _renumber(files, _HEX, lambda n, old: f"{n:04x}".ljust(len(old), "e"))
    files = _renumber_uuids(files)
    files = _renumber(files, r'(?:"pid": ?|^sessions/|socks/)(?P<id>\d+)', lambda n, _: f"{n}000")
    files = _renumber(files, r'"runId":"(?P<id>[\w-]+)', lambda n, _: f"run-{n}")
    files = _rename_plans(files)
    return _retime(files)


def _in_order_of_writing(files: Files) -> Files:
    """Names hold random ids, so numbering in their order would differ from run to run."""

    def order(path: str) -> tuple[int, bool, datetime, str]:
        times = [_parse_time(text) for text in _TIME.findall(files[path])]
        return path != "history.jsonl", not times, min(times, default=_EPOCH), path

    return {path: files[path] for path in sorted(files, key=order)}


def _folder_name(path: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", path)


def _rewrite(files: Files, change: Callable[[str], str]) -> Files:
    return {change(path): change(text) for path, text in files.items()}


def _numbered(files: Files, pattern: str) -> dict[str, int]:
    found = (m["id"] for file in files.items() for text in file for m in re.finditer(pattern, text))
    return {old: number for number, old in enumerate(dict.fromkeys(found), 1)}


def _replace(files: Files, pattern: str, stand_ins: dict[str, str]) -> Files:
    def replace(match: re.Match[str]) -> str:
        before = match.string[match.start() : match.start("id")]
        return before + stand_ins.get(match["id"], match["id"])

    return _rewrite(files, lambda text: re.sub(pattern, replace, text))


def _renumber(files: Files, pattern: str, stand_in: Callable[[int, str], str]) -> Files:
    numbers = _numbered(files, pattern)
    return _replace(files, pattern, {old: stand_in(n, old) for old, n in numbers.items()})


def _renumber_uuids(files: Files) -> Files:
    pattern = f"(?P<id>{_UUID})"
    numbers = _numbered(files, pattern)
    uuids = {old: f"{n:08x}-0000-4000-8000-{n:012x}" for old, n in numbers.items()}
    # A session's own team is named after the start of its id.
    prefixes = {old[:8]: new[:8] for old, new in uuids.items()}
    return _replace(_replace(files, pattern, uuids), r"session-(?P<id>[0-9a-f]{8})", prefixes)


def _rename_plans(files: Files) -> Files:
    numbers = _numbered(files, r'"slug":"(?P<id>[\w-]+)"')
    slugs = {old: f"scripted-plan-{n}" for old, n in numbers.items()}
    return _replace(files, r'(?:"slug":"|plans/)(?P<id>[\w-]+)', slugs)


def _parse_time(text: str) -> datetime:
    if text.endswith("Z"):
        return datetime.fromisoformat(text)
    return _EPOCH + int(float(text)) * _MILLISECOND


def _retime(files: Files) -> Files:
    originals = {_parse_time(time) for text in files.values() for time in _TIME.findall(text)}
    stand_ins = {time: _START + rank * _TICK for rank, time in enumerate(sorted(originals))}

    def replace(match: re.Match[str]) -> str:
        time = stand_ins[_parse_time(match[0])]
        if match[0].endswith("Z"):
            return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return str((time - _EPOCH) // _MILLISECOND)

    day = _START.date().isoformat()
    return {path: _DATE.sub(day, _TIME.sub(replace, text)) for path, text in files.items()}
