"""Commands and groups: help that opens with examples, and options that go anywhere.

A command's docstring is its manual: a summary, examples as `$ command  # why`, and prose.
"""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import click

from claudefs.base.errors import UsageError, unknown_name
from claudefs.cli import NO, options
from claudefs.cli.app import App
from claudefs.cli.output.printer import View
from claudefs.cli.words import by_name, color_choice, refuse_second_values, tokens, with_color_value
from claudefs.model import keys_of

# The key in a context's `meta` under which parsing leaves the choice of colour for `main`.
COLOR_CHOICE = "claudefs.color"
_DEFAULT_COMMAND = "list"
_SHOW_COMMAND = "show"
_HELP_NAMES = ["-h", "--help"]
_HELP = options.printing(_HELP_NAMES, click.Context.get_help, "Print the help.")
_SETTINGS = {"help_option_names": _HELP_NAMES, "max_content_width": 100}
_SEE_COMMON = "\nFor --json, --fields, --root and the other common options: claudefs --help\n"
Callback = Callable[..., int | None]


class Manual(NamedTuple):
    """A command's docstring in its parts. An example is a command line and its comment."""

    summary: str
    examples: list[tuple[str, str]]
    paragraphs: list[str]


def manual_of(command: click.Command) -> Manual:
    summary, *blocks = inspect.cleandoc(command.help or "").split("\n\n")
    manual = Manual(summary, [], [])
    for block in blocks:
        if block.startswith("$ "):
            for line in block.split("\n"):
                example, _, comment = line.removeprefix("$ ").partition("  # ")
                manual.examples.append((example, comment))
        else:
            manual.paragraphs.append(" ".join(block.split()))
    if isinstance(command, Command) and command.view and not command.draws:
        manual.paragraphs.append(f"Columns in a pipe: {', '.join(command.view.piped)}.")
    return manual


def options_of(command: click.Command, ctx: click.Context) -> dict[str, click.Option]:
    """Index the options that may stand around a command. A group has all of its commands'."""
    found = by_name([*options.COMMON, *command.get_params(ctx)])
    if isinstance(command, Group):
        for name in command.list_commands(ctx):
            if subcommand := command.get_command(ctx, name):
                found = options_of(subcommand, ctx) | found
    return found


class _HelpToSurroundings(click.Command):
    """Sends the help to the standard output that was passed in, not to the process's."""

    def get_help_option(self, ctx: click.Context) -> click.Option:
        return _HELP


class Command(_HelpToSurroundings):
    """A command that takes the common options, and calls back with an App made from them.

    It prints records in the manner of `view`. With `needs_root`, a root that the user names must
    exist. Without `checks_fields`, the command checks `--fields` itself, because its keys depend
    on its options. One that `draws` gives a pipe its own layout, and no columns. One that
    writes, or prints little, never `pages`.
    """

    def __init__(
        self,
        *args: Any,
        view: View | None,
        needs_root: bool = True,
        checks_fields: bool = True,
        draws: bool = False,
        pages: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **{**kwargs, "context_settings": _SETTINGS})
        self.view, self.draws = view, draws
        self._needs_root, self._checks_fields, self._pages = needs_root, checks_fields, pages
        self.own_params = list(self.params)
        self.params += options.COMMON

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = options_of(self, ctx)
        ctx.meta[COLOR_CHOICE] = color_choice(args, known)
        refuse_second_values(args, known, ctx)
        return super().parse_args(ctx, with_color_value(args, known))

    def invoke(self, ctx: click.Context) -> int:
        assert self.callback
        common = {str(option.name): ctx.params.pop(str(option.name)) for option in options.COMMON}
        common["no_pager"] |= not self._pages
        status = None
        with App(ctx.obj, needs_root=self._needs_root, **common) as app, suppress(BrokenPipeError):
            if self.view and self._checks_fields:
                app.out.check_fields(keys_of(self.view.record), self.view.record)
            status = self.callback(app, **ctx.params)
            if (app.out.was_empty or status == NO) and ctx.params.get("project"):
                app.tell_of_unknown(ctx.params["project"])
        return app.final_status(status or 0)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_opening(self, ctx, formatter)
        _write_paragraphs(self, formatter)
        _write_options("Options", self.own_params, ctx, formatter)
        formatter.write(_SEE_COMMON)


class Group(_HelpToSurroundings, click.Group):
    """A group whose subcommand may stand anywhere among the options. `list` may be left out.

    With `name_means_show`, so may `show` before the name of a thing.
    """

    def __init__(self, name: str, manual: str, *, name_means_show: bool = False) -> None:
        super().__init__(name, help=manual, context_settings=_SETTINGS, no_args_is_help=False)
        self._name_means_show = name_means_show

    @property
    def default_command(self) -> click.Command | None:
        return self.commands.get(_DEFAULT_COMMAND)

    @property
    def command_for_names(self) -> click.Command | None:
        return self.commands[_SHOW_COMMAND] if self._name_means_show else None

    def implied_command(self, ctx: click.Context, words: list[str]) -> click.Command | None:
        """Return the subcommand that is meant when the words name none."""
        if self.command_for_names:
            found = tokens(words, options_of(self, ctx))
            rest = [token for token in found if token.kind in ("operand", "unknown")]
            if rest[1:] and words[rest[0].place] in ("delete", "remove"):
                raise UsageError(f"no command matches {words[rest[0].place]!r}; did you mean rm?")
            if rest and rest[0].kind == "operand":
                return self.command_for_names
        return self.default_command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in self.sections().values() for name in names]

    def split_command(self, ctx: click.Context, words: list[str]) -> list[str] | None:
        """Move the subcommand's name to the front. Return None if the words name no subcommand.

        Whether a word is a name or an option's value depends on the subcommand's options, as in
        `-n 1 tail` and `-n archive DIR`. So each name among the words is tried in turn, which
        loads no other command.
        """
        for place, word in enumerate(words):
            if subcommand := self.get_command(ctx, word):
                known = options_of(subcommand, ctx)
                first = next((each for each in tokens(words, known) if each.kind != "option"), None)
                if first and first.place == place:
                    return [word, *with_color_value(words[:place], known), *words[place + 1 :]]
        return None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(
            ctx, self.split_command(ctx, args) or self._without_command(ctx, args)
        )

    def _without_command(self, ctx: click.Context, words: list[str]) -> list[str]:
        """Decide what to parse when the words name no subcommand that takes their options."""
        own = by_name(self.get_params(ctx))
        if len(words) == 1 and words[0] in own:  # `--version` need not load every command
            return words
        known = options_of(self, ctx)
        ctx.meta[COLOR_CHOICE] = color_choice(words, known)
        found = list(tokens(words, known))
        operand = next((token for token in found if token.kind == "operand"), None)
        name = words[operand.place] if operand else None
        if operand and name in self.list_commands(ctx):  # it will say which option it lacks
            return [name, *words[: operand.place], *words[operand.place + 1 :]]
        for token in found:
            if token.option and token.option in own.values():
                return [token.option.opts[0]]
        if implied := self.implied_command(ctx, words):
            return [str(implied.name), *words]
        for token in found:
            if token.kind == "unknown" and (operand is None or token.place < operand.place):
                raise click.NoSuchOption(words[token.place], ctx=ctx)
        if name is not None:
            names = self.list_commands(ctx)
            if within := self._with_subcommand(ctx, name):
                meant = " or ".join([*(each for each in names if each.startswith(name)), *within])
                raise UsageError(f"no command matches {name!r}; did you mean {meant}?")
            raise unknown_name("command", name, names)
        raise click.UsageError(f"name one of: {', '.join(self.list_commands(ctx))}.", ctx)

    def _with_subcommand(self, ctx: click.Context, name: str) -> list[str]:
        """List the subcommands of this name in all groups, such as `sessions tree`."""
        groups = (self.get_command(ctx, each) for each in self.list_commands(ctx))
        return [f"{g.name} {name}" for g in groups if isinstance(g, Group) and name in g.commands]

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_opening(self, ctx, formatter)
        widest = max(map(len, self.list_commands(ctx)))  # so that all sections line up
        for title, names in self.sections().items():
            rows = [(name.ljust(widest), text) for name, text in self.summaries(ctx, names)]
            with formatter.section(title):
                formatter.write_dl(rows)
        _write_paragraphs(self, formatter)
        if isinstance(default := self.default_command, Command):
            _write_options("Options of list, the default", default.own_params, ctx, formatter)
        if self.params:  # only the top level has options of its own
            _write_options("Common options", [*options.COMMON, *self.params], ctx, formatter)
        else:
            formatter.write(_SEE_COMMON)

    def sections(self) -> dict[str, list[str]]:
        """List the subcommands under the headings that the help and the manual give them."""
        return {"Commands": list(self.commands)}

    def summaries(self, ctx: click.Context, names: Iterable[str]) -> list[tuple[str, str]]:
        """Pair each of these subcommands' names with its summary."""
        commands = ((name, self.get_command(ctx, name)) for name in names)
        return [(name, manual_of(command).summary) for name, command in commands if command]


def command(
    view: View | None, name: str | None = None, group: Group | None = None, **settings: Any
) -> Callable[[Callback], Command]:
    """Make a function into a `Command`, which is named after it by default."""

    def make(callback: Callback) -> Command:
        made = click.command(name, cls=Command, view=view, **settings)(callback)
        if group:
            group.add_command(made)
        return made

    return make


def help_records(
    parameters: Iterable[click.Parameter], ctx: click.Context
) -> list[tuple[str, str]]:
    """List each option's spellings with its help."""
    records = (each.get_help_record(ctx) for each in parameters if isinstance(each, click.Option))
    # click would add the range of a count, which says nothing to a reader.
    return [(names, text.removesuffix("  [x>=0]")) for names, text in filter(None, records)]


def _write_opening(command: click.Command, ctx: click.Context, out: click.HelpFormatter) -> None:
    manual = manual_of(command)
    out.write_text(manual.summary)
    with out.section("Examples"):
        for line in _example_lines(manual.examples, out.width - out.current_indent):
            out.write(f"  {line}\n")
    out.write_paragraph()
    command.format_usage(ctx, out)


def _example_lines(examples: list[tuple[str, str]], width: int) -> list[str]:
    """Put the comments beside their examples if they all fit there, and else above them."""
    widest = max((len(example) for example, comment in examples if comment), default=0)
    beside, above = [], []
    for example, comment in examples:
        beside.append(f"{example:{widest}}  # {comment}" if comment else example)
        above += [f"# {comment}", example] if comment else [example]
    longest_comment = max(len(comment) for _, comment in examples)
    return beside if widest + len("  # ") + longest_comment <= width else above


def _write_paragraphs(command: click.Command, out: click.HelpFormatter) -> None:
    for paragraph in manual_of(command).paragraphs:
        out.write_paragraph()
        out.write_text(paragraph)


def _write_options(
    title: str, parameters: list[click.Parameter], ctx: click.Context, out: click.HelpFormatter
) -> None:
    if records := help_records(parameters, ctx):
        with out.section(title):
            out.write_dl(records)
