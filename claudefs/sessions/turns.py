"""A session's turns: reading some of them, and finding the input that an event answers."""

import os
import re
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from claudefs.base.errors import UsageError, ignore
from claudefs.base.root import Root
from claudefs.base.times import UNDATED
from claudefs.index import open_index, recall
from claudefs.model.events import Event
from claudefs.redaction import Redactor
from claudefs.sessions.by_path import at_path, rereadable
from claudefs.sessions.files import SessionFiles, transcripts_of
from claudefs.sessions.locating import agents_of, session_file
from claudefs.sessions.merging import merged
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import select_all
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.ownership import Claims, rank_of
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import EventReader, read_transcript
from claudefs.transcript.records import id_hash
from claudefs.transcript.summary import FROM_INPUT
from claudefs.transcript.turns import is_input, opens_turn

_INPUTS = EventFilter(kinds=["prompt", "command", "message"])
_NUMBERS = r"([0-9]{1,7})?(?:(\.\.|-)([0-9]{1,7})?)?"  # more digits are the start of a uuid


class _Start(NamedTuple):
    """Where a turn begins in its session's leading file, and when in the others."""

    offset: int
    timestamp: str


def read_turns(
    root: Root, sessions: list[SessionFiles], wanted: EventFilter, turn: str
) -> Iterator[ParsedRecord]:
    """The records of a turn in each session, given its number, a range, or an event's uuid.

    Turns count from 1, and what comes before the first input is turn 0.
    """
    parts, most = [], 0
    for main, agents in sessions:
        main = rereadable(main)
        inputs = merged(main.parts, lambda file: read_transcript(file, _INPUTS, ignore), Claims())
        starts = [_Start(0, "")] + [
            _Start(parsed.record.offset, parsed.record.timestamp or "")
            for parsed in inputs
            if opens_turn(parsed.record, parsed.events)
        ]
        most = max(most, len(starts) - 1)
        first, last, holder = _numbers(turn, main, starts)
        if first < len(starts):
            end = starts[last + 1] if last + 1 < len(starts) else _Start(sys.maxsize, UNDATED)
            shown = [*main.parts, *agents]
            shown += [holder] if holder and holder.path not in (f.path for f in shown) else []
            parts.append(_between(root, shown, wanted, starts[first], end))
    if sessions and not parts:
        raise UsageError(f"no turn matches {turn!r}; the last one is number {most}")
    return chain.from_iterable(parts)


def holder_of(root: Root, project: ProjectName, uuid: str) -> str:
    """The id of the session with this event. Of a fork and its original, it is the original."""
    with open_index(root) as index:
        held = index.identities(transcripts_of(select_all(root, project).sessions))
    sought = id_hash(uuid)
    if not (files := [file for file in held if sought in held[file].tolist()]):
        raise UsageError(f"no session has an event with the uuid {uuid}")
    return min(files, key=rank_of).session_id


def _numbers(
    turn: str, main: Transcript, starts: list[_Start]
) -> tuple[int, int, Transcript | None]:
    """The first and the last turn that are meant, and the file with the uuid, if one is named."""
    if turn == "last" or re.fullmatch("-[1-9][0-9]{0,6}", turn):
        number = max(len(starts) + (-1 if turn == "last" else int(turn)), 0)
        return number, number, None
    if turn and (given := re.fullmatch(_NUMBERS, turn)):
        first = int(given[1] or 0)
        last = int(given[3] or len(starts) + first) if given[2] else first
        if first > last:
            raise UsageError(f"the turns {turn!r} run backward")
        return first, last, None
    for file in (*main.parts, *agents_of(main, ignore)) if turn else ():
        for record in file.peek(lambda opened: opened.holding(turn.encode(errors="replace"))):
            if (record.uuid or "").startswith(turn):
                if main.parts == [file]:
                    number = bisect_right([start.offset for start in starts], record.offset)
                else:
                    number = bisect_right(
                        [each.timestamp for each in starts], record.timestamp or ""
                    )
                return number - 1, number - 1, file
    return len(starts), len(starts), None


def _between(
    root: Root, files: list[Transcript], wanted: EventFilter, start: _Start, end: _Start
) -> Iterator[ParsedRecord]:
    def read(file: Transcript) -> Iterator[ParsedRecord]:
        with (
            reporting(file.path, root.on_damage),
            EventReader(file, wanted, root.on_damage) as reader,
        ):
            if files[0].parts == [file]:
                yield from reader.between(start.offset, min(end.offset, reader.file.size))
            else:
                for parsed in reader.between():
                    if start.timestamp <= (parsed.record.timestamp or "") < end.timestamp:
                        yield parsed

    return merged(files, read, Claims())


def subject_at(
    root: Root, event: Event, paths: Iterable[str], redactor: Redactor | None
) -> tuple[str, str]:
    """The title of an event's session, and the input that the event answers; each may be empty.

    The session lies in the root, or at one of the `paths`. Nothing is indexed for this.
    """
    given = (at_path(path) for path in paths if os.path.isfile(path))
    file = next((each for each in given if each.session_id == event.session_id), None)
    file = file or session_file(root, event.session_id or "")
    if file is None:
        return "", ""
    recall(root, [file])
    title = file.title(file.summary or file.rough_summary())
    if event.agent_id:
        file = next((f for f in agents_of(file, ignore) if f.agent_id == event.agent_id), file)
    hide = redactor.text if redactor else str
    # A title that was cut from an input may end within a secret.
    is_shown = title.source != "id" and not (redactor and title.source in FROM_INPUT)
    return hide(title.text) if is_shown else "", hide(_input_before(file, event))


def _input_before(file: Transcript, event: Event) -> str:
    with suppress(OSError), EventReader(file, _INPUTS, ignore) as reader:
        for parsed in reader.backward(0 if is_input(event) else sys.maxsize, reader.file.size):
            if (parsed.record.timestamp or "") <= (event.timestamp or UNDATED):
                for found in filter(is_input, reversed(parsed.events)):
                    return found.text
    return ""
