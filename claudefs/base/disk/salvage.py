"""Recovering whole JSON objects from a line that is not just one of them."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from claudefs.base import codec
from claudefs.base.codec import Json
from claudefs.base.disk.files import decode_text
from claudefs.base.errors import DamageKind

_PADDING = " \t\r\n\0\ufeff"
# Each failed attempt can read to the end of the line, so they are counted to stay linear.
_FAILURE_BUDGET = 512 << 20
_MOST_FAILURES = 500
_MOST_PADDING = 16  # between two records that still count as neighbours


class Fault(NamedTuple):
    """What is wrong with a line."""

    kind: DamageKind
    reason: str


def salvage(
    line: bytes, is_record: Callable[[Json], bool]
) -> tuple[list[tuple[bytes, Json]], Fault | None]:
    """Return the records on a line, each with its own bytes, and what was wrong, if anything.

    After a broken stretch, an object counts only if `is_record` vouches for it and it does
    not run on into a comma or bracket: the rest are parts of the record that was cut.
    """
    with suppress(codec.DecodeError):
        if type(value := codec.loads(line)) is dict:
            return [(line, value)], None
    # NULs that a crash left before a record look like UTF-16 too, but do not decode to `{"`.
    encoding = json.detect_encoding(line)
    if not encoding.startswith("utf-8") and decode_text(line[:16]).startswith('{"'):
        name = encoding.removesuffix("-le").removesuffix("-be").upper()
        return [], Fault("encoding", f"the file is {name}; save it as UTF-8")
    faults: list[Fault] = []
    try:
        text = line.decode()
    except UnicodeDecodeError:
        text = line.decode(errors="replace")
        faults.append(Fault("encoding", "bytes that are not UTF-8 were replaced"))
    if "\0" in text:
        # Between records they cost nothing. Inside one, they stand where some of it was.
        is_inside = re.search(r"[^}\s\0\ufeff]\0|\0[^{\s\0\ufeff]", text)
        reason = f"{text.count(chr(0))} NUL bytes were dropped"
        faults.append(Fault("invalid" if is_inside else "recovered", reason))
        text = re.sub("\0+", " ", text)
    text = text.strip(_PADDING)
    if text in ("{", "["):
        return [], Fault(
            "invalid", "the JSON is spread over several lines; `jq -c` puts a record on each"
        )

    records: list[tuple[bytes, Json]] = []
    position = kept_to = skipped = 0
    attempts = min(_MOST_FAILURES, _FAILURE_BUDGET // (len(text) + 1))
    opening = re.compile(r'\{\s*["}]')
    while attempts and (match := opening.search(text, position)):
        start = match.start()
        try:
            value, position = codec.decode_at(text, start)
        except codec.DecodeError as error:
            if isinstance(error, codec.TooDeepError):
                faults.append(Fault("too_large", str(error)))
            position, attempts = start + 1, attempts - 1
            continue
        adjoins = start - kept_to < _MOST_PADDING and not text[kept_to:start].strip(_PADDING)
        is_nested = text.startswith((",", "]", "}"), position)
        if adjoins or (is_record(value) and not is_nested):
            if not adjoins:
                skipped += len(text[kept_to:start].encode())
            records.append((text[start:position].encode() + b"\n", value))
            kept_to = position
    skipped += len(text[kept_to:].encode())

    if skipped and line.endswith(b"\n"):
        faults.append(Fault("invalid", f"not a JSON record; {skipped} bytes skipped"))
    elif skipped:
        faults.append(Fault("cut_short", f"the last line is cut short; {skipped} bytes skipped"))
    elif len(records) > 1:
        faults.append(Fault("recovered", f"{len(records)} records share the line"))
    return records, combined(faults)


def combined(faults: list[Fault]) -> Fault | None:
    """Make one fault with all the reasons, and the kind that best explains the line."""
    if not faults:
        return None
    order = ("too_large", "cut_short", "invalid", "encoding", "recovered")
    kind = min((fault.kind for fault in faults), key=order.index)
    return Fault(kind, "; ".join(dict.fromkeys(fault.reason for fault in faults)))
