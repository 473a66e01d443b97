"""Tests of what turns a run of the client into fixtures: scrubbing, normalising and comparing."""

import json
import re
import uuid
from datetime import datetime

import pytest
from support.drive import FIXTURES, get, pluck
from support.posix_only import need_posix

need_posix("the client's sandbox")

from tools.client.capture import baseline, check_replaceable
from tools.client.recording.files import compact, json_values, kind_of, read_files, write_files
from tools.client.recording.normalise import normalise
from tools.client.recording.scrub import REMOVED, scrub
from tools.client.recording.shapes import differences, shapes_of
from tools.client.sandbox import SetupError

SCRIPTED = sorted(FIXTURES.glob("scripted/*"))
TRANSCRIPT = "projects/shop/session.jsonl"
PROSE = "Always consider every one of these rules before you answer."  # the client's text
PROMPT = "Why is the total of the cart off by one cent?"  # the scenario's text


def transcript(*records, path=TRANSCRIPT):
    """Return a set of files that holds one transcript with these records."""
    return {path: "".join(compact(record) + "\n" for record in records)}


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def scrubbed(record):
    """Scrub one record, as if the scenario had written only PROMPT."""
    return json.loads(scrub(transcript(record), [{"text": PROMPT}])[TRANSCRIPT])


def epoch_milliseconds(timestamp):
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000)


def recording(home, year):
    """Return the files of a small recording, whose ids are new each time."""
    session, first, second = (str(uuid.uuid4()) for _ in range(3))
    folder = re.sub(r"\W", "-", f"{home}/shop")
    agent = f"a{uuid.uuid4().hex[:16]}"
    slug = f"quiet-{year}-heron"
    time, later = f"{year}-03-04T05:06:07.008Z", f"{year}-03-04T05:06:59.008Z"
    millis = epoch_milliseconds(time)
    common = {"sessionId": session, "cwd": f"{home}/shop", "slug": slug}
    mail = compact({"timestamp": time, "agent": agent})
    return {
        **transcript(
            user("one", uuid=first, timestamp=time, **common),
            user(mail, uuid=second, parentUuid=first, timestamp=later, **common),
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
    one, other = recording("/var/a.b/home", 2027), recording("/srv/home", 2031)
    assert normalise(one, "/var/a.b/home") == normalise(other, "/srv/home")


def test_replacements_are_valid_and_keep_their_links_and_order():
    files = normalise(recording("/srv/home", 2031), "/srv/home")
    [path] = [path for path in files if path.endswith(".jsonl")]
    first, second = json_values(path, files[path])
    session, mail = first["sessionId"], json.loads(second["message"]["content"])
    assert uuid.UUID(session).version == 4
    assert path == f"projects/-home-dev-shop/{session}.jsonl"
    assert first["cwd"] == "/home/dev/shop"
    assert second["parentUuid"] == first["uuid"] != second["uuid"]
    assert f"{path.removesuffix('.jsonl')}/subagents/agent-{mail['agent']}.meta.json" in files
    assert f"plans/{first['slug']}.md" in files

    [process] = [json.loads(text) for path, text in files.items() if path.startswith("sessions/")]
    assert f"sessions/{process['pid']}.json" in files
    team = json.loads(files[f"teams/session-{session[:8]}/config.json"])
    first_time, second_time = (epoch_milliseconds(each["timestamp"]) for each in (first, second))
    assert team["createdAt"] < process["startedAt"] == first_time < second_time
    assert mail["timestamp"] == first["timestamp"]


def test_numbers_that_are_not_times_or_ids_stay():
    files = transcript({"cost": 0.1234567890123456, "rate": 0.1798176189864, "tokens": 15000000})
    assert normalise(files, "/srv/home") == files


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (PROMPT, PROMPT),
        (PROSE, REMOVED),
        (f"{PROSE}\n\n{PROSE}\n{PROMPT}", f"{REMOVED}\n{PROMPT}"),
        (f"Task #1 created successfully: {PROMPT}", f"Task #1 created successfully: {PROMPT}"),
        (f"{PROMPT} {PROSE}", REMOVED),
        ("<system-reminder>Be brief.</system-reminder>",
         f"<system-reminder>{REMOVED}</system-reminder>"),
        (f'<teammate-message teammate_id="a">\n{PROMPT}\n</teammate-message>\n{PROSE}',
         f'<teammate-message teammate_id="a">\n{PROMPT}\n</teammate-message>\n{REMOVED}'),
        (compact({"type": "idle", "note": PROSE}), compact({"type": "idle", "note": REMOVED})),
        (f"This session is being continued from a previous conversation. {PROSE}",
         f"This session is being continued from a previous conversation {REMOVED}"),
    ],
)  # fmt: skip
def test_a_conversation_keeps_the_scenarios_text_and_its_markup(text, kept):
    assert scrubbed(user(text)) == user(kept)


def test_an_unknown_record_keeps_its_shape_and_none_of_its_prose():
    record = {"type": "invented", "content": ["Be brief.", {"id": "a-1", "n": 2, "text": PROSE}]}
    assert scrubbed(record)["content"] == [REMOVED, {"id": "a-1", "n": 2, "text": REMOVED}]


def test_tool_schemas_and_machine_identifiers_are_removed():
    tool = {"name": "Bash", "description": PROSE, "input_schema": {"type": "object"}}
    record = {"type": "api-request-shape", "tools": [tool], "pidDomain": "box", "blob": "x" * 999}
    assert scrubbed(record) == {
        "type": "api-request-shape",
        "tools": [{"name": "Bash", "description": REMOVED, "input_schema": {}}],
        "pidDomain": REMOVED,
        "blob": REMOVED,
    }


def test_files_that_are_not_json_are_scrubbed_too():
    files = {"plans/a.md": f"{PROMPT}\n", "plans/b.md": PROSE, "tasks/a/.lock": ""}
    assert scrub(files, [PROMPT]) == {**files, "plans/b.md": REMOVED}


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
    assert baseline(tmp_path, version) == (tmp_path / expected if expected else None)


@pytest.mark.parametrize("root", SCRIPTED, ids=lambda root: root.name)
def test_a_capture_holds_the_scenario_and_only_known_files(root):
    paths = [path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()]
    assert [path for path in paths if not kind_of(path)] == []
    assert "cart review" in pluck("title", get("sessions", "--strict", root=root))
    kinds = set(pluck("kind", get("cat", "--all", "--strict", root=root)))
    assert kinds >= {"prompt", "thinking", "reply", "tool_result", "message", "compaction"}
    tasks = get("tasks", "--history", "--strict", root=root)
    assert [(task["status"], task["blocked_by"]) for task in tasks] == [
        ("completed", []),
        ("pending", ["1"]),
    ]
    mail = get("inbox", "--history", "--strict", root=root)
    assert "Shipping is taxed." in pluck("text", mail)
