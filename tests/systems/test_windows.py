"""What only a real Windows Python can show. `make test-windows` runs this under Wine."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from datetime import datetime

import pytest
from support.build import append, assistant, mail, register, sid, user
from support.build_edits import write
from support.drive import PATIENCE, command, get, pluck, run, spawn

import claudefs
from claudefs import encode_path
from claudefs.base import system
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.live.wakeups import Wakeups
from claudefs.upkeep import archive_directory

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="it needs Windows")

LONG_AGO = (1_700_000_000, 1_700_000_000)


@contextmanager
def open_for_a_moment(path):
    """Hold a file as an editor or a virus scanner does, and let go of it a little later."""
    with open(path, "rb") as file:
        closer = threading.Timer(0.5, file.close)
        closer.start()
        yield
        assert file.closed, "nothing had to wait for the file"
        closer.join()


@pytest.fixture
def inbox(home):
    home.team("crew", "qa")
    return home.inbox("crew", "qa", mail("team-lead", "first"))


def texts(inbox):
    return pluck("text", json.loads(inbox.read_bytes()))


def page(scratch, **env):
    """Which of the programs called less were given the output."""
    for place in (scratch, scratch / "my tools"):
        place.mkdir(exist_ok=True)
        (place / "less.bat").write_text(f'@echo {place.name} %*>> "{scratch / "ran"}"\n')
    run("sessions", terminal=True, env=env)
    return (scratch / "ran").read_text().strip() if (scratch / "ran").exists() else None


@pytest.mark.parametrize("path", ["", ".", ";.;", "my tools"])
def test_the_pager_is_never_taken_from_the_current_folder(home, scratch, path):
    home.session(1, user("hi"))
    assert page(scratch, PATH=path) is None


@pytest.mark.parametrize("pager", ["less -R", "LESS.BAT -R", '"%USERPROFILE%\\my tools\\less" -R'])
def test_the_pager_is_found_on_path_or_by_its_own(home, scratch, pager):
    home.session(1, user("hi"))
    assert page(scratch, PATH=str(scratch / "my tools"), PAGER=pager) == "my tools -R"


def test_leaving_the_pager_early_is_no_error(home):
    home.session(1, *(user("word " * 200) for _ in range(300)))
    done = run("cat", "latest", terminal=True, env={"PAGER": f'"{sys.executable}" -S -c pass'})
    assert done.out == ""


def test_a_send_waits_for_whoever_has_the_inbox_open(inbox):
    with open_for_a_moment(inbox):
        run("inbox", "send", "qa@crew", "second")
    assert texts(inbox) == ["first", "second"]
    assert os.listdir(inbox.parent) == [inbox.name]


def test_an_inbox_that_stays_open_is_left_alone_with_a_clear_error(inbox, monkeypatch):
    monkeypatch.setattr("claudefs.base.disk.atomic._PATIENCE_SECONDS", 0.1)
    with open(inbox, "rb"):
        error = run("inbox", "send", "qa@crew", "second", status=3).err
    assert f"{inbox}: " in error and "another program may have it open" in error
    assert (texts(inbox), os.listdir(inbox.parent)) == (["first"], [inbox.name])


@pytest.mark.parametrize(("status", "left"), [("completed", ["completed"]), ("deleted", [])])
def test_a_task_edit_waits_for_whoever_has_the_task_open(home, status, left):
    with open_for_a_moment(home.task("crew", 1)):
        run("tasks", "update", "crew", 1, "--status", status)
    assert pluck("status", get("tasks", "crew")) == left


def test_an_archive_run_waits_for_whoever_reads_the_archive(home, scratch):
    session = home.session(1, user("one"))
    run("archive", "kept")
    append(session, user("two"))
    kept = scratch / "kept" / session.relative_to(home.path)
    with open_for_a_moment(kept):
        assert pluck("action", get("archive", "kept")) == ["extended"]
    assert kept.read_bytes() == session.read_bytes()


def test_an_export_waits_for_whoever_has_the_old_one_open(home, scratch):
    home.session(1, user("hello"))
    (scratch / "out.md").write_text("old")
    with open_for_a_moment(scratch / "out.md"):
        run("export", "latest", "-o", "out.md")
    assert "hello" in (scratch / "out.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("held", ["transcript", "history"])
def test_a_move_waits_for_whoever_has_a_file_open(home, scratch, held):
    old, new = str(scratch / "shop"), str(scratch / "store")
    files = {
        "transcript": home.session(1, user("hi", cwd=old), folder=encode_path(old)),
        "history": home.write("history.jsonl", json.dumps({"project": old}) + "\n"),
    }
    with open_for_a_moment(files[held]):
        run("projects", "move", old, new)
    assert pluck("project", get("sessions")) == [new]
    assert os.listdir(home.path / "projects") == [encode_path(new)]
    assert json.loads(files["history"].read_bytes()) == {"project": new}


def test_no_send_fails_while_our_own_watch_reads_the_inbox(inbox, start):
    watch = start("watch").says("ready")
    sent = [f"message {number}" for number in range(150)]
    for text in sent:
        run("inbox", "send", "qa@crew", text)
    assert texts(inbox) == ["first", *sent]
    assert [change["record"]["text"] for change in watch.take(len(sent))] == sent


def test_a_transcript_that_is_being_read_can_be_renamed_and_deleted(home):
    session = home.session(1, *(user(f"prompt {number}") for number in range(3)))
    with closing(claudefs.read_events(home, sid(1))) as events:
        assert next(events).text == "prompt 0"
        session.rename(session.with_suffix(".old")).unlink()
        assert [event.text for event in events] == ["prompt 1", "prompt 2"]
    assert os.listdir(session.parent) == []


def test_a_watched_folder_reports_changes_and_can_be_deleted_and_made_again(home):
    folder = home.task("crew", 1).parent
    with closing(Wakeups(claudefs.Root(home), timeout=PATIENCE)) as wakeups:
        wakeups.watch([str(folder)])
        for listed in (folder.parent, folder):  # only then does Wine listen to them
            os.listdir(listed)
        task = home.task("crew", 2)
        while str(task) not in (wakeups.wait() or ()):
            pass
        shutil.rmtree(folder)
        folder.mkdir()
        assert not wakeups.polling


def test_the_client_can_replace_an_inbox_that_is_being_archived(home, inbox, monkeypatch):
    def replace_and_copy(source, target, length):
        os.replace(home.write("new", [mail("team-lead", "newer")]), inbox)
        copy(source, target, length)

    copy = shutil.copyfileobj
    monkeypatch.setattr(archive_directory.shutil, "copyfileobj", replace_and_copy)
    assert set(pluck("action", get("archive", "kept"))) == {"added"}


@pytest.mark.parametrize(
    "words", ["cat latest", "grep word --json", "export latest --quiet", "--help"]
)
def test_a_closed_pipe_ends_a_command_quietly(home, words):
    home.session(1, *(user("word " * 200) for _ in range(300)))
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    done = subprocess.run(command(words.split()), stdout=writing_end, stderr=subprocess.PIPE)
    os.close(writing_end)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("words", ["tail -f latest", "watch --initial"])
def test_an_idle_follower_ends_when_its_reader_does(home, words):
    home.session(1, user("hi"))
    with subprocess.Popen(command(words.split()), stdout=subprocess.PIPE) as follower:
        try:
            follower.stdout.readline()
            time.sleep(0.5)
            assert follower.poll() is None
            follower.stdout.close()
            assert follower.wait(PATIENCE) == 0
        finally:
            follower.kill()


def test_pipes_get_utf8_and_bare_newlines(home):
    home.session(1, user("日本 é"))
    assert "'中文 ü'" in spawn("tail", "中文 ü", status=2).err
    assert "日本 é" in spawn("tail", "latest").out
    assert b"\r" not in spawn("--help").stdout


def test_nul_is_no_terminal(home, scratch):
    home.session(1, user("hi"))
    pager = scratch / "pager.bat"
    pager.write_text(f'@echo > "{scratch / "ran"}"\n')
    environment = {**os.environ, "PAGER": f'"{pager}"'}
    subprocess.run(command(["sessions"]), stdout=subprocess.DEVNULL, env=environment, check=True)
    assert not (scratch / "ran").exists()


def test_an_archive_run_waits_for_another(home, scratch, start):
    home.session(1, user("hi"))
    (scratch / "kept").mkdir()
    with system.exclusively(str(scratch / "kept")):
        second = start("archive", "kept").says("waiting for another run")
    status, files = second.finish()
    assert (status, pluck("action", files)) == (0, ["added"])
    assert sorted(os.listdir(scratch / "kept")) == ["claudefs-archive.json", "projects"]


def test_archive_runs_that_start_together_copy_each_file_once(home, start):
    for number in range(40):
        home.session(number, user("hi"))
    outcomes = [each.finish() for each in [start("archive", "kept") for _ in range(3)]]
    assert [status for status, _ in outcomes] == [0, 0, 0]
    assert [file["action"] for _, files in outcomes for file in files] == ["added"] * 40


def test_a_killed_run_leaves_the_archive_unlocked(home, scratch):
    home.session(1, user("hi"))
    (scratch / "kept").mkdir()
    killed = "import os, claudefs.base.system as s\nwith s.exclusively('kept'): os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], check=True)
    assert pluck("action", get("archive", "kept")) == ["added"]


def test_only_one_of_us_breaks_a_stale_lock(inbox):
    lock = inbox.with_name(f"{inbox.name}.lock")
    lock.mkdir()
    os.utime(lock, LONG_AGO)
    sender = threading.Thread(target=claudefs.send_message, args=(inbox.parents[3], "qa", "hi"))
    with system.exclusively(str(inbox.parent)):
        sender.start()
        sender.join(1)
        assert lock.exists() and texts(inbox) == ["first"]
    sender.join(PATIENCE)
    assert (texts(inbox), os.listdir(inbox.parent)) == (["first", "hi"], [inbox.name])


def test_a_lock_that_is_being_deleted_is_waited_for(inbox, monkeypatch):
    """Wine says that such a folder exists, where Windows denies access."""
    refusals, mkdir = [5, 5, 303], os.mkdir

    def refusing_mkdir(path, *rest):
        if refusals and path.endswith(".lock"):
            raise OSError(0, "Access denied", path, refusals.pop())
        mkdir(path, *rest)

    monkeypatch.setattr(os, "mkdir", refusing_mkdir)
    run("inbox", "send", "qa@crew", "second")
    assert (refusals, texts(inbox)) == ([], ["first", "second"])


def test_ctrl_c_is_held_back_until_a_step_is_done():
    done = []
    with pytest.raises(KeyboardInterrupt), uninterrupted():
        signal.raise_signal(signal.SIGINT)
        done.append("the rest of the step")
    assert done


INTERRUPTED = """
import os, signal, sys
from claudefs.cli.main import run
number, replace = signal.Signals[sys.argv.pop(1)], os.replace
os.replace = lambda *paths: (replace(*paths), signal.raise_signal(number))
run()
"""


@pytest.mark.parametrize("key", ["SIGINT", "SIGBREAK"])
def test_an_edit_of_two_tasks_outlasts_ctrl_c_and_ctrl_break(home, key):
    folder = home.task("crew", 1).parent
    words = [
        sys.executable,
        "-c",
        INTERRUPTED,
        key,
        "tasks",
        "add",
        "crew",
        "new",
        "--blocked-by=1",
    ]
    done = subprocess.run(words, capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")
    assert pluck("blocks", get("tasks", "crew")) == [["2"], []]
    assert sorted(os.listdir(folder)) == [".lock", "1.json", "2.json"]


@pytest.mark.parametrize("glob", [r".\w*", r"..\home\W*\SH?P", r"~\work\*", r"{}\*\shop", "~/w*"])
def test_a_project_glob_can_start_at_any_folder(home, scratch, glob):
    home.session(1, user("hi", cwd=str(scratch / "Work" / "shop")), folder="one")
    home.session(2, user("hi", cwd=r"C:\work\shop"), folder="other")
    assert pluck("id", get("sessions", "-p", glob.format(scratch))) == [sid(1)]


def test_further_roots_are_set_apart_by_semicolons_and_read_once_in_any_case(home, scratch):
    for number, name in enumerate(["old", "laptop1", "laptop2"]):
        type(home)(scratch / name).session(number, user("hi"))
    also = {"CLAUDEFS_ALSO": f"{scratch / 'old'};~/lap*;{scratch / 'OLD'}"}
    assert sorted(pluck("id", get("sessions", env=also))) == [sid(0), sid(1), sid(2)]
    assert len(claudefs.Root(home, also=also["CLAUDEFS_ALSO"].split(";")).also) == 3


@pytest.mark.parametrize("day", ["1970-01-01", "1969-12-31", "1900-01-01"])
def test_a_period_can_start_before_windows_knows_the_zone_and_end_after(home, day):
    home.session(1, user("hi"))
    assert len(get("sessions", "--since", day, "--until", "9000-01-01")) == 1
    offset = datetime(2026, 1, 1).astimezone().utcoffset()
    since = datetime.fromisoformat(claudefs.base.times.parse_time(day))
    assert (since + offset).date().isoformat() == day


def test_a_stored_time_far_ahead_is_read(home):
    home.session(1, user("hi", timestamp=100_000_000_000_000))
    assert pluck("modified", get("sessions")) == ["5138-11-16T09:46:40.000Z"]
    assert "5138" in run("sessions", "--format", "pretty").out


def test_cmd_resumes_a_session_in_its_project(home, scratch, monkeypatch):
    """That it stops at a failed `pushd` cannot be shown here: Wine 8 takes && for &."""
    project = scratch / "R&D (new)"
    home.session(1, user("hi", cwd=str(project)))
    (scratch / "bin").mkdir()
    (scratch / "bin/claude.bat").write_text("@echo %2> resumed\n")
    monkeypatch.setenv("PATH", str(scratch / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PROMPT", "$P$G")
    for name in ("PSMODULEPATH", "MSYSTEM"):
        monkeypatch.delenv(name, raising=False)
    (scratch / "typed.bat").write_text(get("sessions", "show", "latest")["resume"])
    project.mkdir()
    subprocess.run(["cmd", "/c", "typed.bat"], capture_output=True)
    assert (project / "resumed").read_text().strip() == sid(1)


def test_a_rewrite_that_keeps_size_and_time_is_seen_by_cache_index_and_archive(home, scratch):
    session = home.session(1, user("apples"))
    os.utime(session, LONG_AGO)

    def seen(word):
        time.sleep(0.1)  # a file that has just changed is never taken as cached
        titles = pluck("title", get("sessions"))
        return (
            titles,
            len(get("search", word, status=None)),
            pluck("action", get("archive", "kept")),
        )

    assert seen("apples") == (["apples"], 1, ["added"])
    time.sleep(0.1)
    session.write_bytes(session.read_bytes().replace(b"apples", b"lemons"))
    os.utime(session, LONG_AGO)
    assert seen("lemons") == (["lemons"], 1, ["replaced"])


def test_nothing_is_written_into_the_root_under_another_case(home, scratch):
    home.session(1, user("hi"))
    assert "inside the root" in run("export", "latest", "-o", ".CLAUDE/x.md", status=2).err
    assert "within each other" in run("archive", ".CLAUDE/kept", status=2).err


def test_a_file_is_recovered_by_any_spelling_of_its_path(home, scratch):
    path = str(scratch / "Src" / "cart.py")
    home.session(1, user("hi", cwd=str(scratch)), *write(path, "a\nb\n", cwd=str(scratch)))
    for name in (path.upper(), "src/cart.py", r".\src\cart.py", "CART.PY"):
        assert run("files", "show", name).stdout == b"a\nb\n"
    run("files", "show", "cart.py", "-o", "back.py")
    assert (scratch / "back.py").read_bytes() == b"a\nb\n"


def test_tail_and_wait_hear_of_changes(home, client, start, mode):
    session = home.session(1, user("hi"))
    register(home, client.pid, status="busy")
    tail = start("tail", "-f", sid(1), *mode)
    assert tail.next()["text"] == "hi"
    waiting = start("wait", "session", sid(1), *mode).says("waiting")
    append(session, assistant("done"))
    assert tail.next()["text"] == "done"
    register(home, client.pid, status="idle")
    status, processes = waiting.finish()
    assert (status, pluck("status", processes)) == (0, ["idle"])


def test_a_sessions_socket_is_refused_plainly(home, client):
    register(home, client.pid, messagingSocketPath=r"\\.\pipe\made-by-no-one")
    assert "on Windows" in run("inbox", "send", f"session:{sid(1)}", "hi", status=3).err
