"""Writing a unified diff that `git apply` and `patch -p1` take.

It has no `diff --git` line unless it needs one: with that line, git reads paths from the top of
the repository, and so would silently skip the files of a session that was held in a subdirectory.
"""

import ntpath
import posixpath
import re
from difflib import unified_diff
from itertools import islice

from claudefs.paths import is_windows_path
from claudefs.recovery.edits import split_lines

_GIT_HEADER = "diff --git "
_NO_FILE = "/dev/null"
_NO_NEWLINE = "\n\\ No newline at end of file\n"
_NEEDS_ESCAPE = re.compile(r'[\x00-\x1f\x7f"\\]')


def relative_name(path: str, directory: str) -> str:
    """The name of a file in a patch that is applied in `directory`."""
    if is_windows_path(path):
        is_same_drive = (
            ntpath.splitdrive(path)[0].lower() == ntpath.splitdrive(directory)[0].lower()
        )
        return (ntpath.relpath(path, directory) if is_same_drive else path).replace("\\", "/")
    return posixpath.relpath(path, directory or "/") if path.startswith("/") else path


def unified(name: str, old: bytes | None, new: bytes | None) -> str:
    """Compare two versions, of which one may be no file. Bytes that are not UTF-8 are escaped."""
    old_name, new_name = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    if not old and not new:  # only git's own header can say that an empty file came or went
        what = "new" if old is None else "deleted"
        return f"{_GIT_HEADER}{old_name} {new_name}\n{what} file mode 100644\n"
    end = "\t\n" if " " in name else "\n"
    lines = [
        f"--- {_NO_FILE}\n" if old is None else f"--- {old_name}{end}",
        f"+++ {_NO_FILE}\n" if new is None else f"+++ {new_name}{end}",
    ]
    texts = ((data or b"").decode(errors="surrogateescape") for data in (old, new))
    before, after = map(split_lines, texts)
    for line in islice(unified_diff(before, after), 2, None):
        lines.append(line if line.endswith("\n") else line + _NO_NEWLINE)
    return "".join(lines)


def needs_git_header(diff: str) -> bool:
    """Whether a diff must come last, since git would take a plain one after it for its body."""
    return diff.startswith(_GIT_HEADER)


def _quoted(name: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"\\{ord(found[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'
