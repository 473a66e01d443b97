"""`files` recovers what the records determine, and never passes a guess as the truth."""

import os
import stat
from functools import partial

import pytest
from support.build import call, lines, record, result, sid, user
from support.build_edits import backup, edit, hunks, read, snapshot, step, write
from support.drive import get, pluck, run, screen
from support.posix_only import needs_posix

from claudefs import list_file_versions, show_file

FILE = "/w/shop/a.txt"
LONG = "".join(f"\tline {number}.\n" for number in range(30))


def versions(home, path=FILE):
    """Each version's bytes, and whether they are exact."""
    numbers = [each.version for each in list_file_versions(home, path)]
    shown = (show_file(home, path, version=number) for number in numbers)
    return [(each.data, each.exact) for each in shown]


def test_an_original_alone_is_not_exact_and_show_and_diff_warn(home):
    home.session(1, *edit(FILE, "a\nb\n", "b", "c"))
    assert versions(home) == [(b"a\nb\n", False), (b"a\nc\n", False)]
    for words in (("show", FILE), ("diff", sid(1))):
        assert "line endings" in run("files", *words).err


def test_an_edit_of_a_large_file_is_exact_only_once_it_is_confirmed(home):
    second = LONG.replace("line 1.", "one")
    third = second.replace("line 20.", "\ttwenty")
    records = [
        *write(FILE, LONG),
        *edit(FILE, LONG, "line 1.", "one", large=True),
        *edit(FILE, second, "line 20.", "\ttwenty", large=True),
    ]
    home.session(1, *records)
    assert versions(home)[1:] == [(second.encode(), False), (third.encode(), False)]
    home.session(1, *records, backup(home, FILE, third.encode(), 2))
    assert versions(home)[1:] == [(second.encode(), False), (third.encode(), True)]


def test_an_edit_that_does_not_fit_the_last_known_text_makes_no_version(home):
    home.session(1, *write(FILE, LONG), *edit(FILE, f"new\n{LONG}", "line 9.", "x", large=True))
    assert versions(home) == [(LONG.encode(), True)]
    assert "changed after this version" in run("files", "show", FILE).err


def test_a_file_of_which_only_patches_are_known_is_listed_but_not_recovered(home):
    home.session(1, *edit(FILE, LONG, "line 9.", "x\ny", large=True))
    (row,) = get("files", sid(1))
    assert (row["action"], row["lines_added"], row["lines_removed"]) == ("modified", 2, 1)
    assert "no backup" in run("files", "log", FILE, status=1).err


def test_a_large_file_that_was_overwritten_is_rebuilt_from_the_patch(home):
    home.session(1, *write(FILE, "new\n", over="old\n\ttabbed\nend", large=True))
    assert versions(home) == [(b"old\n  tabbed\nend", False), (b"new\n", True)]


def test_edits_are_undone_from_a_later_read(home):
    after = LONG.replace("line 9.", "nine")
    home.session(1, *edit(FILE, LONG, "line 9.", "nine", large=True), *read(FILE, after))
    assert versions(home) == [(LONG.encode(), False), (after.encode(), False)]


def test_a_backup_with_other_line_endings_takes_back_the_certainty(home):
    home.session(
        1, *write(FILE, "a\n"), *edit(FILE, "a\n", "a", "b"), backup(home, FILE, b"b\r\n", 2)
    )
    assert versions(home) == [(b"a\n", True), (b"b\r\n", True)]


def test_line_endings_may_have_changed_since_a_write(home):
    home.session(1, *write(FILE, "a\r\n"), *edit(FILE, "a\n", "a", "b"))
    assert versions(home) == [(b"a\r\n", True), (b"b\r\n", False)]


def test_an_edit_of_mixed_line_endings_is_not_exact(home):
    home.session(1, *write(FILE, "a\r\nb\n"), *edit(FILE, "a\nb\n", "b", "c"))
    assert [exact for _, exact in versions(home)] == [True, False]


@pytest.mark.parametrize(("client", "exact"), [("2.1.49", False), ("2.1.150", True)])
def test_older_clients_may_have_converted_what_they_wrote(home, client, exact):
    home.session(1, *write(FILE, "a\n", version=client))
    assert versions(home) == [(b"a\n", exact)]


def test_a_first_backup_that_was_taken_too_late_is_not_the_original(home):
    late = edit(FILE, "a\n", "a", "b", backup=lambda: backup(home, FILE, b"b\n"))
    home.session(1, *late)
    assert versions(home) == [(b"a\n", False), (b"b\n", True)]


@pytest.mark.parametrize("large", [False, True])
def test_an_edit_of_a_file_that_was_just_backed_up_is_exact(home, large):
    first = partial(backup, home, FILE, b"a\r\n")
    home.session(1, *edit(FILE, "a\n", "a", "b", backup=first, large=large))
    assert versions(home) == [(b"a\r\n", True), (b"b\r\n", True)]


@pytest.mark.parametrize("size", [0, 50, LONG.index("\tline 9.")])
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("tool", ["Edit", "Write"])
def test_a_first_backup_that_its_change_contradicts_is_not_exact(home, tool, large, size):
    options = {"backup": partial(backup, home, FILE, LONG[:size].encode()), "large": large}
    if tool == "Edit":
        home.session(1, *edit(FILE, LONG, "\tline 20.", "\tx", **options))
    else:
        home.session(1, *write(FILE, "\tx\n", over=LONG, **options))
    assert versions(home)[0] == (LONG[:size].encode(), False)


def test_a_later_backup_that_is_cut_short_is_exact_only_if_it_is_confirmed(home):
    records = [*write(FILE, LONG), backup(home, FILE, LONG[:50].encode(), 2)]
    home.session(1, *records)
    assert versions(home)[-1] == (LONG[:50].encode(), False)
    assert run("files", "diff", sid(1)).out.endswith("line 29.\n")
    home.session(1, *records, *read(FILE, LONG[:50]))
    assert versions(home)[-1] == (LONG[:50].encode(), True)


def test_a_read_that_was_cut_is_no_version(home):
    file = {"content": "[1,", "startLine": 1, "totalLines": 1}
    attached = {"type": "file", "filename": FILE, "content": {"type": "text", "file": file}}
    home.session(
        1,
        *write(FILE, "[1,2]"),
        *read(FILE, "[1,", truncatedByTokenCap=True),
        *step("Read", {"file_path": FILE}, None, "1\t[1,\n\n<system-reminder>It was truncated."),
        record("attachment", attachment={**attached, "truncated": True}),
    )
    assert versions(home) == [(b"[1,2]", True)]


def test_an_old_backup_with_replaced_bytes_is_not_exact(home):
    home.session(1, user("hi"), backup(home, FILE, "caf\ufffd".encode()))
    assert versions(home) == [("caf\ufffd".encode(), False)]


def test_a_backups_name_that_was_used_again_holds_only_the_later_state(home):
    home.write(f"file-history/{sid(1)}/abc@v2", "later")
    home.session(1, snapshot(FILE, "abc@v2", 2), *write(FILE, "x"), snapshot(FILE, "abc@v2", 2))
    assert versions(home) == [(b"x", True), (b"later", True)]


def test_a_relative_backup_belongs_to_the_directory_that_it_records(home):
    home.write(f"file-history/{sid(1)}/abc@v1", "there")
    home.session(1, user("hi"), snapshot("a.txt", "abc@v1", realParentDir="/w/other"))
    assert pluck("path", get("files", "log", "a.txt")) == ["/w/other/a.txt"]


def test_a_subagent_without_structured_results_is_replayed_from_its_calls(home):
    home.session(1, user("go"))
    home.agent(
        1,
        "a1",
        *step("Read", {"file_path": FILE}, None, "1\ta\n2\tb\n3\t"),
        *step("Edit", {"file_path": FILE, "old_string": "b", "new_string": ""}, None),
        *step("Write", {"file_path": FILE, "content": "z\n"}, None),
    )
    assert versions(home) == [(b"a\nb\n", False), (b"a\n", False), (b"z\n", True)]


def test_the_edits_of_a_multiedit_are_made_in_turn(home):
    edits = [{"old_string": "a", "new_string": "b"}, {"old_string": "b", "new_string": "\tc"}]
    outcome = {"originalFileContents": "a\n", "structuredPatch": hunks("a\n", "\tc\n")}
    home.session(1, *step("MultiEdit", {"file_path": FILE, "edits": edits}, outcome))
    assert versions(home)[-1][0] == b"\tc\n"


def test_failed_unanswered_and_partial_calls_give_no_version(home):
    home.session(
        1,
        call("Write", {"file_path": FILE, "content": "refused"}, "toolu_a"),
        result("no", "toolu_a", is_error=True),
        *read(FILE, "part", totalLines=9),
        *read(FILE, "caf\ufffd", notText="not_utf8"),
        call("Write", {"file_path": FILE, "content": "unanswered"}, "toolu_b"),
    )
    assert get("files", sid(1)) == []
    run("files", "log", FILE, status=1)


def test_a_result_before_its_call_and_a_repeated_call_count_once(home):
    asked, answered = write(FILE, "a\n")
    home.session(1, answered, asked, asked)
    assert pluck("edits", get("files", sid(1))) == [1]


def test_content_from_a_damaged_line_is_not_exact(home):
    path = home.session(1, *write(FILE, "caf?\n"))
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9"))
    assert [exact for _, exact in versions(home)] == [False]


@needs_posix("the paths that it expects")
def test_a_path_is_absolute_relative_or_a_unique_ending(home, scratch):
    paths = [scratch / "src/né.py", "/w/lib/né.py", r"C:\Shop\Win.py", "/w/日本"]
    home.session(1, *(each for path in paths for each in write(path, str(path))))
    for name, path in (("src/né.py", 0), ("lib/né.py", 1), (r"Shop\Win.py", 2), ("日本", 3)):
        assert run("files", "show", name).out == str(paths[path])
    assert "/w/lib/né.py" in run("files", "log", "né.py", status=2).err
    run("files", "log", "ib/né.py", status=1)
    run("files", "log", "", status=2)
    run("files", "show", "日本", "--version", 2, status=2)
    run("files", "show", "日本", "--version", 1, "--at", "1h", status=2)
    assert run("__complete", "files", "log", "sr").out.split() == ["src/né.py"]
    assert run("__complete", "files", "show", "li").out.split() == ["lib/né.py"]


def test_the_session_before_which_a_file_is_shown_settles_an_ending(home):
    home.session(1, *edit("/w/one/cart.py", "a\n", "a", "b"))
    home.session(2, *edit("/w/two/cart.py", "c\n", "c", "d"))
    run("files", "show", "cart.py", status=2)
    assert run("files", "show", "cart.py", "--before", sid(2)).out == "c\n"


def test_a_terminal_gets_control_codes_as_text_and_a_pipe_the_bytes(home):
    text = "\x1b[31mred\x1b]0;title\x07\n"
    home.session(1, *write(FILE, text))
    assert run("files", "show", FILE).out == text
    for words in (("show", FILE), ("diff", sid(1))):
        shown = run("files", *words, "--no-color", "--no-pager", terminal=True).out
        assert r"\x1b[31mred\x1b]0;title\x07" in shown
        assert "\x1b" not in shown
    assert "\x1b[32m+" in run("files", "diff", sid(1), "--color=always").out


def test_a_file_is_restored_with_its_mode_and_replaced_only_by_force(home, scratch):
    home.session(1, user("hi"), backup(home, FILE, b"\xff\r\n"), *write(FILE, "new", over="x"))
    next(home.path.glob("file-history/*/*")).chmod(0o700)
    target = scratch / "out"
    assert run("files", "show", FILE, "--version", 1, "-o", target).out == ""
    assert os.name == "nt" or stat.S_IMODE(target.stat().st_mode) == 0o700
    assert "--force" in run("files", "show", FILE, "-o", target, status=2).err
    assert target.read_bytes() == b"\xff\r\n"
    run("files", "show", FILE, "-o", target, "--force")
    assert target.read_bytes() == b"new"
    for refused in (home.path / "x", scratch / ".claude.json", scratch, scratch / "no/dir"):
        run("files", "show", FILE, "-o", refused, "--force", status=2)


@pytest.mark.parametrize(
    "name", ["../../../private@v1", "{scratch}/private@v1", "link@v1", "a\0@v1"]
)
def test_a_backups_name_never_leads_out_of_its_folder(home, scratch, name):
    home.write("../private@v1", "private")
    home.write(f"file-history/{sid(1)}/x", "").with_name("link@v1").symlink_to(
        scratch / "private@v1"
    )
    home.session(1, user("hi"), snapshot(FILE, name.format(scratch=scratch)))
    assert run("files", "show", FILE, status=1).out == ""


def test_a_sessions_backup_folder_is_not_followed_out_of_the_root(home, scratch):
    home.write("../elsewhere/abc@v1", "private")
    home.write("file-history/x", "").with_name(sid(1)).symlink_to(scratch / "elsewhere")
    home.session(1, user("hi"), snapshot(FILE, "abc@v1"))
    run("files", "show", FILE, status=1)


@pytest.mark.parametrize("path", ["/w/shop/.credentials.json", r"C:\u\.claude.json.backup"])
def test_a_credential_files_backup_is_neither_opened_nor_archived(home, scratch, monkeypatch, path):
    changed = edit(
        path, "secret\n", "secret", "token", backup=lambda: backup(home, path, b"secret")
    )
    home.session(1, *changed)
    opened, real_open = [], os.open

    def spying_open(name, *rest, **options):
        opened.append(str(name))
        return real_open(name, *rest, **options)

    monkeypatch.setattr(os, "open", spying_open)
    for words in (("show", path), ("diff", sid(1), path)):
        done = run("files", *words, status=1)
        assert (done.out, "credential" in done.err) == ("", True)
    run("archive", "kept")
    assert opened
    assert not any("@v1" in name for name in opened)
    assert not (scratch / "kept/file-history").exists()


def test_an_archive_takes_a_backup_whose_name_was_used_again(home, scratch):
    home.session(1, user("hi"))
    for text in ("first and long", "first"):
        home.write(f"file-history/{sid(1)}/abc@v2", text)
        run("archive", "kept")
    kept = sorted(path.read_text() for path in scratch.glob("kept/**/abc@v2"))
    assert kept == ["first", "first and long"]


def test_diff_takes_a_path_without_a_session_and_a_transcript_from_a_pipe(home, scratch):
    records = [user("go", cwd=str(scratch)), *write(scratch / "a.py", "a\n"), *write("/w/b", "b\n")]
    home.session(1, *records)
    (scratch / "a.py").touch()
    expected = "--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+a\n"
    assert run("files", "diff", "a.py").out == expected
    assert run("files", "diff", "-", input=lines(*records)).out == expected
    assert "did not edit" in run("files", "diff", sid(1), "other.py", status=1).err


def test_diff_takes_a_path_that_does_not_exist_here(home, scratch):
    start = user("go", cwd=str(scratch))
    home.session(1, start, *write(FILE, "one\n"), *write("/w/shop/b.txt", "two\n"))
    assert pluck("path", get("files", "diff", "a.txt")) == [FILE]
    assert "`claudefs files log`" in run("files", "diff", "c.txt", status=1).err


def test_log_gives_the_whole_reason_why_versions_are_not_exact(home):
    home.session(1, user("go"), *read(FILE, "one\n"), *read(FILE, "two\n"), *read(FILE, "three\n"))
    (doubt,) = set(pluck("doubt", get("files", "log", FILE)))
    shown = " ".join(screen("files", "log", FILE).split())
    assert shown.endswith(f"In versions 1–3 the file may not be exact: {doubt}.")


def test_an_edit_that_adds_a_line_after_its_old_text_removes_none(home):
    inputs = {"file_path": FILE, "old_string": "one", "new_string": "one\ntwo"}
    home.session(1, user("go"), *step("Edit", inputs, None))
    assert [(each["lines_added"], each["lines_removed"]) for each in get("files")] == [(1, 0)]


def test_a_plan_is_left_out_although_only_later_records_name_it(home):
    plan = write("/home/dev/.claude/plans/soft-owl.md", "# Plan\n")
    home.session(1, user("go"), *plan, *write(FILE, "one\n", slug="soft-owl"))
    assert pluck("path", get("files")) == [FILE]


def test_a_terminal_gets_the_folder_of_all_files_once(home):
    home.session(
        1, user("go"), *write("/w/shop/src/a.py", "1\n"), *write("/w/shop/srd/b.py", "2\n")
    )
    folder, _, *rows = screen("files", sid(1)).splitlines()
    assert (folder, [row.split()[-1] for row in rows]) == ("In /w/shop/", ["srd/b.py", "src/a.py"])


def test_a_path_given_for_a_session_leads_to_log(home):
    home.session(1, user("go"), *write(FILE, "one\n"))
    assert "files log PATH" in run("files", "a.txt", status=2).err


def test_a_title_that_mentions_a_file_does_not_make_its_name_a_session(home, scratch):
    home.session(1, user("reword a.txt please"), *write("/w/shop/b.txt", "two\n"))
    home.session(2, user("v1.2", cwd=str(scratch)), *write(FILE, "one\n"), folder="here")
    assert pluck("path", get("files", "diff", "a.txt")) == [FILE]
    assert pluck("path", get("files", "diff", "v1.2")) == [FILE]


@pytest.mark.parametrize("name", ["src", "src/", "shop/src"])
def test_diff_takes_the_ending_of_a_directory_that_does_not_exist_here(home, name):
    home.session(1, user("go"), *write("/w/shop/src/deep/a.py", "1\n"), *write(FILE, "2\n"))
    assert pluck("path", get("files", "diff", sid(1), name)) == ["/w/shop/src/deep/a.py"]


@pytest.mark.parametrize("words", [["-"], ["diff", "-"]])
def test_damage_in_a_stream_is_reported_under_its_name(home, words):
    stream = lines(user("go")) + b'{"name":"Edit","file_path" cut\n' + lines(*write(FILE, "a\n"))
    assert "warning: -:2: " in run("files", *words, input=stream).err


@needs_posix("deleting the current directory")
def test_a_file_is_recovered_from_within_its_deleted_directory(home, scratch, monkeypatch):
    home.session(1, *write(FILE, "a\n"))
    (scratch / "gone").mkdir()
    monkeypatch.chdir(scratch / "gone")
    (scratch / "gone").rmdir()
    assert [show_file(home, name).data for name in (FILE, "a.txt")] == [b"a\n", b"a\n"]


def at_a_prompt(earlier, **fields):
    """A later snapshot that lists the same backups, and its prompt."""
    prompt = user("go on", **fields)
    listed = {**earlier["snapshot"], "timestamp": prompt["timestamp"]}
    return [{**earlier, "snapshot": listed}, prompt]


def test_a_file_that_was_put_back_is_no_part_of_the_diff(home):
    first = backup(home, FILE, b"a\n")
    home.session(1, first, *write(FILE, "b\n", over="a\n"), *at_a_prompt(first))
    done = run("files", "diff", sid(1))
    assert (done.out, "put back" in done.err) == ("", True)
    assert versions(home) == [(b"a\n", True), (b"b\n", True), (b"a\n", False)]


def test_a_diff_ends_at_the_backup_to_which_a_file_was_put_back(home):
    records = [backup(home, FILE, b"a\n"), *write(FILE, "b\n", over="a\n")]
    second = backup(home, FILE, b"b\n", 2)
    home.session(1, *records, second, *write(FILE, "c\n", over="b\n"), *at_a_prompt(second))
    assert run("files", "diff", sid(1)).out.endswith("-a\n+b\n")


@pytest.mark.parametrize("case", ["before the change", "an update", "in another directory"])
def test_a_backup_that_is_only_repeated_puts_nothing_back(home, case):
    start, first = user("go"), backup(home, "a.txt", b"a\n")
    early = at_a_prompt(first)
    change = write(FILE, "b\n", over="a\n")
    again = {
        "before the change": early,
        "an update": [{**at_a_prompt(first)[0], "isSnapshotUpdate": True}],
        "in another directory": at_a_prompt(first, cwd="/w/shop/sub"),
    }
    home.session(1, start, first, *change, *again[case])
    assert run("files", "diff", sid(1)).out.endswith("-a\n+b\n")


@pytest.mark.parametrize("real", ["/w/shop", "/behind/a/link"])
def test_after_cd_a_relative_backup_is_about_the_new_directory(home, real):
    records = [user("go"), snapshot("a.txt", None, realParentDir=real), *write(FILE, "a\n")]
    moved = snapshot("a.txt", None, 2, realParentDir=f"{real}/sub")
    home.session(1, *records, moved, user("here", cwd="/w/shop/sub"))
    assert pluck("action", get("files", sid(1))) == ["created"]
    home.session(1, *records, snapshot("a.txt", None, 2, realParentDir=real))
    assert pluck("action", get("files", sid(1))) == ["deleted"]


def test_a_fork_without_edits_of_its_own_names_its_original(home):
    copied = [user("go"), *write(FILE, "a\n")]
    home.session(1, *copied)
    home.session(2, *({**each, "forkedFrom": {"sessionId": sid(1)}} for each in copied), user("on"))
    for words in (["files"], ["files", "diff"]):
        assert f"its original, {sid(1)[:8]}" in run(*words, sid(2)).err
        assert "original" not in run(*words, sid(1)).err


def test_paths_that_end_alike_keep_their_whole_file_names(home):
    name = "a_rather_long_file_name.go"
    paths = [f"/{top}/one/two/three/four/five/six/seven/eight/{name}" for top in ("left", "right")]
    home.session(1, *write(paths[0], "a\n"), *write(paths[1], "a\n"))
    assert screen("files", "--all").count(name) == 2
