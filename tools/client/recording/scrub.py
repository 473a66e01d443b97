"""Removing the client's own prose, by allow-list, while every record keeps its shape.

A string survives if it is a single token, such as an id, a path or an enumerated value, or if the
scenario wrote it. Where the client weaves the two into a conversation, it is judged line by line.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from tools.client.recording.files import Files, compact, map_json

REMOVED = "[removed]"

_TOKEN = re.compile(r"\S{0,160}")
_CONVERSATION_RECORDS = ("user", "system", "queue-operation")
_CONVERSATION_KEYS = ("content", "text", "prompt", "toolUseResult", "lines", "display")
_TOOL_DEFINITION_KEYS = ("input_schema", "inputSchema", "schema")
_MACHINE_KEYS = ("pidDomain", "pidSpace", "hostname", "procStart")

_REMINDER = re.compile(r"(?<=<system-reminder>).*?(?=</system-reminder>)", re.DOTALL)
_TAG_OR_NEWLINE = re.compile(r'(</?[a-z][\w-]*(?: [\w-]+="[^"]*")*>|\n)')
# Readers know these records by nothing but their opening words.
_OPENINGS = (
    "Another Claude session sent a message:",
    "This session is being continued from a previous conversation",
)
# Enough for a status such as "Task #1 created successfully:", too few for an instruction.
_MOST_STATUS_WORDS = 6


def scrub(files: Files, own_words: object) -> Files:
    """`own_words` holds the texts to keep, as strings anywhere in nested lists and dicts."""
    scrubber = _Scrubber(own_words)
    return {path: scrubber.file(path, text) for path, text in files.items()}


class _Scrubber:
    def __init__(self, own_words: object) -> None:
        self._own_lines = {line.strip() for s in _strings(own_words) for line in s.split("\n")}
        phrases = (line for line in self._own_lines if " " in line)
        self._own_phrases = sorted(phrases, key=len, reverse=True)

    def file(self, path: str, text: str) -> str:
        if not path.endswith((".json", ".jsonl")):
            return self._whole(text)
        is_transcript = path.startswith("projects/")
        return map_json(
            path, text, lambda value: self._value(value, "", not is_transcript or _is_talk(value))
        )

    def _value(self, value: Any, key: str, is_talk: bool) -> Any:
        if isinstance(value, dict):
            if key in _TOOL_DEFINITION_KEYS:
                return {}
            return {name: self._value(item, name, is_talk) for name, item in value.items()}
        if isinstance(value, list):
            return [self._value(item, key, is_talk) for item in value]
        if not isinstance(value, str):
            return value
        if key in _MACHINE_KEYS:
            return "1" if value.isdigit() else REMOVED
        return self._by_line(value) if is_talk and key in _CONVERSATION_KEYS else self._whole(value)

    def _whole(self, text: str) -> str:
        is_own = all(line.strip() in self._own_lines for line in text.split("\n") if line)
        return text if is_own or _TOKEN.fullmatch(text) else REMOVED

    def _by_line(self, text: str) -> str:
        pieces = _TAG_OR_NEWLINE.split(_REMINDER.sub(REMOVED, text))
        pieces[::2] = map(self._line, pieces[::2])
        return re.sub(rf"(?:{re.escape(REMOVED)}\s*)+(?={re.escape(REMOVED)})", "", "".join(pieces))

    def _line(self, line: str) -> str:
        if line.startswith("{"):  # structured mail and some results are JSON inside the text
            try:
                return compact(self._value(json.loads(line), "", is_talk=False))
            except ValueError:
                pass
        rest = line
        for phrase in self._own_phrases:
            rest = rest.replace(phrase, "")
        words = rest.split()
        if len(words) <= _MOST_STATUS_WORDS and all(map(_TOKEN.fullmatch, words)):
            return line
        return next((f"{o} {REMOVED}" for o in _OPENINGS if line.startswith(o)), REMOVED)


def _is_talk(record: Any) -> bool:
    if record.get("type") == "attachment":
        return bool(record["attachment"].get("type") == "queued_command")
    return record.get("type") in _CONVERSATION_RECORDS


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
