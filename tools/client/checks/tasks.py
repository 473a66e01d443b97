"""Checks of `tasks add` and `tasks update`, through the client's own TaskList tool."""

from tools.client.checks.command import expect
from tools.client.checks.harness import PANE, Harness, Setup, unique
from tools.client.mock_api import call, say
from tools.client.team import LEAD, TEAMMATE
from tools.client.terminal import Client

NAMED_LISTS = (
    Setup("named", task_list="shared", since=PANE.since),
    Setup("named-pane", task_list="shared", since=PANE.since, in_pane=True),
)
TO_RESUME = (Setup("resumed", since=PANE.since),)  # its check ends the client


def add(harness: Harness) -> None:
    """The client lists an added task under the id that claudefs gave it."""
    subject = unique("task")
    task_id = add_task(harness, subject)
    row = _task_list_row(harness, subject)
    expect(row.startswith(f"#{task_id} "), f"the client lists task {task_id} as {row!r}")


def update(harness: Harness) -> None:
    """The client lists a task's new subject, status and blocker."""
    blocker = add_task(harness)
    task_id = add_task(harness)
    subject = unique("renamed")
    changes = "--subject", subject, "--status", "in_progress", "--blocked-by", blocker
    harness.run("tasks", "update", harness.team, task_id, *changes)
    row = _task_list_row(harness, subject)
    expect("in_progress" in row and f"blocked by #{blocker}" in row, f"the client lists {row!r}")


def assign(harness: Harness) -> None:
    """`--owner` sends the teammate an assignment, and the client lists the owner."""
    subject = unique("task")
    harness.run("tasks", "add", harness.team, subject, "--owner", TEAMMATE)
    # An idle teammate may also claim a task unasked, which brings the subject but no assignment.
    lines = harness.await_input(TEAMMATE, subject).splitlines()
    is_assigned = any(subject in line and "task_assignment" in line for line in lines)
    expect(is_assigned, "the teammate got the task, but no task_assignment")
    row = _task_list_row(harness, subject)
    expect(TEAMMATE in row, f"the client lists {row!r}")


def unblock(harness: Harness) -> None:
    """The model of a blocked task's owner learns of the blocker, and then of its completion."""
    blocker_subject, subject = unique("blocker"), unique("task")
    blocker = add_task(harness, blocker_subject, owner=LEAD)
    harness.run("tasks", "add", harness.team, subject, "--owner", TEAMMATE, "--blocked-by", blocker)
    harness.await_input(TEAMMATE, f"are completed: #{blocker} ({blocker_subject})")
    harness.run("tasks", "update", harness.team, blocker, "--status", "completed")
    harness.await_input(TEAMMATE, f"({subject}) is no longer blocked")


def named_list(harness: Harness) -> None:
    """A team's named list is written and read under both names, also once it has been wiped."""
    name = str(harness.setup.task_list)
    waiter = harness.start("wait", "tasks", harness.team)
    # Before the team's first task, nothing on disk ties it to the list.
    first = unique("task")
    harness.run("tasks", "add", name, first, "--create", "--owner", TEAMMATE)
    harness.await_input(TEAMMATE, first)
    _task_list_row(harness, first)
    for given in (harness.team, name):
        subject = unique("task")
        harness.run("tasks", "add", given, subject, "--owner", TEAMMATE)
        harness.await_input(TEAMMATE, subject)
        _task_list_row(harness, subject)
    listed = harness.run("tasks", "list", harness.team)
    counts = harness.run("teams", "show", harness.team)["task_counts"]
    expect(len(listed) == counts["pending"] == 3, f"the team has {listed}, counted as {counts}")
    for task in listed:
        harness.have_lead_call(call("TaskUpdate", taskId=task["id"], status="completed"))
    waiter.finish()
    folder = harness.sandbox.config / "tasks" / name
    harness.client.await_that("wipe of the list", lambda: not any(folder.glob("*.json")))
    add(harness)


def resumed(harness: Harness) -> None:
    """A session that is resumed inside another client is found in that client's list."""
    harness.client.exit()
    prompt, subject = unique("prompt"), unique("task")
    harness.api.scripts[prompt] = lambda _: [[say("Ready.")]]
    harness.client = Client(harness.sandbox, harness.api, prompt)
    harness.client.await_answer(prompt)
    harness.client.enter(f"/resume {harness.session_id}")
    harness.client.await_quiet_screen()
    harness.have_lead_call(call("TaskCreate", subject=subject, description="After the resume"))
    while_running = harness.run("tasks", "list", harness.session_id)
    harness.client.exit()
    for tasks in (while_running, harness.run("tasks", "list", harness.session_id)):
        expect(subject in [task["subject"] for task in tasks], f"the session's tasks are {tasks}")


def add_task(harness: Harness, subject: str = "Tidy up", owner: str | None = None) -> str:
    """Add a task and return its id. An owner keeps the idle teammate from claiming it."""
    assignment = ("--owner", owner) if owner else ()
    return str(harness.run("tasks", "add", harness.team, subject, *assignment)["id"])


def _task_list_row(harness: Harness, subject: str) -> str:
    """Have the lead call TaskList, and return the one row that holds `subject`."""
    listing = harness.have_lead_call(call("TaskList"))
    rows = [row for row in listing.splitlines() if subject in row]
    expect(len(rows) == 1, f"TaskList shows {subject} {len(rows)} times: {listing!r}")
    return rows[0]
