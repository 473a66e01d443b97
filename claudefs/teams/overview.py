"""Teams, with what their members are doing."""

import os
from collections import Counter, defaultdict

from claudefs.base.errors import AmbiguousError, UsageError, ignore
from claudefs.base.paths import encode_path
from claudefs.base.root import Root, RootOrPath, as_root
from claudefs.model.arguments import SessionName, name_of
from claudefs.model.teams import Member, MemberStatus, Message, Team, TeamDetails
from claudefs.model.work import TODO_STATUSES, Task
from claudefs.sessions.files import read_folder
from claudefs.sessions.locating import agents_of, session_file
from claudefs.sessions.processes import asked_about, is_in_a_turn
from claudefs.sessions.roster import MemberConfig, Roster, alive_or_first, rosters, teams_within
from claudefs.sessions.running import Registration, registrations
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.address import find_team
from claudefs.teams.mail.inbox import mail_of, merge_mail
from claudefs.teams.mail.listing import MailHistory, newest_first
from claudefs.teams.payloads import is_approved
from claudefs.teams.tasks.files import high_water_mark, is_hidden, list_of_team, read_list
from claudefs.teams.tasks.listing import list_tasks
from claudefs.transcript.file import Transcript

_LATEST_MAIL = 5
_STATUS_BY_PROCESS: dict[str | None, MemberStatus] = {"busy": "working", "waiting": "waiting"}


def is_owner(member: MemberConfig, task: Task) -> bool:
    return bool(task.owner) and task.owner in (member.name, member.agent_id)


def derived_status(
    member: MemberConfig, mail: list[Message], tasks: list[Task], file: Transcript | None
) -> MemberStatus:
    """Infer a status from a member's latest mail or record, or else from its tasks."""
    last_written = file.last_dated() if file else None

    def time_of(message: Message) -> str:
        # Delivered text is dated when it was read, which may be long after its sender went idle.
        is_dated_late = message.source == "transcript" and not message.payload
        if is_dated_late and last_written and message.from_ == member.name:
            return min(message.timestamp or "", last_written)
        return message.timestamp or ""

    has_a_task = any(is_owner(member, task) and task.status == "in_progress" for task in tasks)
    status: MemberStatus = "working" if has_a_task else "starting"
    last_sent = ""
    for message in sorted(mail, key=time_of):
        if message.from_ == member.name:
            status, last_sent = _status_after_sending(member, message, status), time_of(message)
        elif message.to == member.name and message.read and status == "idle":
            status = "working"
    if status == "shut_down":
        return status
    if member.active is not None:
        return "working" if member.active else "idle"
    if file and status != "working" and (last_written or "") > last_sent:
        return "working" if is_in_a_turn(file) else "idle"
    return status


def _status_after_sending(
    member: MemberConfig, message: Message, before: MemberStatus
) -> MemberStatus:
    if _approves_shutdown(message):
        has_rejoined = message.timestamp and member.joined and message.timestamp < member.joined
        return "starting" if has_rejoined else "shut_down"
    if message.type == "idle_notification":
        return "shut_down" if before == "shut_down" else "idle"
    return "working"


def _approves_shutdown(message: Message) -> bool:
    if message.type == "shutdown_response":
        return is_approved(message.payload or {})
    return message.type == "shutdown_approved"


def list_teams(root: RootOrPath, *, project: ProjectName = None) -> list[Team]:
    """List teams, the newest first. `project` takes those with a member in, under or above it."""
    root = as_root(root)
    teams = Teams(root, rosters(root))
    chosen = _newest_first(teams_within(teams.rosters, project))
    return [describe_team(root, roster, teams) for roster in chosen]


def show_team(
    root: RootOrPath,
    team: SessionName | None = None,
    *,
    project: ProjectName = None,
    fall_back: bool = False,
) -> TeamDetails:
    """Describe the team with this name, or the one that this session leads.

    Without a name it takes the only team, the only one at work here, or the only running one.
    With `fall_back`, tasks that the client has wiped are counted from the transcripts.
    """
    root = as_root(root)
    known = rosters(root)
    if team is None:
        roster = _default_team(root, known, project)
    else:
        roster = find_team(root, name_of(team), known, project)
    state = _TeamState(root, roster, Teams(root, known))
    task_list = list_of_team(root, roster)
    if fall_back and not state.tasks and high_water_mark(root, task_list):
        state.tasks = list_tasks(root, task_list, fall_back=True)
    latest_mail = newest_first(state.mail)[:_LATEST_MAIL]
    return TeamDetails(**vars(state.team()), latest_mail=latest_mail)


def describe_team(root: Root, roster: Roster, teams: Teams) -> Team:
    """Make a team's record from its processes, its transcripts, its mail and its tasks."""
    return _TeamState(root, roster, teams).team()


class _TeamState:
    """What the root holds about one team."""

    def __init__(self, root: Root, roster: Roster, teams: Teams) -> None:
        self._roster = roster
        self._teams, self._registered = teams, teams.registered
        self._is_running = roster.is_running(self._registered)
        self._files = _transcripts_by_member(root, roster, teams)
        ids = {file.session_id for files in self._files.values() for file in files}
        self._entries = mail_of(roster, root.on_damage)
        deliveries = [
            message
            for message in MailHistory(root, teams).of_sessions(sorted(ids))
            if message.team and roster.is_called(message.team)
        ]
        self.mail = sorted(
            merge_mail(self._entries, deliveries), key=lambda message: message.timestamp or ""
        )
        self._lead_process = roster.lead_registration(self._registered)
        self._asker = self._teammate_who_asks(root)
        self.tasks = read_list(root, list_of_team(root, roster))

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
            running=self._is_running,
            members=[self._member(config) for config in configs],
            task_counts={status: counts[status] for status in TODO_STATUSES},
        )

    def _member(self, config: MemberConfig) -> Member:
        sent = [message for message in self.mail if message.from_ == config.name]
        dated = [(file.last_dated() or "", file) for file in self._files.get(config.name, ())]
        last_written, file = max(dated, key=lambda pair: pair[0], default=("", None))
        session_id = (file.agent_id or file.session_id) if file else None
        process = self._process_of(config, session_id)
        if config.name == self._roster.lead:
            session_id = process.session_id if process else self._roster.lead_session_id
        status = self._status_of(config, process, file)
        if config.name == self._asker:
            process = self._lead_process
        times = [last_written, *(message.timestamp for message in sent)]
        if process:
            times.append(process.status_since)
        member = Member(
            name=config.name,
            agent_id=config.agent_id or f"{config.name}@{self._roster.name}",
            type=config.type,
            model=config.model,
            cwd=config.cwd,
            color=config.color or (sent[-1].color if sent else None),
            status=status,
            unread=sum(1 for entry in self._entries if entry.to == config.name and not entry.read),
            is_lead=config.name == self._roster.lead,
            waiting_for=process.waiting_for if process and status == "waiting" else None,
            session_id=session_id,
            last_active=max(filter(None, times), default=None),
        )
        if task := _task_of(config, self.tasks):
            member.task_id, member.task_subject = task.id, task.subject
            member.task_status = task.status
        return member

    def _process_of(self, member: MemberConfig, session_id: str | None) -> Registration | None:
        if member.name == self._roster.lead:
            return self._lead_process
        own = [each for each in self._registered if session_id and each.session_id == session_id]
        return alive_or_first(own)

    def _teammate_who_asks(self, root: Root) -> str | None:
        """Name the teammate for whose call the lead's process waits for a person."""
        process = self._lead_process
        if not (process and process.liveness == "alive" and process.status == "waiting"):
            return None
        session = session_file(root, process.session_id or "")
        pending = asked_about(session, process) if session else None
        if pending is None or not pending.file.agent_id:
            return None
        name = self._teams.stated_by(pending.file).agent
        return name if name in self._roster.members else None

    def _status_of(
        self, member: MemberConfig, process: Registration | None, file: Transcript | None
    ) -> MemberStatus:
        """Take a member's status from its process, as `ps` does, or else infer it."""
        if member.name == self._asker:
            return "waiting"
        if self._asker and member.name == self._roster.lead:
            return "working" if file and is_in_a_turn(file) else "idle"
        if process and process.liveness == "alive":
            return _STATUS_BY_PROCESS.get(process.status, "idle")
        if member.in_pane:
            has_exited = process is not None and process.liveness == "dead"
        else:
            has_exited = self._is_running is False
        if has_exited or member.name not in self._roster.members:
            return "shut_down"
        return derived_status(member, self.mail, self.tasks, file)


def _transcripts_by_member(root: Root, roster: Roster, teams: Teams) -> dict[str, list[Transcript]]:
    """Find the sessions of the lead and of the panes, and the teammates in the lead's process."""
    lead_ids = roster.lead_session_ids(teams.registered)
    leads = [file for session_id in sorted(lead_ids) if (file := session_file(root, session_id))]
    found: dict[str, list[Transcript]] = defaultdict(list)
    has_panes = any(member.in_pane for member in roster.members.values())
    if has_panes or len(lead_ids) > 1:  # after a second /clear, nothing names the session between
        for file in _sessions_nearby(root, roster, leads):
            if file.session_id not in lead_ids and (name := teams.name_in(roster, file)):
                (leads if name == roster.lead else found[name]).append(file)
    found[roster.lead] = leads
    for agent in [agent for lead in leads for agent in agents_of(lead, ignore)]:
        if name := teams.name_in(roster, agent):
            found[name].append(agent)
    return found


def _sessions_nearby(root: Root, roster: Roster, leads: list[Transcript]) -> list[Transcript]:
    """List the sessions in the members' projects that were written to since the team was made."""
    folders = {file.folder for file in leads}
    folders |= {encode_path(member.cwd) for member in roster.members.values() if member.cwd}
    return [
        file
        for folder in sorted(folders)
        for file in read_folder(root.layout.project_folder(folder), ignore, nested=False).sessions
        if file.is_active_since(roster.created)
    ]


def _task_of(member: MemberConfig, tasks: list[Task]) -> Task | None:
    """Return the task that a member is working on, or else the next that it was given."""
    own = [task for task in tasks if is_owner(member, task) and not is_hidden(task)]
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
