"""Writing a unified diff that `git apply` and `patch -p1` take.

It has no `diff --git` line unless it needs one: with that line, git reads paths from the top of
the repository, and so would silently skip the files of a session that was held in a subdirectory.
"""

import os
import posixpath
import re
from collections import Counter
from pathlib import Path

from claudefs.base.line_diff import Change, changes_between, hunks_of

_CONTEXT = 3
_GIT_HEADER = "diff --git "
_NO_FILE = "/dev/null"
_NO_NEWLINE = "\n\\ No newline at end of file\n"
_NEEDS_ESCAPE = re.compile(r'[\x00-\x1f\x7f"\\]| $')


def heading(name: str, *, is_new: bool = False) -> str:
    """The lines that name the file to which the following hunks apply."""
    end = "\t\n" if " " in name else "\n"
    old = f"{_NO_FILE}\n" if is_new else _quoted(f"a/{name}") + end
    return f"--- {old}+++ {_quoted(f'b/{name}')}{end}"


def whole_file_hunks(old: list[str], new: list[str]) -> str:
    """Write the hunks between two files, with enough context that each fits in one place only.

    If a hunk's own lines have changed or moved, git undoes it wherever else it finds such lines.
    """
    changes, counts, text = changes_between(old, new), Counter(new), "\n" + "".join(new)

    def has_twin(marked: list[str]) -> bool:
        lines = [line[1:] for line in marked if line[0] != "-"]
        if not lines or any(counts[line] == 1 for line in lines):
            return False
        block = "\n" + "".join(lines)
        return text.find(block) != text.rfind(block)

    context = _CONTEXT
    while any(has_twin(marked) for _, marked in hunks_of(old, changes, context)):
        context *= 2
    return hunks(old, changes, context=context)


def hunks(
    old: list[str],
    changes: list[Change],
    old_offset: int = 0,
    new_offset: int = 0,
    context: int = _CONTEXT,
) -> str:
    """Write changes as hunks. The offsets say where `old` begins in the old and the new file."""
    written = []
    for first, lines in hunks_of(old, changes, context):
        old_size, new_size = (sum(line[0] != mark for line in lines) for mark in "+-")
        ranges = _range(first + old_offset, old_size), _range(first + new_offset, new_size)
        written.append("@@ -{} +{} @@\n".format(*ranges))
        written += [line if line.endswith("\n") else line + _NO_NEWLINE for line in lines]
        new_offset += new_size - old_size
    return "".join(written)


def new_empty_file(name: str, directory: str) -> str:
    """The diff that creates an empty file. It needs git's header, whose paths start at the top."""
    here = Path(directory)
    above = (here, *here.parents) if here.is_absolute() else ()
    top = next((each for each in above if os.path.exists(each / ".git")), here)
    name = posixpath.normpath(posixpath.join(here.relative_to(top).as_posix(), name))
    old, new = (_quoted(f"{side}/{name}", always=" " in name) for side in "ab")
    return f"{_GIT_HEADER}{old} {new}\nnew file mode 100644\n"


def needs_git_header(diff: str) -> bool:
    """Whether a diff must come last, since git would take a plain one after it for its body."""
    return diff.startswith(_GIT_HEADER)


def _range(first: int, size: int) -> str:
    return str(first + 1) if size == 1 else f"{first + bool(size)},{size}"


def _quoted(name: str, *, always: bool = False) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"\\{ord(found[0]):03o}", name)
    return name if escaped == name and not always else f'"{escaped}"'
