"""Each session's checklist: a task list, a TodoWrite call, or an old client's file in todos/."""

import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from claudefs.base.codec import Json, as_id, as_text
from claudefs.base.disk.files import files_in, read_array
from claudefs.base.errors import AmbiguousError, Damage, OnDamage, UsageError
from claudefs.base.layout import EARLIER
from claudefs.base.root import Root, RootOrPath, as_roots, quietly
from claudefs.index import read_about, recall
from claudefs.model import Source
from claudefs.model.arguments import (
    Names,
    SessionName,
    SessionNames,
    as_choices,
    as_session_names,
    name_of,
)
from claudefs.model.work import TODO_STATUSES, Task, Todo
from claudefs.sessions.by_path import rereadable
from claudefs.sessions.files import SessionFiles, is_uuid, transcripts_of
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.resolve import find_sessions, raising_for
from claudefs.sessions.running import running_session_ids
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import files_of, select_all
from claudefs.sessions.teams import Teams
from claudefs.teams.tasks.files import is_hidden, list_names
from claudefs.teams.tasks.history import replay_tasks
from claudefs.teams.tasks.in_force import Places
from claudefs.teams.tasks.listing import merged_lists
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import originals
from claudefs.transcript.team_history import Checklist, checklists


class Owner(NamedTuple):
    """Whose checklist it is: a session's own, or one of its subagents'."""

    session_id: str
    agent_id: str | None


_Checklists = dict[Owner, list[list[Todo]]]  # all that each owner has had, the last one last


def list_todos(
    root: RootOrPath,
    session: SessionNames | None = None,
    *,
    project: ProjectName = None,
    history: bool = False,
    statuses: Names = (),
    fall_back: bool = False,
    limit: int | None = None,
    running: bool = False,
    **narrowing: Any,
) -> list[Todo]:
    """List the last checklist of each session, or of some; the newest session first.

    With `history`, every item that was ever on a checklist is there, as it was last seen. With
    `fall_back`, that is so for named sessions whose last lists are empty, and a notice says so.
    """
    root, wanted = as_roots(root), Narrowing(Todo, "modified", limit=limit, **narrowing)
    statuses = as_choices("status", statuses, TODO_STATUSES)
    with_files = list(map(owner_of, todo_files(quietly(root))))
    owners, sessions = _covered(root, session, project, with_files)
    if session is not None:
        root = raising_for(root, (each.main for each in sessions))
    if running:
        alive = running_session_ids(root)
        owners = {each for each in owners if each.session_id in alive}
    ids = {owner.session_id for owner in owners}
    sessions = [each for each in sessions if each.main.session_id in ids]
    lists = checklists_of(root, sessions, ids, is_named=session is not None)
    lists = {o: each for o, each in lists.items() if {o, o._replace(agent_id=None)} & owners}
    if fall_back and session is not None and not history and lists:
        history = not any(each[-1] for each in lists.values())
        if history:
            root.on_notice("the last checklist is empty; this is the history (--history)")
    found = [
        todo
        for owner in _newest_first(root, lists, sessions)
        for todo in (_ever_listed(lists[owner]) if history else lists[owner][-1])
    ]
    return wanted.of(todo for todo in found if not statuses or todo.status in statuses)


def checklists_of(
    root: Root, sessions: list[SessionFiles], ids: Container[str], *, is_named: bool
) -> _Checklists:
    """The checklists of some sessions. `ids` has theirs, and any of which only files are left."""
    teams = Teams(root)
    places, lists = Places(root, teams), logged_checklists(root, transcripts_of(sessions))
    for owner, todos in _task_lists(root, teams, sessions, is_named=is_named):
        earlier, time = lists.setdefault(owner, []), _last_change(todos)
        later = (n for n, each in enumerate(earlier) if _last_change(each) > time)
        earlier.insert(next(later, len(earlier)), todos)
    for path in todo_files(root):
        owner = owner_of(path)
        # A file is emptied when all is done, and then only the transcript has the last list.
        if owner.session_id in ids and (todos := read_todos(path, root.on_damage) or []):
            lists.setdefault(owner, []).append([places.fill(todo, path) for todo in todos])
    return lists


def _covered(
    root: Root, named: SessionNames | None, project: ProjectName, with_files: Iterable[Owner]
) -> tuple[set[Owner], list[SessionFiles]]:
    """The owners that are asked for, where a session includes its subagents, and their files."""
    if named is None:
        sessions = select_all(root, project).sessions
        ids = {each.main.session_id for each in sessions}
        ids.update(owner.session_id for owner in with_files if not Scope(project))
        return {Owner(session_id, None) for session_id in ids}, sessions
    owners, sessions = set(), []
    for name in as_session_names(named):
        try:
            files = list(map(rereadable, _sessions_or_lead(root, name, project)))
        except UsageError:  # a todo list can outlive its transcript
            start = name_of(name)
            ids = {each.session_id for each in with_files if each.session_id.startswith(start)}
            if len(ids) != 1 or not start:
                raise
            owners.add(Owner(ids.pop(), None))
        else:
            owners.update(Owner(file.session_id, file.agent_id) for file in files)
            sessions += (files_of(raising_for(root, [file]), file) for file in files)
    return owners, sessions


def _sessions_or_lead(root: Root, name: SessionName, project: ProjectName) -> list[Transcript]:
    """Find a session, or the lead of the team of that name, as `tasks` takes both."""
    try:
        return find_sessions(root, [name], project)
    except AmbiguousError:
        raise
    except UsageError:
        with suppress(UsageError):
            return find_sessions(root, [f"@{name_of(name)}"], project)
        raise


def logged_checklists(root: Root, files: list[Transcript]) -> _Checklists:
    """The lists that calls of TodoWrite put in force."""
    lists: _Checklists = defaultdict(list)
    for file, each in originals(read_about(root, files, "todos", checklists)):
        lists[Owner(file.session_id, each.agent_id)].append(logged_todos(file, each))
    return lists


def logged_todos(file: Transcript, checklist: Checklist) -> list[Todo]:
    owner = Owner(file.session_id, checklist.agent_id)
    return _as_todos(owner, checklist.items, "transcript", file.project, checklist.timestamp)


def _task_lists(
    root: Root, teams: Teams, sessions: list[SessionFiles], *, is_named: bool
) -> Iterator[tuple[Owner, list[Todo]]]:
    """The sessions' task lists. One that several share is its maker's, unless others are named."""
    mains = {each.main.session_id: each.main for each in sessions}
    logged = replay_tasks(root, teams=teams, files=transcripts_of(sessions))
    folders = sorted({main.folder for main in mains.values()} - {""})
    may_be_shared = not all(is_uuid(name.partition(EARLIER)[0]) for name in logged.lists)
    if is_named and folders and may_be_shared:
        # Teammates, whose sessions lie beside these, may have finished some of the tasks.
        around = [s for s in select_all(root, folders).sessions if s.main.session_id not in mains]
        if others := [f for f in recall(root, transcripts_of(around)) if f.may_tell_of("tasks")]:
            logged = replay_tasks(root, teams=teams, files=transcripts_of(sessions) + others)
    by_list: dict[str, list[Task]] = defaultdict(list)
    for task in merged_lists(root, teams, {*list_names(root), *logged.lists}, logged.lists):
        if task.subject and not is_hidden(task):
            by_list[task.list].append(task)
    for name, tasks in by_list.items():
        users = [each for each in mains if name in logged.used_by.get(each, ())] if is_named else []
        makers = (task.session_id for task in tasks if task.session_id in mains)
        if user := next(makers, None) or next(iter(users), None):
            owner = Owner(user, None)
            yield owner, [_as_todo(task, user, mains[user].project) for task in tasks]


def _as_todo(task: Task, session_id: str, project: str | None) -> Todo:
    return Todo(
        session_id=session_id,
        agent_id=None,
        content=task.subject,
        status=task.status,
        active_form=task.active_form,
        source=task.source,
        project=project,
        modified=task.modified,
    )


def _last_change(todos: list[Todo]) -> str:
    return max((todo.modified or "" for todo in todos), default="")


def _ever_listed(lists: list[list[Todo]]) -> Iterable[Todo]:
    return {todo.content: todo for todos in lists for todo in todos}.values()


def _newest_first(root: Root, lists: _Checklists, sessions: list[SessionFiles]) -> list[Owner]:
    ids = {owner.session_id for owner in lists}
    mains = recall(root, [each.main for each in sessions if each.main.session_id in ids])
    times = {main.session_id: main.last_active() for main in mains}

    def age(owner: Owner) -> tuple[str, str]:
        return times.get(owner.session_id) or _last_change(lists[owner][-1]), owner.session_id

    return sorted(sorted(lists, key=lambda owner: owner.agent_id or ""), key=age, reverse=True)


def todo_files(root: Root) -> list[str]:
    """The files in todos/, those of the root that was named first last."""
    folders = (layout.todos for layout in reversed(root.layouts))
    return [path for folder in folders for path in files_in(folder, ".json", root.on_damage)]


def read_todos(path: str, on_damage: OnDamage) -> list[Todo] | None:
    """Return the todos in a file, or None where it is missing or does not parse."""
    items = read_array(path, on_damage)
    if items is None:
        return None
    todos = _as_todos(owner_of(path), (item for item in items if type(item) is dict), "file")
    if len(todos) < len(items):
        on_damage(Damage(path, None, "an entry is no todo: it has no content"))
    return todos


def owner_of(path: str) -> Owner:
    """Read a file's name, `<session>-agent-<agent>`. A session's own list repeats its id."""
    session_id, _, agent_id = os.path.basename(path).removesuffix(".json").partition("-agent-")
    return Owner(session_id, None if agent_id in ("", session_id) else agent_id)


def _as_todos(
    owner: Owner,
    items: Iterable[Json],
    source: Source,
    project: str | None = None,
    modified: str | None = None,
) -> list[Todo]:
    return [
        Todo(
            session_id=owner.session_id,
            agent_id=owner.agent_id,
            content=content,
            status=as_text(item.get("status")) or "pending",
            active_form=as_text(item.get("activeForm")),
            source=source,
            project=project,
            modified=modified,
        )
        for item in items
        if (content := as_id(item.get("content")))
    ]
