"""`archive` and `archive_sessions` copy what is asked for, and never lose what they have."""

import errno
import json
import os
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from support.build import append, at, sid, user
from support.drive import FIXTURES, command, get, pluck, run
from support.posix_only import IS_WINDOWS, needs_posix

import claudefs
from claudefs import Archived, ClaudefsError, Root, UsageError, archive_sessions, list_sessions
from claudefs.sessions import assets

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
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def actions(*args, **options):
    return pluck("action", get("archive", "kept", *args, **options))


@pytest.mark.parametrize("name", ["2.1.358", "2.1.49", "1.0-2.0", "spec"])
def test_an_archive_is_a_root_with_the_same_answers(scratch, name):
    root, kept = FIXTURES / name, scratch / "kept"
    planned = actions("--dry-run", root=root)
    assert not kept.exists()
    assert actions(root=root) == planned
    assert actions(root=root) == []
    copied = contents(kept)
    assert copied.pop("claudefs-archive.json") == b'{"format":1}\n'
    assert copied.items() <= contents(root).items()
    assert IS_WINDOWS or not [p for p in (kept, *kept.rglob("*")) if p.stat().st_mode & 0o077]
    for words in READING:
        original = run(*words.split(), "--json", root=root).out
        archived = run(*words.split(), "--json", root=kept).out
        assert (
            archived.replace(json.dumps(str(kept))[1:-1], json.dumps(str(root))[1:-1]) == original
        )


def test_an_archive_of_format_1_still_opens_and_grows(home, scratch):
    shutil.copytree(FIXTURES / "archive-format-1", scratch / "kept")
    before = contents(scratch / "kept")
    home.session(1, user("new"))
    assert actions() == ["added"]
    assert before.items() <= contents(scratch / "kept").items()
    assert len(get("sessions", root=scratch / "kept")) == 3
    (earlier,) = (scratch / "kept/superseded").iterdir()
    assert pluck("status", get("tasks", root=earlier)) == ["pending"]


def test_no_bytes_are_lost_when_a_file_grows_shrinks_is_rewritten_or_goes(home, scratch):
    path = home.session(1, user("one"))
    copy = scratch / "kept" / path.relative_to(home.path)
    actions()
    append(path, user("two"))
    grown = path.read_bytes()
    assert actions() == ["extended"]
    os.truncate(path, 10)
    assert actions() == []
    assert copy.read_bytes() == grown
    path.write_bytes(grown.replace(b"one", b"uno"))
    os.utime(path, ns=(0, copy.stat().st_mtime_ns))
    (done,) = get("archive", "kept")
    assert (scratch / "kept" / done["earlier"]).read_bytes() == grown
    path.unlink()
    assert actions() == []
    assert b"uno" in copy.read_bytes()


def test_a_session_that_moved_lists_once(home, scratch):
    home.session(1, user("one"))
    home.agent(1, "a", user("brief"))
    actions()
    (home.path / "projects/-w-shop").rename(home.path / "projects/-w-other")
    assert actions() == ["moved", "moved"]
    (session,) = get("sessions", "--all", root=scratch / "kept")
    assert (session["folder"], session["subagents"]) == ("-w-other", 1)


@pytest.mark.parametrize(
    "narrowing", [("-p", "/w/shop"), ("--exclude", sid(2)[:8]), ("--exclude", sid(2))]
)
def test_a_session_is_left_out_with_all_that_belongs_to_it(home, scratch, narrowing):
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
    everything = b"".join(contents(scratch / "kept").values())
    assert (everything.count(b"said1"), everything.count(b"said2")) == (5, 0)


def test_since_leaves_out_older_sessions(home):
    home.session(1, user("old", timestamp=at(0)))
    home.session(2, user("new", timestamp=at(9)))
    (copied,) = get("archive", "kept", "--since", at(5))
    assert sid(2) in copied["path"]


def test_the_library_has_archived_when_it_returns(home, scratch):
    path = home.session(1, user("hi"))
    name, told = str(path.relative_to(home.path)), []
    planned = archive_sessions(str(home.path), "kept", dry_run=True)
    assert not (scratch / "kept").exists()
    done = archive_sessions(home.path, scratch / "kept", on_file=told.append)
    assert (scratch / "kept" / name).read_bytes() == path.read_bytes()
    assert (
        done == told == planned == [Archived(action="added", path=name, size=path.stat().st_size)]
    )


@needs_posix("the paths that it expects")
def test_the_library_takes_sessions_datetimes_and_paths(home):
    def archived(**options):
        files = archive_sessions(Root(home), "kept", dry_run=True, **options)
        return [Path(file.path).stem for file in files]

    home.session(1, user("old", timestamp=at(0)))
    home.session(2, user("new", timestamp=at(9), cwd="/x"), folder="-x")
    newest, _ = list_sessions(Root(home))
    for exclude in (newest, [newest], sid(2), iter([sid(2)[:8]])):
        assert archived(exclude=exclude) == [sid(1)]
    assert archived(since=datetime.fromisoformat(at(5))) == [sid(2)]
    assert archived(project=Path("/x")) == [sid(2)]
    with pytest.raises(UsageError, match="within each other"):
        archive_sessions(home, home.path / "inside")


def test_archiving_leaves_the_callers_own_files_their_modes(home, scratch):
    home.session(1, user("hi"))
    (scratch / "before").touch()
    archive_sessions(home, "kept", on_file=lambda _: (scratch / "during").touch())
    assert (scratch / "during").stat().st_mode == (scratch / "before").stat().st_mode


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
    own.with_name(f"{sid(2)}.jsonl").symlink_to(home.path / "settings.json")
    (own / "folder").symlink_to(scratch / "out")
    home.task("crew", 1).parent.with_name("linked").symlink_to(scratch / "out")
    assert actions() == ["added", "added"]
    assert b"SECRET" not in b"".join(contents(scratch / "kept").values())


def test_a_directory_that_overlaps_the_root_or_holds_other_things_is_refused(home, scratch):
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


# Runs claudefs, and dies at the Nth call that changes the disk. N is the first argument.
KILLED = """
import os, sys
from claudefs.cli.main import run
calls_left = int(sys.argv.pop(1))
def counted(real):
    def call(*args, **options):
        global calls_left
        calls_left -= 1
        if calls_left == 0:
            os._exit(9)
        return real(*args, **options)
    return call
for name in ("fsync", "replace", "link", "utime"):
    setattr(os, name, counted(getattr(os, name)))
run()
"""


@pytest.mark.parametrize("step", range(1, 5 if IS_WINDOWS else 7))  # it syncs no folders
def test_a_killed_run_loses_nothing(home, scratch, step):
    old = home.session(1, user("old")).read_bytes()
    actions()
    new = home.session(1, user("new")).read_bytes()
    killed = subprocess.run([sys.executable, "-c", KILLED, str(step), "archive", "kept"])
    assert killed.returncode == 9
    assert get("sessions", "--strict", root=scratch / "kept")[0]["title"] in ("old", "new")
    actions()
    assert set(contents(scratch / "kept").values()) == {old, new, b'{"format":1}\n'}


def test_a_full_disk_loses_nothing(home, scratch, monkeypatch):
    def fill(source, target, _):
        target.write(source.read(5))
        raise OSError(errno.ENOSPC, "No space left on device")

    path = home.session(1, user("old"))
    actions()
    before = contents(scratch / "kept")
    append(path, user("more"))
    monkeypatch.setattr("shutil.copyfileobj", fill)
    with pytest.raises(ClaudefsError, match="disk is full"):
        archive_sessions(home, "kept")
    assert contents(scratch / "kept") == before


def test_runs_at_once_copy_each_file_once():
    words = command(["archive", "kept"], FIXTURES / "2.1.358")
    planned = len(actions("--dry-run", root=FIXTURES / "2.1.358"))
    runs = [subprocess.Popen(words, stdout=subprocess.PIPE) for _ in range(4)]
    assert sum(process.communicate()[0].count(b"\n") for process in runs) == planned
    assert [process.returncode for process in runs] == [0] * 4


def test_a_shorter_rewrite_does_not_hide_the_fuller_session(home, scratch):
    home.session(1, user("a long conversation"))
    actions()
    stub = home.session(1, {"type": "last-prompt"}).read_bytes()
    assert actions() == ["added"]
    assert actions() == []
    assert pluck("title", get("sessions", root=scratch / "kept")) == ["a long conversation"]
    assert stub in contents(scratch / "kept").values()


OWN = f"projects/-w-shop/{sid(1)}"


@pytest.mark.parametrize(
    "linked",
    [
        "projects",
        "projects/-w-shop",
        f"{OWN}.jsonl",
        OWN,
        f"{OWN}/subagents",
        f"{OWN}/tool-results",
        "file-history",
        f"file-history/{sid(1)}",
        "tasks",
    ],
)
def test_history_behind_a_link_is_archived_as_plain_files(home, scratch, linked):
    home.session(1, user("hi"))
    home.agent(1, "a", user("brief"))
    home.write(f"{OWN}/subagents/agent-a.meta.json", {})
    home.write(f"{OWN}/tool-results/out.txt", "spilled")
    home.write(f"file-history/{sid(1)}/{'0' * 16}@v1", "before")
    home.task("crew", 1)
    before = contents(home.path)
    (home.path / linked).rename(scratch / "synced")
    (home.path / linked).symlink_to(scratch / "synced")
    assert run("archive", "kept").err == ""
    assert before.items() <= contents(scratch / "kept").items()
    assert not [path for path in (scratch / "kept").rglob("*") if path.is_symlink()]
    assert actions() == []


def test_since_keeps_every_session_that_the_listing_has(home, scratch):
    home.session(1, user("undated", timestamp=None))
    home.session(2, user("late", timestamp=at(9)), *(user("a", timestamp=at(0)) for _ in range(5)))
    home.session(3, user("old", timestamp=at(0)))
    home.agent(3, "a", user("late", timestamp=at(9)))
    listed = set(pluck("id", get("sessions", "--since", at(5))))
    actions("--since", at(5))
    assert listed and listed <= set(pluck("id", get("sessions", root=scratch / "kept")))


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_closed_pipe_neither_stops_the_copying_nor_hides_a_failure(home, scratch, form):
    home.write("plans/a-folder.md/inside", "it cannot be copied as a plan")
    for number in range(80):  # their report overflows the output buffer
        home.write(f"plans/{number:0200}.md", "a plan")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command(["archive", "kept", *form]), stdout=writer)
    os.close(writer)
    assert done.returncode == 3
    assert len(contents(scratch / "kept/plans")) == 80


def test_a_folder_is_walked_once_however_many_subagents_have_outlived_its_session(
    home, scratch, monkeypatch
):
    for number in range(20):
        home.agent(1, f"a{number}", user("brief"))
    walked, walk = [], assets.walk_files
    monkeypatch.setattr(assets, "walk_files", lambda *args: walked.append(1) or walk(*args))
    assert len(claudefs.archive_sessions(home, scratch / "kept")) == 20
    assert len(walked) == 1
