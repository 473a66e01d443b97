"""Everything that a person typed is a prompt, and nothing else is."""

import json

import pytest
from support.build import assistant, call, chain, letter, record, result, sid, user
from support.drive import FIXTURES, get, pluck, run, screen

DIALOGS, HOOKS = FIXTURES / "dialogs", FIXTURES / "mcp-and-hooks"
REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)
PREAMBLE = "Another Claude session sent a message:\n"
CLOSING = "\n\nThis came from another Claude session, and not from your user."
WRAPPED = '<agent-message from="counter">\n412 seeds\n</agent-message>'


def truth(capture):
    return json.loads((FIXTURES / f"{capture}.truth.json").read_bytes())


def said(home, *records, kinds=()):
    home.session(1, *chain(*records))
    events = get("cat", sid(1), *(f"--kind={kind}" for kind in kinds), root=home)
    return [(event["kind"], event["subtype"], event["text"]) for event in events]


def with_text(result_record, *texts):
    result_record["message"]["content"] += [{"type": "text", "text": text} for text in texts]
    return result_record


def attachment(**fields):
    return record("attachment", attachment=fields)


def typed_in_dialogs():
    for what, words in truth("dialogs")["person"]:
        if what == "answers":
            yield from (("answer", answer) for answer in words.values())
        elif what.endswith("with feedback"):
            yield "feedback", words
        elif what == "prompt":
            yield None, words


def test_the_prompts_of_a_capture_are_all_that_the_person_typed():
    pasted = "\n".join(f"log line {n} of the pasted text" for n in range(120))
    expected = [
        (subtype, text.replace("<120 pasted lines>", pasted).split())
        for subtype, text in typed_in_dialogs()
    ]
    events = get("cat", "--all", "--kind", "prompt", root=DIALOGS)
    assert [(event["subtype"], event["text"].split()) for event in events] == expected


@pytest.mark.parametrize("detail", ["conversation", "tools", "full"])
@pytest.mark.parametrize("form", ["markdown", "html"])
def test_every_export_has_the_remarks_and_the_questions(detail, form):
    text = run("export", "e71a243e", "--detail", detail, "--as", form, root=DIALOGS).stdout
    for subtype, words in typed_in_dialogs():
        assert not subtype or words.encode() in text
    assert b"Which carrier?" in text
    assert b"pasted_content" not in text


def test_remarks_are_found_and_shown_with_their_question():
    (found,) = get("grep", "--kind", "prompt", "pigeon", root=DIALOGS)
    assert found["input"] == {"question": "Which carrier?"}
    assert "Which carrier?" in screen("cat", "e71a243e", "--kind", "prompt", root=DIALOGS)


def test_a_refusal_is_no_error_of_the_session_and_a_plan_no_changed_file():
    shown = get("sessions", "show", "e71a243e", root=DIALOGS)
    assert (shown["errors"], shown["files_changed"]) == (0, [])
    assert (
        len(get("cat", "e71a243e", "--errors", root=DIALOGS)) == 3
    )  # the results stay as they are


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        (result(REFUSED + "sort it\n\nfirst", is_error=True), ["sort it\n\nfirst"]),
        (result([{"type": "text", "text": REFUSED + "sort it"}], is_error=True), ["sort it"]),
        (result("Refused.", is_error=True, userFeedback="sort it"), ["sort it"]),
        (result(REFUSED + "no\n\n<system-reminder>x</system-reminder>", is_error=True), ["no"]),
        (
            result("Permission for this tool use was denied. The user said:\nno", is_error=True),
            ["no"],
        ),
        (result("The user doesn't want to proceed with this tool use. STOP", is_error=True), []),
        (result(REFUSED + "a file that quotes a refusal"), []),
        (result(REFUSED + "The user wants to clarify these questions.\n", is_error=True), []),
        (result("make: the user said:\nnothing", is_error=True), []),
        (result('The user answered: "A?"="x, "y"", "B?"="z". Read them.'), ['x, "y"', "z"]),
        (result('The user answered: "A?"="x".', toolUseResult={"stdout": "a log"}), []),
        (with_text(result("ok"), "and list it"), ["and list it"]),
        (with_text(result("ok"), "<system-reminder>x</system-reminder>", "go"), ["go"]),
        (with_text(result("ok"), "Tool loaded."), []),
        (with_text(result("ok"), "[Request interrupted by user for tool use]"), []),
        (with_text(result("ok", isMeta=True), "injected"), []),
        (result("ok", toolUseResult={"answers": {"A?": ["x", "y"], "B?": ""}}), ["x\ny"]),
        (
            result(
                "ok", toolUseResult={"answers": {"A?": "x"}, "annotations": {"A?": {"notes": "n"}}}
            ),
            ["x\nn"],
        ),
    ],
)
def test_what_is_a_remark(home, stored, words):
    found = said(home, call("Bash", {"command": "ls"}), stored, kinds=["prompt"])
    assert [text for _, _, text in found] == words
    (session,) = get("sessions", root=home)
    assert (session["messages"], session["title_source"]) == (len(words), "id")


def test_a_remark_beside_parallel_calls_is_no_rewind(home):
    first, second = call("Bash", {"command": "a"}, id="a"), call("Bash", {"command": "b"}, id="b")
    approved = with_text(result("ok", id="a", parentUuid=first["uuid"]), "and quickly")
    other = result("ok", id="b", parentUuid=second["uuid"])
    home.session(1, *chain(user("go"), first, second, approved, other, assistant("done")))
    assert b"and quickly" in run("export", sid(1), root=home).stdout
    assert pluck("kind", get("sessions", "tree", sid(1), root=home)) == ["session", "prompt"]


def test_words_to_a_subagents_dialog_are_a_persons_too(home):
    home.session(1, user("go"))
    home.agent(1, "a1", user("brief"), call("Bash", {}), with_text(result("ok"), "careful"))
    events = get("cat", sid(1), "--subagents", "--kind", "prompt", root=home)
    assert [(e["agent_id"], e["text"]) for e in events] == [(None, "go"), ("a1", "careful")]


def test_the_hooks_of_a_capture_each_speak_once():
    known, events = truth("mcp-and-hooks"), get("cat", "--all", root=HOOKS)
    assert [e["text"] for e in events if e["kind"] == "prompt"] == known["typed"]
    for words in (known["stop_blocked_once"], "HOOK post tells the user", "HOOK post adds context"):
        assert [e["kind"] for e in events if words in e["text"]] == ["hook"]
    assert [e["is_error"] for e in events if "HOOK prompt is not allowed" in e["text"]] == [True]
    (changed,) = (e for e in events if e["subtype"] == "hook_updated_input")
    assert changed["input"] == {"command": "echo changed by hook"}
    assert b"echo changed by hook" in run("export", "6db9e121", root=HOOKS).stdout


FEEDBACK = user("Stop hook feedback:\n[check.sh]: dry", isMeta=True)
BLOCKING = attachment(
    type="hook_blocking_error", hookEvent="Stop", blockingError={"blockingError": "[check.sh]: dry"}
)
SUMMARY = record("system", subtype="stop_hook_summary", hookErrors=["[check.sh]: dry"])


@pytest.mark.parametrize(
    "stored",
    [
        [FEEDBACK, BLOCKING, SUMMARY],
        [FEEDBACK, SUMMARY],
        [BLOCKING, SUMMARY],
        [FEEDBACK],
        [SUMMARY],
    ],
)
def test_a_stop_hook_that_blocks_is_one_error_each_time(home, stored):
    again = [{**each, "uuid": sid(100 + n)} for n, each in enumerate(stored)]
    path = home.session(1, user("go"), assistant("done"), *stored, assistant("now"), *again)
    assert pluck("kind", get("cat", path, "--errors")) == ["hook", "hook"]
    assert len(get("cat", "-", "--errors", input=path.read_bytes())) == 2
    assert len(get("grep", "check.sh", root=home)) == 2
    assert pluck("text", get("tail", path, "-n2"))[0] == "now"
    assert get("sessions", "show", path)["errors"] == 2


@pytest.mark.parametrize(
    ("stored", "kind"),
    [
        (user("Operation stopped by hook: the tap is in use"), "hook"),
        (user("SubagentStop hook feedback:\nmore", isMeta=True), "hook"),
        (user("anything", isMeta=True, hookText=True), "hook"),
        (
            user(
                "<system-reminder>\nPostToolUse:Edit hook additional context: x</system-reminder>"
            ),
            "hook",
        ),
        (
            attachment(
                type="queued_command", commandMode="prompt", prompt="Stop hook feedback:\nx"
            ),
            "hook",
        ),
        (user("Unknown skill: prune"), "command_output"),
        (user("Stop hook feedback:\nwhy do I get this?", promptSource="typed"), "prompt"),
        (user("Stop hook says nothing. Why?"), "prompt"),
        (user("<channel><title>A feed</title></channel>"), "prompt"),
    ],
)
def test_who_speaks_in_the_users_place(home, stored, kind):
    assert [found[0] for found in said(home, stored)] == [kind]


PEER = {"kind": "peer", "from": "counter"}


@pytest.mark.parametrize(
    "stored",
    [
        [user(PREAMBLE + WRAPPED + CLOSING, origin=PEER, isMeta=True)],
        [user(PREAMBLE + WRAPPED + CLOSING)],
        [user(WRAPPED, isMeta=True)],
        [user(PREAMBLE + "412 seeds" + CLOSING, origin=PEER)],
        [user("Anything: 412 seeds", origin={**PEER, "body": "412 seeds"})],
        [user('<channel source="counter">\n412 seeds\n</channel>', origin={"kind": "channel"})],
        [attachment(type="queued_command", prompt=WRAPPED, origin=PEER, isMeta=True)],
        [
            {"type": "queue-operation", "operation": "enqueue", "content": WRAPPED},
            {"type": "queue-operation", "operation": "remove"},
            attachment(type="queued_command", prompt=WRAPPED, origin=PEER, isMeta=True),
        ],
    ],
)
def test_mail_is_one_message_with_its_sender_and_its_own_words(home, stored):
    home.session(1, *stored)
    events = get("cat", sid(1), root=home)
    assert [(e["kind"], e["from"], e["text"]) for e in events] == [
        ("message", "counter", "412 seeds")
    ]


def command(name, arguments=""):
    return user(f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>")


PLAN = "Implement the following plan:\n\n```sh\n# no heading\n```\n# Cold frame\n\nCut boards."


@pytest.mark.parametrize(
    ("stored", "source", "title"),
    [
        ([user(PLAN, planContent="x"), user("commit this")], "plan", "Cold frame"),
        ([command("/clear"), user(PLAN)], "plan", "Cold frame"),
        ([user("Dig"), user(PLAN, planContent="x")], "prompt", "Dig"),
        ([command("/clear"), command("/model"), command("/prune", "fig")], "command", "/prune fig"),
        ([command("/prune"), command("/model"), command("/sow")], "command", "/sow"),
        ([command("/prune", "fig"), call("Bash", {}), user("Y")], "command", "/prune fig"),
        ([command("/new-setting"), user("Dig")], "prompt", "Dig"),
        ([command("/model"), assistant("Hm"), user("Dig")], "prompt", "Dig"),
        ([user("<bash-input>ls</bash-input>"), assistant("Hm"), user("Dig")], "prompt", "Dig"),
        ([user(PREAMBLE + WRAPPED), assistant("Hm"), user("Y")], "message", "412 seeds"),
        ([user('<channel source="chat">\nDig\n</channel>', isMeta=True)], "message", "Dig"),
        ([letter("lead", '{"type":"task_assignment","subject":"Dig"}')], "message", "Dig"),
        ([letter("mate", '{"type":"idle_notification"}'), user("Dig")], "prompt", "Dig"),
        (
            [command("/clear"), command("/model", "opus"), command("/exit")],
            "command",
            "/model opus",
        ),
        ([command("/clear")], "command", "/clear"),
        (
            [user('Why?<pasted_content id="a">\nE12\n</pasted_content id="a">', origin={})],
            "prompt",
            "Why? E12",
        ),
    ],
)
def test_a_title_says_what_the_session_was_about(home, stored, source, title):
    home.session(1, *chain(*stored, assistant("ok")))
    (session,) = get("sessions", root=home)
    assert (session["title_source"], session["title"]) == (source, title)
    assert run("export", sid(1), root=home).stdout.decode().startswith(f"# {title}\n")


PAGE = {"type": "document", "title": "Frost", "source": {"type": "text", "data": "Mid May"}}


@pytest.mark.parametrize(
    ("content", "text", "is_error"),
    [
        ([{"type": "web_search_result", "title": "T", "url": "u", "page_age": "1"}], "T\nu", False),
        ({"type": "web_fetch_result", "url": "u", "content": PAGE}, "u\nFrost\nMid May", False),
        ({"type": "web_search_tool_result_error", "error_code": "too_many"}, "too_many", True),
        ({"type": "code_execution_result", "stdout": "4", "return_code": 0}, "4", False),
        ({"type": "bash_code_execution_result", "stderr": "no", "return_code": 2}, "no", True),
        ([{"type": "resource", "resource": {"uri": "s://m", "text": "mug"}}], "s://m\nmug", False),
        ([{"type": "search_result", "source": "s", "content": [PAGE]}], "s\nFrost\nMid May", False),
        ([{"type": "document", "source": {"type": "base64", "data": "JVBERi0"}}], "", False),
    ],
)
def test_a_server_tools_result_has_its_text_and_its_error(home, content, text, is_error):
    use = {"type": "server_tool_use", "id": "s1", "name": "web", "input": {}}
    found = {"type": "web_tool_result", "tool_use_id": "s1", "content": content}
    home.session(1, assistant([use, found]))
    event = get("cat", sid(1), root=home)[-1]
    assert (event["tool"], event["text"], event["is_error"]) == ("web", text, is_error)


def test_an_attached_document_is_found_and_gives_no_title(home):
    home.session(1, user([PAGE, {"type": "text", "text": "When?"}]))
    assert pluck("subtype", get("grep", "Mid May", root=home)) == ["document"]
    assert pluck("title", get("sessions", root=home)) == ["When?"]
    assert b"Mid May" in run("export", sid(1), root=home).stdout


@pytest.mark.parametrize(
    ("cwd", "spellings", "path"),
    [
        ("/w/shop", ["cart.py", "./lib/../cart.py", "/w/shop/cart.py"], "/w/shop/cart.py"),
        ("C:\\shop", ["cart.py", "c:/shop/Cart.py"], "C:\\shop\\cart.py"),
    ],
)
def test_a_changed_file_is_named_once(home, cwd, spellings, path):
    calls = (call("Write", {"file_path": each}, id=each, cwd=cwd) for each in spellings)
    home.session(1, *calls, *(result("ok", each) for each in spellings))
    assert get("sessions", "show", sid(1), root=home)["files_changed"] == [path]


def test_untagged_text_from_a_finished_task_is_a_notification(home):
    home.session(1, user("The build has finished.", origin={"kind": "task-notification"}))
    assert pluck("kind", get("cat", sid(1))) == ["notification"]
