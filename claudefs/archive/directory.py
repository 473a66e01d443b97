"""An archive's directory. No step here loses bytes that it has held, wherever it is cut off.

Format 1: files lie as under a root, beside `MARKER`. A version that the source no longer
begins with lies at the same path under superseded/<time>/, which is a root too. A
transcript that was rewritten shorter waits under superseded/shorter/ until it is the longer.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Literal

from claudefs import codec, times
from claudefs.disk.atomic import TEMPORARY, prepare, replacing, sync_folder
from claudefs.disk.files import open_regular, read_object
from claudefs.disk.lock import exclusively
from claudefs.errors import ClaudefsError, UsageError, ignore
from claudefs.layout import TRANSCRIPT_SUFFIX
from claudefs.model.upkeep import Archived
from claudefs.root import Root

MARKER = "claudefs-archive.json"
FORMAT = 1
_INCOMING = ".incoming"
_SHORTER = os.path.join("superseded", "shorter")
_HARMLESS = ("lost+found", ".DS_Store", ".git")  # what an empty directory may hold
_CHUNK = 1 << 20
_Relation = Literal["same", "longer", "shorter", "different"]


class ArchiveDirectory:
    def __init__(self, path: str, *, dry_run: bool) -> None:
        self.path, self._dry_run = path, dry_run
        self._run = f"{times.now().replace(':', '')}-{os.getpid()}"

    @contextmanager
    def opened(self, root: Root) -> Iterator[None]:
        """Wait until no other run is at work here, and make the archive if it is new."""
        self._check()
        if self._dry_run:
            yield
            return
        os.makedirs(self.path, mode=0o700, exist_ok=True)
        has_told = False
        while True:
            with exclusively(self.path) as alone:
                if alone:
                    with self._prepared():
                        yield
                    return
            if not has_told:
                root.on_notice("waiting for another run on this archive to end")
            has_told = True
            time.sleep(0.1)

    def take(self, source: str, name: str) -> Archived | None:
        """Bring one file up to date. None if there was nothing to do."""
        target = os.path.join(self.path, name)
        with open_regular(source) as file:
            theirs = os.fstat(file.fileno())
            if _looks_current(theirs, target):
                return None
            relation = _relation(file, target)
            if relation == "same" and not self._dry_run:
                os.utime(target, ns=(theirs.st_atime_ns, theirs.st_mtime_ns))
            if relation in ("same", "shorter"):
                return None
            is_less = relation == "different" and theirs.st_size < os.stat(target).st_size
            if is_less and name.endswith(TRANSCRIPT_SUFFIX) and not name.startswith(_SHORTER):
                return self.take(source, os.path.join(_SHORTER, name))
            if self._dry_run:
                return self._record(name, relation, theirs.st_size)
            with self._copied(file, theirs) as copy:
                # The source may have changed meanwhile, so it is the copy that must pass.
                relation = _relation(copy, target)
                if relation in ("same", "shorter"):
                    return None
                done = self._record(name, relation, os.fstat(copy.fileno()).st_size)
        if done.earlier:
            self._keep(target, os.path.join(self.path, done.earlier))
        prepare(target, self.path)
        os.replace(copy.name, target)
        sync_folder(os.path.dirname(target))
        return done

    def move(self, old: str, new: str) -> Archived:
        source, target = os.path.join(self.path, old), os.path.join(self.path, new)
        size = os.stat(source).st_size
        if not self._dry_run:
            prepare(target, self.path)
            os.renames(source, target)
        return Archived(action="moved", path=new, size=size, earlier=old)

    def _check(self) -> None:
        marker = os.path.join(self.path, MARKER)
        if os.path.lexists(marker):
            found = (read_object(marker, ignore) or {}).get("format")
            if found != FORMAT:
                raise ClaudefsError(
                    f"{marker} says format {found}, and this claudefs writes {FORMAT}"
                )
        elif os.path.lexists(self.path):
            names = os.listdir(self.path) if os.path.isdir(self.path) else ["a file"]
            if any(
                not name.startswith((MARKER, *_HARMLESS)) for name in names
            ) and not os.path.exists(marker):
                raise UsageError(f"{self.path} is neither empty nor an archive")

    @contextmanager
    def _prepared(self) -> Iterator[None]:
        incoming, before = os.path.join(self.path, _INCOMING), os.umask(0o077)
        try:
            with suppress(OSError):  # some file systems have no modes
                os.chmod(self.path, 0o700)
            if not os.path.exists(marker := os.path.join(self.path, MARKER)):
                with replacing(marker) as file:
                    file.write(codec.dumps({"format": FORMAT}) + b"\n")
            for name in os.listdir(self.path):
                if TEMPORARY in name:
                    os.unlink(os.path.join(self.path, name))
            shutil.rmtree(incoming, ignore_errors=True)
            os.makedirs(incoming, exist_ok=True)
            yield
        finally:
            shutil.rmtree(incoming, ignore_errors=True)
            os.umask(before)

    @contextmanager
    def _copied(self, source: IO[bytes], status: os.stat_result) -> Iterator[IO[bytes]]:
        with open(os.path.join(self.path, _INCOMING, self._run), "w+b") as copy:
            source.seek(0)
            shutil.copyfileobj(source, copy, _CHUNK)
            copy.flush()
            os.fsync(copy.fileno())
            yield copy
        os.utime(copy.name, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _keep(self, target: str, earlier: str) -> None:
        prepare(earlier, self.path)
        try:
            os.link(target, earlier)
        except OSError:  # where there are no hard links, the file is briefly only there
            os.rename(target, earlier)
        sync_folder(os.path.dirname(earlier))

    def _record(self, name: str, relation: _Relation | None, size: int) -> Archived:
        if relation == "different":
            earlier = os.path.join("superseded", self._run, name.removeprefix(_SHORTER + os.sep))
            return Archived(action="replaced", path=name, size=size, earlier=earlier)
        return Archived(action="extended" if relation else "added", path=name, size=size)


def _looks_current(source: os.stat_result, target: str) -> bool:
    """A rewrite that puts the old time back still moves the time of the inode's change."""
    try:
        ours = os.stat(target)
    except FileNotFoundError:
        return False
    is_alike = (ours.st_size, ours.st_mtime_ns) == (source.st_size, source.st_mtime_ns)
    return is_alike and source.st_ctime_ns < ours.st_ctime_ns


def _relation(source: IO[bytes], target: str) -> _Relation | None:
    """How the source compares with the archived file; None where there is none."""
    if not os.path.lexists(target):
        return None
    source.seek(0)
    with open_regular(target) as archived:
        while True:
            theirs, ours = source.read(_CHUNK), archived.read(_CHUNK) or b""
            if theirs != ours:
                return (
                    "longer"
                    if theirs.startswith(ours)
                    else "shorter"
                    if ours.startswith(theirs)
                    else "different"
                )
            if not theirs:
                return "same"
