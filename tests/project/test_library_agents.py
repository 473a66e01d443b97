"""The library's functions for teams, mail, tasks, plans, waiting and watching."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from support.build import append, at, call, letter, mail, now, register, sid, user
from support.drive import FIXTURES, get

import claudefs
from claudefs import ImpossibleError, TimedOutError, UsageError, to_json

SPEC, NEW = FIXTURES / "spec", FIXTURES / "2.1.358"


class CancelledError(Exception):
    pass


def cancel():
    raise CancelledError


def when_idle(home, action):
    """Return a root that runs `action` once, when a call first rests."""
    pending = [action]

    def on_idle():
        if pending:
            pending.pop()()

    return claudefs.Root(home, on_idle=on_idle)


@pytest.fixture
def session(home):
    """The record of a session that leads the team `crew`."""
    home.team("crew", "qa")
    home.session(1, user("go"))
    return claudefs.list_sessions(claudefs.Root(home))[0]


@pytest.mark.parametrize(
    ("root", "words", "name", "args", "keywords"),
    [
        (SPEC, "teams", "list_teams", [], {}),
        (SPEC, "teams show ide", "show_team", ["ide"], {}),
        (SPEC, "inbox @ide --unread", "list_messages", ["@ide"], {"unread": True}),
        (SPEC, "inbox --from tester", "list_messages", [], {"senders": "tester"}),
        (SPEC, "inbox --type message", "list_messages", [], {"types": ["message"]}),
        (NEW, "inbox --history", "list_messages", [], {"history": True}),
        (SPEC, "tasks --status deleted", "list_tasks", [], {"statuses": "deleted"}),
        (SPEC, "tasks --owner designer", "list_tasks", [], {"owner": "designer"}),
        (NEW, "tasks --ready", "list_tasks", [], {"ready": True}),
        (SPEC, "tasks show ide 2", "show_task", ["ide", 2], {}),
        (SPEC, "wait tasks ide 1", "wait_for_tasks", ["ide", "#1"], {}),
        (SPEC, "todos", "list_todos", [], {}),
        (NEW, "plans", "list_plans", [], {}),
        (NEW, "plans show tickl", "show_plan", ["tickl"], {}),
    ],
)
def test_a_function_takes_a_path_and_gives_what_its_command_prints(
    root, words, name, args, keywords
):
    found = getattr(claudefs, name)(root, *args, **keywords)
    assert found
    as_json = [to_json(each) for each in found] if isinstance(found, list) else to_json(found)
    assert as_json == get(*words.split(), root=root)


def test_a_session_stands_for_its_id_its_team_its_list_and_its_address(home, session, client):
    todos = {"todos": [{"content": "tidy"}]}
    home.session(1, user("go", slug="p"), call("TodoWrite", todos), letter("qa", "hello"))
    home.write("plans/p.md", "# Plan")
    register(home, client.pid)
    assert claudefs.show_team(home, session).name == "crew"
    assert claudefs.add_task(home, session, "job").list == "crew"
    done = claudefs.update_task(home, session, 1, status="completed")
    assert claudefs.show_task(home, session, 1) == done
    assert claudefs.list_tasks(home, session) == [done]
    assert claudefs.wait_for_tasks(home, session, timeout=0) == [done]
    assert claudefs.show_plan(home, session).content == "# Plan"
    assert [todo.content for todo in claudefs.list_todos(home, session)] == ["job"]
    assert [message.text for message in claudefs.list_messages(home, session)] == ["hello"]
    assert [claudefs.wait_for_session(home, session, timeout=0)] == claudefs.list_processes(home)
    assert "no socket" in claudefs.send_message(home, session, "hi")[0].error
    changes = claudefs.watch(home, "task", team=session, session=session, initial=True)
    assert next(changes).record == to_json(done)
    changes.close()


def test_a_time_is_a_datetime_or_the_command_lines_words(home, session):
    home.inbox("crew", "qa", mail("a", "first", 0), mail("a", "second", 60))
    between = datetime(2026, 3, 1, 12, 0, 30, tzinfo=UTC)
    for time in (between, at(30)):
        assert [each.text for each in claudefs.list_messages(home, since=time)] == ["second"]
        assert [each.text for each in claudefs.list_messages(home, until=time)] == ["first"]
        assert claudefs.wait_for_message(home, since=time, timeout=0).text == "second"
    assert claudefs.wait_for_message(home, since="9999w", timeout=0).text == "first"


def test_show_team_reads_each_config_once(home, session, monkeypatch):
    paths = []
    read_object = claudefs.base.disk.files.read_object

    def recording(path, on_damage):
        paths.append(path)
        return read_object(path, on_damage)

    monkeypatch.setattr("claudefs.sessions.roster.read_object", recording)
    for name in (None, "crew"):
        paths.clear()
        assert claudefs.show_team(home, name).name == "crew"
        assert len(paths) == 1


def test_the_type_message_is_plain_text(home, session):
    (receipt,) = claudefs.send_message(home, "qa", "hi", type="message")
    (message,) = claudefs.list_messages(home, "qa")
    assert (receipt.state, message.text, message.payload) == ("written", "hi", None)


@pytest.mark.parametrize(
    "keywords", [{"timeout": 1}, {"wait": True, "timeout": "soon"}, {"wait": True, "timeout": -1}]
)
def test_a_bad_timeout_sends_nothing(home, session, keywords):
    with pytest.raises(UsageError):
        claudefs.send_message(home, "qa", "hi", **keywords)
    assert claudefs.list_messages(home) == []


def test_a_send_that_times_out_has_handed_over_its_receipts(home, session):
    receipts = []
    with pytest.raises(TimedOutError, match="do not resend"):
        claudefs.send_message(home, "@crew", "hi", wait=True, timeout=0, on_receipt=receipts.append)
    assert [(each.to, each.state) for each in receipts] == [
        ("team-lead", "written"),
        ("qa", "written"),
    ]


@pytest.mark.parametrize(("logged", "state"), [(now, "seen"), (lambda: at(0), "taken")])
def test_a_send_is_seen_only_in_a_later_delivery(home, session, logged, state):
    payload = {"type": "teammate_terminated", "message": "bye"}

    def deliver():
        (entry,) = claudefs.list_messages(home)
        append(session.path, letter("claudefs", entry.text, timestamp=logged()))
        home.inbox("crew", "team-lead")

    root = when_idle(home, deliver)
    (receipt,) = claudefs.send_message(
        root, "team-lead", type=payload["type"], payload=payload, wait=True, timeout="30s"
    )
    assert receipt.state == state


def test_wait_for_session_returns_at_the_status_or_raises_at_an_exit(home, session, client):
    register(home, client.pid, status="busy")
    root = when_idle(home, lambda: register(home, client.pid, status="waiting"))
    assert claudefs.wait_for_session(root, session, timeout=30).status == "waiting"
    with pytest.raises(ImpossibleError):
        claudefs.wait_for_session(
            when_idle(home, client.kill), session, statuses="idle", timeout=30
        )


def test_wait_for_tasks_returns_at_completion_or_raises_at_a_deletion(home):
    home.task("crew", 1)
    path = home.task("crew", 12)
    root = when_idle(home, lambda: home.task("crew", 1, status="completed"))
    (task,) = claudefs.wait_for_tasks(root, "crew", [1], since="1h", timeout=30)
    assert task.status == "completed"
    with pytest.raises(
        ImpossibleError, match="task 12 of crew is gone, and its outcome is unknown"
    ):
        claudefs.wait_for_tasks(when_idle(home, path.unlink), "crew", "12", timeout=30)


@pytest.mark.parametrize("match", ["^built", re.compile("^BUILT", re.IGNORECASE)])
def test_wait_for_message_returns_the_first_that_matches(home, session, match):
    sent = [mail("dev", "built"), mail("qa", "not built"), mail("qa", "built it")]
    root = when_idle(home, lambda: home.inbox("crew", "team-lead", *sent))
    found = claudefs.wait_for_message(root, "team-lead", senders="qa", match=match, timeout=30)
    assert found.text == "built it"


def test_wait_for_message_passes_over_our_own_unless_it_is_asked_for(home, session):
    append(session.path, letter("claudefs", "ours", timestamp=now()))
    with pytest.raises(TimedOutError):
        claudefs.wait_for_message(home, since="1h", timeout=0)
    assert claudefs.wait_for_message(home, senders="claudefs", since="1h", timeout=0).text == "ours"


WAITS = {
    "session": lambda root, **more: claudefs.wait_for_session(root, sid(2), **more),
    "tasks": lambda root, **more: claudefs.wait_for_tasks(root, "crew", **more),
    "message": claudefs.wait_for_message,
    "send": lambda root, **more: claudefs.send_message(root, "qa", "hi", wait=True, **more),
}


@pytest.mark.parametrize("timeout", [0.01, "10ms", timedelta(milliseconds=10)])
@pytest.mark.parametrize("name", WAITS)
def test_a_timeout_is_seconds_words_or_a_timedelta(home, session, name, timeout):
    with pytest.raises(TimedOutError, match=r"after 0\.01 s"):
        WAITS[name](home, timeout=timeout, poll=True)


@pytest.mark.parametrize("name", WAITS)
def test_on_idle_can_cancel_a_wait(home, session, name):
    with pytest.raises(CancelledError):
        WAITS[name](claudefs.Root(home, on_idle=cancel), timeout=30)


def test_watch_calls_on_idle_before_it_rests(home):
    changes = claudefs.watch(when_idle(home, lambda: home.task("crew", 1)), debounce="10ms")
    assert next(changes).record["id"] == "1"
    changes.close()


def test_an_unknown_status_or_resource_is_refused_at_the_call(home):
    with pytest.raises(UsageError, match="did you mean completed"):
        claudefs.list_tasks(home, statuses="complete")
    with pytest.raises(UsageError, match="did you mean idle"):
        claudefs.wait_for_session(home, sid(1), statuses="idl")
    with pytest.raises(UsageError, match="did you mean task"):
        claudefs.watch(home, ["tasks"])
