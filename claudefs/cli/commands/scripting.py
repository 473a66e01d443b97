"""`claudefs encode-path`, `claudefs schema` and `claudefs completion`."""

import os
from collections.abc import Iterator
from typing import BinaryIO

import click

import claudefs
from claudefs.base import codec, paths
from claudefs.base.errors import ImpossibleError, UsageError, unknown_name
from claudefs.base.screen_text import safe_line
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.cli.commands.shell_scripts import SCRIPTS
from claudefs.cli.output.printer import View
from claudefs.model.sessions import Encoding

ENCODINGS = View(Encoding, ("folder",))


@command(ENCODINGS, needs_root=False, pages=False)
@options.argument("names", completes="directory", nargs=-1, metavar="[PATH]...")
@options.choice(
    "--rule",
    among=["client", "associate", "claudeteam"],
    default="client",
    help="Whose naming rule to use: Claude Code's (client, the default), or another tool's.",
)
@options.option(
    "--decode", completes="project_folder", help="Print the real paths behind a folder's name."
)
def encode_path(app: App, names: tuple[str, ...], rule: str, decode: str | None) -> None:
    """Print the name of a project's folder in ~/.claude/projects.

    $ ls ~/.claude/projects/"$(claudefs encode-path .)"
    $ claudefs encode-path 'C:\\dev\\my_app.v2'
    $ claudefs encode-path --decode -home-dev-shop

    Claude Code keeps a project's sessions in a folder that is named after the project's path. PATH
    is the current directory by default. A single dash reads paths from standard input, one on each
    line.

    Different paths can give the same name, so --decode never guesses. It prints the paths that the
    folder's transcripts or its index record, and exits with status 1 if they record none.
    """
    if decode is None:
        real = map(paths.real_path, _paths(names or (".",), app.stdin.buffer))
        found = (Encoding(path=path, folder=paths.encode_path(path, rule)) for path in real)
        app.out.stream(found, ENCODINGS, lambda encoding: [safe_line(encoding.folder)])
        return
    if names:
        raise UsageError("--decode takes one folder, and no paths")
    app.require_root()
    known = [
        Encoding(path=path, folder=decode) for path in claudefs.decode_folder(app.root, decode)
    ]
    if not app.out.stream(known, View(Encoding, ("path",)), lambda e: [safe_line(e.path)]):
        raise ImpossibleError(f"nothing in {decode} records a path")


def _paths(names: tuple[str, ...], stdin: BinaryIO) -> Iterator[str]:
    for name in names:
        if not name:
            raise UsageError("a path is empty")
        if name != "-":
            yield name
            continue
        for line in stdin:
            text = os.fsdecode(line).rstrip("\r\n").removeprefix("\ufeff")
            yield from filter(None, text.split("\0"))


@command(None, needs_root=False)
@options.argument("record", completes="record", required=False)
def schema(app: App, record: str | None) -> None:
    """Print the JSON Schema of what --json prints.

    $ claudefs schema event | jq '.properties.kind.enum'
    $ claudefs schema | jq '."$defs" | keys'  # the records' names

    RECORD is one kind of JSON object, such as `session` or `event`. Without it, you get all of
    them.
    """
    from claudefs.model.schema import RECORDS, schema_of

    name = None
    if record is not None:
        # The docs' spellings work too, such as "Usage row".
        name = "-".join(record.lower().replace("_", " ").split()).removesuffix("-row")
        if name not in RECORDS:
            raise unknown_name("record", record, (), f"choose from {', '.join(RECORDS)}")
    app.out.json(codec.dumps(schema_of(name), indent=app.out.form != "ndjson") + b"\n")


@command(None, needs_root=False, pages=False)
@click.argument("shell", type=click.Choice(list(SCRIPTS)), metavar="|".join(SCRIPTS))
def completion(app: App, shell: str) -> None:
    """Print the script that makes Tab complete claudefs.

    $ eval "$(claudefs completion bash)"  # in ~/.bashrc, or on macOS in ~/.bash_profile
    $ source <(claudefs completion zsh)  # in ~/.zshrc, after compinit
    $ claudefs completion fish > ~/.config/fish/completions/claudefs.fish
    $ claudefs completion powershell | Out-String | Invoke-Expression  # in $PROFILE

    Tab then completes commands, options and JSON keys, and the names of your sessions, projects,
    teams, agents, tasks and plans. If the line already has a --root, the names come from there.
    """
    app.console.write(SCRIPTS[shell])
