"""Teams, with what their members are doing."""

import os
from collections import Counter
from typing import Any

from claudefs.base.errors import AmbiguousError, UsageError
from claudefs.base.root import Root, RootOrPath, as_root
from claudefs.model.arguments import SessionName, name_of
from claudefs.model.teams import Member, MemberStatus, Team, TeamDetails
from claudefs.model.work import TODO_STATUSES, Task
from claudefs.sessions.activity import Activities, State
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.roster import MemberConfig, Roster, likeliest_to_run, rosters, teams_within
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.address import find_team
from claudefs.teams.mail.inbox import mail_of, merge_mail, oldest_first
from claudefs.teams.mail.listing import MailHistory
from claudefs.teams.tasks.files import high_water_mark, is_hidden, is_open, read_list
from claudefs.teams.tasks.in_force import list_of_team
from claudefs.teams.tasks.listing import list_tasks

_LATEST_MAIL = 5
_STATUSES: dict[State | None, MemberStatus] = {
    "working": "working",
    "waiting": "waiting",
    "idle": "idle",
    "failed": "idle",
    "gone": "shut_down",
    None: "starting",
}


def list_teams(root: RootOrPath, *, project: ProjectName = None, **narrowing: Any) -> list[Team]:
    """List teams, the newest first. `project` takes those with a member in, under or above it."""
    root, wanted = as_root(root), Narrowing(Team, "last_active", "created", **narrowing)
    teams = Teams(root, rosters(root))
    chosen = _newest_first(teams_within(teams.rosters, project))
    return wanted.of(describe_team(root, roster, teams) for roster in chosen)


def show_team(
    root: RootOrPath,
    team: SessionName | None = None,
    *,
    project: ProjectName = None,
    fall_back: bool = False,
    newest: bool = False,
) -> TeamDetails:
    """Describe the team with this name, or the one that this session leads.

    Without a name it takes the only team, the only one at work here, or the only running one.
    With `newest`, it takes the newest of the project, or of the current directory; teams that are
    running and teams that have teammates come first.
    With `fall_back`, tasks that the client has wiped are counted from the transcripts.
    """
    root = as_root(root)
    known = rosters(root)
    if team is None and newest:
        roster = _newest_team(root, known, project)
    elif team is None:
        roster = _default_team(root, known, project)
    else:
        roster = find_team(root, name_of(team), known, project)
    state = _TeamState(root, roster, Teams(root, known))
    if fall_back and not state.tasks and high_water_mark(root, state.task_list):
        state.tasks = list_tasks(root, roster.name, fall_back=True)
    latest_mail = state.mail[::-1][:_LATEST_MAIL]
    open_tasks = list(filter(is_open, state.tasks))
    return TeamDetails(**vars(state.team()), latest_mail=latest_mail, open_tasks=open_tasks)


def describe_team(root: Root, roster: Roster, teams: Teams) -> Team:
    """Make a team's record from its processes, its transcripts, its mail and its tasks."""
    return _TeamState(root, roster, teams).team()


class _TeamState:
    """What the root holds about one team."""

    def __init__(self, root: Root, roster: Roster, teams: Teams) -> None:
        self._roster, self._teams = roster, teams
        self._activities = Activities(root, teams)
        self._entries = mail_of(roster, root.on_damage)
        history = MailHistory(root, teams)
        mail = merge_mail(self._entries, history.of_team(roster))
        self.mail = oldest_first(history.with_undelivered(mail, [roster]))
        self.task_list = list_of_team(root, teams, roster)
        self.tasks = read_list(root, self.task_list)

    def team(self) -> Team:
        roster = self._roster
        # Members who shut down leave the config. An inbox whose owner never spoke is just a typo.
        senders = {message.from_ for message in self.mail}
        former = {name for name, _ in roster.inboxes if name in senders} - roster.members.keys()
        configs = [*roster.members.values(), *(MemberConfig(name) for name in sorted(former))]
        counts = Counter(task.status for task in self.tasks if not is_hidden(task))
        return Team(
            name=roster.name,
            description=roster.description,
            created=roster.created,
            lead_session_id=roster.lead_session_id,
            running=self._teams.is_running(roster),
            members=[self._member(config) for config in configs],
            task_counts={status: counts[status] for status in TODO_STATUSES},
        )

    def _member(self, config: MemberConfig) -> Member:
        roster, task = self._roster, _task_of(config, self.tasks)
        sent = [message for message in self.mail if message.from_ == config.name]
        file = self._teams.transcript_of(roster, config.name)
        session_id = (file.agent_id or file.session_id) if file else None
        if config.name == roster.lead:
            process = self._teams.lead_process(roster)
            session_id = process.session_id if process else roster.lead_session_id
        activity = self._activities.of_member(roster, config.name, file, self.mail)
        if not activity.is_certain and task and task.status == "in_progress":
            activity = activity._replace(state="working")
        times = [file.last_dated() if file else None, *(message.timestamp for message in sent)]
        member = Member(
            name=config.name,
            agent_id=config.agent_id or f"{config.name}@{roster.name}",
            type=config.type,
            model=config.model,
            cwd=config.cwd,
            color=config.color or (sent[-1].color if sent else None),
            status=_STATUSES[activity.state],
            unread=sum(1 for entry in self._entries if entry.to == config.name and not entry.read),
            is_lead=config.name == roster.lead,
            waiting_for=activity.waiting_for,
            session_id=session_id,
            last_active=max(filter(None, [*times, activity.since]), default=None),
            status_since=activity.since,
            failure=activity.failure,
        )
        if activity.call:
            member.tool, member.tool_call = activity.call.tool, activity.call.text
        if task:
            member.task_id, member.task_subject = task.id, task.subject
            member.task_status = task.status
        return member


def _task_of(member: MemberConfig, tasks: list[Task]) -> Task | None:
    """Return the task that a member is working on, or else the next that it was given."""
    names = member.name, member.agent_id or member.name
    own = [task for task in tasks if task.owner in names and not is_hidden(task)]
    started = [task for task in own if task.status == "in_progress"]
    pending = [task for task in own if task.status == "pending"]
    return next(iter(started or [task for task in pending if task.ready] or pending), None)


def _newest_first(teams: list[Roster]) -> list[Roster]:
    return sorted(teams, key=lambda team: team.created or "", reverse=True)


def _teams_here(known: list[Roster]) -> list[Roster]:
    try:
        return teams_within(known, os.curdir)
    except UsageError:  # the current directory has been deleted
        return []


def _newest_team(root: Root, known: list[Roster], project: ProjectName) -> Roster:
    here = teams_within(known, project) if project else _teams_here(known)
    if not here:
        raise UsageError("this project has no team")
    likeliest = likeliest_to_run(here, registrations(root))
    return max(likeliest, key=lambda team: team.created or "")


def _default_team(root: Root, known: list[Roster], project: ProjectName) -> Roster:
    teams = teams_within(known, project) if project else _teams_here(known) or known
    registered = registrations(root)
    teams = [team for team in teams if team.is_running(registered)] or teams
    if not teams:
        raise UsageError("there is no team")
    if len(teams) > 1:
        names = ", ".join(team.name for team in _newest_first(teams))
        raise AmbiguousError(f"there are {len(teams)} teams; name one of {names}")
    return teams[0]
