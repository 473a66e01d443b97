"""What turns a run of the real client into fixtures: the allow-lists, stand-ins and shapes."""

import json
import re
import uuid
from datetime import datetime

import pytest
from drive import FIXTURES, get, pluck

from tools.client.capture import baseline, check_replaceable
from tools.client.recording.files import compact, json_values, kind_of, read_files, write_files
from tools.client.recording.normalise import normalise
from tools.client.recording.scrub import REMOVED, scrub
from tools.client.recording.shapes import differences, shapes_of
from tools.client.sandbox import SetupError

SCRIPTED = sorted(FIXTURES.glob("scripted/*"))
TRANSCRIPT = "projects/shop/session.jsonl"
PROSE = "Always consider every one of these rules before you answer."
OWN = "Why is the total of the cart off by one cent?"


def transcript(*records, path=TRANSCRIPT):
    return {path: "".join(compact(record) + "\n" for record in records)}


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def scrubbed(record):
    return json.loads(scrub(transcript(record), [{"text": OWN}])[TRANSCRIPT])


def a_run(home, year):
    """A small recording, whose ids are fresh each time."""
    session, first, second = (str(uuid.uuid4()) for _ in range(3))
    folder, agent = re.sub(r"\W", "-", f"{home}/shop"), f"a{uuid.uuid4().hex[:16]}"
    slug, time = f"quiet-{year}-heron", f"{year}-03-04T05:06:07.008Z"
    millis = round(datetime.fromisoformat(time).timestamp() * 1000)
    common = {"sessionId": session, "cwd": f"{home}/shop", "slug": slug}
    mail = compact({"timestamp": time, "agent": agent})
    return {
        **transcript(
            user("one", uuid=first, timestamp=time, **common),
            user(
                mail, uuid=second, parentUuid=first, timestamp=time.replace(":07", ":59"), **common
            ),
            path=f"projects/{folder}/{session}.jsonl",
        ),
        f"projects/{folder}/{session}/subagents/agent-{agent}.meta.json": "{}",
        f"teams/session-{session[:8]}/config.json": compact({"createdAt": millis - 5}),
        f"sessions/{year}.json": compact({"pid": year, "startedAt": millis}),
        f"plans/{slug}.md": "# Plan\n",
    }


@pytest.mark.parametrize(
    "path",
    [
        ".claude.json",
        ".credentials.json",
        "settings.json",
        "sessions/7.abc.key",
        "daemon/control.key",
        "backups/history.jsonl",
        "teams/crew/inboxes/lead.json.tmp.1f",
        "projects/shop/memory/notes.md",
    ],
)
def test_only_known_kinds_of_file_are_collected(tmp_path, path):
    write_files(tmp_path / "config", {path: "secret", "history.jsonl": ""})
    assert read_files(tmp_path / "config") == {"history.jsonl": ""}


def test_only_an_earlier_capture_is_replaced(tmp_path):
    check_replaceable(tmp_path / "missing")
    check_replaceable(SCRIPTED[0])
    write_files(tmp_path / "config", {"history.jsonl": "", "settings.json": "{}"})
    with pytest.raises(SetupError, match=r"settings\.json"):
        check_replaceable(tmp_path / "config")


def test_two_runs_are_normalised_to_the_same_files():
    one, other = a_run("/var/a.b/home", 2027), a_run("/srv/home", 2031)
    assert normalise(one, "/var/a.b/home") == normalise(other, "/srv/home")


def test_stand_ins_are_valid_and_keep_their_links_and_order():
    files = normalise(a_run("/srv/home", 2031), "/srv/home")
    [path] = [path for path in files if path.endswith(".jsonl")]
    first, second = json_values(path, files[path])
    session, mail = first["sessionId"], json.loads(second["message"]["content"])
    assert uuid.UUID(session).version == 4
    assert path == f"projects/-home-dev-shop/{session}.jsonl"
    assert first["cwd"] == "/home/dev/shop"
    assert second["parentUuid"] == first["uuid"] != second["uuid"]
    assert f"{path[:-6]}/subagents/agent-{mail['agent']}.meta.json" in files
    assert f"plans/{first['slug']}.md" in files

    [process] = [json.loads(text) for path, text in files.items() if path.startswith("sessions/")]
    assert f"sessions/{process['pid']}.json" in files
    team = json.loads(files[f"teams/session-{session[:8]}/config.json"])
    at = [round(datetime.fromisoformat(r["timestamp"]).timestamp() * 1000) for r in (first, second)]
    assert team["createdAt"] < process["startedAt"] == at[0] < at[1]
    assert mail["timestamp"] == first["timestamp"]


def test_numbers_that_are_not_times_or_ids_stay():
    files = transcript({"cost": 0.1234567890123456, "rate": 0.1798176189864, "tokens": 15000000})
    assert normalise(files, "/srv/home") == files


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (OWN, OWN),
        (PROSE, REMOVED),
        (f"{PROSE}\n\n{PROSE}\n{OWN}", f"{REMOVED}\n{OWN}"),
        (f"Task #1 created successfully: {OWN}", f"Task #1 created successfully: {OWN}"),
        (f"{OWN} {PROSE}", REMOVED),
        ("<system-reminder>Be brief.</system-reminder>",
         f"<system-reminder>{REMOVED}</system-reminder>"),
        (f'<teammate-message teammate_id="a">\n{OWN}\n</teammate-message>\n{PROSE}',
         f'<teammate-message teammate_id="a">\n{OWN}\n</teammate-message>\n{REMOVED}'),
        (compact({"type": "idle", "note": PROSE}), compact({"type": "idle", "note": REMOVED})),
        (f"This session is being continued from a previous conversation. {PROSE}",
         f"This session is being continued from a previous conversation {REMOVED}"),
    ],
)  # fmt: skip
def test_a_conversation_keeps_its_own_words_and_markup(text, kept):
    assert scrubbed(user(text)) == user(kept)


def test_an_unknown_record_keeps_its_shape_and_none_of_its_prose():
    record = {"type": "invented", "content": ["Be brief.", {"id": "a-1", "n": 2, "text": PROSE}]}
    assert scrubbed(record)["content"] == [REMOVED, {"id": "a-1", "n": 2, "text": REMOVED}]


def test_tool_schemas_and_marks_of_the_machine_go():
    tool = {"name": "Bash", "description": PROSE, "input_schema": {"type": "object"}}
    record = {"type": "api-request-shape", "tools": [tool], "pidDomain": "box", "blob": "x" * 999}
    assert scrubbed(record) == {
        "type": "api-request-shape",
        "tools": [{"name": "Bash", "description": REMOVED, "input_schema": {}}],
        "pidDomain": REMOVED,
        "blob": REMOVED,
    }


def test_files_that_are_not_json_are_scrubbed_too():
    files = {"plans/a.md": f"{OWN}\n", "plans/b.md": PROSE, "tasks/a/.lock": ""}
    assert scrub(files, [OWN]) == {**files, "plans/b.md": REMOVED}


def test_the_shape_diff_names_each_change_once():
    old = transcript(user("a", gone=1), {"type": "progress", "data": {}}) | {"todos/a.json": "[]"}
    new = transcript(
        user([{"type": "text"}], origin={"kind": "human"}),
        {"type": "attachment", "attachment": {"type": "date"}},
    )
    assert list(differences(shapes_of(old), shapes_of(new | {"plans/a.md": "# A"}))) == [
        "+ plans/*.md",
        "  projects/*/*.jsonl",
        "+   attachment/date",
        "-   progress",
        "-   user .gone: number",
        "~   user .message.content: string -> array",
        "+   user .message.content[]: object",
        "+   user .origin: object",
        "- todos/*.json",
    ]


def test_values_and_keys_that_are_data_are_no_change_of_shape():
    old = transcript(user("a", backups={"/home/dev/a.py": {"version": 1}}))
    new = transcript(user("b", backups={"cart.py": {"version": 2.5}}), path="projects/x/y.jsonl")
    assert list(differences(shapes_of(old), shapes_of(new))) == []


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("2.1.400", "scripted/2.1.150"),
        ("2.1.150", "scripted/2.1.99"),
        ("2.1.99", "2.1.49"),
        ("2.1.49", None),
    ],
)
def test_the_baseline_is_the_newest_earlier_version(tmp_path, version, expected):
    for name in ("scripted/2.1.99", "scripted/2.1.150", "2.1.49", "2.1.50-faults", "2.1.358"):
        (tmp_path / name).mkdir(parents=True)
    assert baseline(tmp_path, version) == (expected and tmp_path / expected)


@pytest.mark.parametrize("root", SCRIPTED, ids=lambda root: root.name)
def test_a_capture_holds_the_scenario_and_only_known_files(root):
    assert all(kind_of(p.relative_to(root).as_posix()) for p in root.rglob("*") if p.is_file())
    assert "cart review" in pluck("title", get("sessions", "--strict", root=root))
    kinds = set(pluck("kind", get("cat", "--all", "--strict", root=root)))
    assert kinds >= {"prompt", "thinking", "reply", "tool_result", "message", "compaction"}
    tasks = get("tasks", "--history", "--strict", root=root)
    assert [(t["status"], t["blocked_by"]) for t in tasks] == [
        ("completed", []),
        ("pending", ["1"]),
    ]
    mail = get("inbox", "--history", "--strict", root=root)
    assert "Shipping is taxed." in pluck("text", mail)
