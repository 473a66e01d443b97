"""Markdown rendered for a terminal."""

import io

from claudefs.output.console import Console
from claudefs.output.text import safe

_WIDEST = 100


def rendered(text: str, console: Console) -> str:
    # These take over 50 ms to import, and output to a pipe is not rendered.
    from rich.console import Console as RichConsole
    from rich.markdown import Markdown

    # Without hyperlinks an address is shown, not hidden in an escape sequence.
    document = Markdown(safe(text), code_theme="ansi_dark", hyperlinks=False)
    for token in document.parsed:
        for part in token.children or ():
            part.content = safe(part.content)  # character references are decoded by now
    sink = io.StringIO()
    RichConsole(
        file=sink,
        width=min(console.width, _WIDEST),
        color_system="standard" if console.color else None,
    ).print(document)
    return "".join(f"{line.rstrip()}\n" for line in sink.getvalue().splitlines())
