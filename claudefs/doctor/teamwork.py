"""Findings under teams/ and tasks/."""

import os
import shlex
from collections.abc import Iterator

from claudefs.disk.files import entries, files_in, read_array, read_object
from claudefs.disk.lock import jam_at
from claudefs.doctor.findings import error, note
from claudefs.errors import ignore
from claudefs.model.dependencies import Dependencies, spell_chain
from claudefs.model.upkeep import Finding
from claudefs.root import Root, quietly
from claudefs.store.inbox import read_inbox
from claudefs.store.roster import Roster
from claudefs.store.send import inbox_path, why_unheard
from claudefs.store.strictness import encoding_fault, entry_fault, task_fault
from claudefs.store.tasks import is_hidden, read_list

_RESAVE = "save it as UTF-8 without a mark"


def check_team(root: Root, team: Roster) -> Iterator[Finding]:
    for folder in {team.folder, team.mail_folder}:
        yield from _check_locks(root.join("teams", folder))
        yield from _check_locks(root.join("teams", folder, "inboxes"))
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
            "the client looks in another folder" if is_misplaced else why_unheard(root, team, agent)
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
    folder = root.join("tasks", name)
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
