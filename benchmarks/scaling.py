"""Run each command on N and on 10 N of each kind of thing, and flag what grows faster than that."""

import math
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import crowds
from benchmarks.crowds import SESSION, TEAM
from benchmarks.measure import Runner

_FACTOR = 10
_MOST_GROWTH = 15
_GIVE_UP_GROWTH = 20  # quadratic work at 10 N could take all of the machine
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


# A cost above start-up's that is less than this is mostly noise, and counts as this much.
_LEAST = Cost(seconds=0.1, megabytes=3)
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
    Crowd("orphaned subagents", 200, crowds.orphans, _ON_ALL_SESSIONS),
    Crowd("forks", 500, crowds.forks, [*_ON_ALL_SESSIONS, *_ON_ONE_SESSION]),
    Crowd(
        "tasks",
        2000,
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
        4000,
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
    Crowd(
        "teams",
        150,
        crowds.teams,
        ["teams", "inbox --history", "watch", "watch --initial", "wait message --since 2026-01-01"],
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
            costs = _least_costs(runners, line, runs)
            shown = command.replace(SESSION, "ID")
            yield [crowd.name, f"{crowd.size:,}", f"`{shown}`", *_cells(*costs)]
        shutil.rmtree(scratch / "scaling")


def _cells(start_up: Cost, small: Cost, large: Cost) -> list[str]:
    """The times and their growth, the same of memory, and the flag."""
    time, memory = _growth(start_up, small, large)
    return [
        f"{small.seconds:.2f} s",
        f"{large.seconds:.2f} s",
        f"{time:.1f}x",
        f"{small.megabytes:.0f} MB",
        f"{large.megabytes:.0f} MB",
        f"{memory:.1f}x",
        "**grows too fast**" if max(time, memory) > _MOST_GROWTH else "",
    ]


def _growth(start_up: Cost, small: Cost, large: Cost) -> list[float]:
    """How many times the time and the memory grow, above what start-up takes."""
    return [
        max(at_large - base, least) / max(at_small - base, least)
        for base, at_small, at_large, least in zip(start_up, small, large, _LEAST, strict=True)
    ]


def _least_costs(runners: list[Runner], command: list[str], runs: int) -> list[Cost]:
    """Measure a command on the three roots, and again while noise might explain a flag."""
    least: list[Cost] = []
    for _ in range(runs):
        costs = [_cost(runner, command) for runner in runners[:-1]]
        costs.append(_cost(runners[-1], command, math.ceil(costs[-1].seconds * _GIVE_UP_GROWTH)))
        least = list(map(min, least or costs, costs))
        if max(_growth(*least)) <= _MOST_GROWTH:
            break
    return least


def _cost(runner: Runner, command: list[str], cpu_limit: int | None = None) -> Cost:
    """What a command costs without a cache. Of `watch`, the time until it is ready counts."""
    runner.clear_cache()
    run = runner.run_until_ready(command) if "watch" in command else runner.run(command, cpu_limit)
    return Cost(run.cpu_seconds, run.megabytes)
