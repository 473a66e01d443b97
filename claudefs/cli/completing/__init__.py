"""Tab: from the words typed so far to what may come next. The shells' scripts only ask."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import click

from claudefs.base.root import DEFAULT_ROOT, Root, named_in, named_root
from claudefs.cli import Surroundings, options
from claudefs.cli.command import Group
from claudefs.cli.commands import cli
from claudefs.cli.completing import bash
from claudefs.cli.completing.values import (
    COMPLETERS,
    DIRECTIVES,
    Candidates,
    Request,
    brief,
    undescribed,
)
from claudefs.cli.words import Token, by_name, tokens


def complete(arguments: list[str], surroundings: Surroundings) -> int:
    """Answer `claudefs __complete`. A Tab must never print an error, so none is reported."""
    suggest = partial(candidates, environ=surroundings.environ)
    with suppress(Exception):
        if arguments[:1] == ["--bash"]:
            lines = bash.answer(arguments[1], arguments[2], arguments[3:], suggest)
        elif arguments[:1] == ["--powershell"]:
            from claudefs.cli.completing import powershell  # other shells need not wait for glob

            lines = powershell.answer(arguments[1], surroundings.environ, suggest)
        else:
            found = suggest(arguments or [""])
            lines = [
                each if each in DIRECTIVES else f"{each}\t{brief(text)}" for each, text in found
            ]
        surroundings.stdout.buffer.write(os.fsencode("".join(f"{line}\n" for line in lines)))
    return 0


def candidates(words: list[str], environ: Mapping[str, str]) -> Candidates:
    """List what the last of the words may become."""
    *before, current = words
    context = click.Context(cli, **cli.context_settings)
    command, before, group = _descend(context, before)
    known = by_name([*command.params, *options.COMMON])
    *earlier, last = tokens([*before, current], known)
    options_have_ended = any(token.kind == "end" for token in earlier)
    is_own_word = last.place == len(before)  # and not the value of the option before it
    has_attached_value = last.option is not None and last.value is not None
    may_be_option = is_own_word and not has_attached_value and not options_have_ended
    if current.startswith("-") and may_be_option:
        return _long_options(known, current)

    operands = [token for token in earlier if token.kind == "operand"]
    parameter = last.option or _argument_at(command, len(operands))
    prefix = last.value or ""
    same = [token for token in earlier if token.option and token.option is parameter]
    if isinstance(parameter, click.Argument) and parameter.nargs < 0:
        same = [each for n, each in enumerate(operands) if _argument_at(command, n) is parameter]
    taken = {
        token.value for token in same if not parameter or parameter.multiple or not token.option
    }
    if isinstance(parameter, options.Several):
        *listed, prefix = prefix.split(",")
        taken = {*listed, *(word for value in taken for word in (value or "").split(","))}

    found: Candidates = []
    follows_color = earlier and earlier[-1].option is options.COLOR and earlier[-1].value is None
    if follows_color and not last.option:
        found += [(choice, "") for choice in options.COLOR_CHOICES]  # its value may be left out
    if group and not last.option and not operands:
        begun = (name for name in group.list_commands(context) if name.startswith(prefix))
        found += group.summaries(context, begun)
        if group.command_for_names and not (prefix and found):  # `sh` means `show`, not a title
            parameter = _argument_at(group.command_for_names, 0)
    if parameter:
        with suppress(Exception):  # such as a LIST that names nothing
            found += _values_of(parameter, _request(command, earlier, prefix, environ))
    found = [each for each in found if each[0] not in taken]
    return _narrowed(found, prefix, lead=current.removesuffix(prefix))


def _descend(
    context: click.Context, words: list[str]
) -> tuple[click.Command, list[str], Group | None]:
    """Return the command that the words lead to, and the words that are its own.

    The third value is the group whose subcommand may yet be named, if there is one.
    """
    command: click.Command = cli
    if words[:1] == ["help"]:
        words = words[1:]
    while isinstance(command, Group):
        split = command.split_command(context, words)
        subcommand = command.get_command(context, split[0]) if split else None
        if not split or not subcommand:
            return command.implied_command(context, words) or command, words, command
        command, words = subcommand, split[1:]
    return command, words, None


def _values_of(parameter: click.Parameter, request: Request) -> Candidates:
    """List a parameter's choices, or the values of the kind that it declares in `completes`."""
    if isinstance(parameter.type, click.Choice):
        return undescribed(parameter.type.choices)
    if isinstance(parameter, options.Several) and parameter.among:
        return undescribed(parameter.among)
    if not (kind := options.completion_of(parameter)):
        return []
    if kind in COMPLETERS:
        return COMPLETERS[kind](request)
    from claudefs.cli.completing import names  # it loads the index

    return names.COMPLETERS[kind](request)


def _long_options(known: Mapping[str, click.Option], prefix: str) -> Candidates:
    return [
        (name, option.help or "")
        for name, option in known.items()
        if name.startswith("--") and name.startswith(prefix)
    ]


def _argument_at(command: click.Command, position: int) -> click.Argument | None:
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    if position < len(arguments):
        return arguments[position]
    if arguments and arguments[-1].nargs == -1:
        return arguments[-1]
    return None


def _request(
    command: click.Command, earlier: list[Token], prefix: str, environ: Mapping[str, str]
) -> Request:
    """Gather from the earlier words what narrows the values: the root, a project, a task list."""
    operands = [token for token in earlier if token.kind == "operand"]
    given: list[tuple[click.Parameter | None, str | None]] = [
        (_argument_at(command, position), token.value) for position, token in enumerate(operands)
    ]
    given += [(token.option, token.value) for token in earlier]
    typed = {options.completion_of(parameter): value for parameter, value in given}
    root = named_root(typed.get("root"), environ) or DEFAULT_ROOT

    def all_of(kind: str) -> list[str]:
        return [value for each, value in given if value and options.completion_of(each) == kind]

    also = []
    if "also" in map(options.completion_of, command.params):
        also = [*map(os.path.expandvars, all_of("also")), *named_in(environ)]
    return Request(
        command=command,
        prefix=prefix,
        root=Root(os.path.expandvars(root), also=also),
        projects=all_of("project"),
        task_list=typed.get("task_list"),
        team=typed.get("team")
        or typed.get("task_list")
        or (typed.get("address") or "").partition("@")[2],
    )


def _narrowed(found: Candidates, prefix: str, lead: str) -> Candidates:
    """Keep each value that begins with `prefix` once, after `lead`, the start of its word."""
    kept = {}
    for value, description in found:
        if value in DIRECTIVES:
            kept[value] = description
        elif value.startswith(prefix) and value.isprintable():
            kept[lead + value] = description
    return list(kept.items())
