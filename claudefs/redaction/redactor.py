"""Replacing the secrets in texts, JSON values, events and lines of a transcript."""

import dataclasses
import os
from collections.abc import Iterable
from typing import Any

from claudefs import codec
from claudefs.codec import Json
from claudefs.disk.files import decode_text, read_bytes
from claudefs.errors import UsageError
from claudefs.model.events import Event
from claudefs.paths import user_folder
from claudefs.redaction.spans import REDACTED, Span, merged, replaced
from claudefs.transcript.tools import call_summary

# These tie events together and say how to show them. Every other field is redacted.
_STRUCTURAL_FIELDS = frozenset(
    {"kind", "subtype", "timestamp", "session_id", "agent_id", "uuid", "parent_uuid", "tool_use_id"}
)
_NAME_KEYS = frozenset({"name", "key", "header", "variable", "parameterkey", "parametername"})
_VALUE_KEYS = frozenset({"value", "values", "default", "parametervalue"})
_SHORTEST_KEY = 20
_HUNK_MARKS = (" ", "+", "-", "\\")


class Redactor:
    """Replaces secrets. `count` is how many places it has replaced so far.

    A user's patterns are those given, and the lines of redact.txt in the config folder.
    """

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        from claudefs.redaction.finder import Finder  # over 5 ms, and most runs redact nothing

        self.count = 0
        self._finder = Finder([*_saved_patterns(), *patterns])

    def text(self, text: str) -> str:
        """The text without its secrets."""
        return self._replaced(text, self._finder.in_text(text))

    def hunk(self, lines: list[str]) -> list[str]:
        """The lines of a unified diff without their secrets. Each keeps its place and its mark."""
        found = self._finder.in_hunk(lines)
        return [
            line[:1] + self._replaced(line[1:], spans)
            for line, spans in zip(lines, found, strict=True)
        ]

    def value(self, value: Any) -> Any:
        """A copy of any JSON value without its secrets."""
        top = [value]
        stack: list[tuple[Any, Any, str]] = [(top, 0, "")]
        while stack:
            parent, key, name = stack.pop()
            item = parent[key]
            if type(item) is str:
                spans = [*self._finder.in_text(item), *self._finder.under_name(name, item)]
                parent[key] = self._replaced(item, spans)
            elif type(item) is dict:
                parent[key] = item = {self._key(k): v for k, v in item.items()}
                stack += [(item, k, member) for k, member in _member_names(item, name)]
            elif type(item) in (int, list) and self._is_secret_whole(name, item):
                self.count += 1
                parent[key] = REDACTED
            elif type(item) is list:
                parent[key] = item = self._with_strings_redacted(name, item)
                stack += [(item, i, name) for i, inner in enumerate(item) if type(inner) is not str]
        return top[0]

    def event(self, event: Event) -> Event:
        """A copy of an event without its secrets."""
        is_call = event.kind == "tool_call"
        changes = {
            name: self.value(value)
            for name, value in vars(event).items()
            if value and name not in _STRUCTURAL_FIELDS and not (is_call and name == "text")
        }
        if is_call:  # its summary is made anew, since cutting it short may have left half a secret
            changes["text"] = call_summary(event.tool, changes.get("input"))
        return dataclasses.replace(event, **changes)

    def line(self, line: bytes) -> bytes:
        """A line of JSON without its secrets. One that has none stays as it is, byte for byte."""
        before = self.count
        record = self.value(codec.loads_text(line.decode(errors="replace")))
        return line if self.count == before else codec.dumps(record)

    def _replaced(self, text: str, spans: list[Span]) -> str:
        if not spans:
            return text
        spans = merged(spans)
        self.count += len(spans)
        return replaced(text, spans)

    def _key(self, key: str) -> str:
        """A key may be a path or a token. One that is a short identifier is structure."""
        return key if len(key) < _SHORTEST_KEY and key.isidentifier() else self.text(key)

    def _is_secret_whole(self, name: str, value: int | list[Any]) -> bool:
        items = value if isinstance(value, list) else [value]
        if not all(type(item) in (str, int) for item in items):
            return False
        return any(self._finder.under_name(name, str(item)) for item in items)

    def _with_strings_redacted(self, name: str, items: list[Any]) -> list[Any]:
        """A copy of a list. Its strings are read together, since a secret may span them."""
        strings = [item for item in items if type(item) is str]
        if not strings:
            return list(items)
        if name == "lines" and all(line.startswith(_HUNK_MARKS) for line in strings):
            redacted = iter(self.hunk(strings))
        else:
            redacted = map(self._replaced, strings, self._finder.in_list(name, strings))
        return [next(redacted) if type(item) is str else item for item in items]


def as_redactor(redact: bool | Redactor) -> Redactor | None:
    """The redactor that a `redact` keyword asks for."""
    if isinstance(redact, Redactor):
        return redact
    return Redactor() if redact else None


def _member_names(members: Json, own_name: str) -> Iterable[tuple[str, str]]:
    """Each key to look under, with the name that says what its value is.

    That is the key itself, but for the `value` of a pair such as `{"name": …, "value": …}`.
    """
    for key in members:
        if key.lower() in _VALUE_KEYS:
            names = (v for k, v in members.items() if k.lower() in _NAME_KEYS and type(v) is str)
            yield key, next(names, own_name)
        elif not (key == "data" and members.get("type") == "base64"):  # an image is no text
            yield key, key


def _saved_patterns() -> list[str]:
    path = os.path.join(user_folder("config"), "redact.txt")
    try:
        lines = decode_text(read_bytes(path)).splitlines()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    return [line for line in lines if line.strip() and not line.startswith("#")]
