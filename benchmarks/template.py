"""A transcript with placeholders, from which any number of distinct copies can be made."""

import json
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

# For each count in the API's `usage` object, its name in `claudefs usage`.
_TOKEN_NAMES = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_creation_input_tokens": "cache_creation_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
}

# A placeholder starts with a private-use character, so that ordinary text cannot be taken for one.
_SESSION = "\U000f0000S"
_CWD = "\U000f0000C"
_TAG = "\U000f0000T"
_FIRST_PARENT = "\U000f0000R"
_PROMPT_SUFFIX = "\U000f0000W"
_TIME = "\U000f0000D"

_UUID_KEYS = "uuid|parentUuid|logicalParentUuid|leafUuid|messageId|promptId|sourceToolAssistantUUID"
_UUID_START = re.compile(rf'("(?:{_UUID_KEYS})":")[0-9a-f]{{8}}(?=-[0-9a-f-]{{27}}")')
_API_ID = re.compile(r'("(?:msg|req|toolu|srvtoolu)_[A-Za-z0-9]{8,})(?=")')
_LONGEST_DURATION = timedelta(hours=12)


class Template:
    """One transcript to copy, with the size, duration and token usage of each copy."""

    def __init__(self, path: Path) -> None:
        self.name = path.stem
        self.last_uuid = ""  # It stays empty if no record is of the main conversation.
        self.has_prompt = False
        self._first_time: datetime | None = None
        self._time_offsets: list[timedelta] = []
        self._tokens_by_response: dict[str, Counter[str]] = {}

        lines = []
        for record in _read_records(path):
            self._insert_placeholders(record)
            lines.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
        text = _UUID_START.sub(rf"\1{_TAG}", "".join(lines))
        text = _API_ID.sub(rf"\1{_TAG}", text)
        self._data = text.encode("utf-8", "backslashreplace")

        self.size = len(self._data)
        self.duration = max(self._time_offsets, default=timedelta())
        self.usage = Counter(responses=len(self._tokens_by_response))
        for tokens in self._tokens_by_response.values():
            self.usage += tokens
        subagent_paths = sorted(path.with_suffix("").glob("subagents/*.jsonl"))
        self.subagents = [Template(subagent_path) for subagent_path in subagent_paths]

    def render(
        self,
        tag: str,
        session: str,
        cwd: str,
        start: datetime,
        *,
        parent: str | None = None,
        prompt_suffix: str = "",
        speed: int = 1,
    ) -> bytes:
        """Return a copy that begins at `start`, and whose time passes `speed` times as fast.

        `tag` is eight hex digits that go into every id. `parent` becomes the first record's
        `parentUuid`, and `prompt_suffix` is added to the first prompt.
        """
        values = {
            _SESSION: session,
            _CWD: cwd,
            _TAG: tag,
            _PROMPT_SUFFIX: prompt_suffix,
            f'"{_FIRST_PARENT}"': json.dumps(parent),
        }
        data = self._data
        for placeholder, value in values.items():
            data = data.replace(placeholder.encode(), value.encode())
        first, *rest = data.split(_TIME.encode())
        pieces = [first]
        for offset, text_after in zip(self._time_offsets, rest, strict=True):
            time = (start + offset / speed).isoformat(timespec="milliseconds")
            pieces += [time.replace("+00:00", "Z").encode(), text_after]
        return b"".join(pieces)

    def _insert_placeholders(self, record: dict[str, Any]) -> None:
        """Replace the fields that differ from copy to copy, and count the record's tokens."""
        record.pop("forkedFrom", None)
        if "sessionId" in record:
            record["sessionId"] = _SESSION
        if "cwd" in record:
            record["cwd"] = _CWD
        with suppress(KeyError, TypeError, ValueError):
            time = datetime.fromisoformat(record["timestamp"])
            self._first_time = self._first_time or time
            self._time_offsets.append(min(time - self._first_time, _LONGEST_DURATION))
            record["timestamp"] = _TIME
        if record.get("uuid") and not record.get("isSidechain"):
            if not self.last_uuid:
                record["parentUuid"] = _FIRST_PARENT
            self.last_uuid = record["uuid"]
        message = record.get("message")
        if isinstance(message, dict):
            if not self.has_prompt and _is_typed_prompt(record):
                message["content"] += _PROMPT_SUFFIX
                self.has_prompt = True
            self._count_tokens(message)

    def _count_tokens(self, message: dict[str, Any]) -> None:
        """Keep a response's largest counts, since each of its records repeats the usage so far."""
        usage = message.get("usage")
        if isinstance(usage, dict) and message.get("model") != "<synthetic>":
            largest = self._tokens_by_response.setdefault(message["id"], Counter())
            largest |= Counter({name: usage.get(key) or 0 for key, name in _TOKEN_NAMES.items()})


def _is_typed_prompt(record: dict[str, Any]) -> bool:
    if record["type"] != "user" or record.get("isMeta"):
        return False
    content = record["message"].get("content")
    return isinstance(content, str) and not content.startswith("<")


def _read_records(path: Path) -> list[dict[str, Any]]:
    """Return the lines that are JSON objects, and skip the others."""
    values = []
    for line in path.read_bytes().split(b"\n"):
        with suppress(ValueError):
            values.append(json.loads(line))
    return [value for value in values if isinstance(value, dict)]
