"""What sessions planned, and what they left undone."""

import os
from collections.abc import Iterator

from claudefs.base.codec import Json
from claudefs.base.errors import ignore
from claudefs.base.text import first_heading
from claudefs.details.conversation import Conversation
from claudefs.index import read_about
from claudefs.index.index import Index
from claudefs.model.work import CLOSED_STATUSES


def open_tasks(index: Index, conversations: list[Conversation]) -> Iterator[Json]:
    """What is open on each session's last checklist."""
    from claudefs.teams.todos import Owner, checklists_of  # most keys do without it

    sessions = [each.files for each in conversations]
    ids = {files.main.session_id for files in sessions}
    lists = checklists_of(index.root, sessions, ids, is_named=True)
    for files in sessions:
        *_, last = lists.get(Owner(files.main.session_id, files.main.subagent)) or [[]]
        yield {"open_tasks": [todo for todo in last if todo.status not in CLOSED_STATUSES]}


def plans(index: Index, conversations: list[Conversation]) -> Iterator[Json]:
    """The titles of each session's plans: as it recorded them, or else of the files it names."""
    if not any(each.summary.plans or "plans" in each.summary.topics for each in conversations):
        yield from ({"plans": []} for _ in conversations)
        return
    from claudefs.sessions.plan_history import versions_by_name
    from claudefs.sessions.plans import plan_files, read_plan
    from claudefs.transcript.plans import read_drafts

    stored = {os.path.basename(path).removesuffix(".md"): path for path in plan_files(index.root)}
    parts = (part for each in conversations for part in each.files.main.parts)
    drafts = read_about(index.root, parts, "plans", read_drafts)
    for each in conversations:
        own = ((part, draft) for part in each.files.main.parts for draft in drafts.get(part, ()))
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
