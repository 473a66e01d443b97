"""The agents on which a wait depends: saying what they do, and giving up on them."""

import os
from collections.abc import Collection

from claudefs.base.errors import ImpossibleError
from claudefs.base.root import Root, quietly
from claudefs.base.times import epoch_now, to_epoch
from claudefs.sessions.activity import Activities, Activity
from claudefs.sessions.roster import Roster, rosters
from claudefs.sessions.teams import Teams

_LOGGING_SECONDS = 0.3


def doing(name: str, activity: Activity) -> str:
    """Say in a line what an agent is doing, and name its call."""
    state = f"is {activity.state or 'in no known state'}"
    if activity.state == "waiting":
        state = f"waits for {'a person' if activity.needs_a_person else 'its lead'}"
        state += f" ({activity.waiting_for})" if activity.waiting_for else ""
    elif activity.state == "failed":
        state = f"has failed: {activity.failure}"
    call = f": {activity.call.tool} {activity.call.text}" if activity.call else ""
    return f"{activity.agent or name} {state}{call}".rstrip()


def refuse_to_wait_for_a_person(name: str, activity: Activity) -> None:
    """Raise ImpossibleError if an agent needs a person, once its call has had time to be logged."""
    is_new = activity.since and 0 <= epoch_now() - to_epoch(activity.since) < _LOGGING_SECONDS
    if activity.needs_a_person and (activity.call or not is_new):
        raise ImpossibleError(doing(name, activity))


def look_again(root: Root, teams: Collection[Roster]) -> Teams:
    """Read only these teams anew, since a root may have thousands."""
    folders = {folder for team in teams for folder in (team.folder, team.mail_folder)}
    return Teams(root, rosters(quietly(root), folders=sorted(folders)))


def check_team(
    root: Root, team: Roster, needed: Collection[str], *, unattended: bool, may_go: bool = False
) -> None:
    """Raise ImpossibleError if a team is gone, or if `unattended` and a member needs a person.

    Only the `needed` members count for the latter, or all if none of those is a member. A team
    that `may_go` is one of several that could end the wait.
    """
    teams = look_again(root, [team])
    now = teams.called(team.name)
    members: dict[str, Activity] = {}
    if now and (unattended or teams.is_running(now) is False):  # a pane may outlive its lead
        activities = Activities(root, teams)
        members = {name: activities.of_member(now, name) for name in now.members}
    has_exited = {each.state for each in members.values()} == {"gone"}
    is_removed = now is None and not os.path.exists(root.layout.team_config(team.folder))
    if (is_removed or has_exited) and not may_go:
        why = "its lead has exited" if now else "it was removed"
        raise ImpossibleError(f"the team {team.name} is gone: {why}")
    for name in sorted(members.keys() & needed or members) if unattended else ():
        refuse_to_wait_for_a_person(name, members[name])
