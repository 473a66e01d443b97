"""From the words typed so far to what may come next."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import click

from claudefs.cli.command import Command, Group, manual_of
from claudefs.cli.completing.values import DIRECTIVES, Candidates, values_of
from claudefs.cli.options import COMMON, Several
from claudefs.cli.surroundings import Surroundings
from claudefs.cli.top import cli
from claudefs.output.text import fit, safe_line
from claudefs.root import DEFAULT_ROOT


def complete(arguments: list[str], surroundings: Surroundings) -> int:
    """A Tab must never print an error, so whatever goes wrong only means no candidates."""
    with suppress(Exception):
        if arguments[:1] == ["--bash"]:
            lines = _for_bash(arguments[1], arguments[2], surroundings.environ)
        else:
            found = candidates(arguments or [""], surroundings.environ)
            lines = [
                v if v in DIRECTIVES else f"{v}\t{fit(safe_line(text), 60)}" for v, text in found
            ]
        surroundings.stdout.buffer.write(os.fsencode("".join(f"{line}\n" for line in lines)))
    return 0


def candidates(words: list[str], environ: Mapping[str, str]) -> list[tuple[str, str]]:
    *before, current = words
    command, rest, found = _descend(before, current)
    options = {
        n: p
        for p in command.params + COMMON
        if isinstance(p, click.Option)
        for n in (*p.opts, *p.secondary_opts)
    }
    typed, positionals, awaiting = _parse(rest, options)
    typed.setdefault("root", environ.get("CLAUDE_CONFIG_DIR") or DEFAULT_ROOT)
    lead = ""
    if awaiting is None and current.startswith("-") and "--" not in rest:
        name, sign, value = current.partition("=")
        if not sign or name not in options:
            return [
                (n, o.help or "")
                for n, o in options.items()
                if n.startswith(current) and n[1] == "-"
            ]
        awaiting, lead, current = options[name], f"{name}=", value
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    typed |= {
        str(argument.name): word for argument, word in zip(arguments, positionals, strict=False)
    }
    if arguments and arguments[-1].nargs == -1:
        arguments += arguments[-1:] * len(positionals)
    parameter = awaiting or next(iter(arguments[len(positionals) :]), None)
    if isinstance(parameter, Several):
        chosen, comma, current = current.rpartition(",")
        lead += chosen + comma
    found = [] if awaiting or positionals else found
    with suppress(Exception):  # such as a LIST that names nothing
        found += values_of(parameter, command, typed, current) if parameter else ()
    wanted = (
        (v, text)
        for v, text in found
        if v in DIRECTIVES or (v.startswith(current) and v.isprintable())
    )
    return list({v if v in DIRECTIVES else lead + v: text for v, text in wanted}.items())


def _descend(words: list[str], prefix: str) -> tuple[click.Command, list[str], Candidates]:
    """The command that the words lead to, the words that are left, and subcommands to offer."""
    command: click.Command = cli
    context = click.Context(cli, **cli.context_settings)
    words = words[1:] if words[:1] == ["help"] else words
    while isinstance(command, Group):
        split = command.split_command(context, words)
        named = command.get_command(context, split[0]) if split else None
        if not split or not named:
            return command.default_command or command, words, _subcommands(command, context, prefix)
        command, words = named, split[1:]
    assert isinstance(command, Command)
    return command, words, []


def _subcommands(group: Group, context: click.Context, prefix: str) -> Candidates:
    names = (name for name in group.list_commands(context) if name.startswith(prefix))
    commands = ((name, group.get_command(context, name)) for name in names)
    return [(name, manual_of(command).summary) for name, command in commands if command]


def _parse(
    words: Iterable[str], options: dict[str, click.Option]
) -> tuple[dict[str, str], list[str], click.Option | None]:
    """The options' values, the other words, and the option that still waits for its value."""
    typed, positionals, awaiting = {}, [], None
    for word in words:
        name, sign, value = word.partition("=")
        if awaiting:
            typed[str(awaiting.name)], awaiting = word, None
        elif name in options and sign:
            typed[str(options[name].name)] = value
        elif name in options:
            awaiting = None if options[name].is_flag else options[name]
        elif not word.startswith("-") or word == "-":
            positionals.append(word)
    return typed, positionals, awaiting


def _for_bash(line: str, piece: str, environ: Mapping[str, str]) -> list[str]:
    """Only `piece`, the end of the last word, gets replaced, and bash quotes nothing for us."""
    words = re.findall(r"""(?:\\.?|"(?:\\.|[^"])*"?|'[^']*'?|[^\s\\"'])+|(?<=\s)$""", line)
    is_in_quotes = words[-1].count("'") % 2 or words[-1].count('"') % 2
    words = [_unquoted(word) for word in words[1:]] or [""]
    kept = len(words[-1]) - len(piece if is_in_quotes else _unquoted(piece))
    unsafe = r"""(["'`$!\\])""" if is_in_quotes else r"([^\w@%+=:,./-])"
    values = [value for value, _ in candidates(words, environ)]
    return [v if v in DIRECTIVES else re.sub(unsafe, r"\\\1", v[kept:]) for v in values]


def _unquoted(word: str) -> str:
    return re.sub(r"""\\(.?)|"([^"]*)"?|'([^']*)'?""", lambda m: m[1] or m[2] or m[3] or "", word)
