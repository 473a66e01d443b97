"""The checks on teams, inboxes and task lists: what the client would drop, or stall on."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from claudefs.base.codec import TYPE_NAMES, Json
from claudefs.base.disk.files import (
    entries,
    files_in,
    read_array,
    read_bytes,
    read_object,
    repeated_key,
)
from claudefs.base.disk.lock import jam_at
from claudefs.base.errors import ignore
from claudefs.base.root import Root, command_on, quietly
from claudefs.model.upkeep import Finding, and_more, error, note
from claudefs.model.work import STATUSES
from claudefs.sessions.roster import Roster
from claudefs.teams.mail.inbox import read_inbox
from claudefs.teams.mail.send import inbox_path, why_no_listener
from claudefs.teams.tasks import files as task_files
from claudefs.teams.tasks.dependencies import Cycle, Dependencies
from claudefs.teams.tasks.edit import markers_in, task_marked_by, valid_for_client

# The fields that the client insists on, and those that it checks only if they are there.
_ENTRY_REQUIRED: dict[str, type] = {"from": str, "text": str, "timestamp": str}
_ENTRY_OPTIONAL: dict[str, type] = {"summary": str, "color": str, "read": bool}


def check_team(root: Root, team: Roster) -> Iterator[Finding]:
    """Check a team's locks and inboxes."""
    for folder in {team.folder, team.mail_folder}:
        yield from _check_locks(root.layout.team_folder(folder))
        yield from _check_locks(root.layout.inboxes(folder))
    for agent, path in team.inboxes:
        yield from _check_entries(root, path)
        yield from _check_unread(root, team, agent, path)


def check_task_list(root: Root, name: str) -> Iterator[Finding]:
    """Check a task list's locks, files and dependencies."""
    folder = root.layout.task_list(name)
    yield from _check_locks(folder)
    for path in files_in(folder, ".json", root.on_damage):
        yield from _check_task(root, name, path)
    tasks = task_files.read_list(quietly(root), name)
    cycles = Dependencies(task for task in tasks if not task_files.is_hidden(task)).cycles()
    for cycle in cycles:
        how = _updating(root, name, cycle.chain[1], "--unblock", cycle.chain[0])
        text = f"these tasks wait for each other: {cycle}"
        yield error("dependency-cycle", folder, text, f"cut it {how}")
    graph = Dependencies(tasks)
    yield from _check_markers(folder, graph)
    yield from _check_both_sides(root, name, graph, cycles)


def _check_task(root: Root, name: str, path: str) -> Iterator[Finding]:
    stored, task_id = read_object(path, root.on_damage), task_files.id_of_file(path)
    if stored is None or (mended := valid_for_client(stored, task_id))["status"] == "deleted":
        return
    fault, advice = _task_fault(mended), "correct that in an editor"
    if key := repeated_key(path):
        fault = f"it has the key {key!r} twice"
    elif not task_files.is_number(task_id):
        fault = "its file is not named after a number"
        advice = "to keep it as a task, rename the file to a number that the list has not used"
    elif not fault:
        fault = _encoding_fault(path) or _task_fault(stored) or _misspelling(stored, mended)
        advice = f"mend it {_updating(root, name, task_id, '--status', mended['status'])}"
    if fault:
        text = f"the client does not see this task, or misreads it: {fault}"
        yield error("dropped-task", path, text, advice)


def _check_markers(folder: str, graph: Dependencies) -> Iterator[Finding]:
    """Report the marker files that an interrupted `claudefs tasks` command left."""
    named = {other for task in graph.tasks.values() for other in task.blocks + task.blocked_by}
    for path in markers_in(folder):
        task_id = task_marked_by(path)
        if task_id in graph.tasks or task_id in named:  # else nothing of the edit is left
            effect = "a dependency may be half written, or the owner not told"
            text = f"an edit of task #{task_id} was cut off: {effect}"
            advice = "repeat that `claudefs tasks` command, or delete this file to let it be"
            yield error("unfinished-edit", path, text, advice)


def _check_both_sides(
    root: Root, name: str, graph: Dependencies, cycles: list[Cycle]
) -> Iterator[Finding]:
    """Report the first dependency that only one task states, unless it lies on a cycle."""
    on_cycles = {task_id for cycle in cycles for task_id in cycle.chain + cycle.others}
    pairs = [pair for pair in graph.one_sided() if not on_cycles.issuperset(pair)]
    if not pairs:
        return
    blocker, blocked = pairs[0]
    missing = next((task_id for task_id in pairs[0] if task_id not in graph.tasks), None)
    if missing is None:
        advice = f"bring them into step {_updating(root, name, blocked, '--blocked-by', blocker)}"
    elif _was_deleted(root, name, missing):
        advice = f"bring them into step {_updating(root, name, missing, '--status', 'deleted')}"
    else:
        advice = f"no task #{missing} can be read; if the id is mistyped, correct it in an editor"
    text = f"only one of the two tasks says that #{blocker} blocks #{blocked}{and_more(len(pairs))}"
    yield note("one-sided-dependency", root.layout.task_list(name), text, advice)


def _was_deleted(root: Root, name: str, task_id: str) -> bool:
    """Whether the id has no file, and no task will ever get it."""
    if not task_files.is_number(task_id) or int(task_id) > task_files.high_water_mark(root, name):
        return False
    return not os.path.lexists(root.layout.task(name, task_id))


def _updating(root: Root, name: str, task_id: str, *change: str) -> str:
    """Advise a `tasks update` command, or an editor if the command could misread an id."""
    if all(task_files.is_number(word) or word in STATUSES for word in (task_id, *change[1:])):
        return f"with {command_on(root, 'tasks', 'update', name, task_id, *change)}"
    return "in an editor"


def _check_entries(root: Root, path: str) -> Iterator[Finding]:
    stored = read_array(path, root.on_damage)
    if stored is None:
        return
    if fault := _encoding_fault(path):
        advice = "save it as UTF-8 without a byte-order mark"
        yield error("dropped-entry", path, f"the client cannot parse it: {fault}", advice)
    for number, entry in enumerate(stored, 1):
        if fault := _field_fault(entry, _ENTRY_REQUIRED, _ENTRY_OPTIONAL):
            text = f"the client would drop entry {number}: {fault}"
            advice = "correct it in an editor, or send its text again with `claudefs inbox send`"
            yield error("dropped-entry", path, text, advice)


def _check_unread(root: Root, team: Roster, agent: str, path: str) -> Iterator[Finding]:
    messages = read_inbox(team.name, agent, path, ignore) or []
    unread = [message for message in messages if not message.read]
    if unread and (why := _why_nobody_reads(root, team, agent, path)):
        text = f"nobody reads this inbox ({why}); unread: {len(unread)}"
        yield note("unread-inbox", path, text, "send the mail to a member of a running team")


def _why_nobody_reads(root: Root, team: Roster, agent: str, path: str) -> str | None:
    if path != inbox_path(root, team, agent):
        return "the client looks in another folder"
    if why := why_no_listener(root, team, agent):
        return why
    return None if team.has_config else "the team has no config"


def _check_locks(folder: str) -> Iterator[Finding]:
    for entry in entries(folder, ignore):
        if entry.name.endswith((".json.lock", ".lock.lock")) and (jam := jam_at(entry.path)):
            text = f"this {jam}, so every write to {entry.name.removesuffix('.lock')} fails"
            yield error("jammed-lock", entry.path, text, "move it out of this folder")


def _encoding_fault(path: str) -> str | None:
    with suppress(OSError):  # It was read a moment ago, so the client has just removed it.
        if json.detect_encoding(read_bytes(path)) != "utf-8":
            return "it has a byte-order mark, or is not UTF-8"
    return None


def _task_fault(task: Json) -> str | None:
    if fault := _field_fault(task, task_files.REQUIRED, task_files.OPTIONAL):
        return fault
    if task["status"] not in STATUSES:
        return f"its status is {task['status'][:40]!r}, and not pending, in_progress or completed"
    if any(type(name) is not str for name in task["blocks"] + task["blockedBy"]):
        return "an id in `blocks` or `blockedBy` is not a string"
    return None


def _misspelling(stored: Json, mended: Json) -> str | None:
    if stored["id"] != mended["id"]:
        return "its `id` is not the name of its file"
    for side in ("blocks", "blockedBy"):
        if set(stored[side]) != set(mended[side]):
            return f'its `{side}` is not written like ["1", "2"]'
    return None


def _field_fault(value: Any, required: dict[str, type], optional: dict[str, type]) -> str | None:
    if type(value) is not dict:
        return "it is not an object"
    for name, kind in (required | optional).items():
        if name in required and name not in value:
            return f"it has no `{name}`"
        if name in value and type(value[name]) is not kind:
            return f"its `{name}` is not {TYPE_NAMES[kind]}"
    return None
