"""Which of a root's files go into an archive. They are picked by kind, so no setting or key is."""

import os
from collections.abc import Collection, Iterator

from claudefs.disk.files import files_in, is_secret, subfolders, walk_files
from claudefs.errors import ignore
from claudefs.layout import INDEX, TRANSCRIPT_SUFFIX
from claudefs.plans import owners_of, plan_owners
from claudefs.root import Root, quietly
from claudefs.roster import generated_name, plain_name, rosters
from claudefs.sessions.events import Family
from claudefs.sessions.files import group_by_session, is_uuid, project_folders
from claudefs.sessions.index import read_index
from claudefs.sessions.resolve import find_session
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.times import Period, from_epoch
from claudefs.todos import owner_of


class Selection:
    """Tasks, todos, plans and teams go with their sessions; for `since`, by their own times."""

    def __init__(
        self, root: Root, project: ProjectName, since: str | None, exclude: Collection[str]
    ):
        self._root, self._scope, self._period = root, Scope(project), Period(since)
        # A whole id stays a good name after the client has deleted its session.
        self._excluded = {
            n.lower() if is_uuid(n) else find_session(root, n).session_id for n in exclude
        }
        self._folders = project_folders(root)
        found = (
            family
            for family in group_by_session(self._folders)
            if self._scope.holds_file(family[0])
        )
        self._families = [family for family in found if family[0].session_id not in self._excluded]
        self._inside = {family[0].session_id for family in self._families}

    def paths(self) -> list[str]:
        """Relative to the root."""
        recent = [
            f for f in self._families if not self._period.since or f[0].last_dated in self._period
        ]
        found = [path for family in recent for path in self._of_session(family)]
        found += filter(
            self._is_recent, (*self._indexes(), *self._of_teams(), *self._todos(), *self._plans())
        )
        return sorted(
            {os.path.relpath(path, self._root.path) for path in found if not _is_private(path)}
        )

    def _of_session(self, family: Family) -> Iterator[str]:
        first = family[0]
        yield from (file.path for file in family)
        if first.owner:
            home = os.path.join(self._root.layout.project_folder(first.folder), first.owner)
            yield from (entry.path for entry in walk_files(home, self._root.on_damage))
        sidecars = (
            file.path.removesuffix(TRANSCRIPT_SUFFIX) + ".meta.json"
            for file in family
            if file.agent_id
        )
        yield from filter(os.path.lexists, sidecars)

    def _indexes(self) -> Iterator[str]:
        """An index has its sessions' first prompts, so it goes only where they all may."""
        for folder in (folder for folder in self._folders if folder.has_index):
            index = read_index(folder, ignore)
            places = [entry.facts.project for entry in index.sessions.values()] or [index.project]
            is_inside = all(self._scope.holds(place, folder.name) for place in places)
            if is_inside and self._excluded.isdisjoint(index.sessions):
                yield os.path.join(folder.path, INDEX)

    def _of_teams(self) -> Iterator[str]:
        root, teams = self._root, rosters(quietly(self._root))
        barred = {*self._excluded, *map(generated_name, self._excluded)}
        barred |= {
            plain_name(team.folder) for team in teams if team.lead_session_id in self._excluded
        }
        inside = {*self._inside, *map(generated_name, self._inside)}
        inside |= {plain_name(team.folder) for team in teams if team.is_within(self._scope)}

        def chosen(parent: str) -> list[str]:
            names = (folder.name for folder in subfolders(parent, root.on_damage))
            return [
                name
                for name in names
                if plain_name(name) not in barred
                and (not self._scope or plain_name(name) in inside)
            ]

        for name in chosen(root.layout.teams):
            yield from files_in(root.layout.team_folder(name), ".json", root.on_damage)
            yield from files_in(root.layout.inboxes(name), ".json", root.on_damage)
        for name in chosen(root.layout.tasks):
            yield root.layout.high_water_mark(name)
            yield from files_in(root.layout.task_list(name), ".json", root.on_damage)

    def _todos(self) -> Iterator[str]:
        paths = files_in(self._root.layout.todos, ".json", self._root.on_damage)
        return (path for path in paths if self._allows({owner_of(path)[0]}))

    def _plans(self) -> Iterator[str]:
        paths = files_in(self._root.layout.plans, ".md", self._root.on_damage)
        quiet = quietly(self._root)
        owners = plan_owners(quiet) if paths and (self._scope or self._excluded) else {}
        return (
            p
            for p in paths
            if self._allows(set(owners_of(os.path.basename(p)[: -len(".md")], owners)))
        )

    def _allows(self, owners: set[str]) -> bool:
        return self._excluded.isdisjoint(owners) and (
            not self._scope or bool(owners & self._inside)
        )

    def _is_recent(self, path: str) -> bool:
        try:
            return from_epoch(os.lstat(path).st_mtime) in self._period
        except OSError:
            return False


def _is_private(path: str) -> bool:
    name = os.path.basename(path).lower()
    is_setting = (
        name in ("settings.json", "settings.local.json") and f"{os.sep}inboxes{os.sep}" not in path
    )
    return is_secret(path) or is_setting or name.endswith((".pem", ".lock")) or name == ".env"
