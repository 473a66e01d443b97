"""The paths in history.jsonl and sessions-index.json, changed without touching any other byte."""

import ntpath
import re
from collections.abc import Iterator
from contextlib import suppress

from claudefs import codec
from claudefs.codec import Json, as_id, as_object, as_objects, as_text
from claudefs.disk import lines
from claudefs.disk.files import open_regular, read_bytes
from claudefs.disk.lock import Locks
from claudefs.errors import Damage, OnDamage
from claudefs.moving.places import Move, folder_names
from claudefs.moving.writes import rewriting
from claudefs.paths import encode_path

# Inside a string every quote is escaped, so this matches only a real key and its value.
_PATH_FIELD = re.compile(
    rb'"(?P<key>project|originalPath|projectPath|fullPath)"\s*:\s*(?P<value>"(?:[^"\\]|\\.)*+")'
)
# The new values, by key and old value.
_Changes = dict[tuple[str, str], str]


def prompts_in(history: str, on_damage: OnDamage) -> Iterator[tuple[str, str | None]]:
    """The project and the session of each prompt in history.jsonl."""
    with suppress(FileNotFoundError), open_regular(history) as file:
        for number, (_, _, line) in enumerate(lines.forward(file), 1):
            prompt = _decoded(line or b"")
            if project := as_text(prompt.get("project")):
                yield project, _session_of(prompt)
            elif line is None or (not prompt and line.strip()):
                on_damage(Damage(history, number, "not a JSON record; it is left as it is"))


def update_history(history: str, move: Move) -> None:
    """Give the prompts their new project, under the lock with which the client appends."""
    with Locks() as locks:
        lock = locks.take(history)
        with rewriting(history, history, lock.confirm) as new, open_regular(history) as old:
            for start, end, line in lines.forward(old):
                if line is None:
                    for place in range(start, end, lines.BLOCK):
                        new.write(lines.read_at(old, place, min(lines.BLOCK, end - place)))
                    continue
                prompt = _decoded(line)
                project = as_text(prompt.get("project"))
                if project and (moved := move.destination(project, _session_of(prompt))):
                    line = _changed(line, {("project", project): moved})
                new.write(line)


def count_index_changes(index: str, move: Move) -> int:
    """How many of an index's paths move. One that cannot be read is left as it is."""
    try:
        return len(_index_changes(read_bytes(index), move))
    except OSError:
        return 0


def update_index(index: str, move: Move) -> None:
    with rewriting(index, index) as new:
        data = read_bytes(index)
        new.write(_changed(data, _index_changes(data, move)))


def _index_changes(data: bytes, move: Move) -> _Changes:
    index, changes = _decoded(data), {}
    original = as_text(index.get("originalPath"))
    if original and (moved := move.destination(original)):
        changes["originalPath", original] = moved
    for entry in as_objects(index.get("entries")):
        project = as_text(entry.get("projectPath")) or original
        if not project or not (moved := move.destination(project)):
            continue
        if entry.get("projectPath"):
            changes["projectPath", project] = moved
        transcript = as_text(entry.get("fullPath")) or ""
        folder = ntpath.basename(ntpath.dirname(transcript))  # ntpath takes either separator
        if folder in folder_names(project):
            before, _, after = transcript.rpartition(folder)
            changes["fullPath", transcript] = before + encode_path(moved) + after
    return changes


def _session_of(prompt: Json) -> str | None:
    """Old clients name no session, so there a prompt's time stands for one."""
    return as_id(prompt.get("sessionId") or prompt.get("timestamp"))


def _decoded(data: bytes) -> Json:
    """The object in these bytes, which is empty if they are damaged."""
    try:
        return as_object(codec.loads_text(data.decode("utf-8-sig")))
    except (UnicodeDecodeError, codec.DecodeError):
        return {}


def _changed(data: bytes, changes: _Changes) -> bytes:
    def replace(field: re.Match[bytes]) -> bytes:
        new = changes.get((field["key"].decode(), codec.loads_text(field["value"].decode())))
        if new is None:
            return field[0]
        return field[0].removesuffix(field["value"]) + codec.dumps(new)

    return _PATH_FIELD.sub(replace, data)
