"""The kinds of file that may become fixtures, and config directories as plain data."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

Files = dict[str, str]  # contents, by path within the config directory

# Anything else stays behind, above all settings, keys and credentials.
KINDS = (
    "history.jsonl",
    "plans/*.md",
    "projects/*/*.jsonl",
    "projects/*/*/custom-title.json",
    "projects/*/*/subagents/agent-*.jsonl",
    "projects/*/*/subagents/agent-*.meta.json",
    "sessions/*.json",
    "tasks/*/*.json",
    "tasks/*/.highwatermark",
    "tasks/*/.lock",
    "teams/*/config.json",
    "teams/*/inboxes/*.json",
    "todos/*.json",
)


def kind_of(path: str) -> str | None:
    patterns = {kind: re.escape(kind).replace(r"\*", "[^/.][^/]*") for kind in KINDS}
    return next((kind for kind in KINDS if re.fullmatch(patterns[kind], path)), None)


def paths_under(root: Path) -> list[str]:
    found = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(path.relative_to(root).as_posix() for path in found)


def read_files(root: Path) -> Files:
    return {path: (root / path).read_text("utf-8") for path in paths_under(root) if kind_of(path)}


def write_files(root: Path, files: Files) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())


def json_values(path: str, text: str) -> list[Any]:
    """The records of a file; none where it is not JSON."""
    if path.endswith(".jsonl"):
        return [json.loads(line) for line in text.split("\n") if line]
    return [json.loads(text)] if path.endswith(".json") else []


def map_json(path: str, text: str, change: Callable[[Any], Any]) -> str:
    """A JSON or JSONL file with each record changed, laid out as the client had it."""
    values = [change(value) for value in json_values(path, text)]
    if path.endswith(".jsonl"):
        return "".join(compact(value) + "\n" for value in values)
    is_indented = "\n" in text.strip()
    return (
        json.dumps(values[0], indent=2, ensure_ascii=False) if is_indented else compact(values[0])
    )


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
