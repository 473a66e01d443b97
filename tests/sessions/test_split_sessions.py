"""A session is all the files that bear its id, and none of them hides what another holds."""

import pytest
from support.build import Home, assistant, lines, sid, user
from support.drive import get, pluck, run

import claudefs
from claudefs.sessions import files

SAID = ["dig", "dug", "sow", "sown"]


@pytest.fixture
def turns():
    older = [user("dig", gitBranch="main"), assistant("dug " + " " * 2000, gitBranch="main")]
    newer = [user("sow", gitBranch="beds"), assistant("sown", gitBranch="beds")]
    return older, newer


def texts(*words, **options):
    return [text.strip() for text in pluck("text", get(*words, **options))]


def in_a_worktree(home, older, newer):
    home.session(1, *older)
    home.session(1, *newer, folder="-w-shop--claude-worktrees-beds")
    return []


def with_a_stub(home, older, newer):
    home.session(1, *older, *newer)
    home.session(1, {"type": "permission-mode", "permissionMode": "plan"}, folder="-a")
    return []


def in_a_conflict_copy(home, older, newer):
    path = home.session(1, *older)
    path.with_name(f"{sid(1)}.sync-conflict-20260301-120000-ABCDEFG.jsonl").write_bytes(
        path.read_bytes() + lines(*newer)
    )
    return []


def in_another_root(home, older, newer):
    home.session(1, *older)
    other = Home(home.path.parent / "other")
    other.session(1, older[0], *newer)
    return ["--also", other.path]


@pytest.mark.parametrize("split", [in_a_worktree, with_a_stub, in_a_conflict_copy, in_another_root])
def test_every_command_has_each_turn_once(home, turns, split):
    also = split(home, *turns)
    (session,) = get("sessions", *also)
    assert (session["title"], session["branch"], session["messages"]) == ("dig", "beds", 4)
    for words in (("cat", sid(1)), ("cat", "--all"), ("tail", sid(1)), ("grep", ".")):
        assert texts(*words, *also) == SAID
    assert texts("tail", "-n3", sid(1), *also) == SAID[1:]
    assert all(text in run("export", sid(1), *also).out for text in SAID)
    assert pluck("responses", get("usage", "--by", "session", *also)) == [2]
    for word in ("dug", "sown"):
        assert pluck("id", get("search", word, *also)) == [sid(1)]


def test_a_path_means_only_that_file(home, turns):
    older, newer = turns
    home.session(1, *newer, folder="-w-tree")
    assert texts("cat", home.session(1, *older)) == SAID[:2]


def test_a_title_in_the_lesser_file_is_the_sessions(home, turns):
    home.session(1, *turns[0], *turns[1])
    home.session(1, {"type": "custom-title", "customTitle": "beds"}, folder="-w-tree")
    assert pluck("title", get("sessions")) == ["beds"]
    assert texts("cat", "beds") == SAID


def test_an_archive_as_the_root_has_the_turns_of_a_file_that_was_rewritten_shorter(home, turns):
    older, newer = turns
    for records in (older, [older[0], *newer]):
        home.session(1, *records)
        run("archive", "kept")
    assert texts("cat", sid(1), root="kept") == SAID
    assert pluck("id", get("search", "sown", root="kept")) == [sid(1)]


def test_an_archives_folders_are_listed_once_however_many_runs_it_has(home, scratch, monkeypatch):
    archive = Home(scratch / "kept")
    archive.write("claudefs-archive.json", {"format": 1})
    for number in range(1, 21):
        archive.session(number, user("hello"))
        archive.write(f"superseded/{number}/projects/-w-shop/sessions-index.json", {"entries": []})
    listed, names_in = [], files.names_in
    monkeypatch.setattr(files, "names_in", lambda *args: listed.append(args[0]) or names_in(*args))
    assert len(claudefs.list_sessions(claudefs.Root(home, also=[archive.path]))) == 20
    assert len(listed) == len(set(listed))
