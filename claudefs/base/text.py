"""Small rules about text: colour codes, one-line forms, and the patterns that users give."""

import re
import unicodedata
import warnings

from claudefs.base.errors import UsageError

# A terminal's control sequence. In stored output nearly all of them set a colour.
CONTROL_SEQUENCE = r"\x1b\[[0-9;:?<=>]{0,40}[ -/]?[@-~]"
_HEADING_REACH = 20_000
_LONGEST_HEADING = 200


def without_colour(text: str) -> str:
    """The text as a terminal would show it."""
    return re.sub(CONTROL_SEQUENCE, "", text) if "\x1b" in text else text


def lines_of(text: str) -> list[str]:
    """The lines of a file's text. Unlike `splitlines`, only LF ends one."""
    return text.removesuffix("\n").split("\n") if text else []


def one_line(text: str, longest: int) -> str:
    """The start of a text on one line, with an ellipsis where it was cut."""
    line = " ".join(text[: longest * 8].split())
    return line if len(line) <= longest else f"{line[: longest - 1].rstrip()}…"


def folded(name: str) -> str:
    """A form in which names are equal that differ only in case or in Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()


def compile_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compile a user's regular expression, or raise a UsageError that says what is wrong."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(source, flags)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise UsageError(f"{source[:80]!r} is no regular expression: {error}") from None


def first_heading(markdown: str) -> str:
    """The first heading outside code, or else the first line."""
    lines = markdown[:_HEADING_REACH].splitlines()
    in_code = False
    for line in lines:
        if line.startswith(("```", "~~~")):
            in_code = not in_code
        elif not in_code and re.match(r"#{1,6} +\S", line):
            return one_line(line.lstrip("#"), _LONGEST_HEADING)
    first_line = next((line for line in lines if line.strip()), "")
    return one_line(first_line, _LONGEST_HEADING)
