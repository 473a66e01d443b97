"""Grow a large root, check claudefs's answers on it, and time it beside its peers."""

import argparse
import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from statistics import median

from benchmarks import reply, scaling
from benchmarks.grow import grow
from benchmarks.jobs import REPO, Job, as_it_is, jobs, peers, suits_any_root
from benchmarks.measure import Run, Runner, append_prompt, restored

_CLAUDEFS = str(Path(sys.executable).with_name("claudefs"))
_SIZE_UNITS = {"M": 1e6, "G": 1e9}
_FOLLOWERS = {
    "tail -f": ["tail", "-f", "-n", "1", "latest"],
    "tail -f --poll": ["tail", "-f", "-n", "1", "latest", "--poll"],
    "watch": ["watch"],
    "watch --poll": ["watch", "--poll"],
}


def time_job(runner: Runner, job: Job, peer: list[str], runs: int, huge: Path) -> list[str]:
    """Time a job and its peer, and return the cells of their row in the table.

    Their runs alternate, so that a change in the machine's load affects both alike.
    The ratio is the median of those of the pairs.
    """
    has_peer = shutil.which(peer[0]) is not None
    if not job.cold:
        runner.run([_CLAUDEFS, "sessions"])  # This fills the cache.
        if job.arguments[0] == "search" or "show" in job.arguments:
            runner.run([_CLAUDEFS, *job.arguments])  # And this, the parts that only it needs.
    our_runs: list[Run] = []
    peer_runs: list[Run] = []
    for _ in range(runs):
        if job.cold:
            runner.clear_cache()
        if job.appends:
            append_prompt(huge, len(our_runs))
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
    pairs = zip(our_runs, peer_runs, strict=True)
    ratio = median(ours.seconds / theirs.seconds for ours, theirs in pairs)
    return [*cells, f"{peer_seconds:.3f} s", f"{ratio:.2f}x"]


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
    parser.add_argument("--source", type=Path, default=REPO / "fixtures/2.1.358")
    parser.add_argument("--size", default="1G", help="such as 250M or 10G")
    parser.add_argument("--as-is", action="store_true", help="time the source without growing it")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument(
        "--only",
        default="",
        help="parts of jobs' names, with commas; `live`; `reply`; `scaling[,forks]`",
    )
    args = parser.parse_args()
    first, *crowds = args.only.split(",")
    if first not in ("scaling", "reply"):
        _print_speeds(args)
    if first in ("", "reply") and not args.as_is:
        print()
        with tempfile.TemporaryDirectory() as scratch:
            for cells in reply.rows(_CLAUDEFS, Path(scratch)):
                _print_row(cells)
    if first in ("", "scaling") and not args.as_is:
        print()
        with tempfile.TemporaryDirectory() as scratch:
            for cells in scaling.rows(_CLAUDEFS, Path(scratch), crowds, min(args.runs, 3)):
                _print_row(cells)


def _print_speeds(args: argparse.Namespace) -> None:
    if args.as_is:
        root, manifest = args.source.resolve(), as_it_is(args.source.resolve())
    else:
        root = REPO / f".cache/bench/{args.source.resolve().name}-{args.size}"
        if not (root / "manifest.json").exists():  # An interrupted run leaves part of a root.
            shutil.rmtree(root, ignore_errors=True)
        manifest = grow(args.source, root, _parse_size(args.size))
    huge = root / manifest["huge"]
    print(f"{manifest['bytes'] / 1e9:.2f} GB in {manifest['sessions']:,} sessions\n")

    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(Path(scratch), root, may_find_nothing=args.as_is)
        team_root = Path(scratch, "team")
        shutil.copytree(REPO / "fixtures/2.1.358/teams", team_root / "teams")
        peer_commands = peers(root, huge)
        print("| Job | Time | Memory | Peer | Its time | Ratio |")
        print("|---|--:|--:|---|--:|--:|")
        for job in jobs(manifest, root, huge, team_root):
            is_named = any(part in job.name for part in args.only.split(","))
            if is_named and (suits_any_root(job) or not args.as_is):
                with restored(huge) if job.appends else nullcontext():
                    _print_row(time_job(runner, job, peer_commands[job.peer], args.runs, huge))
        if args.only in ("", "live") and not args.as_is:
            print("\n| Follower | Ready | CPU at rest | Median delay | Longest | Memory |")
            print("|---|--:|--:|--:|--:|--:|")
            for name in _FOLLOWERS:
                _print_row(time_follower(runner, name, huge))


if __name__ == "__main__":
    main()
