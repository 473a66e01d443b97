"""Writing a recovered version to a file. Nothing else in claudefs writes a project's files."""

import os
from contextlib import suppress
from functools import partial

from claudefs.disk.atomic import replacing
from claudefs.errors import UsageError
from claudefs.recovery.backups import backup_file
from claudefs.recovery.naming import PathName
from claudefs.recovery.states import State
from claudefs.root import Root, check_output

_ORDINARY_MODE, _PERMISSIONS = 0o666, 0o777


def check_target(root: Root, output: PathName, *, force: bool) -> str:
    """Return the path to write to. Raise a UsageError unless it may be made or replaced."""
    path = os.path.expanduser(output)
    if not path or "\0" in path:
        raise UsageError("the output's name is empty or no path")
    check_output(root, path)
    if os.path.lexists(path) and not force:
        raise UsageError(f"{path} exists; --force replaces it")
    return path


def restore(path: str, data: bytes, states: list[State], *, force: bool) -> None:
    """Write a file. A new one gets the mode of the last backup among the states that led to it."""
    if force and os.path.lexists(path):
        with replacing(path) as replacement:
            replacement.write(data)
        return
    backups = filter(None, (backup_file(state.touch) for state in reversed(states)))
    mode = next((os.stat(backup).st_mode & _PERMISSIONS for backup in backups), _ORDINARY_MODE)
    with open(path, "xb", opener=partial(os.open, mode=mode)) as file:
        try:
            file.write(data)
            file.flush()
        except BaseException:
            with suppress(OSError):
                file.close()  # Windows deletes no file that is open
            os.unlink(path)  # half a file would pass for the whole
            raise
