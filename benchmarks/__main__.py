"""Grow a large root, check our answers on it, and time us beside the peers."""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.grow import NEEDLE, grow
from benchmarks.measure import Bench

_REPO = Path(__file__).parent.parent
_CLAUDEFS = str(Path(sys.executable).with_name("claudefs"))


class Job(NamedTuple):
    name: str
    ours: list[str]
    peer: str
    is_right: Callable[[bytes], bool]
    cold: bool = False


def peers(root: Path, huge: str) -> dict[str, list[str]]:
    native = sorted(_REPO.glob(".cache/node/node_modules/@ccusage/ccusage-*/bin/ccusage"))
    for binary in native:
        binary.chmod(0o755)
    ccusage = [str(native[0]) if native else "ccusage-native", "claude"]
    return {
        "ccusage session": [*ccusage, "session", "--offline", "--json"],
        "ccusage daily": [*ccusage, "daily", "--offline", "--json"],
        "rg -l -F": ["rg", "-l", "-F", NEEDLE, str(root / "projects")],
        "rg -l -F -i": ["rg", "-l", "-F", "-i", NEEDLE, str(root / "projects")],
        "jq -c .": ["jq", "-c", ".", huge],
        "import click, orjson": [sys.executable, "-c", "import click, orjson"],
    }


def jobs(manifest: dict[str, Any], huge: str, team_root: Path) -> list[Job]:
    def all_sessions(output: bytes) -> bool:
        return bool(len(json.loads(output)) == manifest["sessions"])

    def all_tokens(output: bytes) -> bool:
        rows = json.loads(output)
        return all(
            sum(row[key] for row in rows) == total for key, total in manifest["usage"].items()
        )

    def planted(output: bytes) -> bool:
        return sorted(output.decode().split()) == sorted(manifest["planted"])

    def lines(count: int) -> Callable[[bytes], bool]:
        return lambda output: output.count(b"\n") == count

    def holds(text: str) -> Callable[[bytes], bool]:
        return lambda output: text.encode() in output

    start, name = "import click, orjson", Path(huge).stem
    few, tab = min(20, manifest["sessions"]), ["__complete", "cat", ""]
    send = ["--root", str(team_root), "inbox", "send", "researcher", "hello"]
    return [
        Job("sessions --json, cold", ["sessions", "--json"], "ccusage session", all_sessions, True),
        Job("sessions --json, warm", ["sessions", "--json"], "ccusage session", all_sessions),
        Job("usage --json, cold", ["usage", "--json"], "ccusage daily", all_tokens, True),
        Job("usage --json, warm", ["usage", "--json"], "ccusage daily", all_tokens),
        Job("sessions -n 20, cold", ["sessions", "-n", "20"], "ccusage session", lines(few), True),
        Job("grep -l", ["grep", "-l", NEEDLE], "rg -l -F", planted, True),
        Job("grep -l -i", ["grep", "-l", "-i", NEEDLE.upper()], "rg -l -F -i", planted, True),
        Job("tail -n 20, huge file", ["tail", "-n", "20", name], start, lines(20)),
        Job("cat --ndjson, huge file", ["cat", "--ndjson", name], "jq -c .", holds(name)),
        Job("export, huge file", ["export", name], "jq -c .", holds(name)),
        Job("inbox send", send, start, holds("written")),
        Job("Tab for a session, cold", tab, start, holds(name[:8]), True),
        Job("Tab for a session, warm", tab, start, holds(name[:8])),
    ]  # fmt: skip


def compare(bench: Bench, job: Job, peer: list[str], runs: int) -> str:
    """Runs alternate, so that both meet the same weather."""
    ours, theirs, has_peer = [], [], shutil.which(peer[0])
    if not job.cold:
        bench.run([_CLAUDEFS, "sessions"])
    for _ in range(runs):
        if job.cold:
            shutil.rmtree(bench.cache, ignore_errors=True)
        ours.append(bench.run([_CLAUDEFS, *job.ours]))
        if not job.is_right(bench.output.read_bytes()):
            raise SystemExit(f"{job.name}: the answer is wrong")
        theirs += [bench.run(peer).seconds] if has_peer else []
    time, memory = median(run.seconds for run in ours), max(run.megabytes for run in ours)
    versus = f"{median(theirs):.3f} s | {time / median(theirs):.2f}x" if theirs else "absent | "
    return f"| `{job.name}` | {time:.3f} s | {memory:.0f} MB | `{job.peer}` | {versus} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=_REPO / "fixtures/2.1.358")
    parser.add_argument("--size", default="1G", help="such as 250M or 10G")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--only", default="", help="parts of jobs' names, with commas; or `live`")
    given = parser.parse_args()
    size = int(float(given.size[:-1]) * {"M": 1e6, "G": 1e9}[given.size[-1].upper()])
    root = _REPO / f".cache/bench/{given.source.resolve().name}-{given.size}"
    if not (root / "manifest.json").exists():
        shutil.rmtree(root, ignore_errors=True)
    manifest = grow(given.source, root, size)
    huge = str(root / manifest["huge"])
    print(f"{manifest['bytes'] / 1e9:.2f} GB in {manifest['sessions']:,} sessions\n")
    with tempfile.TemporaryDirectory() as scratch:
        bench, team_root = Bench(Path(scratch), root), Path(scratch, "team")
        shutil.copytree(_REPO / "fixtures/2.1.358/teams", team_root / "teams")
        print("| Job | Time | Memory | Peer | Its time | Ratio |\n|---|--:|--:|---|--:|--:|")
        for job in jobs(manifest, huge, team_root):
            if any(part in job.name for part in given.only.split(",")):
                print(compare(bench, job, peers(root, huge)[job.peer], given.runs), flush=True)
        if given.only in ("", "live"):
            print("\n| Follower | Ready | CPU at rest | Median delay | Longest | Memory |")
            print("|---|--:|--:|--:|--:|--:|")
            for words in (
                "tail -f -n 1 latest",
                "tail -f -n 1 latest --poll",
                "watch",
                "watch --poll",
            ):
                shutil.rmtree(bench.cache, ignore_errors=True)
                figures = bench.live(
                    [_CLAUDEFS, *words.split()], Path(huge), words.startswith("watch")
                )
                print(f"| `{words.replace(' -n 1 latest', '')}` | {figures} |", flush=True)


main()
