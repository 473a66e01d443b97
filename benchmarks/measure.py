"""Measure a command's time and memory, or the delays of one that follows a transcript."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

# A child's peak memory starts at its parent's, so a small process must do the starting.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds, cpu_seconds = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
print(status, seconds, cpu_seconds, usage.ru_maxrss, file=sys.stderr)
"""
_MAXRSS_PER_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e3
_KILLED, _NO_MATCH = 9, 1 << 8  # the wait statuses after SIGKILL and after `exit 1`
_WARM_UP_SECONDS = 3
_IDLE_SECONDS = 20
_APPENDS = 20
_SECONDS_BETWEEN_APPENDS = 0.137  # Not a round number, to stay out of step with polling.


class Run(NamedTuple):
    """What one run of a command cost."""

    seconds: float
    cpu_seconds: float  # of all its processes
    megabytes: float  # of the largest process


class FollowerRun(NamedTuple):
    """The figures of a command that keeps running, such as `tail -f` or `watch`."""

    seconds_until_ready: float
    idle_cpu: float  # as a share of one core
    delays: list[float]  # in seconds, from each append until it was printed
    megabytes: float


class Runner:
    """Runs commands on a root, with a scratch home and cache. They inherit only PATH.

    With `may_find_nothing`, a search may exit with 1, as on a root where no word was planted.
    """

    def __init__(self, scratch: Path, root: Path, *, may_find_nothing: bool = False) -> None:
        self._may_find_nothing = may_find_nothing
        self.output = scratch / "output"
        self._cache = scratch / "cache"
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch),
            "XDG_CACHE_HOME": str(self._cache),
            "CLAUDE_CONFIG_DIR": str(root),
        }

    def clear_cache(self) -> None:
        shutil.rmtree(self._cache, ignore_errors=True)

    def run(self, command: list[str], cpu_limit: int | None = None) -> Run:
        """Measure a command that must succeed, or be killed after `cpu_limit` seconds.

        What it prints is left in the file `output`.
        """
        if cpu_limit:
            command = ["sh", "-c", f'ulimit -t {cpu_limit}; exec "$@"', "sh", *command]
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, *command]
        with self.output.open("wb") as output:
            done = subprocess.run(
                launcher, stdout=output, stderr=subprocess.PIPE, env=self._environment
            )
        *complaint, status, seconds, cpu_seconds, maxrss = done.stderr.split()
        has_no_match = self._may_find_nothing and int(status) == _NO_MATCH and not complaint
        has_met_limit = cpu_limit is not None and int(status) == _KILLED
        if status != b"0" and not (has_no_match or has_met_limit):
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr.decode()}")
        return Run(float(seconds), float(cpu_seconds), int(maxrss) / _MAXRSS_PER_MEGABYTE)

    def run_until_ready(self, command: list[str]) -> Run:
        """Measure a command that keeps running, up to its first line on standard error."""
        import psutil

        began = time.perf_counter()
        with subprocess.Popen(
            command, env=self._environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            assert process.stderr
            try:
                if b"ready" not in (line := process.stderr.readline()):
                    raise SystemExit(f"{' '.join(command)} failed:\n{line.decode()}")
                seconds, monitor = time.perf_counter() - began, psutil.Process(process.pid)
                cpu = monitor.cpu_times()
                cpu_seconds = cpu.user + cpu.system + cpu.children_user + cpu.children_system
                return Run(seconds, cpu_seconds, monitor.memory_info().rss / 1e6)
            finally:
                process.kill()

    def follow(self, command: list[str], transcript: Path, *, ready_on_stderr: bool) -> FollowerRun:
        """Measure a follower at rest and while `transcript` grows, then restore the transcript.

        It counts as ready at its first line of output.
        """
        import psutil

        began = time.perf_counter()
        with (
            restored(transcript),
            subprocess.Popen(
                command, env=self._environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            ) as process,
        ):
            assert process.stdout and process.stderr
            try:
                first_output = process.stderr if ready_on_stderr else process.stdout
                first_output.readline()
                seconds_until_ready = time.perf_counter() - began

                monitor = psutil.Process(process.pid)
                time.sleep(_WARM_UP_SECONDS)
                before = monitor.cpu_times()
                time.sleep(_IDLE_SECONDS)
                after = monitor.cpu_times()
                cpu_seconds = (after.user + after.system) - (before.user + before.system)

                delays = [_time_append(transcript, n, process.stdout) for n in range(_APPENDS)]
                megabytes = monitor.memory_info().rss / 1e6
            finally:
                process.kill()
        return FollowerRun(seconds_until_ready, cpu_seconds / _IDLE_SECONDS, delays, megabytes)


@contextmanager
def restored(transcript: Path) -> Iterator[None]:
    """Take back whatever is appended to a transcript."""
    original = transcript.stat()
    try:
        yield
    finally:
        os.truncate(transcript, original.st_size)
        os.utime(transcript, ns=(original.st_atime_ns, original.st_mtime_ns))


def append_prompt(transcript: Path, number: int) -> bytes:
    """Append a prompt, and return its text."""
    text = f"benchmark {number}.".encode()
    with transcript.open("ab") as file:
        file.write(b'{"type":"user","message":{"content":"%s"}}\n' % text)
    return text


def _time_append(transcript: Path, number: int, follower_output: IO[bytes]) -> float:
    """Append a prompt, and return the seconds until the follower prints it."""
    time.sleep(_SECONDS_BETWEEN_APPENDS)
    began = time.perf_counter()
    text = append_prompt(transcript, number)
    while text not in (line := follower_output.readline()):
        assert line, "the follower ended"
    return time.perf_counter() - began
