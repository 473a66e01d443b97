"""How `watch` and `tail -f --team` tell a person what a team does."""

import io
import json
from uuid import uuid4

import pytest
from support.build import append, assistant, call, letter, mail, now, register, result, sid, user
from support.drive import screen

import claudefs
from claudefs.base.screen_text import width
from claudefs.base.times import epoch_now, from_epoch
from claudefs.cli.output.changes import Changes
from claudefs.cli.output.console import Console
from claudefs.live.labels import Labels
from claudefs.live.wakeups import Wakeups
from claudefs.live.watch.changes import Watcher
from claudefs.model.live import RESOURCES

WITHOUT_SESSIONS = [name for name in RESOURCES if name != "session"]


@pytest.fixture
def crew(home):
    """The transcripts of a lead and of its teammate bo."""
    home.team("crew", "bo")
    sidecar = {"name": "bo", "teamName": "crew"}
    home.write(f"projects/-w-shop/{sid(1)}/subagents/agent-a1.meta.json", sidecar)
    return home.session(1, user("go")), home.agent(1, "a1", assistant("here"))


def watching(home, resources=WITHOUT_SESSIONS):
    """A function that gives the lines drawn since its last call, without their times."""
    root = claudefs.Root(home)
    console = Console(io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), {"COLUMNS": "80"})
    view = Changes(console, root, Labels(root), resources)
    watcher = Watcher(root, resources, 0, Wakeups(root, poll=True))
    watcher.start(initial=False)

    def look():
        changes = [*watcher._look(None, True), *watcher._look(None, True)]
        lines = [line for change in changes for line in view.draw(change)]
        assert all(width(line) <= 80 for line in lines)
        return [" ".join(line[9:].split()) for line in lines]

    return look


def used(tool, inputs, said, is_error=False):
    name = f"toolu_{uuid4().hex}"
    return call(tool, inputs, name, timestamp=now()), result(said, name, is_error, timestamp=now())


def update(number, **fields):
    return used("TaskUpdate", {"taskId": str(number), **fields}, f"Updated task #{number} status")


def assignment(number):
    return {"type": "task_assignment", "taskId": str(number), "subject": "Task", "timestamp": now()}


def idle(**fields):
    return {"type": "idle_notification", "timestamp": now(), **fields}


def test_a_lists_life_has_one_line_for_each_step(home, crew):
    lead, bo = crew
    look = watching(home)
    for number in (1, 2):
        append(lead, *used("TaskCreate", {"subject": "x"}, f"Task #{number} created successfully"))
    assert look() == []
    paths = [home.task("crew", number) for number in (1, 2)]
    assert look() == ["team-lead │ added #1 Task 1", "team-lead │ added #2 Task 2"]
    home.task("crew", 1, blocks=["2"])
    home.task("crew", 2, blockedBy=["1"])
    assert look() == ["crew │ changed #2 Task 2 (after #1)"]
    append(bo, *update(1, status="in_progress", owner="bo"))
    home.inbox("crew", "bo", mail("bo", assignment(1)))
    home.task("crew", 1, status="in_progress", owner="bo")
    assert look() == ["bo │ started #1 Task 1 (0/2 done)"]
    home.task("crew", 1, status="completed", owner="bo")
    assert look() == ["bo │ finished #1 Task 1 (1/2 done)", "crew │ ready #2 Task 2"]
    home.task("crew", 2, status="completed", blockedBy=["1"], subject="long " * 30)
    assert look()[0].endswith("… (2/2 done)")
    paths[0].unlink()
    assert look() == ["crew │ all 2 tasks done"]
    paths[1].unlink()
    assert look() == []


def test_an_assignment_is_told_by_its_task_unless_there_is_none(home, crew):
    home.task("crew", 1)
    look = watching(home)
    home.task("crew", 1, owner="bo")
    home.inbox("crew", "bo", mail("ci", assignment(1)), mail("ci", assignment(7)))
    assert look() == ["ci │ → bo: assigns task #7: Task", "ci │ assigned #1 Task 1 (for bo)"]


def test_a_task_that_is_deleted_or_not_found_is_news(home, crew):
    path = home.task("crew", 1)
    look = watching(home)
    path.unlink()
    append(crew[1], *used("TaskUpdate", {"taskId": "1"}, "Task not found"))
    assert look() == ["crew │ deleted #1 Task 1", "bo │ └ TaskUpdate: Task not found"]


@pytest.mark.parametrize("resources", [WITHOUT_SESSIONS, ["event"], ["message"]])
def test_a_message_gets_one_line_however_it_is_rewritten(home, crew, resources):
    lead, bo = crew
    look, text = watching(home, resources), "a  <teammate-message> & b"
    append(bo, *used("SendMessage", {"to": "team-lead", "message": text}, '{"success":true}'))
    home.inbox("crew", "team-lead", mail("bo", text, timestamp=now()))
    assert look() == ["bo │ → team-lead: a <teammate-message> & b"]
    home.inbox("crew", "team-lead")
    append(lead, letter("bo", "a <\\teammate-message> &amp; b", timestamp=now()))
    assert look() == []


def test_each_of_thousands_of_messages_gets_one_line(home, crew):
    look, texts = watching(home), [f"note {number}" for number in range(6000)]
    home.inbox("crew", "bo", *(mail("ci", text) for text in texts))
    assert len(look()) == len(texts)
    append(crew[1], user("\n".join(letter("ci", text)["message"]["content"] for text in texts)))
    assert look() == []


@pytest.mark.parametrize("is_notice_first", [True, False])
@pytest.mark.parametrize("has_failed", [True, False])
def test_an_idle_notice_does_not_repeat_how_the_turn_ended(home, crew, is_notice_first, has_failed):
    look = watching(home)
    notice = idle(idleReason="failed", failureReason="No") if has_failed else idle(result="No")
    steps = [
        lambda: append(crew[1], assistant("No", isApiErrorMessage=has_failed)),
        lambda: home.inbox("crew", "team-lead", mail("bo", notice)),
    ]
    lines = []
    for step in reversed(steps) if is_notice_first else steps:
        step()
        lines += look()
    assert lines == ["bo │ failed: No" if has_failed else "bo │ No"]


def test_an_idle_notice_is_news_where_replies_are_not_shown(home, crew):
    look = watching(home, ["message"])
    home.inbox("crew", "team-lead", mail("bo", idle(result="Built")))
    assert look() == ["bo │ → team-lead: is idle: Built"]


def test_what_is_cut_is_not_the_news(home, crew):
    look = watching(home)
    edit = {
        "file_path": "/w/shop/" + "deep/" * 20 + "a.py",
        "old_string": "a",
        "new_string": "b\nc",
    }
    append(
        crew[1],
        *used("Edit", edit, "ok"),
        *used("Bash", {"command": "pytest"}, "Exit code 1\n...\n=== 1 failed ===\n\n", True),
        *used("Bash", {"command": "true"}, ""),
        *used("mcp__db__ask", {}, "<tool_use_error>No such table\nSELECT 1</tool_use_error>", True),
        *used("Agent", {}, "Async agent launched successfully. (This tool result is internal)"),
    )
    edited, *rest = look()
    assert edited.endswith("deep/a.py +2 −1") and "internal" not in rest[-1]
    assert [line.removeprefix("bo │ ") for line in rest[:-2]] == [
        "▸ Bash pytest", "✗ Bash: 1 failed", "▸ Bash true", "▸ ask", "✗ ask: No such table"
    ]  # fmt: skip


def test_the_teammate_that_waits_is_named_until_it_goes_on(home, crew, client):
    look = watching(home, ["process"])
    append(crew[1], call("Bash", {"command": "rm x"}))
    register(home, client.pid, status="waiting", waitingFor="permission prompt", startedAt=None)
    assert look() == ["bo │ waits: permission: Bash rm x"]
    register(home, client.pid, status="busy", startedAt=None)
    assert look() == ["bo │ goes on"]


def test_a_panes_request_for_permission_is_the_line_of_its_wait(home, crew, client):
    look = watching(home, ["process", "message"])
    asked = {"type": "permission_request", "tool_name": "Bash", "input": {"command": "rm x"}}
    home.inbox("crew", "team-lead", mail("bo", asked))
    assert look() == ["bo │ waits: permission: Bash rm x"]
    append(crew[1], call("Bash", {"command": "rm x"}))
    register(home, client.pid, status="waiting", waitingFor="permission prompt", startedAt=None)
    assert look() == []


def test_a_session_keeps_its_name_when_it_comes_to_lead_a_team(home, monkeypatch):
    monkeypatch.setattr("claudefs.live.labels._FRESH_SECONDS", 0)
    lead, look = home.session(1, user("go")), watching(home)
    append(lead, assistant("alone"))
    assert look() == ["shop:0000 │ alone"]
    home.team("crew", "bo")
    home.inbox("crew", "team-lead", mail("bo", "hello"))
    assert look() == ["crew │ team created: team-lead, bo", "bo │ → shop:0000: hello"]
    home.team("crew", "qa")
    assert look() == ["bo │ left", "qa │ joined"]


def test_a_checklist_is_told_without_its_calls(home, crew):
    look = watching(home)
    for first, lines in (
        ("pending", ["bo │ to do: a", "bo │ to do: b"]),
        ("completed", ["bo │ finished a (1/2 done)"]),
    ):
        todos = [{"content": "a", "status": first}, {"content": "b", "status": "pending"}]
        append(crew[1], *used("TodoWrite", {"todos": todos}, "ok"))
        assert look() == lines


def test_tail_tells_of_a_teams_tasks_and_mail_once(home, crew, monkeypatch):
    def leave(_):
        raise BrokenPipeError

    lead, bo = crew
    home.task("crew", 1, subject="Rotate hunter2")
    append(bo, *update(1, status="in_progress", owner="bo"))
    append(bo, *used("SendMessage", {"to": "team-lead", "message": "On it"}, '{"success":true}'))
    append(bo, assistant("Sent", timestamp=now()), letter("bo", assignment(1), timestamp=now()))
    for text in ("On it", json.dumps(idle(result="Sent"))):
        append(lead, letter("bo", text, timestamp=from_epoch(epoch_now() + 1)))
    monkeypatch.setattr(Console, "idle", leave)
    words = "tail", "-f", "--team", "crew", "--poll", "-n", 20, "--redact-pattern", "hunter2"
    assert [line[6:] for line in screen(*words).splitlines() if "│" in line][2:] == [
        "bo        │ started #1 Rotate [redacted]",
        "bo        │ → team-lead: On it",
        "bo        │ Sent",
    ]
    assert "TaskUpdate" in screen(*words, "--full")
