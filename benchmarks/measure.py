"""Running a command for its time, its memory and its output."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process must do the starting.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(status, time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # of the largest process


class Bench:
    """Every command gets a scratch home and cache, and no other variable than PATH."""

    def __init__(self, scratch: Path, root: Path) -> None:
        self.scratch, self.output, self.cache = scratch, scratch / "output", scratch / "cache"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch),
            "XDG_CACHE_HOME": str(self.cache),
            "CLAUDE_CONFIG_DIR": str(root),
        }

    def run(self, command: list[str]) -> Run:
        with self.output.open("wb") as output:
            launcher = [sys.executable, "-S", "-c", _LAUNCHER, *command]
            done = subprocess.run(
                launcher, stdout=output, stderr=subprocess.PIPE, env=self.environment
            )
        status, seconds, peak = done.stderr.split()[-3:]
        if status != b"0":
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr.decode()}")
        return Run(float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3))

    def live(self, command: list[str], transcript: Path, says_ready: bool) -> str:
        """How soon a follower is ready, what it uses at rest, and how soon it reports an append."""
        import psutil

        size, status = transcript.stat().st_size, transcript.stat()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        began = time.perf_counter()
        with subprocess.Popen(command, env=self.environment, **pipes) as process:  # type: ignore[call-overload]
            try:
                (process.stderr if says_ready else process.stdout).readline()
                ready, observed = time.perf_counter() - began, psutil.Process(process.pid)
                time.sleep(3)
                before = sum(observed.cpu_times()[:2])
                time.sleep(20)
                idle = (sum(observed.cpu_times()[:2]) - before) / 20
                delays = [self._delay(process, transcript, number) for number in range(20)]
                memory = observed.memory_info().rss / 1e6
            finally:
                process.kill()
                os.truncate(transcript, size)
                os.utime(transcript, ns=(status.st_atime_ns, status.st_mtime_ns))
        latency = f"{median(delays) * 1000:.0f} ms | {max(delays) * 1000:.0f} ms"
        return f"{ready:.2f} s | {idle:.2%} | {latency} | {memory:.0f} MB"

    def _delay(self, process: "subprocess.Popen[bytes]", transcript: Path, number: int) -> float:
        assert process.stdout
        time.sleep(0.137)
        mark, began = f"benchmark {number}.".encode(), time.perf_counter()
        with transcript.open("ab") as file:
            file.write(b'{"type":"user","message":{"content":"%s"}}\n' % mark)
        while mark not in (line := process.stdout.readline()):
            assert line, "the follower ended"
        return time.perf_counter() - began
