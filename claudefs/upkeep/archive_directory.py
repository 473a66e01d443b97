"""Writing to an archive. No archived byte is ever lost, even if a run is killed half-way.

Format 1: files lie as under a root, beside a marker. When a file is rewritten, its old version
moves to the same path under superseded/<time>/, which is a root too. A transcript that is
rewritten shorter does not replace the fuller one: it is kept under superseded/shorter/.
"""

import io
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import IO, Literal

from claudefs.base import codec, system, times
from claudefs.base.disk import atomic
from claudefs.base.disk.files import are_one, open_regular, read_object
from claudefs.base.disk.owners import make_file, make_folders
from claudefs.base.errors import ClaudefsError, UsageError, ignore
from claudefs.base.layout import ARCHIVE_MARKER, BACKUPS, OWN_LOCK, SUPERSEDED, TRANSCRIPT_SUFFIX
from claudefs.base.paths import is_within
from claudefs.base.root import Root
from claudefs.model.upkeep import Archived

FORMAT = 1
_INCOMING = ".incoming"  # holds a copy until it is whole
_SHORTER = os.path.join(SUPERSEDED, "shorter")
_HARMLESS = ("lost+found", ".DS_Store", ".git", OWN_LOCK)  # what an empty directory may hold
_PRIVATE_FOLDER, _PRIVATE_FILE = 0o700, 0o600
_CHUNK = 1 << 20

# How a file compares with its archived version. It is `longer` or `shorter` only if one of the
# two is the start of the other.
_Relation = Literal["new", "same", "longer", "shorter", "different"]


class ArchiveDirectory:
    """One run's access to an archive. A `name` is a path relative to the archive."""

    def __init__(self, root: Root, directory: str, *, dry_run: bool) -> None:
        if not directory or "\0" in directory:
            raise UsageError("the archive's directory is empty or no path")
        self.path = system.canonical_path(os.path.expanduser(directory))
        source = system.canonical_path(root.path)
        if is_within(self.path, source) or is_within(source, self.path):
            raise UsageError("the archive and the root must not lie within each other")
        self.dry_run, self._on_notice = dry_run, root.on_notice
        self._run_name = f"{times.now().replace(':', '')}-{os.getpid()}"

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Wait until no other run is at work here, and make the archive if it is new."""
        self._check_is_archive_or_empty()
        if self.dry_run:
            yield
            return
        os.makedirs(self.path, mode=_PRIVATE_FOLDER, exist_ok=True)
        for attempt in count(1):
            with system.exclusively(self.path) as alone:
                if alone:
                    with self._prepared():
                        yield
                    return
            if attempt == 1:
                self._on_notice("waiting for another run on this archive to end")
            time.sleep(0.1)

    def update(self, source: str, name: str) -> Archived | None:
        """Bring one file up to date. Return None if there was nothing to do."""
        target = os.path.join(self.path, name)
        with open_regular(source) as opened:
            status = os.fstat(opened.fileno())
            if _looks_current(source, status, target):
                return None
            file = _in_memory_if_small(opened, status.st_size)
            relation = _relation(file, target, name)
            if relation == "same" and not self.dry_run:  # so that the next run need not compare
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
            if relation in ("same", "shorter"):
                return None
            is_smaller = relation == "different" and status.st_size < os.stat(target).st_size
            if is_smaller and name.endswith(TRANSCRIPT_SUFFIX) and not name.startswith(_SHORTER):
                return self.update(source, os.path.join(_SHORTER, name))
            if self.dry_run:
                return self._record(name, relation, status.st_size)
            copy_path = self._copy_in(file, status)
        # The source may have changed meanwhile, so the copy is compared again.
        with open_regular(copy_path) as copy:
            relation = _relation(copy, target, name)
        if relation in ("same", "shorter"):
            return None
        done = self._record(name, relation, os.stat(copy_path).st_size)
        if done.earlier:
            self._set_aside(target, os.path.join(self.path, done.earlier))
        atomic.prepare(target, self.path, _PRIVATE_FOLDER)
        atomic.put_in_place(target, copy_path)
        atomic.sync_folder(os.path.dirname(target))
        return done

    def keep(self, source: str, name: str) -> None:
        """Copy a file, or a link as a link, and raise unless the archive then has all of it."""
        target = os.path.join(self.path, name)
        if os.path.islink(source):
            if not os.path.lexists(target):  # else an earlier run took what it leads to
                atomic.prepare(target, self.path, _PRIVATE_FOLDER)
                os.symlink(os.readlink(source), target)
            return
        self.update(source, name)
        with open_regular(source) as file:
            for copy in (target, os.path.join(self.path, _SHORTER, name)):
                is_own = not (os.path.islink(copy) or are_one(copy, source))
                if is_own and _relation(file, copy, name) in ("same", "shorter"):
                    return
        raise ClaudefsError(f"{target} is not a true copy")

    def move(self, old_name: str, name: str) -> Archived:
        """Rename an archived file whose session went to another project."""
        source, target = os.path.join(self.path, old_name), os.path.join(self.path, name)
        size = os.stat(source).st_size
        if not self.dry_run:
            atomic.prepare(target, self.path, _PRIVATE_FOLDER)
            atomic.patiently(lambda: os.rename(source, target))
            with suppress(OSError):  # the old folder still holds something
                os.removedirs(os.path.dirname(source))
        return Archived(action="moved", path=name, size=size, earlier=old_name)

    def confuses(self, name: str, other: str) -> bool:
        """Whether two names are one file here, as on a disk that ignores case."""
        return are_one(os.path.join(self.path, name), os.path.join(self.path, other))

    def _check_is_archive_or_empty(self) -> None:
        marker = os.path.join(self.path, ARCHIVE_MARKER)
        # Emptiness is judged first: a run that starts meanwhile writes the marker before all else.
        is_empty = self._is_empty()
        if os.path.lexists(marker):
            found = (read_object(marker, ignore) or {}).get("format")
            if found != FORMAT:
                raise ClaudefsError(
                    f"{marker} says format {found}, and this claudefs writes {FORMAT}"
                )
        elif not is_empty:
            raise UsageError(f"{self.path} is neither empty nor an archive")

    def _is_empty(self) -> bool:
        if not os.path.lexists(self.path):
            return True
        if not os.path.isdir(self.path):
            return False
        return all(name.startswith((ARCHIVE_MARKER, *_HARMLESS)) for name in os.listdir(self.path))

    @contextmanager
    def _prepared(self) -> Iterator[None]:
        """Mark the directory as an archive, and clear away what a killed run left in it."""
        _try_chmod(self.path, _PRIVATE_FOLDER)
        marker = os.path.join(self.path, ARCHIVE_MARKER)
        if not os.path.exists(marker):
            with atomic.replacing(marker) as file:
                _try_chmod(file.name, _PRIVATE_FILE)
                file.write(codec.dumps({"format": FORMAT}) + b"\n")
        atomic.remove_leftovers(self.path)
        incoming = os.path.join(self.path, _INCOMING)
        shutil.rmtree(incoming, ignore_errors=True)
        try:
            make_folders(incoming, _PRIVATE_FOLDER)
            yield
        finally:
            shutil.rmtree(incoming, ignore_errors=True)

    def _copy_in(self, source: IO[bytes], status: os.stat_result) -> str:
        """Copy a file, with its times, to the incoming folder. Return the copy's path."""
        path = os.path.join(self.path, _INCOMING, self._run_name)
        make_file(path, _PRIVATE_FILE)
        with open(path, "wb") as copy:
            source.seek(0)
            shutil.copyfileobj(source, copy, _CHUNK)
            copy.flush()
            system.sync(copy.fileno())
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        return path

    def _set_aside(self, target: str, earlier: str) -> None:
        """Keep the present version of `target` at the path `earlier`."""
        atomic.prepare(earlier, self.path, _PRIVATE_FOLDER)
        try:
            os.link(target, earlier)
        except OSError:  # without hard links, `target` is missing until its new version arrives
            atomic.patiently(lambda: os.rename(target, earlier))
        atomic.sync_folder(os.path.dirname(earlier))

    def _record(self, name: str, relation: _Relation, size: int) -> Archived:
        if relation == "new":
            return Archived(action="added", path=name, size=size)
        if relation == "longer":
            return Archived(action="extended", path=name, size=size)
        earlier = os.path.join(SUPERSEDED, self._run_name, name.removeprefix(_SHORTER + os.sep))
        return Archived(action="replaced", path=name, size=size, earlier=earlier)


def _try_chmod(path: str, mode: int) -> None:
    with suppress(OSError):  # some file systems have no modes
        os.chmod(path, mode)


def _in_memory_if_small(file: io.FileIO, size: int) -> IO[bytes]:
    """Read a small file and close it. On Windows the client cannot replace one that is open."""
    if size > _CHUNK:
        return file
    with file:
        return io.BytesIO(file.readall())


def _looks_current(source: str, status: os.stat_result, target: str) -> bool:
    """Whether sizes and times show, without any reading, that the archived file is up to date."""
    try:
        archived = os.stat(target)
    except FileNotFoundError:
        return False
    if (archived.st_size, archived.st_mtime_ns) != (status.st_size, status.st_mtime_ns):
        return False
    # A rewrite that puts the old modification time back still moves the change time.
    return system.change_time_ns(source, status) < system.change_time_ns(target, archived)


def _relation(source: IO[bytes], target: str, name: str) -> _Relation:
    if not os.path.lexists(target):
        return "new"
    source.seek(0)
    with open_regular(target) as archived:
        while True:
            new, old = source.read(_CHUNK), archived.read(_CHUNK) or b""
            if new != old:
                break
            if not new:
                return "same"
    if name.startswith(BACKUPS + os.sep):  # a backup never grows: its name was used again
        return "different"
    if new.startswith(old):
        return "longer"
    if old.startswith(new):
        return "shorter"
    return "different"
