"""sessions/<pid>.json, in which each running client registers itself."""

import os
from typing import NamedTuple

from claudefs.codec import as_text
from claudefs.disk.files import files_in, read_object
from claudefs.errors import OnDamage, ignore
from claudefs.root import Root
from claudefs.store.liveness import Liveness, liveness
from claudefs.times import as_timestamp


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
    paths = files_in(root.join("sessions"), ".json", on_damage)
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
