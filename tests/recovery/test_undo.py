"""Undoing a session's diff takes back its edits, and keeps what others did to the same files."""

import os
import random
import subprocess
import tracemalloc
from dataclasses import dataclass
from functools import partial
from itertools import count

import pytest
from support.build import record, sid, user
from support.build_edits import backup, edit, read, snapshot, step, write
from support.drive import get, need, pluck, run, screen, share_of
from support.posix_only import needs_posix

from claudefs import diff_files, show_file

pytestmark = needs_posix("the paths of the project")

TEXT = "".join(f"line {number}.\n" for number in range(40))
TABBED = TEXT.replace("line", "\tline")
TOOLS = {"git": ["apply"], "patch": ["-p1", "--force", "--silent", "--no-backup-if-mismatch"]}


@pytest.fixture
def shop(scratch):
    path = scratch.resolve() / "shop"
    path.mkdir()
    return path


def held(home, shop, *records):
    home.session(1, user("go", cwd=str(shop)), *records)


def applies(patch, directory, *options, tool="git"):
    command = [need(tool), *TOOLS[tool], *options]
    return subprocess.run(command, input=patch, cwd=directory, capture_output=True).returncode == 0


def undone(shop, tool="git"):
    return applies(run("files", "diff", sid(1)).stdout, shop, "-R", tool=tool)


@dataclass
class Line:
    text: str
    is_present: bool = True
    is_present_without_session: bool = True


class Simulation:
    """A session, a person and a formatter, who take turns at one file."""

    def __init__(self, home, path, seed, *, is_alone):
        self.home, self.path, self.random = home, path, random.Random(seed)
        self.numbers, self.records = count(), []
        self.indent = self.random.choice(["\t", "  ", "    "])
        self.is_large = self.random.random() < 0.6
        self.has_backups = self.random.random() < 0.4
        self.newline = self.random.choice(["\n", "\r\n"]) if self.has_backups else "\n"
        self.lines = [self.line("old") for _ in range(self.random.randint(5, 60))]
        self.version = 0
        steps = [self.edit, self.edit, self.prompt, self.read]
        steps += [] if is_alone else [self.person, self.formatter]
        for each in [self.edit, *self.random.choices(steps, k=self.random.randint(0, 8))]:
            each()

    def line(self, author, **presence):
        indent = self.indent * self.random.randint(0, 2)
        return Line(f"{indent}{author} statement {next(self.numbers)};\n", **presence)

    def text(self, presence="is_present"):
        return "".join(line.text for line in self.lines if getattr(line, presence))

    def data(self, presence="is_present"):
        return self.text(presence).replace("\n", self.newline).encode()

    def some_lines(self):
        present = [line for line in self.lines if line.is_present]
        start = self.random.randrange(len(present))
        return present[start : start + self.random.randint(1, 3)]

    def insert(self, after, *lines):
        place = self.lines.index(after) + 1
        self.lines[place:place] = lines

    def edit(self):
        text, old = self.text(), self.some_lines()
        first = partial(backup, self.home, self.path, self.data())
        size = self.random.randint(1, 4)
        new = [self.line("session", is_present_without_session=False) for _ in range(size)]
        if self.random.random() < 0.5:
            for line in old:
                line.is_present = False
        self.insert(old[-1], *new)
        strings = [
            "".join(e.text for e in each if e.is_present or each is old)
            for each in (old, old + new)
        ]
        options = {"backup": first} if self.has_backups and not self.version else {}
        self.records += edit(self.path, text, *strings, large=self.is_large, **options)
        self.version += 1

    def prompt(self):
        if self.has_backups:
            self.version += 1
            self.records.append(backup(self.home, self.path, self.data(), self.version))

    def read(self):
        self.records += read(
            self.path, self.text(), totalLines=self.random.choice([0, self.text().count("\n") + 1])
        )

    def person(self):
        self.insert(self.some_lines()[0], self.line("person"))

    def formatter(self):
        for line in self.some_lines():
            line.text = line.text.replace(";", " ;")
            line.is_present_without_session = True  # its work on a session's line must stay too


@pytest.mark.parametrize("seed", range(share_of(300)))
def test_git_and_patch_undo_a_session_that_was_alone(home, shop, seed):
    played = Simulation(home, shop / "a.txt", seed, is_alone=True)
    held(home, shop, *played.records)
    done = run("files", "diff", sid(1), status=None)
    if done.returncode:
        assert (done.out, "spaces for tabs" in done.err) == ("", True)
        return
    for tool in TOOLS:
        played.path.write_bytes(played.data())
        options = ["--binary"] if tool == "patch" else []
        assert applies(done.stdout, shop, "-R", *options, tool=tool)
        assert played.path.read_bytes() == played.data("is_present_without_session")
        assert applies(done.stdout, shop, *options, tool=tool)
        assert played.path.read_bytes() == played.data()


@pytest.mark.parametrize("seed", range(share_of(600)))
def test_an_undo_keeps_the_work_of_others_or_changes_nothing(home, shop, seed):
    played = Simulation(home, shop / "a.txt", seed, is_alone=False)
    held(home, shop, *played.records)
    played.path.write_bytes(played.data())
    if applies(run("files", "diff", sid(1), status=None).stdout, shop, "-R"):
        # Where a person wrote next to an edit, either order of the two is right.
        expected = played.data("is_present_without_session")
        assert sorted(played.path.read_bytes().split(b"\n")) == sorted(expected.split(b"\n"))
    else:
        assert played.path.read_bytes() == played.data()


@pytest.mark.parametrize("tool", TOOLS)
def test_what_a_person_wrote_beside_the_edits_stays(home, shop, tool):
    file = shop / "a.txt"
    second = TEXT.replace("line 5.\nline 6.", "five\nmine")
    last = second.replace("line 20.\nline 21.", "twenty\nmine too")
    held(
        home,
        shop,
        *edit(file, TEXT, "line 5.", "five"),
        *edit(file, second, "line 20.", "twenty"),
        backup(home, file, last.encode(), 2),
    )
    file.write_text(last)
    assert undone(shop, tool)
    assert file.read_text() == TEXT.replace("line 6.", "mine").replace("line 21.", "mine too")


def test_a_new_file_that_a_person_added_to_stops_the_undo(home, shop):
    file = shop / "a.txt"
    held(home, shop, *write(file, "stub\n"), backup(home, file, b"stub\nmine\n", 2))
    file.write_text("stub\nmine\n")
    assert "git will refuse" in run("files", "diff", sid(1)).err
    assert (undone(shop), file.read_text()) == (False, "stub\nmine\n")


def test_a_new_file_is_deleted_although_an_edit_of_it_is_known_only_by_its_hunk(home, shop):
    file, text = shop / "a.txt", "\ta\n  “b”\n"
    written = write(file, text)
    asked, answered = edit(file, text, "“b”", "“c”")
    answered["toolUseResult"] |= {"oldString": '"b"', "newString": '"c"'}
    held(home, shop, *written, asked, answered)
    file.write_text("\ta\n  “c”\n")
    assert (undone(shop), file.exists()) == (True, False)


def test_line_endings_that_were_converted_afterwards_stay(home, shop):
    file = shop / "a.txt"
    changed = edit(file, "a\nb\n", "b", "c", backup=partial(backup, home, file, b"a\nb\n"))
    held(home, shop, *changed, backup(home, file, b"a\r\nc\r\n", 2))
    file.write_bytes(b"a\r\nc\r\n")
    assert (undone(shop), file.read_bytes()) == (True, b"a\r\nb\r\n")


def test_an_edit_that_others_have_moved_is_undone_in_a_section_of_its_own(home, shop):
    file = shop / "a.txt"
    moved = "mine\n" * 20 + TEXT.replace("line 9.", "the ninth line")
    held(
        home,
        shop,
        *edit(file, TEXT, "line 9.", "the ninth line", large=True),
        *edit(file, moved, "the ninth line", "nine", large=True),
    )
    file.write_text(moved.replace("the ninth line", "nine"))
    assert (undone(shop), file.read_text()) == (True, "mine\n" * 20 + TEXT)


@pytest.mark.parametrize("source", ["its strings", "a partial read", "an earlier edit"])
def test_the_tabs_of_recorded_hunks_are_restored(home, shop, source):
    file, old = shop / "a.txt", TABBED.replace("line 30.", "thirty")
    records = {
        "its strings": edit(file, TABBED, "\tline 30.", "\tthirty", large=True),
        "a partial read": [
            *read(file, "\tline 30.", startLine=31, totalLines=41),
            *edit(file, TABBED, "line 30.", "thirty", large=True),
        ],
        "an earlier edit": [
            *edit(file, TABBED, "\tline 30.", "\t30.", large=True),
            *edit(file, TABBED.replace("line 30.", "30."), "30.", "thirty", large=True),
        ],
    }
    held(home, shop, *records[source])
    file.write_text(old)
    assert pluck("exact", get("files", "diff", sid(1))) == [False]
    assert (undone(shop), file.read_text()) == (True, TABBED)


@pytest.mark.parametrize("change", ["tabs in an edit", "tabs in a write", "no hunks"])
def test_a_diff_that_may_be_wrong_is_shown_but_kept_out_of_a_patch(home, shop, change):
    file = shop / "a.txt"
    inputs = {"file_path": str(file), "old_string": "line 9.", "new_string": "nine"}
    records = {
        "tabs in an edit": edit(file, TABBED, "line 9.", "nine", large=True),
        "tabs in a write": write(file, "  nine\n", over=TABBED, large=True),
        "no hunks": step("Edit", inputs, None),
    }
    held(home, shop, *records[change], *write(shop / "b.txt", "b\n"))
    done = run("files", "diff", sid(1), status=1)
    assert ("a.txt" in done.out, "b.txt" in done.out) == (False, True)
    assert "a.txt is left out" in done.err
    assert "nine" in screen("files", "diff", sid(1))
    assert [bool(each) for each in pluck("obstacle", get("files", "diff", sid(1)))] == [True, False]


def test_a_file_that_was_overwritten_without_a_trace_is_named(home, shop):
    held(home, shop, *step("Write", {"file_path": str(shop / "a.txt"), "content": "a\n"}, None))
    assert "a.txt cannot be recovered" in run("files", "diff", sid(1), status=1).err


def test_a_file_that_was_deleted_afterwards_is_named_and_not_brought_back(home, shop):
    old, new = shop / "old.txt", shop / "new.txt"
    records = [*edit(old, "a\n", "a", "b"), *write(new, "a\n")]
    held(home, shop, *records, snapshot(old, None, 2), snapshot(new, None, 2))
    done = run("files", "diff", sid(1), status=1)
    assert (done.out, "old.txt" in done.err, "new.txt" in done.err) == ("", True, True)
    assert pluck("action", get("files", "diff", sid(1))) == ["deleted"]
    assert "deleted after the edits" in run("files", "diff", sid(1), terminal=True).err


def test_a_file_that_came_back_is_in_the_diff_although_its_backup_is_gone(home, shop):
    file = shop / "a.txt"
    held(home, shop, *write(file, "a\n"), snapshot(file, None, 2), snapshot(file, "gone@v3", 3))
    assert run("files", "diff", sid(1)).out.endswith("+a\n")


CHANGES = {
    "new.txt": (None, b"a\n"),
    "an empty new one": (None, b""),
    "sub dir/__init__.py": (None, b""),
    "emptied": (b"a\n", b""),
    "filled": (b"", b"a\n"),
    "no newline": (b"a\nb", b"a\nc"),
    "newline gained": (b"a", b"a\n"),
    "sub dir/crlf file.txt": (b"a\r\nb\r\n", b"a\r\nc\r\n"),
    "endings": (b"a\r\n", b"a\n"),
    "ends in a space ": (b"a\n", b"b\n"),
    "two\nlines\\": (None, b"a\n"),
    'odd "né"\tname': (b"-- a\n\x0cb\r\xe2\x80\xa8\n", b"++ a\n\x0cb\r\xe2\x80\xa8\n"),
    "latin": (b"caf\xe9\n", b"tea\n"),
    "../outside.txt": (b"a\n", b"b\n"),
}


@pytest.mark.parametrize("place", ["no repository", "top", "subdirectory", "patch"])
def test_odd_names_and_contents_are_applied_and_taken_back(home, shop, place):
    (shop / "sub dir").mkdir()
    if place in ("top", "subdirectory"):
        top = shop if place == "top" else shop.parent
        subprocess.run([need("git"), "init", "-q", top], check=True)
    records = []
    for name, (old, new) in CHANGES.items():
        path = os.path.normpath(shop / name)
        outcome = {"type": "create" if old is None else "update"}
        inputs = {"file_path": path, "content": new.decode()}
        records += step("Write", inputs, outcome, backup=partial(backup, home, path, old))
        if old is not None:
            (shop / name).write_bytes(old)
    held(home, shop, *records)

    def after(patch, *options):
        tool = "patch" if place == "patch" else "git"
        assert applies(patch, shop, *options, *["--binary"] * (tool == "patch"), tool=tool)
        return [(shop / name).read_bytes() if (shop / name).exists() else None for name in CHANGES]

    olds, news = map(list, zip(*CHANGES.values(), strict=True))
    done = run("files", "diff", sid(1))
    assert "outside.txt lies outside" in done.err
    assert after(done.stdout) == [*news[:-1], olds[-1]]
    assert after(done.stdout, "-R") == olds
    if place != "patch":
        assert after(run("files", "diff", sid(1), "/").stdout, "--unsafe-paths") == news


def test_links_and_files_in_git_do_not_spoil_the_undo(home, shop):
    (shop / "real").mkdir()
    (shop / "real/a.txt").write_text("c\n")
    (shop / "linked").symlink_to("real")
    (shop / "link.txt").symlink_to("real/a.txt")
    (shop / "away").symlink_to(shop.parent)
    held(
        home,
        shop,
        *edit(shop / "linked/a.txt", "a\n", "a", "b"),
        *edit(shop / "link.txt", "b\n", "b", "c"),
        *write(shop / "away/far.txt", "a\n"),
        *write(shop / ".git/hooks/pre-commit", "a\n"),
        *write(shop / "vendor/.GIT/config", "a\n"),
    )
    said = run("files", "diff", sid(1)).err
    assert all(f"{name} lies" in said for name in ("far.txt", "pre-commit", "config"))
    assert (undone(shop), (shop / "link.txt").read_text()) == (True, "a\n")


def test_diff_takes_no_session_of_another_project(home):
    home.session(1, user("go"), *write("/w/shop/a.txt", "a\n"))
    assert "no session was held in this directory" in run("files", "diff", status=2).err


def relocated(directory):
    return {"type": "relocated", "relocatedCwd": str(directory)}


@pytest.mark.parametrize("places", [["store"], ["store", "shop"], ["shop/deeper"], ["b", "c"]])
def test_a_file_has_one_history_across_moves(home, shop, places):
    new = shop.parent / places[-1]
    new.mkdir(exist_ok=True)
    (new / "a.txt").write_text("c\n")
    first = partial(backup, home, shop / "a.txt", b"a\n")
    held(
        home,
        shop,
        *edit(shop / "a.txt", "a\n", "a", "b", backup=first),
        *(relocated(shop.parent / place) for place in places),
        *edit(new / "a.txt", "b\n", "b", "c", cwd=str(new)),
    )
    assert pluck("path", get("files", sid(1))) == [str(new / "a.txt")]
    for name in ("a.txt", new / "a.txt", shop / "a.txt"):
        assert show_file(home, name, before=sid(1)).data == b"a\n"
        assert len(diff_files(home, sid(1), name)) == 1
    assert (undone(new), (new / "a.txt").read_text()) == (True, "a\n")


def test_a_file_made_after_a_move_is_not_also_in_the_old_place(home):
    records = [user("go"), relocated("/w/store"), user("on", cwd="/w/store")]
    home.session(1, *records, snapshot("a.txt", None), *write("/w/store/a.txt", "a\n"))
    assert run("files", "show", "a.txt").out == "a\n"


def test_cd_moves_no_file(home):
    command = record("system", content="<command-name>/cd</command-name>", cwd="/w/other")
    records = [*write("/w/shop/a.txt", "a\n"), relocated("/w/other"), command]
    home.session(1, *records, *write("/w/other/a.txt", "b\n"), relocated("/w/other"))
    assert pluck("path", get("files", sid(1))) == ["/w/other/a.txt", "/w/shop/a.txt"]


def test_the_versions_of_a_large_file_share_their_memory(home):
    lines = [f"{number} {'x' * 200}" for number in range(1000)]
    data = "\n".join([*lines, ""]).encode()
    records = [user("go"), backup(home, "/w/shop/a.txt", data)]
    for line in lines[500:700]:
        inputs = {"file_path": "/w/shop/a.txt", "old_string": line, "new_string": "short"}
        records += step("Edit", inputs, None)
    home.session(1, *records)
    tracemalloc.start()
    try:
        (found,) = diff_files(home, sid(1))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found.diff.count("+short") == 200
    assert peak < 50 * len(data)


@pytest.mark.parametrize("later", ["kept", "changed", "moved up"])
def test_lines_that_look_like_the_edited_ones_are_not_undone(home, shop, later):
    block = "a\nb\nc\n{}\nd\ne\nf\n".format
    before = TEXT + block("old") + "between\n" + block("new") + "end\n"
    after = before.replace("old", "new")
    held(home, shop, *edit(str(shop / "a"), before, "old", "new"))
    if later == "changed":
        before = after = before.replace("old", "mine")
    if later == "moved up":  # the twin now lies where the edit was made
        before, after = (text.split("\n", 8)[8] for text in (before, after))
    (shop / "a").write_text(after)
    assert (undone(shop), (shop / "a").read_text()) == (later != "changed", before)


@pytest.mark.parametrize("name", ["git~1/x", ".git./x", "a/.GIT /x", "a\\.git"])
def test_a_name_that_git_takes_for_its_own_folder_spoils_nothing(home, shop, name):
    held(home, shop, *write(str(shop / name), "x\n"), *write(str(shop / "a"), "a\n"))
    (shop / "a").write_text("a\n")
    assert "in .git" in run("files", "diff", sid(1)).err
    assert undone(shop)
    assert not (shop / "a").exists()
