"""Removing sessions so that a kill loses nothing.

A note takes a session out of every listing. Its files are then gathered, by renaming, in a bundle
that is laid out as a root is, and only the whole bundle is trashed, archived or deleted.
"""

import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Literal

from claudefs.base import codec, system
from claudefs.base.codec import as_id, as_object
from claudefs.base.disk import atomic
from claudefs.base.disk.documents import encode_document, load_for_change
from claudefs.base.disk.files import read_bytes, subfolders
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.errors import ClaudefsError, UsageError, ignore, reason_of
from claudefs.base.paths import is_within
from claudefs.base.root import Root, RootOrPath, as_roots
from claudefs.index.cache import Cache, cache_file, delete_database, words_files
from claudefs.model.arguments import SessionNames, as_session_names
from claudefs.model.upkeep import Removed
from claudefs.upkeep import writes
from claudefs.upkeep.archive_directory import ArchiveDirectory
from claudefs.upkeep.removing.belongings import Belongings, Inventory, files_at
from claudefs.upkeep.removing.choice import NameFinder, refuse_if_running

_Action = Literal["trashed", "archived", "deleted"]
_PRIVATE = 0o700
_OTHER_WAYS = "use --archive DIR or --permanent"


def remove_sessions(
    root: RootOrPath,
    sessions: SessionNames,
    *,
    archive: str | os.PathLike[str] | None = None,
    permanent: bool = False,
    dry_run: bool = False,
    confirm: Callable[[list[Removed]], bool] | None = None,
    on_file: Callable[[Removed], None] = ignore,
) -> list[Removed]:
    """Send sessions, with all that is their own, to the trash or an `archive`, or delete them.

    `confirm` is shown what would be done, and can call it off. `on_file` gets the records of each
    session once it is removed. A run also finishes the removals of its kind that were interrupted.
    """
    roots, store = as_roots(root), None
    if archive is not None and permanent:
        raise UsageError("choose one of --archive and --permanent")
    if archive is not None:
        store = ArchiveDirectory(roots, os.fspath(archive), dry_run=dry_run)
    action: _Action = "archived" if store else "deleted" if permanent else "trashed"
    inventory = Inventory(roots)
    known = NameFinder(inventory)
    names = {
        name: "" for name, note in inventory.unfinished.items() if note.get("action") == action
    }
    names |= dict(pair for name in as_session_names(sessions) for pair in known.ids_of(name))
    removals = _plan(inventory, names, action)
    records = [record for removal in removals for record in removal.records]
    for session_id in sorted(names.keys() - {each.own.session_id for each in removals}):
        roots.on_notice(f"nothing is left of session {session_id}")
    if dry_run:
        return records
    if confirm and records and not confirm(records):
        return []
    with writes.locked(roots.layout.projects), ExitStack() as until_end:
        if store and removals:
            until_end.enter_context(store.opened())
        until_end.callback(_erase_from_cache, roots.path)
        records = []
        for removal in _plan(Inventory(roots), names, action):  # much may have changed meanwhile
            refuse_if_running(inventory, [removal.own.session_id])
            with uninterrupted():
                removal.run(names[removal.own.session_id], store)
                records += removal.records
                for record in removal.records:
                    on_file(record)
        with suppress(OSError):
            os.rmdir(roots.layout.removing)
    return records


def _plan(inventory: Inventory, names: dict[str, str], action: _Action) -> list["_Removal"]:
    refuse_if_running(inventory, list(names))
    if names and action == "trashed" and system.trash_would_delete(inventory.real_root):
        raise ClaudefsError(f"the drive of {inventory.root.path} has no trash; {_OTHER_WAYS}")
    if os.path.islink(inventory.root.layout.removing):
        raise ClaudefsError(f"{inventory.root.layout.removing} is a link, and is not followed")
    owned = inventory.belongings(list(names), for_archive=action == "archived")
    removals = (_Removal(inventory, own, action) for own in owned)
    return [each for each in removals if each.records or os.path.exists(each.note)]


class _Removal:
    """The removal of one session. If it fails before anything is deleted, it is undone."""

    def __init__(self, inventory: Inventory, own: Belongings, action: _Action) -> None:
        self.own, self._action, self._root = own, action, inventory.real_root
        self.note = inventory.root.layout.removal_note(own.session_id)
        self._bundle = _bundle_for(inventory.root.layout.removing, own.session_id)
        self._undoing: list[Callable[[], None]] = [partial(atomic.discard, self.note)]
        self._may_undo = own.session_id not in inventory.unfinished
        self.records = list(self._describe())

    def _describe(self) -> Iterator[Removed]:
        record = partial(Removed, session_id=self.own.session_id)
        files = [(self._bundle, file) for file in files_at(self._bundle)]
        for path in self.own.paths:
            files += ((self._root, file) for file in files_at(path) or [path])
        for base, file in files:
            yield record(action=self._action, path=os.path.relpath(file, base), size=_size(file))
        for index in self.own.indexes:
            yield record(action="updated", path=os.path.relpath(index, self._root), size=0)
        for path, reason in self.own.kept.items():
            name = path.removeprefix(self._root + os.sep)
            yield record(action="kept", path=name, size=_size(path), reason=reason)

    def run(self, name: str, archive: ArchiveDirectory | None) -> None:
        try:
            if self.own.paths or self.own.indexes or os.path.lexists(self._bundle):
                note = {"action": self._action, "name": codec.encodable(name)}
                self._write(self.note, codec.dumps(note))
                if any(os.path.lexists(self._in_bundle(path)) for path in self.own.paths):
                    self._send_away(archive)  # an earlier bundle, of a session that was put back
                self._gather()
                self._send_away(archive)
            with suppress(FileNotFoundError):
                os.unlink(self.note)
        except (ClaudefsError, OSError) as error:
            is_undone = self._may_undo and self._undo()
            outcome = "was left as it was" if is_undone else "is half removed; run this again"
            failure = f"{reason_of(error)}; session {self.own.session_id} {outcome}"
            raise ClaudefsError(failure) from None

    def _in_bundle(self, path: str) -> str:
        return os.path.join(self._bundle, os.path.relpath(path, self._root))

    def _write(self, path: str, data: bytes) -> None:
        atomic.prepare(path, self._root, _PRIVATE)
        atomic.remove_leftovers(os.path.dirname(path))
        with atomic.replacing(path) as file:
            file.write(data)

    def _gather(self) -> None:
        for path in self.own.paths:
            target = self._in_bundle(path)
            if os.path.lexists(target):
                raise ClaudefsError(f"{target} is in the way")
            atomic.prepare(target, self._root, _PRIVATE)
            atomic.patiently(partial(os.rename, path, target))
            self._undoing.append(partial(_put_back, target, path))
        for index in self.own.indexes:
            self._take_entry(index)
        # Copying the bundle back gives the root's folders the modes that they have here.
        for folder, _, _ in os.walk(self._bundle):
            with suppress(OSError):  # it was moved whole, or the file system has no modes
                own = os.path.join(self._root, os.path.relpath(folder, self._bundle))
                os.chmod(folder, os.stat(own).st_mode | stat.S_IRWXU)

    def _take_entry(self, index: str) -> None:
        """Move a session's entry out of an index, into a file of the bundle."""
        before, document = read_bytes(index), load_for_change(index, dict)
        own, others = list[object](), list[object]()
        for entry in document["entries"]:
            is_own = as_id(as_object(entry).get("sessionId")) == self.own.session_id
            (own if is_own else others).append(entry)
        folder = self._in_bundle(os.path.dirname(index))
        saved = os.path.join(folder, f"{self.own.session_id}.index-entry.json")
        if not os.path.lexists(saved):
            self._undoing.append(partial(atomic.discard, saved))
        self._write(saved, encode_document(index, {**document, "entries": own}))
        _rewrite(index, encode_document(index, {**document, "entries": others}))
        self._undoing.append(partial(_rewrite, index, before))

    def _send_away(self, archive: ArchiveDirectory | None) -> None:
        if not os.path.lexists(self._bundle):
            return
        if self._action == "trashed":
            _trash(self._bundle)
        elif archive:
            for file in files_at(self._bundle):
                archive.keep(file, os.path.relpath(file, self._bundle))
        self._may_undo = False
        if self._action != "trashed":
            _delete(self._bundle)
        atomic.sync_folder(os.path.dirname(self._bundle))

    def _undo(self) -> bool:
        """Take the steps back, and say whether that worked. The note stays if it did not."""
        try:
            for step in reversed(self._undoing):
                step()
        except (ClaudefsError, OSError):
            return False
        for folder, _, _ in os.walk(self._bundle, topdown=False):
            with suppress(OSError):  # it holds what an earlier run gathered
                os.rmdir(folder)
        with suppress(OSError):
            os.rmdir(os.path.dirname(self._bundle))
        return not os.path.exists(self.note)


def _bundle_for(folder: str, session_id: str) -> str:
    """The bundle that an earlier run left, or a new one. The trash sorts a session's by time."""
    start = f"claude-session-{session_id}@"
    left = (each.path for each in subfolders(folder, ignore) if each.name.startswith(start))
    return next(left, os.path.join(folder, start + time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())))


def _put_back(gathered: str, path: str) -> None:
    if os.path.lexists(path):
        raise ClaudefsError(f"{path} has been made anew")
    atomic.patiently(lambda: os.rename(gathered, path))


def _size(path: str) -> int:
    return sum(os.lstat(file).st_size for file in files_at(path))


def _rewrite(path: str, data: bytes) -> None:
    with writes.rewriting(path, path) as file:
        file.write(data)


def _trash(folder: str) -> None:
    from send2trash import send2trash  # the other ways do without it

    try:
        send2trash(folder)
    except OSError as error:
        raise ClaudefsError(f"the trash failed ({reason_of(error)}); {_OTHER_WAYS}") from None


def _delete(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except PermissionError:  # Windows deletes no read-only file, such as the backup of one
        for file in files_at(folder):
            if is_within(os.path.realpath(file), os.path.realpath(folder)):  # past no junction
                atomic.discard(file)
        shutil.rmtree(folder)


def _erase_from_cache(root: str) -> None:
    """Erase every deleted transcript of a root. A cache that cannot be changed is deleted."""
    if not (os.path.exists(cache_file()) or words_files()):
        return
    with closing(Cache(Root(root))) as cache:
        gone = [state.path for state in cache.stored() if not os.path.exists(state.path)]
        if cache.is_lasting and gone:
            from claudefs.index.words import forget_words  # it needs SQLite

            forget_words(gone)
        if cache.is_lasting and cache.forget(gone):
            return
    for path in (*words_files(), cache_file()):
        delete_database(path)
