"""Listing tasks: from their files, and from their history."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from claudefs.base.errors import ignore, unknown_name
from claudefs.base.root import Root, RootOrPath, as_root, as_roots, quietly
from claudefs.index import recall
from claudefs.model.arguments import Names, SessionName, as_choices, as_names, name_of
from claudefs.model.work import STATUSES, Task
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.roster import rosters
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import files_or_history, select_all
from claudefs.sessions.teams import Teams
from claudefs.teams.tasks.files import (
    TaskId,
    as_task_id,
    is_hidden,
    is_open,
    list_names,
    read_list,
    sort_and_mark_ready,
)
from claudefs.teams.tasks.history import TaskHistory, replay_tasks
from claudefs.teams.tasks.in_force import Places, start_of_work
from claudefs.teams.tasks.lists import find_list, lists_within
from claudefs.transcript.team_history import task_steps

_LATEST_LISTS = 3


def list_tasks(
    root: RootOrPath,
    task_list: SessionName | None = None,
    *,
    project: ProjectName = None,
    history: bool = False,
    include_hidden: bool = False,
    statuses: Names = (),
    owner: Names | None = None,
    ready: bool = False,
    fall_back: bool = False,
    **narrowing: Any,
) -> list[Task]:
    """List the tasks of one list or of all, in order.

    With `history`, tasks whose files are gone are rebuilt from the transcripts. With `fall_back`,
    and a notice, that happens if the named list has no files, or for the latest lists if none has;
    but never for tasks that are `ready`. Deleted and internal tasks are hidden, unless
    `include_hidden` is set or `statuses` has `deleted`. An empty `owner` selects the tasks that
    have none.
    """
    root, wanted = as_roots(root), Narrowing(Task, "modified", **narrowing)
    statuses, owners = as_choices("status", statuses, STATUSES), as_names(owner)
    name, fall_back = None if task_list is None else name_of(task_list), fall_back and not ready

    def passes(task: Task) -> bool:
        return (
            (include_hidden or "deleted" in statuses or not is_hidden(task))
            and (not statuses or task.status in statuses)
            and (not owners or (task.owner or "") in owners)
            and (task.ready or not ready)
            and task.modified in wanted.period
        )

    tasks = _find_tasks(root, name, project, history, fall_back)
    if fall_back and name is None and not history and all(map(is_hidden, tasks)):
        tasks = _latest_lists(list(filter(passes, _read_all(root, project, history=True))))
        if tasks:
            root.on_notice("no list is on disk; these are the latest, and --history has all")
    elif not (tasks or name or history or ready) and _has_history(root, project):
        root.on_notice("no list is on disk; --history has those that the transcripts tell of")
    return wanted.of(filter(passes, tasks))


def _has_history(root: Root, project: ProjectName) -> bool:
    files = recall(root, transcripts_of(select_all(quietly(root), project).sessions))
    return any(any(task_steps(file, ignore)) for file in files if file.may_tell_of("tasks"))


def _latest_lists(tasks: list[Task]) -> list[Task]:
    newest_first = sorted(tasks, key=lambda task: task.modified or "", reverse=True)
    names = list(dict.fromkeys(task.list for task in newest_first))[:_LATEST_LISTS]
    return [task for name in names for task in tasks if task.list == name]


def show_task(
    root: RootOrPath,
    task_list: SessionName,
    task_id: TaskId,
    *,
    project: ProjectName = None,
    history: bool = False,
    fall_back: bool = False,
) -> Task:
    """Return one task, also a hidden one. `history` and `fall_back` are as in `list_tasks`."""
    name = name_of(task_list)
    tasks = _find_tasks(as_root(root), name, project, history, fall_back)
    for task in reversed(tasks):  # of a session's lists, the latest comes last
        if task.id == as_task_id(task_id):
            return task
    advice = "" if history else "--history also knows finished ones"
    raise unknown_name(f"task of {name}", str(task_id), (task.id for task in tasks), advice)


def _find_tasks(
    root: Root, task_list: str | None, project: ProjectName, history: bool, fall_back: bool
) -> list[Task]:
    if task_list is None:
        tasks = _read_all(root, project, history)
    else:
        teams, may_fall_back = Teams(root, rosters(root)), fall_back and not history
        read = partial(_read_named, root, teams, task_list, project, may_fall_back)
        why = f"the files hold no tasks for {task_list}"
        tasks = files_or_history(read, root, why) if may_fall_back else read(history)
    if any(is_open(task) and task.source == "transcript" for task in tasks):
        root.on_notice(
            "the outcome of a removed task that shows as unfinished is unknown: "
            "no transcript records edits from outside Claude Code"
        )
    return tasks


def _read_all(root: Root, project: ProjectName, history: bool) -> list[Task]:
    teams = Teams(root)
    rebuilt = replay_tasks(root, project, teams=teams).lists if history else {}
    stored = set(list_names(root))
    if Scope(project):
        stored &= lists_within(root, project)
    return merged_lists(root, teams, sorted({*stored, *rebuilt}), rebuilt)


def _read_named(
    root: Root, teams: Teams, given: str, project: ProjectName, is_fall_back: bool, history: bool
) -> list[Task]:
    logged = TaskHistory({}, {}, {})
    if history:
        # A running team is looked at often, and needs no transcript that is older than its tasks.
        team = teams.called(given) if is_fall_back else None
        since = start_of_work(teams, team) if team and teams.is_running(team) else 0
        logged = replay_tasks(root, teams=teams, since=since)
    name, session_id, _ = find_list(root, given, project, removed=logged.lists, teams=teams)
    names = dict.fromkeys(logged.used_by.get(session_id or name, ())) | {name: None}
    return merged_lists(root, teams, names, logged.lists)


def merged_lists(
    root: Root, teams: Teams, names: Iterable[str], rebuilt: dict[str, dict[str, Task]]
) -> list[Task]:
    """Return the tasks of these lists. A task's file wins over what was `rebuilt` of it."""
    tasks, places = list[Task](), Places(root, teams)
    for name in names:
        known = rebuilt.get(name, {})
        on_disk = {task.id: places.fill(task) for task in read_list(root, name)}
        for task in on_disk.values():
            if not task.session_id and (logged := known.get(task.id)):  # its team may be gone
                task.session_id, task.project = logged.session_id, logged.project
        tasks += sort_and_mark_ready((known | on_disk).values())
    return tasks
