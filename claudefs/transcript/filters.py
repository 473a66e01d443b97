"""Which events are wanted."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from claudefs.codec import strings_in
from claudefs.errors import unknown_name
from claudefs.model.events import KINDS, Event
from claudefs.times import Period


class EventFilter:
    """The filters that `tail`, `cat` and `grep` share.

    Without `kinds`, every kind but `meta` passes; `"all"` stands for every kind. `tools`
    are glob patterns, and ignore case.
    """

    def __init__(
        self,
        *,
        kinds: Iterable[str] = (),
        tools: Iterable[str] = (),
        errors: bool = False,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        subagents: bool = False,
    ) -> None:
        named = {kinds} if isinstance(kinds, str) else set(kinds)
        for kind in sorted(named - {*KINDS, "all"}):
            raise unknown_name("kind", kind, (), f"choose from {', '.join(KINDS)}, all")
        self._kinds = set(KINDS) if "all" in named else named or set(KINDS) - {"meta"}
        self._tools = [glob.lower() for glob in ([tools] if isinstance(tools, str) else tools)]
        self._errors = errors
        self._period = Period(since, until) if since or until else None
        self.subagents = subagents

    def __call__(self, event: Event) -> bool:
        if event.kind not in self._kinds or (self._errors and not event.is_error):
            return False
        if self._period and event.timestamp not in self._period:
            return False
        if not self._tools:
            return True
        from fnmatch import fnmatchcase

        tool = event.tool
        return tool is not None and any(fnmatchcase(tool.lower(), glob) for glob in self._tools)


_COLOURS = r"(?>(?:\x1b\[[0-9;]{0,20}m){1,8})"


def searched_texts(event: Event) -> Iterator[str]:
    """A call's text is only a gist of its input."""
    return map(_as_shown, strings_in(event.input) if event.kind == "tool_call" else [event.text])


def _as_shown(text: str) -> str:
    """Without carriage returns and colour codes, where that joins nothing that a needle could."""
    text = text.replace("\r\n", "\n")
    return re.sub(rf"(?<!\S){_COLOURS}|{_COLOURS}(?!\S)", "", text) if "\x1b" in text else text
