"""Whatever was said is given once and without its frame, and no event is blank without cause."""

import json

import pytest
from support.build import assistant, at, call, chain, lines, record, result, sid, user
from support.drive import get, pluck, run, screen

NOTICE = "[SYSTEM NOTIFICATION - NOT USER INPUT]\nIt is no message.\nNor is it consent.\n\n"
HAND_BACK = "[Subagent hand-back] A subagent wrote this. The report follows:\n"
FOLLOW_UP = (
    "The coordinator sent a message while you were working:\nalso the valves\n\n"
    "Address this before completing your current task."
)
FROM_USER = (
    "The user sent a new message while you were working:\nalso the valves\n\n"
    "IMPORTANT: After completing your current task, answer it."
)
CHAT = '<channel source="chat" user="pat">\nalso the valves\n</channel>'
AGENT = "a0123456789abcdef"
TRAILER = f"\nagentId: {AGENT} (to go on with it)\n<usage>tokens: 9\ntool_uses: 2</usage>"


def finished(summary, report=None):
    outcome = f"<result>{report}</result>" if report else ""
    return (
        f"<task-notification>\n<task-id>{AGENT}</task-id>\n<summary>{summary}</summary>\n"
        f"{outcome}</task-notification>"
    )


def meta(text, kind=None, **fields):
    return user(text, isMeta=True, **({"origin": {"kind": kind}} if kind else {}), **fields)


def queued(text, kind):
    attachment = {"type": "queued_command", "prompt": text, "isMeta": True}
    return record("attachment", attachment={**attachment, "origin": {"kind": kind}})


def events(home, *records, options=()):
    home.session(1, *chain(*records))
    return get("cat", sid(1), *options, root=home)


def text_of(*args, home):
    return run(*args, root=home).stdout.decode()


SAID = {
    "follow-up": ([meta(FOLLOW_UP, "coordinator")], "message", "follow_up"),
    "follow-up without origin": ([meta(FOLLOW_UP)], "message", "follow_up"),
    "queued follow-up": ([queued("also the valves", "coordinator")], "message", "follow_up"),
    "observer": ([meta("also the valves", "observer")], "message", "follow_up"),
    "typed to a busy agent": ([meta(FROM_USER, "human")], "prompt", None),
    "chat": ([meta(CHAT, "channel")], "message", "channel"),
    "chat in a turn": (
        [meta(f"A message arrived from chat while you were working:\n{CHAT}", "channel")],
        "message",
        "channel",
    ),
    "scheduled": ([meta("also the valves", turnOrigin="scheduled")], "prompt", "scheduled"),
    "scheduled, by an older client": (
        [record("system", subtype="scheduled_task_fire", content="Due"), meta("also the valves")],
        "prompt",
        "scheduled",
    ),
    "scheduled, with a banner": (
        [
            user(
                "[SCHEDULED TASK - AUTOMATED FIRING]\nIt was stored.\n\nalso the valves",
                origin={"kind": "task-notification", "subkind": "scheduled-trigger"},
            )
        ],
        "prompt",
        "scheduled",
    ),
    "report in a notification": (
        [meta(NOTICE + finished("", "also the valves"), "task-notification")],
        "notification",
        "report",
    ),
    "report in mail": (
        [meta(f'<agent-message from="a">\n{HAND_BACK}  also the valves\n</agent-message>', "peer")],
        "message",
        "peer",
    ),
    "hand-back": ([call("SubagentHandback", {"message": "also the valves"})], "reply", None),
    "reply in a chat": (
        [call("mcp__chat__reply", {"chat_id": "1", "text": "also the valves"})],
        "reply",
        None,
    ),
    "typed in place of an answer": (
        [
            call("AskUserQuestion", {}),
            result("ok", toolUseResult={"answers": {}, "response": "also the valves"}),
        ],
        "prompt",
        "answer",
    ),
}


@pytest.mark.parametrize(("records", "kind", "subtype"), SAID.values(), ids=SAID)
def test_what_was_said_is_given_once_by_cat_export_and_search(home, records, kind, subtype):
    found = [each for each in events(home, user("go"), *records) if "valves" in each["text"]]
    assert [(e["kind"], e["subtype"], e["text"]) for e in found] == [
        (kind, subtype, "also the valves")
    ]
    for detail in ("conversation", "tools"):
        assert text_of("export", sid(1), "--detail", detail, home=home).count("valves") == 1
    assert pluck("id", get("search", "valves", root=home)) == [sid(1)]


def test_context_stays_hidden_and_input_of_a_new_origin_does_not(home):
    found = events(home, meta("Base directory: /w"), meta("Go on", "auto-continuation"))
    assert [(e["kind"], e["subtype"]) for e in found] == [("system", "auto-continuation")]


def test_joined_notifications_come_apart_and_their_escapes_are_undone(home):
    note = "[harness: subagent output matched a pattern.]\n\nsee &lt;\\b&gt; &amp; c"
    both = finished("One ended", note) + "\n" + finished("x &lt; y <old>")
    in_reminder = f"<system-reminder>\n{NOTICE}{both}\n</system-reminder>"
    texts = ["One ended\nsee <b> & c", "x &lt; y <old>"]
    assert pluck("text", events(home, meta(in_reminder))) == texts
    assert pluck("text", get("grep", "-F", "<b>", root=home)) == texts[:1]


def test_the_escapes_in_mail_are_undone(home):
    mail = '<teammate-message teammate_id="R&amp;D">\nsee <\\/teammate-message> <\\b>\n'
    (event,) = events(home, user(f"{mail}</teammate-message>"))
    assert (event["from"], event["text"]) == ("R&D", "see </teammate-message> <\\b>")


@pytest.mark.parametrize(
    ("chosen", "notes", "text"),
    [
        ("files", "files", "files"),
        ("Pages, icons too", "icons too", "Pages, icons too"),
        ("Now", "before lunch", "Now\nbefore lunch"),
        ("Piano", "no", "Piano\nno"),
    ],
)
def test_a_typed_answer_is_given_once(home, chosen, notes, text):
    outcome = {"answers": {"Q?": chosen}, "annotations": {"Q?": {"notes": notes}}}
    answered = result("ok", toolUseResult=outcome)
    assert pluck("text", events(home, answered, options=["-k", "prompt"])) == [text]


def row(operation, second, **fields):
    return {
        "type": "queue-operation",
        "operation": operation,
        "timestamp": at(second),
        **fields,
    }


def test_a_prompt_that_was_queued_before_its_turn_was_written_is_shown(home):
    stale, early = row("enqueue", 1, content="lost"), row("enqueue", 6, content="second port")
    filler = assistant("x" * 100_000, timestamp=at(7))
    records = [user("one", timestamp=at(0)), stale, early, user("two", timestamp=at(5)), filler]
    found = events(home, *records, row("remove", 8), row("remove", 9), options=["-k", "prompt"])
    assert pluck("text", found) == ["one", "two", "second port"]
    assert get("tail", sid(1), "-n1", root=home) == found[-1:]


def test_a_notification_that_opened_a_turn_has_left_the_queue(home):
    note = finished("Built")
    records = row("enqueue", 1, content=note), user(note, timestamp=at(2))
    found = events(home, *records, row("enqueue", 3, content="go on"), row("remove", 4))
    assert pluck("text", found) == ["Built", "go on"]


def test_an_edit_with_misspelt_keys_is_drawn_as_an_edit(home):
    events(home, call("Edit", {"path": "a.py", "old_str": "a", "new_str": "b"}))
    assert "▸ Edit a.py  +1 −1" in screen("cat", sid(1), root=home)


@pytest.mark.parametrize(
    ("tool", "stored", "shown"),
    [
        ("Agent", f"Nine.{TRAILER}", "Nine."),
        ("Agent", f"{HAND_BACK}  Nine.\n    Ten.{TRAILER}", "Nine.\n  Ten."),
        (
            "Task",
            "Async agent launched successfully.\nagentId: a1 (internal)",
            "Async agent launched successfully.",
        ),
        (
            "TaskOutput",
            "<retrieval_status>success</retrieval_status>\n"
            "<status>completed</status>\n<output>\nBuilt\n</output>",
            "Built",
        ),
        (
            "TaskOutput",
            "<retrieval_status>timeout</retrieval_status>\n<status>running</status>",
            "running",
        ),
        ("TaskStop", '{"message":"Stopped b7","task_id":"b7"}', "Stopped b7"),
        ("Grep", "a.py\n\n<system-reminder>\nBe careful.\n</system-reminder>\n", "a.py"),
        ("Bash", '{"message":"from a server"}', '{"message":"from a server"}'),
        ("Bash", "agentId: a1 (in a log)", "agentId: a1 (in a log)"),
        ("Bash", "Entered plan mode. So says a log.", "Entered plan mode. So says a log."),
        ("TeamDelete", '{\n  "success": false,\n  "message": "Still busy"\n}', "Still busy"),
        ("SendMessage", '{"message":"Message sent to bo. If busy, later."}', "Message sent to bo."),
        ("TaskUpdate", "Updated task #1\n\nTask completed. Call TaskList.", "Updated task #1"),
        ("WebSearch", "Links: none\n\n\nREMINDER: You MUST cite.", "Links: none"),
    ],
)
def test_a_result_is_shown_without_what_is_meant_for_the_model(home, tool, stored, shown):
    assert events(home, call(tool, {}), result(stored))[1]["text"] == stored
    drawn = screen("cat", sid(1), root=home).splitlines()[2:]
    assert "\n".join(line[18:] for line in drawn) == shown
    assert f"\n{shown}\n```" in text_of("export", sid(1), home=home)


def test_a_conversation_has_an_exchange_with_a_subagent_once_with_or_without_its_file(home):
    path = home.session(
        1,
        *chain(
            user("Ask"),
            call("Agent", {"prompt": "Count"}, "t1"),
            result(f"Nine pumps.{TRAILER}", "t1", toolUseResult={"agentId": AGENT}),
            call("SendMessage", {"to": AGENT, "message": "And valves?"}, "t2"),
            user(finished("Done", "Four valves.")),
        ),
    )

    def counts():
        text = text_of("export", sid(1), "--detail", "conversation", home=home)
        return [text.count(words) for words in ("Nine pumps.", "And valves?", "Four valves.")]

    assert counts() == [1, 1, 1]
    assert pluck("id", get("search", "nine pumps", root=home)) == [sid(1)]
    own = [user("Count"), assistant("Nine pumps."), meta("And valves?", "coordinator")]
    own = [{**each, "isSidechain": True} for each in (*own, assistant("Four valves."))]
    (folder := path.with_suffix("") / "subagents").mkdir(parents=True)
    (folder / f"agent-{AGENT}.jsonl").write_bytes(lines(*chain(*own)))
    assert counts() == [1, 1, 1]


@pytest.mark.parametrize(
    ("fields", "kind", "text"),
    [
        ({"subtype": "api_error", "error": {"cause": {"code": "Refused"}}}, "error", "Refused"),
        ({"subtype": "api_error", "error": {"status": 503, "headers": {}}}, "error", "503"),
        (
            {"subtype": "api_error", "error": {"status": 529, "error": {"message": "Busy"}}},
            "error",
            "529 Busy",
        ),
        ({"subtype": "api_error", "error": {}}, "error", "api_error"),
        (
            {"subtype": "api_retry", "error": "overloaded", "error_status": 529},
            "error",
            "529 overloaded",
        ),
        (
            {"subtype": "session_writes_lost", "error_code": "ENOSPC", "lost": ["transcript"]},
            "error",
            "ENOSPC transcript",
        ),
        ({"subtype": "permission_denied", "message": "Not allowed"}, "system", "Not allowed"),
        ({"subtype": "notification", "text": "Update ready"}, "system", "Update ready"),
        ({"subtype": "turn_duration", "durationMs": 5}, "meta", "durationMs=5"),
        ({"type": "permission-mode", "permissionMode": "plan"}, "meta", "plan"),
        (
            {"type": "pr-link", "prNumber": 7, "prUrl": "https://x.test/7"},
            "meta",
            "https://x.test/7",
        ),
        (
            {"type": "kite", "wind": {"knots": 9}, "tails": ["a", "b"], "kiteId": "k"},
            "meta",
            "knots=9 tails=a,b",
        ),
        ({"type": "continued-in", "continuedInSessionId": "b2"}, "meta", "b2"),
        (
            {"type": "attachment", "attachment": {"type": "date_change", "newDate": "May"}},
            "meta",
            "May",
        ),
        ({"type": "result", "result": "", "structured_output": {"n": 3}}, "system", '{"n":3}'),
    ],
)
def test_no_event_is_blank_when_its_record_says_something(home, fields, kind, text):
    (event,) = events(home, record("system") | fields, options=["-k", "all"])
    assert (event["kind"], event["text"]) == (kind, text)
    for word in text.split() if kind != "system" else ():
        assert get("grep", "-k", "all", "-F", word, sid(1), root=home) == [event]


@pytest.mark.parametrize(
    ("tool", "inputs", "line"),
    [
        ("mcp__m__get", {"ids": [3, 4]}, "ids=3,4"),
        ("mcp__m__read", {"method": "get", "number": 5}, "method=get number=5"),
        ("mcp__m__open", {"owner": "o", "title": "Fix it"}, "Fix it"),
        ("mcp__m__run", {"sql": "s" * 250, "db": "shop"}, "db=shop sql=" + "s" * 250),
        ("ReportFindings", {"level": "high", "findings": [{"summary": "Leak"}]}, "Leak"),
        (
            "Workflow",
            {"script": "const meta = { name: 'ship', description: 'Do it' }"},
            "ship: Do it",
        ),
        ("SendMessage", {"to": "mate", "summary": "Hi", "message": "Go on"}, "mate: Go on"),
        (
            "SendMessage",
            {"to": "mate", "message": {"type": "shutdown_request"}},
            "mate: shutdown_request",
        ),
        ("TodoWrite", {"todos": []}, '{"todos":[]}'),
        ("Bash", "ls", "ls"),
        ("TaskList", {}, ""),
        ("SendMessage", {"to": "bo", "message": {"type": "no", "reason": "Busy"}}, "bo: no: Busy"),
        ("SendMessage", {"to": "bo", "content": "Busy", "message": {"reason": "Busy"}}, "bo: Busy"),
    ],
)
def test_a_calls_line_says_something_whatever_its_arguments(home, tool, inputs, line):
    assert pluck("text", events(home, call(tool, inputs))) == [line]


@pytest.mark.parametrize(
    ("text", "is_error", "outcome", "expected"),
    [
        ("ok", False, {}, (None, 0)),
        ("Exit code 2\nno rule", True, "Error", (None, 2)),
        ("The user doesn't want to proceed with this tool use.", True, "", ("refused", None)),
        ("Command running in background", False, {"backgroundTaskId": "b1"}, (None, None)),
        ("", False, {"returnCodeInterpretation": "No matches found"}, (None, None)),
    ],
)
def test_a_result_tells_its_call_its_exit_code_and_its_time(
    home, text, is_error, outcome, expected
):
    made = call("Bash", {"command": "make"}, timestamp=at(0))
    _, event = events(
        home, made, result(text, "toolu_1", is_error, toolUseResult=outcome, timestamp=at(2))
    )
    assert (event["call"], event["duration_ms"], event["is_error"]) == ("make", 2000, is_error)
    assert (event["subtype"], event["exit_code"]) == expected


def test_a_results_call_is_redacted_before_it_is_cut(home):
    command = "x" * 270 + " ghp_" + "a1B2c3D4e" * 4
    for options in ([], ["-k", "tool_result"]):
        records = call("Bash", {"command": command}), result("ok")
        shown = events(home, *records, options=["--redact", *options])[-1]["call"]
        assert shown.startswith("xxx") and "a1B2" not in shown


@pytest.mark.parametrize("takes_back", ["supersedes", "retracted_message_uuids"])
def test_a_reply_that_a_stream_takes_back_is_left_out_of_a_file(home, takes_back):
    def streamed(text, **fields):
        return assistant(text, session_id=sid(1), parent_tool_use_id=None, **fields)

    dropped = streamed("Dropped.")
    path = home.session(1)
    path.write_bytes(lines(dropped))
    assert pluck("messages", get("sessions", root=home)) == [1]
    with path.open("a") as file:
        print(json.dumps(streamed("Kept.", **{takes_back: [dropped["uuid"]]})), file=file)
    for command in (["cat", path], ["tail", path], ["cat", "--all", "-k", "reply"]):
        assert pluck("text", get(*command, root=home)) == ["Kept."]
    assert "Dropped" not in text_of("export", path, home=home)


def drawn_lines(home, *records):
    home.session(1, *chain(*records))
    return [line[6:].strip() for line in screen("cat", sid(1), root=home).splitlines()[1:]]


@pytest.mark.parametrize(
    ("before", "kinds"),
    [
        (["[Request interrupted by user]"], ["interrupt"]),
        ([finished("Built")], ["notification"]),
        (['<teammate-message teammate_id="bo">hi</teammate-message>'], ["message"]),
        (
            [
                "<local-command-caveat>Ignore this.</local-command-caveat>",
                "<command-name>/model</command-name>",
                "<local-command-stdout>Set</local-command-stdout>",
            ],
            ["command", "command_output"],
        ),
    ],
)
def test_a_prompt_is_kept_when_its_record_also_holds_texts_of_the_clients(home, before, kinds):
    blocks = [{"type": "text", "text": text} for text in (*before, "also the", "valves")]
    found = events(home, user(blocks))
    assert pluck("kind", found) == [*kinds, "prompt"]
    assert found[-1]["text"] == "also the\nvalves"
    assert text_of("export", sid(1), "--detail", "conversation", home=home).count("> valves") == 1
    assert pluck("kind", get("grep", "valves", root=home)) == ["prompt"]


@pytest.mark.parametrize(
    ("stored", "kind", "subtype", "text"),
    [
        ("[Request interrupted by user]\nUse b > a", "prompt", None, "Use b > a"),
        ("<command-name> is what?", "prompt", None, "<command-name> is what?"),
        ("<bash-stdout>?a=1&amp;b=2</bash-stdout>", "command_output", None, "?a=1&b=2"),
        ("<bash-stdout><p>&amp;</p></bash-stdout>", "command_output", None, "<p>&amp;</p>"),
        (
            '<scheduled-task name="daily" file="/a.md">\n'
            "This is an automated run of a scheduled task. Be brief.\n\nCount\n</scheduled-task>",
            "prompt",
            "scheduled",
            "Count",
        ),
        (
            "<task-notification><status>killed</status></task-notification>",
            "notification",
            None,
            "killed",
        ),
    ],
)
def test_words_are_given_and_found_as_they_were_written(home, stored, kind, subtype, text):
    last = events(home, user(stored))[-1]
    assert (last["kind"], last["subtype"], last["text"]) == (kind, subtype, text)
    assert pluck("text", get("grep", "-F", text, root=home)) == [text]


def test_an_export_does_not_pass_a_scheduled_prompt_off_as_typed(home):
    home.session(1, *chain(user("Go"), meta("Count", turnOrigin="scheduled")))
    exported = text_of("export", sid(1), home=home)
    assert exported.count("## User") == exported.count("## Scheduled prompt") == 1


def test_an_answer_under_its_question_does_not_repeat_it(home):
    def asking(*questions):
        outcome = {"answers": dict.fromkeys(questions, "Yes")}
        asked = call("AskUserQuestion", {"questions": [{"question": each} for each in questions]})
        return list(filter(None, drawn_lines(home, asked, result("ok", toolUseResult=outcome))))

    assert asking("Tea?") == ["▸ AskUserQuestion Tea?", "you     Yes"]
    assert asking("Tea?", "Jam?")[1:] == [
        "you     asked: Tea?",
        "Yes",
        "you     asked: Jam?",
        "Yes",
    ]


def test_a_compaction_shows_its_summary_and_spends_no_row_on_a_blank_line(home):
    stored = "This session is being continued.\n\nAnalysis:\nHm.\n\nSummary:\nA\n\nB\nC\nD"
    drawn = drawn_lines(home, user(stored, isCompactSummary=True))
    assert drawn == ["compact A", "B", "… 3 more lines"]


def test_the_view_keeps_underscores_and_names_a_silent_failure(home):
    records = assistant("See __init__.py"), call("Bash", {"command": "false"})
    stand_in = assistant("No response requested.", model="<synthetic>")
    drawn = drawn_lines(home, *records, result("", is_error=True), stand_in)
    assert drawn == ["claude  See __init__.py", "▸ Bash false", "✗ failed"]
