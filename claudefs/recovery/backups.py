"""Opening the client's backups. Their names come from transcripts, and are not trusted."""

import os
import re

from claudefs.disk.files import is_secret, read_bytes
from claudefs.errors import OnDamage
from claudefs.paths import base_name
from claudefs.transcript.file import reporting
from claudefs.transcript.touches import Touch


def is_backup_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9_-]+@v[0-9]+", name) is not None


def is_credential_file(path: str) -> bool:
    """Whether a recorded path, which may be another system's, is that of a credential file."""
    return is_secret(base_name(path))


def backup_file(touch: Touch) -> str | None:
    """Where a backup lies, if it is still there and may be opened."""
    name = touch.backup_name or ""
    if not is_backup_name(name) or is_credential_file(touch.path):
        return None
    for folder in touch.backup_folders:
        backups, session = os.path.split(folder)
        path = os.path.join(os.path.realpath(backups), session, name)
        # A link, or a session called "..", would lead somewhere else.
        if os.path.realpath(path) == path and os.path.lexists(path):
            return path
    return None


def read_backup(touch: Touch, on_damage: OnDamage) -> bytes | None:
    """A backup's bytes. The client deletes old ones, so a missing one is no damage."""
    path = backup_file(touch)
    if path is None:
        return None
    with reporting(path, on_damage):
        return read_bytes(path)
    return None
