"""sessions-index.json, which clients stopped updating: it adds to transcripts, never overrules."""

import os
from functools import lru_cache
from typing import NamedTuple

from claudefs.base.codec import Json, as_count, as_id, as_objects, as_text
from claudefs.base.disk.files import read_object
from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import OnDamage, ignore
from claudefs.base.layout import SESSIONS_INDEX, Layout
from claudefs.base.text import one_line
from claudefs.base.times import as_timestamp
from claudefs.transcript.records import branch_name
from claudefs.transcript.summary import LONGEST_PROMPT, Summary

_NO_PROMPT = "No prompt"


class IndexEntry(NamedTuple):
    summary: Summary
    description: str | None


class SessionsIndex(NamedTuple):
    """The project that a folder stands for, and its sessions by id."""

    project: str | None
    sessions: dict[str, IndexEntry]

    def project_of(self, session_id: str) -> str | None:
        entry = self.sessions.get(session_id)
        return entry.summary.cwd if entry else self.project


NO_SESSIONS_INDEX = SessionsIndex(None, {})


def read_sessions_index(folder: str, on_damage: OnDamage) -> SessionsIndex:
    """The index in the project folder at this path."""
    index = read_object(os.path.join(folder, SESSIONS_INDEX), on_damage)
    if not index:
        return NO_SESSIONS_INDEX
    project, sessions = as_text(index.get("originalPath")), {}
    layout = Layout(os.path.dirname(os.path.dirname(folder)))
    is_removing = os.path.isdir(layout.removing)
    for entry in as_objects(index.get("entries")):
        session_id = as_id(entry.get("sessionId"))
        if session_id and not (is_removing and os.path.exists(layout.removal_note(session_id))):
            description = as_text(entry.get("summary"))
            sessions[session_id] = IndexEntry(_summary_of(entry, project), description)
    return SessionsIndex(project, sessions)


def _summary_of(entry: Json, project: str | None) -> Summary:
    summary, prompt = Summary(), as_text(entry.get("firstPrompt")) or _NO_PROMPT
    summary.cwd = as_text(entry.get("projectPath")) or project
    summary.branch = branch_name(as_text(entry.get("gitBranch")))
    summary.created = as_timestamp(entry.get("created"))
    summary.modified = as_timestamp(entry.get("modified") or entry.get("fileMtime"))
    summary.custom_title = as_text(entry.get("customTitle"))
    summary.first_prompt = None if prompt == _NO_PROMPT else one_line(prompt, LONGEST_PROMPT)
    summary.messages = as_count(entry.get("messageCount"))
    summary.has_sidechain = entry.get("isSidechain") is True
    summary.has_conversation = not summary.has_sidechain
    return summary


def sessions_index_in(folders: list[str]) -> SessionsIndex:
    """The index of a folder that may lie in several roots. It is read again when it has changed."""
    states = [(folder, stamp_of(os.path.join(folder, SESSIONS_INDEX))) for folder in folders]
    present = tuple((folder, state) for folder, state in states if state)
    return _remembered_index(present) if present else NO_SESSIONS_INDEX


@lru_cache(maxsize=256)
def _remembered_index(states: tuple[tuple[str, object], ...]) -> SessionsIndex:
    """Where the indexes of several roots differ, the first is right."""
    project, sessions = None, {}
    for folder, _ in reversed(states):
        index = read_sessions_index(folder, ignore)
        project = index.project or project
        sessions.update(index.sessions)
    return SessionsIndex(project, sessions)
