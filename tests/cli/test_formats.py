"""`--format`, `--color` and `--fields`, which hold for every command; and how tables give way."""

import json
import re
import shutil
import subprocess
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from support.build import append, assistant, at, call, mail, register, sid, user
from support.drive import (
    FIXTURES,
    PATIENCE,
    PRINTS,
    command,
    get,
    on_terminal,
    pluck,
    run,
    screen,
    without_colour,
)
from support.posix_only import needs_posix

from claudefs.cli.completing import candidates
from claudefs.cli.output.table import shortened
from tools.manual import commands

NOW = "2027-01-01T00:00:00.000Z"
DOCUMENTS = ["export 5161", "schema event", "completion bash"]
TERMINAL = {"TERM": "xterm", "PAGER": "cat", "COLUMNS": "70"}


@pytest.fixture
def afresh(home, client):
    """Run a command on the same files each time, although some commands write."""

    def fill():
        shutil.rmtree(home.path)
        for name in ("2.1.358", "spec"):
            shutil.copytree(FIXTURES / name, home.path, dirs_exist_ok=True)
        shutil.rmtree(home.path / "sessions")  # which would keep `projects move` from running
        register(home, client.pid)

    fill()

    def afresh(words, *more, **options):
        if words.startswith("projects move"):
            fill()
        for written in (home.path / "tasks/ide", home.path.parent / "kept"):
            shutil.rmtree(written, ignore_errors=True)
        shutil.copytree(FIXTURES / "spec/tasks/ide", home.path / "tasks/ide")
        return run(*words.split(), "-q", *more, now=NOW, **options).out

    return afresh


def test_every_command_is_walked():
    leaves = {name for name, found in commands() if not hasattr(found, "commands")}
    walked = [f"claudefs {words}" for words in (*PRINTS, *DOCUMENTS, "watch")]
    assert {name for name in leaves if not any(each.startswith(name) for each in walked)} == set()


@pytest.mark.parametrize("words", PRINTS)
def test_every_command_has_every_format(afresh, words):
    shown = afresh(words, terminal=True, env=TERMINAL)
    assert afresh(words, "--format", "pretty", env={**TERMINAL, "FORCE_COLOR": "1"}) == shown
    plain = afresh(words, "--format", "pretty", env=TERMINAL)
    assert plain.split() == without_colour(shown).split() != []

    piped, coloured = afresh(words, env={"FORCE_COLOR": "1"}), afresh(words, "--color", "always")
    assert without_colour(coloured) == piped
    assert (coloured == piped) == words.startswith("files show")  # which gives a file's own bytes

    printed = json.loads(afresh(words, "--json", "--color", "always"))
    records = printed if isinstance(printed, list) else [printed]
    key = next(key for key in records[0] if all(type(each[key]) is str for each in records))
    bare = afresh(words, "--format", "text", "--fields", f"{key},{key}.nothing", "--color")
    assert bare == "".join(f"{value}\t\n" for value in pluck(key, records))

    table = afresh(words, "--format", "pretty", "--fields", ",".join(records[0]), env=TERMINAL)
    assert "\t" not in table
    assert afresh(words, "--format", "text")


@pytest.mark.parametrize("words", DOCUMENTS)
@pytest.mark.parametrize("form", ["pretty", "text"])
def test_a_document_is_the_same_in_every_format_but_json(afresh, words, form):
    assert afresh(words, "--format", form) == afresh(words)


@pytest.mark.parametrize(
    ("words", "line"),
    [
        ("tail -f latest --format text", "new\tword"),
        ("tail -f latest --format pretty --fields kind,text", "reply  new word"),
        ("watch -r event --format text --fields record.text", "new\tword"),
        ("watch -r event --format pretty", "new"),
    ],
)
def test_an_endless_stream_delivers_each_format_at_once(home, words, line):
    path = home.session(1, user("old", isMeta=True))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(words.split()), **pipes) as process:
        deadline = threading.Timer(PATIENCE, process.kill)
        deadline.start()
        if words.startswith("watch"):
            assert "ready" in process.stderr.readline()
        append(path, assistant("new\tword", sessionId=sid(1)))
        has_come = any(line in printed for printed in process.stdout)
        deadline.cancel()
        process.kill()
    assert has_come


def test_text_is_the_last_answer_as_it_was_written(home):
    answer = "a\\b\n\tc \x1b[2J"
    home.session(1, assistant("first"), assistant(answer), user("thanks"))
    words = ["tail", "latest", "-n1", "-k", "reply", "--format", "text"]
    assert run(*words).out == answer + "\n"
    assert "\x1b" not in run(*words, terminal=True, env=TERMINAL).out
    home.inbox("crew", "qa", mail("dev", "one\ntwo"))
    assert run("inbox", "--format", "text").out == "one\ntwo\n"


@pytest.mark.parametrize(
    ("env", "is_coloured"),
    [
        ({}, False),
        ({"FORCE_COLOR": "1", "TERM": "dumb"}, True),
        ({"FORCE_COLOR": "0"}, False),
        ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False),
    ],
)
def test_pretty_goes_by_the_colour_variables_and_starts_no_pager(home, env, is_coloured):
    home.session(1, user("hi"))
    shown = run("sessions", "--format", "pretty", env={**env, "PAGER": "sed s/^/paged:/"}).out
    assert ("\x1b[" in shown) == is_coloured
    assert without_colour(shown).startswith("ID")


def test_a_coloured_pipe_marks_what_grep_found(home):
    home.session(1, user("a\tneedle\n"))
    assert "a\\t\x1b[1;31mneedle\x1b[0m\\n\n" in run("grep", "need..", "--color").out


def test_a_dotted_field_goes_into_objects_and_lists(home):
    home.session(1, call("Bash", {"command": "make", "all": [{"n": 1}, 2]}), assistant("done"))
    fields = "input.command,input.all.n,input.all.1,input.all.7"
    first, second = get("cat", sid(1), "--fields", fields)
    assert first == dict(zip(fields.split(","), ["make", [1, None], 2, None], strict=True))
    assert set(second.values()) == {None}
    assert run("cat", sid(1), "--fields", "input.command").out == "make\n-\n"
    home.team("crew", "qa")
    assert run("teams", "--fields", "members.name,members.1.unread").out == "team-lead,qa\t0\n"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("cat --fields inptu.command", "no field 'inptu'; choose from kind"),
        ("grep x --fields input.", "empty part"),
        ("teams --fields members.nmae", "members has no field 'nmae'; choose from name"),
    ],
)
def test_a_wrong_path_is_refused(words, complaint):
    assert complaint in run(*words.split(), status=2).err


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tail --fields kind,input.com", "kind,input.command"),
        ("teams --fields members.status_", "members.status_since"),
        ("watch --fields record.input.com", "record.input.command"),
        ("inbox --fields payload.taskI", "payload.taskId"),
        ("sessions latest --fields resu", "resume"),
    ],
)
def test_tab_completes_paths(typed, offered):
    assert [value for value, _ in candidates(typed.split(), {})] == [offered]


@needs_posix("the paths that it expects")
def test_a_table_of_fields_is_humane(home, scratch):
    home.session(1, user("x" * 2000, cwd=str(scratch / "shop"), timestamp=at(0)))
    shown = screen("sessions", "--fields", "id,modified,size,project,title", now=at(7200))
    assert re.match(rf"{sid(1)[:8]}  2h ago +2\.\d kB  ~/shop +xxx", shown.splitlines()[1])
    assert sid(1) in screen("sessions", "--fields", "id,size")
    assert "2026-03-01 12:00:00" in screen("cat", sid(1), "--fields", "timestamp,text")
    assert "x" * 2000 in screen("cat", sid(1), "--fields", "timestamp,text", "--full")


def test_a_value_of_an_unexpected_type_is_shown_as_it_is(home):
    home.session(1, call("Odd", {"size": "big", "path": 7, "timestamp": "soon"}))
    shown = on_terminal("cat", sid(1), "--fields", "input.size,input.path,input.timestamp")
    assert without_colour(shown).splitlines()[1].split() == ["big", "7", "soon"]


@pytest.mark.parametrize("columns", [40, 60, 80, 140])
def test_different_projects_and_models_never_look_the_same(home, columns):
    models = ["claude-sonnet-4-5-20250929", "claude-sonnet-4-5-20251201", "claude-sonnet-4-6"]
    models += [f"us.anthropic.claude-sonnet-4-5-20250929-v{number}:0" for number in (1, 2)]
    for number, model in enumerate(models, 1):
        cwd = f"/home/user{number}/work/a-client-with-a-long-name/services/backend/api"
        home.session(
            number, user("t" * 99, cwd=cwd), assistant("", model=model), folder=f"-{number}"
        )

    def cells(heading, *words):
        head, *rows = screen(*words, "-q", columns=columns).splitlines()
        assert max(map(cell_len, rows)) <= columns
        return {row[head.index(heading) :].split()[0] for row in rows[: len(models)]}

    assert len(cells("MODEL", "usage", "--by", "project,model")) == len(models)
    assert len(cells("PROJECT", "usage", "--by", "project,model")) == len(models)
    assert len(cells("PROJECT", "projects")) == len(models)
    assert len(cells("PROJECT", "sessions", "--fields", "title,project")) == len(models)


@given(
    st.sets(st.text("ab/表", min_size=1, max_size=30), max_size=8),
    st.integers(4, 20),
    st.booleans(),
)
def test_cut_names_fit_and_differ(names, room, keep_end):
    cuts = shortened(names, room, keep_end=keep_end)
    assert len(set(cuts.values())) == len(names)
    assert all(cell_len(cut) <= room for cut in cuts.values())


def test_a_cut_keeps_what_differs():
    paths = ["/home/alice/work/shop/api", "/home/bob/work/shop/api", "/srv/www/site"]
    cuts = shortened(paths, 14, keep_end=True)
    assert [cuts[path] for path in paths] == ["…/alice…/api", "/home/bob…/api", "/srv/www/site"]


def test_a_title_has_its_room_before_branches_and_sizes(home):
    for number in (1, 2):
        prompt = user("t" * 99, cwd=f"/w/shop{number}", gitBranch=f"feature/long-name-{number}")
        home.session(number, prompt, folder=f"-w-shop{number}")
    narrow, wide = screen("sessions"), screen("sessions", columns=140)
    assert "t" * 35 in narrow
    assert ("PROJECT" in narrow, "BRANCH" in narrow, "BRANCH" in wide) == (True, False, True)


@pytest.mark.parametrize("words", ["sessions 5161", "teams 5161", "plans tickl"])
def test_a_name_after_a_group_means_show(words):
    group, name = words.split()
    root = FIXTURES / "2.1.358"
    assert get("-p", "/home/dev", group, name, root=root) == get(group, "show", name, root=root)
    assert isinstance(get(group, "-p", "/home/dev", root=root), list)
    assert "--projcet" in run(group, "--projcet", "x", root=root, status=2).err
