"""A write is whole or says what it did, and the status is true, whatever fails and when."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from itertools import count

import pytest
from support.build import sid, user
from support.drive import PATIENCE, command, get, pluck, run, skip, spawn, until
from support.faults import STEPS, Faults, age_locks, disk_is_full, without_privilege

import claudefs

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="these faults need POSIX"),
]

WRITES = [
    "tasks add crew new --blocked-by 1,3 --owner qa",
    "tasks update crew 3 --blocked-by 1 --unblock 2 --owner qa",
    "tasks update crew 2 --status deleted",
    "inbox send qa hello",
]


def fill(home):
    shutil.rmtree(home.path)
    home.team("crew", "qa")
    home.inbox("crew", "qa")
    home.task("crew", 1, blocks=["2"])
    home.task("crew", 2, blockedBy=["1"], blocks=["3"])
    home.task("crew", 3, blockedBy=["2"])
    home.write("tasks/crew/.lock", "")


def tasks(home):
    paths = [*home.path.glob("tasks/crew/*.json"), *home.path.glob("tasks/crew/.highwatermark")]
    return {path.name: json.loads(path.read_bytes()) for path in paths}


def state(home):
    return tasks(home), len(json.loads((home.path / "teams/crew/inboxes/qa.json").read_bytes()))


def litter(home):
    return [*home.path.rglob("*claudefs-*"), *home.path.rglob("?*.lock")]


def before_and_after(home, words):
    fill(home)
    before = state(home)
    run(*words.split())
    return before, state(home)


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "from then on"])
@pytest.mark.parametrize("words", WRITES)
def test_a_failure_at_any_step_changes_nothing_or_says_what(home, monkeypatch, words, lasting):
    before, after = before_and_after(home, words)
    for moment in count():
        fill(home)
        with monkeypatch.context() as patch:
            is_due = moment.__le__ if lasting else moment.__eq__
            faults = Faults(patch, disk_is_full, is_due, steps=STEPS[:4])
            done = run(*words.split(), status=None)
        if done.returncode == 0:
            assert state(home) == after
        elif "owner was not told" in done.err:
            assert (state(home), done.out.count("\n")) == ((after[0], 0), 1)
        elif "only these were changed" in done.err:
            assert lasting
            names = before[0].keys() | tasks(home).keys()
            changed = {name for name in names if tasks(home).get(name) != before[0].get(name)}
            named = done.err.partition("changed: ")[2].partition(";")[0].split(", ")
            assert changed == {name for name in named if "claudefs" not in name}
            run(*words.split())
            assert state(home) == after
        else:
            assert state(home) == before
            assert "no task was changed" in done.err or "failed" in done.out
        assert (done.returncode in (0, 3), litter(home)) == (True, [])
        if not faults.has_struck:
            break
    assert moment > 3


@pytest.mark.parametrize("words", WRITES)
def test_an_interrupt_at_any_step_stops_before_the_write_or_after_its_report(
    home, monkeypatch, words
):
    before, after = before_and_after(home, words)
    outcomes = set()
    for moment in count():
        fill(home)
        printed = []
        with monkeypatch.context() as patch:
            patch.setattr("claudefs.cli.output.console.Console.write", printed.append)
            faults = Faults(patch, lambda: signal.raise_signal(signal.SIGINT), moment.__eq__)
            try:
                run(*words.split())
                assert not faults.has_struck
                break
            except KeyboardInterrupt:
                assert (state(home), litter(home)) == (after if printed else before, [])
        outcomes.add(bool(printed))
    assert outcomes == {False, True}


def ended_at(moment, number, words):
    """Run a command in a child that gets a signal before its nth step. Say whether it did."""
    pid = os.fork()
    if pid == 0:
        try:
            Faults(pytest.MonkeyPatch(), lambda: signal.raise_signal(number), moment.__eq__)
            run(*words.split())
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(pid, 0)[1])


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize(
    "words", [WRITES[0], *(pytest.param(words, marks=pytest.mark.sweep) for words in WRITES[1:3])]
)
def test_what_a_kill_leaves_half_done_is_found_and_repeating_mends_it(home, words):
    before, after = before_and_after(home, words)
    halves = 0
    for moment in count():
        fill(home)
        if not ended_at(moment, signal.SIGKILL, words):
            break
        if state(home) == after:
            continue
        if state(home) != before:
            halves += 1
            assert "unfinished-edit" in pluck("check", get("doctor", status=1))
        age_locks(home)
        run(*words.split())
        assert (state(home), list(home.path.rglob("*claudefs-*"))) == (after, [])
        assert get("doctor") == []
    assert halves > 1


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_with_no_handler_leaves_nothing_half_done(home, name):
    whole = before_and_after(home, WRITES[0])
    for moment in count():
        fill(home)
        if not ended_at(moment, signal.Signals[name], WRITES[0]):
            break
        assert state(home) in whole
    assert moment > 3


@pytest.mark.parametrize("words", WRITES)
def test_a_file_size_limit_or_a_read_only_folder_changes_nothing(home, words):
    import resource

    before, _ = before_and_after(home, words)
    fill(home)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))}
    env = {"PYTHONDONTWRITEBYTECODE": "1"}  # or the limit would leave cut-off bytecode behind
    assert "File too large" in spawn(*words.split(), status=3, env=env, **limit).err
    assert (state(home), litter(home)) == (before, [])
    if sys.platform == "linux":
        for folder in ("tasks/crew", "teams/crew/inboxes"):
            (home.path / folder).chmod(0o555)
        with without_privilege():
            assert "Permission denied" in run(*words.split(), status=3).err
        assert state(home) == before


def test_locks_stay_fresh_while_another_is_waited_for(home, start):
    fill(home)
    ours, theirs = (home.path / f"tasks/crew/{number}.json.lock" for number in (1, 3))
    theirs.mkdir()
    editor = start(*WRITES[0].split())
    until(ours.exists)
    taken = time.time()
    until(lambda: ours.stat().st_mtime > taken + 1)
    theirs.rmdir()
    assert editor.finish()[0] == 0


def test_an_edit_that_is_paused_past_its_locks_goes_on_if_nobody_took_them(home, monkeypatch):
    _, after = before_and_after(home, WRITES[2])
    fill(home)
    real = time.time_ns

    def pause():
        monkeypatch.setattr(time, "time_ns", lambda: real() + 60 * 10**9)
        monkeypatch.setattr(time, "time", lambda: real() / 1e9 + 60)

    Faults(monkeypatch, pause, (1).__eq__, steps=["replace"])
    run(*WRITES[2].split())
    assert state(home) == after


def test_a_lock_that_is_taken_between_renames_undoes_the_edit(home, monkeypatch):
    fill(home)
    before = state(home)
    theirs = home.path / "tasks/crew/3.json.lock"
    Faults(monkeypatch, lambda: os.utime(theirs, (5, 5)), (1).__eq__, steps=["replace"])
    assert "was lost; no task was changed" in run(*WRITES[2].split(), status=3).err
    assert (state(home), litter(home)) == (before, [theirs])


def test_an_error_is_told_although_a_signal_was_held_back(home):
    fill(home)
    (home.path / "teams/crew/inboxes/qa.json.lock").touch()  # it is given up on after 1.5 s
    with subprocess.Popen(command(WRITES[0].split()), stdout=-1, stderr=-1, text=True) as process:
        until((home.path / "tasks/crew/4.json").exists)
        process.terminate()
        out, err = process.communicate()
    assert (process.returncode, "new" in out) == (143, True)
    assert "task 4 was saved, but its owner was not told" in err


def test_an_assignment_too_long_to_send_is_no_usage_error(home):
    fill(home)
    with pytest.raises(claudefs.ClaudefsError, match="task 4 was saved, but") as raised:
        claudefs.add_task(home, "crew", "x", description='"' * 600_000, owner="qa")
    assert not isinstance(raised.value, claudefs.UsageError)


@pytest.mark.parametrize(
    "fields", [{"blocks": ["2"]}, {"blockedBy": ["2"]}, {"blocks": ["9"]}, {"blockedBy": ["9"]}]
)
def test_doctors_advice_mends_a_one_sided_dependency(home, fields):
    home.task("crew", 1, **fields)
    home.task("crew", 2)
    home.write("tasks/crew/.highwatermark", "9")
    (finding,) = get("doctor")
    assert finding["check"] == "one-sided-dependency"
    run(*shlex.split(finding["advice"].split("`")[1])[1:])
    assert get("doctor") == []


@pytest.fixture
def closed():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.fixture
def full():
    if not os.path.exists("/dev/full"):
        skip("there is no /dev/full")
    with open("/dev/full", "wb") as device:
        yield device


@pytest.fixture
def stalled():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writing, b"x" * 512)
    os.set_blocking(writing, True)
    yield writing
    os.close(reading)
    os.close(writing)


def outcome(words, **streams):
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **streams}
    done = subprocess.run(command(words.split()), text=True, timeout=PATIENCE, **streams)
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    ("words", "said"), [(WRITES[0], "task 4 was saved"), (WRITES[3], "was written to qa")]
)
@pytest.mark.parametrize(("stream", "status"), [("closed", 0), ("full", 3)])
def test_a_write_that_cannot_be_printed_says_so(home, request, words, said, stream, status):
    fill(home)
    found, err = outcome(words, stdout=request.getfixturevalue(stream))
    assert (found, said in err, err.count("\n"), state(home)[1]) == (status, True, 1, 1)


def test_a_closed_pipe_hides_no_failure(home, closed):
    fill(home)
    os.utime(home.write("teams/crew/inboxes/qa.json", "[{"), (1, 1))
    home.session(1, b"torn\n" * 99, *(user("x" * 999) for _ in range(99)))
    assert outcome("inbox send qa hi", stdout=closed)[0] == 3
    assert outcome("inbox send @crew hi --wait", stdout=closed)[0] == 3
    assert outcome("doctor", stdout=closed)[0] == 1
    assert outcome("cat --all --strict", stdout=closed)[0] == 3
    assert outcome("cat --all", stdout=closed)[0] == 0


@pytest.mark.parametrize(("words", "status"), [("tail", 0), ("grep absent", 1), ("tail nope", 2)])
def test_a_full_standard_error_changes_no_status(home, full, words, status):
    home.session(1, user("hi"), b"torn\n")
    assert outcome(words, stderr=full)[0] == status


def status_after_one_sigterm(words, is_ready, **options):
    with subprocess.Popen(command(words.split()), **options) as process:
        try:
            until(is_ready)
            time.sleep(0.3)  # nothing outside shows that it is stuck in a write
            process.terminate()
            return process.wait(PATIENCE)
        finally:
            process.kill()


@pytest.mark.parametrize("words", [WRITES[0], WRITES[3]])
def test_one_sigterm_ends_a_write_whose_readers_have_stalled(home, stalled, words):
    fill(home)
    streams = {"stdout": stalled, "stderr": stalled}
    assert status_after_one_sigterm(words, lambda: state(home)[1], **streams) == 143
    assert litter(home) == []


@pytest.mark.parametrize("words", ["cat --all", f"tail -f -n +1 {sid(1)}", "export latest"])
def test_one_sigterm_ends_a_command_whose_reader_has_stalled(home, words):
    import select

    home.session(1, *(user("x" * 999, parentUuid=None) for _ in range(300)), user("x " * 99_999))
    reading, writing = os.pipe()

    def has_begun():
        return select.select([reading], [], [], 0)[0]

    assert status_after_one_sigterm(words, has_begun, stdout=writing) == 143
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize("records", [1, 999], ids=["all is written", "its pipe is full"])
def test_one_sigterm_ends_a_command_and_its_pager(home, scratch, records):
    import pty

    home.session(1, *(user("x " * 200) for _ in range(records)))
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "PAGER": "touch paging; exec sleep 60"}
    is_paging = (scratch / "paging").exists
    assert status_after_one_sigterm("cat --all", is_paging, stdout=theirs, env=env) == 143
    os.close(ours)
    os.close(theirs)
