"""Fill a root with any number of small things of one kind."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

SESSION = "aaaaaaaa-0000-4000-8000-000000000000"
TEAM = "crew"
_START = datetime(2026, 3, 1, tzinfo=UTC)
_Json = dict[str, Any]


def sessions(root: Path, count: int) -> None:
    """Half of the sessions are in one project, and the others ten to a project."""
    _write_session(root, SESSION, _turn(0))
    for number in range(1, count):
        project = "shop" if number % 2 else f"p{number // 20}"
        _write_session(root, _session_id(number), _turn(number), project)


def subagents(root: Path, count: int) -> None:
    """One session starts them all, and none ends before the last has started."""
    records = _turn(0)
    for number in range(count):
        call = {"type": "tool_use", "id": f"t{number}", "name": "Agent", "input": {"prompt": "go"}}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "started"}
        records.append(_record("assistant", [call], number))
        records.append(_record("user", [result], number, toolUseResult={"agentId": f"a{number}"}))
    _write_session(root, SESSION, records)
    orphans(root, count)


def orphans(root: Path, count: int) -> None:
    """Subagents whose session has no file."""
    for number in range(count):
        stem = f"projects/-w-shop/{SESSION}/subagents/agent-a{number}"
        records = [*_turn(number), *_turn(count + number)]
        _write(root / f"{stem}.jsonl", _lines(records, sessionId=SESSION, isSidechain=True))
        _write(root / f"{stem}.meta.json", json.dumps({"agentType": "general-purpose"}))


def forks(root: Path, count: int) -> None:
    """Forks of one session, each with a turn of its own."""
    history = [record for second in range(3) for record in _turn(second)]
    _write_session(root, SESSION, history)
    for number in range(1, count + 1):
        _write_session(root, _session_id(number), [*history, *_turn(10 + number)])


def tasks(root: Path, count: int) -> None:
    """One list, in which each task waits for the one before it."""
    _write_team(root)
    for number in range(1, count + 1):
        task = {
            "id": str(number),
            "subject": f"Task {number}",
            "description": "",
            "status": "pending",
            "blocks": [str(number + 1)] if number < count else [],
            "blockedBy": [str(number - 1)] if number > 1 else [],
        }
        _write(root / f"tasks/{TEAM}/{number}.json", json.dumps(task))


def messages(root: Path, count: int) -> None:
    """Mail to the lead, which is both in its inbox and in its transcript."""
    _write_team(root)
    inbox, records = [], []
    for number in range(count):
        text = f"note {number}"
        inbox.append({"from": "builder", "text": text, "timestamp": _time(number), "read": True})
        wrapped = f'<teammate-message teammate_id="builder">\n{text}\n</teammate-message>'
        records.append(_record("user", wrapped, number, teamName=TEAM))
    _write(root / f"teams/{TEAM}/inboxes/team-lead.json", json.dumps(inbox))
    _write_session(root, SESSION, records)


def teams(root: Path, count: int) -> None:
    """Sessions in one project, each of which leads a team. Every other team has a pane."""
    for number in range(count):
        lead, mate = _session_id(number), _session_id(count + number)
        name = f"session-{lead[:8]}"
        backend = "tmux" if number % 2 else "in-process"
        members = [{"name": "team-lead"}, {"name": "builder", "backendType": backend}]
        config = {"name": name, "leadSessionId": lead, "members": members}
        _write(root / f"teams/{name}/config.json", json.dumps(config))
        _write(root / f"teams/{name}/inboxes/team-lead.json", "[]")
        mail = '<teammate-message teammate_id="builder">\nDone\n</teammate-message>'
        _write_session(root, lead, [*_turn(number), _record("user", mail, number)])
        if backend == "tmux":
            named = {"teamName": name, "agentName": "builder"}
            _write_session(root, mate, [record | named for record in _turn(number)])


def todo_files(root: Path, count: int) -> None:
    _write_session(root, SESSION, _turn(0))
    for name in map(_session_id, range(count)):
        todos = [{"content": "Do it", "status": "pending"}]
        _write(root / f"todos/{name}-agent-{name}.json", json.dumps(todos))


def _session_id(number: int) -> str:
    return str(UUID(int=number << 96, version=4))


def _time(second: int) -> str:
    return (_START + timedelta(seconds=second)).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def _record(role: str, content: object, second: int, **fields: object) -> _Json:
    uuid = str(uuid4())
    message: _Json = {"role": role, "content": content}
    if role == "assistant":
        usage = {"input_tokens": 10, "output_tokens": 5}
        message.update(id=f"msg_{uuid}", model="claude-sonnet-4-6", usage=usage)
    return {"type": role, "uuid": uuid, "timestamp": _time(second), "message": message, **fields}


def _turn(second: int) -> list[_Json]:
    reply = [{"type": "text", "text": "Here is the needle."}]
    return [_record("user", "Find it", second), _record("assistant", reply, second)]


def _lines(records: list[_Json], project: str = "shop", **fields: object) -> str:
    parents = [None, *(record["uuid"] for record in records[:-1])]
    return "".join(
        json.dumps({**record, "parentUuid": parent, "cwd": f"/w/{project}", **fields}) + "\n"
        for record, parent in zip(records, parents, strict=True)
    )


def _write_session(root: Path, name: str, records: list[_Json], project: str = "shop") -> None:
    _write(root / f"projects/-w-{project}/{name}.jsonl", _lines(records, project, sessionId=name))


def _write_team(root: Path) -> None:
    members = [{"name": "team-lead"}, {"name": "builder"}]
    config = {"name": TEAM, "leadSessionId": SESSION, "members": members}
    _write(root / f"teams/{TEAM}/config.json", json.dumps(config))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
