"""Generate man/, completions/ and docs/commands.md from the command tree."""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from claudefs import __version__
from claudefs.cli.command import Command, manual_of
from claudefs.cli.completing.scripts import SCRIPTS
from claudefs.cli.options import COMMON
from claudefs.cli.top import cli

REPO = Path(__file__).parent.parent
_DATE = "2026-12-25"  # of the release, so that the pages do not change by themselves
_SCRIPT_NAMES = {"bash": "claudefs.bash", "zsh": "_claudefs", "fish": "claudefs.fish"}
_Pairs = list[tuple[str, str]]
_SHARED: dict[str, _Pairs] = {
    "Exit status": [
        ("0", "Success, also with an empty listing or a closed pipe."),
        ("1", "No: nothing matched, doctor found an error, or what was awaited cannot happen."),
        ("2", "Bad usage, or a name that matches nothing or several things."),
        ("3", "The operation failed, also in part; or --strict met damage."),
        ("124", "The time ran out."),
        ("130, 143", "Stopped by SIGINT, or by SIGTERM."),
    ],
    "Environment": [
        ("CLAUDE_CONFIG_DIR", "The root, unless --root is given."),
        ("CLAUDEFS_PAGER, PAGER", "The pager; less by default, with LESS=FRX. Empty means none."),
        ("NO_COLOR", "No colour, unless --color asks for it."),
        ("COLUMNS", "The width of a terminal's tables."),
        ("XDG_CACHE_HOME, XDG_CONFIG_HOME", "Where the cache and config folders lie."),
        ("CLAUDEFS_DEBUG", "Show the traceback of a bug."),
    ],
    "Files": [
        ("~/.claude", "The default root. Only inbox send, tasks add and tasks update write there."),
        (
            "~/.cache/claudefs/",
            "The cache, which may be deleted at any time. On macOS it is in ~/Library/Caches, "
            "and on Windows in %LOCALAPPDATA%.",
        ),
        (
            "~/.config/claudefs/",
            "prices.json for usage, and redact.txt with a pattern on each line. On Windows the "
            "folder is in %APPDATA%.",
        ),
    ],
}


def generated() -> dict[str, str]:
    """Each file's text, by its path in the repository."""
    files = {f"completions/{_SCRIPT_NAMES[shell]}": script for shell, script in SCRIPTS.items()}
    for name, command in commands():
        files[f"man/{name.replace(' ', '-')}.1"] = "\n".join(_man_page(name, command)) + "\n"
    return files | {"docs/commands.md": "\n".join(_reference()) + "\n"}


def commands(
    name: str = "claudefs", command: click.Command = cli
) -> Iterator[tuple[str, click.Command]]:
    yield name, command
    for child, found in _children(command):
        yield from commands(f"{name} {child}", found)


def _children(command: click.Command) -> list[tuple[str, click.Command]]:
    if not isinstance(command, click.Group):
        return []
    context = click.Context(command)
    found = ((name, command.get_command(context, name)) for name in command.list_commands(context))
    return [(name, child) for name, child in found if child]


def _synopsis(name: str, command: click.Command) -> str:
    return " ".join([name, *command.collect_usage_pieces(click.Context(command))])


def _options(parameters: list[click.Parameter]) -> _Pairs:
    records = (
        p.get_help_record(click.Context(cli)) for p in parameters if isinstance(p, click.Option)
    )
    return [record for record in records if record]


def _own_options(command: click.Command) -> _Pairs:
    return _options(command.own_params if isinstance(command, Command) else command.params)


def _man_page(name: str, command: click.Command) -> Iterator[str]:
    manual, page = manual_of(command), name.replace(" ", "-")
    yield f'.TH {page.upper()} 1 {_DATE} "claudefs {__version__}" "claudefs manual"'
    yield from (".SH NAME", _prose(f"{page} - {manual.summary.rstrip('.')}"))
    yield from (".SH SYNOPSIS", _prose(_synopsis(name, command)))
    yield from (".SH DESCRIPTION", _prose(manual.summary))
    for paragraph in manual.paragraphs:
        yield from (".PP", _prose(paragraph))
    subcommands = [(f"{page}-{n}(1)", manual_of(child).summary) for n, child in _children(command)]
    lists = {
        "Commands": subcommands,
        "Options": _own_options(command),
        "Common options": _options(COMMON),
    }
    for title, pairs in (
        *lists.items(),
        *((t, _SHARED[t]) for t in ("Environment", "Files", "Exit status")),
    ):
        yield from [f".SH {title.upper()}"] * bool(pairs)
        for term, text in pairs:
            yield from (".TP", f"\\fB{_roff(term)}\\fR", _prose(text))
    yield from (".SH EXAMPLES", ".nf")
    for line, why in manual.examples:
        yield from [_roff(f"# {why}")] * bool(why) + [_roff(f"$ {line}")]
    yield ".fi"
    if name != "claudefs":
        yield from (".SH SEE ALSO", ".BR claudefs (1)")


def _roff(text: str) -> str:
    for plain, escape in (
        ("\\", "\\e"),
        ("-", "\\-"),
        ("'", "\\(aq"),
        ("`", "\\(ga"),
        ("~", "\\(ti"),
    ):
        text = text.replace(plain, escape)
    return f"\\&{text}" if text.startswith(".") else text


def _prose(text: str) -> str:
    words, lines = _roff(text).split(), [""]
    for word in words:
        if len(lines[-1]) + len(word) > 76:
            lines.append("\\&" * word.startswith("."))
        lines[-1] += f" {word}" if lines[-1].removeprefix("\\&") else word
    return "\n".join(lines)


def _reference() -> Iterator[str]:
    yield "# Commands\n\n<!-- Generated by `make manual` from the commands' help. -->\n"
    yield " · ".join(f"[{name}](#{name})" for name, _ in _children(cli))
    yield from (f"\n{paragraph}" for paragraph in manual_of(cli).paragraphs)
    for title, pairs in {"Common options": _options(COMMON), **_SHARED}.items():
        yield from (f"\n## {title}\n", *_table(pairs))
    for name, command in list(commands())[1:]:
        manual = manual_of(command)
        level, title = "#" * (name.count(" ") + 1), name.removeprefix("claudefs ")
        yield f"\n{level} {title}\n\n{manual.summary}"
        yield from () if _children(command) else [f"\n`{_synopsis(name, command)}`"]
        examples = (f"{line}  # {why}" if why else line for line, why in manual.examples)
        yield from ("\n```sh", *examples, "```", *(f"\n{text}" for text in manual.paragraphs))
        yield from ["", *_table(pairs)] if (pairs := _own_options(command)) else ()


def _table(pairs: _Pairs) -> list[str]:
    rows = (
        " | ".join(re.sub(r"\|", r"\|", cell) for cell in (f"`{term}`", text))
        for term, text in pairs
    )
    return ["| | |", "|---|---|", *(f"| {row} |" for row in rows)]


if __name__ == "__main__":
    for stale in (*REPO.glob("man/*"), *REPO.glob("completions/*")):
        stale.unlink()
    for path, content in generated().items():
        (REPO / path).parent.mkdir(exist_ok=True)
        (REPO / path).write_text(content, encoding="utf-8")
