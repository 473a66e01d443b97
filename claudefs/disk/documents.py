"""Changing a JSON file that the client owns, under its lock and losing nothing."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from claudefs import codec
from claudefs.disk.atomic import remove_leftovers, replacing
from claudefs.disk.files import MAX_DOCUMENT, load_json, read_bytes
from claudefs.disk.lock import Lock, locked
from claudefs.errors import ClaudefsError

_Document = TypeVar("_Document", list[Any], codec.Json)


def rewrite(
    path: str, kind: type[_Document], change: Callable[[_Document], object], *, create: bool = False
) -> _Document:
    """Let `change` alter the document in place. With `create`, missing or empty means new."""
    with locked(path) as lock:
        remove_leftovers(path)
        is_new = create and not (os.path.lexists(path) and read_bytes(path).strip())
        try:
            document = kind() if is_new else load_json(path, verbatim=True)
        except codec.DecodeError as error:
            raise ClaudefsError(f"{path} is not valid JSON ({error}); it was left alone") from None
        if not isinstance(document, kind):
            raise ClaudefsError(f"{path} holds the wrong kind of JSON; it was left alone")
        change(document)
        save(path, document, lock)
    return document


def save(path: str, document: Any, lock: Lock) -> None:
    try:
        data = codec.dumps_verbatim(document)
    except ValueError:
        raise ClaudefsError(f"{path} holds a number that JSON lacks; it was left alone") from None
    if len(data) > MAX_DOCUMENT:
        raise ClaudefsError(f"{path} would grow past {MAX_DOCUMENT >> 20} MiB; it was left alone")
    with replacing(path, lock.confirm) as file:
        file.write(data)
