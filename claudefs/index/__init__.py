"""The index: facts about each transcript, kept up to date so that no question reads them all."""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from claudefs.base.errors import Damage, OnDamage
from claudefs.base.root import Root
from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import Topic

if TYPE_CHECKING:
    from claudefs.index.index import Index

_Item = TypeVar("_Item")
_Reader = Callable[[Transcript, OnDamage], Iterable[_Item]]

_WORTH_RECALLING = 32 << 20  # looking into less than this is quicker than loading the index
_FILE_COST = 1 << 18  # opening a file takes as long as searching so many bytes


def open_index(root: Root) -> "Index":
    """An `Index`, for the modules that `tail` loads. It starts sooner without the index's own."""
    from claudefs.index.index import Index

    return Index(root)


def recall(root: Root, files: Iterable[Transcript]) -> list[Transcript]:
    """Let the files answer from the index, where that is quicker than looking into them.

    It indexes nothing, and changes no answer.
    """
    files = list(files)
    unknown = [file for file in files if not file.summary]
    if root.cache and sum(file.size + _FILE_COST for file in unknown) > _WORTH_RECALLING:
        with open_index(root) as index:
            index.recall(unknown)
    return files


def read_about(
    root: Root, files: Iterable[Transcript], topic: Topic, read: _Reader[_Item]
) -> dict[Transcript, list[_Item]]:
    """What `read` finds in each file, on all cores. One known to lack the topic is left out."""
    from claudefs.index.workers import work_through

    jobs = [(file, file.size) for file in recall(root, files) if file.may_tell_of(topic)]
    found: dict[Transcript, list[_Item]] = {file: [] for file, _ in jobs}  # in a steady order
    with closing(work_through(partial(_read, read), jobs, root.jobs, root.on_progress)) as done:
        for file, (items, damage) in done:
            found[file] = items
            for each in damage:
                root.on_damage(each)
    return found


def _read(read: _Reader[_Item], file: Transcript) -> tuple[list[_Item], list[Damage]]:
    damage: list[Damage] = []
    return list(read(file, damage.append)), damage
