"""Growing a small config directory into a large one, and noting the right answers.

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

NEEDLE = "zyzzogeton"  # planted in every 200th session
_EPOCH = datetime(2026, 9, 1, tzinfo=UTC)


def grow(source: Path, root: Path, size: int) -> dict[str, Any]:
    """Return the manifest. A root that was already grown is used as it is."""
    manifest = root / "manifest.json"
    if not manifest.exists():
        paths = sorted(p for p in source.glob("projects/*/*.jsonl") if len(p.stem) == 36)
        templates = sorted((t for t in map(Template, paths) if t.last_uuid), key=lambda t: t.size)
        if not templates:
            raise SystemExit(f"there are no transcripts under {source}/projects")
        manifest.write_text(json.dumps(_Grower(root, templates).run(size), indent=1))
    answers: dict[str, Any] = json.loads(manifest.read_text())
    return answers


class _Grower:
    def __init__(self, root: Path, templates: list[Template]) -> None:
        self._root, self._random = root, random.Random(1)
        self._small = templates[: len(templates) * 3 // 4] or templates
        self._large = templates[len(templates) // 2 :]
        self._usage, self._copies, self._bytes = Counter[str](), 0, 0

    def run(self, size: int) -> dict[str, Any]:
        budget, planted = size * 4 // 5, []
        count = max(budget // 400_000, 1)
        for number in range(count):
            pool = self._large if self._bytes < budget * number // count else self._small
            prompted = (
                [template for template in pool if template.has_prompt] if number % 200 == 0 else []
            )
            template = self._random.choice(prompted or pool)
            session = self._session(template, number % 50, f" {NEEDLE}" if prompted else "")
            planted += [session] if prompted else []
        huge = self._huge(size // 5)
        return {
            "sessions": count + 1,
            "bytes": self._bytes,
            "usage": self._usage,
            "planted": planted,
            "huge": huge,
        }

    def _session(self, template: Template, project: int, word: str) -> str:
        session, cwd, path = self._place(project)
        start = _EPOCH + timedelta(seconds=self._random.randrange(90 * 86400))
        data = template.render(self._tag(template), session, cwd, start, word=word)
        for agent in template.subagents:
            tag, old = self._tag(agent), agent.name.removeprefix("agent-")
            names = old.encode(), (old[:-6] + tag[:6]).encode()
            data = data.replace(*names)
            child = path.with_suffix("") / f"subagents/agent-{names[1].decode()}.jsonl"
            _write(
                child, agent.render(tag, session, cwd, start).replace(*names), start + agent.span
            )
        _write(path, data, start + template.span)
        return session

    def _huge(self, size: int) -> str:
        session, cwd, path = self._place(0)
        start, parent = _EPOCH + timedelta(days=91), None
        with path.open("wb") as file:
            while file.tell() < size:
                template = self._random.choice(self._large)
                tag = self._tag(template)
                file.write(template.render(tag, session, cwd, start, parent=parent, speed=60))
                parent = tag + template.last_uuid[8:]
                start += template.span / 60 + timedelta(seconds=1)
        os.utime(path, (start.timestamp(),) * 2)
        return str(path.relative_to(self._root))

    def _tag(self, template: Template) -> str:
        self._copies, self._bytes = self._copies + 1, self._bytes + template.size
        self._usage.update(template.usage)
        return f"{self._copies * 2654435761 % 2**32:08x}"  # an odd factor, so it never repeats

    def _place(self, project: int) -> tuple[str, str, Path]:
        session = str(uuid.UUID(int=self._random.getrandbits(128), version=4))
        cwd = f"/home/dev/work/project{project:02d}"
        folder = self._root / "projects" / cwd.replace("/", "-")
        folder.mkdir(parents=True, exist_ok=True)
        return session, cwd, folder / f"{session}.jsonl"


def _write(path: Path, data: bytes, modified: datetime) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (modified.timestamp(),) * 2)
