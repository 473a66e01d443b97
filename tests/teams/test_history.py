"""Tasks and mail that are rebuilt from transcripts belong where the client had them."""

import json

import pytest
from support.build import letter, record, sid, user
from support.build_edits import step
from support.drive import get, pluck, screen

OWN = sid(1)


def on_both(records, team):
    return [each | {"teamName": team} for each in records] if team else records


def create(number, subject, team=None):
    outcome = {"task": {"id": str(number), "subject": subject}}
    return on_both(step("TaskCreate", {"title": subject}, outcome), team)


def complete(number, team=None, key="taskId"):
    outcome = {"success": True, "taskId": str(number), "updatedFields": ["status"]}
    return on_both(step("TaskUpdate", {key: str(number), "status": "completed"}, outcome), team)


def make_team(name, team=None):
    return on_both(step("TeamCreate", {"team_name": "asked"}, {"team_name": name}), team)


def delete_team(name, success=True):
    return step("TeamDelete", {}, {"success": success, "team_name": name})


def assignment(number, subject):
    return letter("ci", {"type": "task_assignment", "taskId": str(number), "subject": subject})


def history(*name):
    tasks = get("tasks", *name, "--history")
    return [(task["list"], task["subject"], task["status"]) for task in tasks]


@pytest.mark.parametrize("key", ["taskId", "task_id", "id", "anything"])
def test_an_update_counts_however_its_id_is_spelt(home, key):
    home.session(1, *create(1, "Oil"), *complete(1, key=key))
    assert history() == [(OWN, "Oil", "completed")]


@pytest.mark.parametrize("outcome", [{"success": False, "taskId": "1"}, None])
def test_an_update_that_was_turned_down_changes_nothing(home, outcome):
    update = step("TaskUpdate", {"taskId": "1", "status": "completed"}, outcome, "Task not found")
    home.session(1, *create(1, "Oil"), *update)
    assert history() == [(OWN, "Oil", "pending")]


@pytest.mark.parametrize("stamp", ["crew", None])
def test_tasks_go_to_the_team_only_while_it_exists(home, stamp):
    home.session(
        1,
        *create(1, "Own", stamp),  # stamped early, and the last update not at all
        *make_team("crew", stamp),
        *create(1, "Shared", stamp),
        *delete_team("crew", success=False),
        *create(2, "Last", stamp),
        *complete(2),
        *delete_team("crew"),
        *complete(1),
    )
    shared = [("crew", "Shared", "pending"), ("crew", "Last", "completed")]
    assert history() == history(OWN) == [(OWN, "Own", "completed"), *shared]
    assert history("crew") == shared


def test_an_update_removes_the_metadata_that_it_sets_to_null(home):
    given = ({"taskId": "1", "metadata": each} for each in ({"a": 1, "b": 2}, {"a": None}))
    updates = (step("TaskUpdate", each, {"success": True}) for each in given)
    home.session(1, *create(1, "Oil"), *(record for each in updates for record in each))
    assert pluck("metadata", get("tasks", "--history")) == [{"b": 2}]


def test_a_list_whose_name_is_as_long_as_an_id_is_shown_whole(home):
    name = "feat-fix-the-cart".ljust(36, "s")
    home.task(name, 1)
    assert name in screen("tasks", columns=120)


def test_a_lead_that_was_resumed_without_its_team_has_its_own_list(home):
    home.session(1, *make_team("crew", "crew"), *create(1, "Shared", "crew"), *create(1, "Own"))
    assert pluck("list", get("tasks", "--history")) == [OWN, "crew"]


@pytest.mark.parametrize("second", ["Before", "After"])
@pytest.mark.parametrize("folders", [(), ("session-00000001", "session-cccccccc")])
def test_numbering_from_one_again_begins_a_new_list(home, second, folders):
    home.session(1, *create(4, "Before"), *create(1, second), *create(4, second), *complete(4))
    if folders:
        home.task(folders[0], 4, subject="Before")
        home.task(folders[1], 1, subject=second)
    old, new = folders or (f"{OWN}~1", OWN)
    assert history(OWN) == [
        (old, "Before", "pending"),
        (new, second, "pending"),
        (new, second, "completed"),
    ]
    assert get("tasks", "show", OWN, "4", "--history")["list"] == new


def test_tasks_that_were_created_at_once_share_a_list(home):
    (first, one), (second, two) = create(1, "One"), create(2, "Two")
    one["timestamp"] = record("")["timestamp"]
    home.session(1, first, second, two, one)
    assert pluck("list", get("tasks", "--history")) == [OWN, OWN]


def test_a_named_list_has_the_tasks_of_a_team_and_of_a_later_session(home):
    home.team("crew")
    home.session(1, *create(1, "Done"), *create(2, "Open"))
    home.session(2, *complete(1))
    home.task("shared", 2, subject="Open")
    expected = [("shared", "Done", "completed"), ("shared", "Open", "pending")]
    assert history() == history("crew") == history(sid(2)) == expected


def test_a_task_of_the_same_subject_in_another_sessions_list_is_another_task(home):
    home.session(1, *create(1, "Test"), *complete(1))
    home.session(2, *create(1, "Test"))
    home.task("session-00000002", 1, subject="Test")
    assert history() == [(OWN, "Test", "completed"), ("session-00000002", "Test", "pending")]


TASK = {"id": "1", "subject": "Fix", "status": "pending", "owner": "qa"}


@pytest.mark.parametrize(
    "told",
    [
        lambda: [assignment(1, "Fix")],
        lambda: [assignment(1, "Fix"), assignment(1, "A task of another list")],
        lambda: step("TaskList", {}, {"tasks": [TASK]}),
        lambda: step("TaskGet", {"taskId": "1"}, {"task": TASK}),
        lambda: [record("attachment", attachment={"type": "task_reminder", "content": [TASK]})],
        lambda: [
            *create(1, "Fix"),
            *step("TaskUpdate", {"id": 1}, None, "Updated task #1 owner, status"),
        ],
    ],
)
def test_a_task_keeps_the_subject_and_owner_that_any_record_gives(home, told):
    home.session(1, user("go"))
    path = home.agent(1, "a1", *told(), *complete(1))
    path.with_suffix(".meta.json").write_text(json.dumps({"name": "qa", "teamName": "crew"}))
    (task,) = get("tasks", "crew", "--history")
    assert (task["subject"], task["owner"], task["status"]) == ("Fix", "qa", "completed")


@pytest.mark.parametrize("has_own_file", [False, True])
def test_a_subagents_calls_count_once_where_progress_records_repeat_them(home, has_own_file):
    calls = step("TaskCreate", {"subject": "Oil"}, None, "Task #1 created successfully: Oil")
    repeats = (record("progress", data={"type": "agent_progress", "message": e}) for e in calls)
    home.session(1, user("go"), *repeats)
    if has_own_file:
        home.agent(1, "a1", *calls)
    assert history() == [(OWN, "Oil", "pending")]


def test_mail_goes_under_the_team_that_the_session_had_made(home):
    first = [*make_team("garden"), letter("qa", "one")]
    to_teammate = letter("team-lead", "two")
    between = [*delete_team("garden"), letter("qa", "late")]
    home.session(1, user("go"), *first, *between, *make_team("house"), letter("qa", "three"))
    home.agent(1, "a1", to_teammate)
    found = [(each["text"], each["team"]) for each in get("inbox", "--history")][::-1]
    assert found == [("one", "garden"), ("two", "garden"), ("late", "garden"), ("three", "house")]
