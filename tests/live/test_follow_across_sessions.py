"""`tail -f` follows the work: through /clear, over many sessions, and by a teammate's address."""

import json
import os
import shutil
import signal

import pytest
from support.build import append, assistant, call, now, register, sid, user
from support.drive import FIXTURES, get, pluck, run, screen

import claudefs
from claudefs.live.labels import Labels

CLEAR = "<command-name>/clear</command-name>"


class AtRest(Exception):
    pass


def followed(home, *steps, **keywords):
    """What a follower gives, and says, if each step is taken once it has come to rest."""
    pending, notices, texts = list(steps), [], []
    rests = []

    def on_idle():
        rests.append(None)
        if len(rests) % 5 == 0:
            if not pending:
                raise AtRest
            pending.pop(0)()

    root = claudefs.Root(home, on_idle=on_idle, on_notice=notices.append)
    with pytest.raises(AtRest):
        for event in claudefs.follow_events(root, poll=True, **keywords):
            texts.append(event.text)
    return texts, " ".join(notices)


@pytest.fixture(autouse=True)
def quick_sweeps(monkeypatch):
    monkeypatch.setattr("claudefs.live.wakeups.Wakeups.rest_after", lambda *_: 0)
    monkeypatch.setattr("claudefs.live.transcripts._LEAST_REST_PER_CPU_SECOND", 0)
    monkeypatch.setattr("claudefs.live.wakeups.Wakeups._schedule_sweep", lambda *_: None)


def continued_in(number):
    return {"type": "continued-in", "continuedInSessionId": sid(number)}


def teammate(home, agent_id, name, *records, team="crew", lead=1):
    sidecar = {"agentType": name, "name": name, "teamName": team} if team else {"agentType": name}
    home.write(f"projects/-w-shop/{sid(lead)}/subagents/agent-{agent_id}.meta.json", sidecar)
    return home.agent(lead, agent_id, *records)


def in_pane(text, name="builder", team="crew"):
    return user(text, teamName=team, agentName=name)


def test_with_no_session_it_moves_on_through_each_clear(home, start, mode, client):
    path = home.session(1, user("first"))
    register(home, client.pid)
    follower = start("tail", "-f", *mode)
    assert follower.next()["text"] == "first"
    append(path, assistant("ready"))
    assert follower.next()["text"] == "ready"
    for number in (2, 3):
        register(home, client.pid, number)
        path = home.session(number, user(CLEAR), user(f"in {number}"))
        assert pluck("text", follower.take(2)) == ["/clear", f"in {number}"]
        follower.says(f"goes on as {sid(number)}")
    assert follower.finish(signal.SIGTERM) == (143, [])


@pytest.mark.parametrize("is_registered", [False, True])
@pytest.mark.parametrize("move_on", [None, True])
def test_a_named_session_names_its_successor_and_stays_unless_told(
    home, client, is_registered, move_on
):
    home.session(1, user("first"))
    if is_registered:
        register(home, client.pid)

    def clear():
        home.session(2, user(CLEAR), user("second"))
        if is_registered:
            register(home, client.pid, 2)

    texts, said = followed(home, clear, session=sid(1), move_on=move_on)
    assert texts == (["/clear", "second"] if move_on else [])
    assert said.count(sid(2)) == 1


def test_another_clients_clear_is_not_followed(home, client):
    home.session(3, user("theirs"))
    home.session(1, user("ours"))
    register(home, client.pid)
    assert followed(home, lambda: home.session(2, user(CLEAR)))[0] == []


def test_a_session_that_has_ended_is_not_left_for_another_clients_clear(home, client):
    home.session(3, user("theirs"))
    home.session(1, user("ours"))
    register(home, client.pid, 3)

    def clear():
        register(home, client.pid, 2)
        home.session(2, user(CLEAR))

    assert followed(home, clear)[0] == []


def test_with_no_registrations_a_clear_follows_the_session_that_was_used_last(home):
    home.session(1, user("ours"))
    home.session(3, user("theirs"))
    steps = lambda: home.session(2, user(CLEAR)), lambda: home.session(4, user("unrelated"))
    assert followed(home, *steps, session=sid(1), move_on=True) == ([], "")


def test_a_backgrounded_conversation_goes_on_without_its_copied_history(home):
    history = [user("job"), assistant("working")]
    path = home.session(1, *history)
    steps = (
        lambda: append(path, assistant("last words"), continued_in(2)),
        lambda: home.session(2, *history, assistant("finished"), folder="-w-other"),
    )
    assert followed(home, *steps)[0] == ["last words", "finished"]


def test_a_session_that_was_left_before_the_start_is_moved_on_from(home):
    home.session(1, user("job"), continued_in(2))
    home.session(2, assistant("finished"))
    assert followed(home, session=sid(1), move_on=True, last=5)[0] == ["job", "finished"]


def test_a_session_that_was_resumed_after_it_was_left_has_no_successor(home):
    home.session(1, user("job"), continued_in(2), user("back"))
    home.session(2, assistant("finished"))
    assert followed(home, session=sid(1), move_on=True) == ([], "")


def test_sessions_that_name_each_other_as_successors_end_no_follower(home):
    home.session(1, user("a"), continued_in(2))
    home.session(2, user("b"), continued_in(1))
    texts, said = followed(home, session=sid(1), move_on=True)
    assert texts == ["b"]
    assert said.count("goes on") <= 2


def test_resuming_an_old_session_in_the_same_client_replays_nothing(home, client):
    old = home.session(2, user("long ago"))
    home.session(1, user("today"))
    register(home, client.pid)
    steps = lambda: register(home, client.pid, 2), lambda: append(old, user("again"))
    assert followed(home, *steps)[0] == ["again"]


def test_a_subagent_that_outlives_its_session_is_still_followed(home):
    path, agent = home.session(1, user("go")), home.agent(1, "a", assistant("old"))
    home.session(2, user("elsewhere"), folder="-x")
    steps = (
        lambda: append(path, continued_in(2)),
        lambda: append(agent, assistant("late", isSidechain=True)),
    )
    wanted = claudefs.EventFilter(subagents=True)
    texts, _ = followed(home, *steps, session=sid(1), move_on=True, wanted=wanted)
    assert texts == ["elsewhere", "late"]


@pytest.mark.parametrize("args", [(), ("-p", "/w/shop"), ("latest",), (sid(1)[:8],)])
def test_capital_f_waits_where_there_is_no_session_yet(home, start, args):
    follower = start("tail", "-F", "-n", 1, *args).says("waiting")
    home.session(1, user("one"), user("two"))
    assert pluck("text", follower.take(2)) == ["one", "two"]


def test_waiting_for_this_directorys_session_ignores_other_projects(home, scratch):
    home.session(1, user("other project"))
    folder = claudefs.encode_path(str(scratch))
    here = user("here", cwd=str(scratch))
    assert followed(home, lambda: home.session(2, here, folder=folder), wait=True)[0] == ["here"]


@pytest.mark.usefixtures("sweeps")
def test_all_follows_the_sessions_in_scope_and_those_that_start_later(home, start, mode):
    shared = user("b")
    one, _ = home.session(1, user("a"), shared), home.session(2, user("c"))
    theirs = home.session(3, user("theirs", cwd="/x"), folder="-x")
    follower = start("tail", "-f", "--all", "-p", "/w/shop", "-2", *mode).says("ready")
    assert pluck("text", follower.take(2)) == ["b", "c"]
    append(theirs, user("theirs", cwd="/x"))
    for text, write in {
        "d": lambda record: append(one, record),
        "fork": lambda record: home.session(4, shared, record),
        "agent": lambda record: home.agent(4, "a", record),
    }.items():
        write(user(text))
        assert follower.next()["text"] == text
    assert follower.finish(signal.SIGTERM) == (143, [])


@pytest.mark.parametrize("last", [3, 30, None])
def test_all_starts_with_the_last_events_by_time(home, last):
    for number in range(40):
        home.session(number, user(str(number)))
    expected = list(map(str, range(40)))
    assert followed(home, everything=True, last=last)[0] == expected[-(last or 40) :]


@pytest.fixture
def crew(home, client):
    home.team("crew", "qa", "builder", leadProcess={"pid": client.pid})
    register(home, client.pid)
    home.session(1, user("lead"))
    teammate(home, "aqa-1", "qa", assistant("in process"))
    home.session(2, in_pane("in a pane"))
    home.session(3, in_pane("of another team", team="other"))
    home.session(4, user("of no team"))


@pytest.mark.usefixtures("crew")
def test_a_team_is_its_lead_through_clear_and_its_teammates_wherever_they_run(home, client):
    def clear():
        register(home, client.pid, 5)
        home.session(5, user("cleared"))

    steps = (
        clear,
        lambda: home.session(6, in_pane("later", "new")),
        lambda: home.session(7, user("x")),
    )
    texts, _ = followed(home, *steps, team="crew", last=9)
    assert texts == ["lead", "in process", "in a pane", "cleared", "later"]


@pytest.mark.usefixtures("crew")
def test_watch_takes_in_a_teams_teammates_in_panes(home, start):
    watcher = start("watch", "--team", "crew", "-r", "event").says("ready")
    for number in (3, 4, 2):
        append(home.path / f"projects/-w-shop/{sid(number)}.jsonl", assistant(str(number)))
    assert watcher.next()["record"]["text"] == "2"


@pytest.mark.usefixtures("crew")
@pytest.mark.parametrize(
    ("address", "text"),
    [
        ("qa@crew", "in process"),
        ("builder@crew", "in a pane"),
        ("builder@other", "of another team"),
        ("builder", "in a pane"),
        (f"qa@{sid(1)[:8]}", "in process"),
        ("team-lead@Crew", "lead"),
        ("@crew", "lead"),
        (f"session:{sid(4)}", "of no team"),
    ],
)
def test_an_address_is_a_session_for_every_command(address, text):
    assert pluck("text", get("tail", address)) == [text]
    assert pluck("text", get("cat", address)) == [text]
    assert text in pluck("text", get("grep", text, address))
    assert text in run("export", address).out
    assert get("sessions", "show", address)["path"].endswith(".jsonl")


@pytest.mark.usefixtures("crew")
def test_the_leads_address_means_its_session_after_clear(home, client):
    register(home, client.pid, 5)
    home.session(5, user("cleared"))
    assert pluck("text", get("tail", "team-lead@crew")) == ["cleared"]


@pytest.mark.usefixtures("crew")
def test_a_wrong_address_names_the_near_ones():
    assert "builder@crew" in run("tail", "bilder@crew", status=2).err


@pytest.mark.parametrize(
    ("root", "address", "name"),
    [
        ("2.1.358", "researcher@session-5161f5b3", "agent-aresearcher-"),
        ("2.1.358", "researcher@5161f5b3", "agent-aresearcher-"),
        ("2.1.358", "team-lead@session-5161f5b3", "5161f5b3"),
        ("2.1.358-panes", "planner@session-820ff6a7", "d7b21e5d"),
    ],
)
def test_real_teammates_are_found_also_when_their_team_is_gone(root, address, name):
    path = get("sessions", "show", address, root=FIXTURES / root)["path"]
    assert os.path.basename(path).startswith(name)


def test_a_teammate_is_followed_into_the_file_of_its_next_turn(home):
    home.team("crew", "qa", "other")
    home.session(1, user("lead"))
    first = assistant("first turn")
    teammate(home, "a1", "qa", first, team=None)
    steps = (
        lambda: teammate(home, "a2", "other", assistant("someone else"), team=None),
        lambda: teammate(home, "a3", "qa", first, assistant("second turn"), team=None),
    )
    assert followed(home, *steps, session="qa@crew", last=5)[0] == ["first turn", "second turn"]


@pytest.mark.parametrize(
    ("args", "count"), [(["-3"], 3), (["-10"], 10), (["-20"], 20), (["-n", "-4"], 4)]
)
def test_a_bare_number_is_a_count(home, args, count):
    home.session(1, *(user(str(number)) for number in range(30)))
    assert len(get("tail", *args, sid(1))) == count


def test_minus_zero_still_ends_values_with_a_nul(home):
    home.session(1, user("a"))
    assert run("tail", "-0", "--fields", "text").out == "a\0"


@pytest.mark.parametrize("args", [["--all", sid(1)], ["--team", "crew"], ["-f", "--all", sid(1)]])
def test_a_team_needs_following_and_all_takes_no_session(home, args):
    home.session(1, user("a"))
    run("tail", *args, status=2)


@pytest.fixture
def stops_at_a_wait(monkeypatch):
    """End a follower that runs in this process once it has looked a few times."""
    looks = []

    def idle(_):
        looks.append(None)
        if len(looks) > 5:
            raise BrokenPipeError

    monkeypatch.setattr("claudefs.live.follow._SETTLING_SECONDS", 0)
    monkeypatch.setattr("claudefs.cli.output.console.Console.idle", idle)


@pytest.mark.usefixtures("stops_at_a_wait")
@pytest.mark.parametrize("scope", [[], ["--all"]])
def test_a_terminal_is_told_once_what_its_session_waits_for(home, client, scope):
    home.session(1, user("go"), call("Bash", {"command": "rm -r build"}))
    register(home, client.pid, status="waiting", waitingFor="permission prompt")
    shown = screen("tail", "-f", "--poll", *scope, columns=100)
    assert shown.count("waits") == shown.count("permission: Bash rm -r build") == 1


@pytest.mark.usefixtures("stops_at_a_wait")
def test_the_call_that_is_waited_for_is_redacted_before_it_is_cut(home, client):
    command = "echo " + "Zq7 " * 100 + "| sudo -S true"
    home.session(1, user("go"), call("Bash", {"command": command}))
    register(home, client.pid, status="waiting", waitingFor="permission prompt")
    shown = screen("tail", "-f", "--poll", "--redact-pattern", "echo .* sudo", columns=100)
    assert "permission: Bash [redacted] -S true" in shown and "Zq7" not in shown


@pytest.mark.usefixtures("stops_at_a_wait")
def test_a_pipe_gets_only_events_while_its_session_waits(home, client):
    home.session(1, user("go"))
    register(home, client.pid, status="waiting", waitingFor="permission prompt")
    assert run("tail", "-f", "--poll", "--fields", "text").out == "go\n"


@pytest.mark.usefixtures("crew", "stops_at_a_wait")
def test_on_a_terminal_each_line_of_many_sessions_opens_with_its_name(home):
    home.session(5, {"type": "custom-title", "customTitle": "refunds"}, user("titled"))
    teammate(home, "a9f31", "Explore", assistant("exploring"), team=None, lead=4)
    rows = [line for line in screen("tail", "-f", "--all", "--poll").splitlines() if "│" in line]
    assert [row.partition("│")[0].split()[-1] for row in rows] == [
        "team-lead", "qa", "builder", "builder:0000", "shop:0000", "refunds", "Explore:a9f3",
    ]  # fmt: skip


def test_a_teammate_has_the_colour_that_its_client_gave_it(home):
    config = home.team("crew", "builder")
    stored = json.loads(config.read_bytes())
    stored["members"][1]["color"] = "purple"
    config.write_text(json.dumps(stored))
    home.session(2, in_pane("hi"))
    assert Labels(claudefs.Root(home)).of(sid(2)) == ("builder", "", "purple")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The current directory, as a project."""
    monkeypatch.chdir(tmp_path)
    return os.getcwd()


def said_in(home, directory, number, text):
    folder = claudefs.encode_path(directory)
    return home.session(number, user(text, cwd=directory, timestamp=now()), folder=folder)


@pytest.mark.parametrize("earlier", ["here", "elsewhere", "nowhere"])
def test_with_no_session_it_takes_up_the_one_whose_first_prompt_comes_later(
    home, client, here, earlier
):
    if earlier != "nowhere":
        home.session(1, user("old", cwd=here if earlier == "here" else "/w/shop"))
    register(home, client.pid, 2, cwd=here)
    assert followed(home, lambda: said_in(home, here, 2, "new"))[0] == ["new"]


def test_with_no_session_it_prefers_a_running_one_to_a_newer_that_was_killed(home, client, here):
    said_in(home, here, 1, "running")
    said_in(home, here, 2, "killed")
    register(home, client.pid, 1, cwd=here)
    assert followed(home, last=5)[0] == ["running"]


@pytest.mark.parametrize("session", [None, sid(1)])
def test_it_says_that_a_session_has_ended_and_moves_on_unless_it_was_named(
    home, client, here, session
):
    said_in(home, here, 1, "first")
    registration = register(home, client.pid, 1, cwd=here)

    def start_anew():
        register(home, os.getpid(), 2, cwd=here)
        said_in(home, here, 2, "second")

    texts, said = followed(home, registration.unlink, start_anew, session=session)
    assert texts == ([] if session else ["second"])
    assert said.count("session 00000001 is not running") == 1


def test_a_running_session_is_not_left_for_another_nor_while_it_registers(home, client, here):
    said_in(home, here, 1, "ours")
    registration = register(home, client.pid, 1, cwd=here)

    def start_another():
        register(home, os.getpid(), 2, cwd=here)
        said_in(home, here, 2, "theirs")

    texts, said = followed(home, start_another, lambda: registration.write_bytes(b""))
    assert texts == [] and "not running" not in said


def test_a_label_keeps_up_with_its_session(home, client, monkeypatch):
    monkeypatch.setattr("claudefs.live.labels._FRESH_SECONDS", 0)
    labels = Labels(claudefs.Root(home))
    register(home, client.pid)
    assert labels.of(sid(1)).name == "shop"
    home.session(1, user("hi"), {"type": "custom-title", "customTitle": "renamed"})
    assert labels.of(sid(1)).name == "renamed"
    home.team("crew", "qa")
    assert labels.of(sid(1)).name == labels.member("crew", "team-lead").name == "renamed"
    assert Labels(claudefs.Root(home)).of(sid(1)).name == "team-lead"


@pytest.mark.usefixtures("stops_at_a_wait")
@pytest.mark.parametrize(
    ("scope", "said"),
    [
        (["--team", "crew"], "qa │ waits: permission: Bash rm x"),
        (["qa@crew"], "waits qa needs permission: Bash rm x"),
        ([sid(1)], "waits qa needs permission: Bash rm x"),
        (["docs@crew"], None),
    ],
)
def test_the_teammate_that_waits_is_named(home, client, scope, said):
    home.team("crew", "qa", "docs")
    home.session(1, user("go"), assistant("started"))
    teammate(home, "a1", "qa", call("Bash", {"command": "rm x"}, timestamp=now()))
    teammate(home, "a2", "docs", assistant("written"))
    register(home, client.pid, status="waiting", waitingFor="permission prompt", startedAt=None)
    shown = " ".join(screen("tail", "-f", "--poll", *scope).split())
    assert said in shown if said else "waits" not in shown


def test_it_moves_on_after_a_clear_that_the_registration_does_not_show(home, client, here):
    def in_session(number, *texts):
        records = (user(text, cwd=here, version="2.1.119") for text in texts)
        return home.session(number, *records, folder=claudefs.encode_path(here))

    first = in_session(1, "before")
    register(home, client.pid, cwd=here)
    steps = lambda: in_session(2, CLEAR, "after"), lambda: append(first, user("left behind"))
    texts, said = followed(home, *steps)
    assert texts == ["/clear", "after"] and "not running" not in said


def test_the_latest_team_is_that_of_a_client_which_has_had_no_prompt(home, client):
    with pytest.raises(claudefs.UsageError):
        followed(home, team="latest")
    home.team("crew")
    register(home, client.pid)
    prompt = lambda: home.session(1, user("go", timestamp=now()))  # noqa: E731
    assert followed(home, prompt, team="latest")[0] == ["go"]


def test_it_says_once_that_the_team_has_ended(home):
    folder = home.team("crew", "qa").parent
    steps = lambda: home.team("other", lead=2), lambda: shutil.rmtree(folder), lambda: None
    assert followed(home, *steps, team="crew")[1].count("the team crew has ended") == 1
    assert "ended" not in followed(home, steps[2], team="other")[1]


@pytest.mark.parametrize(
    ("root", "names"),
    [
        ("2.1.358", {"researcher", "planner"}),
        ("2.1.358-panes", {"builder", "planner"}),
        ("scripted/2.1.150", {"researcher"}),
        ("stream", set()),
    ],
)
def test_a_teammates_events_have_its_name(root, names):
    for words in (["cat", "--all"], ["grep", "."]):
        assert set(pluck("agent", get(*words, root=FIXTURES / root))) == {None, *names}


def test_followed_events_have_the_teammates_name_too(home, start):
    home.team("crew", "qa", "builder")
    home.session(1, user("go"))
    follower = start("tail", "-f", "-n", 0, "--team", "crew").says("ready")
    teammate(home, "a1", "qa", assistant("testing"))
    home.session(2, in_pane("build"))
    assert set(pluck("agent", follower.take(2))) == {"qa", "builder"}
