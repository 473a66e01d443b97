"""Recovering whole JSON objects from a line that is not just one of them."""

import re
from collections.abc import Callable

from claudefs import codec
from claudefs.codec import Json

_PADDING = " \t\r\n\0\ufeff"
# Each failed attempt can read to the end of the line, so they are counted to stay linear.
_FAILURE_BUDGET = 512 << 20
_MOST_FAILURES = 500


def salvage(
    line: bytes, is_record: Callable[[Json], bool]
) -> tuple[list[tuple[bytes, Json]], str | None]:
    """The records on a line, each with its own bytes, and what was wrong, if anything.

    After a broken stretch, an object counts only if `is_record` vouches for it and it does
    not run on into a comma or bracket: the rest are parts of the record that was cut.
    """
    if _is_utf16(line):
        return [], "the file is UTF-16; save it as UTF-8"
    faults = []
    try:
        text = line.decode()
    except UnicodeDecodeError:
        text = line.decode(errors="replace")
        faults.append("bytes that are not UTF-8 were replaced")
    if "\0" in text:
        faults.append(f"{text.count(chr(0))} NUL bytes were dropped")
        text = re.sub("\0+", " ", text)
    text = text.strip(_PADDING)
    if text in ("{", "["):
        return [], "the JSON is spread over several lines; `jq -c` puts a record on each"

    records: list[tuple[bytes, Json]] = []
    position = kept_to = skipped = 0
    attempts = min(_MOST_FAILURES, _FAILURE_BUDGET // (len(text) + 1))
    opening = re.compile(r'\{\s*["}]')
    while attempts and (match := opening.search(text, position)):
        start = match.start()
        try:
            value, position = codec.decode_at(text, start)
        except codec.DecodeError as error:
            if str(error) == codec.TOO_DEEP and codec.TOO_DEEP not in faults:
                faults.append(codec.TOO_DEEP)
            position, attempts = start + 1, attempts - 1
            continue
        adjoins = start - kept_to < 16 and not text[kept_to:start].strip(_PADDING)
        if adjoins or (is_record(value) and text[position : position + 1] not in (",", "]", "}")):
            skipped += 0 if adjoins else len(text[kept_to:start].encode())
            records.append((text[start:position].encode() + b"\n", value))
            kept_to = position
    skipped += len(text[kept_to:].encode())

    if skipped:
        what = "not a JSON record" if line.endswith(b"\n") else "the last line is cut short"
        faults.append(f"{what}; {skipped} bytes skipped")
    elif len(records) > 1:
        faults.append(f"{len(records)} records share the line")
    return records, "; ".join(faults) or None


def _is_utf16(line: bytes) -> bool:
    return line.startswith((b"\xff\xfe", b"\xfe\xff", b'{\0"\0', b'\0{\0"'))
