"""The tasks of one list as a graph."""

from collections import deque
from collections.abc import Iterable

from claudefs.model.work import CLOSED_STATUSES, Task


class Dependencies:
    """Which task blocks which.

    The client writes each dependency to both tasks, but holds a task back only for what its own
    `blockedBy` names. So only those are edges here. An edit must also allow for a dependency
    that is half written, and asks for `either_side`.
    """

    def __init__(self, tasks: Iterable[Task], *, either_side: bool = False) -> None:
        self.tasks = {task.id: task for task in tasks}
        self.blocks: dict[str, list[str]] = {task_id: [] for task_id in self.tasks}
        self.blockers: dict[str, list[str]] = {task_id: [] for task_id in self.tasks}
        self.missing: list[tuple[str, str]] = []  # a task, and a blocker that is not there
        for task in self.tasks.values():
            for blocker in task.blocked_by:
                if blocker in self.tasks:
                    self._link(blocker, task.id)
                else:
                    self.missing.append((task.id, blocker))
        if either_side:
            for task in self.tasks.values():
                for blocked in task.blocks:
                    if blocked in self.tasks and task.id not in self.blockers[blocked]:
                        self._link(task.id, blocked)

    def _link(self, blocker: str, blocked: str) -> None:
        self.blocks[blocker].append(blocked)
        self.blockers[blocked].append(blocker)

    def is_ready(self, task: Task) -> bool:
        """Whether the task is pending, and none of its blockers is open."""
        return task.status == "pending" and all(
            self.tasks[blocker].status in CLOSED_STATUSES
            for blocker in task.blocked_by
            if blocker in self.tasks
        )

    def path(self, start: str, end: str) -> list[str] | None:
        """Return the shortest chain of at least one edge by which `start` blocks `end`."""
        reached_from: dict[str, str] = {}
        queue = deque([start])
        while queue:
            task_id = queue.popleft()
            for blocked in self.blocks[task_id]:
                if blocked == end:
                    chain = [end, task_id]
                    while chain[-1] != start:
                        chain.append(reached_from[chain[-1]])
                    return chain[::-1]
                if blocked not in reached_from and blocked != start:
                    reached_from[blocked] = task_id
                    queue.append(blocked)
        return None

    def cycles(self) -> list[list[str]]:
        """Return enough cycles to name every task that lies on one. Each ends where it starts."""
        found = []
        accounted_for = self._clear_of_cycles()
        for task_id in self.tasks:
            if task_id not in accounted_for and (cycle := self.path(task_id, task_id)):
                found.append(cycle)
                accounted_for.update(cycle)
        return found

    def _clear_of_cycles(self) -> set[str]:
        """Return the tasks that a topological sort reaches, which no cycle holds back."""
        blockers_left = {task_id: len(blockers) for task_id, blockers in self.blockers.items()}
        unblocked = [task_id for task_id, count in blockers_left.items() if count == 0]
        reached = set()
        while unblocked:
            task_id = unblocked.pop()
            reached.add(task_id)
            for blocked in self.blocks[task_id]:
                blockers_left[blocked] -= 1
                if blockers_left[blocked] == 0:
                    unblocked.append(blocked)
        return reached


def spell_chain(chain: list[str]) -> str:
    return " → ".join(f"#{task_id}" for task_id in chain)
