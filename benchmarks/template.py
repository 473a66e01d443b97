"""A transcript with holes, from which any number of distinct copies can be made."""

import json
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

TOKENS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_creation_input_tokens": "cache_creation_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
}
# Private-use characters mark the holes.
_SESSION, _CWD, _TAG, _ROOT, _WORD, _TIME = ("\U000f0000" + letter for letter in "SCTRWD")
_UUID_KEYS = "uuid|parentUuid|logicalParentUuid|leafUuid|messageId|promptId|sourceToolAssistantUUID"
_UUID_START = re.compile(rf'("(?:{_UUID_KEYS})":")[0-9a-f]{{8}}(?=-[0-9a-f-]{{27}}")')
_API_ID = re.compile(r'("(?:msg|req|toolu|srvtoolu)_[A-Za-z0-9]{8,})(?=")')
_LONGEST_SPAN = timedelta(hours=12)


class Template:
    def __init__(self, path: Path) -> None:
        self.name, self.last_uuid, self.has_prompt = path.stem, "", False
        self._offsets: list[timedelta] = []
        self._began: datetime | None = None
        self._responses: dict[str, Counter[str]] = {}
        records = [self._hollowed(record) for record in _records(path)]
        text = "".join(
            json.dumps(r, ensure_ascii=False, separators=(",", ":")) + "\n" for r in records
        )
        text = _API_ID.sub(rf"\1{_TAG}", _UUID_START.sub(rf"\1{_TAG}", text))
        self._text = text.encode("utf-8", "backslashreplace")
        self.size, self.span = len(self._text), max(self._offsets, default=timedelta())
        self.usage = sum(self._responses.values(), Counter(responses=len(self._responses)))
        self.subagents = list(map(Template, sorted(path.with_suffix("").glob("subagents/*.jsonl"))))

    def render(
        self,
        tag: str,
        session: str,
        cwd: str,
        start: datetime,
        *,
        parent: str | None = None,
        word: str = "",
        speed: int = 1,
    ) -> bytes:
        """`tag` is eight hex digits that go into every id; `word` goes into the first prompt."""
        data = self._text
        values = {
            _SESSION: session,
            _CWD: cwd,
            _TAG: tag,
            _WORD: word,
            f'"{_ROOT}"': json.dumps(parent),
        }
        for hole, value in values.items():
            data = data.replace(hole.encode(), value.encode())
        first, *rest = data.split(_TIME.encode())
        times = (
            (start + offset / speed).isoformat(timespec="milliseconds") for offset in self._offsets
        )
        return first + b"".join(
            f"{t[:-6]}Z".encode() + part for t, part in zip(times, rest, strict=True)
        )

    def _hollowed(self, record: dict[str, Any]) -> dict[str, Any]:
        record.pop("forkedFrom", None)
        record.update(
            {key: hole for key, hole in (("sessionId", _SESSION), ("cwd", _CWD)) if key in record}
        )
        with suppress(KeyError, TypeError, ValueError):
            moment = datetime.fromisoformat(record["timestamp"])
            self._began = self._began or moment
            self._offsets.append(min(moment - self._began, _LONGEST_SPAN))
            record["timestamp"] = _TIME
        if record.get("uuid") and not record.get("isSidechain"):
            record.update({} if self.last_uuid else {"parentUuid": _ROOT})
            self.last_uuid = record["uuid"]
        message = record.get("message")
        if isinstance(message, dict):
            self._note_message(record, message)
        return record

    def _note_message(self, record: dict[str, Any], message: dict[str, Any]) -> None:
        text, usage = message.get("content"), message.get("usage")
        is_typed = record["type"] == "user" and not record.get("isMeta") and isinstance(text, str)
        if is_typed and not self.has_prompt and not str(text).startswith("<"):
            message["content"], self.has_prompt = f"{text}{_WORD}", True
        if isinstance(usage, dict) and message.get("model") != "<synthetic>":
            largest = self._responses.setdefault(message["id"], Counter())
            largest |= Counter({name: usage.get(key) or 0 for key, name in TOKENS.items()})


def _records(path: Path) -> list[dict[str, Any]]:
    found = []
    for line in path.read_bytes().split(b"\n"):
        with suppress(ValueError):
            found.append(json.loads(line))
    return [record for record in found if isinstance(record, dict)]
