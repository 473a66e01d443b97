"""Noticing that a client has stopped to ask a person something."""

import math
import time
from collections.abc import Iterable, Iterator

from claudefs.model.live import Process
from claudefs.processes import describe_process
from claudefs.redaction import Redactor
from claudefs.root import Root
from claudefs.sessions.running import Registration

_SETTLING_SECONDS = 0.3  # the call that it asks about reaches the transcript a little later


class Prompts:
    """Gives each wait of a client once."""

    def __init__(self, root: Root, redactor: Redactor | None = None) -> None:
        self._root, self._redact = root, redactor.event if redactor else None
        self._due: dict[Registration, float] = {}  # infinite once it has been given

    def new_among(self, running: Iterable[Registration]) -> Iterator[Process]:
        now = time.monotonic()
        waiting = (each for each in running if each.status == "waiting")
        self._due = {each: self._due.get(each, now + _SETTLING_SECONDS) for each in waiting}
        for each, due in self._due.items():
            if due <= now:
                self._due[each] = math.inf
                yield describe_process(self._root, each._replace(liveness="alive"), self._redact)

    def seconds_left(self) -> float:
        return min(self._due.values(), default=math.inf) - time.monotonic()
