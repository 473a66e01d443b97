"""Pythons that were built without an optional part."""

import subprocess

import pytest
from support.build import assistant, register, sid, user
from support.drive import command, spawn


@pytest.fixture
def lean(home, scratch, client, monkeypatch):
    """A root with a running session, and a Python without sqlite3 and CLOCK_BOOTTIME."""
    home.session(1, user("hello"), assistant("done"))
    register(home, client.pid)
    site = scratch / "site"
    site.mkdir()
    (site / "_sqlite3.py").write_text("raise ModuleNotFoundError('No module named _sqlite3')")
    (site / "sitecustomize.py").write_text("import time; vars(time).pop('CLOCK_BOOTTIME', None)")
    monkeypatch.setenv("PYTHONPATH", str(site))


@pytest.mark.parametrize(
    "words",
    ["sessions", "sessions show latest", "ps", "usage --by session", "grep hello", "tail latest"],
)
def test_commands_work_without_the_cache(lean, words):
    assert sid(1) in spawn(*words.split(), "--json").out


def test_watch_works_without_the_cache(lean, home):
    words = command(["watch", "-r", "session", "--initial", "--fields", "record.id"], None)
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as watching:
        try:
            assert watching.stdout.readline().strip() == sid(1)
            home.session(2, user("new"))
            assert watching.stdout.readline().strip() == sid(2)
        finally:
            watching.kill()


def test_search_names_what_it_lacks(lean):
    assert "this Python lacks: No module named _sqlite3" in spawn("search", "hello", status=3).err
