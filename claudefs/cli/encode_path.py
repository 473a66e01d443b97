"""`claudefs encode-path`."""

import os
from collections.abc import Iterator
from typing import BinaryIO

import click

from claudefs import paths
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.errors import ImpossibleError, UsageError
from claudefs.model.projects import Encoding
from claudefs.output.printer import View
from claudefs.output.text import safe_line

ENCODINGS = View(Encoding, ("folder",))


@command(ENCODINGS, needs_root=False)
@options.argument("names", completes="directory", nargs=-1, metavar="[PATH]...")
@click.option(
    "--rule",
    type=click.Choice(["client", "associate", "claudeteam"]),
    default="client",
    help="Claude Code's own rule (the default), or that of one of two other tools.",
)
@options.option(
    "--decode",
    completes="project_folder",
    metavar="FOLDER",
    help="Print the real paths behind a folder's name.",
)
def encode_path(app: App, names: tuple[str, ...], rule: str, decode: str | None) -> None:
    """Print the name of a directory's folder under projects/.

    $ ls ~/.claude/projects/"$(claudefs encode-path .)"
    $ claudefs encode-path 'C:\\dev\\my_app.v2'
    $ claudefs encode-path --decode -home-dev-shop

    PATH is the current directory by default; - reads one path a line from standard input.
    Names lose information, so --decode never guesses: it prints what the records or the index
    say, and exits 1 where they say nothing.
    """
    app.console.never_page()
    if decode is None:
        real = map(paths.real_path, _paths(names or (".",), app.stdin.buffer))
        found = (Encoding(path=path, folder=paths.encode_path(path, rule)) for path in real)
        app.out.stream(found, ENCODINGS, lambda encoding: [safe_line(encoding.folder)])
        return
    from claudefs.sessions.projects import decode_folder

    if names:
        raise UsageError("--decode takes one folder, and no paths")
    app.require_root()
    known = [Encoding(path=path, folder=decode) for path in decode_folder(app.root, decode)]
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
