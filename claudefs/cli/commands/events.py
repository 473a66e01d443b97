"""`claudefs cat` and `claudefs tail`, and the event filters that `grep` shares with them."""

import re
from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import Any

import click

import claudefs
from claudefs.base.errors import UsageError
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import Command, command, options_of
from claudefs.cli.output.conversation import EVENTS, Conversation
from claudefs.cli.words import tokens
from claudefs.model.events import KINDS, Event

_NOTHING_PASSES = "no events pass the filters; `--kind all` shows bookkeeping too"


def event_filters(*, searching: bool = False) -> options.Decorator:
    """Declare the filters of `tail`, `cat` and `grep`, and pass them on as one `wanted`."""

    def gathering(function: options.Function) -> options.Function:
        @wraps(function)
        def gather(app: App, *, subagents: bool | None, kinds: list[str], **rest: Any) -> Any:
            if subagents is None:
                subagents = searching or bool(rest.get("everything") or rest.get("team"))
            if not kinds and rest["raw"] and not searching:
                kinds = ["all"]
            named = {name: rest.pop(name) for name in ("tools", "errors", "since", "until", "on")}
            wanted = claudefs.EventFilter(kinds=kinds, subagents=subagents, **named)
            if app.out.for_people and not (searching or rest["raw"] or rest["full"]):
                wanted = wanted.without_routine()
            app.out.full = rest["full"]
            return function(app, wanted=wanted, **rest)

        return gather

    kinds_help = (
        f"Only these kinds of event: {', '.join(KINDS)}, or all. The default is all but meta. A"
        " minus leaves one out, as in all,-hook."
    )
    return options.together(
        options.project,
        options.several(
            "-k", "--kind", "kinds", among=(*KINDS, "all"), excludes=True, help=kinds_help
        ),
        options.tools,
        options.flag("--errors", help="Only what failed or was refused."),
        options.period,
        options.option(
            "--subagents/--no-subagents", default=None, help="Include subagents, or not."
        ),
        options.flag("--raw", help="Print the transcript's own JSON lines."),
        options.full,
        options.redaction,
        gathering,
    )


def print_events(
    app: App,
    events: "claudefs.Events",
    draw: Callable[[Event], Iterable[str]],
    *,
    raw: bool,
    endless: bool = False,
) -> bool:
    """Print the events, or with `raw` their lines, and return whether there were any."""
    if not raw:
        return app.out.stream(events, EVENTS, draw, endless=endless)
    if app.out.fields or app.out.form == "nul":
        raise UsageError("--raw prints whole lines, so it goes with neither --fields nor -0")
    return app.out.encoded(events.lines(), endless=endless)


@command(EVENTS)
@options.sessions
@options.flag("-a", "--all", "everything", help="Print every session, with its subagents.")
@options.flag("--active", help="Leave out what a rewind abandoned.")
@options.option(
    "--turn",
    metavar="TURN",
    help="Only this turn: its number, a range such as 3..5, last, -2, or an event's uuid.",
)
@options.limit("Only the first N events.")
@event_filters()
@options.also
def cat(
    app: App, sessions: tuple[str, ...], everything: bool, raw: bool, full: bool, **given: Any
) -> None:
    """Print whole sessions.

    $ claudefs cat latest --kind prompt,reply  # just the conversation
    $ claudefs cat --all --tool Bash --kind tool_call --ndjson | jq -r .input.command
    $ claudefs cat --all --errors --since today
    $ claudefs grep -l oauth | claudefs cat - --turn last  # how those sessions ended

    It prints events in the order of the transcript. An event is one thing that happened, such as a
    prompt, a reply or a tool call. A forked session begins with a copy of its original's events,
    and these are printed once, under the original.

    A turn is a prompt, a command or a message, with all that answers it. --active leaves out what
    you abandoned with a rewind. It keeps what came before a compaction.
    """
    if everything and sessions:
        raise UsageError("name sessions or give --all, not both")
    events = claudefs.read_events(
        app.root, sessions or None, here=not everything, thorough=app.strict, **given
    )
    headings = everything or len(sessions) > 1
    view = Conversation(app.console, full=full, headings=headings, is_rewound=events.is_rewound)
    if not print_events(app, events, view.draw, raw=raw):
        app.console.hint(_NOTHING_PASSES)


class _Tail(Command):
    """Takes `-20` for `-n 20`, and `-20f` for `-n 20 -f`. `-0` stays the common option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        places = {t.place for t in tokens(args, options_of(self, ctx)) if t.kind == "unknown"}
        words = []
        for place, word in enumerate(args):
            if place in places and (short := re.fullmatch(r"-([1-9][0-9]*)([fF]?)", word)):
                words += [f"-{short[2]}n", short[1]]
            else:
                words.append(word)
        return super().parse_args(ctx, words)


def _parse_count(text: str) -> tuple[int | None, int]:
    """How many events to keep from the end (None for all), and how many to skip from the start."""
    if not re.fullmatch(r"[+-]?[0-9]{1,18}", text):
        raise UsageError(f"{text!r} is neither N nor +N")
    return (None, max(int(text) - 1, 0)) if text[0] == "+" else (abs(int(text)), 0)


@click.command(cls=_Tail, view=EVENTS, pages=False)
@options.sessions
@options.option(
    "-n",
    "--lines",
    "count",
    type=options.Parsed("N|+N", _parse_count),
    default="10",
    help="Print the last N events (10 by default), or all from the +Nth on. -20 means -n 20.",
)
@options.flag("-f", "--follow", help="Print each new event as it is written.")
@options.flag(
    "-F",
    "--follow-on",
    help="Like -f, but move on even from a session that you named, and wait if there is none.",
)
@options.flag("-a", "--all", "everything", help="Read every session and subagent.")
@options.repeatable("--team", of="team", help="With -f, follow everyone in this team.")
@options.poll
@event_filters()
@options.also
def tail(
    app: App,
    sessions: tuple[str, ...],
    count: tuple[int | None, int],
    follow: bool,
    follow_on: bool,
    everything: bool,
    team: tuple[str, ...],
    poll: bool,
    raw: bool,
    full: bool,
    **given: Any,
) -> None:
    """Print the end of a session, or follow it live.

    $ claudefs tail -f  # the session that runs here
    $ claudefs tail -f --all -p .  # all of this project's, also new ones
    $ claudefs tail -f researcher@shop-crew  # one teammate
    $ claudefs tail --all -n 20 -k prompt  # what did I ask last, anywhere?
    $ claudefs tail -f --subagents --kind tool_call --ndjson | jq -r .text

    It prints events, such as prompts, replies and tool calls. With no SESSION, it reads the newest
    session of the current directory, and -f prefers one that is running. Of several, it prints the
    end of each, and with --all the latest events of all.

    After /clear, -f moves on to the new session, unless you named one. It keeps going if the file
    is rewritten or moved, and waits for a path or a whole id that is not there yet. On a terminal,
    a line tells you when a session is waiting for you, and for what.
    """
    given["last"], given["skip"] = count
    follow, everything = follow or follow_on, everything or bool(team)
    if team and not follow:
        raise UsageError("--team goes with -f")
    if everything and sessions and not follow:
        raise UsageError("name sessions or give --all, not both")
    if follow and sessions[1:]:
        raise UsageError("-f follows one session; --all and --team follow more")
    labels, news = None, None
    if everything and app.out.for_people:
        from claudefs.cli.output.news import TeamNews
        from claudefs.live.labels import Labels

        labels, wanted = Labels(app.root, app.redactor, of_teams=bool(team)), given["wanted"]
        has_all_traces = {"tool_call", "tool_result", "message"} <= wanted.kinds
        if has_all_traces and not (full or wanted.tools or wanted.errors):
            news = TeamNews(app.root, labels)
    conversation = Conversation(app.console, full=full, labels=labels, news=news)
    if not everything:
        conversation.subject_of = partial(_subject, app, sessions)
    if follow:

        def mark_wait(process: "claudefs.Process") -> None:
            app.out.lines(conversation.draw_wait(process))

        app.prepare_to_wait(endless=True)
        events = claudefs.follow_events(
            app.root,
            next(iter(sessions), None),
            poll=poll,
            everything=everything,
            team=team,
            move_on=True if follow_on else None,
            wait=follow_on,
            on_waiting=mark_wait if app.out.for_people and not raw else None,
            **given,
        )
    else:
        events = claudefs.read_events(
            app.root, sessions or None, here=not everything, per_session=not everything, **given
        )
        conversation.is_rewound = events.is_rewound
    if not print_events(app, events, conversation.draw, raw=raw, endless=follow):
        app.console.hint(_NOTHING_PASSES)


def _subject(app: App, names: tuple[str, ...], event: Event) -> tuple[str, str]:
    from claudefs.sessions.turns import subject_at  # a pipe does not need it

    return subject_at(app.root, event, names, app.redactor)
