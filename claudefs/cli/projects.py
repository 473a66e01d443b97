"""`claudefs projects`."""

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.output import human
from claudefs.output.views.sessions import PROJECTS


@command(PROJECTS)
@options.project
@options.also
def projects(app: App, project: str | None) -> None:
    """List the directories in which sessions were held.

    $ claudefs projects
    $ claudefs projects --fields size,project | sort -n  # what takes the room?

    A project is the real path in the records, so two paths that share a folder are two projects.
    """
    from claudefs.sessions.projects import list_projects

    empty = f"no sessions in {project or human.path(app.root.path)}"
    app.out.rows(list_projects(app.root, project=project), PROJECTS, empty)
