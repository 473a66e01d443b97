"""The commands that are timed, each with its peer and a check of its answer."""

import json
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import claudefs
from benchmarks.grow import NEEDLE

REPO = Path(__file__).parent.parent
_START_UP = "import click, orjson"  # The peer of the jobs whose time is mostly start-up.
_COMMON_WORD = "error"


class Job(NamedTuple):
    """A claudefs command to time, the name of its peer, and a check of its output."""

    name: str
    arguments: list[str]
    peer: str
    is_right: Callable[[bytes], bool]
    cold: bool = False  # whether each run starts without a cache
    appends: bool = False  # whether the huge file grows by a record before each run


def peers(root: Path, huge: Path) -> dict[str, list[str]]:
    """Return the command line of each peer, by its name."""
    binaries = sorted(REPO.glob(".cache/node/node_modules/@ccusage/ccusage-*/bin/ccusage"))
    for binary in binaries:
        binary.chmod(0o755)
    ccusage = str(binaries[0]) if binaries else "ccusage-native"
    return {
        "ccusage session": [ccusage, "claude", "session", "--offline", "--json"],
        "ccusage daily": [ccusage, "claude", "daily", "--offline", "--json"],
        "aiburn": [str(Path(sys.executable).with_name("aiburn")), "daily", "--claude", "--json"],
        "rg -l -F": ["rg", "-l", "-F", NEEDLE, str(root / "projects")],
        "rg -l -F -i": ["rg", "-l", "-F", "-i", NEEDLE, str(root / "projects")],
        "rg -c error": ["rg", "-c", _COMMON_WORD, str(root / "projects")],
        "claudefs grep -l": [str(Path(sys.executable).with_name("claudefs")), "grep", "-l", NEEDLE],
        "jq -c .": ["jq", "-c", ".", str(huge)],
        _START_UP: [sys.executable, "-c", _START_UP],
    }


def jobs(manifest: dict[str, Any], root: Path, huge: Path, team_root: Path) -> list[Job]:
    """Return every job, with checks that take the right answers from the manifest."""

    def has_all_sessions(output: bytes) -> bool:
        return bool(len(json.loads(output)) == manifest["sessions"])

    def has_all_tokens(output: bytes) -> bool:
        rows = json.loads(output)
        totals = {key: sum(row[key] for row in rows) for key in manifest["usage"]}
        return bool(totals == manifest["usage"])

    def has_tokens_of(session: str) -> Callable[[bytes], bool]:
        def check(output: bytes) -> bool:
            (whole,) = claudefs.token_usage(claudefs.Root(root, cache=False), (), session=session)
            return bool(sum(row["responses"] for row in json.loads(output)) == whole.responses)

        return check

    def has_all_calls(output: bytes) -> bool:
        return sum(row["calls"] for row in json.loads(output)) == event_count(kinds="tool_call")

    def finds_needles(output: bytes) -> bool:
        return sorted(output.decode().split()) == sorted(manifest["planted"])

    @cache
    def matching_events() -> Counter[str | None]:
        found = claudefs.grep(claudefs.Root(root, cache=False), _COMMON_WORD, thorough=True)
        return Counter(event.session_id for event in found)

    def names_sessions(output: bytes) -> bool:
        return output.decode().split() == list(matching_events())

    def counts_events(output: bytes) -> bool:
        expected = [f"{name}\t{count}" for name, count in matching_events().items()]
        return output.decode().splitlines() == expected

    @cache
    def event_count(**filters: Any) -> int:
        wanted, uncached = claudefs.EventFilter(**filters), claudefs.Root(root, cache=False)
        return sum(1 for _ in claudefs.read_events(uncached, wanted=wanted, thorough=True))

    def has_events(**filters: Any) -> Callable[[bytes], bool]:
        return lambda output: output.count(b"\n") == event_count(**filters)

    @cache
    def changed_files() -> int:
        return len(claudefs.list_changed_files(claudefs.Root(root, cache=False), all_sessions=True))

    def has_changed_files(output: bytes) -> bool:
        return output.count(b"\n") == changed_files()

    def lists(function: Callable[..., list[Any]], **given: Any) -> Callable[[bytes], bool]:
        count = cache(lambda: len(function(claudefs.Root(root, cache=False), **given)))
        return lambda output: output.count(b"\n") == count()

    def ranks_needles(output: bytes) -> bool:
        return sorted(row["id"] for row in json.loads(output)) == sorted(manifest["planted"])

    def has_lines(count: int) -> Callable[[bytes], bool]:
        return lambda output: output.count(b"\n") == count

    def contains(text: str) -> Callable[[bytes], bool]:
        return lambda output: text.encode() in output

    others = [file for file in root.glob("projects/*/*.jsonl") if file != huge]
    huge_id = huge.stem
    small_id = min(others, key=lambda file: (file.parent == huge.parent, file.stem)).stem
    # If it has no title, the huge file must be searched for a description of it.
    beside_id = min(others, key=lambda file: (file.parent != huge.parent, file.stem)).stem
    show, cat_all = ["sessions", "show", "--json"], ["cat", "--all"]
    sessions, usage = ["sessions", "--json"], ["usage", "--json"]
    send = ["--root", str(team_root), "inbox", "send", "researcher", "hello"]
    search = ["search", "--json", NEEDLE]
    complete = ["__complete", "cat", ""]
    recovery, sought = [], [("--commit", "0" * 40, 0), ("--pr", "0", 0)]
    if rare_file := manifest.get("rare_file"):  # a root that was grown without it cannot time this
        log, has_versions = ["files", "log", rare_file], has_lines(len(manifest["planted"]))
        recovery.append(Job("files log", log, "claudefs grep -l", has_versions, cold=True))
        sought.append(("--file", rare_file, len(manifest["planted"])))
    return [
        Job("sessions --json, cold", sessions, "ccusage session", has_all_sessions, cold=True),
        Job("sessions --json, warm", sessions, "ccusage session", has_all_sessions),
        *(
            Job(
                f"sessions --sort {key}",
                [*sessions, "--sort", key],
                "ccusage session",
                has_all_sessions,
            )
            for key in ("cost_usd", "active_seconds", "lines_added")
        ),
        *(
            Job(f"sessions {name}", ["sessions", name, value], "ccusage session", has_lines(count))
            for name, value, count in sought
        ),
        Job("usage --json, cold", usage, "ccusage daily", has_all_tokens, cold=True),
        Job("usage --json, cold", usage, "aiburn", has_all_tokens, cold=True),
        Job("usage --json, warm", usage, "ccusage daily", has_all_tokens),
        Job("usage --by branch", [*usage, "--by", "branch"], "ccusage daily", has_all_tokens),
        Job(
            "usage --by turn, huge file",
            [*usage, "--by", "turn", huge_id],
            "ccusage daily",
            has_tokens_of(huge_id),
        ),
        Job("usage tools", [*usage, "tools"], "ccusage daily", has_all_calls),
        Job(
            "sessions -n 25, cold",
            ["sessions", "-n", "25"],
            "ccusage session",
            has_lines(min(25, manifest["sessions"])),
            cold=True,
        ),
        Job("grep -l", ["grep", "-l", NEEDLE], "rg -l -F", finds_needles, cold=True),
        Job(
            "grep -l -i",
            ["grep", "-l", "-i", NEEDLE.upper()],
            "rg -l -F -i",
            finds_needles,
            cold=True,
        ),
        Job(
            "grep -l error", ["grep", "-l", _COMMON_WORD], "rg -c error", names_sessions, cold=True
        ),
        Job("grep -c error", ["grep", "-c", _COMMON_WORD], "rg -c error", counts_events, cold=True),
        Job("search, first run", search, "ccusage daily", ranks_needles, cold=True),
        Job("search, warm", search, "rg -l -F", ranks_needles),
        Job(
            "search -n 10, three common words",
            ["search", "-n", "10", "test", "file", _COMMON_WORD],
            "rg -l -F",
            has_lines(10),
        ),
        Job(
            "cat --all --since today",
            [*cat_all, "--since", "today"],
            _START_UP,
            has_events(since="today"),
        ),
        Job(
            "cat --all -k prompt",
            [*cat_all, "-k", "prompt"],
            "ccusage daily",
            has_events(kinds="prompt"),
        ),
        Job(
            "cat --all --tool Bash -k tool_call",
            [*cat_all, "--tool", "Bash", "-k", "tool_call"],
            "ccusage daily",
            has_events(tools="Bash", kinds="tool_call"),
        ),
        Job("cat --all --errors", [*cat_all, "--errors"], "ccusage daily", has_events(errors=True)),
        Job("files --all", ["files", "--all"], "ccusage daily", has_changed_files),
        Job("todos", ["todos"], "ccusage daily", lists(claudefs.list_todos)),
        Job(
            "tasks --history",
            ["tasks", "--history"],
            "ccusage daily",
            lists(claudefs.list_tasks, history=True),
        ),
        Job("plans", ["plans"], "ccusage daily", lists(claudefs.list_plans)),
        Job(
            "tail --all -n 20 -k prompt",
            ["tail", "--all", "-n", "20", "-k", "prompt"],
            "ccusage daily",
            lambda output: output.count(b"\n") == min(20, event_count(kinds="prompt")),
        ),
        Job("sessions show, huge file, warm", [*show, huge_id], _START_UP, contains(huge_id)),
        Job(
            "sessions show, huge file, after an append",
            [*show, huge_id],
            _START_UP,
            contains(huge_id),
            appends=True,
        ),
        Job(
            "sessions show, small file, cold",
            [*show, small_id],
            _START_UP,
            contains(small_id),
            cold=True,
        ),
        Job(
            "sessions show, small file beside the huge one, cold",
            [*show, beside_id],
            _START_UP,
            contains(beside_id),
            cold=True,
        ),
        *recovery,
        Job("tail, no session named", ["tail"], _START_UP, has_lines(10)),
        Job("tail -n 20, huge file", ["tail", "-n", "20", huge_id], _START_UP, has_lines(20)),
        Job("cat --ndjson, huge file", ["cat", "--ndjson", huge_id], "jq -c .", contains(huge_id)),
        Job("export, huge file", ["export", huge_id], "jq -c .", contains(huge_id)),
        Job("inbox send", send, _START_UP, contains("written")),
        Job("Tab for a session, cold", complete, _START_UP, contains(huge_id[:8]), cold=True),
        Job("Tab for a session, warm", complete, _START_UP, contains(huge_id[:8])),
    ]


def as_it_is(root: Path) -> dict[str, Any]:
    """A manifest of a root that was not grown. Its answers are claudefs's own, without a cache."""
    uncached = claudefs.Root(root, cache=False)
    (usage,) = claudefs.token_usage(uncached, by=())
    files = list(root.glob("projects/*/*.jsonl"))
    return {
        "sessions": len(claudefs.list_sessions(uncached)),
        "bytes": sum(file.stat().st_size for file in files),
        "usage": {"responses": usage.responses, "output_tokens": usage.output_tokens},
        "planted": [],
        "huge": max(files, key=lambda file: file.stat().st_size),
    }


def suits_any_root(job: Job) -> bool:
    """Whether a job can run on a root that was not grown. It must write to no transcript.

    Tab offers only recent sessions, and only in a grown root is the huge one sure to be recent.
    """
    return not job.appends and job.arguments[0] != "__complete"
