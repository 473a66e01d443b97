"""Which sessions may be removed: those that are named beyond doubt, and do not run."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from claudefs.base import system
from claudefs.base.disk.files import is_stream
from claudefs.base.errors import ClaudefsError, Damage, UsageError, ambiguous_name
from claudefs.base.layout import TRANSCRIPT_SUFFIX
from claudefs.base.root import quietly
from claudefs.model.arguments import SessionHandle, SessionName
from claudefs.sessions.activity import QUIET_MINUTES, Activities
from claudefs.sessions.by_path import at_path, in_stream
from claudefs.sessions.by_title import candidate
from claudefs.sessions.files import is_uuid
from claudefs.sessions.listing import all_sessions
from claudefs.sessions.resolve import LATEST, SELF, find_session_id
from claudefs.sessions.running import liveness, registrations
from claudefs.sessions.teams import Teams
from claudefs.upkeep.removing.belongings import Inventory
from claudefs.upkeep.rename import whole_session

_SHORTEST_PREFIX = 4


class NameFinder:
    """Finds the named sessions. A removal accepts fewer kinds of name than reading does."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._root = inventory, inventory.root
        # An id becomes part of a path, and an index may hold any text.
        self._ids = {each for each in inventory.ids if re.fullmatch(r"\w[\w. -]*", each)}

    def ids_of(self, name: SessionName) -> Iterator[tuple[str, str]]:
        """Yield the id of each session that a name or a piped list means, and its given name."""
        if isinstance(name, SessionHandle):  # its path tells which root it is of
            is_there = name.path and os.path.exists(name.path)
            yield self._id_of(str(name.path if is_there else name.id), is_listed=True), name.id
        elif not is_stream(name):
            yield self._id_of(name, is_listed=False), name
        elif isinstance(listed := in_stream(self._root, name), list):
            yield from ((self._id_of(each, is_listed=True), each) for each in listed)
        else:
            raise UsageError("this takes a list of sessions, and not a transcript or a hook's JSON")

    @cached_property
    def _titles(self) -> dict[str, str]:
        listed = all_sessions(quietly(self._root), include_hidden=True)
        return {each.id: each.title for each in listed if each.id in self._ids}

    def _id_of(self, name: str, *, is_listed: bool) -> str:
        if is_uuid(name):
            return name if name in self._ids else name.lower()
        notes = self._inventory.unfinished.items()
        found = {session_id for session_id, note in notes if note.get("name") == name}
        if not found and name in (LATEST, SELF) and not is_listed:
            name = find_session_id(self._root, name, given_only=True)
        elif not found and TRANSCRIPT_SUFFIX in name and os.path.isfile(os.path.expanduser(name)):
            name = whole_session(self._root, at_path(name)).session_id
        found |= self._ids & {name}
        if len(name) >= _SHORTEST_PREFIX and not found:
            found = {each for each in self._ids if each.startswith(name.lower())}
        if not is_listed:
            found |= {each for each, title in self._titles.items() if title == name}
        if len(found) > 1:
            offered = [candidate(each, self._titles.get(each, "")) for each in sorted(found)]
            raise ambiguous_name("sessions", name, offered)
        if not found:
            raise UsageError(
                f"no session matches {name!r}; to remove one, give its id, at least "
                f"{_SHORTEST_PREFIX} characters of that, or its whole title"
            )
        return found.pop()


def refuse_if_running(inventory: Inventory, ids: list[str]) -> None:
    """Raise if a client may be at work in one of these sessions."""
    for session_id, reason in _signs_of_life(inventory, ids):
        raise ClaudefsError(f"session {session_id} {reason}")


def _signs_of_life(inventory: Inventory, ids: list[str]) -> Iterator[tuple[str, str]]:
    root, damage = inventory.root, list[Damage]()
    doubt = "may be running; quit it, or, if it has ended, delete"
    for found in registrations(root, damage.append):
        if found.session_id in ids and found.liveness == "alive":
            yield found.session_id, f"is running (pid {found.pid}); quit it first"
        elif found.session_id in ids and found.liveness == "unknown":
            yield found.session_id, f"{doubt} {system.shell_quote(found.path)}"
    for path in (each.path for each in damage if ids):  # it could be of any session
        pid = os.path.basename(path).removesuffix(".json")
        if not pid.isdecimal() or liveness(int(pid), None, None, None) != "dead":
            yield ids[0], f"may be running: {path} cannot be read"
    teams = Teams(root)
    activities = Activities(root, teams)
    for team in teams.rosters:
        if team.lead_session_id in ids and teams.is_running(team) and not teams.lead_process(team):
            yield team.lead_session_id, f"leads the running team {team.name}; quit it first"
    for session_id in ids:
        files = [f for each in inventory.sessions.get(session_id, ()) for f in each.transcripts]
        for file in files:  # a subagent may be at work long after its session's last line
            is_in_process = file.agent_id and teams.stated_by(file).agent  # its lead speaks for it
            if not is_in_process and activities.of(file).state != "gone":
                team_folders = [root.layout.team_folder(name) for name in teams.of(file)]
                if folder := next(filter(os.path.isdir, team_folders), None):
                    yield session_id, f"{doubt} its team, {system.shell_quote(folder)}"
                yield session_id, f"may be running, until it is quiet for {QUIET_MINUTES} minutes"
