"""`claudefs tasks`, and the grouped listing that `todos` shares with it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, islice
from typing import Any

import click

import claudefs
from claudefs.base import human, system
from claudefs.base.codec import Json
from claudefs.base.errors import UsageError
from claudefs.base.human import icon
from claudefs.base.paths import base_name
from claudefs.base.screen_text import fit, safe_line, width
from claudefs.cli import board, options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.agents import TASK_STYLES
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, key, table, unless_empty
from claudefs.model import to_json
from claudefs.model.work import STATUSES, Task

tasks = Group(
    "tasks",
    """List, draw, add and change the tasks of a team or a session.

    $ claudefs tasks shop-crew --ready  # what can be started now?
    $ claudefs tasks add shop-crew 'Fix the build' --owner builder
    $ claudefs tasks graph shop-crew

    LIST names a task list: give the list's own name, its team, or the SESSION that owns it. `tasks
    LIST` is short for `tasks list LIST`. Use the long form in scripts, since a list could be
    called `show`.
    """,
)

_any_list = options.argument("task_list", completes="task_list", metavar="[LIST]", required=False)
_one_list = options.argument("task_list", completes="task_list", metavar="LIST")
_task_id = options.argument("task_id", completes="task", metavar="ID")
_edits = options.together(
    options.option("-d", "--description", help="What is to be done, in full."),
    options.option(
        "--active-form", help="What Claude Code's spinner says while the task is in progress."
    ),
    options.option(
        "--owner",
        completes="agent",
        help="Assign the task to this agent, and send it the assignment.",
    ),
    options.several("--blocked-by", completes="task", help="Make it wait for these tasks."),
    options.sender,
    options.project,
)


def task_style(row: Json) -> str:
    return TASK_STYLES.get(row["status"], "")


def _numbers(ids: list[str]) -> str:
    return " ".join(f"#{name}" for name in ids)


def _blockers(task: Json) -> str:
    is_waiting = task["status"] == "pending" and not task["ready"]
    return f"after {_numbers(task['blocked_by'])}" if is_waiting and task["blocked_by"] else ""


def _status(task: Json) -> str:
    status = f"{icon(task['status'])} {task['status']}"
    return f"{status}, ready" if task["ready"] else status


TASKS = View(
    Task,
    ("list", "id", "status", "owner", "blocked_by", "subject"),
    (
        Column("LIST", key("list", human.short_id), "dim", least=12),
        Column("ID", key("id"), "yellow", right=True),
        Column("", key("status", icon), task_style),
        Column("SUBJECT", key("subject"), least=24, main=True),
        Column("OWNER", key("owner"), "magenta", least=10),
        Column("WAITS", _blockers, "red", least=9, spare=1),
    ),
)
TASK = TASKS._replace(
    columns=(
        Column("Task", lambda task: f"#{task['id']} {task['subject']}", "bold", least=1),
        Column("List", key("list"), "yellow"),
        Column("Status", _status, task_style),
        Column("Owner", key("owner"), "magenta"),
        Column("Doing", key("active_form"), least=1),
        Column("Blocked by", key("blocked_by", _numbers), least=1),
        Column("Blocks", key("blocks", _numbers), least=1),
        Column("Metadata", unless_empty("metadata"), least=1),
        Column("Description", key("description"), least=1),
    )
)


@command(TASKS, "list", tasks)
@_any_list
@options.project
@options.several(
    "--status",
    "statuses",
    among=STATUSES,
    help=f"Only tasks with one of these statuses: {', '.join(STATUSES)}.",
)
@options.repeatable(
    "--owner", of="agent", help="Only this agent's tasks. Give '' for those without an owner."
)
@options.flag("--ready", help="Only pending tasks that wait for no unfinished task.")
@options.flag("-a", "--all", "include_hidden", help="Also list deleted and internal tasks.")
@options.history
@options.listing(Task)
@options.board
def list_(app: App, follow: bool, **given: Any) -> None:
    """List the tasks of one list, or of all.

    $ claudefs tasks list shop-crew --status pending,in_progress
    $ claudefs tasks list shop-crew -f  # a live board
    $ claudefs tasks list latest --history  # also after Claude Code deleted them

    The icons are [ ] pending, [=] in progress, [X] completed and [-] deleted.

    Claude Code deletes a list's files once it is finished, and --history rebuilds the list from
    the transcripts. That happens by itself for a LIST whose files are gone, but never with
    --ready. Without a LIST, a pipe gets only the lists on disk, and a terminal that has none gets
    the latest finished ones.
    """
    fall_back = app.out.is_terminal_view or given["task_list"] is not None
    read = partial(claudefs.list_tasks, app.root, fall_back=fall_back, **given)
    if_empty = _no_tasks(given["task_list"])
    if any(map(given.get, ("statuses", "owner", "ready", "since", "until", "on"))):
        if_empty = "no task passes the filters"
    show_grouped(app, read, TASKS, if_empty, follow, given["sort"])


def show_grouped(
    app: App, read: Callable[[], list[Any]], view: View, empty: str, follow: bool, sort: str | None
) -> None:
    """Print tasks or todos. A terminal groups them under their sessions, unless they are sorted."""

    def read_with_titles() -> tuple[list[Any], dict[str, str] | None]:
        items = read()
        if sort or not (items and app.out.for_people):
            return items, None
        from claudefs.sessions.titles import titles_by_id  # it loads the index

        return items, titles_by_id(app.root, {item.session_id for item in items}, app.redactor)

    def draw(found: tuple[list[Any], dict[str, str] | None]) -> None:
        items, titles = found
        grouped = None if titles is None else partial(_draw_groups, view, titles)
        app.out.rows(items, view._replace(draw=grouped), empty)

    board.show(app, read_with_titles, draw, follow, view.record.__name__.lower())


def _draw_groups(
    view: View, titles: dict[str, str], found: list[Any], console: Console
) -> Iterator[str]:
    """Draw a heading for each list, with its session's title, and its items below."""
    paint, owner_keys = console.paint, ("list",) if view is TASKS else ("session_id", "agent_id")
    groups = groupby(map(to_json, found), lambda row: list(map(row.get, owner_keys)))
    for number, (owner, group) in enumerate(groups):
        first, *_ = items = list(group)
        name = safe_line(":".join(map(human.short_id, filter(None, owner))))
        age = human.ago(max(row["modified"] or "" for row in items) or None)
        place = fit(safe_line(base_name(first["project"] or "")), console.width // 4)
        room = max(console.width - width(f"{name}  {place}  {age}  "), 10)
        title = fit(safe_line(titles.get(first["session_id"], "")), room)
        parts = (name, "yellow"), (title, "bold"), (place, "blue"), (age, "dim")
        yield from [""] if number else []
        yield "  ".join(paint(text, style) for text, style in parts if text)
        yield from islice(table(console, items, view.columns[len(owner_keys) :]), 1, None)


def _no_tasks(task_list: str | None) -> str:
    instead = system.shell_line("claudefs", "todos", task_list) if task_list else "claudefs todos"
    return f"no tasks; for a checklist that was kept otherwise or copied, try `{instead}`"


@command(TASK, "show", tasks)
@_one_list
@_task_id
@options.project
@options.history
def show(app: App, **given: Any) -> None:
    """Show one task.

    $ claudefs tasks show shop-crew 2
    """
    found = claudefs.show_task(app.root, fall_back=True, **given)
    app.out.one(found, TASK)


@command(TASK, "add", tasks, pages=False)
@_one_list
@click.argument("subject")
@_edits
@options.flag("--create", help="Make the list if there is none of that name.")
def add(app: App, description: str | None, **given: Any) -> None:
    """Add a task, and print it.

    $ claudefs tasks add shop-crew 'Write the docs' --blocked-by 1,2
    $ id=$(claudefs tasks add shop-crew 'Fix the build' --owner builder --fields id)

    Adding a task does not wake any agent. With --owner, that agent is sent the assignment, which
    does wake it. If the command fails, the error says what was changed, if anything. If it is
    killed, run it again to finish the job.
    """
    claudefs.add_task(
        app.root, description=description or "", on_saved=partial(_print_saved, app), **given
    )


@command(TASK, "update", tasks, pages=False)
@_one_list
@_task_id
@options.choice("--status", among=STATUSES, help="The new status. `deleted` removes the task.")
@options.option("--subject", help="A new title.")
@options.several("--unblock", completes="task", help="Stop it waiting for these tasks.")
@_edits
def update(app: App, task_list: str, task_id: str, **given: Any) -> None:
    """Change or delete a task, and print it.

    $ claudefs tasks update shop-crew 3 --status completed
    $ claudefs tasks update shop-crew 4 --owner ''  # take it from its owner

    The owner of each task that becomes ready is told. A dependency is recorded in both of its
    tasks, and one that would make a cycle is refused. If the command fails, the error says what
    was changed, if anything. If it is killed, run it again to finish the job.
    """
    if all(given[name] in (None, []) for name in given.keys() - {"sender", "project"}):
        raise UsageError("say what to change: --status, --owner, --subject, ...")
    claudefs.update_task(app.root, task_list, task_id, on_saved=partial(_print_saved, app), **given)


def _print_saved(app: App, task: Task) -> None:
    with app.reporting(f"task {task.id} was {'deleted' if task.status == 'deleted' else 'saved'}"):
        app.out.one(task, TASK)


@command(TASKS, "graph", tasks, draws=True)
@_any_list
@options.choice(
    "--as", "drawing", among=["tree", "mermaid", "dot"], default="tree", help="The kind of drawing."
)
@options.project
@options.history
def graph(app: App, drawing: str, **given: Any) -> None:
    """Draw which task blocks which, and name cycles and missing blockers.

    $ claudefs tasks graph shop-crew
    $ claudefs tasks graph shop-crew --as dot | dot -Tsvg > tasks.svg

    A pipe gets the same drawing. With --json, --ndjson or --fields, it prints the tasks instead.
    """
    found = claudefs.list_tasks(app.root, fall_back=given["task_list"] is not None, **given)
    if not app.out.takes_drawings or (drawing == "tree" and not found):
        app.out.rows(found, TASKS, _no_tasks(given["task_list"]))
        return
    from claudefs.cli.output import graphs

    app.out.lines(graphs.task_graph(found, drawing, app.console))
