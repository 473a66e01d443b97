"""`claudefs projects`."""

import claudefs
from claudefs.base import human
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.views.sessions import PROJECTS, projects_view
from claudefs.cli.projects_move import move
from claudefs.model import keys_of
from claudefs.model.sessions import Project

projects = Group(
    "projects",
    """List your projects, or move the history of a renamed one.

    $ claudefs projects
    $ claudefs projects move ~/shop ~/store  # after `mv ~/shop ~/store`
    """,
)


@command(PROJECTS, "list", projects)
@options.project
@options.also
@options.sorting(keys_of(Project))
def list_(app: App, project: tuple[str, ...], sort: str, reverse: bool) -> None:
    """List your projects: the directories in which you ran Claude Code.

    $ claudefs projects
    $ claudefs projects --sort disk_size  # what takes the most disk space?

    A project's path is taken from its transcripts. So two directories count as two projects, even
    where Claude Code keeps their sessions in one folder. A project is marked `gone` if this
    machine has no such directory.
    """
    empty = f"no sessions in {' or '.join(project) or human.path(app.root.path)}"
    found = claudefs.list_projects(app.root, project=project, sort=sort, reverse=reverse)
    app.out.rows(found, projects_view(found), empty)


projects.add_command(move)
