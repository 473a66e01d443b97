"""A file's bytes, as a backup holds them, and the text that a transcript shows for them.

The client records text with LF line endings and without its encoding. Those two are a file's
*form*, which only a backup or a write makes known.
"""

import codecs
import os
import re
from typing import NamedTuple

from claudefs.base.disk.files import is_secret, read_bytes
from claudefs.base.errors import OnDamage
from claudefs.base.paths import base_name
from claudefs.transcript.edits import with_lf
from claudefs.transcript.file import reporting
from claudefs.transcript.file_access import FileAccess

BOM = "\ufeff"
LOST = "no backup or record holds the whole file as it was then"
_SAMPLED = 1000  # the client tells a file's line endings from its start
_PART_SIZE = 2048
_PART_REACH = 8 * _PART_SIZE  # how far ahead to search for a part of an earlier version


class Form(NamedTuple):
    """How text is stored. Unless it `is_regular`, what an edit makes of it is not certain."""

    encoding: str = "utf-8"
    newline: str = "\n"
    is_regular: bool = True


class Content(NamedTuple):
    """A whole file. It is kept in parts, so that the versions of a file can share most of them."""

    parts: tuple[bytes, ...]
    form: Form

    @classmethod
    def of_bytes(cls, data: bytes, like: "Content | None" = None) -> "Content":
        encoding = "utf-16-le" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8"
        stored = data.decode(encoding, "replace")
        text = with_lf(stored)
        newline = "\r\n" if "\r\n" in stored[:_SAMPLED] else "\n"
        is_regular = "\r" not in text and _encoded(text, Form(encoding, newline)) == data
        return cls(_in_parts(data, like.parts if like else ()), Form(encoding, newline, is_regular))

    @classmethod
    def of_text(cls, text: str, like: "Content | None" = None) -> "Content":
        """Store text in the form of another version, or else as UTF-8 and as it is."""
        form = like.form if like else Form()
        if form.encoding != "utf-8" and not text.startswith(BOM):
            text = BOM + text
        return cls.of_bytes(_encoded(text, form), like)

    @property
    def data(self) -> bytes:
        return b"".join(self.parts)

    @property
    def text(self) -> str:
        return with_lf(self.data.decode(self.form.encoding, "replace"))


def is_storable(text: str) -> bool:
    """Whether text can be encoded, which a lone surrogate cannot."""
    return text.encode(errors="replace").decode() == text


def _encoded(text: str, form: Form) -> bytes:
    if form.newline != "\n":
        text = with_lf(text).replace("\n", form.newline)
    return text.encode(form.encoding, "replace")


def _in_parts(data: bytes, earlier: tuple[bytes, ...]) -> tuple[bytes, ...]:
    """Split data into parts, reusing the `earlier` parts that it contains to save memory."""
    parts: list[bytes] = []
    place = 0
    for part in earlier:
        is_next = data.startswith(part, place)
        found = place if is_next else data.find(part, place, place + _PART_REACH)
        if found >= 0:
            parts += [*_divided(data[place:found]), part]
            place = found + len(part)
    return *parts, *_divided(data[place:])


def _divided(data: bytes) -> list[bytes]:
    size = len(data) // (len(data) // _PART_SIZE + 1) + 1  # even sizes leave no tiny part
    return [data[start : start + size] for start in range(0, len(data), size)]


def is_backup_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9_-]+@v[0-9]+", name) is not None


def is_credential_file(path: str) -> bool:
    """Whether a recorded path, which may be another system's, is that of a credential file."""
    return is_secret(base_name(path))


def backup_file(access: FileAccess) -> str | None:
    """Where a backup lies, if it is still there and may be opened."""
    name = access.backup_name or ""
    if not is_backup_name(name) or is_credential_file(access.path):
        return None
    for folder in access.backup_folders:
        backups, session = os.path.split(folder)
        path = os.path.join(os.path.realpath(backups), session, name)
        # A link, or a session called "..", would lead somewhere else.
        if os.path.realpath(path) == path and os.path.lexists(path):
            return path
    return None


def read_backup(access: FileAccess, on_damage: OnDamage) -> bytes | None:
    """A backup's bytes. The client deletes old ones, so a missing one is no damage."""
    path = backup_file(access)
    if path is None:
        return None
    with reporting(path, on_damage):
        return read_bytes(path)
    return None
