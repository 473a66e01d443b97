"""Files as people save them, input past the limits, and things that are no files."""

import json
import os
import re
import shutil
import sys

import pytest
from support.build import assistant, lines, mail, sid, user
from support.drive import FIXTURES, get, on_terminal, pluck, run, skip, spawn
from support.faults import without_privilege

SAMPLES = {
    "cat --all": "projects/*/*.jsonl",
    "inbox": "teams/ide/inboxes/designer.json",
    "tasks": "tasks/ide/2.json",
    "todos": "todos/30000001*",
    "teams": "teams/ide/config.json",
}
TIME = r'(?<!\\)"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)\.000Z"'
SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n") + "\n \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "spaced": lambda text: re.sub(r'(?<!\\)": ', '"  :\t', text).encode(),
    "numeric ids": lambda text: re.sub(r'(?<!\\)"(\d+)"', r"\1", text).encode(),
    "offset times": lambda text: re.sub(TIME, r'"\1T\2+00:00"', text).encode(),
    "spaced times": lambda text: re.sub(TIME, r'"\1 \2"', text).encode(),
    "iso for epoch": lambda text: text.replace(
        "1772366400000", '"2026-03-01T13:00:00+01:00"'
    ).encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("words", SAMPLES)
def test_a_resaved_file_gives_the_same_or_names_the_cause(scratch, words, saving):
    root = shutil.copytree(FIXTURES / "spec", scratch / "root")
    expected = run(*words.split(), "--json", root=root)
    (path,) = root.glob(SAMPLES[words])
    written = path.stat().st_mtime_ns
    path.write_bytes(SAVINGS[saving](path.read_text()))
    os.utime(path, ns=(written, written))
    done = run(*words.split(), "--json", root=root)
    if path.suffix == ".jsonl" and saving.startswith("utf-"):
        assert f"the file is {saving[:6].upper()}" in done.err
    else:
        assert (done.out, done.err) == (expected.out, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_the_users_own_files_open_in_each_encoding(home, scratch, encoding):
    home.session(1, user("café-123"), assistant("b", model="mine"))
    prices = {"mine": {"input": 1_000_000, "output": 0}}
    home.write("../.config/claudefs/prices.json", json.dumps(prices).encode(encoding))
    home.write("../.config/claudefs/redact.txt", "café-[0-9]+\r\n".encode(encoding))
    assert pluck("cost_usd", get("usage")) == [10]
    assert "123" not in run("cat", sid(1), "--redact", "--fields", "text").out


@pytest.mark.parametrize("count", range(1, 6))
def test_nul_bytes_before_a_record_are_not_taken_for_an_encoding(home, count):
    path = home.session(1, b"\0" * count + lines(user("kept")))
    done = run("cat", path, "--fields", "text", "--strict", status=3)
    assert done.out == "kept\n"
    assert f"{count} NUL bytes" in done.err


def test_a_warning_says_what_is_wrong_with_the_file(home):
    path = home.session(1, user("a", timestamp="03/01/2026 12:00"))
    assert "is not an ISO 8601 time" in run("cat", path).err
    path.write_text(json.dumps(user("a"), indent=2))
    assert "spread over several lines" in run("cat", path).err
    home.write("tasks/crew/1.json", '{"subject": "é"}'.encode("cp1252"))
    assert "not UTF-8" in run("tasks").err


@pytest.fixture
def capped():
    """Options for `spawn` that limit the process to 1 GiB of memory."""
    if sys.platform != "linux":
        skip("the memory cap needs Linux")
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))}


@pytest.mark.sweep
def test_a_line_past_the_limit_is_skipped_in_bounded_memory(home, capped):
    path = home.session(1, user("before needle"), b'{"type": "user", "message": "needle')
    with path.open("ab") as file:
        file.truncate(1100 << 20)
        file.write(b'"}\n' + lines(user("after needle")))
    for words in ("cat latest", "tail latest", "grep needle"):
        done = spawn(*words.split(), "--fields", "text", **capped)
        assert done.out == "before needle\nafter needle\n"
        assert "longer than 128 MiB" in done.err
    assert spawn("sessions", "--fields", "messages", **capped).out == "2\n"


def test_a_file_past_the_limit_is_refused_in_bounded_memory(home, capped):
    home.team("crew", "qa")
    os.truncate(home.inbox("crew", "qa", mail("a", "b")), 2 << 30)
    assert "larger than 64 MiB" in spawn("inbox", **capped).err
    assert "larger than 64 MiB" in spawn("inbox", "send", "qa", "hi", status=3, **capped).err
    assert "1 MiB" in spawn("inbox", "send", "qa", "--file", "/dev/zero", status=2, **capped).err


@pytest.mark.parametrize("depth", [201, pytest.param(5000, marks=pytest.mark.sweep), 2_000_000])
def test_nesting_past_the_limit_is_skipped_with_a_warning(home, capped, depth):
    deep = b'{"type": "progress", "uuid": "u", "data": ' + b"[" * depth + b"]" * depth + b"}\n"
    home.session(1, user("a"), deep, user("b"))
    home.write("tasks/crew/1.json", deep)
    for words, found in (("cat latest", 2), ("sessions", 1), ("tasks", 0)):
        done = spawn(*words.split(), **capped)
        assert done.out.count("\n") == found
        assert "deeper than 200" in done.err


READING = (
    "sessions --all", "projects", "cat --all", "tail latest --subagents", "grep hi",
    "search hi", "usage",
    "teams", "tasks", "inbox --history", "todos", "plans", "ps", "doctor", "archive kept",
    "export latest",
)  # fmt: skip
PLACES = (
    "projects/-w-shop/x.jsonl", "projects/x", f"projects/-w-shop/{sid(1)}/subagents/agent-x.jsonl",
    "projects/-w-shop/sessions-index.json", "teams/x/config.json", "teams/crew/inboxes/qa.json",
    "tasks/crew/2.json", "tasks/crew/.highwatermark", "todos/x.json", "plans/x.md",
    "sessions/1.json",
)  # fmt: skip


def link_to_itself(path):
    path.symlink_to(path)


def link_to_parent(path):
    path.symlink_to("..")


def fifo(path):
    os.mkfifo(path)


def non_utf8(path):
    path.with_name(path.name.replace("x", "x\udcff")).write_bytes(lines(user("hi")))


def unreadable(path):
    path.mkdir(mode=0)


@pytest.mark.skipif(sys.platform != "linux", reason="these things need Linux")
@pytest.mark.parametrize("make", [fifo, link_to_itself, link_to_parent, non_utf8, unreadable])
def test_things_that_are_no_files_neither_hang_nor_crash_a_command(home, start, make):
    home.session(1, user("hi"))
    home.team("crew", "qa")
    for name in PLACES:
        (home.path / name).parent.mkdir(parents=True, exist_ok=True)
        make(home.path / name)
    with without_privilege():
        for words in READING:
            assert run(*words.split(), status=None).returncode in (0, 1, 3), words
        listed = run("sessions")
    assert sid(1) in listed.out
    if make is unreadable:
        assert "Permission denied" in listed.err
    assert "bug" not in on_terminal("sessions", "--all") + on_terminal("doctor")
    watcher = start("watch", "--debounce", "0").says("ready")
    non_utf8(home.path / "plans/xx.md")
    home.task("marker", 1)
    while watcher.next()["resource"] != "task":
        pass


def test_a_link_to_a_credential_file_is_not_opened(home):
    secret = home.write(".credentials.json", {"subject": "SECRET"})
    home.task("crew", 1).with_name("2.json").symlink_to(secret)
    done = run("tasks")
    assert "SECRET" not in done.out
    assert "credential" in done.err


@pytest.mark.parametrize(
    ("env", "on_screen"), [({"LC_ALL": "C"}, "表 xxx"), ({"PYTHONIOENCODING": "cp1252"}, "? xxx")]
)
def test_a_pipe_gets_utf_8_in_any_locale_and_a_terminal_what_it_can_show(home, env, on_screen):
    home.session(1, user("é 表 " + "x" * 200))
    home.team("crew", "qa")
    assert json.loads(spawn("sessions", "--json", env=env).out)[0]["title"].startswith("é 表")
    assert spawn("cat", sid(1), "--fields", "text", env=env).out.startswith("é 表")
    assert spawn("grep", "表", env=env).out.count("\n") == 1
    spawn("inbox", "send", "qa", "表", env=env)
    assert pluck("text", get("inbox")) == ["表"]
    for words in (["sessions"], ["cat", sid(1)], ["usage", "--help"]):
        assert "bug" not in on_terminal(*words, env=env)
    assert json.loads(on_terminal("cat", sid(1), "--json", env=env))[0]["text"].startswith("é 表")
    assert on_screen in on_terminal("sessions", env=env)
