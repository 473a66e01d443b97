"""Tool output that was too large for the transcript, and lies in a file beside it."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress

from claudefs.base.disk.files import entries, open_regular
from claudefs.base.errors import ignore
from claudefs.base.layout import PROJECTS, TOOL_RESULTS
from claudefs.base.paths import is_within
from claudefs.base.root import Root
from claudefs.sessions.locating import own_folder
from claudefs.transcript.file import Transcript
from claudefs.transcript.tools import SavedOutput

_LARGEST_EXPORTED = 8 << 20


def read_saved_output(root: Root, file: Transcript, saved: SavedOutput) -> str | None:
    """The whole output, or None with a notice that says why not."""
    try:
        return read_output(find_saved_output(root.path, file, saved), _LARGEST_EXPORTED)
    except OSError as error:
        reason = error.strerror
        root.on_notice(f"only a preview of {TOOL_RESULTS}/{saved.name} is included: {reason}")
        return None


def find_saved_output(root: str, file: Transcript, saved: SavedOutput) -> str:
    """The real path of a saved output inside a root. Anything else is an OSError.

    It lies with its session. Failing that, it lies where it was written, as a fork's does. Of
    its copies in several roots, the largest counts.
    """
    roots = [layout.path for layout in file.roots] or [root]
    choices = [file.main.homes or [own_folder(file)]]
    if saved.folder.strip(".") and saved.session_id.strip("."):
        for folder in (saved.folder, file.folder):  # the second, once the project has moved
            choices.append([os.path.join(r, PROJECTS, folder, saved.session_id) for r in roots])
    for homes in choices:
        paths = [os.path.join(home, TOOL_RESULTS, saved.name) for home in homes]
        if found := list(filter(os.path.lexists, paths)):
            return _confined(roots, max(found, key=lambda path: os.lstat(path).st_size))
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), paths[0])


def all_saved_outputs(root: Root) -> Iterator[str]:
    """The real path of every file that `find_saved_output` could give."""
    roots = [layout.path for layout in root.layouts]
    real_roots = list(map(os.path.realpath, roots))
    for folder in _folders_of_spills(root):
        real_folder = os.path.realpath(folder)
        is_refused = _refusal(real_roots, real_folder)
        for entry in entries(folder, ignore):
            if entry.is_symlink():
                with suppress(PermissionError):
                    yield _confined(roots, entry.path)
            elif not is_refused:
                yield os.path.join(real_folder, entry.name)


def _folders_of_spills(root: Root) -> Iterator[str]:
    projects = (each for layout in root.layouts for each in entries(layout.projects, ignore))
    homes = (home for project in projects for home in entries(project.path, ignore))
    folders = (os.path.join(home.path, TOOL_RESULTS) for home in homes if not home.is_file())
    return filter(os.path.isdir, folders)


def read_output(path: str, largest: int) -> str:
    """The text of a saved output. One of more than `largest` bytes is an OSError."""
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > largest:
            raise OSError(errno.EFBIG, f"it is larger than {largest >> 20} MiB", path)
        return file.readall().decode(errors="replace")


def _confined(roots: list[str], path: str) -> str:
    real = os.path.realpath(path)
    if reason := _refusal(list(map(os.path.realpath, roots)), os.path.dirname(real)):
        raise PermissionError(errno.EACCES, reason, path)
    return real


def _refusal(roots: list[str], folder: str) -> str | None:
    """Why no saved output may be read from a folder, if so. All the paths are real ones."""
    if not any(is_within(folder, root) for root in roots):
        return "it lies outside the root"
    if os.path.basename(folder) != TOOL_RESULTS:  # a link to the settings, say
        return f"it leads out of {TOOL_RESULTS}"
    return None
