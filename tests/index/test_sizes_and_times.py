"""No answer depends on the size of a file or of the root, or on a modification time."""

import os

import pytest
from support.build import append, assistant, at, call, lines, result, sid, user
from support.drive import get, pluck, run

MIB = 1 << 20


def bulk(megabytes, **fields):
    return [assistant("x" * MIB, **fields) for _ in range(megabytes)]


@pytest.fixture(params=[0, 34], ids=["small", "large"])
def root(request, home):
    """A root that is too small for the index to be asked unbidden, or one that is not."""
    if request.param:
        home.session(9, *bulk(request.param, timestamp=at(-9), cwd="/w/x"), folder="-w-x")
    return home


@pytest.mark.parametrize("modified", [0, 4e9])
def test_a_files_time_neither_hides_nor_promotes_it(root, modified):
    os.utime(root.session(1, user("newer", timestamp=at(20))), (modified, modified))
    os.utime(root.session(2, user("older", timestamp=at(10))), (4e9 - modified, 4e9 - modified))
    for _ in ("cold", "warm"):
        assert pluck("text", get("tail")) == pluck("text", get("cat", "latest")) == ["newer"]
        assert pluck("text", get("grep", "er$", "--since", at(15))) == ["newer"]
        assert pluck("id", get("sessions", "-n1")) == [sid(1)]
        assert pluck("text", get("cat", "--all", "--since", at(15))) == ["newer"]


@pytest.mark.parametrize("command", ["grep", "search"])
def test_nothing_found_comes_with_a_warning_of_a_file_that_could_not_be_read(root, command):
    path = root.session(1, user("walrus"), assistant("y" * 40_000))
    path.write_bytes(path.read_text().encode("utf-16"))
    for _ in ("cold", "warm"):
        assert "UTF-16" in run(command, "walrus", status=1).err
        run("sessions")


def test_a_large_session_that_moved_within_its_folder_and_grew_is_in_its_new_project(home):
    start = user("walrus", cwd="/w/my_app"), *bulk(17, cwd="/w/my_app")
    moved = {"type": "relocated", "relocatedCwd": "/w/my-app"}
    home.session(1, *start, moved, *bulk(2, cwd="/w/my-app"), folder="-w-my-app")
    for _ in ("cold", "warm"):
        assert pluck("project", get("grep", "walrus", "-p", "/w/my-app")) == ["/w/my-app"]
        assert run("grep", "walrus", "-p", "/w/my_app", status=1).out == ""
        assert sid(1)[:8] in run("__complete", "tail", "-p", "/w/my-app", "").out
        assert pluck("id", get("sessions", "-p", "/w/my-app")) == [sid(1)]


@pytest.mark.parametrize("then", ["nothing", "an append", "the old time"])
def test_an_edit_in_the_middle_of_a_file_is_noticed(home, monkeypatch, then):
    monkeypatch.setattr("claudefs.base.disk.growth._TICK_NS", -1)
    path = home.session(1, *bulk(1), user("walrus"), *bulk(1))
    assert pluck("title", get("sessions")) == pluck("title", get("search", "walrus")) == ["walrus"]
    before = path.stat()
    with open(path, "r+b") as file:
        file.write(path.read_bytes().replace(b"walrus", b"oyster"))
    if then == "an append":
        append(path, user("more"))
    elif then == "the old time":
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert pluck("title", get("sessions")) == ["oyster"]
    assert run("search", "walrus", status=1).out == ""


def test_a_call_id_that_is_used_twice_gives_each_result_its_own_tool(home):
    first = call("Read", {"file_path": "a"}), result("walrus one")
    home.session(1, *first, *bulk(1), call("Bash", {"command": "ls"}), result("walrus two"))
    for words in (("grep", "walrus"), ("cat", "--all", "-k", "tool_result")):
        assert pluck("tool", get(*words)) == ["Read", "Bash"]


@pytest.mark.parametrize(
    ("count", "length", "is_restamped"), [(3, MIB, False), (100, 1000, False), (100, 1000, True)]
)
def test_tail_drops_the_repeats_that_cat_drops(home, count, length, is_restamped):
    between = [assistant("y" * length) for _ in range(count)]
    first = user("first", timestamp=at(-1))
    later = [user("second"), *(assistant("ok") for _ in range(120))]
    again = {**first, "timestamp": at(10**6)} if is_restamped else first
    home.session(1, first, *between, *later, lines(again))
    assert pluck("text", get("cat", sid(1), "-k", "prompt")) == ["first", "second"]
    assert pluck("text", get("tail", sid(1), "-n1", "-k", "prompt")) == ["second"]
    assert pluck("text", get("tail", sid(1), "-n1")) == ["ok"]


@pytest.mark.parametrize(("count", "length"), [(300, 4000), (40, 100_000), (700, 100)])
def test_a_long_run_of_old_records_at_the_end_hides_no_later_turn(home, count, length):
    old = [assistant("x" * length, timestamp=at(number)) for number in range(count)]
    middle, newest = user("middle", timestamp=at(5000)), user("newest", timestamp=at(5001))
    home.session(1, user("first", timestamp=at(0)), *old, middle, newest, *old)
    home.session(2, user("other", timestamp=at(4000)))
    assert pluck("id", get("sessions", "-n1", "--no-cache")) == [sid(1)]
    append(home.path / f"projects/-w-shop/{sid(1)}.jsonl", middle)
    assert pluck("text", get("tail", "latest", "-n1", "-k", "prompt")) == ["newest"]


@pytest.mark.parametrize("spoil", [lambda text: text.encode("utf-16"), lambda _: bytes(20_000)])
@pytest.mark.parametrize(
    "words",
    [
        "files show /w/a", "plans", "todos --history", "tasks --history", "inbox --history",
        "grep walrus", "sessions", "usage", f"cat {sid(1)}",
    ],
)  # fmt: skip
def test_every_command_names_a_transcript_that_is_no_text(home, spoil, words):
    path = home.session(1, user("walrus"))
    path.write_bytes(spoil(path.read_text()))
    assert f"{sid(1)}.jsonl:1" in run(*words.split(), status=None).err


def test_an_unknown_title_comes_with_a_warning_of_a_file_that_may_have_had_it(home):
    path = home.session(1, user("walrus"))
    path.write_bytes(path.read_text().encode("utf-16"))
    assert "UTF-16" in run("cat", "walrus", status=2).err


@pytest.mark.parametrize(("count", "length"), [(300, 4000), (40, 100_000)])
@pytest.mark.parametrize("late", [at(5000), "2026-03-01T09:23:20-04:00"])
def test_a_message_from_before_a_clock_was_set_back_is_the_latest(home, count, length, late):
    def replies(start):
        return [assistant("x" * length, timestamp=at(start + number)) for number in range(count)]

    middle, last = user("middle", timestamp=late), user("last", timestamp=at(2000))
    path = home.session(1, *replies(0), middle, *replies(1000), last)
    home.session(2, user("other", timestamp=at(4000)))
    assert pluck("id", get("sessions", "-n1", "--no-cache")) == [sid(1)]
    append(path, middle)
    assert pluck("text", get("tail", sid(1), "-n1", "-k", "prompt")) == ["last"]
