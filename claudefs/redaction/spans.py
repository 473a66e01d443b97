"""Spans: the places in a text that are to be replaced."""

from collections.abc import Iterable

REDACTED = "[redacted]"
HOME = "~"

Span = tuple[int, int, str]  # the start, the end, and what goes there instead


def merged(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with those that overlap joined."""
    result: list[Span] = []
    for start, end, mark in sorted(spans):
        if result and start < result[-1][1]:
            last_start, last_end, last_mark = result[-1]
            result[-1] = (last_start, max(end, last_end), mark if mark == last_mark else REDACTED)
        else:
            result.append((start, end, mark))
    return result


def replaced(text: str, spans: Iterable[Span]) -> str:
    """The text with a mark in the place of each span. The spans must be `merged`."""
    parts, done = list[str](), 0
    for start, end, mark in spans:
        parts += text[done:start], mark
        done = end
    parts.append(text[done:])
    return "".join(parts)


def by_line(spans: Iterable[Span], lines: list[str]) -> list[list[Span]]:
    """Turn spans of the lines, joined by one character, into the spans of each line."""
    result: list[list[Span]] = [[] for _ in lines]
    number = offset = 0
    for start, end, mark in merged(spans):
        while True:
            length = len(lines[number])
            first, last = max(start - offset, 0), min(end - offset, length)
            if first < last:
                result[number].append((first, last, mark))
            if end <= offset + length + 1:
                break
            number, offset = number + 1, offset + length + 1
    return result
