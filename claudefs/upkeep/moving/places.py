"""A move's old and new paths, and changing them in history.jsonl and sessions-index.json."""

import ntpath
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from claudefs.base import codec, system
from claudefs.base.codec import Json, as_id, as_object, as_objects, as_text
from claudefs.base.disk import lines
from claudefs.base.disk.files import entries, open_regular, read_bytes
from claudefs.base.disk.lock import Locks
from claudefs.base.errors import Damage, OnDamage, UsageError, ignore
from claudefs.base.paths import (
    LONGEST_NAME,
    comparable,
    comparable_folder,
    dashed,
    encode_path,
    folders_of,
    is_folder_of,
    is_windows_path,
    is_within,
    parts_below,
    real_path,
)
from claudefs.upkeep.writes import rewriting

_MOST_DIRECTORIES = 2000  # bounds the search for a folder whose long name ends in a hash
# Inside a string every quote is escaped, so this matches only a real key and its value.
_PATH_FIELD = re.compile(
    rb'"(?P<key>project|originalPath|projectPath|fullPath)"\s*:\s*(?P<value>"(?:[^"\\]|\\.)*+")'
)
# The new values, by key and old value.
_Changes = dict[tuple[str, str], str]


class Residents(NamedTuple):
    """What already lay at a move's destination. Undoing the move leaves it there."""

    projects: frozenset[str] = frozenset()  # those to which the move brought nothing
    sessions: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()  # other files and folders, relative to the root
    duplicates: frozenset[str] = frozenset()  # those of the files that both places had

    def joined(self, other: "Residents") -> "Residents":
        return Residents(*map(frozenset.union, self, other))


class Move(NamedTuple):
    """A directory's old path and its new one. If it undoes a move, some things stay."""

    old: str
    new: str
    staying: Residents = Residents()

    @property
    def only_respells(self) -> bool:
        """Whether both paths are one directory, whose history is to be gathered under `new`."""
        return comparable(self.old) == comparable(self.new)

    def destination(self, path: str | None, session_id: str | None = None) -> str | None:
        """Where the move takes a path, or a session there; None if it stays."""
        if not path or not is_within(path, self.old) or session_id in self.staying.sessions:
            return None
        if any(is_within(path, project) for project in self.staying.projects):
            return None
        below = parts_below(path, self.old)
        separator = "\\" if is_windows_path(self.new) else "/"
        moved = separator.join([self.new.rstrip(separator), *below]) if below else self.new
        if self.only_respells:
            return moved if moved != path else None
        if is_within(self.new, self.old) and is_within(path, self.new):
            return None  # a path never moves twice
        if is_within(self.old, self.new) and is_within(moved, self.old):
            raise UsageError(
                f"{path} would become {moved}, which is itself moving; "
                f"move {self.old} to an unused path first, and from there to {self.new}"
            )
        return moved


def possible_moves(old: str, new: str) -> list[Move]:
    """The moves that a user's OLD and NEW may mean, the most literal first.

    Records hold real paths, but a link may have been left where the directory was.
    """
    if not old or not new or "\0" in old + new:
        raise UsageError("OLD and NEW must be paths; `.` means this directory")
    target = real_path(new)
    if os.path.isfile(target):
        raise UsageError(f"{target} is a file, not a directory")
    sources = [real_path(old)]
    if sources[0] == target and not (is_windows_path(target) or system.HAS_DRIVES):
        # On a disk that ignores case, only NEW can say what case the directory is to have.
        target = system.in_clients_form(os.path.realpath(os.path.expanduser(new)))
    if is_windows_path(sources[0]) == system.HAS_DRIVES:
        literal = os.path.abspath(os.path.expanduser(old))
        parent, name = os.path.split(literal)
        if ".." not in parts_below(old, "") or real_path(literal) == sources[0]:
            sources = [literal, os.path.join(real_path(parent), name), *sources]
    different = [path for path in sources if comparable(path) != comparable(target)]
    # The client gives each spelling of one directory a folder of its own.
    different = different or [path for path in sources if encode_path(path) != encode_path(target)]
    if not different:
        raise UsageError(f"OLD and NEW are both {target}")
    return [Move(source, target) for source in dict.fromkeys(different)]


def is_chosen_name(folder: str) -> bool:
    """Whether the client was told to use this folder, wherever the project lies."""
    is_path = re.match("-|[A-Za-z]--", folder)
    return not is_path or folder == os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")


def directories_of(folder: str) -> list[str]:
    """The directories on this machine whose folder has this name."""
    top = f"{folder[0]}:\\" if system.HAS_DRIVES else "/"
    found, pending = [], deque([top])
    for _ in range(_MOST_DIRECTORIES):
        if not pending:
            break
        for entry in entries(pending.popleft(), ignore):
            if may_lie_within(folder, entry.path) and entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
                if is_folder_of(folder, entry.path):
                    found.append(entry.path)
    return found


def may_lie_within(folder: str, directory: str) -> bool:
    """Whether a folder's name could be that of this directory, or of one under it."""
    starts = (f"{name}-"[:LONGEST_NAME] for name in folders_of(directory))
    return f"{comparable_folder(folder)}-".startswith(tuple(starts))


def renamed_like(folder: str, move: Move) -> str | None:
    """The name that a folder would have after the move, if its name alone can tell."""
    if len(folder) > LONGEST_NAME or not may_lie_within(folder, move.old):
        return None
    if len(move.new) > len(move.old) and may_lie_within(folder, move.new):
        return None  # it may have been renamed already
    old = dashed(move.old)
    return dashed(move.new) + folder[len(old) :] if folder.lower().startswith(old.lower()) else None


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
        if is_folder_of(folder, project):
            before, _, after = transcript.rpartition(folder)
            changes["fullPath", transcript] = before + encode_path(moved) + after
    return changes


def _session_of(prompt: Json) -> str | None:
    """A prompt's session id, or its time where an old client recorded no id."""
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
