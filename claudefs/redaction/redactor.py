"""Replacing the secrets in texts, JSON values, events and lines of a transcript."""

import dataclasses
import re
from collections.abc import Iterable
from copy import copy
from typing import Any, TypeVar

from claudefs.base import codec
from claudefs.base.codec import Json, as_object, as_text
from claudefs.model.events import Event
from claudefs.redaction.spans import REDACTED, Span, merged, replaced
from claudefs.transcript.pairing import remember
from claudefs.transcript.remarks import question_of
from claudefs.transcript.tools import call_summary

# These tie events together and say how to show them. Every other field is redacted.
_STRUCTURAL_FIELDS = frozenset(
    {"kind", "subtype", "timestamp", "session_id", "agent_id", "uuid", "parent_uuid", "tool_use_id"}
)
_STRUCTURAL_NAME = r"_.*|id|.*_ids?|session|created|modified|timestamp|status|source"
_NAME_KEYS = frozenset({"name", "key", "header", "variable", "parameterkey", "parametername"})
_VALUE_KEYS = frozenset({"value", "values", "default", "parametervalue"})
_CONTENT_KEYS = frozenset(
    {"content", "originalFile", "old_string", "new_string", "oldString", "newString"}
)
_Record = TypeVar("_Record")
_SHORTEST_KEY = 20
_LONGEST_TOPIC = 200
_HUNK_MARKS = (" ", "+", "-", "\\")


class Redactor:
    """Replaces secrets. `count` is how many places it has replaced so far.

    A user's patterns are those given, and the lines of redact.txt in the config folder. A value
    that it has hidden once, it hides from then on.
    """

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        from claudefs.redaction.finder import Finder  # keeps the rules out of other runs

        self.count = 0
        self._finder = Finder(patterns)
        self._topics: dict[str | None, str] = {}  # by the id of a call, or of a session that asked
        self._call_lines: dict[tuple[str | None, str | None], str] = {}  # by id and plain line

    @property
    def learnt(self) -> int:
        """A count that rises with each new secret or home, which earlier texts may also hold."""
        return self._finder.learnt

    def text(self, text: str, topic: str = "") -> str:
        """The text without its secrets. `topic` is its question, its command or its file."""
        return self._replaced(text, self._finder.in_text(text, topic))

    def hunk(self, lines: list[str], topic: str = "") -> list[str]:
        """The lines of a unified diff without their secrets. Each keeps its place and its mark."""
        found = self._finder.in_hunk(lines, topic)
        return [
            line[:1] + self._replaced(line[1:], spans)
            for line, spans in zip(lines, found, strict=True)
        ]

    def value(self, value: Any) -> Any:
        """A copy of any JSON value without its secrets."""
        count, learnt = self.count, self.learnt
        redacted = self._value(value)
        if self.learnt == learnt:
            return redacted
        self.count = count
        return self._value(value)  # one part may have given away what another holds

    def event(self, event: Event) -> Event:
        """A copy of an event without its secrets."""
        topic, skipped = self.topic_of(event), _STRUCTURAL_FIELDS | {"text", "call"}
        changes = self.value({k: v for k, v in vars(event).items() if v and k not in skipped})
        if event.kind == "tool_call":  # its summary was cut short, perhaps within a secret
            changes["text"] = call_summary(event.tool, changes.get("input"))
            remember(self._call_lines, (event.tool_use_id, event.text), changes["text"])
        else:
            changes["call"] = self._call_lines.get((event.tool_use_id, event.call)) or None
            changes["text"] = self.text(event.text, topic)
        return dataclasses.replace(event, **changes)

    def records(self, records: list[_Record]) -> list[_Record]:
        """Copies of a listing's records without their secrets. No text may have been cut short."""
        for record in records:
            self.note_directory(getattr(record, "project", None) or getattr(record, "cwd", None))
        count, learnt = self.count, self.learnt
        redacted = list(map(self._record, records))
        if self.learnt == learnt:
            return redacted
        self.count = count
        return list(map(self._record, records))  # a later one may have given away an earlier's

    def _record(self, record: Any) -> Any:
        redacted = copy(record)
        for name, value in vars(record).items():
            if type(value) is list and value and dataclasses.is_dataclass(value[0]):
                setattr(redacted, name, list(map(self._record, value)))
            elif type(value) in (str, list, dict) and not re.fullmatch(_STRUCTURAL_NAME, name):
                setattr(redacted, name, self._value(value))
        return redacted

    def line(self, line: bytes, events: Iterable[Event] = ()) -> bytes:
        """A line of JSON without its secrets. One that has none stays as it is, byte for byte.

        Its `events` tell which question or call it answers.
        """
        for event in events:
            if (topic := self.topic_of(event)) and event.kind != "tool_call":
                self._finder.in_text(event.text, topic)
        before = self.count
        record = self.value(codec.loads_text(line.decode(errors="replace")))
        return line if self.count == before else codec.dumps(record)

    def note_call(self, call: Event) -> None:
        """Note the call whose result comes next, whether or not it was shown."""
        if (call.tool_use_id, call.text) not in self._call_lines:
            self.learn_from(call)
        self.topic_of(call)

    def learn_from(self, event: Event) -> None:
        """Learn the secrets of an event that is not shown, since other events may repeat them."""
        count = self.count
        self.event(event)
        self.count = count

    def note_directory(self, directory: str | None) -> None:
        """Note a session's directory, so that the home in which it lies is hidden in full."""
        self._finder.note_directory(directory or "")

    def topic_of(self, event: Event) -> str:
        """Note the next event, and return its topic: the question, command or file behind it."""
        self.note_directory(event.project)
        if event.kind in ("tool_call", "tool_result"):
            given = as_object(event.input)
            if subject := as_text(given.get("file_path") or given.get("command")):
                remember(self._topics, event.tool_use_id, subject[-_LONGEST_TOPIC:])
            return self._topics.get(event.tool_use_id, "")
        if event.kind == "reply":
            remember(self._topics, event.session_id, event.text[-_LONGEST_TOPIC:])
        elif event.kind == "prompt":
            return question_of(event) or self._topics.pop(event.session_id, "")
        return ""

    def _value(self, value: Any) -> Any:
        top = [value]
        stack: list[tuple[Any, Any, str, str]] = [(top, 0, "", "")]
        while stack:
            parent, key, name, file = stack.pop()
            item = parent[key]
            if type(item) is str:
                topic = file if name in _CONTENT_KEYS else ""
                spans = [*self._finder.in_text(item, topic), *self._finder.under_name(name, item)]
                parent[key] = self._replaced(item, spans)
            elif type(item) is dict:
                file = as_text(item.get("file_path") or item.get("filePath")) or file
                parent[key] = item = {self._key(k): v for k, v in item.items()}
                stack += [(item, k, member, file) for k, member in _member_names(item, name)]
            elif type(item) in (int, list) and self._is_secret_whole(name, item):
                self.count += 1
                parent[key] = REDACTED
            elif type(item) is list:
                parent[key] = item = self._with_strings_redacted(name, item, file)
                stack += [(item, i, name, file) for i, v in enumerate(item) if type(v) is not str]
        return top[0]

    def _replaced(self, text: str, spans: list[Span]) -> str:
        if not spans:
            return text
        spans = merged(spans)
        self.count += len(spans)
        return replaced(text, spans)

    def _key(self, key: str) -> str:
        """Redact an object's key, which may be a path or a token. Short identifiers are kept."""
        return key if len(key) < _SHORTEST_KEY and key.isidentifier() else self.text(key)

    def _is_secret_whole(self, name: str, value: int | list[Any]) -> bool:
        items = value if isinstance(value, list) else [value]
        if not all(type(item) in (str, int) for item in items):
            return False
        return any(self._finder.under_name(name, str(item)) for item in items)

    def _with_strings_redacted(self, name: str, items: list[Any], file: str) -> list[Any]:
        """A copy of a list. Its strings are read together, since a secret may span them."""
        strings = [item for item in items if type(item) is str]
        if not strings:
            return list(items)
        if name == "lines" and all(line.startswith(_HUNK_MARKS) for line in strings):
            redacted = iter(self.hunk(strings, file))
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
        elif "kty" in members and key in ("d", "p", "q", "dp", "dq", "qi", "k"):  # a JSON Web Key
            yield key, "private_key"
        elif not (key == "data" and members.get("type") == "base64"):  # an image is no text
            yield key, key
