"""A session's edits of one file, without others' changes, as a patch for `git apply` or `patch`.

Edits share one section of the patch while others' changes between them can be merged into its old
side too. Where they cannot, a new section begins. git undoes the last section first.

A patch has no `diff --git` line unless it needs one: with that line, git reads paths from the top
of the repository, and so would silently skip the files of a session that ran in a subdirectory.
"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from claudefs.base.line_diff import Change, changes_between, hunks_of, merged
from claudefs.recovery.content import LOST, Content
from claudefs.recovery.hunks import HunkReader, Replaced
from claudefs.recovery.replay import FROM_A_PATCH, PUT_BACK, State, uncertainty
from claudefs.transcript.edits import split_lines
from claudefs.transcript.file_access import FileAccess

OVERLAPPED = "something else then changed the same lines, so git will refuse to undo it"
ONLY_HUNKS = "only the lines around its edits were recorded"
_DISTINCTIVE_LENGTH = 12  # a shorter line, such as a brace, may well occur twice
_CONTEXT = 3
_GIT_HEADER = "diff --git "
_NO_FILE = "/dev/null"
_NO_NEWLINE = "\n\\ No newline at end of file\n"
_NEEDS_ESCAPE = re.compile(r'[\x00-\x1f\x7f"\\]| $')


class OwnEdits(NamedTuple):
    """One file's diff, empty if all its edits were taken back. The fields are `FileDiff`'s."""

    diff: str | None
    creates: bool
    doubt: str | None
    obstacle: str | None


def own_edits(
    accesses: list[FileAccess], states: list[State], name: str, directory: str
) -> OwnEdits:
    """Make a file's diff from its accesses, and the states in which a session found and left it."""
    changes = _lasting_changes(states)
    creates = bool(changes) and changes[0][0].is_absent
    backups = (state.content for state in states if state.source == "backup")
    reader = HunkReader(accesses, list(filter(None, backups)))
    diffs, doubts = [], []
    for section in _sections(changes, states[-1], reader):
        diffs.append(section.diff(name, directory))
        doubts.append(section.doubt)
    is_overlapped = OVERLAPPED in doubts or (creates and len(diffs) > 1)
    doubt = OVERLAPPED if is_overlapped else next(filter(None, doubts), None)
    diff = None if reader.obstacle == LOST else "".join(diffs)
    return OwnEdits(diff, creates, reader.obstacle or doubt, reader.obstacle)


def _sections(
    changes: list[tuple[State, State]], end: State, reader: HunkReader
) -> Iterator["_WholeSection | _PartialSection"]:
    section: _WholeSection | _PartialSection | None = None
    for before, after in changes:
        last = section
        # git would not delete a new file that has a second section, and it checks all its lines.
        is_new = changes[0][0].is_absent
        lacks_tabs = FROM_A_PATCH in (before.text_doubt, after.text_doubt) and not is_new
        if before.is_lost or after.is_lost or lacks_tabs:
            parts = reader.read(after.access)
            if not (isinstance(section, _PartialSection) and all(map(section.fits, parts))):
                section = _PartialSection()
            for part in parts:
                section.add(part)
        elif isinstance(section, _WholeSection) and section.catch_up(before):
            section.new = after
        else:
            section = _WholeSection(before, after)
        if last and last is not section:
            yield last
    if isinstance(section, _WholeSection) and end.content and end.text_doubt in (None, PUT_BACK):
        section.catch_up(end)
    if section:
        yield section


class _WholeSection:
    """A patch section for a file that is known whole: its content with and without the edits."""

    def __init__(self, before: State, after: State) -> None:
        self._old, self._doubt, self.new = before.content, before.doubt, after

    @property
    def doubt(self) -> str | None:
        return self._doubt or self.new.doubt

    def catch_up(self, found: State) -> bool:
        """Merge others' changes into both sides. Return False if they changed the edited lines."""
        old, left, now = self._old, self.new.content, found.content
        if not (left and now):
            return left is now or self._overlapped()
        if left.data == now.data:
            self.new = min(self.new, found, key=uncertainty)
            return True
        if left.form != now.form and now.form.is_regular and (not old or old.form.is_regular):
            old, left = old and Content.of_text(old.text, now), Content.of_text(left.text, now)
        if left.text != now.text:
            lines = old and merged(_lines(left), _lines(old), _lines(now))
            if lines is None or not all(line.endswith("\n") for line in lines[:-1]):
                return self._overlapped()
            old = Content.of_bytes("".join(lines).encode(errors="surrogateescape"), old)
        self._old, self._doubt, self.new = old, self.doubt or found.doubt, found
        return True

    def _overlapped(self) -> bool:
        self._doubt = OVERLAPPED
        return False

    def diff(self, name: str, directory: str) -> str:
        old, new = _lines(self._old), _lines(self.new.content)
        if self._old is None and not new:
            return "" if self.new.is_absent else _new_empty_file(name, directory)
        heading = _heading(name, is_new=self._old is None, is_gone=self.new.is_absent)
        return heading + hunks if (hunks := _whole_file_hunks(old, new)) else ""


class _PartialSection:
    """A patch section for a file of which only the lines around the edits are known.

    A line that no edit has shown is held as its index in the old file.
    """

    doubt = ONLY_HUNKS

    def __init__(self) -> None:
        self._old: list[str | int] = []
        self._new: list[str | int] = []
        self._seen: set[str] = set()

    def fits(self, part: Replaced) -> bool:
        """Whether an edit's old lines are where this section expects them."""
        present = self._new[part.start : part.start + len(part.old)]
        for place, line in enumerate(part.old):
            if place < len(present) and isinstance(present[place], str):
                if present[place] != line:
                    return False
            elif line in self._seen:
                return False
        return True

    def add(self, part: Replaced) -> None:
        end = part.start + len(part.old)
        unknown = range(len(self._old), len(self._old) + end - len(self._new))
        self._old += unknown
        self._new += unknown
        for present, line in zip(self._new[part.start : end], part.old, strict=True):
            if isinstance(present, int):
                self._old[present] = line
        self._new[part.start : end] = part.new
        self._seen.update(line for line in part.new if len(line.strip()) >= _DISTINCTIVE_LENGTH)

    def diff(self, name: str, directory: str) -> str:
        hunks = []
        runs = zip(_known_runs(self._old), _known_runs(self._new), strict=True)
        for (old_offset, old), (new_offset, new) in runs:
            if old != new:
                # git takes a hunk without a last line of context for one at the file's end.
                end = -1 if old[-1:] == new[-1:] else None
                changes = changes_between(old[:end], new[:end])
                hunks.append(_hunks(old, changes, old_offset, new_offset))
        return _heading(name) + "".join(hunks) if hunks else ""


def _lasting_changes(states: list[State]) -> list[tuple[State, State]]:
    """The states before and after each change, without the changes that were taken back.

    A change was taken back, as by /rewind, if the file is later found as it was before it.
    """
    changes: list[tuple[State, State]] = []
    made: dict[object, int] = {}  # the number of changes that led to each content
    for found, after in zip_longest(states, states[1:]):
        if found.is_before_change or after is None:
            if (kept := made.get(_content_key(found), len(changes))) < len(changes):
                del changes[kept:]
                made = {key: count for key, count in made.items() if count <= kept}
            if after:
                made |= {_content_key(found): len(changes), _content_key(after): len(changes) + 1}
                changes.append((found, after))
    return changes


def _content_key(state: State) -> object:
    """A key that is equal for states with the same bytes, or with no file."""
    return state if state.is_lost else state.content and hash(state.content.data)


def _known_runs(lines: list[str | int]) -> Iterator[tuple[int, list[str]]]:
    """Split the lines at each unknown one. Yield each run's offset and its lines."""
    run: list[str] = []
    for place, line in enumerate([*lines, 0]):
        if isinstance(line, str):
            run.append(line)
        else:
            yield place - len(run), run
            run = []


def _lines(content: Content | None) -> list[str]:
    """A file's lines as a patch has them. Bytes that are not UTF-8 are escaped."""
    return split_lines(content.data.decode(errors="surrogateescape")) if content else []


def _heading(name: str, *, is_new: bool = False, is_gone: bool = False) -> str:
    """The lines that name the file to which the following hunks apply."""
    end = "\t\n" if " " in name else "\n"
    old = f"{_NO_FILE}\n" if is_new else _quoted(f"a/{name}") + end
    new = f"{_NO_FILE}\n" if is_gone else _quoted(f"b/{name}") + end
    return f"--- {old}+++ {new}"


def _whole_file_hunks(old: list[str], new: list[str]) -> str:
    """Write the hunks between two files, with enough context that each fits in one place only.

    If a hunk's own lines have changed or moved, git undoes it wherever else it finds such lines.
    """
    changes, counts, text = changes_between(old, new), Counter(new), "\n" + "".join(new)

    def occurs_twice(marked: list[str]) -> bool:
        lines = [line[1:] for line in marked if line[0] != "-"]
        if not lines or any(counts[line] == 1 for line in lines):
            return False
        block = "\n" + "".join(lines)
        return text.find(block) != text.rfind(block)

    context = _CONTEXT
    while any(occurs_twice(marked) for _, marked in hunks_of(old, changes, context)):
        context *= 2
    return _hunks(old, changes, context=context)


def _hunks(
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


def _new_empty_file(name: str, directory: str) -> str:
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
