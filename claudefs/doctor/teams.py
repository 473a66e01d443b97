"""Findings under teams/ and tasks/."""

import os
import shlex
from collections.abc import Iterator
from typing import Any

from claudefs.codec import TYPE_NAMES
from claudefs.disk.files import entries, files_in, read_array, read_bytes, read_object
from claudefs.disk.lock import jam_at
from claudefs.doctor.findings import error, note
from claudefs.errors import ignore
from claudefs.mail.inbox import read_inbox
from claudefs.mail.send import inbox_path, why_no_listener
from claudefs.model.dependencies import Dependencies, spell_chain
from claudefs.model.upkeep import Finding
from claudefs.model.work import STATUSES
from claudefs.root import Root, quietly
from claudefs.roster import Roster
from claudefs.tasks.files import is_hidden, is_number, read_list

_RESAVE = "save it as UTF-8 without a mark"


def check_team(root: Root, team: Roster) -> Iterator[Finding]:
    for folder in {team.folder, team.mail_folder}:
        yield from _check_locks(root.layout.team_folder(folder))
        yield from _check_locks(root.layout.inboxes(folder))
    for agent, path in team.inboxes:
        stored = read_array(path, root.on_damage)
        if stored is not None and (fault := encoding_fault(path)):
            yield error(
                check="dropped-entry",
                path=path,
                text=f"the client cannot parse it: {fault}",
                advice=_RESAVE,
            )
        for number, entry in enumerate(stored or (), 1):
            if fault := entry_fault(entry):
                text = f"the client would drop entry {number}: {fault}"
                yield error(
                    check="dropped-entry",
                    path=path,
                    text=text,
                    advice="remove it, and send it again with `claudefs inbox send`",
                )
        is_misplaced = path != inbox_path(root, team, agent)
        why = (
            "the client looks in another folder"
            if is_misplaced
            else why_no_listener(root, team, agent)
        )
        why = why or (None if team.has_config else "the team has no config")
        unread = sum(
            not message.read for message in read_inbox(team.name, agent, path, ignore) or ()
        )
        if why and unread:
            text = f"nobody reads this inbox ({why}); unread: {unread}"
            yield note(
                check="unread-inbox",
                path=path,
                text=text,
                advice="send the mail to a member of a running team",
            )


def check_task_list(root: Root, name: str) -> Iterator[Finding]:
    folder = root.layout.task_list(name)
    yield from _check_locks(folder)
    for path in files_in(folder, ".json", root.on_damage):
        stored = read_object(path, root.on_damage)
        if stored is None or stored.get("status") == "deleted":
            continue
        if fault := encoding_fault(path) or task_fault(stored):
            text = f"the client does not see this task: {fault}"
            advice = "edit it; `claudefs tasks update` also mends nulls, ids and missing fields"
            yield error(check="dropped-task", path=path, text=text, advice=advice)
    graph = Dependencies(task for task in read_list(quietly(root), name) if not is_hidden(task))
    for cycle in graph.cycles():
        text = f"these tasks wait for each other: {spell_chain(cycle)}"
        words = shlex.join(["claudefs", "tasks", "update", name, cycle[1], "--unblock", cycle[0]])
        advice = f"cut it with `{words}`"
        yield error(check="dependency-cycle", path=folder, text=text, advice=advice)


def _check_locks(folder: str) -> Iterator[Finding]:
    for entry in entries(folder, ignore):
        if entry.name.endswith((".json.lock", ".lock.lock")) and (jam := jam_at(entry.path)):
            text = f"this {jam}, so every write to {os.path.basename(entry.path)[:-5]} fails"
            yield error(check="jammed-lock", path=entry.path, text=text, advice="delete it")


def encoding_fault(path: str) -> str | None:
    data = read_bytes(path)
    is_plain = (
        not data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")) and b"\0" not in data[:2]
    )
    return None if is_plain else "it has a byte-order mark, or is UTF-16"


def entry_fault(entry: Any) -> str | None:
    required: dict[str, type] = dict.fromkeys(("from", "text", "timestamp"), str)
    return _fault(entry, required, {"summary": str, "color": str, "read": bool})


def task_fault(task: Any) -> str | None:
    required: dict[str, type] = dict.fromkeys(("id", "subject", "description", "status"), str)
    required |= {"blocks": list, "blockedBy": list}
    if fault := _fault(task, required, {"activeForm": str, "owner": str, "metadata": dict}):
        return fault
    if task["status"] not in STATUSES:
        return f"its status is {task['status'][:40]!r}"
    if any(type(name) is not str for name in task["blocks"] + task["blockedBy"]):
        return "an id in `blocks` or `blockedBy` is not a string"
    return None if is_number(task["id"]) else "its `id` is not made of digits"


def _fault(value: Any, required: dict[str, type], optional: dict[str, type]) -> str | None:
    if type(value) is not dict:
        return "it is not an object"
    for name, kind in (required | optional).items():
        if name in required and name not in value:
            return f"it has no `{name}`"
        if name in value and type(value[name]) is not kind:
            return f"its `{name}` is not {TYPE_NAMES[kind]}"
    return None
