"""Commands and groups: help that opens with examples, and options that go anywhere.

A command's docstring is its manual: a summary, examples as `$ command  # why`, and prose.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import click

from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.errors import unknown_name
from claudefs.model import keys_of
from claudefs.output.printer import View

_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
Callback = Callable[..., int | None]


class Manual(NamedTuple):
    summary: str
    examples: list[tuple[str, str]]
    paragraphs: list[str]


def manual_of(command: click.Command) -> Manual:
    summary, *blocks = inspect.cleandoc(command.help or "").split("\n\n")
    shown = [line for block in blocks if block.startswith("$ ") for line in block.split("\n")]
    examples = [(line[2:].partition("  # ")[0], line.partition("  # ")[2]) for line in shown]
    paragraphs = [" ".join(block.split()) for block in blocks if not block.startswith("$ ")]
    if isinstance(command, Command) and command.view:
        paragraphs.append(f"Columns in a pipe: {', '.join(command.view.piped)}.")
    return Manual(summary, examples, paragraphs)


class _Documented(click.Command):
    """Sends the help to the standard output that was passed in, not to the process's."""

    def get_help_option(self, ctx: click.Context) -> click.Option | None:
        option = super().get_help_option(ctx)
        assert option
        option.callback = _print_help
        return option


def _print_help(context: click.Context, _: object, wanted: bool) -> None:
    if wanted:
        click.echo(context.get_help(), context.obj.stdout)
        context.exit()


class Command(_Documented):
    """It takes the common options, and calls back with an App made from them."""

    def __init__(
        self, *args: Any, view: View | None, needs_root: bool, checks_fields: bool, **kwargs: Any
    ) -> None:
        super().__init__(*args, **{**kwargs, "context_settings": _SETTINGS})
        self.view, self._needs_root, self._checks_fields = view, needs_root, checks_fields
        self.own_params = list(self.params)
        self.params += options.COMMON

    def invoke(self, ctx: click.Context) -> int:
        assert self.callback
        common = {str(option.name): ctx.params.pop(str(option.name)) for option in options.COMMON}
        with App(ctx.obj, needs_root=self._needs_root, **common) as app:
            if self.view and self._checks_fields:
                app.out.check_fields(keys_of(self.view.record))
            status = self.callback(app, **ctx.params)
        return app.final_status(status or 0)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_manual(self, ctx, formatter)
        _write_options("Options", self.own_params, ctx, formatter)
        _write_options("Common options", options.COMMON, ctx, formatter)


class Group(_Documented, click.Group):
    """Its subcommand may stand anywhere among the options, or be left out if there is a `list`."""

    def __init__(self, name: str, manual: str) -> None:
        super().__init__(name, help=manual, context_settings=_SETTINGS, no_args_is_help=False)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        place = self.first_word(args)
        if place is not None and args[place] in self.list_commands(ctx):
            args = [args[place], *args[:place], *args[place + 1 :]]
        elif {"-h", "--help"} & {*args}:
            args = ["--help"]
        elif "list" in self.commands:
            args = ["list", *args]
        elif place is not None:
            raise unknown_name("command", args[place], self.list_commands(ctx))
        elif not {"-V", "--version"} & {*args}:
            raise click.UsageError(f"name one of: {', '.join(self.list_commands(ctx))}.", ctx)
        return super().parse_args(ctx, args)

    def first_word(self, args: list[str]) -> int | None:
        """Where the first word stands that is neither an option nor an option's value."""
        known = [*options.COMMON, *(p for c in self.commands.values() for p in c.params)]
        valued = {"-p", "--project"} | {
            name
            for option in known
            if isinstance(option, click.Option) and not option.is_flag
            for name in option.opts
        }
        place = 0
        while place < len(args) and args[place] != "--":
            if not args[place].startswith("-") or args[place] == "-":
                return place
            place += 2 if args[place] in valued else 1
        return None

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_manual(self, ctx, formatter)
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        with formatter.section("Commands"):
            formatter.write_dl([(n, manual_of(c).summary) for n, c in commands.items() if c])
        if isinstance(default := commands.get("list"), Command):
            _write_options("Options of list, the default", default.own_params, ctx, formatter)
        _write_options("Common options", [*options.COMMON, *self.params], ctx, formatter)


def command(
    view: View | None,
    name: str | None = None,
    group: Group | None = None,
    *,
    needs_root: bool = True,
    checks_fields: bool = True,
) -> Callable[[Callback], Command]:
    """Make a command that prints records in the manner of `view`."""

    def make(callback: Callback) -> Command:
        named = name or callback.__name__.replace("_", "-")
        made = click.command(
            named, cls=Command, view=view, needs_root=needs_root, checks_fields=checks_fields
        )(callback)
        if group:
            group.add_command(made)
        return made

    return make


def _write_manual(command: click.Command, ctx: click.Context, out: click.HelpFormatter) -> None:
    manual = manual_of(command)
    out.write_text(manual.summary)
    with out.section("Examples"):
        for line, why in manual.examples:
            out.write(f"  # {why}\n  {line}\n" if why else f"  {line}\n")
    out.write_paragraph()
    command.format_usage(ctx, out)
    with out.indentation():
        for paragraph in manual.paragraphs:
            out.write_paragraph()
            out.write_text(paragraph)


def _write_options(
    title: str, parameters: list[click.Parameter], ctx: click.Context, out: click.HelpFormatter
) -> None:
    options_only = (p for p in parameters if isinstance(p, click.Option))
    if records := [record for option in options_only if (record := option.get_help_record(ctx))]:
        with out.section(title):
            out.write_dl(records)
