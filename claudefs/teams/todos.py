"""Todo lists: from todos/, which only old clients write, and from TodoWrite calls."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from claudefs.base.codec import Json, as_id, as_text
from claudefs.base.disk.files import files_in, read_array
from claudefs.base.errors import AmbiguousError, Damage, OnDamage, UsageError
from claudefs.base.root import Root, RootOrPath, as_root
from claudefs.model import Source
from claudefs.model.arguments import Names, SessionName, as_choices, name_of
from claudefs.model.work import TODO_STATUSES, Todo
from claudefs.sessions.by_path import rereadable
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.resolve import find_session, raising_for
from claudefs.sessions.running import running_session_ids
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.sessions.selection import files_of, history_instead, select_all
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import originals
from claudefs.transcript.team_history import checklists


class Owner(NamedTuple):
    """Whose todo list it is: a session's own, or one of its subagents'."""

    session_id: str
    agent_id: str | None


def list_todos(
    root: RootOrPath,
    session: SessionName | None = None,
    *,
    project: ProjectName = None,
    history: bool = False,
    statuses: Names = (),
    fall_back: bool = False,
    limit: int | None = None,
) -> list[Todo]:
    """List the todos of all sessions, or of one.

    A session that is named or running, and has none in the files, gives its last TodoWrite call.
    With `history`, every item that any call ever listed is there, as it was last seen. With
    `fall_back`, a session whose list is empty gives that history, and a notice says so.
    """
    root = as_root(root)
    statuses = as_choices("status", statuses, TODO_STATUSES)
    read = partial(_read_all, root, session, project)
    if fall_back and session is not None and not history:
        why = f"the files hold no todos for {name_of(session)}"
        todos = read(False)
        if not todos:
            todos = history_instead(read, root, why)
        elif todos[0].source == "transcript":
            root.on_notice(f"{why}; this is the last list in its history")
    else:
        todos = read(history)
    return [todo for todo in todos if not statuses or todo.status in statuses][:limit]


def _read_all(
    root: Root, session: SessionName | None, project: ProjectName, history: bool
) -> list[Todo]:
    owners = {path: owner_of(path) for path in files_in(root.layout.todos, ".json", root.on_damage)}
    paths = list(owners)
    files: list[Transcript] = []
    if session is not None:
        wanted, files = _find_owner(root, session, project, owners.values())
        root = raising_for(root, files[:1])
        paths = [path for path in paths if owners[path].session_id == wanted.session_id]
        if wanted.agent_id is not None:
            paths = [path for path in paths if owners[path].agent_id == wanted.agent_id]
    elif Scope(project) or history:
        sessions = select_all(root, project, subagents=history).sessions
        files = transcripts_of(sessions)
        if Scope(project):
            in_project = {each.main.session_id for each in sessions}
            paths = [path for path in paths if owners[path].session_id in in_project]
    todos = [todo for path in paths for todo in read_todos(path, root.on_damage) or ()]
    if session is None and not history:
        files = _running_without_files(root, project, owners.values())
    if history or session is None or not todos:
        on_disk = {_todo_key(todo) for todo in todos}
        logged = _from_transcripts(root, files, keep_dropped=history)
        todos = [todo for todo in logged if _todo_key(todo) not in on_disk] + todos
        if logged or history:
            todos.sort(key=lambda todo: (todo.session_id, todo.agent_id or ""))
    return todos


def _running_without_files(
    root: Root, project: ProjectName, owners: Iterable[Owner]
) -> list[Transcript]:
    """The transcripts of the running sessions whose clients write no todo files."""
    ids = running_session_ids(root) - {owner.session_id for owner in owners}
    sessions = select_all(root, project).sessions if ids else []
    return transcripts_of([each for each in sessions if each.main.session_id in ids])


def read_todos(path: str, on_damage: OnDamage) -> list[Todo] | None:
    """Return the todos in a file, or None where it is missing or does not parse."""
    items = read_array(path, on_damage)
    if items is None:
        return None
    todos = as_todos(owner_of(path), (item for item in items if type(item) is dict), "file")
    if len(todos) < len(items):
        on_damage(Damage(path, None, "an entry is no todo: it has no content"))
    return todos


def owner_of(path: str) -> Owner:
    """Read a file's name, `<session>-agent-<agent>`. A session's own list repeats its id."""
    session_id, _, agent_id = os.path.basename(path).removesuffix(".json").partition("-agent-")
    return Owner(session_id, None if agent_id in ("", session_id) else agent_id)


def _todo_key(todo: Todo) -> tuple[str, str | None, str]:
    return todo.session_id, todo.agent_id, todo.content


def _find_owner(
    root: Root, session: SessionName, project: ProjectName, known: Iterable[Owner]
) -> tuple[Owner, list[Transcript]]:
    """Return the owner that a SESSION or a team names, and its transcripts if they still exist."""
    try:
        file = rereadable(_session_or_lead(root, session, project))
    except UsageError:  # a todo list can outlive its transcript
        name = name_of(session)
        ids = {owner.session_id for owner in known if name and owner.session_id.startswith(name)}
        if len(ids) != 1:
            raise
        return Owner(ids.pop(), None), []
    return Owner(file.session_id, file.agent_id), files_of(root, file).transcripts


def _session_or_lead(root: Root, name: SessionName, project: ProjectName) -> Transcript:
    """Find a session, or the lead of the team of that name, as `tasks` takes both."""
    try:
        return find_session(root, name, project)
    except AmbiguousError:
        raise
    except UsageError:
        with suppress(UsageError):
            return find_session(root, f"@{name_of(name)}", project)
        raise


def _from_transcripts(root: Root, files: list[Transcript], keep_dropped: bool) -> list[Todo]:
    """Return each owner's last TodoWrite list; with `keep_dropped`, also the items before it."""
    lists: dict[Owner, dict[str, Todo]] = {}
    for file, each in originals({file: list(checklists(file, root.on_damage)) for file in files}):
        owner = Owner(file.session_id, each.agent_id)
        listed = {todo.content: todo for todo in as_todos(owner, each.items, "transcript")}
        lists[owner] = lists.get(owner, {}) | listed if keep_dropped else listed
    return [todo for todos in lists.values() for todo in todos.values()]


def as_todos(owner: Owner, items: Iterable[Json], source: Source) -> list[Todo]:
    return [
        Todo(
            session_id=owner.session_id,
            agent_id=owner.agent_id,
            content=content,
            status=as_text(item.get("status")) or "pending",
            active_form=as_text(item.get("activeForm")),
            source=source,
        )
        for item in items
        if (content := as_id(item.get("content")))
    ]
