"""Telling the options, their values and the operands of a command line apart.

click parses only a line that is complete and right. Finding the command, colouring an error
and completing a word must also read the lines that are not, so they read them here.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

import click

from claudefs.base.layout import Layout
from claudefs.cli.options import COLOR, COLOR_CHOICES, NO_COLOR, takes_one_value

OptionsByName = Mapping[str, click.Option]


class Token(NamedTuple):
    """An operand, an option with its value, an `unknown` option, or the `--` that ends options.

    `place` is the index of its first word. `value` is None for a flag, and for an option whose
    value is missing.
    """

    kind: Literal["operand", "option", "unknown", "end"]
    place: int
    option: click.Option | None = None
    value: str | None = None


def by_name(parameters: Iterable[click.Parameter]) -> dict[str, click.Option]:
    """Index the options among `parameters` by each of their spellings."""
    return {
        name: parameter
        for parameter in parameters
        if isinstance(parameter, click.Option)
        for name in (*parameter.opts, *parameter.secondary_opts)
    }


def tokens(words: Sequence[str], options: OptionsByName) -> Iterator[Token]:
    """Read the words as click would. An unknown option is taken to have no value."""
    place = 0
    while place < len(words) and words[place] != "--":
        word, next_place = words[place], place + 1
        if word == "-" or not word.startswith("-"):
            yield Token("operand", place, value=word)
        else:
            for option, value in _options_in(word, options):
                if option and value is None and _takes_word_at(option, words, next_place):
                    value = words[next_place]
                    next_place += 1
                yield Token("option" if option else "unknown", place, option, value)
        place = next_place
    if place < len(words):
        yield Token("end", place)
    for later in range(place + 1, len(words)):
        yield Token("operand", later, value=words[later])


def refuse_second_values(words: Sequence[str], options: OptionsByName, ctx: click.Context) -> None:
    """Fail where click would keep only the last of two values, and so change the question."""
    firsts: dict[click.Option, str] = {}
    for _, _, option, value in tokens(words, options):
        if option and value is not None and takes_one_value(option):
            first = firsts.setdefault(option, value)
            if first != value:
                ctx.fail(f"{option.opts[-1]} takes one value, but got {first!r} and {value!r}.")


def with_color_value(words: Sequence[str], options: OptionsByName) -> list[str]:
    """Spell out each bare `--color`, which means `--color=always` as it does in git."""
    spelt = list(words)
    for token in tokens(words, options):
        if token.option is COLOR and token.value is None:
            spelt[token.place] = "--color=always"
    return spelt


def with_each_also(words: Sequence[str]) -> list[str]:
    """Spell out `--also A B C`, which a shell makes of a glob, as one `--also` for each root.

    Of the paths that follow, those after the last that holds projects/ remain operands.
    """
    spelt: list[str] = []
    rest = list(words)
    while rest and rest[0] != "--":
        spelt.append(rest.pop(0))
        if spelt[-2:-1] == ["--also"]:
            paths = list(takewhile(os.path.lexists, rest))
            while paths and not os.path.isdir(Layout(paths[-1]).projects):
                paths.pop()
            spelt += [f"--also={path}" for path in paths if os.path.isdir(path)]
            del rest[: len(paths)]
    return spelt + rest


def color_choice(words: Sequence[str], options: OptionsByName) -> str:
    """Say whether the words ask for colour `always`, `never` or on `auto`."""
    choice = "auto"
    for token in tokens(with_color_value(words, options), options):
        if token.option is NO_COLOR:
            return "never"
        if token.option is COLOR and token.value in COLOR_CHOICES:
            choice = token.value
    return choice


def _options_in(
    word: str, options: OptionsByName
) -> Iterator[tuple[click.Option | None, str | None]]:
    """Split `--name=value`, or a cluster such as `-qn5`, into options and attached values."""
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        yield options.get(name), value if equals else None
        return
    for index in range(1, len(word)):
        option = options.get(f"-{word[index]}")
        if option and not option.is_flag:
            yield option, word[index + 1 :] or None
            return
        yield option, None


def _takes_word_at(option: click.Option, words: Sequence[str], place: int) -> bool:
    if option.is_flag or place >= len(words):
        return False
    return option is not COLOR or words[place] in COLOR_CHOICES
