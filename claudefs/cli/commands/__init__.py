"""The commands. A module is imported only when one of its commands is named."""

from importlib import import_module

import click

from claudefs import __version__
from claudefs.cli import options
from claudefs.cli.command import Group

_COMMANDS_BY_JOB = {
    "Find and read sessions": ["sessions", "projects", "search", "grep", "tail", "cat", "plans"],
    "See what is running": ["ps", "watch", "wait"],
    "Work with agents": ["teams", "tasks", "todos", "inbox"],
    "Share, keep and recover": ["export", "archive", "files"],
    "Check cost and health": ["usage", "doctor"],
    "Script and set up": ["encode-path", "schema", "completion"],
}
# Any other command is in the module of its own name.
_SHARED_MODULES = {
    "tail": "events", "cat": "events", "ps": "live", "watch": "live", "archive": "upkeep",
    "doctor": "upkeep", "encode-path": "projects", "schema": "scripting", "completion": "scripting",
}  # fmt: skip


class _LazyGroup(Group):
    """The top-level group, which imports a command's module when it is asked for the command."""

    def sections(self) -> dict[str, list[str]]:
        return _COMMANDS_BY_JOB

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"{__name__}.{_SHARED_MODULES.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] == "help":
            args = ["--help", *args[1:]]
        return super().parse_args(ctx, args)


cli = _LazyGroup(
    "claudefs",
    """ls, tail, grep and ps for the files that Claude Code keeps on disk.

    $ claudefs sessions -p .  # this project's sessions
    $ claudefs tail -f  # follow the newest of them
    $ claudefs search flaky login  # find a conversation from a few words
    $ claudefs grep -i 'rate limit'  # every message with this text
    $ claudefs ps  # which session is waiting for me?

    claudefs reads one root. That is the directory in which Claude Code keeps its files: ~/.claude,
    unless you name another with --root. Options may stand before or after the command, and
    `claudefs COMMAND --help` explains each command.

    To name a SESSION, give its id or the start of it, its title or a unique part of it, or
    `latest`. A subagent's id, a teammate's address (AGENT@TEAM) and the path of a .jsonl file work
    too. Inside Claude Code, `self` is the session that runs the command. A single dash reads
    standard input, which may be a transcript, a list of sessions, or the JSON that a hook or a
    statusline gets.

    A PROJECT is a directory (with its subdirectories and worktrees), a name, a glob, or a folder's
    name. --also takes a glob too, and may be repeated.

    A DURATION is written as 500ms, 30s, 90m, 1h30m, 2d, 3w, 1mo (30 days), 1y (365 days) or '2
    days'. A bare number counts seconds. One that can be read in two ways, such as 6M, is refused.

    A TIME is a DURATION, which means that long ago, or an ISO time, date or month. It may also be
    today, yesterday or a weekday, which means the latest one, with or without a time of day, as in
    'monday 9:30'. Write seconds since the epoch as @N, or as a bare number of ten digits.
    """,
)
cli.params.append(
    options.printing(["-V", "--version"], lambda _: f"claudefs {__version__}", "Print the version.")
)
