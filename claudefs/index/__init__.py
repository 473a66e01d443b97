"""The index: facts about each transcript, kept up to date so that no question reads them all."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from claudefs.base.root import Root
from claudefs.transcript.file import Transcript

if TYPE_CHECKING:
    from claudefs.index.index import Index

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
