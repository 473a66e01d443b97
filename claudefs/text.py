"""Regular expressions that users give."""

import re
import warnings

from claudefs.errors import UsageError


def compile_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(source, flags)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise UsageError(f"{source[:80]!r} is no regular expression: {error}") from None


def one_line(text: str, longest: int) -> str:
    line = " ".join(text[: longest * 8].split())
    return line if len(line) <= longest else f"{line[: longest - 1].rstrip()}…"
