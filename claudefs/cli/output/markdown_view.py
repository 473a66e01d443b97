"""Markdown rendered for a terminal. This module uses rich, which is slow to import."""

import io

from markdown_it import MarkdownIt
from rich.console import Console as RichConsole
from rich.console import ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, TableElement
from rich.syntax import Syntax
from rich.table import Table
from rich.theme import Theme

from claudefs.base.screen_text import safe
from claudefs.cli.output.console import Console

_WIDEST = 100
# Without backgrounds, so that the terminal's theme decides how it looks.
_THEME = Theme(
    {"markdown.code": "cyan", "markdown.code_block": "none"}
    | {f"markdown.h{level}": "bold underline" if level < 3 else "bold" for level in range(1, 7)}
)
# HTML stays text, since rich would drop it.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Heading(Heading):
    def __rich_console__(self, console: RichConsole, options: ConsoleOptions) -> RenderResult:
        yield self.text  # at the left, like the rest


class _Code(CodeBlock):
    def __rich_console__(self, console: RichConsole, options: ConsoleOptions) -> RenderResult:
        code, indent = str(self.text).rstrip(), (0, 0, 0, 2)
        yield Syntax(code, self.lexer_name, theme=self.theme, word_wrap=True, padding=indent)


class _Table(TableElement):
    def __rich_console__(self, console: RichConsole, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"  # else a long word would be cut
            yield table


class _Document(Markdown):
    """Markdown as the client shows it, where a line break in the source is one on the screen."""

    elements = {  # noqa: RUF012
        **Markdown.elements,
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        # Without hyperlinks an address is shown, not hidden in an escape sequence.
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        self.parsed = _PARSER.parse(safe(text))
        for token in self.parsed:
            for part in token.children or ():
                part.content = safe(part.content)  # character references are decoded by now
                if part.type == "softbreak":
                    part.type = "hardbreak"
                elif part.markup == "__":  # far more often __init__.py than bold type
                    part.type, part.content = "text", part.markup


def rendered_lines(text: str, console: Console, width: int) -> list[str]:
    sink = io.StringIO()
    RichConsole(
        file=sink,
        width=width,
        color_system="standard" if console.color else None,
        no_color=False,  # `console` has already looked at NO_COLOR
        theme=_THEME,
    ).print(_Document(text))
    lines = [line.rstrip() for line in sink.getvalue().split("\n")]
    return "\n".join(lines).strip("\n").split("\n")


def rendered(text: str, console: Console) -> str:
    """A whole document, no wider than is pleasant to read."""
    return "\n".join(rendered_lines(text, console, min(console.width, _WIDEST))) + "\n"
