"""`claudefs sessions`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, get_origin, get_type_hints

import claudefs
from claudefs.base import human
from claudefs.base.codec import Json
from claudefs.base.screen_text import fit, safe_line, width
from claudefs.base.times import UNDATED, Period, now, to_epoch
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Group, command
from claudefs.cli.output.console import Console
from claudefs.cli.output.printer import View
from claudefs.cli.output.table import Column, branches, key
from claudefs.model.sessions import Session, SessionDetails, TreeNode

_ON_A_TERMINAL = 25
_LONGEST_DAY = 25 * 3600
_TURNS = ("prompt", "plan", "command", "compaction")
_NODE_STYLES = {
    "prompt": "",
    "plan": "",
    "command": "green",
    "compaction": "yellow",
    "subagent": "magenta",
}

sessions = Group(
    "sessions",
    """List your sessions, or show what one of them did.

    $ claudefs sessions -p .  # this project's sessions, the newest first
    $ claudefs sessions --since 2d --json | jq -r '.[].title'
    $ claudefs sessions show latest  # tools, files, cost, and how to resume it

    `sessions SESSION` is short for `sessions show SESSION`.
    """,
    name_means_show=True,
)


def _state(session: Json) -> str:
    if session["copy_of"]:
        return "copy"
    return next((state for state in ("running", "gone", "sidechain") if session[state]), "")


def _state_style(session: Json) -> str:
    return "green" if session["running"] else "dim"


def _size(session: Json) -> str:
    return "" if session["gone"] else human.size(session["size"])


def _disk_size(session: Json) -> str:
    return human.size(session["disk_size"]) if session["disk_size"] else ""


def _title_style(session: Json) -> str:
    return {"custom": "bold", "id": "dim"}.get(session["title_source"], "")


def _place(row: Json) -> str:
    return human.path(row["project"]) or str(row["folder"])


def _count(number: int) -> str:
    return f"{number:,}" if number else ""


def _columns(time: Callable[[str], str], sort: str) -> tuple[Column, ...]:
    """The table's columns. Among them is always the key that it is sorted by."""
    by_key = {
        "id": Column("ID", key("id", human.short_id), "yellow", least=12),
        "running": Column("STATE", _state, _state_style),
        "modified": Column("MODIFIED", key("modified", lambda at: time(at) if at else ""), "dim"),
        "project": Column("PROJECT", _place, "blue", least=14, spare=1, keep_end=True),
        "branch": Column("BRANCH", key("branch"), "green", least=14, spare=3),
        "messages": Column("MSGS", key("messages", _count), spare=2, right=True),
        "size": Column("SIZE", _size, "dim", spare=4, right=True),
        "disk_size": Column("ON DISK", _disk_size, right=True),
    }
    title = Column("TITLE", key("title"), _title_style, least=24, main=True)
    if sort != "title":
        by_key[sort] = (by_key.get(sort) or _sorted_column(sort, time))._replace(spare=0)
    return (*by_key.values(), title)


def _sorted_column(sort: str, time: Callable[[str], str]) -> Column:
    """A list is sorted by its length, so that is what its column shows."""
    column = SESSIONS.column(sort, time)
    if get_origin(get_type_hints(SessionDetails)[sort]) in (list, dict):
        return Column(column.title, key(sort, lambda items: f"{len(items):,}"), right=True)
    return column


def _keys(app: App) -> list[str]:
    """The keys that `--fields` needs."""
    return [field.partition(".")[0] for field in app.out.fields or ()]


def _is_of_one_day(filters: dict[str, Any]) -> bool:
    period = Period(filters["since"], filters["until"], on=filters["on"])
    spans = period.spans or [(period.since or "", period.until or now())]
    return all(
        start and end != UNDATED and to_epoch(end) - to_epoch(start) <= _LONGEST_DAY
        for start, end in spans
    )


_PIPED = ("id", "modified", "messages", "project", "branch", "title")
SESSIONS = View(Session, _PIPED, widest=SessionDetails)
DETAILS = View(SessionDetails, _PIPED)  # `session_card` draws it for a terminal
NODES = View(TreeNode, ("id", "parent", "kind", "timestamp", "active", "text"))


@command(SESSIONS, "list", sessions)
@options.project
@options.option(
    "--branch",
    completes="branch",
    multiple=True,
    help="Only sessions that were last on this git branch.",
)
@options.option(
    "--file",
    completes="changed_file",
    multiple=True,
    help="Only sessions that changed this file: its path, or an ending such as src/cart.py.",
)
@options.option(
    "--commit", multiple=True, metavar="SHA", help="Only sessions that made this commit."
)
@options.option(
    "--pr",
    multiple=True,
    metavar="NUMBER",
    help="Only sessions that made or are linked to this pull request: its number or its address.",
)
@options.flag(
    "-a", "--all", "hidden", help="Also list sidechains, copies, and files without a conversation."
)
@options.listing(SessionDetails, sort="modified")
def list_(
    app: App, sort: str, reverse: bool, limit: int | None, hidden: bool, **filters: Any
) -> None:
    """List sessions, the newest first.

    $ claudefs sessions -p . --since yesterday
    $ claudefs sessions --on monday  # all with a message on that day
    $ claudefs sessions --file src/cart.py  # which sessions edited this file?
    $ claudefs sessions --pr 4711 --fields resume  # how do I get back to that pull request?
    $ claudefs sessions --sort cost_usd -n 10  # which were the dearest?
    $ claudefs sessions --fields id,title | grep -i migration

    The order goes by each session's last dated message. A terminal shows the first 25, unless you
    give --limit or --all. Pipes and JSON get all of them. --sort and --fields take any key of
    `sessions show`. A filter that is repeated covers each of its values.

    --all adds the transcripts that are normally hidden: those without a conversation, those with
    only a subagent's records (sidechains), and copies. A copy is a transcript that Claude Code set
    aside, or one that a sync tool made after a conflict. To read a copy, give its path.
    """
    abridged = limit is None and not hidden and app.out.is_terminal_view
    fields = _keys(app)
    found = claudefs.list_sessions(
        app.root,
        limit=_ON_A_TERMINAL + 1 if abridged else limit,
        include_hidden=hidden,
        sort=sort,
        reverse=reverse,
        fields=fields,
        measure=not fields and app.out.form in ("json", "ndjson"),
        **filters,
    )
    which = "no sessions match these filters" if options.has_filter(filters) else "no sessions"
    empty = f"{which} in {human.path(app.root.path)}"
    if _is_of_one_day(filters):
        app.out.time = human.local
    view = SESSIONS._replace(columns=_columns(app.out.time, sort))
    app.out.rows(found[:_ON_A_TERMINAL] if abridged else found, view, empty)
    if abridged and len(found) > _ON_A_TERMINAL:
        which = "newest" if sort == "modified" and not reverse else "first"
        app.console.hint(f"these are the {which} {_ON_A_TERMINAL}; --limit N or --all shows more")


@command(DETAILS, "show", sessions)
@options.sessions
@options.project
@options.redaction
@options.also
@options.full
def show(app: App, sessions: tuple[str, ...], full: bool, **given: Any) -> None:
    """Show what a session did: its changes, commits, open tasks, failures, last reply and cost.

    $ claudefs sessions show 5161f5b3
    $ claudefs sessions show 'login redirect' --full  # every file, command and subagent
    $ claudefs sessions show latest --fields resume  # the command that resumes it
    $ claudefs grep -l oauth | claudefs sessions show -

    On a terminal each session fits one screen, unless you give --full. The changes to files, the
    commits, the tokens and the cost include the session's subagents. The other counts leave them
    out. --json gives one object for one session, and an array for several or for a piped list.
    """
    from claudefs.details.show import show_as_named

    shown = show_as_named(app.root, sessions or [None], keys=_keys(app), **given)
    if app.out.for_people:
        from claudefs.cli.output.session_card import SessionCard

        for number, details in enumerate(shown if isinstance(shown, list) else [shown]):
            card = SessionCard(app.console, details, full=full).lines()
            app.out.lines(["", *card] if number else card)
    elif isinstance(shown, list):
        app.out.rows(shown, DETAILS)
    else:
        app.out.one(shown, DETAILS)


@command(NODES, "tree", sessions, draws=True)
@options.sessions
@options.project
@options.also
def tree(app: App, sessions: tuple[str, ...], **given: Any) -> None:
    """Draw a session's prompts, rewinds, compactions and subagents, and related sessions.

    $ claudefs sessions tree latest
    $ claudefs sessions tree 5161f5b3 --json | jq '.[] | select(.active | not)'

    A related session is a `branch` (made with /branch), a `fork` (made with --fork-session), or a
    likely `continuation` (one that opens with a summary of the other). A pipe gets the same
    drawing, unless you ask for columns with --fields.
    """
    nodes = claudefs.session_tree(app.root, sessions or None, **given)
    if app.out.takes_drawings:
        app.out.lines(_draw_tree(nodes, app.console))
    else:
        app.out.rows(nodes, NODES)


def _draw_tree(nodes: list[TreeNode], console: Console) -> Iterator[str]:
    """Draw one line for each node, which must come after its parent. A new day shows its date.

    Turns that follow each other stay on one level. Only what branches off them is indented.
    """
    below, rewound = _levels(nodes)
    last_day = ""
    for prefix, node in branches(below[None], lambda node: below[node.id]):
        clock = ""
        if node.timestamp and node.kind in _NODE_STYLES:  # a session's own time is that of its end
            day, minute = human.local(node.timestamp).split()
            clock = f"{minute} " if day == last_day else f"{day} {minute} "
            last_day = day
        if node.kind in _TURNS:
            text = f"plan: {node.text}" if node.kind == "plan" else node.text
            text = f"(rewound) {text}" if node.id in rewound else text
        else:
            text = f"{node.kind} {human.short_id(node.id)}  {node.text}"
        text = safe_line(text).rstrip()
        if console.terminal:
            text = fit(text, max(console.width - width(prefix + clock), 20))
        yield console.paint(prefix + clock, "dim") + console.paint(text, _node_style(node))


def _node_style(node: TreeNode) -> str:
    if node.kind in _NODE_STYLES:
        return _NODE_STYLES[node.kind] if node.active else "dim"
    return "bold" if node.active else "cyan"


def _levels(nodes: list[TreeNode]) -> tuple[dict[str | None, list[TreeNode]], set[str]]:
    """Return the nodes to draw under each id, and the ids of turns that begin a rewound branch."""
    by_id = {node.id: node for node in nodes}
    below: dict[str | None, list[TreeNode]] = defaultdict(list)
    level_of: dict[str, str | None] = {}
    rewound = set()
    for node in nodes:
        parent = by_id.get(node.parent or "")
        level = node.parent
        if parent and node.kind in _TURNS:
            if parent.active and not node.active:
                rewound.add(node.id)
            elif parent.kind in _TURNS and parent.id not in rewound:
                level = level_of[parent.id]
        level_of[node.id] = level
        below[level].append(node)
    return below, rewound
