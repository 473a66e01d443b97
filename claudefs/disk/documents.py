"""Changing a JSON file that the client owns, under its lock and losing nothing."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from claudefs import codec
from claudefs.disk.atomic import remove_leftovers_of
from claudefs.disk.batch import Batch
from claudefs.disk.files import MAX_DOCUMENT, Document, load_json, read_bytes
from claudefs.disk.interrupts import uninterrupted
from claudefs.disk.lock import Locks
from claudefs.errors import ClaudefsError


def rewrite(
    path: str,
    kind: type[Document],
    change: Callable[[Document], object],
    on_written: Callable[[], None] = lambda: None,
) -> None:
    """Let `change` alter the document in place. A file that is missing or empty is a new one.

    No signal comes between the write and `on_written`, which is called without the lock.
    """
    with ExitStack() as until_end:
        with Locks() as locks, Batch() as batch:
            lock = locks.take(path)
            is_new = not os.path.lexists(path) or not read_bytes(path).strip()
            document = kind() if is_new else load_for_change(path, kind)
            change(document)
            remove_leftovers_of(path)
            batch.write(path, encode_document(path, document), lock)
            until_end.enter_context(uninterrupted())
            batch.commit()
        on_written()


def load_for_change(path: str, kind: type[Document]) -> Document:
    """Read a document that will be written back. One that is damaged is an error."""
    try:
        document = load_json(path, verbatim=True)
    except codec.DecodeError as error:
        raise ClaudefsError(f"{path} is not valid JSON ({error}); it was left alone") from None
    if not isinstance(document, kind):
        raise ClaudefsError(f"{path} holds the wrong kind of JSON; it was left alone")
    return document


def encode_document(path: str, document: Any) -> bytes:
    """Encode a document for its file. One that could not be read back is an error."""
    try:
        data = codec.dumps_verbatim(document)
    except ValueError:
        raise ClaudefsError(f"{path} holds a number that JSON lacks; it was left alone") from None
    if len(data) > MAX_DOCUMENT:
        raise ClaudefsError(f"{path} would grow past {MAX_DOCUMENT >> 20} MiB; it was left alone")
    return data
