"""sessions/<pid>.json, in which each running client registers itself."""

import os
import re
from typing import Any, Literal, NamedTuple

from claudefs.base import system
from claudefs.base.codec import as_id, as_text
from claudefs.base.disk.files import files_in, read_object
from claudefs.base.errors import OnDamage, ambiguous_name, ignore
from claudefs.base.root import Root
from claudefs.base.times import as_timestamp

Liveness = Literal["alive", "dead", "unknown"]
_CLOCK_SLACK_SECONDS = 5
_LONGEST_START_SECONDS = 120  # from a client's start until it has registered
_LATEST_MS = 1e15  # a larger integer may not fit in a float


class Registration(NamedTuple):
    """What a client's file says, and whether its process is still alive."""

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
    is_background: bool = False
    job_id: str | None = None
    version: str | None = None
    parked_job: str | None = None  # to which it has handed its turn


def registrations(root: Root, on_damage: OnDamage = ignore) -> list[Registration]:
    """Read all registrations, also the stale ones that killed clients have left behind.

    One that was copied to another root comes once, in its latest state.
    """
    latest: dict[tuple[str, str | None, str | None], Registration] = {}
    for layout in root.layouts:
        for path in files_in(layout.registrations, ".json", on_damage):
            found = read_registration(path, on_damage, needs_proof=layout.path != root.path)
            if found:
                key = os.path.basename(path), found.session_id, found.started
                if (found.status_since or "") > (latest.setdefault(key, found).status_since or ""):
                    latest[key] = found
    return list(latest.values())


def not_dead(root: Root) -> list[Registration]:
    """Read the registrations of the clients that run, or may run where we cannot look."""
    return [found for found in registrations(root) if found.liveness != "dead"]


def running_session_ids(root: Root) -> set[str | None]:
    return {found.session_id for found in registrations(root) if found.liveness == "alive"}


def read_registration(
    path: str, on_damage: OnDamage, *, needs_proof: bool = False
) -> Registration | None:
    """Read one. A spare worker, which is started ahead of need, is no session and gives None."""
    name = os.path.basename(path).removesuffix(".json")
    stored = read_object(path, on_damage) if name.isdecimal() else None
    if stored is None or stored.get("spare") is True:
        return None
    pid = stored["pid"] if type(stored.get("pid")) is int else int(name)
    started, status = stored.get("startedAt"), as_text(stored.get("status"))
    if status == "shell":  # the turn has ended, and only a background command still runs
        status = "idle"
    return Registration(
        path=path,
        pid=pid,
        liveness=liveness(
            pid, stored.get("procStart"), stored.get("pidDomain"), started, needs_proof=needs_proof
        ),
        session_id=as_text(stored.get("sessionId")),
        name=as_text(stored.get("name")),
        cwd=as_text(stored.get("cwd")),
        status=status,
        status_since=as_timestamp(stored.get("statusUpdatedAt") or stored.get("updatedAt")),
        waiting_for=as_text(stored.get("waitingFor")),
        started=as_timestamp(started),
        socket=as_text(stored.get("messagingSocketPath")),
        is_background=stored.get("kind") == "bg",
        job_id=as_id(stored.get("jobId")),
        version=as_text(stored.get("version")),
        parked_job=as_id(stored.get("parkedJobId")),
    )


def liveness(
    pid: Any, start: Any, domain: Any, started_ms: Any, *, needs_proof: bool = False
) -> Liveness:
    """Judge a stored pid by its start tick and pid namespace, else by its start time.

    A pid that may be another machine's `needs_proof`: that its process started when the client did.
    """
    if type(pid) is not int or not 0 < pid < 1 << 31:
        return "dead"
    if _is_elsewhere(as_text(domain) or ""):
        return "unknown"
    process = system.process_start(pid)
    if process is None:
        return "dead"
    tick, began = process
    if tick is not None and (as_id(start) or "").isdecimal():
        return "alive" if as_id(start) == tick else "dead"
    if type(started_ms) in (int, float):
        registered = min(started_ms, _LATEST_MS) / 1000
        if began > registered + _CLOCK_SLACK_SECONDS:  # The pid has been reused.
            return "dead"
        if began > registered - _LONGEST_START_SECONDS:
            return "alive"
    return "unknown" if needs_proof else "alive"


def _is_elsewhere(domain: str) -> bool:
    """Whether a pid belongs to another system or pid namespace, where we cannot look it up."""
    name = domain.partition(":")[0]
    if name in ("linux", "darwin", "win32") and name != system.NAME:
        return True
    namespace = re.search(r"pid:\[[0-9]+\]", domain)
    try:
        return namespace is not None and namespace[0] != os.readlink("/proc/self/ns/pid")
    except OSError:
        return True


def running_as(root: Root, name: str) -> str | None:
    """The id of the running session that has this name, or whose id begins so."""
    ids = {
        found.session_id
        for found in registrations(root)
        if name and found.session_id and found.liveness != "dead"
        if found.name == name or found.session_id.startswith(name)
    }
    if len(ids) > 1:
        raise ambiguous_name("sessions", name, sorted(ids))
    return next(iter(ids), None)
