"""A session is all the files that bear its id, and none of them hides what another holds."""

import pytest
from support.build import Home, assistant, at, chain, lines, sid, user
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


def test_a_session_is_in_the_scope_of_each_project_that_has_a_part_of_it(home, scratch):
    home.session(1, user("dig"), assistant("dug"))
    home.session(1, user("sow", cwd="/w/tree"), folder="-w-tree")
    for scope in (["-p", "/w/shop"], ["-p", "/w/tree"]):
        assert pluck("id", get("sessions", *scope)) == pluck("id", get("search", "dig", *scope))
        assert pluck("session_id", get("grep", "dig", *scope)) == [sid(1)]
        assert pluck("responses", get("usage", *scope)) == [1]
    run("archive", "kept", "-p", "/w/shop")
    assert texts("cat", sid(1), root="kept") == SAID[:3]


@pytest.mark.parametrize(("titles", "in_stub"), [(["old"], "new"), (["old", "new"], "old")])
def test_a_title_in_a_stub_counts_unless_the_session_has_since_dropped_it(home, titles, in_stub):
    home.session(1, user("dig"), *({"type": "custom-title", "customTitle": t} for t in titles))
    home.session(1, {"type": "custom-title", "customTitle": in_stub}, folder="-w-tree")
    assert pluck("title", get("sessions")) == ["new"]
    assert run("__complete", "cat", "0").out.split() == [sid(1), "new"]


def test_a_title_file_may_lie_beside_the_older_part(home, turns):
    in_a_worktree(home, *turns)
    home.write(f"projects/-w-shop/{sid(1)}/custom-title.json", {"customTitle": "beds"})
    assert pluck("title", get("sessions")) == ["beds"]


def test_an_export_begins_with_the_older_part_and_takes_no_rewind_for_another_copy(home):
    first, reply = chain(user("dig", timestamp=at(-7200)), assistant("dug", timestamp=at(-7100)))
    rewound, kept = (user(text, parentUuid=reply["uuid"]) for text in ("weed", "sow"))
    home.session(1, first, reply, rewound, kept)
    home.session(1, assistant("sown", parentUuid=kept["uuid"]), folder="-w-tree")
    done = run("export", sid(1))
    assert "**Started:** 2026-03-01 10:00" in done.out and "another way" not in done.err


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_copy_gives_back_what_a_crash_blanked_in_the_middle(home, is_indexed):
    path = home.session(1, user("dig"), user("sow"), assistant("x" * 20_000))
    run("archive", "kept")
    first, lost, last = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + bytes(len(lost) - 1) + b"\n" + last)
    if is_indexed:
        run("sessions", "--also", "kept")
    for words in (("cat", sid(1)), ("cat", "--all"), ("grep", ".")):
        assert texts(*words, "-k", "prompt", "--also", "kept") == ["dig", "sow"]


def test_a_scrubbed_record_comes_from_the_main_root(home):
    path = home.session(1, user("hello"), user("my key is walrus"), assistant("ok"))
    run("archive", "kept")
    path.write_bytes(path.read_bytes().replace(b"walrus", b"X"))
    assert texts("cat", sid(1), "--also", "kept") == ["hello", "my key is X", "ok"]


def test_a_session_of_which_only_a_sync_conflict_is_left_is_listed(home):
    path = home.session(1, user("dig"))
    path.rename(path.with_name(f"Copy of {sid(1)}.jsonl"))
    assert pluck("id", get("sessions")) == pluck("id", get("search", "dig")) == [sid(1)]
    assert texts("cat", sid(1)[:8]) == texts("cat", "latest") == ["dig"]
