"""`claudefs tasks` and `claudefs todos`."""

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
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, as_cell, branches, key, table
from claudefs.model import to_json
from claudefs.model.work import STATUSES, TODO_STATUSES, Task, Todo
from claudefs.teams.tasks.dependencies import Dependencies

_Pairs = list[tuple[str, str]]
_Graphs = dict[str, Dependencies]  # by the name of the task list
_STYLES = {"in_progress": "yellow", "completed": "green", "deleted": "dim"}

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


def _style(row: Json) -> str:
    return _STYLES.get(row["status"], "")


def _numbers(ids: list[str]) -> str:
    return " ".join(f"#{name}" for name in ids)


def _blockers(task: Json) -> str:
    is_waiting = task["status"] == "pending" and not task["ready"]
    return f"after {_numbers(task['blocked_by'])}" if is_waiting and task["blocked_by"] else ""


def _status(task: Json) -> str:
    status = f"{icon(task['status'])} {task['status']}"
    return f"{status}, ready" if task["ready"] else status


def _metadata(task: Json) -> str:
    return as_cell(task["metadata"]) if task["metadata"] else ""


TASKS = View(
    Task,
    ("list", "id", "status", "owner", "blocked_by", "subject"),
    (
        Column("LIST", key("list", human.short_id), "dim", least=12),
        Column("ID", key("id"), "yellow", right=True),
        Column("", key("status", icon), _style),
        Column("SUBJECT", key("subject"), least=24, main=True),
        Column("OWNER", key("owner"), "magenta", least=10),
        Column("WAITS", _blockers, "red", least=9, spare=1),
    ),
)
TASK = TASKS._replace(
    columns=(
        Column("Task", lambda task: f"#{task['id']} {task['subject']}", "bold", least=1),
        Column("List", key("list"), "yellow"),
        Column("Status", _status, _style),
        Column("Owner", key("owner"), "magenta"),
        Column("Doing", key("active_form"), least=1),
        Column("Blocked by", key("blocked_by", _numbers), least=1),
        Column("Blocks", key("blocks", _numbers), least=1),
        Column("Metadata", _metadata, least=1),
        Column("Description", key("description"), least=1),
    )
)
TODOS = View(
    Todo,
    ("session_id", "agent_id", "status", "content"),
    (
        Column("SESSION", key("session_id", human.short_id), "yellow", least=8),
        Column("AGENT", key("agent_id", human.short_id), "dim", least=8, spare=1),
        Column("", key("status", icon), _style),
        Column("TODO", key("content"), least=30, main=True),
    ),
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
    _show(app, read, TASKS, if_empty, follow, is_sorted=bool(given["sort"]))


def _show(
    app: App,
    read: Callable[[], list[Any]],
    view: View,
    empty: str,
    follow: bool,
    *,
    is_sorted: bool,
) -> None:
    """Print tasks or todos. A terminal groups them under their sessions, unless they are sorted."""

    def read_with_titles() -> tuple[list[Any], dict[str, str] | None]:
        items = read()
        if is_sorted or not (items and app.out.for_people):
            return items, None
        from claudefs.sessions.titles import titles_by_id  # it loads the index

        return items, titles_by_id(app.root, {item.session_id for item in items}, app.redactor)

    def draw(found: tuple[list[Any], dict[str, str] | None]) -> None:
        if found[1] is None:
            app.out.rows(found[0], view, empty)
        else:
            app.out.lines(_draw_groups(app.console, list(map(to_json, found[0])), found[1], view))

    board.show(app, read_with_titles, draw, follow, view.record.__name__.lower())


def _draw_groups(
    console: Console, rows: list[Json], titles: dict[str, str], view: View
) -> Iterator[str]:
    """Draw a heading for each list, with its session's title, and its items below."""
    paint, owner_keys = console.paint, ("list",) if view is TASKS else ("session_id", "agent_id")
    for number, (owner, group) in enumerate(
        groupby(rows, lambda row: list(map(row.get, owner_keys)))
    ):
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
    return f"no tasks; for checklists that TodoWrite kept, try `{instead}`"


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
    graphs = {name: Dependencies(group) for name, group in groupby(found, lambda task: task.list)}
    if drawing == "tree":
        app.out.lines(_as_tree(graphs, app.console))
    elif drawing == "dot":
        app.out.lines(_as_dot(graphs))
    else:
        app.out.lines(_as_mermaid(graphs))


def _faults(graph: Dependencies) -> list[str]:
    """Describe the graph's cycles and missing blockers, one a line."""
    found = [f"cycle: {cycle}" for cycle in graph.cycles()]
    found += [f"missing blocker: #{task} waits for #{blocker}" for task, blocker in graph.missing]
    return list(map(safe_line, found))


def _as_tree(graphs: _Graphs, console: Console) -> Iterator[str]:
    for number, (name, graph) in enumerate(graphs.items()):
        if number > 0:
            yield ""
        if len(graphs) > 1:
            yield console.paint(safe_line(name), "bold")
        yield from _tree(graph, console)
        yield from (console.paint(fault, "red") for fault in _faults(graph))


def _tree(graph: Dependencies, console: Console) -> Iterator[str]:
    drawn: set[str] = set()

    def children(name: str) -> list[str]:
        is_new = name not in drawn
        drawn.add(name)
        return graph.blocks[name] if is_new else []

    # Tasks on a cycle have no root above them, so every task gets its chance to be one.
    for root in sorted(graph.tasks, key=lambda name: bool(graph.blockers[name])):
        if root in drawn:
            continue
        for prefix, name in branches([root], children):
            task = graph.tasks[name]
            text = safe_line(f"#{name} (see above)" if name in drawn else _label(task))
            if console.terminal:
                text = fit(text, max(console.width - width(prefix) - len("[ ] "), 20))
            mark = console.paint(icon(task.status), _STYLES.get(task.status, ""))
            text = console.paint(text, "dim" if name in drawn else "")
            yield f"{console.paint(prefix, 'dim')}{mark} {text}"


def _as_mermaid(graphs: _Graphs) -> Iterator[str]:
    def quoted(text: str) -> str:
        return "".join(f"#{ord(c)};" if c in '"#<>&`%\\' else c for c in text)

    yield "flowchart TD"
    for number, (name, graph) in enumerate(graphs.items()):
        nodes, edges, missing = _parts(number, graph)
        yield f'  subgraph list{number}["{quoted(safe_line(name))}"]'
        yield from (f'    {node}["{quoted(label)}"]' for node, label in nodes)
        yield from (f"    {blocker} --> {task}" for blocker, task in edges)
        yield from (f"    {blocker} -.-> {task}" for blocker, task in missing)
        yield "  end"
        yield from (f"  %% {fault}" for fault in _faults(graph))


def _as_dot(graphs: _Graphs) -> Iterator[str]:
    def quoted(text: str) -> str:
        return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

    yield "digraph tasks {\n  node [shape=box, style=rounded];"
    for number, (name, graph) in enumerate(graphs.items()):
        nodes, edges, missing = _parts(number, graph)
        yield f'  subgraph cluster_{number} {{\n    label="{quoted(safe_line(name))}";'
        yield from (f'    {node} [label="{quoted(label)}"];' for node, label in nodes)
        yield from (f"    {blocker} -> {task};" for blocker, task in edges)
        yield from (f"    {blocker} -> {task} [style=dashed];" for blocker, task in missing)
        yield "  }"
        yield from (f"  // {fault}." for fault in _faults(graph))
    yield "}"


def _parts(number: int, graph: Dependencies) -> tuple[_Pairs, _Pairs, _Pairs]:
    """List the nodes with their labels, the edges, and the edges from missing blockers.

    An edge leads from a blocker to the task that it blocks. Nodes get names that need no quoting.
    """
    labels = {name: f"{icon(task.status)} {_label(task)}" for name, task in graph.tasks.items()}
    labels |= {blocker: f"#{blocker} (missing)" for _, blocker in graph.missing}
    node = {name: f"t{number}_{place}" for place, name in enumerate(labels, 1)}
    nodes = [(node[name], safe_line(label)) for name, label in labels.items()]
    edges = [(node[name], node[task]) for name, blocked in graph.blocks.items() for task in blocked]
    return nodes, edges, [(node[blocker], node[task]) for task, blocker in graph.missing]


def _label(task: Task) -> str:
    return f"#{task.id} {task.subject}" + (f" ({task.owner})" if task.owner else "")


@command(TODOS)
@options.sessions
@options.project
@options.several(
    "--status",
    "statuses",
    among=TODO_STATUSES,
    help=f"Only items with one of these statuses: {', '.join(TODO_STATUSES)}.",
)
@options.history
@options.flag("--running", help="Only the checklists of sessions that are running.")
@options.listing(Todo, limit_help="Only the first N items.")
@options.board
def todos(app: App, sessions: tuple[str, ...], follow: bool, **given: Any) -> None:
    """List each session's last checklist, the newest session first.

    $ claudefs todos latest
    $ claudefs todos -p . --status pending,in_progress  # what was left undone?
    $ claudefs todos --running -f  # a live board

    A checklist is a session's task list or its last TodoWrite list, whichever it kept last.
    --history adds the items that were replaced. On a terminal that happens by itself, if you name
    a SESSION whose last checklist is empty. For owners and dependencies, see `tasks`.
    """
    if_empty = "no todo passes the filters" if options.has_filter(given) else "no todos"
    given["fall_back"] = app.out.is_terminal_view
    read = partial(claudefs.list_todos, app.root, sessions or None, **given)
    _show(app, read, TODOS, if_empty, follow, is_sorted=bool(given["sort"]))
