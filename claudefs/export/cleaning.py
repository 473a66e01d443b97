"""Stored text on its way into a document: redacted first, and only then cut short."""

from typing import Any

from claudefs.export.parts import Code
from claudefs.model.events import Event
from claudefs.output.human import counted
from claudefs.output.text import safe
from claudefs.redaction import Redactor
from claudefs.text import one_line

_LONGEST_LABEL = 120
_CHARACTERS_A_LINE = 120


class Cleaner:
    """Makes stored text fit for a document: redacted, and without control characters."""

    def __init__(self, redactor: Redactor | None, topic: str = "") -> None:
        self._redactor, self._topic = redactor, topic

    def of(self, event: Event) -> "Cleaner":
        """A cleaner for the next event, which knows the question or the call that it answers."""
        return Cleaner(self._redactor, self._redactor.topic_of(event)) if self._redactor else self

    def text(self, text: str) -> str:
        return safe(self._redactor.text(text, self._topic) if self._redactor else text)

    def hunk(self, lines: list[str]) -> list[str]:
        """The lines of a unified diff, each with its mark."""
        return list(map(safe, self._redactor.hunk(lines, self._topic) if self._redactor else lines))

    def left_out(self, event: Event) -> None:
        """Learn the secrets of an event that is not shown, since other events may repeat them."""
        if self._redactor:
            count = self._redactor.count
            self._redactor.event(event)
            self._redactor.count = count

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
    if lines := rest.count("\n"):
        return code._replace(text=kept, omitted=counted(lines, "more line"))
    return code._replace(text=kept, omitted=counted(len(rest), "more character") if rest else "")
