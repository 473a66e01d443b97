"""Tool output that was too large for the transcript, and lies in a file beside it."""

import errno
import os
from collections.abc import Iterator

from claudefs.disk.files import entries, open_regular
from claudefs.errors import ignore
from claudefs.layout import PROJECTS, TOOL_RESULTS
from claudefs.paths import is_within
from claudefs.root import Root
from claudefs.sessions.files import own_folder
from claudefs.transcript.file import Transcript
from claudefs.transcript.tools import Spill

_LARGEST_EXPORTED = 8 << 20


def read_spill(root: Root, file: Transcript, spill: Spill) -> str | None:
    """The whole output, or None with a notice that says why not."""
    try:
        return read_output(find_spill(root.path, file, spill), _LARGEST_EXPORTED)
    except OSError as error:
        reason = error.strerror
        root.on_notice(f"only a preview of {TOOL_RESULTS}/{spill.name} is included: {reason}")
        return None


def find_spill(root: str, file: Transcript, spill: Spill) -> str:
    """The real path of a spill inside the root. Anything else is an OSError.

    It lies with its session. Failing that, it lies where it was written, as a fork's does.
    """
    homes = [own_folder(file)]
    if spill.folder.strip(".") and spill.session_id.strip("."):
        homes.append(os.path.join(root, PROJECTS, spill.folder, spill.session_id))
    for home in homes:
        path = os.path.join(home, TOOL_RESULTS, spill.name)
        if os.path.lexists(path):
            return _confined(root, path)
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)


def all_spills(root: str) -> Iterator[str]:
    """The real path of every file that `find_spill` could give."""
    for folder in entries(os.path.join(root, PROJECTS), ignore):
        for home in entries(folder.path, ignore):
            if home.is_file():
                continue
            for entry in entries(os.path.join(home.path, TOOL_RESULTS), ignore):
                try:
                    yield _confined(root, entry.path)
                except PermissionError:
                    continue


def read_output(path: str, largest: int) -> str:
    """The text of a spill. One of more than `largest` bytes is an OSError."""
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > largest:
            raise OSError(errno.EFBIG, f"it is larger than {largest >> 20} MiB", path)
        return file.readall().decode(errors="replace")


def _confined(root: str, path: str) -> str:
    real = os.path.realpath(path)
    if not is_within(real, os.path.realpath(root)):
        raise PermissionError(errno.EACCES, "it lies outside the root", path)
    if os.path.basename(os.path.dirname(real)) != TOOL_RESULTS:  # a link to the settings, say
        raise PermissionError(errno.EACCES, f"it leads out of {TOOL_RESULTS}", path)
    return real
