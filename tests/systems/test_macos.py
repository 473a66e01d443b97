"""What macOS is documented to do otherwise than Linux, emulated one trait at a time."""

import errno
import os
import select
import socket
import tempfile
import threading
import time
import unicodedata
from contextlib import closing
from types import SimpleNamespace

import pytest
from support.build import assistant, at, register, sid, user
from support.drive import PATIENCE, get, pluck, run
from support.posix_only import need_posix
from watchfiles import Change

import claudefs

need_posix("an emulation of macOS")

import resource

from claudefs import encode_path
from claudefs.base import system
from claudefs.base.system import posix
from claudefs.base.text import folded
from claudefs.live.wakeups import Wakeups

F_GETPATH, F_FULLFSYNC = 50, 51
CAFE, DECOMPOSED = "Café", unicodedata.normalize("NFD", "Café")


def as_stored(path):
    """The path that a disk which ignores case and Unicode form would open for this one."""
    parent, name = os.path.split(os.path.abspath(path))
    if not name or os.path.lexists(path):
        return os.fspath(path)
    parent = as_stored(parent)
    known = os.listdir(parent) if os.path.isdir(parent) else []
    return os.path.join(parent, next((n for n in known if folded(n) == folded(name)), name))


@pytest.fixture
def macos(monkeypatch):
    """Let claudefs take this system for macOS. The result lists the inodes fully synced."""
    paths, synced, os_open = {}, [], os.open

    def forgiving_open(path, *rest, **options):
        descriptor = os_open(path if options else as_stored(path), *rest, **options)
        paths[descriptor] = as_stored(path)
        return descriptor

    def fcntl(descriptor, request, buffer=b""):
        if request == F_GETPATH:
            return os.fsencode(paths[descriptor]).ljust(len(buffer), b"\0")
        assert request == F_FULLFSYNC
        return synced.append(os.fstat(descriptor).st_ino)

    requests = {"F_GETPATH": F_GETPATH, "F_FULLFSYNC": F_FULLFSYNC, "fcntl": fcntl}
    monkeypatch.setattr(posix, "fcntl", SimpleNamespace(**{**vars(posix.fcntl), **requests}))
    monkeypatch.setattr(posix, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(os, "O_EVTONLY", os.O_RDONLY, raising=False)
    monkeypatch.setattr(os, "open", forgiving_open)
    return synced


def test_a_reader_that_left_is_noticed_by_a_poll_that_ignores_an_empty_mask(monkeypatch):
    def poll():
        def register(descriptor, mask):
            if mask:
                inner.register(descriptor, mask)

        inner = real_poll()
        return SimpleNamespace(register=register, poll=inner.poll)

    real_poll = select.poll
    monkeypatch.setattr(select, "poll", poll)
    reading_end, writing_end = os.pipe()
    with open(writing_end, "wb"):
        assert not system.has_lost_reader(writing_end)
        os.close(reading_end)
        assert system.has_lost_reader(writing_end)


def test_a_notification_by_canonical_path_is_passed_on_by_the_roots_own(
    macos, scratch, monkeypatch
):
    real = scratch.resolve() / "Dotfiles" / "projects"
    real.mkdir(parents=True)
    (scratch / "link").symlink_to("dotfiles")
    named = str(scratch / "link" / "projects")

    def fsevents(*folders, **options):
        yield set()
        yield {(Change.added, str(real / "new.jsonl"))}
        yield {(Change.deleted, str(real))}

    monkeypatch.setattr("watchfiles.watch", fsevents)
    monkeypatch.setattr("claudefs.live.wakeups._inodes_of", lambda folders: {named: 1})
    with closing(Wakeups(claudefs.Root(), timeout=PATIENCE)) as wakeups:
        wakeups.watch([named], recursive=True)
        assert wakeups.wait() is None
        assert wakeups.wait() == {os.path.join(named, "new.jsonl")}
        assert wakeups.wait() == {named}
        assert wakeups.watch([named], recursive=True), "a deleted folder is listened to anew"


@pytest.mark.parametrize("typed", ["café", DECOMPOSED.upper(), "café/s*"])
def test_a_project_is_found_in_any_case_and_form(macos, home, scratch, typed):
    project = scratch.resolve() / CAFE / "shop"
    project.mkdir(parents=True)
    home.session(1, user("hi", cwd=str(project)), folder=encode_path(str(project)))
    home.session(2, user("elsewhere"))
    assert pluck("id", get("sessions", "-p", scratch / typed)) == [sid(1)]


def test_a_folders_name_is_made_from_the_spelling_on_disk(macos, scratch):
    (scratch / DECOMPOSED).mkdir()
    assert run("encode-path", "café/New").out.endswith("-Caf--New\n"), "but composed"


def test_a_project_moves_to_the_composed_name_of_a_decomposed_directory(macos, home, scratch):
    new = str(scratch.resolve() / CAFE)
    (scratch / DECOMPOSED).mkdir()
    home.session(1, user("hi", cwd="/w/shop"))
    run("projects", "move", "/w/shop", DECOMPOSED)
    (moved,) = get("sessions")
    assert moved["project"] == new and moved["folder"].endswith("-Caf-")


def test_nothing_is_written_into_the_root_under_another_case(macos, home, scratch):
    home.session(1, user("hi"))
    assert "inside the root" in run("export", "latest", "-o", ".Claude/x.md", status=2).err
    assert "within each other" in run("archive", ".Claude/kept", status=2).err


def test_a_root_that_is_named_in_two_cases_is_read_once(macos, home, scratch, monkeypatch):
    isdir = os.path.isdir
    monkeypatch.setattr(os.path, "isdir", lambda path: isdir(os.fspath(path).replace(".CL", ".cl")))
    assert claudefs.Root(home, also=scratch / ".CLaude").also == []


def test_a_project_can_move_to_another_case_of_its_name(macos, home, scratch):
    old, new = str(scratch.resolve() / "Shop"), str(scratch.resolve() / "shop")
    os.mkdir(old)
    home.session(1, user("hi", cwd=old), folder=encode_path(old))
    run("projects", "move", old, new)
    assert pluck("project", get("sessions")) == [new]


def test_an_archive_does_not_mix_up_two_files_that_its_disk_takes_for_one(home, scratch):
    first = home.write("plans/Plan.md", "# One")
    if home.write("plans/plan.md", "# Another").samefile(first):
        pytest.skip("the root's own disk ignores case")
    run("archive", "kept")
    kept = scratch / "kept/plans"
    (kept / "plan.md").unlink()
    os.link(kept / "Plan.md", kept / "plan.md")  # now both names are one file
    (failed,) = get("archive", "kept", status=3)
    assert (failed["path"], failed["action"]) == ("plans/plan.md", "failed")
    assert (kept / "plan.md").read_text() == "# One"


def test_an_archive_is_flushed_past_the_drives_cache(macos, home, scratch):
    session = home.session(1, user("hi"))
    run("archive", "kept")
    kept = scratch / "kept" / session.relative_to(home.path)
    assert macos[-2:] == [kept.stat().st_ino, kept.parent.stat().st_ino]


def test_a_drive_that_lacks_a_full_flush_gets_a_plain_one(macos, scratch, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    flushed = []
    monkeypatch.setattr(posix.fcntl, "fcntl", unsupported)
    monkeypatch.setattr(os, "fsync", flushed.append)
    system.sync(7)
    assert flushed == [7]


@pytest.fixture
def open_files_256():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.mark.parametrize(
    "words",
    [
        "cat latest --subagents",
        "tail latest --subagents -n 999",
        "grep reply",
        "search reply",
        "export latest",
        "usage",
        "sessions tree latest",
        "archive kept",
        "projects move /w/shop /w/store",
    ],
)
def test_256_open_files_are_enough_for_300_subagents_at_work_together(home, open_files_256, words):
    home.session(1, user("hi", timestamp=at(0)))
    for number in range(300):
        replies = (assistant("reply", timestamp=at(start + number)) for start in (1, 500))
        home.agent(1, f"a{number}", *replies)
    done = run(*words.split(), "--strict")
    assert done.out and "Too many open files" not in done.out + done.err


def test_a_sender_stays_while_the_client_may_be_verifying_it(macos, home, client, monkeypatch):
    monkeypatch.setattr(posix, "_VERIFYING_SECONDS", PATIENCE)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/s")  # a socket's path must be short
        server.listen()
        server.settimeout(PATIENCE)
        register(home, client.pid, messagingSocketPath=server.getsockname())
        words = home, f"session:{sid(1)}", "hi"
        sender = threading.Thread(target=claudefs.send_message, args=words)
        sender.start()
        with server.accept()[0] as connection:
            assert b'"hi"' in connection.recv(999)
            time.sleep(0.1)
            assert sender.is_alive()
        sender.join(PATIENCE)
        assert not sender.is_alive()
