"""Everything that happens under a root, as one stream of changes."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import closing

from claudefs.errors import unknown_name
from claudefs.live.wakeups import Wakeups
from claudefs.live.watch_debounce import make_change
from claudefs.live.watch_filter import WatchFilter
from claudefs.live.watch_sessions import Sessions
from claudefs.live.watch_small_files import FOLDER_WATCHERS
from claudefs.live.watch_transcripts import Projects
from claudefs.mail.history import MailHistory
from claudefs.mail.identity import Ledger
from claudefs.model import from_json, to_json
from claudefs.model.live import RESOURCES, Change
from claudefs.model.teams import Message
from claudefs.root import Root
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.team_history import MAIL

_FLOOD = 200


def watch(
    root: Root,
    resources: Collection[str] = RESOURCES,
    *,
    project: ProjectName = None,
    team: str | None = None,
    session: str | None = None,
    initial: bool = False,
    debounce: float = 0.5,
    poll: bool = False,
    on_ready: Callable[[], None] = lambda: None,
) -> Iterator[Change]:
    """Changes, without end. Nothing that happens after `on_ready` is called is missed."""
    watch_filter = WatchFilter(root, project, team, session)
    return focused(
        Watcher(root, resources, debounce, Wakeups(poll=poll)), watch_filter, initial, on_ready
    )


def focused(
    watcher: "Watcher", watch_filter: WatchFilter, initial: bool, on_ready: Callable[[], None]
) -> Iterator[Change]:
    with closing(watcher):
        yield from filter(watch_filter.takes, watcher.start(initial))
        on_ready()
        yield from filter(watch_filter.takes, watcher.changes())


class Watcher:
    def __init__(
        self, root: Root, resources: Collection[str], debounce: float, wakeups: Wakeups
    ) -> None:
        resources = {resources} if isinstance(resources, str) else set(resources)
        for name in sorted(resources.difference(RESOURCES)):
            raise unknown_name("resource", name, RESOURCES)
        self._root, self._resources, self._ledger = root, resources, Ledger()
        self._folder_watchers = [
            kind(root, debounce) for kind in FOLDER_WATCHERS if kind.resource in resources
        ]
        self._projects = self._sessions = None
        if resources & {"session", "event", "message"}:
            mail_only = MAIL if "message" in resources else None
            wanted = EventFilter(subagents=True) if "event" in resources else mail_only
            self._projects = Projects(root, wanted)
            if "session" in resources:
                self._sessions = Sessions(root, self._projects, debounce)

        self._pulse, self._folders = (
            wakeups,
            {folder_watcher.path for folder_watcher in self._folder_watchers},
        )
        self._folders |= {self._projects.path} if self._projects else set()
        self._folders |= {root.layout.registrations} if self._sessions else set()

    def close(self) -> None:
        self._pulse.close()
        if self._sessions:
            self._sessions.close()

    def start(self, initial: bool) -> list[Change]:
        """Take in the present state, and give it if it is wanted. All after it is a change."""
        if self._projects:
            self._projects.start()
        if self._sessions:
            self._sessions.start(everything=initial)
        for folder_watcher in self._folder_watchers:
            folder_watcher.start()
        debouncers = [self._sessions.debouncer] if self._sessions else []
        debouncers += [folder_watcher.debouncer for folder_watcher in self._folder_watchers]
        # Teams and processes are described from other files, which will not be the same later.
        needed = [s for s in debouncers if initial or s.resource in ("team", "process", "message")]
        present = [change for debouncer in needed for change in debouncer.initial()]
        for change in present:
            if change.resource == "message":
                self._is_news(change)
        self._pulse.watch(self._folders, recursive=True)
        return present if initial else []

    def changes(self) -> Iterator[Change]:
        timers = [folder_watcher.debouncer.timers for folder_watcher in self._folder_watchers]
        timers += [self._sessions.timers] if self._sessions else []
        yield from self._look(None, thorough=True)
        while True:
            rest = min((timer.seconds_left() for timer in timers), default=float("inf"))
            paths = self._pulse.wait(rest)
            # Notifications are lost while they are set up anew, and in a flood.
            is_unsure = (
                self._pulse.watch(self._folders, recursive=True) or len(paths or ()) > _FLOOD
            )
            yield from self._look(None if is_unsure else paths, thorough=is_unsure)

    def _look(self, paths: set[str] | None, thorough: bool) -> Iterator[Change]:
        for folder_watcher in self._folder_watchers:
            folder_watcher.look(paths)
            yield from filter(self._is_news, folder_watcher.debouncer.settled())
        if self._projects:
            yield from filter(self._is_news, self._appended(self._projects, paths, thorough))
        if self._sessions:
            registry = self._root.layout.registrations + os.sep
            self._sessions.look(paths is None or any(path.startswith(registry) for path in paths))
            yield from self._sessions.settled()

    def _appended(
        self, projects: Projects, paths: set[str] | None, thorough: bool
    ) -> Iterator[Change]:
        for file, parsed in projects.look(paths, thorough):
            for event in parsed.events if "event" in self._resources else ():
                yield make_change("event", "created", file.path, to_json(event))
            if "message" in self._resources and any(map(MAIL, parsed.events)):
                for message in MailHistory(self._root).messages_in(file, parsed):
                    yield make_change("message", "created", file.path, to_json(message))

    def _is_news(self, change: Change) -> bool:
        is_mail = change.resource == "message" and change.action == "created"
        return not is_mail or self._ledger.is_new(from_json(Message, change.record))
