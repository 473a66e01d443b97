"""A file's bytes, and the text that a transcript shows for them.

The client records text with LF line endings and without its encoding. Those two are a file's
*form*, which only a backup or a write makes known.
"""

import codecs
from typing import NamedTuple

BOM = "\ufeff"
_SAMPLED = 1000  # the client tells a file's line endings from its start


class Form(NamedTuple):
    """How text is stored. Unless it `is_regular`, what an edit makes of it is not certain."""

    encoding: str = "utf-8"
    newline: str = "\n"
    is_regular: bool = True


class Content(NamedTuple):
    """A whole file."""

    data: bytes
    text: str
    form: Form

    @classmethod
    def of_bytes(cls, data: bytes) -> "Content":
        encoding = "utf-16-le" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8"
        stored = data.decode(encoding, "replace")
        text = stored.replace("\r\n", "\n")
        newline = "\r\n" if "\r\n" in stored[:_SAMPLED] else "\n"
        is_regular = "\r" not in text and _encoded(text, Form(encoding, newline)) == data
        return cls(data, text, Form(encoding, newline, is_regular))

    @classmethod
    def of_text(cls, text: str, form: Form) -> "Content":
        if form.encoding != "utf-8" and not text.startswith(BOM):
            text = BOM + text
        return cls.of_bytes(_encoded(text, form))


def is_storable(text: str) -> bool:
    """Whether text has bytes of its own. Half of a surrogate pair has none."""
    return text.encode(errors="replace").decode() == text


def _encoded(text: str, form: Form) -> bytes:
    if form.newline != "\n":
        text = text.replace("\r\n", "\n").replace("\n", form.newline)
    return text.encode(form.encoding, "replace")
