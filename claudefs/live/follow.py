"""Following the work as it is written: of one conversation, of a teammate, or of many sessions."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

from claudefs.base.disk.growth import stamp_of
from claudefs.base.errors import AmbiguousError, UsageError
from claudefs.base.layout import TRANSCRIPT_SUFFIX
from claudefs.base.paths import with_tilde
from claudefs.base.root import Root, RootOrPath, as_roots
from claudefs.index import recall
from claudefs.live.followers import RootFollower, SessionFollower
from claudefs.live.succession import RunningHere
from claudefs.live.wakeups import Wakeups
from claudefs.model.arguments import SessionName, SessionNames, as_session_names, name_of
from claudefs.model.live import Process
from claudefs.redaction import Redactor, as_redactor
from claudefs.sessions.addresses import Addressee, member_at
from claudefs.sessions.events import Events
from claudefs.sessions.files import is_uuid, main_files, project_folders
from claudefs.sessions.locating import session_file
from claudefs.sessions.processes import describe_process
from claudefs.sessions.resolve import find_session
from claudefs.sessions.running import Registration, not_dead
from claudefs.sessions.scope import ProjectName, Scope
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import drop_first, read_transcript

_SETTLING_SECONDS = 0.3  # a call reaches the transcript a little after its permission prompt
_Follower = SessionFollower | RootFollower


class _Prompts:
    """Reports a client once each time that it starts to wait for a person."""

    def __init__(self, root: Root, redactor: Redactor | None) -> None:
        self._root, self._redact = root, redactor
        self._due: dict[Registration, float] = {}  # infinite once it has been reported

    def new_for(
        self, follower: _Follower, running: list[Registration], member: Addressee | None
    ) -> Iterator[Process]:
        now = time.monotonic()
        # It is the lead's process that waits for a teammate.
        lead = member.team.lead_registration(running) if member else None
        covered = (each for each in running if each is lead or follower.covers(each))
        waiting = (each for each in covered if each.status == "waiting")
        self._due = {each: self._due.get(each, now + _SETTLING_SECONDS) for each in waiting}
        for each, due in self._due.items():
            if due <= now:
                self._due[each] = math.inf
                process = describe_process(
                    self._root, each._replace(liveness="alive"), self._redact
                )
                is_leads = lead is not None and process.session_id == lead.session_id
                if not (member and is_leads) or process.agent == member.name:
                    yield process

    def seconds_left(self) -> float:
        return min(self._due.values(), default=math.inf) - time.monotonic()


class _TeamEnds:
    """Gives a notice when a team ends. It asks only when a client or a team has come or gone."""

    def __init__(self, root: Root, at_work: Callable[[], set[str]]) -> None:
        self._root, self._ask = root, at_work
        self._at_work = at_work()
        self._present: object = None

    def look(self, running: list[Registration]) -> None:
        present = [each.path for each in running], stamp_of(self._root.layout.teams)
        if present != self._present:
            before, self._at_work, self._present = self._at_work, self._ask(), present
            for name in sorted(before - self._at_work):
                self._root.on_notice(f"the team {name} has ended")


def follow_events(
    root: RootOrPath,
    session: SessionName | None = None,
    *,
    project: ProjectName = None,
    wanted: EventFilter | None = None,
    last: int | None = 0,
    skip: int = 0,
    poll: bool = False,
    redact: bool | Redactor = False,
    everything: bool = False,
    team: SessionNames | None = None,
    move_on: bool | None = None,
    wait: bool = False,
    on_waiting: Callable[[Process], None] | None = None,
) -> Events:
    """The `last` so many events of a session (all, for None), then each new one, without end.

    With no session it follows the one that runs in the current directory's project, now or later,
    and until then the newest. With `everything` or a `team` it follows all sessions in scope, also
    those that start later.

    `move_on` says whether to go on in the next session after /clear or backgrounding. By default
    it does unless a session is named. With `wait`, a session that is not there yet is awaited.
    `on_waiting` is called with a followed session's process when that starts to wait for a person.
    """
    teams = [name_of(each) for each in as_session_names(team)]
    root, is_many = as_roots(root), everything or bool(teams)
    if is_many and session is not None:
        raise UsageError("name a session, or ask for all sessions or a team, but not both")
    wanted = (wanted or EventFilter()).with_default(subagents=is_many)
    wakeups = Wakeups(root, poll=poll)
    redactor = as_redactor(redact)
    Scope(project)  # a bad one raises now, and is not waited for
    following = _Following(root, project, wanted, last, wakeups, on_waiting, redactor)
    records = following.many(teams) if is_many else following.one(session, move_on, wait)
    return Events(drop_first(skip, records), redactor or False)


@dataclass
class _Following:
    """One call of `follow_events`: it chooses a follower, and drives it."""

    root: Root
    project: ProjectName
    wanted: EventFilter
    last: int | None
    wakeups: Wakeups
    on_waiting: Callable[[Process], None] | None
    redactor: Redactor | None

    def one(
        self, session: SessionName | None, move_on: bool | None, wait: bool
    ) -> Iterator[ParsedRecord]:
        may_choose = session is None and move_on is not False
        here = RunningHere(self.root, self.project) if may_choose else None
        # A client registers itself at once, but writes no transcript until the first prompt.
        file = self._find(session, wait or bool(here and here.nearest(not_dead(self.root))))
        if file.stream:  # its reads block by themselves
            yield from read_transcript(file, self.wanted, self.root.on_damage)
            return
        recall(self.root, [file.main])
        member = self._member(session, file)
        if move_on is None:
            move_on = session is None or member is not None
        if member and move_on and not member.is_lead:
            yield from self._teammate(member)
        else:
            follower = SessionFollower(self.root, file, self.wanted, self.wakeups, move_on, here)
            yield from self._drive(follower)

    def many(self, teams: list[str]) -> Iterator[ParsedRecord]:
        from claudefs.live.watch.filter import WatchFilter  # a plain `tail -f` need not load it

        scope = Scope(self.project)
        in_team = WatchFilter(self.root, team=teams)

        def is_covered(file: Transcript) -> bool:
            if file.agent_id and not self.wanted.subagents:
                return False
            return in_team.is_of_team(file) and scope.holds_file(file)

        which = " and ".join(f"the team {team}" for team in teams) or "every session"
        notice = f"ready, following {which} in {scope or with_tilde(self.root.path)}"
        follower = RootFollower(self.root, is_covered, self.wanted, self.wakeups)
        ends = _TeamEnds(self.root, in_team.teams_at_work) if teams else None
        yield from self._drive(follower, notice, ends=ends)

    def _member(self, name: SessionName | None, file: Transcript) -> Addressee | None:
        """The member of a team that the name means, if that is how the file was found."""
        if isinstance(name, str):
            find = partial(find_session, self.root, project=self.project)
            with suppress(UsageError):
                member = member_at(self.root, name, self.project, find)
                if member and (member.is_lead or member.wrote(file)):
                    return member
        return None

    def _teammate(self, member: Addressee) -> Iterator[ParsedRecord]:
        """Follow all files of a teammate. A restart begins a new one, as do old clients' turns."""

        def is_covered(file: Transcript) -> bool:
            files = [file, file.main] if self.wanted.subagents else [file]
            return any(map(member.wrote, files))

        follower = RootFollower(self.root, is_covered, self.wanted, self.wakeups)
        yield from self._drive(follower, member=member)

    def _drive(
        self,
        follower: _Follower,
        notice: str = "",
        ends: _TeamEnds | None = None,
        member: Addressee | None = None,
    ) -> Iterator[ParsedRecord]:
        prompts = _Prompts(self.root, self.redactor)
        with closing(self.wakeups):
            past = follower.start(self.last)
            if notice:
                self.root.on_notice(notice)
            yield from past
            while True:
                running = not_dead(self.root)
                yield from follower.read(running)
                if self.on_waiting:
                    for process in prompts.new_for(follower, running, member):
                        self.on_waiting(process)
                if ends:
                    ends.look(running)
                follower.rest(prompts.seconds_left())

    def _find(self, session: SessionName | None, wait: bool) -> Transcript:
        """Find the session. If it had to be awaited, all of its events are new."""
        # When waiting, do not fall back on the newest session of another project.
        is_strict = wait and bool(main_files(project_folders(self.root, nested=False)))
        has_waited = False
        while True:
            if not (isinstance(session, str) and _is_to_come(self.root, session)):
                try:
                    return find_session(self.root, session, self.project, strictly_here=is_strict)
                except UsageError as error:
                    is_hopeless = isinstance(error, AmbiguousError) or session == ""
                    if is_hopeless or not wait:
                        raise
            if not has_waited:
                awaited = "a session" if session is None else name_of(session)
                self.root.on_notice(f"waiting for {awaited} to appear")
                has_waited, self.last = True, None
            self.wakeups.wait()


def _is_to_come(root: Root, session: str) -> bool:
    """Whether this is a path or a whole id that is not there yet. These are always awaited."""
    if session.endswith(TRANSCRIPT_SUFFIX):
        if "\0" in session:
            raise UsageError("a path cannot hold a NUL")
        return not os.path.lexists(os.path.expanduser(session))
    return is_uuid(session) and session_file(root, session.lower()) is None
