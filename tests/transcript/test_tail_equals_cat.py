"""Seeded properties of reading: following and tailing give what reading it all gives."""

from hypothesis import given, settings
from hypothesis import strategies as st
from support.build import append, sid
from support.drive import FIXTURE_TRANSCRIPTS, share_of

import claudefs
from claudefs.live.cursors import Cursor
from claudefs.sessions.resolve import find_session

FILTERS = st.builds(
    claudefs.EventFilter,
    kinds=st.sampled_from([(), ("all",), ("prompt",), ("tool_result",)]),
    subagents=st.booleans(),
)


@settings(max_examples=share_of(150))
@given(st.sampled_from(FIXTURE_TRANSCRIPTS), st.lists(st.floats(0, 1), max_size=12), FILTERS)
def test_a_transcript_cut_into_appends_follows_as_cat_reads_it(home, source, shares, wanted):
    data, root = source.read_bytes().removesuffix(b"\n") + b"\n", claudefs.Root(home)
    path = home.write(f"projects/p/{sid(1)}.jsonl", b"")
    cursor, followed = Cursor(root, find_session(root, sid(1)), wanted), []
    cuts = [0, *sorted(int(share * len(data)) for share in shares), len(data)]
    for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        append(path, data[start:end])
        followed += [event for parsed in cursor.read() for event in parsed.events]
    read = list(claudefs.read_events(root, sid(1), wanted=wanted))
    for event in followed + read:
        event.project = None  # the lines that tell it may not have been written yet
    assert followed == read


@settings(max_examples=share_of(300))
@given(
    st.sampled_from(FIXTURE_TRANSCRIPTS),
    st.integers(0, 80),
    FILTERS,
    st.sampled_from([200, 1 << 16]),
)
def test_tail_is_the_end_of_cat(monkeypatch, source, count, wanted, window):
    monkeypatch.setattr("claudefs.transcript.reader._FIRST_WINDOW", window)
    root, name = claudefs.Root(), str(source)
    whole = list(claudefs.read_events(root, name, wanted=wanted))
    assert (
        list(claudefs.read_events(root, name, wanted=wanted, last=count))
        == whole[max(len(whole) - count, 0) :]
    )
