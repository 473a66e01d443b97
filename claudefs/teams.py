"""Teams, with what their members are doing."""

from claudefs.errors import UsageError, ambiguous_name
from claudefs.mail.history import MailHistory
from claudefs.mail.inbox import mail_of
from claudefs.model.teams import Member, MemberStatus, Message, Team
from claudefs.model.work import Task
from claudefs.payloads import is_approved
from claudefs.root import Root
from claudefs.roster import MemberConfig, Roster, find_team, rosters
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName
from claudefs.tasks.files import read_list
from claudefs.tasks.lists import list_of_team


def list_teams(root: Root, *, project: ProjectName = None) -> list[Team]:
    """Teams, the newest first. `project` takes those with a member in, under or above it."""
    mail_history = MailHistory(root)
    teams = [describe_team(root, roster, mail_history) for roster in rosters(root, project)]
    return sorted(teams, key=lambda team: team.created or "", reverse=True)


def show_team(root: Root, name: str | None, project: ProjectName = None) -> Team:
    """Without a name: the only team, the only one at work here, or the only running one."""
    if name is not None:
        return describe_team(root, find_team(root, name, rosters(root), project), MailHistory(root))
    teams = list_teams(root, project=project or ".")
    teams = teams if teams or project else list_teams(root)
    teams = [team for team in teams if team.running] or teams
    if len(teams) > 1:
        raise ambiguous_name("teams", "no name", [team.name for team in teams])
    if not teams:
        raise UsageError("there is no team")
    return teams[0]


def describe_team(root: Root, roster: Roster, mail_history: MailHistory) -> Team:
    held = mail_of(roster, root.on_damage)
    mail = sorted(
        [*held, *mail_history.of_team(roster)], key=lambda message: message.timestamp or ""
    )
    tasks = read_list(root, list_of_team(root, roster))
    # Members who shut down leave the config. An inbox whose owner never spoke is just a typo.
    senders = {message.from_: message.color for message in mail}
    former = {name for name, _ in roster.inboxes if name in senders and name not in roster.members}
    configs = [*roster.members.values(), *(MemberConfig(name) for name in sorted(former))]
    found = registrations(root)
    members = [
        Member(
            name=member.name,
            agent_id=member.agent_id or f"{member.name}@{roster.name}",
            type=member.type,
            model=member.model,
            cwd=member.cwd,
            color=member.color or senders.get(member.name),
            status="shut_down" if member.name in former else _status(member, mail, tasks),
            unread=sum(message.to == member.name and not message.read for message in held),
        )
        for member in configs
    ]
    registered = roster.lead_registration(found)
    for each in members:
        if each.name == roster.lead and registered and registered.liveness == "alive":
            each.status = "working" if registered.status == "busy" else "idle"
    return Team(
        name=roster.name,
        description=roster.description,
        created=roster.created,
        lead_session_id=roster.lead_session_id,
        running=roster.is_running(found),
        members=members,
    )


def _status(member: MemberConfig, mail: list[Message], tasks: list[Task]) -> MemberStatus:
    """The last thing that a member said, or was woken by, decides; without one, its tasks do."""
    status: MemberStatus = "starting"
    if any(
        task.owner in (member.name, member.agent_id or "") and task.status == "in_progress"
        for task in tasks
    ):
        status = "working"
    for message in mail:
        if message.from_ == member.name:
            if message.type == "shutdown_approved" or (
                message.type == "shutdown_response" and is_approved(message.payload or {})
            ):
                has_rejoined = (message.timestamp or "~") < (member.joined or "")
                status = "starting" if has_rejoined else "shut_down"
            elif message.type == "idle_notification":
                status = status if status == "shut_down" else "idle"
            else:
                status = "working"
        elif message.to == member.name and message.read and status == "idle":
            status = "working"
    if member.active is None or status == "shut_down":
        return status
    return "working" if member.active else "idle"
