"""Only a call that took effect changes state, and every such call does."""

import subprocess
from itertools import pairwise

import pytest
from support.build import call, result, sid, user
from support.build_edits import edit, shell, step, write
from support.drive import get, need, pluck, run
from support.posix_only import needs_posix

PATH = "/w/shop/a.txt"
REFUSAL = "The user doesn't want to proceed with this tool use."
LONG = "".join(f"  line {number}\n" for number in range(30))


def todos(*contents):
    return {"todos": [{"content": each, "status": "pending"} for each in contents]}


@pytest.mark.parametrize("said", ["<tool_use_error>InputValidationError</tool_use_error>", REFUSAL])
@pytest.mark.parametrize("history", [[], ["--history"]])
def test_a_todo_list_that_was_not_accepted_changes_nothing(home, said, history):
    home.session(
        1,
        *step("TodoWrite", todos("Dig"), None),
        call("TodoWrite", todos("Never"), "toolu_bad"),
        *step("Bash", {"command": "ls"}, None),
        result(said, "toolu_bad", is_error=True),
    )
    assert pluck("content", get("todos", sid(1), *history)) == ["Dig"]


def test_a_failure_that_was_written_before_its_call_counts(home):
    failure = result("No", "toolu_bad", is_error=True)
    late = call("TodoWrite", todos("Never"), "toolu_bad")
    home.session(1, *step("TodoWrite", todos("Dig"), None), failure, late)
    assert pluck("content", get("todos", sid(1))) == ["Dig"]


def test_a_todo_list_is_as_the_client_saved_it(home):
    home.session(1, *step("TodoWrite", {"todos": "[]"}, {"newTodos": todos("Dig")["todos"]}))
    assert pluck("content", get("todos", sid(1))) == ["Dig"]


@pytest.mark.parametrize(
    "records", [write(PATH, "new\n", "old\n"), edit(PATH, "old\n", "old", "new")]
)
def test_a_staged_change_changes_no_file(home, records):
    records[-1]["toolUseResult"]["staged"] = True
    home.session(1, user("go"), *records)
    assert get("files", sid(1)) == get("files", "diff", sid(1)) == []
    run("files", "show", PATH, status=1)


def test_an_export_says_that_a_staged_change_was_not_applied(home):
    asked, answered = write(PATH, "new\n")
    answered["toolUseResult"]["staged"] = True
    home.session(1, asked, answered | {"parentUuid": asked["uuid"]})
    assert "(not applied)" in run("export", sid(1)).out


@pytest.mark.parametrize(
    ("inputs", "outcome"),
    [
        ({"path": PATH, "old_str": "old", "new_str": "new"}, None),
        ({"target": PATH}, {"filePath": PATH, "oldString": "old", "newString": "new"}),
    ],
)
def test_an_edit_counts_however_its_keys_are_spelt(home, inputs, outcome):
    home.session(1, *write(PATH, "old\n"), *step("Edit", inputs, outcome))
    assert pluck("edits", get("files", sid(1))) == [2]
    assert run("files", "show", PATH).out == "new\n"


def test_a_shell_commands_changes_are_listed_and_recovered(home):
    gone = "\tonly copy\r\n  of notes"
    changes = ("/w/shop/new", None, "fresh\n"), ("/w/shop/old", gone, None), (PATH, "a\n", "  b\n")
    home.session(1, *write(PATH, "a\n"), *shell(*changes, named=["/w/shop/z.png"]))
    found = [(f["path"], f["action"], f["lines_removed"]) for f in get("files", sid(1))]
    assert found == [
        (PATH, "created", 1),
        ("/w/shop/new", "created", 0),
        ("/w/shop/old", "deleted", 2),
        ("/w/shop/z.png", "modified", 0),
    ]
    shown = [run("files", "show", path).stdout.decode() for path, _, _ in changes]
    assert shown == ["fresh\n", gone, "  b\n"]
    run("files", "show", "/w/shop/z.png", status=1)


def test_a_hunk_that_was_cut_is_not_taken_for_the_whole_file(home):
    records = shell((PATH, "one\n", None))
    records[-1]["toolUseResult"]["bashEditDiff"]["files"][0]["hunks"][0]["oldLines"] = 9
    home.session(1, *records)
    assert pluck("action", get("files", sid(1))) == ["deleted"]
    run("files", "show", PATH, status=1)


def test_an_export_shows_a_shell_commands_changes_without_secrets(home):
    secret = "DB_PASSWORD=hunter2hunter2\n"
    asked, answered = shell((PATH, "5\n", "7\n"), ("/w/shop/.env", None, secret), named=["z.png"])
    home.session(1, asked, answered | {"parentUuid": asked["uuid"]})
    shown = run("export", sid(1)).out
    assert all(part in shown for part in ("changed a.txt", "\n+7\n", "created .env", "z.png"))
    assert "hunter2" not in shown


@needs_posix("the paths of the project")
@pytest.mark.parametrize(
    "texts",
    [
        [None, "made\n"],
        ["gone\r\n\tfor good", None],
        [None, "brief\n", None],
        ["first\n", None, "second\n"],
        [LONG, LONG.replace("line 9", "nine")],
        [LONG.replace("\n", "\r\n"), LONG.replace("line 9", "\tnine").replace("\n", "\r\n")],
        [LONG, LONG.replace("line 9", "nine"), None],
    ],
)
def test_a_diff_undoes_what_shell_commands_did(home, scratch, texts):
    path = scratch.resolve() / "a.txt"
    steps = (shell((path, old, new)) for old, new in pairwise(texts))
    home.session(1, user("go", cwd=str(path.parent)), *(r for each in steps for r in each))
    if texts[-1] is not None:
        path.write_bytes(texts[-1].encode())
    if patch := run("files", "diff", sid(1)).stdout:
        subprocess.run([need("git"), "apply", "-R"], input=patch, cwd=path.parent, check=True)
    assert (path.read_bytes().decode() if path.exists() else None) == texts[0]


def test_a_change_without_lines_does_not_hide_the_other_edits(home):
    home.session(1, *edit(PATH, "old\n", "old", "new"), *shell(named=[PATH]))
    done = run("files", "diff", sid(1))
    assert "-old\n+new\n" in done.out and "its lines are not recorded" in done.err
