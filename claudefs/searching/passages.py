"""What `search` reads of a transcript. Workers run this."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from claudefs.codec import Json
from claudefs.disk.jsonl import Entry
from claudefs.model.events import Event
from claudefs.searching.stretches import Stretch
from claudefs.searching.words import to_indexed
from claudefs.transcript import tools
from claudefs.transcript.blocks import IMAGE
from claudefs.transcript.classify import classify
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.hashes import id_hash, pack_hashes
from claudefs.transcript.parser import EventParser
from claudefs.transcript.records import (
    RecordFile,
    forked_from,
    identity,
    is_sidechain,
    leaf_summary,
)
from claudefs.transcript.sieve import Sieve
from claudefs.transcript.skimming import TITLE_TYPES, PlainReply, skim
from claudefs.transcript.summary import Summary

_FIELD_OF_KIND = {"prompt": "prompt", "command": "prompt", "reply": "reply", "message": "mail"}
_SPEECH = EventFilter(kinds=_FIELD_OF_KIND)
_TOOLS = frozenset({*tools.EDITING_TOOLS, tools.PLAN_TOOL, tools.MAIL_TOOL, tools.QUESTION_TOOL})
_NO_WORDS = ("", IMAGE)
_LONGEST = 1 << 20  # of a passage; what is longer was pasted, and would take the memory


class Passage(NamedTuple):
    """One message, plan, path or description. Its `place` is in its line, and is its alone."""

    place: int
    field: str
    text: str
    identity: int | None  # a hash of what it has in common with its copies and repeats
    forked_from: str | None = None
    describes: str | None = None  # the uuid of a record, in the session that it is a title of


class Contents(NamedTuple):
    """The passages of a stretch, its title records, its opening, and its uuids' hashes."""

    passages: list[Passage]
    titles: list[Json]
    opening: str | None  # the title that its first prompt or plan would give a session
    uuids: bytes


def read_stretch(stretch: Stretch) -> Contents | OSError:
    uuids: list[str] = []
    try:
        with stretch.file.open() as file:
            start, end = stretch.lines(file.file)
            gathered = gather(file, skim(file, start, end, Sieve(_SPEECH, _TOOLS), uuids))
    except OSError as error:
        return error
    return Contents(*gathered, pack_hashes(uuids))


def gather(
    file: RecordFile, entries: Iterable[Entry | PlainReply]
) -> tuple[list[Passage], list[Json], str | None]:
    """The passages of some records, those of the records that set a title, and their opening."""
    parser = EventParser(file, None, None, None)
    parser.pairs_calls = parser.drops_repeats = False
    passages, titles, place, summary = [], [], 0, Summary()
    for entry in entries:
        if isinstance(entry, PlainReply):
            if entry.text not in _NO_WORDS:
                text = to_indexed(entry.text[:_LONGEST])
                passages.append(
                    Passage(entry.offset + 1, "reply", text, _hash(entry.identity, text))
                )
            continue
        offset, _, record = entry
        place, kind = max(place, offset), record["type"]
        if kind in TITLE_TYPES:
            titles.append(record)
        elif kind == "summary" and (described := leaf_summary(record)):
            place += 1
            leaf, text = described[0], to_indexed(described[1][:_LONGEST])
            passages.append(Passage(place, "title", text, None, describes=leaf))
        else:
            # What the model says depends on no other record.
            events = classify(record) if kind == "assistant" else parser.feed(offset, record)
            if kind != "assistant" and not summary.first_prompt and not is_sidechain(record):
                summary.note_input(events)
            for field, said in _texts(events, record):
                place += 1
                text = to_indexed(said[:_LONGEST])
                known = _hash(identity(record), text), forked_from(record)
                passages.append(Passage(place, field, text, *known))
    return passages, titles, summary.plan_heading or summary.first_prompt


def _hash(name: str | None, text: str) -> int | None:
    return id_hash(name + text) >> 1 if name else None  # SQLite's integers have a sign


def _texts(events: list[Event], record: Json) -> Iterator[tuple[str, str]]:
    for event in events:
        if event.kind == "tool_call":
            if path := tools.edited_path(event, record):
                yield "path", path
            elif plan := tools.proposed_plan(event):
                yield "plan", plan
            elif mail := tools.sent_mail(event):
                yield "mail", mail
            elif questions := tools.asked_questions(event):
                yield "reply", questions
        elif event.kind == "system" and event.subtype == "plan":
            yield "plan", event.text
        elif event.kind in _FIELD_OF_KIND and event.text not in _NO_WORDS:
            yield _FIELD_OF_KIND[event.kind], event.text
