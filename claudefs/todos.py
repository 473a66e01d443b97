"""Todo lists: from todos/, which only old clients write, and from TodoWrite calls."""

import os
from collections.abc import Iterable

from claudefs.codec import Json, as_id, as_text
from claudefs.disk.files import files_in, read_array
from claudefs.errors import Damage, OnDamage, UsageError
from claudefs.model import Source
from claudefs.model.work import Todo
from claudefs.root import Root
from claudefs.sessions.events import Family, families_within
from claudefs.sessions.files import agents_of
from claudefs.sessions.resolve import find_session, rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.ownership import Claims
from claudefs.transcript.team_history import todo_writes

_Owner = tuple[str, str | None]  # a session, and its subagent


def list_todos(
    root: Root, session: str | None = None, *, project: ProjectName = None, history: bool = False
) -> list[Todo]:
    """Todos of all sessions, or of one, which falls back on its last TodoWrite call.

    With `history`, every item that any call ever listed is there, as it was last seen.
    """
    paths = files_in(root.layout.todos, ".json", root.on_damage)
    families: list[Family] = []
    if session is not None:
        session_id, families = _named(root, session, project, {owner_of(p)[0] for p in paths})
        agent_id = families[0][0].agent_id if families else None
        paths = [
            p for p in paths if owner_of(p)[0] == session_id and agent_id in (None, owner_of(p)[1])
        ]
    elif project is not None or history:
        families = families_within(root, project, subagents=history)
        inside = {family[0].session_id for family in families}
        paths = [path for path in paths if project is None or owner_of(path)[0] in inside]
    todos = [todo for path in paths for todo in read_todos(path, root.on_damage) or ()]
    if history or (session is not None and not todos):
        held = {(todo.session_id, todo.agent_id, todo.content) for todo in todos}
        remembered = _remembered(root, families, history)
        todos = [t for t in remembered if (t.session_id, t.agent_id, t.content) not in held] + todos
        todos.sort(key=lambda todo: (todo.session_id, todo.agent_id or ""))
    return todos


def read_todos(path: str, on_damage: OnDamage) -> list[Todo] | None:
    """None where the file is missing or does not parse."""
    items = read_array(path, on_damage)
    if items is None:
        return None
    todos = _todos(owner_of(path), (item for item in items if type(item) is dict), "file")
    if len(todos) < len(items):
        on_damage(Damage(path, None, "an entry is no todo: it has no content"))
    return todos


def owner_of(path: str) -> _Owner:
    session_id, _, agent_id = os.path.basename(path).removesuffix(".json").partition("-agent-")
    return session_id, None if agent_id in ("", session_id) else agent_id


def _named(
    root: Root, name: str, project: ProjectName, owners: set[str]
) -> tuple[str, list[Family]]:
    try:
        file = rereadable(find_session(root, name, project))
    except UsageError:  # a todo list can outlive its transcript
        matches = [owner for owner in owners if name and owner.startswith(name)]
        if len(matches) != 1:
            raise
        return matches[0], []
    return file.session_id, [[file, *agents_of(file, root.on_damage)]]


def _remembered(root: Root, families: list[Family], everything: bool) -> list[Todo]:
    found = [(f, list(todo_writes(f, root.on_damage))) for family in families for f in family]
    claims, lists = Claims(()), dict[_Owner, dict[str, Todo]]()
    for file, writes in sorted((e for e in found if e[1]), key=lambda entry: entry[0].rank):
        for parsed, items in writes:
            if not claims.is_copy(parsed.record, file.path):
                owner = file.session_id, parsed.events[0].agent_id
                earlier = lists.get(owner, {}) if everything else {}
                lists[owner] = earlier | {t.content: t for t in _todos(owner, items, "transcript")}
    return [todo for todos in lists.values() for todo in todos.values()]


def _todos(owner: _Owner, items: Iterable[Json], source: Source) -> list[Todo]:
    return [
        Todo(
            session_id=owner[0],
            agent_id=owner[1],
            content=content,
            status=as_text(item.get("status")) or "pending",
            active_form=as_text(item.get("activeForm")),
            source=source,
        )
        for item in items
        if (content := as_id(item.get("content")))
    ]
