"""Telling what comes through a pipe: a list of sessions, or else a transcript or a hook's JSON."""

import io
import re
from typing import Any, BinaryIO

from claudefs.base import codec
from claudefs.base.codec import as_object, as_text
from claudefs.base.disk.files import MAX_DOCUMENT, decode_text
from claudefs.base.errors import AmbiguousError
from claudefs.base.text import one_line

# The start of a line of a listing: an id, quoted or not, or the path of a transcript.
_NAME = r'"?([0-9a-fA-F]{4}[\w-]*|(?:agent-)?a[\w-]*[0-9a-f]{6}|[^\t"{\[]+\.jsonl)"?(?:\t|$)'
# A transcript's record has a type, and a hook's JSON a path. Some of our own records hold a type.
_NO_LISTING = rb'"(?:type|transcript_path)"\s*:'
_OURS = rb'"(?:title_source|parent_uuid)":|"payload":.*"source":'


def read_piped(source: BinaryIO, name: str) -> list[str] | bytes:
    """The sessions that a stream lists; or else its start, up to the first record.

    A transcript may come from a writer that is still at work, so this never waits for its end.
    """
    start = io.BytesIO()
    while line := source.readline(MAX_DOCUMENT):
        start.write(line)
        if start.tell() >= MAX_DOCUMENT or _is_record(line):
            return start.getvalue()
    text = decode_text(start.getvalue()).strip()
    names = _in_json(text) if text.startswith(("{", "[")) else _in_lines(text)
    if names is not None:
        return list(dict.fromkeys(names))
    if re.search(_NO_LISTING, start.getvalue()):
        return start.getvalue()
    odd = next((line for line in _lines(text) if not re.match(_NAME, line)), text)
    raise AmbiguousError(  # so that no other meaning of the name is tried
        f"{'standard input' if name == '-' else name} is neither a transcript, nor a hook's JSON, "
        f"nor a list of sessions by their ids or their records; it has {one_line(odd, 40)!r}"
    )


def _is_record(line: bytes) -> bool:
    """Whether a line is a whole record. JSON that is spread over lines is read to its end."""
    is_whole = line.rstrip().endswith(b"}") and not line.startswith((b" ", b"\t"))
    return is_whole and bool(re.search(_NO_LISTING, line)) and not re.search(_OURS, line)


def _in_lines(text: str) -> list[str] | None:
    found = [re.match(_NAME, line) for line in _lines(text)]
    return [each[1] for each in found if each] if all(found) else None


def _lines(text: str) -> list[str]:
    """The lines of a list, without blank ones and comments."""
    lines = (line.strip(" ") for line in re.split("[\r\n\0]", text))
    return [line for line in lines if line.strip() and not line.startswith("#")]


def _in_json(text: str) -> list[str] | None:
    """The session of each of our own records, which come in an array or one after another."""
    values: list[Any] = []
    place = 0
    while place < len(text):
        try:
            value, place = codec.decode_at(text, place)
        except codec.DecodeError:
            return None
        values += value if type(value) is list else [value]
        while text[place : place + 1].isspace():
            place += 1
    names = list(map(_session_of, values))
    return None if None in names else [name for each in names for name in each or ()]


def _session_of(value: Any) -> list[str] | None:
    record = {"id": value} if type(value) is str else as_object(value)
    if "transcript_path" in record or ("type" in record and "source" not in record):
        return None
    if "title_source" in record and "id" in record:  # it may be of one subagent, or of a copy
        record = {"id": record["id"]}
    for key in ("session_id", "session", "session_ids", "id"):
        if key in record:
            named = record[key] if type(record[key]) is list else [record[key]]
            return list(filter(None, map(as_text, named)))
    return None
