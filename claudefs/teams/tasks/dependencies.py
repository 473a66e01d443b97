"""The tasks of one list as a graph."""

from collections import deque
from collections.abc import Container, Iterable
from typing import NamedTuple

from claudefs.model.work import CLOSED_STATUSES, Task


class Cycle(NamedTuple):
    """A group of tasks that all wait for each other."""

    chain: list[str]  # one cycle among them, which ends where it starts
    others: list[str]  # the rest, which lie on further cycles

    def __str__(self) -> str:
        others = ", ".join(f"#{task_id}" for task_id in self.others)
        return spell_chain(self.chain) + (f", and more cycles through {others}" if others else "")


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
            for blocker, blocked in sorted(self._stated_by_blockers() - self._stated_by_blocked()):
                if blocked in self.tasks:
                    self._link(blocker, blocked)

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

    def one_sided(self) -> list[tuple[str, str]]:
        """Return each blocker and blocked task of which only one names the other."""
        return sorted(self._stated_by_blockers() ^ self._stated_by_blocked())

    def _stated_by_blockers(self) -> set[tuple[str, str]]:
        return {(task.id, blocked) for task in self.tasks.values() for blocked in task.blocks}

    def _stated_by_blocked(self) -> set[tuple[str, str]]:
        return {(blocker, task.id) for task in self.tasks.values() for blocker in task.blocked_by}

    def path(
        self, start: str, ends: Container[str], within: Container[str] | None = None
    ) -> list[str] | None:
        """Return the shortest chain of at least one edge by which `start` blocks one of `ends`."""
        passable = self.tasks if within is None else within
        reached_from: dict[str, str] = {}
        queue = deque([start])
        while queue:
            task_id = queue.popleft()
            for blocked in self.blocks[task_id]:
                if blocked in ends:
                    chain = [blocked, task_id]
                    while chain[-1] != start:
                        chain.append(reached_from[chain[-1]])
                    return chain[::-1]
                if blocked in passable and blocked not in reached_from and blocked != start:
                    reached_from[blocked] = task_id
                    queue.append(blocked)
        return None

    def cycles(self) -> list[Cycle]:
        """Return each group of tasks that wait for each other, in linear time."""
        found = []
        for group in self._strong_components():
            if chain := self.path(group[0], {group[0]}, within=set(group)):
                on_chain = set(chain)
                found.append(Cycle(chain, [name for name in group if name not in on_chain]))
        return found

    def _strong_components(self) -> list[list[str]]:
        """Group the tasks that can all reach each other, by Kosaraju's algorithm."""
        leader_of: dict[str, str] = {}
        for leader in reversed(self._in_postorder()):
            pending = [leader]
            while pending:
                task_id = pending.pop()
                if task_id not in leader_of:
                    leader_of[task_id] = leader
                    pending += self.blockers[task_id]
        groups: dict[str, list[str]] = {}
        for task_id in self.tasks:
            groups.setdefault(leader_of[task_id], []).append(task_id)
        return list(groups.values())

    def _in_postorder(self) -> list[str]:
        """List the tasks in the order in which a depth-first search leaves them."""
        order = []
        seen = set()
        pending = [(task_id, False) for task_id in self.tasks]
        while pending:
            task_id, is_leaving = pending.pop()
            if is_leaving:
                order.append(task_id)
            elif task_id not in seen:
                seen.add(task_id)
                pending.append((task_id, True))
                pending += ((blocked, False) for blocked in self.blocks[task_id])
        return order


def spell_chain(chain: list[str]) -> str:
    return " → ".join(f"#{task_id}" for task_id in chain)
