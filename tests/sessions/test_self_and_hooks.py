"""Naming a session from inside Claude Code: `self`, and a hook's or a statusline's JSON."""

import json

import pytest
from support.build import append, assistant, lines, result, sid, user
from support.drive import FIXTURES, get, pluck, run

SESSION = "2ea54afe-5b9e-4de1-8a59-97bc4c32a749"
FOLDER = "projects/-home-dev-shop"


@pytest.fixture
def given(home):
    """A captured input, with its paths in the test's root."""

    def given(name):
        text = (FIXTURES / f"inputs/{name}.json").read_text(encoding="utf-8")
        return text.replace("/home/dev/.claude", home.path.as_posix())

    return given


@pytest.fixture
def lead(home):
    return home.write(f"{FOLDER}/{SESSION}.jsonl", lines(user("go"), assistant("Main reply one.")))


@pytest.fixture
def pauses(monkeypatch):
    """What to do at each pause of the wait at a Stop, which ends when nothing is left."""
    steps = []

    def pause(_):
        if not steps:
            return False
        steps.pop(0)()
        return True

    monkeypatch.setattr("claudefs.sessions.by_path.GracePeriod.pause", pause)
    return steps


def last_text(text):
    return get("tail", "-n1", "-", input=text)[0]["text"]


def test_self_is_the_session_in_the_environment(home, monkeypatch):
    home.session(1, user("mine"))
    home.session(2, user("newer, about self"))
    assert "CLAUDE_CODE_SESSION_ID" in run("cat", "self", status=2).err
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", sid(1))
    assert pluck("text", get("cat", "self")) == ["mine"]
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", sid(3))
    assert f"session {sid(3)} has no transcript yet" in run("cat", "self", status=2).err
    home.task(sid(3), 1)
    assert pluck("id", get("tasks", "self")) == ["1"]


@pytest.mark.parametrize("name", ["hook-Stop", "statusline"])
@pytest.mark.parametrize("indent", [None, 0, 2, "\t"])
@pytest.mark.parametrize("start", ["", "\n", "\ufeff"])
def test_a_dash_takes_the_clients_json_in_any_layout(given, lead, name, indent, start):
    text = json.dumps(json.loads(given(name)), indent=indent, sort_keys=True)
    assert last_text(start + text.replace("\n", "\r\n")) == "Main reply one."


@pytest.mark.parametrize(
    ("name", "agent"),
    [
        ("hook-SubagentStop-subagent", "a3c618285429b9c3b"),
        ("hook-PostToolUse-teammate", "aresearcher-bb6c045e592e40cd"),
    ],
)
def test_inside_a_subagent_it_is_the_subagents_transcript(home, given, lead, name, agent):
    reply = assistant("Subagent reply.", isSidechain=True)
    home.write(f"{FOLDER}/{SESSION}/subagents/agent-{agent}.jsonl", lines(reply))
    assert last_text(given(name)) == "Subagent reply."


def test_a_path_that_is_not_there_gives_way_to_the_id(given, lead):
    assert last_text(given("hook-Stop").replace("-home-dev-shop", "-moved")) == "Main reply one."


def test_a_transcript_that_is_not_written_is_a_clear_error(home, given, pauses):
    done = run("sessions", "show", "-", input=given("statusline-at-start"), status=2)
    assert f"session {SESSION} has no transcript yet" in done.err
    home.write(f"{FOLDER}/{SESSION}.jsonl", lines(user("go")))
    done = run("cat", "-", input=given("hook-SubagentStop-internal"), status=2)
    assert "subagent a66ef2c029f4e8b75 has no transcript yet" in done.err


@pytest.mark.parametrize("value", [None, 7, [], "", "\0"])
def test_json_that_names_nothing_is_a_clear_error(home, value):
    keys = ("session_id", "transcript_path", "agent_id", "agent_transcript_path")
    run("cat", "-", input=json.dumps(dict.fromkeys(keys, value)), status=2)


@pytest.mark.parametrize("latest", [user("again"), result("ran"), assistant("Let me see.")])
def test_at_a_stop_the_reply_is_awaited_though_an_earlier_one_says_the_same(
    given, lead, pauses, latest
):
    append(lead, latest)
    reply = assistant("Main reply one.")
    written = lines(reply)
    pauses.append(lambda: append(lead, written[:50]))
    pauses.append(lambda: append(lead, written[50:]))
    pauses.append(lambda: pytest.fail("it waited for a reply that was there"))
    assert pluck("uuid", get("tail", "-n1", "-", input=given("hook-Stop"))) == [reply["uuid"]]


def told(given, reply):
    return json.dumps({**json.loads(given("hook-Stop")), "last_assistant_message": reply})


@pytest.mark.parametrize("written", [[], [user("again")], [user("again"), assistant("Looking.")]])
@pytest.mark.parametrize("reply", ["Second.", "Unlike my\nMain reply one."])
def test_a_reply_that_does_not_reach_the_disk_is_taken_from_the_hook(
    given, lead, pauses, written, reply
):
    append(lead, *written)
    (event,) = get("tail", "-", "-n1", "-k", "reply", input=told(given, reply))
    assert (event["text"], event["session_id"], event["project"]) == (reply, SESSION, "/w/shop")
    replies = pluck("text", get("cat", "-", "-k", "reply", input=told(given, reply)))
    assert (replies[0], replies[-1], replies.count(reply)) == ("Main reply one.", reply, 1)
    assert reply not in pluck("text", get("cat", "-", "-k", "prompt", input=told(given, reply)))


def test_a_reply_that_is_written_in_blocks_or_before_the_next_prompt_comes_once(
    given, lead, pauses
):
    append(lead, assistant("And two."))
    hook = told(given, "Main reply one.\nAnd two.")
    assert pluck("text", get("cat", "-", input=hook)) == ["go", "Main reply one.", "And two."]
    append(lead, user("next"))
    assert pluck("text", get("cat", "-", input=told(given, "And two.")))[2:] == ["And two.", "next"]


@pytest.mark.parametrize("reply", [None, ""])
def test_a_stop_that_tells_no_reply_never_gives_the_previous_one(given, lead, pauses, reply):
    append(lead, user("again"))
    words, hook = ("tail", "-", "-n1", "-k", "reply"), told(given, reply)
    assert run(*words, input=hook, status=3).out == ""
    assert last_text(hook) == "again"
    pauses.append(lambda: append(lead, assistant("Second.")))
    assert pluck("text", get(*words, input=hook)) == ["Second."]


def test_a_transcript_that_mentions_a_path_is_still_a_transcript(lead):
    records = lines(b'{"type":"user","cut\n', user("piped", transcript_path=str(lead)))
    assert last_text(records) == "piped"
    assert last_text(lines(user("piped", transcript_path=str(lead)))) == "piped"
