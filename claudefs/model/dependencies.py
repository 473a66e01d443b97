"""The tasks of one list as a graph."""

from collections.abc import Iterable

from claudefs.model.work import Task


class Dependencies:
    """An edge counts if either of its tasks states it."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self.tasks = {task.id: task for task in tasks}
        self.blocks: dict[str, list[str]] = {name: [] for name in self.tasks}
        self.blockers: dict[str, list[str]] = {name: [] for name in self.tasks}
        self.missing: list[tuple[str, str]] = []  # a task, and a blocker that is not there
        for task in self.tasks.values():
            for blocker in task.blocked_by:
                if blocker in self.tasks:
                    self.link(blocker, task.id)
                else:
                    self.missing.append((task.id, blocker))
        for task in self.tasks.values():
            for blocked in filter(self.tasks.__contains__, task.blocks):
                self.link(task.id, blocked)

    def link(self, blocker: str, blocked: str) -> None:
        if blocker not in self.blockers[blocked]:
            self.blocks[blocker].append(blocked)
            self.blockers[blocked].append(blocker)

    def path(self, start: str, end: str) -> list[str] | None:
        """The shortest chain of at least one edge by which `start` blocks `end`."""
        reached_from: dict[str, str] = {}
        frontier = [start]
        for name in frontier:
            for blocked in self.blocks[name]:
                if blocked == end:
                    chain = [end, name]
                    while chain[-1] != start:
                        chain.append(reached_from[chain[-1]])
                    return chain[::-1]
                if blocked not in reached_from and blocked != start:
                    reached_from[blocked] = name
                    frontier.append(blocked)
        return None

    def cycles(self) -> list[list[str]]:
        """Enough cycles to name every task that lies on one. Each ends where it starts."""
        waiting = {name: len(blockers) for name, blockers in self.blockers.items()}
        free = [name for name, count in waiting.items() if not count]
        for name in free:
            for blocked in self.blocks[name]:
                waiting[blocked] -= 1
                if not waiting[blocked]:
                    free.append(blocked)
        found, cleared = [], set(free)
        for name in self.tasks:
            if name not in cleared and (cycle := self.path(name, name)):
                found.append(cycle)
                cleared.update(cycle)
        return found


def spell_chain(chain: list[str]) -> str:
    return " → ".join(f"#{name}" for name in chain)
