"""The fold's fast path says what the classifier says, and the cache knows when that changes."""

import hashlib

from drive import FIXTURE_TRANSCRIPTS, FIXTURES, on_fixtures_and_corpus
from msgspec.structs import fields

import claudefs
from claudefs import codec
from claudefs.scan import cache
from claudefs.scan.summarise import Job, summarise_file
from claudefs.transcript.activity import Activity
from claudefs.transcript.activity_fold import ActivityFold
from claudefs.transcript.classify import classify
from claudefs.transcript.file import Transcript
from claudefs.transcript.outline import Outline
from claudefs.transcript.queue import empties_queue
from claudefs.transcript.records import RecordFile
from claudefs.transcript.summary import Opening

# A checksum of what the cache holds of the fixtures, for the format that it holds it in.
FORMAT_CHECKSUM = {11: "e4e2d815ac7b3011"}


class Watched(dict):
    """A record that notes which of its keys are read."""

    def __init__(self, record, read):
        super().__init__(record)
        self.read = read

    def __getitem__(self, key):
        self.read.add(key)
        return super().__getitem__(key)

    def __contains__(self, key):
        self.read.add(key)
        return super().__contains__(key)

    def get(self, key, default=None):
        self.read.add(key)
        return super().get(key, default)


def test_the_outline_has_every_field_that_is_read_of_a_users_record():
    read = set()
    for path in FIXTURE_TRANSCRIPTS:
        with RecordFile(str(path)) as file:
            for record in (Watched(r, read) for _, _, r in file.peek() if r["type"] == "user"):
                empties_queue(record, classify(record))
                Opening().feed(record)
    assert "isMeta" in read
    assert read <= {field.encode_name for field in fields(Outline)}, "add it to Outline"


def test_the_caches_format_changes_when_what_it_holds_does():
    checksum = hashlib.sha256()
    paths = [
        path for path in sorted(FIXTURES.rglob("*.jsonl")) if "inbox-entries" not in path.parts
    ]
    for path in paths:
        _, parts = summarise_file(Job(str(path), path.stat().st_size, 0, None))
        checksum.update(b"".join(parts.values()))
        activity = Activity()
        ActivityFold(activity, Transcript(str(path))).run(path.stat().st_size)
        checksum.update(codec.dumps(vars(activity)))
    advice = "raise FORMAT in scan/cache.py (unless only the fixtures changed), and note it here"
    assert {cache.FORMAT: checksum.hexdigest()[:16]} == FORMAT_CHECKSUM, advice


@on_fixtures_and_corpus
def test_a_listing_counts_what_reading_gives(roots):
    said = claudefs.EventFilter(kinds=["prompt", "reply"])
    for root in roots():
        for session in claudefs.list_sessions(root):
            if session.path:
                events = list(claudefs.read_events(root, session, wanted=said))
                assert len(events) == session.messages, session.path
                assert {event.project for event in events} <= {session.project}, session.path
