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


def rewrite(path: str, kind: type[_Document], change: Callable[[_Document], object]) -> None:
    """Let `change` alter the document in place. A file that is missing or empty is a new one."""
    with locked(path) as lock:
        is_new = not os.path.lexists(path) or not read_bytes(path).strip()
        document = kind() if is_new else load_for_change(path, kind)
        change(document)
        save(path, document, lock)


def load_for_change(path: str, kind: type[_Document]) -> _Document:
    """Read a document that will be written back. One that is damaged is an error."""
    try:
        document = load_json(path, verbatim=True)
    except codec.DecodeError as error:
        raise ClaudefsError(f"{path} is not valid JSON ({error}); it was left alone") from None
    if not isinstance(document, kind):
        raise ClaudefsError(f"{path} holds the wrong kind of JSON; it was left alone")
    return document


def save(path: str, document: Any, lock: Lock) -> None:
    """Replace the file, provided that `lock` is still held."""
    try:
        data = codec.dumps_verbatim(document)
    except ValueError:
        raise ClaudefsError(f"{path} holds a number that JSON lacks; it was left alone") from None
    if len(data) > MAX_DOCUMENT:
        raise ClaudefsError(f"{path} would grow past {MAX_DOCUMENT >> 20} MiB; it was left alone")
    remove_leftovers(path)
    with replacing(path, lock.confirm) as file:
        file.write(data)
