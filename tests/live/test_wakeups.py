"""`Wakeups`: real notifications, and polling where they cannot be had."""

import os
import shutil
import sys
from contextlib import closing

import pytest
from support.posix_only import needs_posix

import claudefs
from claudefs.base.errors import TimedOutError
from claudefs.live.wakeups import Wakeups


@pytest.fixture
def wakeups():
    with closing(Wakeups(claudefs.Root(), timeout=10)) as wakeups:
        yield wakeups


@pytest.fixture
def folder(scratch):
    path = scratch.resolve() / ".git" / "watched"  # watchfiles' default filter drops such paths
    path.mkdir(parents=True)
    return path


def wait_until_notified(wakeups, path):
    """Sweeps give None, so only a notification ends this before the timeout does."""
    while str(path) not in (wakeups.wait() or ()):
        pass


def test_a_write_straight_after_watch_is_notified_by_its_path(wakeups, folder):
    assert wakeups.watch([str(folder)])
    (folder / "file").write_text("x")
    wait_until_notified(wakeups, folder / "file")
    assert not wakeups.polling


@needs_posix("making a folder again while it is watched")
def test_a_folder_that_is_made_again_is_listened_to_again(wakeups, folder):
    wakeups.watch([str(folder)])
    assert not wakeups.watch([str(folder)])
    shutil.rmtree(folder)
    folder.mkdir()
    wait_until_notified(wakeups, folder)
    assert wakeups.watch([str(folder)])
    (folder / "file").write_text("x")
    wait_until_notified(wakeups, folder / "file")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_notifications_go_on_after_a_name_that_is_not_utf8(wakeups, folder):
    wakeups.watch([str(folder)])
    (folder / os.fsdecode(b"\xff")).touch()
    while not wakeups.watch([str(folder)]):
        wakeups.wait()
    (folder / "file").write_text("x")
    wait_until_notified(wakeups, folder / "file")


def test_polling_takes_over_where_notifications_fail(wakeups, folder, scratch, monkeypatch):
    def exhausted(*paths, **options):
        raise OSError("OS file watch limit reached")
        yield  # As in watchfiles, the error comes only when the generator is first asked.

    wakeups.watch([str(scratch)])
    assert not wakeups.polling
    monkeypatch.setattr("watchfiles.watch", exhausted)
    monkeypatch.setattr("claudefs.live.wakeups._NOTIFIED", None)  # Its slow pace must not be used.
    wakeups.watch([str(folder)])
    assert wakeups.polling
    assert [wakeups.wait() for _ in range(3)] == [None, None, None]


def test_one_last_sweep_comes_before_the_timeout():
    wakeups = Wakeups(claudefs.Root(), timeout=0)
    assert wakeups.wait() is None
    with pytest.raises(TimedOutError):
        wakeups.wait()
