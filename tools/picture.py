"""Draw docs/demo.svg from what claudefs really prints on a terminal."""

import io
import os
import pty
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.text import Text

REPO = Path(__file__).parent.parent
_COLUMNS = 92
_COMMANDS = ("sessions --limit 4", "tail 0bbbc83c --subagents -n 12", "usage --by model")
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


def _shown(words: str, home: str) -> str:
    ours, theirs = pty.openpty()
    root = str(REPO / "fixtures/2.1.358")
    environment = {"HOME": home, "CLAUDE_CONFIG_DIR": root, "COLUMNS": str(_COLUMNS), "PAGER": ""}
    subprocess.run(
        [sys.executable, "-m", "claudefs", *words.split()],
        stdout=theirs,
        env=environment,
        check=True,
    )
    os.close(theirs)
    output = b""
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            output += chunk
    return output.decode().replace("\r\n", "\n")


if __name__ == "__main__":
    console = Console(file=io.StringIO(), record=True, width=_COLUMNS)
    with tempfile.TemporaryDirectory() as scratch:
        shots = (
            f"\x1b[32m$\x1b[0m \x1b[1mclaudefs {c}\x1b[0m\n{_shown(c, scratch)}" for c in _COMMANDS
        )
        console.print(Text.from_ansi("\n".join(shots).rstrip()), no_wrap=True)
    picture = console.export_svg(title="", code_format=_SVG, unique_id="demo")
    (REPO / "docs/demo.svg").write_text(picture, encoding="utf-8")
