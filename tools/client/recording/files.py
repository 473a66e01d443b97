"""Read and write, as plain data, the files of a config directory that may become fixtures."""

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
    """Return the pattern in KINDS that a path matches, if any."""
    for kind in KINDS:
        # As in a shell, `*` matches neither a slash nor a leading dot.
        pattern = re.escape(kind).replace(r"\*", "[^/.][^/]*")
        if re.fullmatch(pattern, path):
            return kind
    return None


def paths_under(root: Path) -> list[str]:
    """Return the relative path of every regular file under `root`, sorted."""
    found = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(path.relative_to(root).as_posix() for path in found)


def read_files(root: Path) -> Files:
    """Read the files of the known kinds, and no others."""
    return {path: (root / path).read_text("utf-8") for path in paths_under(root) if kind_of(path)}


def write_files(root: Path, files: Files) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())


def json_values(path: str, text: str) -> list[Any]:
    """Return the records of a JSON or JSONL file, and none for any other file."""
    if path.endswith(".jsonl"):
        return [json.loads(line) for line in text.split("\n") if line]
    return [json.loads(text)] if path.endswith(".json") else []


def map_json(path: str, text: str, change: Callable[[Any], Any]) -> str:
    """Apply `change` to each record of a JSON or JSONL file, and keep the client's layout."""
    values = [change(value) for value in json_values(path, text)]
    if path.endswith(".jsonl"):
        return "".join(compact(value) + "\n" for value in values)
    is_indented = "\n" in text.strip()
    if is_indented:
        return json.dumps(values[0], indent=2, ensure_ascii=False)
    return compact(values[0])


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
