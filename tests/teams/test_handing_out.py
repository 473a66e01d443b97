"""Tasks go to the list that the client really uses, and their owners hear what they need."""

import json
import os

import pytest
from support.build import letter, register, sid, user
from support.build_edits import step
from support.drive import get, pluck, run

TEAM = "session-00000001"
LONG_AGO = (1e9, 1e9)


def create(number, subject):
    outcome = {"task": {"id": str(number), "subject": subject}}
    return step("TaskCreate", {"subject": subject}, outcome)


def mail_to(home, agent, team="crew"):
    path = home.path / f"teams/{team}/inboxes/{agent}.json"
    return pluck("text", json.loads(path.read_bytes())) if path.exists() else []


@pytest.fixture
def crew(home):
    """Task 3 of `ann` waits for 1 and 2, and task 4 of `bob` for 1 alone."""
    home.team("crew", "ann", "bob")
    home.task("crew", 1, blocks=["3", "4", "5"])
    home.task("crew", 2, blocks=["3"])
    home.task("crew", 3, blockedBy=["1", "2"], owner="ann")
    home.task("crew", 4, blockedBy=["1"], owner="bob")
    home.task("crew", 5, blockedBy=["1"])
    return home


def test_an_assignment_names_the_open_blockers_and_the_history_does_not(crew):
    crew.task("crew", 2, status="completed")
    added = get("tasks", "add", "crew", "Ship", "-d", "All", "--owner=ann", "--blocked-by=1,2")
    [text] = mail_to(crew, "ann")
    assert json.loads(text)["description"].endswith("before these are completed: #1 (Task 1).")
    assert added["description"] == "All"
    crew.session(1, letter("ci", text))
    (crew.path / "tasks/crew/6.json").unlink()
    assert get("tasks", "show", "crew", 6, "--history")["description"] == "All"


@pytest.mark.parametrize("status", ["completed", "deleted"])
def test_an_owner_is_told_once_when_the_last_blocker_is_closed(crew, status):
    run("tasks", "update", "crew", 1, "--status", "in_progress")
    assert mail_to(crew, "bob") == []
    run("tasks", "update", "crew", 1, "--status", status)
    assert mail_to(crew, "ann") == []
    run("tasks", "update", "crew", 2, "--status", "completed")
    run("tasks", "update", "crew", 2, "--status", "completed")
    told = "Your task #{0} (Task {0}) is no longer blocked, and can be started."
    assert (mail_to(crew, "ann"), mail_to(crew, "bob")) == ([told.format(3)], [told.format(4)])


def test_unblocking_tells_the_owner_and_a_new_owner_gets_only_the_assignment(crew):
    run("tasks", "update", "crew", 4, "--unblock", 1)
    run("tasks", "update", "crew", 3, "--unblock", "1,2", "--owner", "bob")
    ready, assignment = mail_to(crew, "bob")
    assert "#4" in ready
    assert json.loads(assignment)["description"] == ""


def test_an_owner_who_has_left_or_cannot_be_reached_keeps_no_other_from_being_told(crew):
    crew.task("crew", 2, blockedBy=["1"], owner="gone")
    crew.task("crew", 3, blockedBy=["1"], owner="ann")
    crew.write("teams/crew/inboxes/ann.json", "{broken")
    done = run("tasks", "update", "crew", 1, "--status", "completed", status=3)
    assert "nobody was told that task 2 is ready" in done.err
    assert "task 1 was saved, but the owner of task 3 was not told" in done.err
    assert len(mail_to(crew, "bob")) == 1


@pytest.fixture
def named(home):
    """A team whose lead has made a task in the list `shared`."""
    home.team(TEAM, "ann")
    (home.path / "tasks" / TEAM).mkdir(parents=True)
    home.session(1, *create(1, "Oil"))
    home.task("shared", 1, subject="Oil")
    os.utime(home.task("other", 1), LONG_AGO)
    return home


@pytest.mark.parametrize("name", [TEAM, sid(1), "shared"])
def test_a_named_list_is_read_and_written_under_any_of_its_names(named, name):
    added = get("tasks", "add", name, "Wax", "--owner", "ann")
    assert (added["list"], added["id"]) == ("shared", "2")
    assert len(mail_to(named, "ann", TEAM)) == 1
    assert pluck("subject", get("tasks", name)) == ["Oil", "Wax"]
    assert get("teams", "show", TEAM)["task_counts"]["pending"] == 2
    assert pluck("list", get("tasks", "-p", "/w/shop")) == ["shared", "shared"]


@pytest.mark.parametrize("edit", [("--subject", "Grease"), ("--status", "deleted")])
def test_a_named_list_is_still_known_when_its_task_is_renamed_or_gone(named, edit):
    run("tasks", "update", TEAM, 1, *edit)
    assert get("tasks", "add", TEAM, "Wax")["list"] == "shared"


@pytest.mark.parametrize("own", ["1.json", ".highwatermark"])
def test_a_like_task_in_another_list_does_not_take_a_team_from_its_own(named, own):
    named.write(f"tasks/{TEAM}/{own}", {"subject": "Oil"} if own == "1.json" else "1")
    assert get("tasks", "add", TEAM, "Wax")["list"] == TEAM


def test_of_two_teams_on_one_list_the_one_with_the_member_is_told(named):
    named.team("second", "ann", "bob", lead=2)
    named.session(2, *create(2, "Wax"))
    named.task("shared", 2, subject="Wax")
    run("tasks", "add", "shared", "Buff", "--owner", "bob")
    assert "second" in run("tasks", "add", "shared", "Buff", "--owner", "ann", status=2).err
    run("tasks", "add", TEAM, "Buff", "--owner", "ann")
    told = [len(mail_to(named, *each)) for each in [("bob", "second"), ("ann", "second")]]
    assert (told, len(mail_to(named, "ann", TEAM))) == ([1, 0], 1)


@pytest.mark.parametrize("has_tasks", [False, True])
def test_a_running_team_with_no_task_yet_is_known_by_the_owner(home, client, has_tasks):
    home.team("crew", "ann")
    register(home, client.pid)
    if has_tasks:
        home.task("crew", 1)
    run("tasks", "add", "shared", "Oil", "--create", "--owner", "ann")
    assert len(mail_to(home, "ann")) == (0 if has_tasks else 1)


def test_a_resumed_session_has_the_list_that_it_went_on_in(home):
    home.session(1, *create(1, "Before"), *create(1, "After"))
    os.utime(home.task(TEAM, 1, subject="Before"), LONG_AGO)
    home.task("session-cccccccc", 1, subject="After", status="completed")
    assert pluck("subject", get("tasks", sid(1))) == ["After"]
    assert pluck("subject", get("wait", "tasks", sid(1))) == ["After"]
    assert pluck("subject", get("tasks", TEAM)) == ["Before"]


def test_a_fork_does_not_get_the_list_of_its_original(home):
    copied = create(1, "Oil")
    home.session(1, *copied)
    origin = {"forkedFrom": {"sessionId": sid(1)}}
    home.session(2, *(each | origin for each in copied), user("Go on"))
    home.task(TEAM, 1, subject="Oil")
    assert get("tasks", sid(2)) == []


def test_a_wait_that_began_before_the_first_task_moves_to_the_named_list(home, start):
    home.team(TEAM, "ann")
    (home.path / "tasks" / TEAM).mkdir(parents=True)
    waiter = start("wait", "tasks", TEAM).says("waiting")
    home.task("shared", 1, subject="Oil", status="completed")
    home.session(1, *create(1, "Oil"))
    status, tasks = waiter.finish()
    assert (status, pluck("list", tasks)) == (0, ["shared"])
