"""`claudefs grep`."""

from typing import Any

import click

import claudefs
from claudefs.base.errors import UsageError
from claudefs.cli import NO, options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.commands.events import event_filters, print_events
from claudefs.cli.output.conversation import EVENTS
from claudefs.cli.output.printer import View
from claudefs.model import keys_of, to_json
from claudefs.model.sessions import MatchCount

_NAMES = View(MatchCount, ("session_id",))
_COUNTS = View(MatchCount, ("session_id", "count"))


@command(EVENTS, checks_fields=False)
@click.argument("pattern", required=False, metavar="PATTERN")
@options.sessions
@options.option(
    "-e",
    "--regexp",
    "regexps",
    multiple=True,
    metavar="PATTERN",
    help="Give a pattern that starts with a dash, or repeat this to give several.",
)
@options.flag("-F", "--fixed-strings", "fixed", help="Take the pattern as plain text.")
@options.flag("-i", "--ignore-case", help="Ignore case.")
@options.flag("-S", "--smart-case", help="Ignore case unless the pattern has a capital.")
@options.flag("-w", "--word-regexp", "word", help="Match only whole words.")
@options.flag("-l", "--files-with-matches", "names_only", help="Print only the sessions' ids.")
@options.flag("-c", "--count", "counts", help="Count each session's matching events.")
@options.count("-m", "--max-count", "most", help="At most N matching events of each session.")
@options.limit("At most N matches; with -l or -c, N sessions.")
@options.flag("-o", "--only-matching", help="Print each match alone.")
@options.count("-M", "--max-columns", help="Cut each text to N characters round its match.")
@options.count("-C", "--context", default=0, help="Also print N events round each match.")
@options.count("-B", "--before", help="Also print N events before each match.")
@options.count("-A", "--after", help="Also print N events after each match.")
@event_filters(searching=True)
@options.also
def grep(
    app: App,
    pattern: str | None,
    sessions: tuple[str, ...],
    regexps: tuple[str, ...],
    names_only: bool,
    counts: bool,
    most: int | None,
    context: int,
    before: int | None,
    after: int | None,
    raw: bool,
    full: bool,
    **given: Any,
) -> int:
    """Search all that was said and done for a pattern.

    $ claudefs grep -i 'rate limit' -p .
    $ claudefs grep oauth -k prompt -A 1  # what did I ask, and what came next?
    $ claudefs grep -n 20 -M 200 ECONN  # little enough for an agent to read
    $ claudefs grep 'push.*--force' --tool Bash -k tool_call --ndjson | jq -r .input.command

    PATTERN is a Python regular expression. It is tried on each event's text and on the strings in a
    call's input, never on the JSON around them. Subagents and saved tool output are searched too,
    the newest session first. The exit status is 1 if nothing matched. Context ignores the filters;
    for the whole turn, give a match's uuid to `cat --turn`.
    """
    from claudefs.cli.output.excerpts import Excerpts

    view = _COUNTS if counts else _NAMES if names_only else EVENTS
    app.out.check_fields(keys_of(view.record))
    if raw and (view is not EVENTS or given["only_matching"] or given["max_columns"] is not None):
        raise UsageError("--raw goes with neither -l nor -c, and with neither -o nor -M")
    words = [*sessions] if pattern is None else [pattern, *sessions]
    if not (regexps or words):
        raise UsageError("give a PATTERN, or one after -e if it starts with a dash")
    patterns, names = (regexps, words) if regexps else (words[:1], words[1:])
    if view is _NAMES and most != 0 and "count" not in app.out.fields:
        most = 1
    matches = claudefs.grep(
        app.root,
        patterns,
        names,
        max_count=most,
        before=context if before is None else before,
        after=context if after is None else after,
        thorough=app.strict,
        **given,
    )
    excerpts = Excerpts(app.console, matches.query, matches.title, full=full)
    if view is EVENTS:
        app.out.matches = matches.query.finditer
        printed = print_events(app, matches, excerpts.draw, raw=raw)
    else:
        keys = app.out.keys or view.piped
        rows = ({key: to_json(found)[key] for key in keys} for found in matches.counts())
        printed = app.out.stream(rows, view, excerpts.draw_count)
    if not printed:
        app.console.hint("nothing matches")
    return 0 if printed else NO
