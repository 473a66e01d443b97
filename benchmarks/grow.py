"""Grow a small config directory into a large one, and note the right answers in a manifest.

A fifth of the size goes into one huge transcript, and the rest into a session for every
400 kB, in 50 projects. Every copy has ids and dates of its own, so that no tool can
de-duplicate it away. Nothing here uses claudefs.
"""

import json
import os
import random
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.template import Template

NEEDLE = "zyzzogeton"  # The word to search for. It is planted in some sessions' first prompt.
_RARE_FILE = "/home/dev/work/quokka.txt"  # Each of those sessions writes a version of this.
_SESSIONS_PER_NEEDLE = 200
_BYTES_PER_SESSION = 400_000
_PROJECTS = 50
_FIRST_DAY = datetime(2026, 9, 1, tzinfo=UTC)
_DAYS = 90
_HUGE_SPEED = 60  # The huge transcript chains many copies, so its time passes faster.
_UUID_LENGTH = 36


def grow(source: Path, root: Path, size: int) -> dict[str, Any]:
    """Fill `root` with about `size` bytes of copies of `source`, and return the manifest.

    A root that already has a manifest is used as it is.
    """
    manifest_path = root / "manifest.json"
    if not manifest_path.exists():
        generator = _RootGenerator(root, _read_templates(source))
        manifest_path.write_text(json.dumps(generator.generate(size), indent=1))
    manifest: dict[str, Any] = json.loads(manifest_path.read_text())
    return manifest


def _read_templates(source: Path) -> list[Template]:
    """Return a template of each session that has a conversation, the smallest first."""
    paths = sorted(source.glob("projects/*/*.jsonl"))
    templates = [Template(path) for path in paths if len(path.stem) == _UUID_LENGTH]
    usable = [template for template in templates if template.last_uuid]
    if not usable:
        raise SystemExit(f"there are no transcripts under {source}/projects")
    return sorted(usable, key=lambda template: template.size)


class _RootGenerator:
    """Writes copies of templates, and totals their bytes and tokens. Each run writes the same."""

    def __init__(self, root: Path, templates: list[Template]) -> None:
        self._root = root
        self._random = random.Random(1)
        self._small = templates[: len(templates) * 3 // 4] or templates
        self._large = templates[len(templates) // 2 :]
        self._usage = Counter[str]()
        self._copies = 0
        self._bytes = 0

    def generate(self, size: int) -> dict[str, Any]:
        """Write the sessions and the huge transcript, and return the manifest."""
        budget = size * 4 // 5
        count = max(budget // _BYTES_PER_SESSION, 1)
        planted = []
        for number in range(count):
            is_under_budget = self._bytes < budget * number // count
            pool = self._large if is_under_budget else self._small
            with_prompt = [template for template in pool if template.has_prompt]
            project = number % _PROJECTS
            if number % _SESSIONS_PER_NEEDLE == 0 and with_prompt:
                template = self._random.choice(with_prompt)
                planted.append(self._write_session(template, project, f" {NEEDLE}"))
            else:
                self._write_session(self._random.choice(pool), project)
        huge = self._write_huge_transcript(size // 5)
        return {
            "sessions": count + 1,
            "bytes": self._bytes,
            "usage": self._usage,
            "planted": planted,
            "rare_file": _RARE_FILE,
            "huge": huge,
        }

    def _write_session(self, template: Template, project: int, prompt_suffix: str = "") -> str:
        """Write one copy with its subagents, and return the session's id."""
        session, cwd, path = self._new_session(project)
        start = _FIRST_DAY + timedelta(seconds=self._random.randrange(_DAYS * 86400))
        tag = self._count_copy(template)
        data = template.render(tag, session, cwd, start, prompt_suffix=prompt_suffix)
        for subagent in template.subagents:
            tag = self._count_copy(subagent)
            old_id = subagent.name.removeprefix("agent-")
            new_id = old_id[:-6] + tag[:6]
            data = data.replace(old_id.encode(), new_id.encode())
            subagent_data = subagent.render(tag, session, cwd, start)
            subagent_data = subagent_data.replace(old_id.encode(), new_id.encode())
            subagent_path = path.with_suffix("") / f"subagents/agent-{new_id}.jsonl"
            _write(subagent_path, subagent_data, start + subagent.duration)
        if prompt_suffix:
            data += _writing_rare_file(session, start)
        _write(path, data, start + template.duration)
        return session

    def _write_huge_transcript(self, size: int) -> str:
        """Chain copies into one session, the newest, and return its path within the root."""
        session, cwd, path = self._new_session(project=0)
        start = _FIRST_DAY + timedelta(days=_DAYS + 1)
        parent = None
        with path.open("wb") as file:
            while file.tell() < size:
                template = self._random.choice(self._large)
                tag = self._count_copy(template)
                data = template.render(tag, session, cwd, start, parent=parent, speed=_HUGE_SPEED)
                file.write(data)
                parent = tag + template.last_uuid[len(tag) :]
                start += template.duration / _HUGE_SPEED + timedelta(seconds=1)
        _set_modified(path, start)
        return str(path.relative_to(self._root))

    def _count_copy(self, template: Template) -> str:
        """Add a copy to the totals, and return the tag that makes its ids unique."""
        self._copies += 1
        self._bytes += template.size
        self._usage.update(template.usage)
        return f"{self._copies * 2654435761 % 2**32:08x}"  # An odd factor never repeats a tag.

    def _new_session(self, project: int) -> tuple[str, str, Path]:
        """Return a new session's id, its working directory and its transcript's path."""
        session = str(uuid.UUID(int=self._random.getrandbits(128), version=4))
        cwd = f"/home/dev/work/project{project:02d}"
        folder = self._root / "projects" / cwd.replace("/", "-")
        folder.mkdir(parents=True, exist_ok=True)
        return session, cwd, folder / f"{session}.jsonl"


def _writing_rare_file(session: str, time: datetime) -> bytes:
    """Return the lines of a Write call and its result, which use no tokens."""
    inputs = {"file_path": _RARE_FILE, "content": session}
    blocks: dict[str, dict[str, Any]] = {
        "assistant": {"type": "tool_use", "id": session, "name": "Write", "input": inputs},
        "user": {"type": "tool_result", "tool_use_id": session, "content": "File created"},
    }
    records = (
        {"type": role, "timestamp": time.isoformat(), "message": {"content": [block]}}
        for role, block in blocks.items()
    )
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _write(path: Path, data: bytes, modified: datetime) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    _set_modified(path, modified)


def _set_modified(path: Path, time: datetime) -> None:
    os.utime(path, (time.timestamp(), time.timestamp()))
