"""The kinds of option, and the options that several commands share."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Literal

import click

from claudefs.base.errors import UsageError, unknown_name
from claudefs.base.text import compile_pattern
from claudefs.base.times import Period, parse_duration, parse_time
from claudefs.model import keys_of

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]

# The kinds of value, each of which has a function in completing/ that says what Tab offers.
Completion = Literal[
    "address", "agent", "also", "directory", "field", "file", "message_type", "plan", "project",
    "project_folder", "record", "root", "session", "task", "task_list", "team", "time", "tool",
    "changed_file", "branch",
]  # fmt: skip
# What the help calls a value of each kind, where that is not the kind's name in capitals.
_METAVARS = {
    "also": "DIR", "directory": "DIR", "root": "DIR", "project_folder": "FOLDER", "task": "ID",
    "changed_file": "PATH", "message_type": "TYPE", "branch": "GLOB",
}  # fmt: skip


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """A value that one of the library's parsers reads."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except UsageError as error:
            self.fail(str(error), param, ctx)


class _Count(click.IntRange):
    """A number of things. One too large for Python's containers means as many as there are."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return min(super().convert(value, param, ctx), sys.maxsize // 2)


def words(text: str) -> list[str]:
    """Split a value at its commas."""
    found = [word.strip() for word in text.split(",") if word.strip()]
    if not found:
        raise UsageError("it is empty")
    return found


def _checked_time(text: str) -> str:
    """Check that the text is a time. It stays text, since its meaning depends on `--tz`."""
    parse_time(text)
    return text


def _checked_days(text: str) -> str:
    Period(on=[text])
    return text


_TYPES = {
    "time": Parsed("time", _checked_time),
    "file": Parsed("file", os.path.expanduser),  # a shell leaves the ~ of `--file=~/x` as it is
}
DURATION = Parsed("duration", parse_duration)
REGEX = Parsed("regex", compile_pattern)
COUNT = _Count(min=0)


class Option(click.Option):
    """An option whose kind of value says what Tab `completes`, its type, and its name in help."""

    def __init__(self, *args: Any, completes: Completion | None = None, **kwargs: Any) -> None:
        if completes:
            kwargs.setdefault("type", _TYPES.get(completes))
            kwargs.setdefault("metavar", _METAVARS.get(completes, completes.upper()))
        super().__init__(*args, **kwargs)
        self.completes = completes


class Argument(click.Argument):
    """An argument that declares what Tab `completes` it with."""

    def __init__(self, *args: Any, completes: Completion, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.completes = completes


class Several(Option):
    """An option that takes words with commas between them, and may be repeated."""

    def __init__(
        self, *args: Any, among: tuple[str, ...] = (), excludes: bool = False, **kwargs: Any
    ) -> None:
        kwargs |= {"multiple": True, "type": Parsed("text", words), "callback": self._join}
        super().__init__(*args, **kwargs)
        self.among, self._excludes = among, excludes
        if "metavar" not in kwargs:
            self.metavar = f"{self.metavar or self.opts[-1].lstrip('-').upper()},..."

    def _join(self, _: object, __: object, values: tuple[list[str], ...]) -> list[str]:
        found = [word for value in values for word in value]
        for word in found:
            name = word.removeprefix("-") if self._excludes else word
            if self.among and name not in self.among:
                raise click.BadParameter(f"{word!r} is not one of {', '.join(self.among)}.")
        return list(dict.fromkeys(found))


def completion_of(parameter: click.Parameter | None) -> Completion | None:
    return parameter.completes if isinstance(parameter, Option | Argument) else None


def option(*names: str, completes: Completion | None = None, **settings: Any) -> Decorator:
    return click.option(*names, cls=Option, completes=completes, **settings)


def choice(*names: str, among: Iterable[str], **settings: Any) -> Decorator:
    return option(*names, type=click.Choice(list(among)), **settings)


def repeatable(*names: str, of: Completion, help: str) -> Decorator:
    """Declare a filter that takes one name each time. A name may hold commas, as a title does."""
    help += " It may be repeated."
    return option(*names, completes=of, multiple=True, help=help)


def also(function: Function) -> Function:
    """Declare `--also`, and let the command read those roots and the ones in $CLAUDEFS_ALSO."""

    @wraps(function)
    def read_also(app: Any, *, also: tuple[str, ...], **given: Any) -> Any:
        app.read_also(also)
        return function(app, **given)

    help = "Also read this root, such as an archive."
    return option("--also", completes="also", multiple=True, help=help)(read_also)


def redaction(function: Function) -> Function:
    """Declare `--redact` and `--redact-pattern`. The command gets the library's `redact`."""

    @wraps(function)
    def set_redactor(app: Any, *, redact: bool, patterns: tuple[str, ...], **given: Any) -> Any:
        if redact or patterns:
            app.redact_with(patterns)
        return function(app, redact=app.redactor or False, **given)

    help = "Hide secrets and your home directory."
    return together(flag("--redact", help=help), redact_pattern)(set_redactor)


def argument(name: str, *, completes: Completion, **settings: Any) -> Decorator:
    return click.argument(name, cls=Argument, completes=completes, **settings)


def several(*names: str, completes: Completion | None = None, **settings: Any) -> Decorator:
    return click.option(*names, cls=Several, completes=completes, **settings)


def count(*names: str, help: str, **settings: Any) -> Decorator:
    return option(*names, type=COUNT, metavar="N", help=help, **settings)


def limit(help: str) -> Decorator:
    return count("-n", "--limit", help=help)


def flag(*names: str, help: str) -> Decorator:
    return click.option(*names, is_flag=True, help=help)


def printing(names: list[str], text_of: Callable[[click.Context], str], help: str) -> click.Option:
    """Make an option such as `--help`, which prints a text to the surroundings and exits."""

    def print_and_exit(context: click.Context, _: object, wanted: bool) -> None:
        if wanted:
            click.echo(text_of(context), context.obj.stdout)
            context.exit()

    return click.Option(
        names, is_flag=True, is_eager=True, expose_value=False, callback=print_and_exit, help=help
    )


def together(*decorators: Decorator) -> Decorator:
    """Combine several declarations into one, keeping their order in the help."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


class _Key(click.Choice[str]):
    """One of a record's keys. They are too many to list in an error, so it offers the nearest."""

    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return str(unknown_name("key", value, self.choices, "`claudefs schema` has all"))


def listing(
    record: type,
    *,
    sort: str | None = None,
    limit_help: str = "Only the first N.",
    across_roots: bool = True,
) -> Decorator:
    """Declare what all listings take. Only some records can be read `across_roots`."""
    sort_help = "Sort by this JSON key: text from A to Z, the latest or the largest first."
    return together(
        period,
        option("--sort", type=_Key(keys_of(record)), default=sort, metavar="KEY", help=sort_help),
        flag("-r", "--reverse", help="Reverse the order."),
        limit(limit_help),
        redaction,
        *([also] if across_roots else []),
    )


def has_filter(given: dict[str, Any]) -> bool:
    """Whether any of these options can have left a record out."""
    return any(value for name, value in given.items() if name not in ("sort", "reverse", "redact"))


# These say how to show or to wait, so a later value overrides an earlier one, such as an alias's.
_OVERRIDABLE = {
    "--as", "--color", "--debounce", "--detail", "--format", "--lines", "--sort", "--timeout",
    "--tz",
}  # fmt: skip


def takes_one_value(option: click.Option) -> bool:
    """Whether giving the option two different values is an error."""
    is_overridable = option.type is COUNT or not _OVERRIDABLE.isdisjoint(option.opts)
    return not (option.is_flag or option.multiple or is_overridable)


COLOR_CHOICES = ("auto", "always", "never")
COLOR = click.Option(
    ["--color"],
    type=click.Choice(COLOR_CHOICES),
    default="auto",
    metavar="WHEN",
    help="When to use colour: auto, always or never.",
)
NO_COLOR = click.Option(["--no-color"], is_flag=True, help="Short for --color never.")
COMMON: list[click.Parameter] = [
    Option(
        ["--root", "roots"],
        multiple=True,
        completes="root",
        help="The directory to read. The default is $CLAUDE_CONFIG_DIR, or else ~/.claude.",
    ),
    click.Option(
        ["--format", "form"],
        type=click.Choice(["table", "pretty", "text", "json", "ndjson"]),
        metavar="FORMAT",
        help="table (tab-separated in a pipe), pretty (the terminal's view anywhere), "
        "text (bare values), json or ndjson.",
    ),
    click.Option(["--json", "as_json"], is_flag=True, help="Short for --format json."),
    click.Option(["--ndjson", "as_ndjson"], is_flag=True, help="Short for --format ndjson."),
    click.Option(
        ["-0", "--null", "nul"],
        is_flag=True,
        help="Print bare values, each ended by a NUL, for xargs -0.",
    ),
    Several(
        ["--fields"],
        completes="field",
        help="Print only these JSON keys, in this order. Write a nested key as input.command.",
    ),
    COLOR,
    NO_COLOR,
    click.Option(["--no-pager"], is_flag=True, help="Do not use $PAGER."),
    click.Option(["--no-cache"], is_flag=True, help="Neither read nor write the cache."),
    click.Option(
        ["--strict"], is_flag=True, help="Exit with status 3 if a file that was read is damaged."
    ),
    click.Option(["-q", "--quiet"], is_flag=True, help="Print no warnings or notices."),
]

session = argument("session", completes="session", required=False)
sessions = argument("sessions", completes="session", nargs=-1, metavar="[SESSION]...")
project = repeatable(
    "-p", "--project", of="project", help="Only this project: a directory, a name or a glob."
)
period = together(
    option("--since", completes="time", help="From this time on, such as monday or 2d."),
    option("--until", completes="time", help="Before this time."),
    option(
        "--on",
        completes="time",
        type=Parsed("time", _checked_days),
        multiple=True,
        help="Only this day, month, 'last week' or A..B.",
    ),
)
history = flag(
    "--history", help="Also show what Claude Code has deleted, rebuilt from the transcripts."
)
sender = option(
    "--from",
    "sender",
    completes="agent",
    default="claudefs",
    metavar="NAME",
    help="The name to send under. The default is claudefs.",
)
mail_filters = together(
    several("--from", "senders", completes="agent", help="Only from these senders."),
    several("--type", "types", completes="message_type", help="Only of these types."),
)
tools = several(
    "--tool",
    "tools",
    completes="tool",
    metavar="GLOB",
    help="Only these tools, such as Bash or 'mcp__*'.",
)
redact_pattern = option(
    "--redact-pattern",
    "patterns",
    multiple=True,
    metavar="REGEX",
    help="Also hide whatever matches this.",
)
full = flag("--full", help="On a terminal, cut nothing short.")
board = flag("-f", "--follow", help="On a terminal, keep the view up to date until Ctrl-C.")
poll = flag("--poll", help="Poll for changes, as on a network drive.")
unattended = flag("--unattended", help="Exit with status 1 once the agent needs a person.")
timeout = option("--timeout", type=DURATION, help="Give up after this long, with exit status 124.")
