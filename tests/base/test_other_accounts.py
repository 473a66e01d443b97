"""A run under another account leaves nothing that locks the owner out."""

import json
import os
import subprocess

import pytest
from support.build import lines, sid, user
from support.drive import command, need, run
from support.posix_only import need_posix

from claudefs.base.disk.lock import Locks

OWNER, GROUP = 41001, 41000


@pytest.fixture(autouse=True)
def filled(home):
    need_posix("accounts")
    if os.geteuid():
        pytest.skip("only a superuser can make another account's files")
    home.team("crew", "builder", "qa")
    home.inbox("crew", "builder")
    home.task("crew", 1)
    home.session(1, user("hi"))
    home.session(2, user("hi", cwd="/w-shop"))  # so that the memory is shared, and is copied
    home.write("projects/-w-shop/memory/MEMORY.md", "a note")
    home.write("history.jsonl", lines({"project": "/w/shop", "sessionId": sid(1)}))


def everything(folder):
    return [folder, *folder.rglob("*")]


def give_away(folder, folder_mode, file_mode):
    for path in everything(folder):
        os.chown(path, OWNER, GROUP)
        path.chmod(folder_mode if path.is_dir() else file_mode)


def as_ci(*words, groups=f"--groups={GROUP}"):
    """A superuser without capabilities has no more rights than any other account."""
    powerless = [need("setpriv"), "--bounding-set=-all", "--inh-caps=-all", groups]
    return subprocess.run([*powerless, *command(words)], capture_output=True, umask=0o077)


def closed_to_the_owner(folder):
    def is_usable(status):
        shift = 6 if status.st_uid == OWNER else 3 if status.st_gid == GROUP else 0
        return status.st_mode >> shift & 6 == 6

    return [path for path in everything(folder) if not is_usable(path.stat())]


WRITES = [
    ("inbox", "send", "@crew", "hi"),
    ("inbox", "send", "a@fresh", "hi", "--create"),
    ("tasks", "add", "crew", "More", "--blocked-by", "1", "--owner", "qa"),
    ("tasks", "update", "crew", "1", "--status", "deleted"),
    ("search", "hi"),
]


def test_a_superuser_gives_the_owner_all_that_it_makes(scratch):
    (scratch / "kept").mkdir()
    give_away(scratch, 0o700, 0o600)
    for words in (*WRITES, ("projects", "move", "/w/shop", "/w/store"), ("archive", "kept")):
        run(*words)
    assert list((scratch / ".cache/claudefs").iterdir())
    assert {path.stat().st_uid for path in everything(scratch)} == {OWNER}


def test_a_superusers_lock_is_the_owners(home):
    give_away(home.path, 0o700, 0o600)
    with Locks() as locks:
        assert os.stat(locks.take(str(home.path / "history.jsonl")).path).st_uid == OWNER


@pytest.mark.parametrize(
    ("groups", "modes"), [(f"--groups={GROUP}", (0o770, 0o640)), ("--clear-groups", (0o777, 0o644))]
)
def test_another_account_shares_what_it_makes_and_keeps_no_cache(scratch, groups, modes):
    give_away(scratch, *modes)
    assert [as_ci(*words, groups=groups).returncode for words in WRITES] == [0] * len(WRITES)
    assert closed_to_the_owner(scratch) == []
    assert not (scratch / ".cache").exists()


def test_nothing_is_written_that_could_not_be_shared(home):
    inbox = home.path / "teams/crew/inboxes/builder.json"
    os.chown(inbox, 1, GROUP)  # a known account, which is in neither the file's group nor ours
    inbox.chmod(0o660)
    done = as_ci("inbox", "send", "builder", "hi")
    assert (done.returncode, b"locked out" in done.stderr) == (3, True)
    assert (json.loads(inbox.read_bytes()), os.listdir(inbox.parent)) == ([], [inbox.name])


def test_a_move_that_could_not_keep_the_times_changes_nothing(home):
    give_away(home.path, 0o770, 0o660)
    before = everything(home.path)
    done = as_ci("projects", "move", "/w/shop", "/w/store")
    assert (done.returncode, b"as its owner" in done.stderr) == (3, True)
    assert everything(home.path) == before
