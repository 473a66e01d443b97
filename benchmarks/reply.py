"""Time `inbox send --reply`, from the end of a turn until the command has ended."""

import json
import os
import subprocess
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

_SESSION = "00000000-0000-4000-8000-000000000001"
_QUESTIONS = 10
_TURN_SECONDS = 0.637  # long enough for the command to start, and out of step with polling


def rows(claudefs: str, scratch: Path) -> Iterator[list[str]]:
    """Play a team's client, and yield the cells of a table of the delays."""
    yield ["Command", "Median delay", "Longest"]
    yield ["---", "--:", "--:"]
    root = scratch / "root"
    lead = root / f"projects/-w/{_SESSION}.jsonl"
    teammate = lead.with_suffix("") / "subagents/agent-abuilder.jsonl"
    members = [{"name": "team-lead"}, {"name": "builder"}]
    _write(root / "teams/crew/config.json", {"leadSessionId": _SESSION, "members": members})
    _write(teammate.with_suffix(".meta.json"), {"name": "builder", "teamName": "crew"})
    _log(lead, "user", content="Start a team")
    for name, transcript in (("team-lead", lead), ("builder", teammate)):
        command = [claudefs, "--root", str(root), "inbox", "send", name, "Why?", "--reply"]
        delays = [_ask(command, root, name, transcript) for _ in range(_QUESTIONS)]
        figures = (f"{seconds * 1000:.0f} ms" for seconds in (median(delays), max(delays)))
        yield [f"`inbox send {name} --reply`", *figures]


def _ask(command: list[str], root: Path, name: str, transcript: Path) -> float:
    inbox = root / f"teams/crew/inboxes/{name}.json"
    _set_status(root, "busy")
    with subprocess.Popen(command, env={"HOME": str(root.parent)}, stdout=subprocess.PIPE) as asker:
        while asker.poll() is None and not (inbox.exists() and "Why?" in inbox.read_text()):
            time.sleep(0.01)
        _write(inbox, [])
        letter = '<teammate-message teammate_id="claudefs">\nWhy?\n</teammate-message>'
        _log(transcript, "user", content=letter)
        time.sleep(_TURN_SECONDS)
        ended = time.perf_counter()
        _log(transcript, "assistant", content="Because.", stop_reason="end_turn")
        _set_status(root, "idle")
        if asker.communicate()[0] != b"Because.\n":
            raise SystemExit("inbox send --reply: the answer is wrong")
        return time.perf_counter() - ended


def _set_status(root: Path, status: str) -> None:
    stored = {"sessionId": _SESSION, "status": status, "updatedAt": int(time.time() * 1000)}
    _write(root / f"sessions/{os.getpid()}.json", stored)


def _log(transcript: Path, kind: str, **message: str) -> None:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    record = {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": now, "message": message}
    with transcript.open("a") as file:
        file.write(json.dumps(record) + "\n")


def _write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
