"""`inbox send --attach` delivers a log as a person would have seen it."""

import io
import json
import tracemalloc

import pytest
from support.drive import run

import claudefs

LIMIT = 2**20
CUT = "[This log was too long for a message, so its start is left out.]"


@pytest.fixture
def sent(home):
    home.team("crew", "builder")
    inbox = home.inbox("crew", "builder")
    return lambda: [entry["text"] for entry in json.loads(inbox.read_bytes())]


def send(*words, **options):
    return run("inbox", "send", "builder", *words, **options)


def test_logs_follow_the_text_under_their_names(scratch, sent):
    (scratch / "a.log").write_bytes(b"first\n")
    (scratch / "b.log").touch()
    send("Red", "--attach", "a.log", "--attach", "-", "--attach", "b.log", input="second\n")
    send("--attach", "a.log", input="Piped text\n")
    send("--attach", "-", input="alone")
    assert sent() == [
        "Red\n\n--- a.log ---\nfirst\n\n--- standard input ---\nsecond"
        "\n\n--- b.log ---\n[This log is empty.]",
        "Piped text\n\n--- a.log ---\nfirst",
        "--- standard input ---\nalone",
    ]


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        (b"\x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K no\x1b(B\x1b[m\tway", "error: no\tway"),
        (b"one\r\n\r\ntwo\r\r\n", "one\n\ntwo"),
        (b"fetching 1%\rfetching 99%\rdone\nlast\r", "done\nlast"),
        (b"building\r\x1b[Kerror\nbuilding\r\x1b[K", "error"),
        (b"\x1b[?25lspin\x1b[2K\x1b[1Gspun\x1b[0Gok\x1b[?25h", "ok"),
        (b"wait |\b/\b-\bdone", "wait done"),
        (b"kept\na 1\nb\n" + b"\x1b[2A\x1b[2K\ra 9\r\x1b[2B" * 3 + b"end", "kept\na 9\nb\nend"),
        (b"kept\none\ntwo\n\x1b[2F\x1b[Jend", "kept\nend"),
        (b"kept\n\x1b[H\x1b[2J\x1b[3Jend", "kept\nend"),
        (b"\x1b]0;title\x07\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\x07", "link"),
        (b"\x00caf\xe9 \xe2\x9c\x93 \xe2\x9c", "caf\ufffd ✓ \ufffd"),
        (b"\x1b[9999Aup\x1b[9999Bdown", "up\ndown"),
    ],
)  # fmt: skip
def test_only_what_stayed_on_the_screen_is_sent(sent, output, shown):
    send("Red", "--attach", "-", input=output)
    assert sent() == [f"Red\n\n--- standard input ---\n{shown}"]


@pytest.mark.parametrize("count", [100_000, 300_000])
def test_a_long_log_keeps_its_last_whole_lines(sent, count):
    lines = [f"✓ step {number}" for number in range(count)]
    send("Red", "--attach", "-", input="\n".join(lines))
    (text,) = sent()
    assert LIMIT - 20 < len(text.encode()) <= LIMIT
    opening, _, _, cut, *kept = text.split("\n")
    assert (opening, cut, kept) == ("Red", CUT, lines[-len(kept) :])


def test_progress_that_was_overwritten_takes_no_room(sent):
    send("--attach", "-", input="first\n" + f"\x1b[32m{'#' * 70}\x1b[0m\r" * 50_000 + "last")
    assert sent() == ["--- standard input ---\nfirst\nlast"]


def test_long_logs_share_the_room_that_a_short_one_leaves(home, sent):
    logs = [io.BytesIO(data) for data in (b"X" * LIMIT + b"\nend", b"short", b"Y" * LIMIT)]
    claudefs.send_message(home, "builder", "Red", attach=logs)
    (text,) = sent()
    assert (len(text), text.count(CUT), "\nshort\n" in text) == (LIMIT, 2, True)
    assert abs(text.count("X") - text.count("Y")) < 10


def test_memory_does_not_grow_with_the_log(home, sent):
    log = io.BytesIO(b"x" * 40 * LIMIT + b"the end")
    tracemalloc.start()
    claudefs.send_message(home, "builder", attach=log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak < 20 * LIMIT, sent()[0][-8:], log.closed) == (True, "xthe end", False)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["Red", "--attach", "missing.log"], "missing.log"),
        (["Red", "--attach", ".claude/.credentials.json"], "credential file"),
        (["Red", "--attach", "-", "--attach", "-"], "only once"),
        (["-", "--attach", "-"], "only once"),
        (["--type", "idle_notification", "--attach", "-"], "no text or attachment"),
        (["--attach", "-"], "is empty"),
    ],
)
def test_a_bad_attachment_sends_nothing(home, sent, words, said):
    home.write(".credentials.json", "made up")
    assert said in send(*words, status=2).err
    assert sent() == []


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_log_in_utf_16_is_read(scratch, sent, encoding):
    (scratch / "a.log").write_bytes("\ufefféchec\r\nошибка\r\n".encode(encoding))
    send("Red", "--attach", "a.log")
    assert sent() == ["Red\n\n--- a.log ---\néchec\nошибка"]
