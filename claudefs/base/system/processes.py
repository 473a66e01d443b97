"""Processes: Linux has /proc and a safe fork, and macOS and Windows have neither."""

import os
import signal
import sys
import time
from contextlib import suppress

CAN_FORK = sys.platform == "linux"
# Places in /proc/<pid>/stat, counted from the field after the command's name.
_STATE_FIELD = 0
_START_FIELD = 19
_CLOCK_BOOTTIME = 7  # Linux's number for it; some builds of Python lack the name


def cores() -> int:
    """How many processors this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def fork() -> int:
    if sys.platform != "linux":
        raise OSError("forking is safe only on Linux")
    return os.fork()


def end_fork(pid: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def process_start(pid: int) -> tuple[str | None, float] | None:
    """Return a live process's start, in clock ticks (on Linux) and in epoch seconds."""
    if sys.platform == "linux":
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].decode().split()
        except OSError:
            return None
        if len(fields) <= _START_FIELD or fields[_STATE_FIELD] in ("Z", "X"):  # zombie, or dead
            return None
        tick = fields[_START_FIELD]
        booted = time.time() - time.clock_gettime(_CLOCK_BOOTTIME)
        return tick, booted + int(tick) / os.sysconf("SC_CLK_TCK")
    else:  # noqa: RET505 (mypy checks each branch on its own platform)
        import psutil  # not installed on Linux

        try:
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return None
            return None, process.create_time()
        except psutil.Error:
            return None
