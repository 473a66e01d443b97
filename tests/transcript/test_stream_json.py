"""The output of `claude -p --output-format stream-json --verbose`, piped or saved."""

import json

import pytest
from support.build import lines, sid
from support.drive import FIXTURES, get, pluck, run, screen

STREAM = FIXTURES / "inputs" / "stream-json.jsonl"
PARTIAL = FIXTURES / "inputs" / "stream-json-partial.jsonl"
TRUTH = json.loads((FIXTURES / "stream.truth.json").read_bytes())["stream-json.jsonl"]


@pytest.fixture(params=["piped", "saved"])
def source(request):
    """The SESSION argument, and the keywords that go with it."""
    return ("-", {"input": STREAM.read_bytes()}) if request.param == "piped" else (STREAM, {})


@pytest.mark.parametrize("stream", [STREAM, PARTIAL])
def test_a_stream_tells_what_its_transcript_does(stream):
    def work(session, **options):
        kinds = ("--kind", "reply,thinking,tool_call,tool_result", "--subagents")
        events = get("cat", session, *kinds, **options)
        keys = ("uuid", "kind", "session_id", "agent_id", "project", "tool", "is_error")
        return sorted([str(event[key]) for key in keys] for event in events)

    session_id = json.loads(stream.read_bytes().splitlines()[0])["session_id"]
    assert work(stream) == work(session_id, root=FIXTURES / "stream")
    assert len(work(stream)) == 19


def test_the_details_have_the_real_id_and_the_totals(source):
    shown = get("sessions", "show", source[0], **source[1])
    assert shown["id"] == TRUTH["session"]
    assert f"--resume {TRUTH['session']}" in shown["resume"]
    for key in ("responses", "output_tokens", "cost_usd"):
        assert shown[key] == pytest.approx(TRUTH[key])
    assert (shown["subagents"], shown["version"]) == (1, "2.1.358")
    assert shown["files_changed"] == ["/home/dev/shop/cart.py"]


def test_following_ends_with_the_stream_and_shows_the_result():
    printed = run("tail", "-f", "-", "--ndjson", input=STREAM.read_bytes()).stdout
    events = list(map(json.loads, printed.splitlines()))
    assert len(events) == len(get("cat", STREAM))
    assert set(pluck("session_id", events)) == {TRUTH["session"]}
    assert (events[-1]["subtype"], events[-1]["text"]) == ("result", "Done.")
    assert TRUTH["subagent_reply"] not in [e["text"] for e in events if e["kind"] == "reply"]
    assert "result" in screen("tail", "-n1", STREAM)


def test_grep_and_export_tell_the_subagent_apart(source):
    (found,) = get("grep", TRUTH["subagent_reply"], source[0], "--kind", "reply", **source[1])
    assert (found["session_id"], found["agent_id"]) == (TRUTH["session"], "a445df7e411307377")
    text = run("export", source[0], **source[1]).stdout.decode()
    assert text.index("**Subagent:** Look") < text.index(f"> {TRUTH['subagent_reply']}")
    assert text.endswith("**Result**\n\n> Done.\n")


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ({"subtype": "error_max_turns"}, "error_max_turns"),
        ({"subtype": "error_during_execution", "errors": ["no disk"]}, "no disk"),
        ({"subtype": "success", "is_error": True, "result": "Not logged in"}, "Not logged in"),
    ],
)
def test_a_run_that_failed_ends_with_an_error(ending, text):
    stream = lines({"type": "result", "session_id": sid(1), **ending})
    assert pluck("text", get("cat", "-", "--errors", input=stream)) == [text]
