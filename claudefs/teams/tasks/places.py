"""The session, the project and the time of a task or a todo, none of which its file records."""

from functools import cached_property
from typing import TypeVar

from claudefs.base.disk.growth import stamp_of
from claudefs.base.layout import GENERATED_PREFIX
from claudefs.base.root import Root, quietly
from claudefs.base.times import from_epoch
from claudefs.model.work import Task, Todo
from claudefs.sessions.files import is_uuid, main_files, project_folders
from claudefs.sessions.teams import Teams
from claudefs.teams.tasks.in_force import list_of_team

_Item = TypeVar("_Item", Task, Todo)


class Places:
    """Fills in where records belong. What a transcript told of one is kept."""

    def __init__(self, root: Root, teams: Teams | None = None) -> None:
        self._root, self._teams = quietly(root), teams or Teams(root)
        self._of_lists: dict[str, tuple[str | None, str | None]] = {}

    def fill(self, item: _Item, path: str | None = None) -> _Item:
        """Complete a task, or a todo that lies in the file at `path`."""
        directory = None
        if isinstance(item, Task):
            path = self._root.layout.task(item.list, item.id)
            if item.list not in self._of_lists:
                self._of_lists[item.list] = self._of_list(item.list)
            session_id, directory = self._of_lists[item.list]
            item.session_id = item.session_id or session_id
        files = self._teams.files_of(item.session_id) if item.session_id else None
        item.project = item.project or (files and files.main.project) or directory
        if path and item.source == "file" and (stamp := stamp_of(path)):
            item.modified = from_epoch(stamp.mtime_ns / 1e9)
        return item

    def _of_list(self, name: str) -> tuple[str | None, str | None]:
        """The session that a list is named after or whose team uses it, and where its lead is."""
        teams = self._teams
        if is_uuid(name):
            return name, None
        users = (team for team in teams.rosters if list_of_team(self._root, teams, team) == name)
        team = next(users, None) if teams.is_named_list(name) else teams.called(name)
        if team:
            lead = team.members.get(team.lead)
            return team.lead_session_id, lead and lead.cwd
        start = name.removeprefix(GENERATED_PREFIX)
        return self._by_start.get(start) if start != name else None, None

    @cached_property
    def _by_start(self) -> dict[str, str]:
        files = main_files(project_folders(self._root, nested=False))
        return {file.session_id[:8]: file.session_id for file in files}
