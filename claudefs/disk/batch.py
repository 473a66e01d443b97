"""Changing several files as one step."""

import os
from typing import NamedTuple, Self

from claudefs.disk.atomic import discard, put_in_place, sync_folder, write_beside
from claudefs.disk.files import read_bytes
from claudefs.disk.interrupts import uninterrupted
from claudefs.disk.lock import Lock
from claudefs.errors import ClaudefsError, reason_of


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
