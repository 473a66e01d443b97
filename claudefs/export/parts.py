"""The parts of an exported document. Their text is redacted first, and only then cut short."""

import base64
import re
from typing import Any, Literal, NamedTuple

from claudefs.base import human
from claudefs.base.screen_text import safe
from claudefs.base.text import one_line
from claudefs.model.events import Event
from claudefs.redaction import Redactor
from claudefs.transcript.records import image_data

_LONGEST_LABEL = 120
_CHARACTERS_A_LINE = 120
_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"(?s)RIFF....WEBP",
}


class Header(NamedTuple):
    title: str
    facts: dict[str, str]


class Code(NamedTuple):
    """Text to show as it is. `omitted` says how much of it was left out, if any."""

    text: str
    language: str = ""
    label: str = ""
    omitted: str = ""


class Image(NamedTuple):
    """`address` is a data: address, or None where the picture is left out or unreadable."""

    caption: str
    address: str | None


class Prompt(NamedTuple):
    text: str
    time: str
    is_command: bool
    images: list[Image]
    question: str  # of the model, if the text answers one
    speaker: str


class Turn(NamedTuple):
    """The heading with which the model begins to answer."""

    time: str


class Reply(NamedTuple):
    text: str


class Call(NamedTuple):
    """A tool call with its result. `settings` are the inputs that fit on a line."""

    tool: str
    summary: str
    outcome: str
    failed: bool
    settings: dict[str, str]
    blocks: list[Code]
    images: list[Image]


class Aside(NamedTuple):
    """Mail, thinking, or what happened around the conversation. A `str` is Markdown."""

    kind: Literal["mail", "folded", "note", "error"]
    label: str
    body: str | Code


class Compaction(NamedTuple):
    caption: str


class SubagentStart(NamedTuple):
    name: str


class SubagentEnd(NamedTuple):
    pass


Part = Header | Prompt | Turn | Reply | Call | Aside | Compaction | SubagentStart | SubagentEnd


class Cleaner:
    """Makes stored text fit for a document: redacted, and without control characters."""

    def __init__(self, redactor: Redactor | None, topic: str = "") -> None:
        self._redactor, self._topic = redactor, topic

    def of(self, event: Event) -> "Cleaner":
        """A cleaner for the next event, with the question or call that it answers as its topic."""
        return Cleaner(self._redactor, self._redactor.topic_of(event)) if self._redactor else self

    def of_file(self, path: str) -> "Cleaner":
        return Cleaner(self._redactor, path)

    def text(self, text: str) -> str:
        return safe(self._redactor.text(text, self._topic) if self._redactor else text)

    def hunk(self, lines: list[str]) -> list[str]:
        """The lines of a unified diff, each with its mark."""
        return list(map(safe, self._redactor.hunk(lines, self._topic) if self._redactor else lines))

    def left_out(self, event: Event) -> None:
        """Learn the secrets of an event that is not shown, since other events may repeat them."""
        if self._redactor:
            self._redactor.learn_from(event)

    def label(self, text: str) -> str:
        return one_line(self.text(text), _LONGEST_LABEL)

    def value(self, value: Any) -> Any:
        """Redacted JSON, whose strings still need `safe`."""
        return self._redactor.value(value) if self._redactor else value


def abridged(code: Code, most_lines: int | None) -> Code:
    """The first lines of text that is already clean; all of them if there is no limit."""
    whole = code.text.strip("\n").rstrip() if code.language != "diff" else code.text
    if most_lines is None:
        return code._replace(text=whole)
    kept = "\n".join(whole[: most_lines * _CHARACTERS_A_LINE].split("\n")[:most_lines])
    rest = whole[len(kept) :]
    count, unit = (rest.count("\n"), "line") if "\n" in rest else (len(rest), "character")
    return code._replace(text=kept, omitted=human.counted(count, f"more {unit}") if rest else "")


def images_in(content: Any) -> list[Image]:
    """The images in the content of a prompt or a result."""
    return list(map(_image, image_data(content)))


def without_images(part: Part) -> Part:
    """The part with captions in place of its images."""
    if not isinstance(part, Prompt | Call):
        return part
    named = [Image(f"{i.caption}, left out", None) if i.address else i for i in part.images]
    return part._replace(images=named)


def _image(encoded: str) -> Image:
    """Decode an image and take its type from its bytes, since the recorded type is untrusted."""
    try:
        data = base64.b64decode(encoded, validate=True)
    except ValueError:
        data = b""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data):
            caption = f"{name.upper()} image, {human.size(len(data))}"
            return Image(caption, f"data:image/{name};base64,{encoded}")
    return Image("an image that cannot be shown", None)
