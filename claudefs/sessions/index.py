"""sessions-index.json, which clients stopped updating: it adds to transcripts, never overrules."""

import os
from typing import NamedTuple

from claudefs.codec import as_count, as_id, as_objects, as_text
from claudefs.disk.files import read_object
from claudefs.errors import OnDamage
from claudefs.layout import INDEX
from claudefs.sessions.files import Folder
from claudefs.text import one_line
from claudefs.times import as_timestamp
from claudefs.transcript.summary import LONGEST_PROMPT, Summary

_NONE = "No prompt"


class Indexed(NamedTuple):
    facts: Summary
    description: str | None


class Index(NamedTuple):
    project: str | None
    sessions: dict[str, Indexed]


def read_index(folder: Folder, on_damage: OnDamage) -> Index:
    index = folder.has_index and read_object(os.path.join(folder.path, INDEX), on_damage)
    if not index:
        return Index(None, {})
    project, sessions = as_text(index.get("originalPath")), {}
    for entry in as_objects(index.get("entries")):
        prompt, branch = as_text(entry.get("firstPrompt")), as_text(entry.get("gitBranch"))
        facts = Summary(
            cwd=as_text(entry.get("projectPath")) or project,
            branch=None if branch == "HEAD" else branch,
            created=as_timestamp(entry.get("created")),
            modified=as_timestamp(entry.get("modified") or entry.get("fileMtime")),
            custom_title=as_text(entry.get("customTitle")),
            first_prompt=one_line(prompt, LONGEST_PROMPT) if prompt and prompt != _NONE else None,
            messages=as_count(entry.get("messageCount")),
            has_conversation=entry.get("isSidechain") is not True,
            has_sidechain=entry.get("isSidechain") is True,
        )
        if session_id := as_id(entry.get("sessionId")):
            sessions[session_id] = Indexed(facts, as_text(entry.get("summary")))
    return Index(project, sessions)
