"""`tasks add` and `tasks update`, as the client's own tools see them."""

from tools.client.checks.bench import Bench, unique
from tools.client.checks.command import expect
from tools.client.mock_api import call
from tools.client.team import TEAMMATE


def add(bench: Bench) -> None:
    subject = unique("task")
    task_id = add_task(bench, subject)
    row = _client_row(bench, subject)
    expect(row.startswith(f"#{task_id} "), f"the client lists task {task_id} as {row!r}")


def update(bench: Bench) -> None:
    blocker, task_id, subject = add_task(bench), add_task(bench), unique("renamed")
    changes = "--subject", subject, "--status", "in_progress", "--blocked-by", blocker
    bench.run("tasks", "update", bench.team, task_id, *changes)
    row = _client_row(bench, subject)
    expect("in_progress" in row and f"blocked by #{blocker}" in row, f"the client lists {row!r}")


def assign(bench: Bench) -> None:
    subject = unique("task")
    bench.run("tasks", "add", bench.team, subject, "--owner", TEAMMATE)
    # An idle teammate may also claim a task unasked, which brings the subject but no assignment.
    lines = bench.await_told(TEAMMATE, subject).splitlines()
    is_assigned = any(subject in line and "task_assignment" in line for line in lines)
    expect(is_assigned, "the teammate got the task, but no task_assignment")
    row = _client_row(bench, subject)
    expect(TEAMMATE in row, f"the client lists {row!r}")


def add_task(bench: Bench, subject: str = "Tidy up", owner: str | None = None) -> str:
    """An owner keeps the idle teammate from claiming the task."""
    assignment = ("--owner", owner) if owner else ()
    return str(bench.run("tasks", "add", bench.team, subject, *assignment)["id"])


def _client_row(bench: Bench, subject: str) -> str:
    listing = bench.have_lead_call(call("TaskList"))
    rows = [row for row in listing.splitlines() if subject in row]
    expect(len(rows) == 1, f"TaskList shows {subject} {len(rows)} times: {listing!r}")
    return rows[0]
