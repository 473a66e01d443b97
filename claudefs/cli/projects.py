"""`claudefs projects`."""

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.projects_move import move
from claudefs.output import human
from claudefs.output.views.sessions import PROJECTS

projects = Group(
    "projects",
    """List the directories in which sessions were held, or follow one that moved.

    $ claudefs projects
    $ claudefs projects move ~/shop ~/store  # after `mv ~/shop ~/store`
    """,
)


@command(PROJECTS, "list", projects)
@options.project
@options.also
def list_(app: App, project: str | None) -> None:
    """List the directories in which sessions were held.

    $ claudefs projects
    $ claudefs projects --fields size,project | sort -n  # what takes the room?

    A project is the real path in the records, so two paths that share a folder are two projects.
    One is `gone` if this machine has no such directory.
    """
    from claudefs.sessions.projects import list_projects

    empty = f"no sessions in {project or human.path(app.root.path)}"
    app.out.rows(list_projects(app.root, project=project), PROJECTS, empty)


projects.add_command(move)
