"""Keeping each sweep short, however much there is to look at."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import Generic, TypeVar

_FILES_PER_SWEEP = 150
_Item = TypeVar("_Item")


class Rotation:
    """Gives a few names for each sweep, so that all have their turn."""

    def __init__(self) -> None:
        self._waiting: deque[str] = deque()
        self._credit = 0  # in files; a large folder leaves a debt, which later sweeps pay off

    @property
    def is_round_over(self) -> bool:
        return not self._waiting

    def take(self, names: Collection[str], files_in: Callable[[str], int]) -> list[str]:
        """Return those of the names whose turn it is."""
        self._credit = min(self._credit, 0) + _FILES_PER_SWEEP
        if not self._waiting:
            self._waiting.extend(names)
        taken = []
        while self._waiting and self._credit > 0:
            if (name := self._waiting.popleft()) in names:
                taken.append(name)
                self._credit -= files_in(name) + 1
        return taken


class Recent(Generic[_Item]):
    """The few things that changed last, which are the likeliest to change again."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._items: dict[_Item, None] = {}

    def __iter__(self) -> Iterator[_Item]:
        return iter(self._items)

    def add(self, item: _Item) -> None:
        self._items.pop(item, None)
        self._items[item] = None
        if len(self._items) > self._most:
            del self._items[next(iter(self._items))]
