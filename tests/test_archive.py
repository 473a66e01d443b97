"""`archive`: it never loses what it has."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
from build import append, at, sid, user
from drive import FIXTURES, command, get, pluck, run

from claudefs import ClaudefsError, Root
from claudefs.archive.run import archive

READING = (
    "sessions --all",
    "cat --all",
    "usage",
    "teams",
    "tasks",
    "inbox --history",
    "todos --history",
    "plans",
)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def actions(*args, **options):
    return pluck("action", get("archive", "vault", *args, **options))


@pytest.mark.parametrize("name", ["2.1.358", "2.1.49", "1.0-2.0", "spec"])
def test_an_archive_is_a_root_with_the_same_answers(scratch, name):
    root, vault = FIXTURES / name, scratch / "vault"
    planned = actions("--dry-run", root=root)
    assert not vault.exists()
    assert (actions(root=root), actions(root=root)) == (planned, [])
    copied = contents(vault)
    assert copied.pop("claudefs-archive.json") == b'{"format":1}\n'
    assert copied.items() <= contents(root).items()
    assert not [path for path in (vault, *vault.rglob("*")) if path.stat().st_mode & 0o077]
    for words in READING:
        theirs, ours = (
            run(*words.split(), "--json", root=r).out.replace(str(r), "") for r in (root, vault)
        )
        assert ours == theirs


def test_an_archive_of_format_1_still_opens_and_grows(home, scratch):
    shutil.copytree(FIXTURES / "archive-format-1", scratch / "vault")
    before = contents(scratch / "vault")
    home.session(1, user("new"))
    assert actions() == ["added"]
    assert before.items() <= contents(scratch / "vault").items()
    assert len(get("sessions", root=scratch / "vault")) == 3
    (earlier,) = (scratch / "vault/superseded").iterdir()
    assert pluck("status", get("tasks", root=earlier)) == ["pending"]


def test_growth_shrinking_rewriting_and_deletion(home, scratch):
    path = home.session(1, user("one"))
    copy = scratch / "vault" / path.relative_to(home.path)
    actions()
    append(path, user("two"))
    grown = path.read_bytes()
    assert actions() == ["extended"]
    os.truncate(path, 10)
    assert (actions(), copy.read_bytes()) == ([], grown)
    path.write_bytes(grown.replace(b"one", b"uno"))
    os.utime(path, ns=(0, copy.stat().st_mtime_ns))
    (done,) = get("archive", "vault")
    assert (scratch / "vault" / done["earlier"]).read_bytes() == grown
    path.unlink()
    assert (actions(), b"uno" in copy.read_bytes()) == ([], True)


def test_a_session_that_moved_lists_once(home, scratch):
    home.session(1, user("one"))
    home.agent(1, "a", user("brief"))
    actions()
    (home.path / "projects/-w-shop").rename(home.path / "projects/-w-other")
    assert actions() == ["moved", "moved"]
    (session,) = get("sessions", "--all", root=scratch / "vault")
    assert (session["folder"], session["subagents"]) == ("-w-other", 1)


@pytest.mark.parametrize(
    "narrowing", [("-p", "/w/shop"), ("--exclude", sid(2)[:8]), ("--exclude", sid(2))]
)
def test_what_belongs_to_a_session_that_is_left_out_is_too(home, scratch, narrowing):
    for number, cwd in ((1, "/w/shop"), (2, "/x")):
        home.session(number, user(f"said{number}", cwd=cwd, slug=f"plan{number}"))
        home.write(f"plans/plan{number}.md", f"said{number}")
        home.write(f"projects/-w-shop/{sid(number)}/tool-results/t.txt", f"said{number}")
        home.write(f"todos/{sid(number)}-agent-{sid(number)}.json", [{"content": f"said{number}"}])
        home.task(sid(number), 1, subject=f"said{number}")
    home.write(
        "projects/-w-shop/sessions-index.json",
        {"entries": [{"sessionId": sid(2), "projectPath": "/x", "summary": "said2"}]},
    )
    actions(*narrowing)
    everything = b"".join(contents(scratch / "vault").values())
    assert (everything.count(b"said1"), everything.count(b"said2")) == (5, 0)


def test_since(home):
    home.session(1, user("old", timestamp=at(0)))
    home.session(2, user("new", timestamp=at(9)))
    assert [
        sid(2) in path for path in pluck("path", get("archive", "vault", "--since", at(5)))
    ] == [True]


def test_no_secret_and_no_link_gets_in(home, scratch):
    own = home.session(1, user("hi")).with_suffix("")
    (scratch / "out").mkdir()
    (scratch / "out/1.json").write_text("SECRET")
    for name in (
        "settings.json",
        ".credentials.json",
        "sessions/1.a.key",
        own / "a.key",
        own / ".credentials.json",
    ):
        home.write(name, "SECRET")
    (own / "file").symlink_to(home.path / "settings.json")
    (own / "folder").symlink_to(scratch / "out")
    home.task("crew", 1).parent.with_name("linked").symlink_to(scratch / "out")
    assert actions() == ["added", "added"]
    assert b"SECRET" not in b"".join(contents(scratch / "vault").values())


def test_directories_that_are_refused(home, scratch):
    home.session(1, user("hi"))
    (scratch / "full").mkdir()
    (scratch / "full/.mine").touch()
    for directory in (
        home.path,
        home.path / "inside",
        scratch,
        scratch / "full",
        scratch / "full/.mine",
    ):
        run("archive", directory, status=2)
    (scratch / "full/claudefs-archive.json").write_text('{"format": 2}')
    assert "format 2" in run("archive", "full", status=3).err


KILLED = """
import os, sys
from claudefs.cli.main import run
left = [int(sys.argv.pop(1))]
def counting(real):
    def step(*args, **options):
        left[0] -= 1
        return real(*args, **options) if left[0] else os._exit(9)
    return step
for name in ("fsync", "replace", "link", "utime"):
    setattr(os, name, counting(getattr(os, name)))
run()
"""


@pytest.mark.parametrize("step", range(1, 7))
def test_a_killed_run_loses_nothing(home, scratch, step):
    old = home.session(1, user("old")).read_bytes()
    actions()
    new = home.session(1, user("new")).read_bytes()
    assert (
        subprocess.run([sys.executable, "-c", KILLED, str(step), "archive", "vault"]).returncode
        == 9
    )
    assert get("sessions", "--strict", root=scratch / "vault")[0]["title"] in ("old", "new")
    actions()
    assert set(contents(scratch / "vault").values()) == {old, new, b'{"format":1}\n'}


def test_a_full_disk_loses_nothing(home, scratch, monkeypatch):
    def fill(source, target, _):
        target.write(source.read(5))
        raise OSError(errno.ENOSPC, "No space left on device")

    path = home.session(1, user("old"))
    actions()
    before = contents(scratch / "vault")
    append(path, user("more"))
    monkeypatch.setattr("shutil.copyfileobj", fill)
    with pytest.raises(ClaudefsError, match="disk is full"):
        list(archive(Root(home), "vault"))
    assert contents(scratch / "vault") == before


def test_runs_at_once_copy_each_file_once():
    words = command(["archive", "vault"], FIXTURES / "2.1.358")
    planned = len(actions("--dry-run", root=FIXTURES / "2.1.358"))
    runs = [subprocess.Popen(words, stdout=subprocess.PIPE) for _ in range(4)]
    assert sum(process.communicate()[0].count(b"\n") for process in runs) == planned
    assert [process.returncode for process in runs] == [0] * 4


def test_a_shorter_rewrite_does_not_hide_the_fuller_session(home, scratch):
    home.session(1, user("a long conversation"))
    actions()
    stub = home.session(1, {"type": "last-prompt"}).read_bytes()
    assert (actions(), actions()) == (["added"], [])
    assert pluck("title", get("sessions", root=scratch / "vault")) == ["a long conversation"]
    assert stub in contents(scratch / "vault").values()


def test_a_linked_projects_folder_is_a_failure(home):
    (home.path / "projects").symlink_to(FIXTURES / "spec/projects")
    assert actions(status=3) == ["failed"]
