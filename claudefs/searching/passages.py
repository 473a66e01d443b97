"""What `search` reads of a transcript. Workers run this."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from claudefs.codec import Json
from claudefs.errors import ignore
from claudefs.model.events import Event
from claudefs.searching.words import to_indexed
from claudefs.searching.worker import Stretch
from claudefs.transcript import tools
from claudefs.transcript.blocks import IMAGE
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import forked_from, identity
from claudefs.transcript.summary import id_hash

Field = Literal["title", "prompt", "reply", "mail", "plan", "path"]

_FIELD_OF_KIND: dict[str, Field] = {
    "prompt": "prompt", "command": "prompt", "reply": "reply", "message": "mail",
}  # fmt: skip
_WANTED = EventFilter(kinds=[*_FIELD_OF_KIND, "tool_call", "system"], subagents=True)
_LONGEST = 1 << 20  # of a passage; what is longer was pasted, and would take the memory


class Passage(NamedTuple):
    """One message, plan or path. `place` lies within its line, and no other passage has it."""

    place: int
    field: Field
    text: str
    identity: int | None  # a hash
    forked_from: str | None


def read_passages(stretch: Stretch) -> list[Passage] | None:
    """The passages of a stretch; None if it cannot be read. The listing reports damage."""
    passages: list[Passage] = []
    try:
        with EventReader(stretch.file, _WANTED, ignore) as reader:
            start, end = stretch.lines(reader.file.file)
            place = start
            for events, _, record, offset in reader.between(start, end):
                for field, text in _texts(events, record):
                    place = max(place, offset) + 1
                    known = _identity_hash(record), forked_from(record)
                    passages.append(Passage(place, field, to_indexed(text[:_LONGEST]), *known))
    except OSError:
        return None
    return passages


def _identity_hash(record: Json) -> int | None:
    name = identity(record)
    return None if name is None else id_hash(name) >> 1  # SQLite's integers have a sign


def _texts(events: list[Event], record: Json) -> Iterator[tuple[Field, str]]:
    for event in events:
        if event.kind == "tool_call":
            if path := tools.edited_path(event, record):
                yield "path", path
            elif plan := tools.proposed_plan(event):
                yield "plan", plan
            elif mail := tools.sent_mail(event):
                yield "mail", mail
        elif event.subtype == "plan":
            yield "plan", event.text
        elif event.kind in _FIELD_OF_KIND and event.text not in ("", IMAGE):
            yield _FIELD_OF_KIND[event.kind], event.text
