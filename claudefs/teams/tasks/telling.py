"""The mail that an edit of a task sends: to a new owner, and to those who can now start."""

from collections.abc import Collection

from claudefs.base.errors import ClaudefsError, UsageError, ambiguous_name, unknown_name
from claudefs.base.root import Root, quietly
from claudefs.model.work import CLOSED_STATUSES, Task
from claudefs.sessions.roster import Roster, likeliest_to_run
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.send import Draft, check_sender, send_to_inbox
from claudefs.teams.tasks.files import BLOCKED_NOTE, list_is_unused
from claudefs.teams.tasks.in_force import list_of_team, teams_using
from claudefs.teams.tasks.lists import FoundList


class Owners:
    """Tells the owners of one list's tasks. Made before an edit, it checks the names in it."""

    def __init__(self, root: Root, found: FoundList, new_owner: str | None, sender: str) -> None:
        check_sender(sender)
        self._root, self._found, self._sender = root, found, sender
        self._new_team = self._team_of(new_owner) if new_owner else None
        self._new_owner = new_owner

    def tell(self, edited: Task, tasks: list[Task], waiting: Collection[str] = ()) -> None:
        """Send the assignment, and a word to the owner of each `waiting` task that is ready."""
        failures = []
        for task in tasks:
            is_assigned = task.id == edited.id and self._new_owner
            if task.owner and (is_assigned or (task.id in waiting and task.ready)):
                draft = self._assignment(task, tasks) if is_assigned else self._go_ahead(task)
                if failure := self._send(task, task.owner, draft):
                    whose = "its owner" if task.id == edited.id else f"the owner of task {task.id}"
                    failures.append(f"{whose} was not told: {failure}")
        if failures:
            done = "deleted" if edited.status == "deleted" else "saved"
            raise ClaudefsError(f"task {edited.id} was {done}, but {'; '.join(failures)}")

    def _assignment(self, task: Task, tasks: list[Task]) -> Draft:
        """The client has no field for blockers, so they are named in the description."""
        open_tasks = (other for other in tasks if other.status not in CLOSED_STATUSES)
        blockers = [_named(other) for other in open_tasks if other.id in task.blocked_by]
        description = task.description or ""
        if blockers:
            description += f"{BLOCKED_NOTE}{', '.join(blockers)}."
        payload = {"taskId": task.id, "subject": task.subject, "description": description}
        return Draft(sender=self._sender, type="task_assignment", payload=payload)

    def _go_ahead(self, task: Task) -> Draft:
        text = f"Your task {_named(task)} is no longer blocked, and can be started."
        return Draft(text, self._sender, summary=f"Task #{task.id} is ready")

    def _send(self, task: Task, owner: str, draft: Draft) -> str | None:
        """Return why the mail failed. That there is nobody to take it is only worth a notice."""
        try:
            team = self._new_team if draft.type else self._team_of(owner)
            nobody = f"{task.list} is no team's list"
        except UsageError as error:
            team, nobody = None, str(error)
        if team is None:
            news = "of the assignment" if draft.type else f"that task {task.id} is ready"
            self._root.on_notice(f"{nobody}, so nobody was told {news}")
            return None
        try:
            return send_to_inbox(self._root, team, owner, draft).error
        except UsageError as error:  # the task as a whole may be too long for a message
            return str(error)

    def _team_of(self, owner: str) -> Roster | None:
        """Return the team that uses the list and has this member, or None if no team uses it."""
        teams = Teams(quietly(self._root))
        using = [self._found.team] if self._found.team else self._candidates(teams, owner)
        having = likeliest_to_run([t for t in using if owner in t.members], teams.registered)
        if len(having) > 1:
            raise ambiguous_name("teams of this list", owner, [team.name for team in having])
        if using and not having:
            raise unknown_name(f"member of {using[0].name}", owner, using[0].members)
        return next(iter(having), None)

    def _candidates(self, teams: Teams, owner: str) -> list[Roster]:
        """A team that has had no task yet may use any named list, and the owner tells which."""
        root, name = self._root, self._found.name
        using = list(teams_using(root, teams, name))
        if not teams.is_named_list(name) or any(owner in team.members for team in using):
            return using
        own = (team for team in teams.rosters if owner in team.teammates and teams.is_running(team))
        return using + [t for t in own if list_is_unused(root, list_of_team(root, teams, t))]


def _named(task: Task) -> str:
    return f"#{task.id} ({task.subject})"
