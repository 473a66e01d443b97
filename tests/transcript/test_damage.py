"""What is said of damage, and the status where a file is unreadable, gone or not ours to read."""

import errno
import io
import os
import shutil
import sys
from itertools import count

import pytest
from support.build import assistant, lines, mail, sid, user
from support.drive import get, pluck, run

import claudefs
from claudefs.base import system

READERS = ("sessions", "usage", "cat --all", "tail latest", "grep hi", "export latest")


def shared_line():
    return lines(user("hi")).rstrip() + lines(user("hi again"))


@pytest.mark.parametrize("words", READERS)
@pytest.mark.parametrize("harmless", [shared_line(), b"\0\0" + lines(user("hi")), b"\0\0\n"])
def test_damage_that_cost_nothing_is_for_strict_and_doctor_alone(home, words, harmless):
    home.session(1, user("hi"), harmless)
    for _ in ("cold", "cached"):
        assert "warning" not in run(*words.split()).err
        assert ".jsonl:2: " in run(*words.split(), "--strict", status=3).err
    assert pluck("line", get("doctor", status=1)) == [2]
    run("doctor", "--strict", status=1)


@pytest.mark.parametrize("words", READERS)
def test_a_loss_is_not_hidden_by_harmless_damage_before_it(home, words):
    home.session(1, *(shared_line() for _ in range(150)), b"torn hi\n", b"torn\n")
    for _ in ("cold", "cached"):
        err = run(*words.split()).err
        assert err.count("warning") == 1
        assert "not a JSON record" in err
    assert 151 in pluck("line", get("doctor", status=1))


@pytest.mark.parametrize(
    "line",
    [
        lines(user("one two")).replace(b"one t", b"o\0\0\0\0"),
        b'{"type": "us' + lines(user("b")),
        lines(user("a")).rstrip() + lines(user("b", timestamp="03/01/2026")),
    ],
    ids=["NULs in a text", "a torn record", "a bad time on a shared line"],
)
def test_a_line_that_lost_something_is_not_called_recovered(home, line):
    home.session(1, line)
    for _ in ("cold", "cached"):
        damage = []
        claudefs.list_sessions(claudefs.Root(home, on_damage=damage.append))
        assert [found.kind for found in damage] == ["invalid"]


def test_past_three_files_one_line_gives_the_count(home):
    for number in range(1, 4):
        home.session(number, user("hi"), b"torn\n")
    assert len(run("sessions").err.splitlines()) == 3
    for number in range(4, 8):
        home.session(number, user("hi"), b"torn\n")
    *named, last = run("sessions").err.splitlines()
    assert len(named) == 3
    assert "7 files are damaged, 4 more than shown; `claudefs doctor`" in last
    assert run("sessions", "--quiet", "--strict", status=3).err == ""


def test_a_command_that_goes_on_gives_the_count_at_once_and_warns_again_later(home, start):
    for number in range(1, 6):
        home.write(f"tasks/crew/{number}.json", "[]")
    waiter = start("wait", "tasks", "crew").says("5 files are damaged")
    home.write("tasks/crew/6.json", "[]")
    waiter.says("6.json")


NAMING = ("cat", "tail", "grep hi", "export", "sessions show", "sessions tree", "usage --session")


@pytest.fixture
def refuse(monkeypatch):
    """Make opening a path fail, after it has worked so many times."""

    def refuse(path, after=0):
        real, opened = system.open_to_read, count()

        def failing(name, *args, **options):
            if name == str(path) and next(opened) >= after:
                raise OSError(errno.EIO, "Input/output error", name)
            return real(name, *args, **options)

        monkeypatch.setattr(system, "open_to_read", failing)

    return refuse


@pytest.mark.parametrize("after", [0, 1], ids=["at once", "once it is found"])
@pytest.mark.parametrize("words", [*NAMING, "todos"])
def test_a_named_session_that_cannot_be_read_is_a_failure(home, refuse, words, after):
    refuse(home.session(1, user("hi")), after)
    assert "error: " in run(*words.split(), sid(1), status=3).err


WITH_SUBAGENTS = [
    *("cat --subagents", "tail --subagents", "grep hi", "export", "export -o out.md"),
    *("sessions show", "sessions tree", "usage --session"),
]


@pytest.mark.parametrize("fault", ["opening", "listing"])
@pytest.mark.parametrize("words", WITH_SUBAGENTS)
def test_so_is_a_subagent_of_it_that_cannot_be_read(home, scratch, refuse, words, fault):
    home.session(1, user("hi"))
    agent = home.agent(1, "a1", user("hi"), assistant("done"))
    if fault == "opening":
        refuse(agent)
    else:
        agent.unlink()
        agent.symlink_to(agent)
    (scratch / "out.md").write_text("old")
    assert "agent-a1.jsonl: cannot be read" in run(*words.split(), sid(1), status=3).err
    assert (scratch / "out.md").read_text() == "old"


@pytest.mark.parametrize("words", ["cat", "export --no-subagents"])
def test_a_subagent_that_is_not_asked_for_need_not_be_readable(home, refuse, words):
    home.session(1, user("hi"))
    refuse(home.agent(1, "a1", user("go")))
    assert "hi" in run(*words.split(), sid(1)).out


def test_the_library_raises_for_it_unless_only_the_id_is_needed(home, refuse):
    refuse(home.session(1, user("hi")))
    with pytest.raises(claudefs.ClaudefsError, match="cannot be read"):
        claudefs.read_events(home, sid(1))
    assert claudefs.add_task(home, sid(1), "x").list == sid(1)


@pytest.mark.parametrize("after", [0, 1])
def test_a_failed_export_leaves_the_old_file_alone(home, scratch, refuse, after):
    refuse(home.session(1, user("hi")), after)
    (scratch / "out.md").write_text("old")
    run("export", sid(1), "-o", "out.md", status=3)
    assert [path.read_text() for path in scratch.glob("out.md*")] == ["old"]


@pytest.mark.parametrize(
    "words",
    [
        *("sessions", "projects", "usage", "usage --by day", "cat --all", "grep hi", "doctor"),
        *("teams", "tasks --history", "inbox --history", "todos", "plans", "archive kept"),
        "files --all",
        *(f"{words} {sid(1)}" for words in NAMING),
    ],
)
def test_what_the_clean_up_removes_at_any_moment_is_no_error(home, scratch, monkeypatch, words):
    def fill():
        first = user("hi")
        doomed = [
            home.session(2, first, assistant("hi", slug="plan")),
            home.agent(2, "a", user("hi")).parent.parent,
            home.agent(1, "b", user("hi"), assistant("hi")),
            home.task("crew", 1).parent,
            home.inbox("crew", "qa", mail("a", "hi")).parent.parent,
            home.write("plans/plan.md", "# Plan"),
            home.write(f"todos/{sid(2)}-agent-{sid(2)}.json", [{"content": "x"}]),
        ]
        home.team("crew", "qa")
        home.session(1, first, assistant("hi"))
        shutil.rmtree(scratch / "kept", ignore_errors=True)
        return doomed

    def cleaning_up_before(real):
        def call(path, *args, **options):
            if str(path).startswith(str(home.path)) and next(calls) == moment:
                while doomed:
                    gone = doomed.pop()
                    shutil.rmtree(gone) if gone.is_dir() else gone.unlink()
            return real(path, *args, **options)

        return call

    for moment in count():
        doomed, calls = fill(), count()
        with monkeypatch.context() as patch:
            patch.setattr(system, "open_to_read", cleaning_up_before(system.open_to_read))
            for name in ("stat", "scandir"):
                patch.setattr(os, name, cleaning_up_before(getattr(os, name)))
            done = run(*words.split(), "--no-cache", "--strict", status=None)
        assert (done.returncode, "warning" in done.err) == (0, False), (moment, done.err)
        if doomed:
            break
    assert moment > 1


def test_a_link_to_nothing_is_damage(home):
    home.session(1, user("hi")).with_name("x.jsonl").symlink_to("nowhere")
    assert "x.jsonl: cannot be read" in run("sessions").err


@pytest.mark.parametrize(
    "words", ["inbox send qa --file", "usage --prices", "cat", "export", "export latest -o"]
)
@pytest.mark.parametrize("name", [".credentials.json", "1.key", ".claude.json.backup.17"])
@pytest.mark.parametrize("way", ["itself", "a link", "a link through it", "a descriptor"])
def test_a_credential_file_is_refused_however_it_is_named(home, scratch, words, name, way):
    home.team("crew", "qa")
    home.session(1, user("hi"))
    content = lines(user("SECRET"))
    named = secret = home.write(f"../{name}", content)
    if way == "a link through it":
        secret.symlink_to(secret.rename(scratch / "vault"))
    if way.startswith("a link"):
        named = scratch / "note.txt"
        named.symlink_to(name)
    with io.FileIO(secret) as opened:
        if way == "a descriptor":
            named = f"/proc/self/fd/{opened.fileno()}"
            if sys.platform != "linux":
                pytest.skip("only Linux says where a descriptor leads")
        done = run(*words.split(), named, status=None)
    assert done.returncode in (2, 3)
    assert "credential file" in done.err
    assert (done.out, get("inbox"), secret.read_bytes()) == ("", [], content)


@pytest.mark.parametrize(
    "words",
    [
        "cat", "cat --active", "export", "grep hi", "sessions show", "sessions tree",
        "usage --session",
    ],
)  # fmt: skip
def test_damage_in_standard_input_is_reported_under_its_name(home, words):
    piped = lines(user("hi")) + b"{bad\n" + lines(assistant("hi there"))
    assert "warning: -:2: not a JSON record" in run(*words.split(), "-", input=piped).err
