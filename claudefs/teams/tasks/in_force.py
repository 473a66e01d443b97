"""Which list a team's or a session's client really uses, and so whose a task is.

It is usually the one named after them. CLAUDE_CODE_TASK_LIST_ID or a resume can make it another,
and no file says so. Then it is the list that holds the task which their agents last worked on.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import TypeVar

from claudefs.base.codec import as_id
from claudefs.base.disk.files import entries
from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import ignore
from claudefs.base.layout import GENERATED_PREFIX
from claudefs.base.root import Root, quietly
from claudefs.base.times import from_epoch, to_epoch
from claudefs.model.work import Task, Todo
from claudefs.sessions.files import is_uuid, main_files, project_folders
from claudefs.sessions.roster import Roster, file_name
from claudefs.sessions.teams import Teams
from claudefs.teams.tasks.files import high_water_mark, is_number, read_task
from claudefs.transcript.file import Transcript
from claudefs.transcript.team_history import TaskStep, task_steps

_CLOCK_SLACK_SECONDS = 2
_Item = TypeVar("_Item", Task, Todo)


def list_of_team(root: Root, teams: Teams, team: Roster) -> str:
    """Return the list that a team uses."""
    # Of old clients' two spellings of a name, the one in use counts.
    spellings = dict.fromkeys((team.folder, team.mail_folder))
    own = max(spellings, key=lambda folder: len(entries(root.layout.task_list(folder), ignore)))
    if not teams.named_lists():
        return own
    files = teams.all_transcripts(team)
    return list_worked_on(root, files, own, teams.named_lists(), team.created or "")


def teams_using(root: Root, teams: Teams, name: str) -> Iterator[Roster]:
    """Yield the team that a list is called after, or else those that are known to use it."""
    if teams.is_named_list(name):
        yield from (team for team in teams.rosters if list_of_team(root, teams, team) == name)
    elif team := teams.called(name):
        yield team


def start_of_work(teams: Teams, team: Roster) -> float:
    """Return a time before which a team had no task, in seconds of the epoch."""
    files = teams.all_transcripts(team)
    times = (step.started for file in files for step in task_steps(file, ignore))
    return min(map(to_epoch, filter(None, times)), default=math.inf) - _CLOCK_SLACK_SECONDS


def list_called_after(root: Root, teams: Teams, name: str) -> str:
    """Return the list of the team with this name, also if the team has been removed."""
    team = teams.called(name)
    return list_of_team(root, teams, team) if team else file_name(name)


def list_worked_on(
    root: Root, files: Iterable[Transcript], usual: str, others: Iterable[str], since: str | None
) -> str:
    """Return the list that holds the last task in these transcripts; if in doubt, the usual one.

    A task is known by its id and subject. It may have been renamed or wiped since, so for a call
    made after `since` it is enough that a list's task of that id has changed after the call.
    """
    found = (step for file in files for step in task_steps(file, ignore))
    # An assignment may come from outside, from someone who had the wrong list.
    steps = sorted(
        (step for step in found if is_number(step.task_id) and step.started),
        key=lambda step: (step.kind != "assigned", step.timestamp),
    )
    if not steps:
        return usual
    last = steps[-1]
    subjects = (as_id(step.fields.get("subject")) for step in steps if step.task_id == last.task_id)
    subject = [None, *filter(None, subjects)][-1]

    def holds(name: str) -> bool:
        task = read_task(name, root.layout.task(name, last.task_id), ignore)
        return task is not None and task.subject == subject

    if holds(usual) or _delay_of_change(root, usual, last) is not None:
        return usual
    delays = {name: _delay_of_change(root, name, last) for name in sorted(others)}
    changed = {name: delay for name, delay in delays.items() if delay is not None}
    soonest_first = sorted(changed, key=changed.__getitem__)
    is_recent = since is not None and last.kind != "assigned" and last.started >= since
    holders = filter(holds, [*soonest_first, *delays])
    return next(chain(holders, soonest_first if is_recent else ()), usual)


def _delay_of_change(root: Root, name: str, step: TaskStep) -> float | None:
    """Return how long after a step a list's task of that id was written or removed, if it was."""
    stamp = stamp_of(root.layout.task(name, step.task_id))
    if stamp is None and int(step.task_id) <= high_water_mark(root, name):
        stamp = stamp_of(root.layout.high_water_mark(name))
    if stamp is None:
        return None
    delay = stamp.mtime - to_epoch(step.started)
    return abs(delay) if delay > -_CLOCK_SLACK_SECONDS else None


class Places:
    """Fills in the session, project and time of a task or a todo, which its file lacks."""

    def __init__(self, root: Root, teams: Teams | None = None) -> None:
        self._root, self._teams = quietly(root), teams or Teams(root)
        self._of_lists: dict[str, tuple[str | None, str | None]] = {}

    def fill(self, item: _Item, path: str | None = None) -> _Item:
        """Complete a task, or a todo from the file at `path`. What a transcript told is kept."""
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
            item.modified = from_epoch(stamp.mtime)
        return item

    def _of_list(self, name: str) -> tuple[str | None, str | None]:
        """The session that a list is named after or whose team uses it, and where its lead is."""
        if is_uuid(name):
            return name, None
        if team := next(teams_using(self._root, self._teams, name), None):
            lead = team.members.get(team.lead)
            return team.lead_session_id, lead and lead.cwd
        start = name.removeprefix(GENERATED_PREFIX)
        return self._by_start.get(start) if start != name else None, None

    @cached_property
    def _by_start(self) -> dict[str, str]:
        files = main_files(project_folders(self._root, nested=False))
        return {file.session_id[:8]: file.session_id for file in files}
