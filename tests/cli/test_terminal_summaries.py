"""What a terminal says of a session is what happened in it."""

import os

from support.build import assistant, at, call, chain, record, register, result, sid, user
from support.build_edits import write
from support.drive import get, pluck, run, screen

REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
PLAN = "# Discounts\n\n1. Add a rate.\n\n2. Test it."


def test_a_call_that_was_stopped_while_it_ran_is_not_called_refused(home):
    stopped = result(REJECTED, is_error=True, toolCallEnded="stopped_during_run")
    home.session(1, user("go"), call("Bash", {"command": "sleep 30"}), stopped)
    for text in (screen("cat", sid(1)), run("export", sid(1)).out):
        assert "interrupted" in text
        assert "refused" not in text
    assert pluck("subtype", get("cat", sid(1), "--errors")) == ["interrupted"]


def test_an_edit_that_awaits_permission_has_changed_nothing(home):
    home.session(1, user("go"), write("/w/shop/a.txt", "a\n")[0])
    assert "Changed" not in screen("sessions", "show", sid(1))


def test_a_write_does_not_claim_that_it_only_adds(home):
    home.session(1, *write("/w/shop/a.txt", "new\n", over="old\nolder\n"))
    assert "Write a.txt  1 line\n" in screen("cat", sid(1))


def test_a_subagent_is_titled_by_its_name(home):
    home.session(1, user("go"))
    path = home.agent(1, "aresearcher-01", user("Look", isSidechain=True))
    with open(str(path).replace(".jsonl", ".meta.json"), "w", encoding="utf-8") as sidecar:
        sidecar.write('{"name": "researcher", "description": "Research"}')
    card = screen("sessions", "show", path)
    assert card.startswith("researcher\n")
    assert "0 messages" not in card
    assert run("export", path).out.startswith("# researcher\n")


def test_a_notification_whose_attachment_follows_the_next_prompt_shows_once(home):
    text = "<task-notification><summary>It was stopped</summary></task-notification>"

    def delivery(name):
        row = {"type": "queue-operation", "content": text}
        attachment = {"type": "queued_command", "prompt": text, "delivery_id": name}
        return [
            {**row, "operation": "enqueue"},
            {**row, "operation": "remove", "reason": "absorbed_mid_turn", "deliveryId": name},
            user("next"),
            record("attachment", attachment=attachment),
        ]

    home.session(1, user("go"), *delivery("one"), assistant("ok"), *delivery("two"))
    for words in (["cat", sid(1)], ["tail", sid(1)], ["grep", "stopped"]):
        assert len(get(*words, "-k", "notification")) == 2


def test_an_opening_plan_is_in_every_view(home):
    opening = user(f"Implement the following plan:\n\n{PLAN}", planContent=PLAN)
    home.session(1, *chain(opening, assistant("Done."), user("Commit it")))
    assert "2. Test it." in screen("cat", sid(1))
    assert "plan: Discounts" in screen("sessions", "tree", sid(1))
    assert "opens with an approved plan" in screen("sessions", "show", sid(1))


def test_search_finds_a_question_that_claude_asked(home):
    questions = [{"question": "Which currency?"}]
    home.session(1, user("go"), call("AskUserQuestion", {"questions": questions}))
    assert "Which currency?" in screen("search", "currency")


def test_sessions_of_one_title_are_offered_with_their_time_and_state(home):
    title = "a long title " * 9
    for number in (1, 2):
        said = user("go", timestamp=at(number * 86_400))
        home.session(number, said, {"type": "custom-title", "customTitle": title})
    register(home, os.getpid(), 2)
    offered = run("cat", title, status=2).err.splitlines()[-2:]
    assert max(map(len, offered)) <= 80
    assert all(" 2026-03-0" in line for line in offered)
    assert [line.split()[0] for line in offered if "running" in line] == [sid(2)[:8]]


def test_a_branch_and_a_fork_are_called_so(home):
    copied = chain(user("go"), assistant("ok"))
    home.session(1, *copied, user("first"))
    home.session(2, *({**each, "forkedFrom": {"sessionId": sid(1)}} for each in copied), user("b"))
    assert f"a branch of {sid(1)[:8]}" in screen("sessions", "show", sid(2))
    assert f"branched into {sid(2)[:8]}" in screen("sessions", "show", sid(1))


def test_todos_lists_the_checklist_of_a_running_session(home):
    todos = [{"content": text, "status": "pending"} for text in ("One", "Two")]
    for number in (1, 2):
        home.session(number, user("go"), call("TodoWrite", {"todos": todos}), result("ok"))
    register(home, os.getpid(), 2)
    assert pluck("session_id", get("todos", "--running")) == [sid(2), sid(2)]
    assert pluck("content", get("todos", "-n", "1")) == ["One"]


def test_a_limit_keeps_the_newest_plans(home):
    for age, name in enumerate(["new", "old"]):
        os.utime(home.write(f"plans/{name}.md", PLAN), (1e9 - age, 1e9 - age))
    assert pluck("name", get("plans", "-n", "1")) == ["new"]


def test_a_limit_keeps_the_latest_days_and_the_dearest_sessions(home):
    for number, tokens in ((1, 900), (2, 10), (3, 20)):
        usage = {"input_tokens": tokens, "output_tokens": tokens}
        home.session(number, assistant("ok", usage=usage, timestamp=at(number * 86_400)))
    assert pluck("input_tokens", get("usage", "-n", "2")) == [10, 20]
    assert pluck("input_tokens", get("usage", "--by", "session", "-n", "2")) == [900, 20]
