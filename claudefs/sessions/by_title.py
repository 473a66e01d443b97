"""Which sessions a title means, as a listing prints it, or a part of one."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from difflib import get_close_matches

from claudefs.base.errors import CANDIDATE_WIDTH, UsageError, ambiguous_name
from claudefs.base.root import Root
from claudefs.base.text import folded, one_line, without_colour
from claudefs.base.times import in_zone
from claudefs.index.index import Index
from claudefs.model.sessions import Session
from claudefs.sessions.files import is_uuid, main_files, project_folders
from claudefs.sessions.listing import Listing
from claudefs.sessions.titles import whole_summaries
from claudefs.transcript.file import Transcript

_CUT_MARKS = "…."  # a terminal without Unicode gets the dot
_ESCAPE = r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|([\\tnr]))"
_SHOWN_TITLE = 60
_MOST_SUGGESTED = 5


def titled(sessions: list[Session], name: str, *, in_part: bool) -> list[Session]:
    """The sessions whose titles fit the name best. One that is listed wins over a hidden one."""
    for fits in title_tests(name, in_part):
        if found := [session for session in sessions if fits(session.title)]:
            return [session for session in found if not _is_hidden(session)] or found
    return []


def by_contents(root: Root, name: str) -> list[Transcript]:
    """Sessions with that custom title, or inline subagents of that id."""
    with Index(root) as index:
        known = whole_summaries(index, main_files(project_folders(root, nested=False))).items()
    titles = [(file, file.custom_title(summary) or "") for file, summary in known]
    for spelling in (str, str.casefold):
        if found := [file for file, title in titles if spelling(title) == spelling(name)]:
            return found
    return [
        file.of_inline_agent(agent)
        for file, summary in known
        for agent in summary.inline_agents
        if name in (agent, agent[:8])
    ]


def ambiguous(root: Root, name: str, matches: list[Transcript]) -> UsageError:
    """Make the error for a name that matches several files."""
    with Index(root) as index:
        listing = Listing(index, [])
        described = {each.file: each.session for each in listing.describe(matches[:10])}
    sessions = [described.get(file) or listing.unread(file) for file in matches]
    return choose_among(name, sessions, [file.subagent or file.name for file in matches])


def choose_among(name: str, sessions: list[Session], ids: list[str]) -> UsageError:
    """Make the error that offers these sessions, each with its time, its state and its title."""
    short = [each[:8] if is_uuid(each) else each for each in ids]
    candidates = []
    for shown, session in zip(short if len(set(short)) == len(ids) else ids, sessions, strict=True):
        facts = [shown]
        if session.modified:
            facts.append(f"{in_zone(datetime.fromisoformat(session.modified)):%Y-%m-%d %H:%M}")
        if session.running:
            facts.append("running")
        start = "  ".join(facts) + "  "
        title = "" if session.title_source == "id" else session.title
        candidates.append((start + one_line(title, max(CANDIDATE_WIDTH - len(start), 10))).rstrip())
    return ambiguous_name("sessions", name, candidates)


def candidate(session_id: str, title: str) -> str:
    """A line that offers a session in an error."""
    return f"{session_id}  {one_line(title, _SHOWN_TITLE)}".rstrip()


def no_such_session(name: str, sessions: list[Session]) -> UsageError:
    """Make the error for a name that matches nothing. It offers near names, and the newest."""
    sessions = [session for session in sessions if not _is_hidden(session)]
    names = {session.id[:8] for session in sessions}
    names.update(one_line(session.title, _SHOWN_TITLE) for session in sessions)
    message = f"no session matches {name!r}"
    if near := get_close_matches(name[:_SHOWN_TITLE], sorted(names), n=3):
        message += f"; did you mean {' or '.join(near)}?"
    if sessions:
        message += "\nThe newest are these, and `claudefs sessions` lists all:"
    for session in sessions[:_MOST_SUGGESTED]:
        message += f"\n  {candidate(session.id[:8], session.title)}"
    return UsageError(message)


def title_tests(name: str, in_part: bool) -> Iterator[Callable[[str], bool]]:
    """The ways in which a title can fit, from the surest on."""
    yield lambda title: title == name
    spellings = {_plain(name), _plain(_unescaped(name))} - {""}
    yield lambda title: _plain(title) in spellings
    stems = tuple({spelling.rstrip(f"{_CUT_MARKS} ") for spelling in spellings} - {""})
    if name.rstrip().endswith(tuple(_CUT_MARKS)):
        yield lambda title: _plain(title).startswith(stems)
    if in_part:
        yield lambda title: any(spelling in _plain(title) for spelling in spellings)
        yield lambda title: any(stem in _plain(title) for stem in stems)


def _plain(text: str) -> str:
    return " ".join(folded(without_colour(text)).split())


def _unescaped(printed: str) -> str:
    """The text that a pipe, or a terminal, got with its controls spelt out."""

    def character(match: re.Match[str]) -> str:
        if code := match[1] or match[2]:
            return chr(int(code, 16))
        return "\\" if match[3] == "\\" else " "

    return re.sub(_ESCAPE, character, printed)


def _is_hidden(session: Session) -> bool:
    return session.sidechain or session.copy_of is not None
