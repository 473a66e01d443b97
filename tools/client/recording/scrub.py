"""Remove the client's own prose, by allow-list, while every record keeps its shape.

A string is kept if it is a single token, such as an id, a path or an enumerated value, or if the
scenario wrote it. A conversation mixes the client's text with the scenario's, so there each line
is judged by itself.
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
_REPEATED_REMOVED = re.compile(rf"(?:{re.escape(REMOVED)}\s*)+(?={re.escape(REMOVED)})")
# Readers know these records by nothing but their opening words.
_OPENINGS = (
    "Another Claude session sent a message:",
    "This session is being continued from a previous conversation",
)
# Enough for a status such as "Task #1 created successfully:", too few for an instruction.
_MAX_STATUS_WORDS = 6


def scrub(files: Files, scenario_texts: object) -> Files:
    """Remove the prose from files, except the strings nested anywhere in `scenario_texts`."""
    scrubber = _Scrubber(scenario_texts)
    return {path: scrubber.scrub_file(path, text) for path, text in files.items()}


class _Scrubber:
    """Scrubs files, and knows which lines the scenario wrote."""

    def __init__(self, scenario_texts: object) -> None:
        self._scenario_lines = {
            line.strip() for text in _strings(scenario_texts) for line in text.split("\n")
        }
        phrases = (line for line in self._scenario_lines if " " in line)
        self._scenario_phrases = sorted(phrases, key=len, reverse=True)

    def scrub_file(self, path: str, text: str) -> str:
        if not path.endswith((".json", ".jsonl")):
            return self._scrub_whole(text)
        is_transcript = path.startswith("projects/")

        def scrub_record(record: Any) -> Any:
            in_conversation = not is_transcript or _is_conversation(record)
            return self._scrub_value(record, "", in_conversation)

        return map_json(path, text, scrub_record)

    def _scrub_value(self, value: Any, key: str, in_conversation: bool) -> Any:
        """Scrub every string within a JSON value that is stored under `key`."""
        if isinstance(value, dict):
            if key in _TOOL_DEFINITION_KEYS:
                return {}
            return {
                name: self._scrub_value(item, name, in_conversation) for name, item in value.items()
            }
        if isinstance(value, list):
            return [self._scrub_value(item, key, in_conversation) for item in value]
        if not isinstance(value, str):
            return value
        if key in _MACHINE_KEYS:
            return "1" if value.isdigit() else REMOVED
        if in_conversation and key in _CONVERSATION_KEYS:
            return self._scrub_lines(value)
        return self._scrub_whole(value)

    def _scrub_whole(self, text: str) -> str:
        """Keep a text if it is one token or all from the scenario, and else remove all of it."""
        lines = [line.strip() for line in text.split("\n") if line]
        if self._scenario_lines.issuperset(lines) or _TOKEN.fullmatch(text):
            return text
        return REMOVED

    def _scrub_lines(self, text: str) -> str:
        """Scrub a conversation's text line by line, and keep its tags."""
        pieces = _TAG_OR_NEWLINE.split(_REMINDER.sub(REMOVED, text))
        # The split leaves text at the even positions, and tags and newlines at the odd ones.
        pieces[::2] = [self._scrub_line(piece) for piece in pieces[::2]]
        return _REPEATED_REMOVED.sub("", "".join(pieces))

    def _scrub_line(self, line: str) -> str:
        """Keep a line that has only a few words besides the scenario's phrases."""
        if line.startswith("{"):  # structured mail and some results are JSON inside the text
            try:
                return compact(self._scrub_value(json.loads(line), "", in_conversation=False))
            except ValueError:
                pass
        rest = line
        for phrase in self._scenario_phrases:
            rest = rest.replace(phrase, "")
        words = rest.split()
        if len(words) <= _MAX_STATUS_WORDS and all(map(_TOKEN.fullmatch, words)):
            return line
        for opening in _OPENINGS:
            if line.startswith(opening):
                return f"{opening} {REMOVED}"
        return REMOVED


def _is_conversation(record: Any) -> bool:
    """Say whether a transcript's record may mix the scenario's text with the client's."""
    if record.get("type") == "attachment":
        return bool(record["attachment"].get("type") == "queued_command")
    return record.get("type") in _CONVERSATION_RECORDS


def _strings(value: object) -> Iterator[str]:
    """Yield every string value in nested lists and dicts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
