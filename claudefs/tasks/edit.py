"""Adding and changing tasks, as the client does it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from claudefs.codec import Json
from claudefs.errors import ClaudefsError, UsageError, unknown_name
from claudefs.mail.send import DEFAULT_SENDER, Draft, check_sender, check_text, post
from claudefs.model.dependencies import Dependencies, spell_chain
from claudefs.model.work import STATUSES, Task
from claudefs.root import Root, quietly
from claudefs.roster import Roster, check_new_name, file_name, rosters
from claudefs.sessions.scope import ProjectName
from claudefs.tasks.files import read_list
from claudefs.tasks.lists import find_list, task_path, team_of_list
from claudefs.tasks.writing import editing


def add_task(
    root: Root,
    task_list: str,
    subject: str,
    *,
    description: str = "",
    active_form: str | None = None,
    owner: str | None = None,
    blocked_by: Iterable[str] = (),
    sender: str = DEFAULT_SENDER,
    project: ProjectName = None,
    create: bool = False,
) -> Task:
    """Add a task, and tell its owner. With `create`, the list need not exist."""
    try:
        name = find_list(root, task_list, project)
    except UsageError:
        if not create:
            raise
        check_new_name(task_list)
        name = file_name(task_list)
    team = _team_with(root, name, owner, sender)
    fields = _checked(subject=subject, description=description, activeForm=active_form, owner=owner)
    blockers = _ids(blocked_by)
    with editing(root, name, blockers) as edit:
        _require(root, name, blockers)
        task_id = edit.new()
        edit.task(task_id).update(fields)
        for blocker in blockers:
            edit.link(blocker, task_id)
        edit.commit()
        task = _reread(root, name, task_id)
    return _assigned(root, team, task, sender) if owner else task


def update_task(
    root: Root,
    task_list: str,
    task_id: str,
    *,
    status: str | None = None,
    subject: str | None = None,
    description: str | None = None,
    active_form: str | None = None,
    owner: str | None = None,
    blocked_by: Iterable[str] = (),
    unblock: Iterable[str] = (),
    sender: str = DEFAULT_SENDER,
    project: ProjectName = None,
) -> Task:
    """Change what is given. An empty `owner` clears it; the status `deleted` removes the task."""
    if status not in (None, *STATUSES):
        raise unknown_name("status", str(status), STATUSES)
    name, task_id = find_list(root, task_list, project), task_id.removeprefix("#")
    team = _team_with(root, name, owner, sender)
    fields = _checked(
        subject=subject, description=description, activeForm=active_form, owner=owner, status=status
    )
    if status == "deleted":
        return _delete(root, name, task_id)
    added, removed = _ids(blocked_by), _ids(unblock)
    with editing(root, name, [task_id, *added, *removed]) as edit:
        graph = _require(root, name, [task_id, *added])
        edit.task(task_id).update(fields)
        for blocker in added:
            if chain := [task_id] if blocker == task_id else graph.path(task_id, blocker):
                raise UsageError(f"that would make a cycle: {spell_chain([*chain, task_id])}")
            edit.link(blocker, task_id)
        for blocker in removed:
            edit.forget(task_id, "blockedBy", blocker)
            if blocker in graph.tasks:
                edit.forget(blocker, "blocks", task_id)
        edit.commit()
        task = _reread(root, name, task_id)
    return _assigned(root, team, task, sender) if owner else task


def _delete(root: Root, name: str, task_id: str) -> Task:
    def neighbours(graph: Dependencies) -> set[str]:
        return {*graph.blocks[task_id], *graph.blockers[task_id]} - {task_id}

    while True:
        others = neighbours(_require(root, name, [task_id]))
        with editing(root, name, [task_id, *others]) as edit:
            graph = _require(root, name, [task_id])
            if neighbours(graph) == others:  # else one was linked while we waited for the locks
                edit.delete(task_id)
                for other, side in product(others, ("blocks", "blockedBy")):
                    edit.forget(other, side, task_id)
                edit.commit()
                return replace(graph.tasks[task_id], status="deleted", ready=False)


def _checked(**fields: str | None) -> Json:
    given = {key: value for key, value in fields.items() if value is not None}
    for value in given.values():
        check_text(value)
    if not given.get("subject", "-").strip():
        raise UsageError("the subject is empty")
    return given


def _ids(given: Iterable[str]) -> list[str]:
    return [str(name).removeprefix("#") for name in ([given] if isinstance(given, str) else given)]


def _require(root: Root, name: str, ids: list[str]) -> Dependencies:
    graph = Dependencies(read_list(root, name))
    for task_id in (task_id for task_id in ids if task_id not in graph.tasks):
        if os.path.lexists(path := task_path(root, name, task_id)):
            raise ClaudefsError(f"{path} cannot be read as a task; it was left alone")
        raise unknown_name(f"task of {name}", task_id, graph.tasks)
    return graph


def _team_with(root: Root, name: str, owner: str | None, sender: str) -> Roster | None:
    check_sender(sender)
    team = team_of_list(rosters(quietly(root)), name)
    if team and owner and owner not in team.members:
        raise unknown_name(f"member of {team.name}", owner, team.members)
    return team


def _reread(root: Root, name: str, task_id: str) -> Task:
    for task in read_list(root, name):
        if task.id == task_id:
            return task
    raise ClaudefsError(f"task {task_id} was saved, and then removed by someone else")


def _assigned(root: Root, team: Roster | None, task: Task, sender: str) -> Task:
    if team is None or task.owner is None:
        root.on_notice(f"{task.list} is no team's list, so nobody was told of the assignment")
        return task
    payload = {"taskId": task.id, "subject": task.subject, "description": task.description}
    receipt = post(root, team, task.owner, Draft("", sender, None, "task_assignment", payload))
    if receipt.error:
        raise ClaudefsError(
            f"task {task.id} was saved, but its owner was not told: {receipt.error}"
        )
    return task
