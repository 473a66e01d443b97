"""Generate man/, completions/ and docs/commands.md from the command tree."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from claudefs import __version__
from claudefs.cli.command import Command, Group, help_records, manual_of
from claudefs.cli.commands import cli
from claudefs.cli.commands.scripting import SCRIPTS
from claudefs.cli.options import COMMON

REPO = Path(__file__).parent.parent
_DATE = "2026-12-25"  # of the release, so that the pages do not change by themselves
_SCRIPT_NAMES = {
    "bash": "claudefs.bash",
    "zsh": "_claudefs",
    "fish": "claudefs.fish",
    "powershell": "claudefs.ps1",
}
_ROFF_ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti"})
_Pairs = list[tuple[str, str]]
_SHARED: dict[str, _Pairs] = {
    "Exit status": [
        ("0", "Success, even if a listing is empty or the reader closed the pipe."),
        ("1", "Nothing matched, doctor found an error, or what you waited for cannot happen."),
        ("2", "Bad usage, or a name that matches nothing or several things."),
        ("3", "The operation failed, wholly or in part, or --strict found a damaged file."),
        ("124", "The time ran out."),
        ("130, 143", "Stopped by SIGINT, or by SIGTERM."),
    ],
    "Environment": [
        ("CLAUDE_CONFIG_DIR", "The root, unless --root is given."),
        ("CLAUDEFS_ALSO", "More roots for the commands that take --also, separated as in PATH."),
        ("CLAUDEFS_PAGER, PAGER", "The pager; less by default, with LESS=FRX. Empty means none."),
        ("NO_COLOR", "No colour, unless --color asks for it."),
        ("FORCE_COLOR", "Colour for --format pretty also in a pipe, unless NO_COLOR is set."),
        ("COLUMNS", "The width of the output on a terminal, and with --format pretty."),
        ("XDG_CACHE_HOME, XDG_CONFIG_HOME", "Where the cache and config folders are."),
        ("CLAUDEFS_DEBUG", "Show the traceback of a bug."),
    ],
    "Files": [
        (
            "~/.claude",
            "The default root. Only inbox send, tasks add, tasks update, projects move, "
            "sessions rename and sessions rm write there.",
        ),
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
    """Return each generated file's text, by its path in the repository."""
    files = {f"completions/{_SCRIPT_NAMES[shell]}": script for shell, script in SCRIPTS.items()}
    for name, command in commands():
        files[f"man/{name.replace(' ', '-')}.1"] = "\n".join(_man_page(name, command)) + "\n"
    return files | {"docs/commands.md": "\n".join(_reference()) + "\n"}


def commands(
    name: str = "claudefs", command: click.Command = cli
) -> Iterator[tuple[str, click.Command]]:
    """Yield a command and all those below it, each with its full name."""
    yield name, command
    for child, found in _children(command):
        yield from commands(f"{name} {child}", found)


def _children(command: click.Command) -> list[tuple[str, click.Command]]:
    if not isinstance(command, click.Group):
        return []
    context = click.Context(command)
    found = ((name, command.get_command(context, name)) for name in command.list_commands(context))
    return [(name, child) for name, child in found if child]


def _command_sections(command: click.Command) -> dict[str, _Pairs]:
    """List a group's commands with their summaries, under the headings of its help."""
    if not isinstance(command, Group):
        return {}
    context = click.Context(command)
    return {title: command.summaries(context, names) for title, names in command.sections().items()}


def _synopsis(name: str, command: click.Command) -> str:
    return " ".join([name, *command.collect_usage_pieces(click.Context(command))])


def _options(parameters: list[click.Parameter]) -> _Pairs:
    return help_records(parameters, click.Context(cli))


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
    sections = {
        title: [(f"{page}-{child}(1)", summary) for child, summary in summaries]
        for title, summaries in _command_sections(command).items()
    }
    sections |= {
        "Options": _own_options(command),
        "Common options": _options(COMMON),
        "Environment": _SHARED["Environment"],
        "Files": _SHARED["Files"],
        "Exit status": _SHARED["Exit status"],
    }
    for title, pairs in sections.items():
        if pairs:
            yield f".SH {title.upper()}"
        for term, text in pairs:
            yield from (".TP", f"\\fB{_roff(term)}\\fR", _prose(text))
    yield from (".SH EXAMPLES", ".nf")
    for example, comment in manual.examples:
        if comment:
            yield _roff(f"# {comment}")
        yield _roff(f"$ {example}")
    yield ".fi"
    if name != "claudefs":
        yield from (".SH SEE ALSO", ".BR claudefs (1)")


def _roff(text: str) -> str:
    """Escape one line of text for a man page."""
    return _not_a_request(text.translate(_ROFF_ESCAPES))


def _prose(text: str) -> str:
    """Escape a paragraph for a man page, in lines as short as mandoc wants them."""
    escaped = " ".join(text.translate(_ROFF_ESCAPES).split())
    lines = textwrap.wrap(escaped, 77, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(_not_a_request, lines))


def _not_a_request(line: str) -> str:
    return f"\\&{line}" if line.startswith(".") else line


def _reference() -> Iterator[str]:
    yield "# Commands\n\n<!-- Generated by `make manual` from the commands' help. -->\n"
    yield "This page has the help of every command, which `claudefs COMMAND --help` prints too."
    for title, summaries in _command_sections(cli).items():
        yield from (f"\n| {title} | |", "|---|---|")
        yield from (f"| [`{name}`](#{name}) | {summary} |" for name, summary in summaries)
    yield "\n## Roots, sessions and times"
    yield from (f"\n{paragraph}" for paragraph in manual_of(cli).paragraphs)
    for title, pairs in {"Common options": _options(COMMON), **_SHARED}.items():
        yield from (f"\n## {title}\n", *_table(pairs))
    for name, command in commands():
        if command is not cli:
            yield from _reference_section(name, command)


def _reference_section(name: str, command: click.Command) -> Iterator[str]:
    manual = manual_of(command)
    heading = "#" * len(name.split())
    yield f"\n{heading} {name.removeprefix('claudefs ')}\n\n{manual.summary}"
    if not _children(command):
        yield f"\n`{_synopsis(name, command)}`"
    yield "\n```sh"
    for example, comment in manual.examples:
        yield f"{example}  # {comment}" if comment else example
    yield "```"
    for paragraph in manual.paragraphs:
        yield f"\n{paragraph}"
    if options := _own_options(command):
        yield ""
        yield from _table(options)


def _table(pairs: _Pairs) -> Iterator[str]:
    yield "| | |"
    yield "|---|---|"
    for term, text in pairs:
        cells = [cell.replace("|", r"\|") for cell in (f"`{term}`", text)]
        yield f"| {' | '.join(cells)} |"


def main() -> None:
    """Replace the generated files, and delete those of commands that are gone."""
    files = generated()
    for old in (*REPO.glob("man/*"), *REPO.glob("completions/*")):
        old.unlink()
    for path, content in files.items():
        (REPO / path).parent.mkdir(exist_ok=True)
        (REPO / path).write_text(content, encoding="utf-8")


if __name__ == "__main__":
    main()
