"""What sessions planned, and what they left undone."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from claudefs.base.codec import Json
from claudefs.base.errors import ignore
from claudefs.base.layout import generated_name
from claudefs.base.root import Root
from claudefs.base.text import first_heading
from claudefs.details.conversation import Conversation
from claudefs.index.index import Index
from claudefs.index.parts import unpack_tally
from claudefs.model.work import CLOSED_STATUSES, Todo
from claudefs.sessions.files import SessionFiles, transcripts_of
from claudefs.teams.tasks.files import is_hidden, list_names, read_list, sort_and_mark_ready
from claudefs.transcript.file import Transcript
from claudefs.transcript.tools import PLAN_TOOL, TASK_TOOLS, TODO_TOOL

if TYPE_CHECKING:
    from claudefs.transcript.plans import Draft


def open_tasks(
    index: Index, conversations: list[Conversation], around: list[SessionFiles]
) -> Iterator[Json]:
    """What is open on each session's last task list, or else on its last todo list.

    The sessions `around` them, such as teammates, may have finished some of those tasks.
    """
    tasks = _last_task_lists(index, [each.files for each in conversations], around)
    for each in conversations:
        items = tasks.get(each.files.main.session_id) if not each.files.main.subagent else None
        items = items or _last_todo_list(index.root, each)
        yield {"open_tasks": [item for item in items if item.status not in CLOSED_STATUSES]}


def _last_task_lists(
    index: Index, chosen: list[SessionFiles], around: list[SessionFiles]
) -> dict[str, list[Todo]]:
    root, ids = index.root, {each.main.session_id for each in chosen}
    tallies = index.load("tally", transcripts_of(around))
    users = [f for f in tallies if not unpack_tally(tallies[f]).tools.keys().isdisjoint(TASK_TOOLS)]
    on_disk, names, rebuilt = set(list_names(root)), {}, {}
    for session_id in ids:
        if own := on_disk.intersection((session_id, generated_name(session_id))):
            names[session_id] = min(own)
    if any(file.session_id in ids for file in users):
        from claudefs.teams.tasks.history import replay_tasks

        history = replay_tasks(root, files=users)
        names.update({name: each for name in ids for each in history.used_by.get(name, ())})
        rebuilt = history.lists
    lists = {}
    for session_id, name in names.items():
        tasks = rebuilt.get(name, {}) | {task.id: task for task in read_list(root, name)}
        lists[session_id] = [
            Todo(
                session_id=session_id,
                agent_id=None,
                content=task.subject,
                status=task.status,
                active_form=task.active_form,
                source=task.source,
            )
            for task in sort_and_mark_ready(tasks.values())
            if not is_hidden(task)
        ]
    return lists


def _last_todo_list(root: Root, conversation: Conversation) -> list[Todo]:
    if TODO_TOOL not in conversation.tally.tools:
        return []
    from claudefs.teams.todos import Owner, as_todos
    from claudefs.transcript.team_history import checklists

    main = conversation.files.main
    own = [each for each in checklists(main, root.on_damage) if each.agent_id == main.subagent]
    return as_todos(
        Owner(main.session_id, main.subagent), own[-1].items if own else [], "transcript"
    )


def plans(index: Index, conversations: list[Conversation]) -> Iterator[Json]:
    """The titles of each session's plans: as it recorded them, or else of the files it names."""
    if not any(each.summary.plans or _has_planned(each) for each in conversations):
        yield from ({"plans": []} for _ in conversations)
        return
    from claudefs.sessions.plan_history import search_drafts, versions_by_name
    from claudefs.sessions.plans import plan_files, read_plan

    stored = {os.path.basename(path).removesuffix(".md"): path for path in plan_files(index.root)}
    planners = [each.files.main for each in conversations if _has_planned(each)]
    drafts: dict[Transcript, list[tuple[Transcript, Draft]]] = {}
    for file, draft in search_drafts(index.root, [part for f in planners for part in f.parts]):
        drafts.setdefault(file, []).append((file, draft))
    for each in conversations:
        own = (draft for part in each.files.main.parts for draft in drafts.get(part, ()))
        versions = versions_by_name(own)
        in_order = sorted(versions, key=lambda name: versions[name][-1].timestamp)
        titles = [first_heading(versions[name][-1].text) or name for name in in_order]
        for name in each.summary.plans:
            if (
                name in stored
                and name not in versions
                and (plan := read_plan(stored[name], ignore))
            ):
                titles.append(plan.title)
        yield {"plans": list(dict.fromkeys(titles))}


def _has_planned(conversation: Conversation) -> bool:
    """Whether its transcript is worth searching for plans."""
    return PLAN_TOOL in conversation.tally.tools or conversation.summary.has_plan
