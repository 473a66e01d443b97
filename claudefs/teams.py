"""Teams, with what their members are doing."""

from collections import Counter

from claudefs.errors import UsageError, ambiguous_name
from claudefs.mail.history import MailHistory
from claudefs.mail.inbox import mail_of
from claudefs.model.sessions import SessionName, name_of
from claudefs.model.teams import Member, MemberStatus, Message, Team
from claudefs.model.work import Task
from claudefs.payloads import is_approved
from claudefs.root import Root, RootOrPath, as_root
from claudefs.roster import MemberConfig, Roster, find_team, rosters, teams_within
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName
from claudefs.tasks.files import read_list
from claudefs.tasks.lists import list_of_team


def list_teams(root: RootOrPath, *, project: ProjectName = None) -> list[Team]:
    """List teams, the newest first. `project` takes those with a member in, under or above it."""
    root = as_root(root)
    known = rosters(root)
    mail_history = MailHistory(root, known)
    chosen = _newest_first(teams_within(known, project))
    return [describe_team(root, roster, mail_history) for roster in chosen]


def show_team(
    root: RootOrPath, team: SessionName | None = None, *, project: ProjectName = None
) -> Team:
    """Describe the team with this name, or the one that this session leads.

    Without a name it takes the only team, the only one at work here, or the only running one.
    """
    root = as_root(root)
    known = rosters(root)
    if team is None:
        roster = _default_team(root, known, project)
    else:
        roster = find_team(root, name_of(team), known, project)
    return describe_team(root, roster, MailHistory(root, known))


def describe_team(root: Root, roster: Roster, mail_history: MailHistory) -> Team:
    """Make a team's record, deriving each member's status from its mail and its tasks."""
    entries = mail_of(roster, root.on_damage)
    mail = [*entries, *mail_history.of_team(roster)]
    mail.sort(key=lambda message: message.timestamp or "")
    tasks = read_list(root, list_of_team(root, roster))
    registered = registrations(root)
    lead = roster.lead_registration(registered)
    sender_colors = {message.from_: message.color for message in mail}
    # Members who shut down leave the config. An inbox whose owner never spoke is just a typo.
    former = {name for name, _ in roster.inboxes if name in sender_colors} - roster.members.keys()

    def status_of(member: MemberConfig) -> MemberStatus:
        if member.name == roster.lead and lead and lead.liveness == "alive":
            return "working" if lead.status == "busy" else "idle"
        if member.name in former:
            return "shut_down"
        return _derived_status(member, mail, tasks)

    configs = [*roster.members.values(), *(MemberConfig(name) for name in sorted(former))]
    unread = Counter(entry.to for entry in entries if not entry.read)
    members = [
        Member(
            name=member.name,
            agent_id=member.agent_id or f"{member.name}@{roster.name}",
            type=member.type,
            model=member.model,
            cwd=member.cwd,
            color=member.color or sender_colors.get(member.name),
            status=status_of(member),
            unread=unread[member.name],
        )
        for member in configs
    ]
    return Team(
        name=roster.name,
        description=roster.description,
        created=roster.created,
        lead_session_id=roster.lead_session_id,
        running=roster.is_running(registered),
        members=members,
    )


def _newest_first(teams: list[Roster]) -> list[Roster]:
    return sorted(teams, key=lambda team: team.created or "", reverse=True)


def _default_team(root: Root, known: list[Roster], project: ProjectName) -> Roster:
    teams = teams_within(known, project) if project else teams_within(known, ".") or known
    registered = registrations(root)
    teams = [team for team in teams if team.is_running(registered)] or teams
    if not teams:
        raise UsageError("there is no team")
    if len(teams) > 1:
        raise ambiguous_name("teams", "no name", [team.name for team in _newest_first(teams)])
    return teams[0]


def _derived_status(member: MemberConfig, mail: list[Message], tasks: list[Task]) -> MemberStatus:
    """Go by the last message that a member sent or was woken by; without one, by its tasks."""
    names = (member.name, member.agent_id or "")
    has_a_task = any(task.owner in names and task.status == "in_progress" for task in tasks)
    status: MemberStatus = "working" if has_a_task else "starting"
    for message in mail:
        if message.from_ == member.name:
            status = _status_after_sending(member, message, status)
        elif message.to == member.name and message.read and status == "idle":
            status = "working"
    if member.active is None or status == "shut_down":
        return status
    return "working" if member.active else "idle"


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
