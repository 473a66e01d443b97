"""Draw docs/demo.svg from a run of the tour."""

import io
import re
import signal

from rich.console import Console
from rich.text import Text

from tools.client.sandbox import REPO
from tools.demo import tour

_COLUMNS = 102
_COMMANDS = ("sessions", "watch", "teams show -f")
_LAST_WATCHED = 15  # lines, up to the wait for permission
# rich's own template would fetch a font.
_SVG = """<svg class="rich-terminal" viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: Menlo, Consolas, "DejaVu Sans Mono", monospace;
  font-size: {char_height}px; line-height: {line_height}px; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})"><g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""


def excerpt(shown: str) -> Text:
    """Take some of the commands with their output from the tour's text, and none of its remarks."""
    parts = re.findall(r"(?m)^\S*\$\S* .*\n(?:(?!\S*[$#]\S* ).*\n)*", shown)
    chosen = []
    for command in _COMMANDS:
        part = next(part for part in parts if f"claudefs {command}" in part.partition("\n")[0])
        typed, *printed = part.rstrip().split("\n")
        if command == "watch":
            printed = ["\x1b[2m…\x1b[0m", *printed[-_LAST_WATCHED:]]
        chosen.append("\n".join([typed, *printed]))
    return Text.from_ansi("\n\n".join(chosen))


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or commands may inherit none
    shown: list[str] = []
    tour.give(shown.append, columns=_COLUMNS, pauses=True)
    console = Console(file=io.StringIO(), record=True, width=_COLUMNS)
    console.print(excerpt("".join(shown)), no_wrap=True)
    picture = console.export_svg(title="", code_format=_SVG, unique_id="demo")
    (REPO / "docs/demo.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
