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
_COMMANDS = (
    "sessions -n 4",
    "tail delegate --subagents -n 12",
    "cat exercise --tool Edit",
    "usage --by model",
)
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


def _terminal_output(command: str, home: str) -> str:
    """Run claudefs on the fixtures with a pseudo-terminal, and return what it prints there."""
    reader, terminal = pty.openpty()
    root = str(REPO / "fixtures/2.1.358")
    environment = {"HOME": home, "CLAUDE_CONFIG_DIR": root, "COLUMNS": str(_COLUMNS), "PAGER": ""}
    subprocess.run(
        [sys.executable, "-m", "claudefs", *command.split()],
        stdout=terminal,
        env=environment,
        check=True,
    )
    os.close(terminal)
    output = b""
    with suppress(OSError):  # Linux raises EIO at the end of the output.
        while chunk := os.read(reader, 65536):
            output += chunk
    return output.decode().replace("\r\n", "\n")


def _prompt_line(command: str) -> str:
    """Return a green shell prompt, and the command in bold."""
    return f"\x1b[32m$\x1b[0m \x1b[1mclaudefs {command}\x1b[0m\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        screens = [_prompt_line(command) + _terminal_output(command, home) for command in _COMMANDS]
    console = Console(file=io.StringIO(), record=True, width=_COLUMNS)
    console.print(Text.from_ansi("\n".join(screens).rstrip()), no_wrap=True)
    picture = console.export_svg(title="", code_format=_SVG, unique_id="demo")
    (REPO / "docs/demo.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
