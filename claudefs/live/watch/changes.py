"""Everything that happens under a root, as one stream of changes."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from typing import TypeVar

from claudefs.base.root import Root, RootOrPath, as_root
from claudefs.live.transcripts import TranscriptWatcher
from claudefs.live.wakeups import Wakeups
from claudefs.live.watch.filter import WatchFilter
from claudefs.live.watch.lists import TaskWatcher, TodoWatcher
from claudefs.live.watch.sessions import SessionWatcher
from claudefs.live.watch.small_files import InboxWatcher, PlanWatcher, ProcessWatcher, TeamWatcher
from claudefs.live.watch.snapshots import TypedChange
from claudefs.model.arguments import Duration, Names, SessionNames, as_choices, as_seconds
from claudefs.model.live import RESOURCES, Change
from claudefs.sessions.scope import ProjectName
from claudefs.teams.mail.inbox import Deduplicator
from claudefs.teams.mail.listing import MailHistory
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.team_history import MAIL

_MESSAGES_REMEMBERED = 50_000
_EVENTS_OF = {"message": "message", "todo": "tool_result"}  # that transcripts tell them by
_Watcher = TypeVar("_Watcher")
_KINDS = (TeamWatcher, InboxWatcher, TaskWatcher, TodoWatcher, PlanWatcher, ProcessWatcher)


def watch(
    root: RootOrPath,
    resources: Names = RESOURCES,
    *,
    project: ProjectName = None,
    team: SessionNames | None = None,
    session: SessionNames | None = None,
    initial: bool = False,
    debounce: Duration = 0.5,
    poll: bool = False,
    on_ready: Callable[[], None] = lambda: None,
) -> Iterator[Change]:
    """Yield changes to these `resources`, or to all, without end.

    With `initial`, the present state comes first. Nothing that happens after `on_ready` is
    called is missed.
    """
    root = as_root(root)
    resources = as_choices("resource", resources, RESOURCES) or RESOURCES
    seconds = as_seconds(debounce)
    wanted = WatchFilter(root, project=project, team=team, session=session)
    changes = typed_changes(
        root, resources, wanted, on_ready, initial=initial, debounce=seconds, poll=poll
    )
    return (change.as_change() for change in changes)


def typed_changes(
    root: Root,
    resources: Collection[str],
    wanted: WatchFilter,
    on_ready: Callable[[], None],
    *,
    initial: bool,
    debounce: float,
    poll: bool,
) -> Iterator[TypedChange]:
    """Yield the changes of `watch`, with their records as objects."""
    with closing(Watcher(root, resources, debounce, Wakeups(root, poll=poll))) as watcher:
        yield from (each for each in watcher.start(initial) if wanted.matches(each.record))
        on_ready()
        yield from (each for each in watcher.changes() if wanted.matches(each.record))


class Watcher:
    """Drives the watchers of the resources that are asked for, and merges their changes."""

    def __init__(
        self, root: Root, resources: Collection[str], debounce: float, wakeups: Wakeups
    ) -> None:
        self._root = root
        self._resources = set(resources)
        self._wakeups = wakeups
        self._mail = Deduplicator(limit=_MESSAGES_REMEMBERED)
        self._folder_watchers = [
            kind(root, debounce, wakeups.note_change)
            for kind in _KINDS
            if kind.resource in resources
        ]
        self._folders = {folder_watcher.path for folder_watcher in self._folder_watchers}
        self._transcripts: TranscriptWatcher | None = None
        self._sessions: SessionWatcher | None = None
        self._tasks, self._todos = self._of_kind(TaskWatcher), self._of_kind(TodoWatcher)
        if self._resources & {"session", "event", "message", "plan", "todo"}:
            self._transcripts = TranscriptWatcher(root, self._events_needed(), wakeups)
            self._folders.add(self._transcripts.path)
            if plans := self._of_kind(PlanWatcher):
                plans.transcripts = self._transcripts
            if "session" in resources:
                self._sessions = SessionWatcher(root, self._transcripts, debounce)
                self._folders.add(root.layout.registrations)

    def close(self) -> None:
        self._wakeups.close()
        if self._sessions:
            self._sessions.close()

    def start(self, initial: bool) -> list[TypedChange]:
        """Read the present state, from which changes are counted. With `initial`, return it."""
        present: list[TypedChange] = []
        if self._transcripts:
            self._transcripts.start()
        if self._sessions:
            self._sessions.start(everything=initial)
            present += self._sessions.debouncer.initial() if initial else []
        for folder_watcher in self._folder_watchers:
            folder_watcher.start()
        if initial and self._todos:
            self._todos.add_running()
        for folder_watcher in self._folder_watchers:
            # Teams and processes are described from other files, which will not be the same
            # later. Mail that is there already must not be reported when it is delivered.
            if initial or folder_watcher.resource in ("team", "process", "message"):
                present += filter(self._is_new, folder_watcher.initial())
        self._wakeups.watch(self._folders, recursive=True)
        return present if initial else []

    def changes(self) -> Iterator[TypedChange]:
        """Yield the changes since `start`, without end."""
        return self._tasks.looking_meanwhile(self._changes()) if self._tasks else self._changes()

    def _of_kind(self, kind: type[_Watcher]) -> _Watcher | None:
        return next((each for each in self._folder_watchers if isinstance(each, kind)), None)

    def _changes(self) -> Iterator[TypedChange]:
        timers = [each.debouncer.timers for each in self._folder_watchers]
        if self._sessions:
            timers.append(self._sessions.timers)
        yield from self._look(None, thorough=True)
        while True:
            next_due = min((each.seconds_left() for each in timers), default=math.inf)
            yield from self._look(*self._wakeups.wait_in_trees(self._folders, next_due))

    def _events_needed(self) -> EventFilter | None:
        if "event" in self._resources:
            return EventFilter(subagents=True)
        kinds = [kind for name, kind in _EVENTS_OF.items() if name in self._resources]
        return EventFilter(kinds=kinds, subagents=True) if kinds else None

    def _look(self, paths: set[str] | None, thorough: bool) -> Iterator[TypedChange]:
        """Look at these paths, or sweep if there are none. A `thorough` sweep skips nothing."""
        for folder_watcher in self._folder_watchers:
            folder_watcher.look(paths, thorough)
            yield from filter(self._is_new, folder_watcher.changes())
        if self._transcripts:
            yield from filter(self._is_new, self._appended(self._transcripts, paths, thorough))
        if self._sessions:
            self._sessions.look(paths)
            yield from self._sessions.due_changes()

    def _appended(
        self, transcripts: TranscriptWatcher, paths: set[str] | None, thorough: bool
    ) -> Iterator[TypedChange]:
        for file, parsed in transcripts.look(paths, thorough):
            if self._todos:
                self._todos.note_calls(file, parsed)
            if "event" in self._resources:
                for event in parsed.events:
                    yield TypedChange("event", "created", file.path, event)
            if "message" in self._resources and any(map(MAIL, parsed.events)):
                for message in MailHistory(self._root).messages_in(file, parsed):
                    yield TypedChange("message", "created", file.path, message)

    def _is_new(self, change: TypedChange) -> bool:
        """Whether to report a change. A message shows in its inbox and in a transcript."""
        if change.resource == "message" and change.action == "created":
            return self._mail.is_new(change.record)
        return True
