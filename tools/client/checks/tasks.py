"""Checks of `tasks add` and `tasks update`, through the client's own TaskList tool."""

from tools.client.checks.command import expect
from tools.client.checks.harness import Harness, unique
from tools.client.mock_api import call
from tools.client.team import TEAMMATE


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
