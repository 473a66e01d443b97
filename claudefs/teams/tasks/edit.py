"""Adding and changing tasks, as the client does it."""

import os
from collections.abc import Callable
from dataclasses import replace

from claudefs.base.codec import Json
from claudefs.base.errors import ClaudefsError, UsageError, ignore, unknown_name
from claudefs.base.root import Root, RootOrPath, as_root, quietly
from claudefs.model.arguments import SessionName, name_of
from claudefs.model.teams import DEFAULT_SENDER
from claudefs.model.work import STATUSES, Task
from claudefs.sessions.roster import Roster, rosters, team_called
from claudefs.sessions.scope import ProjectName
from claudefs.teams.mail.send import Draft, check_sender, check_text, send_to_inbox
from claudefs.teams.tasks.dependencies import Dependencies, spell_chain
from claudefs.teams.tasks.files import TaskId, TaskIds, as_task_id, as_task_ids, read_list
from claudefs.teams.tasks.lists import find_list, find_or_name_list, task_path
from claudefs.teams.tasks.writing import Edit, editing


def add_task(
    root: RootOrPath,
    task_list: SessionName,
    subject: str,
    *,
    description: str = "",
    active_form: str | None = None,
    owner: str | None = None,
    blocked_by: TaskIds = (),
    sender: str = DEFAULT_SENDER,
    project: ProjectName = None,
    create: bool = False,
    on_saved: Callable[[Task], None] = ignore,
) -> Task:
    """Add a task, and tell its owner. With `create`, the list need not exist.

    Once the task is saved, `on_saved` gets it, even if a signal comes or the owner is not told.
    """
    root, task_list = as_root(root), name_of(task_list)
    name = (find_or_name_list if create else find_list)(root, task_list, project)
    team = _checked_team(root, name, owner, sender)
    fields = _checked_fields(
        subject=subject, description=description, activeForm=active_form, owner=owner
    )
    blockers = as_task_ids(blocked_by)
    with editing(root, name, {"add": fields, "blocked_by": blockers}) as edit:
        with edit.locking(blockers):
            graph = _graph_with(root, name, blockers)
            task_id = edit.earlier_attempt() or ""
            if task_id not in graph.tasks or graph.tasks[task_id].subject != subject:
                task_id = edit.new()
                edit.task(task_id).update(fields)
                _link(edit, task_id, blockers)
            edit.commit(task_id, more_follows=bool(owner))
            task = _reread(root, name, task_id)
        _announce(root, team, task, owner, sender, on_saved)
    return task


def update_task(
    root: RootOrPath,
    task_list: SessionName,
    task_id: TaskId,
    *,
    status: str | None = None,
    subject: str | None = None,
    description: str | None = None,
    active_form: str | None = None,
    owner: str | None = None,
    blocked_by: TaskIds = (),
    unblock: TaskIds = (),
    sender: str = DEFAULT_SENDER,
    project: ProjectName = None,
    on_saved: Callable[[Task], None] = ignore,
) -> Task:
    """Change what is given. An empty `owner` clears it; the status `deleted` removes the task.

    Once the change is saved, `on_saved` gets the task, as in `add_task`.
    """
    if status not in (None, *STATUSES):
        raise unknown_name("status", str(status), STATUSES)
    root, task_id = as_root(root), as_task_id(task_id)
    name = find_list(root, name_of(task_list), project)
    team = _checked_team(root, name, owner, sender)
    fields = _checked_fields(
        subject=subject, description=description, activeForm=active_form, owner=owner, status=status
    )
    added, removed = as_task_ids(blocked_by), as_task_ids(unblock)
    request = {"update": task_id, "fields": fields, "blocked_by": added, "unblock": removed}
    with editing(root, name, request) as edit:
        if status == "deleted":
            task = _delete(root, name, edit, task_id)
            on_saved(task)
            return task
        with edit.locking([task_id, *added, *removed]):
            graph = _graph_with(root, name, [task_id, *added])
            _refuse_cycle(graph, task_id, set(added))
            edit.task(task_id).update(fields)
            _link(edit, task_id, added)
            edit.unlink(task_id, "blockedBy", removed)
            for blocker in graph.tasks.keys() & removed:
                edit.unlink(blocker, "blocks", [task_id])
            edit.commit(task_id, more_follows=bool(owner))
            task = _reread(root, name, task_id)
        _announce(root, team, task, owner, sender, on_saved)
    return task


def _link(edit: Edit, task_id: str, blockers: list[str]) -> None:
    edit.link(task_id, "blockedBy", blockers)
    for blocker in blockers:
        edit.link(blocker, "blocks", [task_id])


def _refuse_cycle(graph: Dependencies, task_id: str, blockers: set[str]) -> None:
    chain = [task_id] if task_id in blockers else graph.path(task_id, blockers)
    if chain:
        raise UsageError(f"that would make a cycle: {spell_chain([*chain, task_id])}")


def _delete(root: Root, name: str, edit: Edit, task_id: str) -> Task:
    """Remove a task's file, and its id from every task that names it, even if the file is gone."""

    def read() -> tuple[Task, list[str]]:
        tasks = {task.id: task for task in read_list(root, name)}
        naming = [task.id for task in tasks.values() if task_id in task.blocks + task.blocked_by]
        if task_id in tasks or not naming or os.path.lexists(task_path(root, name, task_id)):
            _check_exists(root, name, tasks, task_id)
        task = tasks.get(task_id) or Task(list=name, id=task_id)
        return task, [other for other in naming if other != task_id]

    _, others = read()
    while True:
        locked = others
        with edit.locking([task_id, *locked]):
            task, others = read()
            if set(others) <= set(locked):  # else one was linked while we waited for the locks
                for other in others:
                    edit.unlink(other, "blocks", [task_id])
                    edit.unlink(other, "blockedBy", [task_id])
                edit.commit(task_id, delete=True)
                return replace(task, status="deleted", ready=False)


def _checked_fields(**fields: str | None) -> Json:
    given = {key: value for key, value in fields.items() if value is not None}
    for value in given.values():
        check_text(value)
    if "subject" in given and not given["subject"].strip():
        raise UsageError("the subject is empty")
    return given


def _graph_with(root: Root, name: str, ids: list[str]) -> Dependencies:
    """Read a list's graph, and raise unless all of these tasks are in it."""
    graph = Dependencies(read_list(root, name), either_side=True)
    for task_id in ids:
        _check_exists(root, name, graph.tasks, task_id)
    return graph


def _check_exists(root: Root, name: str, tasks: dict[str, Task], task_id: str) -> None:
    has_file = os.path.lexists(path := task_path(root, name, task_id))
    if task_id in tasks and not has_file:
        raise ClaudefsError(f"task {task_id} is in a file of another name; rename that to {path}")
    if task_id not in tasks and has_file:
        raise ClaudefsError(f"{path} cannot be read as a task")
    if task_id not in tasks:
        raise unknown_name(f"task of {name}", task_id, tasks)


def _checked_team(root: Root, name: str, owner: str | None, sender: str) -> Roster | None:
    """Return the list's team, if it has one, having checked the sender and the owner."""
    check_sender(sender)
    team = team_called(rosters(quietly(root)), name)
    if team and owner and owner not in team.members:
        raise unknown_name(f"member of {team.name}", owner, team.members)
    return team


def _reread(root: Root, name: str, task_id: str) -> Task:
    for task in read_list(root, name):
        if task.id == task_id:
            return task
    raise ClaudefsError(f"task {task_id} was saved, and then removed by someone else")


def _announce(
    root: Root,
    team: Roster | None,
    task: Task,
    new_owner: str | None,
    sender: str,
    on_saved: Callable[[Task], None],
) -> None:
    """Tell a new owner, and then the caller, whose printing may stall or fail."""
    try:
        if new_owner:
            _tell_owner(root, team, task, sender)
    finally:
        on_saved(task)


def _tell_owner(root: Root, team: Roster | None, task: Task, sender: str) -> None:
    if team is None or task.owner is None:
        root.on_notice(f"{task.list} is no team's list, so nobody was told of the assignment")
        return
    payload = {"taskId": task.id, "subject": task.subject, "description": task.description}
    draft = Draft(sender=sender, type="task_assignment", payload=payload)
    try:
        failure = send_to_inbox(root, team, task.owner, draft).error
    except UsageError as error:  # the task as a whole may be too long for a message
        failure = str(error)
    if failure:
        raise ClaudefsError(f"task {task.id} was saved, but its owner was not told: {failure}")
