"""A user's own patterns: those given, and the lines of redact.txt."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress

from claudefs.base.disk.files import decode_text, read_bytes
from claudefs.base.errors import UsageError
from claudefs.base.paths import user_folder
from claudefs.base.text import compile_pattern


def own_patterns(given: Iterable[str]) -> list[re.Pattern[str]]:
    """The patterns to hide. One that could not hide what it names is a UsageError."""
    patterns = [pattern for source in given for pattern in _compiled(source)]
    path = os.path.join(user_folder("config"), "redact.txt")
    for number, line in enumerate(_read(path).splitlines(), 1):
        try:
            patterns += _patterns_of_line(line)
        except UsageError as error:
            raise UsageError(f"{path}:{number}: {error}") from None
    return list(dict.fromkeys(patterns))


def _read(path: str) -> str:
    try:
        return decode_text(read_bytes(path), "strict")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8") from None
    except FileNotFoundError:
        for link in (path, os.path.dirname(path)):
            if os.path.islink(link) and not os.path.exists(link):
                raise UsageError(f"{link} is a broken link, so its patterns are missing") from None
        return ""
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def _patterns_of_line(line: str) -> Iterator[re.Pattern[str]]:
    """A line is a regular expression, but may be meant as plain text, such as `a+b@example.com`."""
    text = re.split(r"\s#\s", line)[0].strip().strip("\ufeff\u200b")
    if not text or re.match(r"#(?!\w)", text):
        return
    yield from _compiled(re.escape(text))
    if not text.startswith("#"):  # which may be a comment, or the name of a channel
        try:
            yield from _compiled(text)
        except UsageError:  # the space at its edge may be part of it, as in ` +x`
            yield from _compiled(line)


def _compiled(source: str) -> Iterator[re.Pattern[str]]:
    """A pattern, for text with either of Unicode's two ways to write an accent."""
    if named_class := re.search(r"\[:[a-z]{4,6}:\]", source):
        raise UsageError(rf"Python has no {named_class[0]}; write \d, \w, \s or a range")
    yield compile_pattern(source, re.MULTILINE)
    composed = unicodedata.normalize("NFC", source)
    outside_classes = r"[^\x00-\x7f](?![^\[]*\])"
    decomposed = re.sub(outside_classes, lambda m: unicodedata.normalize("NFD", m[0]), composed)
    with suppress(UsageError):
        yield from (compile_pattern(each, re.MULTILINE) for each in (composed, decomposed))
