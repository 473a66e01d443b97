"""Which events are wanted."""

from collections.abc import Iterable, Iterator
from copy import copy
from datetime import datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from claudefs.base.codec import strings_in
from claudefs.base.errors import unknown_name
from claudefs.base.text import without_colour
from claudefs.base.times import Period
from claudefs.model.arguments import Time, as_list
from claudefs.model.events import KINDS, Event
from claudefs.transcript.tools import QUIET_TOOLS

if TYPE_CHECKING:
    from claudefs.transcript.facts import Fact


class EventFilter:
    """The filters that `tail`, `cat` and `grep` share.

    Without `kinds`, every kind but `meta` passes; `"all"` stands for every kind, and `"-hook"`
    leaves one out. `tools` are glob patterns, and ignore case. Unless `subagents` says otherwise,
    they are included in a search and when all sessions are read, and left out of a session that
    was named.
    """

    def __init__(
        self,
        *,
        kinds: Iterable[str] = (),
        tools: Iterable[str] = (),
        errors: bool = False,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        subagents: bool | None = None,
        on: Time | Iterable[Time] | None = None,
    ) -> None:
        named = set(_words(kinds))
        left_out = {kind[1:] for kind in named if kind.startswith("-")}
        self._asked_for = {kind for kind in named if not kind.startswith("-")}
        if unknown := (self._asked_for - {"all"} | left_out).difference(KINDS):
            raise unknown_name("kind", min(unknown), (), f"choose from {', '.join(KINDS)}, all")
        self._left_out = left_out
        chosen = set(KINDS) if "all" in named else self._asked_for or set(KINDS) - {"meta"}
        self.kinds = chosen - left_out
        self._hides_routine = False
        self.tools = [glob.lower() for glob in _words(tools)]
        self.errors = errors
        self.period = Period(since or None, until or None, on=as_list(on)) or None
        self.subagents = subagents

    def with_default(self, *, subagents: bool) -> "EventFilter":
        """The same filter, with `subagents` decided if it was left open."""
        decided = copy(self)
        decided.subagents = subagents if self.subagents is None else self.subagents
        return decided

    def without_routine(self) -> "EventFilter":
        """The same filter, without what a person who reads the conversation would skip."""
        narrowed = copy(self)
        narrowed._hides_routine = "all" not in self._asked_for
        return narrowed

    def for_context(self) -> "EventFilter":
        """The filter for a match's neighbours. Only kinds that were left out by name stay out."""
        around = EventFilter(subagents=self.subagents)
        around.kinds = (around.kinds | self.kinds) - self._left_out
        return around

    def starting_at(self, timestamp: str | None) -> "EventFilter":
        narrowed = copy(self)
        if timestamp:
            narrowed.period = copy(self.period) or Period()
            narrowed.period.since = max(timestamp, narrowed.period.since or "")
        return narrowed

    def with_meta(self) -> "EventFilter":
        widened = copy(self)
        widened.kinds = self.kinds | {"meta"}
        return widened

    @property
    def is_narrow(self) -> bool:
        """Whether it leaves out most of a transcript, and takes only what the index knows of."""
        if self.tools or self.errors:
            return True
        return "meta" not in self.kinds and (bool(self.period) or "tool_result" not in self.kinds)

    def _is_routine(self, event: Event) -> bool:
        if event.is_error:
            return False
        if event.kind in ("reply", "thinking", "command_output"):
            return not event.text.strip()
        if event.kind in self._asked_for:
            return False
        if event.kind == "system":
            return event.text in ("", "No response requested.")  # which stands in for a reply
        if event.kind == "hook":
            return event.input is None  # else it has changed a call
        is_quiet = event.kind == "tool_result" and event.tool in QUIET_TOOLS and not event.subtype
        return is_quiet and "tool_call" in self.kinds

    def __call__(self, event: Event) -> bool:
        return self.admits(event) and not (self._hides_routine and self._is_routine(event))

    def admits(self, event: "Event | Fact") -> bool:
        """Whether an event may be wanted, by all that the index knows of it."""
        if event.kind not in self.kinds or (self.errors and not event.is_error):
            return False
        if self.period and event.timestamp not in self.period:
            return False
        return not self.tools or (event.tool is not None and names_tool(event.tool, *self.tools))


def _words(names: Iterable[str]) -> list[str]:
    """Names that are given one by one, or with commas between them as on the command line."""
    return [word.strip() for name in as_list(names) for word in name.split(",")]


@lru_cache(maxsize=1024)
def names_tool(tool: str, *globs: str) -> bool:
    return any(fnmatchcase(tool.lower(), glob) for glob in globs)


def searched_texts(event: Event) -> Iterator[str]:
    """The texts that a search looks at. Of a call, they are all the strings in its input."""
    has_input = event.kind == "tool_call" and event.input is not None
    return map(_as_shown, strings_in(event.input) if has_input else [event.text])


def _as_shown(text: str) -> str:
    return without_colour(text).replace("\r\n", "\n")


EVERYTHING = EventFilter(kinds=["all"], subagents=True)
