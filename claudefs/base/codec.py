"""JSON in and out: as fast as orjson, and as tolerant as JavaScript.

Fields of stored files can hold anything, so they are read through the `as_*` functions,
which give an empty value for the wrong type.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import orjson
from stringzilla import count_byteset

if TYPE_CHECKING:
    from msgspec import Raw

Json = dict[str, Any]

TYPE_NAMES = {bool: "true or false", dict: "an object", list: "an array", str: "a string"}
MAX_DEPTH = 200
_OPENING = b"[{"
_LENIENT = json.JSONDecoder(strict=False)
_SURROGATE = "[\ud800-\udfff]"


class DecodeError(ValueError):
    """The bytes are not JSON that we accept."""


class TooDeepError(DecodeError):
    """The JSON is nested past our limit."""

    def __init__(self) -> None:
        super().__init__(f"nested deeper than {MAX_DEPTH} levels")


def loads(data: bytes) -> Any:
    """Decode well-formed JSON quickly. `decode_at` takes what this refuses."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise DecodeError(error.msg) from None
    if count_byteset(data, _OPENING) > MAX_DEPTH:
        _check_depth(value)
    return value


def check(data: bytes) -> None:
    """Raise a ValueError for what a decoder misses where it skips: bad UTF-8, and deep nesting."""
    if count_byteset(data, _OPENING) > MAX_DEPTH:
        loads(data)
    elif not data.isascii():
        data.decode()


def loads_leniently(data: "bytes | Raw") -> Any:
    """Decode what has passed `check`, but may hold half a surrogate pair or a huge number."""
    try:
        return orjson.loads(memoryview(data))
    except orjson.JSONDecodeError:
        return loads_text(bytes(data).decode())


def decode_at(text: str, start: int = 0, *, verbatim: bool = False) -> tuple[Any, int]:
    """Decode the value that begins at `start`; return it and where it ends.

    Half of a surrogate pair becomes U+FFFD, unless the value is wanted `verbatim`
    because it will be written back.
    """
    try:
        value, end = _LENIENT.raw_decode(text, start)
    except RecursionError:
        raise TooDeepError() from None
    except ValueError as error:
        raise DecodeError(str(error)) from None
    _check_depth(value)
    return (value if verbatim else _mended(value)), end


def opening_object(text: str) -> Json:
    """The object that a text opens with, whatever follows it; empty if there is none."""
    text = text.lstrip()
    try:
        return as_object(decode_at(text)[0]) if text.startswith("{") else {}
    except DecodeError:
        return {}


def loads_text(text: str, *, verbatim: bool = False) -> Any:
    """Decode text that must be exactly one value."""
    text = text.rstrip()
    value, end = decode_at(text, len(text) - len(text.lstrip()), verbatim=verbatim)
    if end != len(text):
        raise DecodeError(f"extra text after character {end}")
    return value


def repeated_keys(text: str) -> list[str]:
    """Find the keys that one object of valid JSON has twice. Decoding keeps only the last."""
    found: list[str] = []

    def note(pairs: list[tuple[str, Any]]) -> None:
        found.extend(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)

    json.loads(text, object_pairs_hook=note, strict=False)
    return found


def dumps(value: Any, *, indent: bool = False) -> bytes:
    """Encode for output. The result is always valid UTF-8 and valid JSON."""
    option = orjson.OPT_INDENT_2 if indent else 0
    try:
        return orjson.dumps(value, option=option)
    except TypeError:  # a file name that is not UTF-8, or an integer beyond 64 bits
        return orjson.dumps(_mended(value), option=option)


def dumps_verbatim(value: Any) -> bytes:
    """Encode a file that others own: laid out as the client does, and losing nothing."""
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    return text.encode("utf-8", "backslashreplace")


def encodable(text: str) -> str:
    """Text in which U+FFFD stands for each lone surrogate, such as a file's name may have."""
    return text if text.isascii() else re.sub(_SURROGATE, "\ufffd", text)


def as_object(value: Any) -> Json:
    return value if type(value) is dict else {}


def as_list(value: Any) -> list[Any]:
    return value if type(value) is list else []


def as_objects(value: Any) -> list[Json]:
    return [item for item in as_list(value) if type(item) is dict]


def as_text(value: Any) -> str | None:
    return value if type(value) is str and value else None


def as_id(value: Any) -> str | None:
    """Read an id as text, also where someone who edited the file wrote a number."""
    return str(value) if type(value) is int else as_text(value)


def as_count(value: Any) -> int:
    """Read a count. A negative or absurdly large one is 0."""
    return value if type(value) is int and 0 <= value < 1 << 40 else 0


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of any JSON value, in which each string value is changed."""
    top = [value]
    pending: list[tuple[Any, Any]] = [(top, 0)]
    while pending:
        parent, key = pending.pop()
        if type(item := parent[key]) is str:
            parent[key] = change(item)
        elif type(item) in (dict, list):
            parent[key] = item = item.copy()
            pending += ((item, each) for each in (item if type(item) is dict else range(len(item))))
    return top[0]


def strings_in(value: Any) -> Iterator[str]:
    """Every string value within `value`, in document order. Keys are not values."""
    stack = [value]
    while stack:
        item = stack.pop()
        if type(item) is str:
            yield item
        elif type(item) is dict:
            stack.extend(reversed(item.values()))
        elif type(item) is list:
            stack.extend(reversed(item))


def _check_depth(value: Any) -> None:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise TooDeepError()


def _mended(value: Any) -> Any:
    """Copy a value without the lone surrogates and huge integers that orjson cannot encode."""
    top = [value]
    stack: list[tuple[Any, Any]] = [(top, 0)]
    while stack:
        parent, key = stack.pop()
        item = parent[key]
        if isinstance(item, str):
            parent[key] = encodable(item)
        elif isinstance(item, dict):
            parent[key] = {encodable(k): v for k, v in item.items()}
            stack.extend((parent[key], k) for k in parent[key])
        elif isinstance(item, list | tuple):
            parent[key] = list(item)
            stack.extend((parent[key], index) for index in range(len(item)))
        elif type(item) is int and item.bit_length() > 63:
            parent[key] = float(item) if item.bit_length() < 1024 else None
    return top[0]
