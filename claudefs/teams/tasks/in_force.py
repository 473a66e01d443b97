"""Which list a team's or a session's client really uses.

It is usually the one named after them. CLAUDE_CODE_TASK_LIST_ID or a resume can make it another,
and no file says so. Then it is the list that holds the task which their agents last worked on.
"""

import math
from collections.abc import Iterable
from itertools import chain

from claudefs.base.codec import as_id
from claudefs.base.disk.files import entries
from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import ignore
from claudefs.base.root import Root
from claudefs.base.times import to_epoch
from claudefs.sessions.roster import Roster, file_name
from claudefs.sessions.teams import Teams
from claudefs.teams.tasks.files import high_water_mark, is_number, read_task
from claudefs.transcript.file import Transcript
from claudefs.transcript.team_history import TaskStep, task_steps

_CLOCK_SLACK_SECONDS = 2


def list_of_team(root: Root, teams: Teams, team: Roster) -> str:
    """Return the list that a team uses."""
    # Of old clients' two spellings of a name, the one in use counts.
    spellings = dict.fromkeys((team.folder, team.mail_folder))
    own = max(spellings, key=lambda folder: len(entries(root.layout.task_list(folder), ignore)))
    if not teams.named_lists():
        return own
    files = chain.from_iterable(teams.transcripts(team).values())
    return list_worked_on(root, files, own, teams.named_lists(), team.created or "")


def start_of_work(teams: Teams, team: Roster) -> float:
    """Return a time before which a team had no task, in seconds of the epoch."""
    files = chain.from_iterable(teams.transcripts(team).values())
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
    delay = stamp.mtime_ns / 1e9 - to_epoch(step.started)
    return abs(delay) if delay > -_CLOCK_SLACK_SECONDS else None
