"""The commands. Each lives in its own module, which is imported only when it is named."""

from importlib import import_module

import click

from claudefs import __version__
from claudefs.cli.command import Group

_COMMANDS = (
    "sessions", "projects", "tail", "cat", "grep", "search", "usage", "export", "archive",
    "files", "teams", "tasks", "inbox", "todos", "plans",
    "ps", "watch", "wait", "encode-path",
    "doctor", "schema", "completion",
)  # fmt: skip


class _LazyGroup(Group):
    """The top-level group, which imports a command's module when it is asked for the command."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"claudefs.cli.{name}"), name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] == "help":
            args = ["--help", *args[1:]]
        return super().parse_args(ctx, args)


def _print_version(context: click.Context, _: object, wanted: bool) -> None:
    if wanted:
        click.echo(f"claudefs {__version__}", context.obj.stdout)
        context.exit()


cli = _LazyGroup(
    "claudefs",
    """ls, tail, grep and ps for the files that Claude Code keeps on disk.

    $ claudefs sessions -p .  # this project's sessions
    $ claudefs tail -f  # follow the newest of them
    $ claudefs search flaky login  # find a conversation from a few words
    $ claudefs grep -i 'rate limit'  # every message with this text
    $ claudefs ps  # which session is waiting for me?

    A SESSION is an id or a prefix of one, a title or a unique part of one, a subagent's id, a
    teammate's ADDRESS, a path to a .jsonl file, or `latest`. Inside Claude Code, `self` is the
    session that runs the command. - is standard input: a transcript, or the JSON of a hook or a
    statusline.

    A DURATION is 500ms, 30s, 90m, 1h30m, 2d, 3w, 1mo (30 days), 1y (365 days) or '2 days'; a
    bare number is seconds. A TIME is a DURATION ago; an ISO time, date or month; today,
    yesterday or the latest such weekday, perhaps with a time of day, as in 'monday 9:30'; or
    epoch seconds, as @N or as a bare number of ten digits.

    Options may stand before or after the command. `claudefs COMMAND --help` has each one's.
    """,
)
cli.params.append(
    click.Option(
        ["-V", "--version"],
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_print_version,
        help="Print the version.",
    )
)
