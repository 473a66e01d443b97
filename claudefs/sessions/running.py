"""sessions/<pid>.json, in which each running client registers itself."""

import os
import re
import sys
from typing import Any, Literal, NamedTuple

from claudefs.codec import as_id, as_text
from claudefs.disk.files import files_in, read_object
from claudefs.errors import OnDamage, ignore
from claudefs.root import Root
from claudefs.times import as_timestamp

Liveness = Literal["alive", "dead", "unknown"]
_START_FIELD = 22


class Registration(NamedTuple):
    path: str
    pid: int
    liveness: Liveness
    session_id: str | None
    name: str | None = None
    cwd: str | None = None
    status: str | None = None
    status_since: str | None = None
    waiting_for: str | None = None
    started: str | None = None
    socket: str | None = None


def registrations(root: Root, on_damage: OnDamage = ignore) -> list[Registration]:
    """All of them: a client that is killed leaves its file behind."""
    paths = files_in(root.layout.registrations, ".json", on_damage)
    return [found for path in paths if (found := read_registration(path, on_damage))]


def running_session_ids(root: Root) -> set[str | None]:
    return {found.session_id for found in registrations(root) if found.liveness == "alive"}


def read_registration(path: str, on_damage: OnDamage) -> Registration | None:
    name = os.path.basename(path).removesuffix(".json")
    stored = read_object(path, on_damage) if name.isdecimal() else None
    if stored is None:
        return None
    pid = stored["pid"] if type(stored.get("pid")) is int else int(name)
    started = stored.get("startedAt")
    return Registration(
        path=path,
        pid=pid,
        liveness=liveness(pid, stored.get("procStart"), stored.get("pidDomain"), started),
        session_id=as_text(stored.get("sessionId")),
        name=as_text(stored.get("name")),
        cwd=as_text(stored.get("cwd")),
        status=as_text(stored.get("status")),
        status_since=as_timestamp(stored.get("statusUpdatedAt") or stored.get("updatedAt")),
        waiting_for=as_text(stored.get("waitingFor")),
        started=as_timestamp(started),
        socket=as_text(stored.get("messagingSocketPath")),
    )


def liveness(pid: Any, start: Any, domain: Any, started_ms: Any) -> Liveness:
    """Judge a stored pid by its start tick and pid namespace, else by its start time."""
    if type(pid) is not int or not 0 < pid < 1 << 31:
        return "dead"
    if _is_elsewhere(as_text(domain) or ""):
        return "unknown"
    process = _inspect(pid)
    if process is None:
        return "dead"
    tick, began = process
    if tick is not None and (as_id(start) or "").isdecimal():
        return "alive" if as_id(start) == tick else "dead"
    # A process that began after the file's author did has only inherited its pid.
    reused = type(started_ms) in (int, float) and began > min(started_ms, 1e15) / 1000 + 5
    return "dead" if reused else "alive"


def _is_elsewhere(domain: str) -> bool:
    system = domain.partition(":")[0]
    if system in ("linux", "darwin", "win32") and system != sys.platform:
        return True
    namespace = re.search(r"pid:\[[0-9]+\]", domain)
    try:
        return namespace is not None and namespace[0] != os.readlink("/proc/self/ns/pid")
    except OSError:
        return True


def _inspect(pid: int) -> tuple[str | None, float] | None:
    """A live process's start, in clock ticks where the system has them, and in epoch seconds."""
    if sys.platform == "linux":
        import time

        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].decode().split()
        except OSError:
            return None
        if len(fields) < _START_FIELD or fields[0] in "ZX":
            return None
        tick = fields[_START_FIELD - 3]
        booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        return tick, booted + int(tick) / os.sysconf("SC_CLK_TCK")
    else:  # noqa: RET505 (mypy checks each branch on its own platform)
        import psutil

        try:
            process = psutil.Process(pid)
            return (
                None if process.status() == psutil.STATUS_ZOMBIE else (None, process.create_time())
            )
        except psutil.Error:
            return None
