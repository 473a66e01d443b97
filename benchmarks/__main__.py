"""Grow a large root, check claudefs's answers on it, and time it beside its peers."""

import argparse
import json
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import claudefs
from benchmarks import scaling
from benchmarks.grow import NEEDLE, grow
from benchmarks.measure import Runner

_REPO = Path(__file__).parent.parent
_CLAUDEFS = str(Path(sys.executable).with_name("claudefs"))
_SIZE_UNITS = {"M": 1e6, "G": 1e9}
_START_UP = "import click, orjson"  # The peer of the jobs whose time is mostly start-up.
_COMMON_WORD = "error"
_FOLLOWERS = {
    "tail -f": ["tail", "-f", "-n", "1", "latest"],
    "tail -f --poll": ["tail", "-f", "-n", "1", "latest", "--poll"],
    "watch": ["watch"],
    "watch --poll": ["watch", "--poll"],
}


class Job(NamedTuple):
    """A claudefs command to time, the name of its peer, and a check of its output."""

    name: str
    arguments: list[str]
    peer: str
    is_right: Callable[[bytes], bool]
    cold: bool = False  # whether each run starts without a cache


def peers(root: Path, huge: Path) -> dict[str, list[str]]:
    """Return the command line of each peer, by its name."""
    binaries = sorted(_REPO.glob(".cache/node/node_modules/@ccusage/ccusage-*/bin/ccusage"))
    for binary in binaries:
        binary.chmod(0o755)
    ccusage = str(binaries[0]) if binaries else "ccusage-native"
    return {
        "ccusage session": [ccusage, "claude", "session", "--offline", "--json"],
        "ccusage daily": [ccusage, "claude", "daily", "--offline", "--json"],
        "rg -l -F": ["rg", "-l", "-F", NEEDLE, str(root / "projects")],
        "rg -l -F -i": ["rg", "-l", "-F", "-i", NEEDLE, str(root / "projects")],
        "rg -c error": ["rg", "-c", _COMMON_WORD, str(root / "projects")],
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

    def ranks_needles(output: bytes) -> bool:
        return sorted(row["id"] for row in json.loads(output)) == sorted(manifest["planted"])

    def has_lines(count: int) -> Callable[[bytes], bool]:
        return lambda output: output.count(b"\n") == count

    def contains(text: str) -> Callable[[bytes], bool]:
        return lambda output: text.encode() in output

    huge_id = huge.stem
    sessions, usage = ["sessions", "--json"], ["usage", "--json"]
    send = ["--root", str(team_root), "inbox", "send", "researcher", "hello"]
    search = ["search", "--json", NEEDLE]
    complete = ["__complete", "cat", ""]
    return [
        Job("sessions --json, cold", sessions, "ccusage session", has_all_sessions, cold=True),
        Job("sessions --json, warm", sessions, "ccusage session", has_all_sessions),
        Job("usage --json, cold", usage, "ccusage daily", has_all_tokens, cold=True),
        Job("usage --json, warm", usage, "ccusage daily", has_all_tokens),
        Job(
            "sessions -n 20, cold",
            ["sessions", "-n", "20"],
            "ccusage session",
            has_lines(min(20, manifest["sessions"])),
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
        Job("tail -n 20, huge file", ["tail", "-n", "20", huge_id], _START_UP, has_lines(20)),
        Job("cat --ndjson, huge file", ["cat", "--ndjson", huge_id], "jq -c .", contains(huge_id)),
        Job("export, huge file", ["export", huge_id], "jq -c .", contains(huge_id)),
        Job("inbox send", send, _START_UP, contains("written")),
        Job("Tab for a session, cold", complete, _START_UP, contains(huge_id[:8]), cold=True),
        Job("Tab for a session, warm", complete, _START_UP, contains(huge_id[:8])),
    ]


def time_job(runner: Runner, job: Job, peer: list[str], runs: int) -> list[str]:
    """Time a job and its peer, and return the cells of their row in the table.

    Their runs alternate, so that a change in the machine's load affects both alike.
    """
    has_peer = shutil.which(peer[0]) is not None
    if not job.cold:
        runner.run([_CLAUDEFS, "sessions"])  # This fills the cache.
        if job.arguments[0] == "search":
            runner.run([_CLAUDEFS, *job.arguments])  # And this, the index.
    our_runs, peer_runs = [], []
    for _ in range(runs):
        if job.cold:
            runner.clear_cache()
        our_runs.append(runner.run([_CLAUDEFS, *job.arguments]))
        if not job.is_right(runner.output.read_bytes()):
            raise SystemExit(f"{job.name}: the answer is wrong")
        if has_peer:
            peer_runs.append(runner.run(peer))
    seconds = median(run.seconds for run in our_runs)
    megabytes = max(run.megabytes for run in our_runs)
    cells = [f"`{job.name}`", f"{seconds:.3f} s", f"{megabytes:.0f} MB", f"`{job.peer}`"]
    if not has_peer:
        return [*cells, "absent", ""]
    peer_seconds = median(run.seconds for run in peer_runs)
    return [*cells, f"{peer_seconds:.3f} s", f"{seconds / peer_seconds:.2f}x"]


def time_follower(runner: Runner, name: str, transcript: Path) -> list[str]:
    """Measure one of the followers from a cold cache, and return the cells of its row."""
    arguments = _FOLLOWERS[name]
    runner.clear_cache()
    run = runner.follow([_CLAUDEFS, *arguments], transcript, ready_on_stderr="watch" in arguments)
    return [
        f"`{name}`",
        f"{run.seconds_until_ready:.2f} s",
        f"{run.idle_cpu:.2%}",
        f"{median(run.delays) * 1000:.0f} ms",
        f"{max(run.delays) * 1000:.0f} ms",
        f"{run.megabytes:.0f} MB",
    ]


def _print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _parse_size(text: str) -> int:
    number, unit = text[:-1], text[-1].upper()
    return int(float(number) * _SIZE_UNITS[unit])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=_REPO / "fixtures/2.1.358")
    parser.add_argument("--size", default="1G", help="such as 250M or 10G")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument(
        "--only",
        default="",
        help="parts of jobs' names, with commas; `live`; `scaling`; or such as `scaling,forks`",
    )
    args = parser.parse_args()
    first, *crowds = args.only.split(",")
    if first != "scaling":
        _print_speeds(args)
    if first in ("", "scaling"):
        print()
        with tempfile.TemporaryDirectory() as scratch:
            for cells in scaling.rows(_CLAUDEFS, Path(scratch), crowds, min(args.runs, 3)):
                _print_row(cells)


def _print_speeds(args: argparse.Namespace) -> None:
    size = _parse_size(args.size)

    root = _REPO / f".cache/bench/{args.source.resolve().name}-{args.size}"
    if not (root / "manifest.json").exists():  # An interrupted run leaves part of a root.
        shutil.rmtree(root, ignore_errors=True)
    manifest = grow(args.source, root, size)
    huge = root / manifest["huge"]
    print(f"{manifest['bytes'] / 1e9:.2f} GB in {manifest['sessions']:,} sessions\n")

    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(Path(scratch), root)
        team_root = Path(scratch, "team")
        shutil.copytree(_REPO / "fixtures/2.1.358/teams", team_root / "teams")
        peer_commands = peers(root, huge)
        print("| Job | Time | Memory | Peer | Its time | Ratio |")
        print("|---|--:|--:|---|--:|--:|")
        for job in jobs(manifest, root, huge, team_root):
            if any(part in job.name for part in args.only.split(",")):
                _print_row(time_job(runner, job, peer_commands[job.peer], args.runs))
        if args.only in ("", "live"):
            print("\n| Follower | Ready | CPU at rest | Median delay | Longest | Memory |")
            print("|---|--:|--:|--:|--:|--:|")
            for name in _FOLLOWERS:
                _print_row(time_follower(runner, name, huge))


main()
