"""The checks on teams, inboxes and task lists: what the client would drop, or stall on."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from claudefs import system
from claudefs.codec import TYPE_NAMES
from claudefs.disk.files import entries, files_in, read_array, read_bytes, read_object
from claudefs.disk.lock import jam_at
from claudefs.errors import ignore
from claudefs.mail.inbox import read_inbox
from claudefs.mail.send import inbox_path, why_no_listener
from claudefs.model.dependencies import Cycle, Dependencies
from claudefs.model.upkeep import Finding
from claudefs.model.work import STATUSES
from claudefs.root import Root, quietly
from claudefs.roster import Roster
from claudefs.tasks.files import is_hidden, is_number, read_list
from claudefs.tasks.unfinished import markers_in, task_marked_by

# The fields that the client insists on, and those that it checks only if they are there.
_ENTRY_REQUIRED: dict[str, type] = {"from": str, "text": str, "timestamp": str}
_ENTRY_OPTIONAL: dict[str, type] = {"summary": str, "color": str, "read": bool}
_TASK_REQUIRED: dict[str, type] = {
    "id": str,
    "subject": str,
    "description": str,
    "status": str,
    "blocks": list,
    "blockedBy": list,
}
_TASK_OPTIONAL: dict[str, type] = {"activeForm": str, "owner": str, "metadata": dict}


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
        stored = read_object(path, root.on_damage)
        if stored is None or stored.get("status") == "deleted":
            continue
        if fault := _encoding_fault(path) or _task_fault(stored):
            yield Finding(
                severity="error",
                check="dropped-task",
                path=path,
                text=f"the client does not see this task: {fault}",
                advice="edit it; `claudefs tasks update` also mends nulls, ids and missing fields",
            )
    tasks = read_list(quietly(root), name)
    cycles = Dependencies(task for task in tasks if not is_hidden(task)).cycles()
    for cycle in cycles:
        words = _update_command(name, cycle.chain[1], "--unblock", cycle.chain[0])
        yield Finding(
            severity="error",
            check="dependency-cycle",
            path=folder,
            text=f"these tasks wait for each other: {cycle}",
            advice=f"cut it with `{words}`",
        )
    graph = Dependencies(tasks)
    yield from _check_markers(folder, graph)
    yield from _check_both_sides(folder, name, graph, cycles)


def _check_markers(folder: str, graph: Dependencies) -> Iterator[Finding]:
    named = {other for task in graph.tasks.values() for other in task.blocks + task.blocked_by}
    for path in markers_in(folder):
        task_id = task_marked_by(path)
        if task_id in graph.tasks or task_id in named:  # else nothing of the edit is left
            yield Finding(
                severity="error",
                check="unfinished-edit",
                path=path,
                text=f"an edit of task #{task_id} was cut off: "
                "a dependency may be half written, or the owner not told",
                advice="repeat that `claudefs tasks` command, or delete this file to let it be",
            )


def _check_both_sides(
    folder: str, name: str, graph: Dependencies, cycles: list[Cycle]
) -> Iterator[Finding]:
    """Report the first dependency that only one task states, unless it lies on a cycle."""
    on_cycles = {task_id for cycle in cycles for task_id in cycle.chain + cycle.others}
    pairs = [pair for pair in graph.one_sided() if not on_cycles.issuperset(pair)]
    if not pairs:
        return
    blocker, blocked = pairs[0]
    if gone := [task_id for task_id in pairs[0] if task_id not in graph.tasks]:
        words = _update_command(name, gone[0], "--status", "deleted")
    else:
        words = _update_command(name, blocked, "--blocked-by", blocker)
    more = f" (and {len(pairs) - 1} more)" if len(pairs) > 1 else ""
    yield Finding(
        severity="note",
        check="one-sided-dependency",
        path=folder,
        text=f"only one of the two tasks says that #{blocker} blocks #{blocked}{more}",
        advice=f"bring them into step with `{words}`",
    )


def _update_command(name: str, *words: str) -> str:
    return system.shell_line("claudefs", "tasks", "update", name, *words)


def _check_entries(root: Root, path: str) -> Iterator[Finding]:
    stored = read_array(path, root.on_damage)
    if stored is None:
        return
    if fault := _encoding_fault(path):
        yield Finding(
            severity="error",
            check="dropped-entry",
            path=path,
            text=f"the client cannot parse it: {fault}",
            advice="save it as UTF-8 without a mark",
        )
    for number, entry in enumerate(stored, 1):
        if fault := _field_fault(entry, _ENTRY_REQUIRED, _ENTRY_OPTIONAL):
            yield Finding(
                severity="error",
                check="dropped-entry",
                path=path,
                text=f"the client would drop entry {number}: {fault}",
                advice="remove it, and send it again with `claudefs inbox send`",
            )


def _check_unread(root: Root, team: Roster, agent: str, path: str) -> Iterator[Finding]:
    messages = read_inbox(team.name, agent, path, ignore) or []
    unread = [message for message in messages if not message.read]
    if unread and (why := _why_nobody_reads(root, team, agent, path)):
        yield Finding(
            severity="note",
            check="unread-inbox",
            path=path,
            text=f"nobody reads this inbox ({why}); unread: {len(unread)}",
            advice="send the mail to a member of a running team",
        )


def _why_nobody_reads(root: Root, team: Roster, agent: str, path: str) -> str | None:
    if path != inbox_path(root, team, agent):
        return "the client looks in another folder"
    if why := why_no_listener(root, team, agent):
        return why
    return None if team.has_config else "the team has no config"


def _check_locks(folder: str) -> Iterator[Finding]:
    for entry in entries(folder, ignore):
        if entry.name.endswith((".json.lock", ".lock.lock")) and (jam := jam_at(entry.path)):
            yield Finding(
                severity="error",
                check="jammed-lock",
                path=entry.path,
                text=f"this {jam}, so every write to {entry.name.removesuffix('.lock')} fails",
                advice="delete it",
            )


def _encoding_fault(path: str) -> str | None:
    with suppress(OSError):  # It was read a moment ago, so the client has just removed it.
        if json.detect_encoding(read_bytes(path)) != "utf-8":
            return "it has a byte-order mark, or is not UTF-8"
    return None


def _task_fault(task: Any) -> str | None:
    if fault := _field_fault(task, _TASK_REQUIRED, _TASK_OPTIONAL):
        return fault
    if task["status"] not in STATUSES:
        return f"its status is {task['status'][:40]!r}"
    if any(type(name) is not str for name in task["blocks"] + task["blockedBy"]):
        return "an id in `blocks` or `blockedBy` is not a string"
    return None if is_number(task["id"]) else "its `id` is not made of digits"


def _field_fault(value: Any, required: dict[str, type], optional: dict[str, type]) -> str | None:
    if type(value) is not dict:
        return "it is not an object"
    for name, kind in (required | optional).items():
        if name in required and name not in value:
            return f"it has no `{name}`"
        if name in value and type(value[name]) is not kind:
            return f"its `{name}` is not {TYPE_NAMES[kind]}"
    return None
