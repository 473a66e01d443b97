"""Records and roots for tests, in the client's shapes."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from uuid import UUID

_numbers = count(1)


def sid(number):
    return f"{number:08x}-0000-4000-8000-{number:012x}"


def at(seconds):
    moment = datetime(2026, 3, 1, 12, tzinfo=UTC) + timedelta(seconds=seconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def record(kind, **fields):
    number = next(_numbers)
    uuid = str(UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128))
    return {"type": kind, "uuid": uuid, "timestamp": at(number), "cwd": "/w/shop", **fields}


def user(content, **fields):
    return record("user", message={"role": "user", "content": content}, **fields)


def assistant(content, *, id=None, model="claude-sonnet-4-6", usage=None, **fields):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    usage = usage or {"input_tokens": 10, "output_tokens": 5}
    message = {
        "id": id or f"msg_{next(_numbers)}",
        "model": model,
        "content": blocks,
        "usage": usage,
    }
    return record("assistant", message=message, **fields)


def call(tool, inputs, id="toolu_1", **fields):
    return assistant([{"type": "tool_use", "id": id, "name": tool, "input": inputs}], **fields)


def result(text, id="toolu_1", is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}
    return user([block], **fields)


def chain(*records):
    """Give each record the one before it as its parent, unless it has one."""
    parent = None
    for each in records:
        if "uuid" in each:
            each.setdefault("parentUuid", parent)
            parent = each["uuid"]
    return list(records)


def lines(*records):
    return b"".join(
        each if isinstance(each, bytes) else json.dumps(each, ensure_ascii=False).encode() + b"\n"
        for each in records
    )


def append(path, *records):
    with open(path, "ab") as file:
        file.write(lines(*records))


class Home:
    """A config directory to fill."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def __fspath__(self):
        return str(self.path)

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        path.write_bytes(content)
        return path

    def session(self, number, *records, folder="-w-shop"):
        return self.write(f"projects/{folder}/{sid(number)}.jsonl", self._own(number, records))

    def agent(self, number, name, *records, under="subagents", folder="-w-shop"):
        records = [{**each, "isSidechain": True, "agentId": name} for each in records]
        place = f"{sid(number)}/{under}/" if under else ""
        return self.write(
            f"projects/{folder}/{place}agent-{name}.jsonl", self._own(number, records)
        )

    def team(self, name, *members, lead=1, folder=None, **fields):
        roster = [
            {"name": member, "agentId": f"{member}@{name}", "cwd": "/w/shop"}
            for member in ("team-lead", *members)
        ]
        config = {"name": name, "leadAgentId": f"team-lead@{name}", "leadSessionId": sid(lead)}
        return self.write(
            f"teams/{folder or name}/config.json", {**config, "members": roster, **fields}
        )

    def inbox(self, team, agent, *entries):
        return self.write(f"teams/{team}/inboxes/{agent}.json", list(entries))

    def task(self, name, number, **fields):
        task = {
            "id": str(number),
            "subject": f"Task {number}",
            "description": "",
            "status": "pending",
        }
        return self.write(
            f"tasks/{name}/{number}.json", {**task, "blocks": [], "blockedBy": [], **fields}
        )

    def _own(self, number, records):
        return lines(
            *(r if isinstance(r, bytes) else {"sessionId": sid(number), **r} for r in records)
        )


def mail(sender, text, second=0, **fields):
    text = text if isinstance(text, str) else json.dumps(text)
    return {"from": sender, "text": text, "timestamp": at(second), "read": False, **fields}


def letter(sender, text, **fields):
    """Mail as it stands in its recipient's transcript."""
    text = text if isinstance(text, str) else json.dumps(text)
    return user(f'<teammate-message teammate_id="{sender}">\n{text}\n</teammate-message>', **fields)


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def register(home, pid, number=1, **fields):
    """A record in sessions/ for a process that the test owns."""
    stamp = int(datetime.now(UTC).timestamp() * 1000)
    known = {"pid": pid, "sessionId": sid(number), "cwd": "/w/shop", "status": "idle"}
    times = {"startedAt": stamp, "updatedAt": stamp}
    return home.write(f"sessions/{pid}.json", {**known, **times, **fields})
