"""Mail that reached a model, as its transcript has it."""

from collections.abc import Iterable, Iterator

from claudefs.base.errors import ignore
from claudefs.base.root import Root
from claudefs.base.times import Period, as_timestamp
from claudefs.index import recall
from claudefs.model.teams import Message
from claudefs.sessions.files import SessionFiles, transcripts_of
from claudefs.sessions.locating import agents_of, session_file
from claudefs.sessions.roster import Roster
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import select_all
from claudefs.sessions.teams import Teams
from claudefs.teams.mail.inbox import make_message
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import originals
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.team_history import (
    Membership,
    mail_records,
    membership,
    messages_in_record,
)


class MailHistory:
    """Reads the mail in transcripts, and works out to whom each message was addressed."""

    def __init__(self, root: Root, teams: Teams | None = None) -> None:
        self._root = root
        self._teams = teams or Teams(root)
        self._team_of_session: dict[str, str] = {}  # as its records last named it

    def everywhere(
        self, project: ProjectName = None, since: str | None = None
    ) -> Iterator[Message]:
        """Yield the mail of all sessions, but of those that are known to end before `since`."""
        files = transcripts_of(select_all(self._root, project).sessions)
        recall(self._root, files)
        period = Period(since)
        return self._read(f for f in files if f.summary is None or f.summary.overlaps(period))

    def of_team(self, team: Roster) -> Iterator[Message]:
        """Yield the mail of a team's lead, and of the teammates that run in its process."""
        return self.of_sessions(team.lead_session_ids(self._teams.registered))

    def of_sessions(self, ids: Iterable[str | None]) -> Iterator[Message]:
        """Yield the mail of these sessions and of their subagents."""
        files = []
        for session_id in ids:
            if session_id and (file := session_file(self._root, session_id)):
                files += SessionFiles(file, agents_of(file, ignore)).transcripts
        return self._read(files)

    def messages_in(self, file: Transcript, parsed: ParsedRecord) -> Iterator[Message]:
        """Yield the messages that one record delivered."""
        for event, wrapped in messages_in_record(parsed):
            team, agent = self._recipient(file, parsed) if wrapped.from_teammate else (None, None)
            message = make_message(team, agent, wrapped.sender, wrapped.text)
            sent = as_timestamp((message.payload or {}).get("timestamp"))
            message.timestamp = sent or event.timestamp
            message.read = True
            message.summary = wrapped.summary
            message.color = wrapped.color
            message.session_id = event.session_id
            message.source = "transcript"
            yield message

    def _read(self, files: Iterable[Transcript]) -> Iterator[Message]:
        found = {file: list(mail_records(file, self._root.on_damage)) for file in files}
        for file, parsed in originals(found):
            yield from self.messages_in(file, parsed)

    def _recipient(self, file: Transcript, parsed: ParsedRecord) -> Membership:
        team, agent = membership(parsed.record)
        if team:
            self._team_of_session[file.session_id] = team
        stated = Membership(self._team_of_session.get(file.session_id), agent)
        return self._teams.membership(file, stated)
