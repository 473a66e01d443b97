"""Changing JSON files that the client owns: under their locks, as one step, and losing nothing."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from claudefs.base import codec
from claudefs.base.disk.atomic import (
    discard,
    put_in_place,
    remove_leftovers_of,
    sync_folder,
    write_beside,
)
from claudefs.base.disk.files import MAX_DOCUMENT, Document, load_json, read_bytes
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.disk.lock import Lock, Locks
from claudefs.base.errors import ClaudefsError, reason_of


class PartlyWrittenError(ClaudefsError):
    """A batch failed, and some of its files could not be put back."""


class _Step(NamedTuple):
    path: str
    lock: Lock
    before: bytes | None  # None if there was no file
    temporary: str | None  # None if the file is to be removed


class Batch:
    """New contents for some files, which are all on disk before the first takes effect.

    They take effect in the order in which they were added.
    """

    def __init__(self) -> None:
        self._steps: list[_Step] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with uninterrupted():
            for step in self._steps:
                if step.temporary:
                    discard(step.temporary)

    def write(self, path: str, data: bytes, lock: Lock) -> None:
        path = os.path.realpath(path)
        before = read_bytes(path) if os.path.lexists(path) else None
        with uninterrupted():
            self._steps.append(_Step(path, lock, before, write_beside(path, data)))

    def remove(self, path: str, lock: Lock) -> None:
        self._steps.append(_Step(path, lock, read_bytes(path), None))

    def commit(self) -> None:
        """Put every file in place. If one fails, put the others back, and raise."""
        for step in self._steps:
            step.lock.confirm()
        with uninterrupted():
            for number, step in enumerate(self._steps):
                try:
                    put_in_place(step.path, step.temporary, step.lock.confirm)
                except (ClaudefsError, OSError) as error:
                    if changed := _put_back(self._steps[:number]):
                        names = ", ".join(os.path.basename(done.path) for done in changed)
                        reason = f"{reason_of(error)}; only these were changed: {names}"
                        raise PartlyWrittenError(reason) from None
                    raise
            for folder in {os.path.dirname(step.path) for step in self._steps}:
                sync_folder(folder)
            self._steps.clear()


def _put_back(done: list[_Step]) -> list[_Step]:
    """Undo these steps, the last first, until one cannot be undone. Return those that stand."""
    while done:
        step, temporary = done[-1], None
        try:
            if step.before is not None:
                temporary = write_beside(step.path, step.before)
            put_in_place(step.path, temporary, step.lock.confirm)
        except (ClaudefsError, OSError):
            if temporary:
                discard(temporary)
            break
        done.pop()
    return done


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
