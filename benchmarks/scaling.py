"""Run each command on N and on 10 N of each kind of thing, and flag what grows faster than that."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import crowds
from benchmarks.crowds import SESSION, TEAM
from benchmarks.measure import Runner

_FACTOR = 10
_MOST_GROWTH = 15
# A cost above start-up's that is less than this is mostly noise, and counts as this much.
_LEAST_SECONDS = 0.05
_LEAST_MEGABYTES = 3
_ARCHIVE = "archive -n ARCHIVE"
_ON_ALL_SESSIONS = ["sessions", "usage", "grep needle", "cat --all", "doctor", _ARCHIVE, "watch"]
_ON_ONE_SESSION = [f"sessions show {SESSION}", f"sessions tree {SESSION}", f"export {SESSION}"]


class Crowd(NamedTuple):
    """A kind of thing, its N, what fills a root with it, and the commands that it concerns."""

    name: str
    size: int
    fill: Callable[[Path, int], None]
    commands: list[str]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


CROWDS = [
    Crowd(
        "sessions",
        1000,
        crowds.sessions,
        [*_ON_ALL_SESSIONS, *_ON_ONE_SESSION, "projects", "tail latest", "inbox --history"],
    ),
    Crowd(
        "subagents",
        500,
        crowds.subagents,
        [
            *_ON_ALL_SESSIONS,
            *_ON_ONE_SESSION,
            f"cat --active --subagents {SESSION}",
            f"tail --subagents {SESSION}",
        ],
    ),
    Crowd("orphaned subagents", 300, crowds.orphans, _ON_ALL_SESSIONS),
    Crowd("forks", 500, crowds.forks, [*_ON_ALL_SESSIONS, *_ON_ONE_SESSION]),
    Crowd(
        "tasks",
        1000,
        crowds.tasks,
        [
            f"tasks list {TEAM}",
            f"tasks graph {TEAM} --as dot",
            f"tasks show {TEAM} 1",
            f"tasks add {TEAM} more --blocked-by 1",
            f"teams show {TEAM}",
            "doctor",
            _ARCHIVE,
            "watch",
        ],
    ),
    Crowd(
        "messages",
        2000,
        crowds.messages,
        [
            "inbox",
            "inbox --history",
            f"inbox send builder@{TEAM} hello",
            f"teams show {TEAM}",
            "doctor",
            "watch",
        ],
    ),
    Crowd("todo files", 1000, crowds.todo_files, ["todos", "doctor", _ARCHIVE, "watch"]),
]


def rows(claudefs: str, scratch: Path, names: list[str], runs: int) -> Iterator[list[str]]:
    """Yield the table's header, and its rows for the crowds with these names, or for all."""
    yield ["Things", "N", "Command", "CPU", "At 10 N", "Growth", "Memory", "At 10 N", "Growth", ""]
    yield ["---", "--:", "---", "--:", "--:", "--:", "--:", "--:", "--:", "---"]
    for crowd in CROWDS:
        if names and crowd.name not in names:
            continue
        runners = []
        for count in (1, crowd.size, crowd.size * _FACTOR):
            root = scratch / "scaling" / str(count)
            crowd.fill(root, count)
            runners.append(Runner(scratch, root))
        for command in crowd.commands:
            line = [claudefs, *command.replace("ARCHIVE", str(scratch / "archive")).split()]
            costs = [_least_cost(runner, line, runs) for runner in runners]
            shown = command.replace(SESSION, "ID")
            yield [crowd.name, f"{crowd.size:,}", f"`{shown}`", *cells(*costs)]
        shutil.rmtree(scratch / "scaling")


def cells(start_up: Cost, small: Cost, large: Cost) -> list[str]:
    """The times and their growth, the same of memory, and the flag."""
    time = _growth(start_up.seconds, small.seconds, large.seconds, _LEAST_SECONDS)
    memory = _growth(start_up.megabytes, small.megabytes, large.megabytes, _LEAST_MEGABYTES)
    return [
        f"{small.seconds:.2f} s",
        f"{large.seconds:.2f} s",
        f"{time:.1f}x",
        f"{small.megabytes:.0f} MB",
        f"{large.megabytes:.0f} MB",
        f"{memory:.1f}x",
        "**grows too fast**" if max(time, memory) > _MOST_GROWTH else "",
    ]


def _growth(start_up: float, small: float, large: float, least: float) -> float:
    return max(large - start_up, least) / max(small - start_up, least)


def _least_cost(runner: Runner, command: list[str], runs: int) -> Cost:
    """What a command costs without a cache. Of `watch`, the time until it is ready counts."""
    costs = []
    for _ in range(runs):
        runner.clear_cache()
        run = runner.run_until_ready(command) if "watch" in command else runner.run(command)
        costs.append(Cost(run.cpu_seconds, run.megabytes))
    return min(costs)
