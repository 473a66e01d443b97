"""Several roots read as one."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from support.build import Home, append, assistant, at, chain, register, sid, user
from support.drive import get, pluck, run, screen
from support.posix_only import needs_posix

import claudefs
from claudefs.index.cache import cache_file

READERS = [
    ["sessions"], ["sessions", "show", sid(2)], ["sessions", "tree", sid(2)], ["projects"],
    ["cat", sid(2)], ["tail", "latest"], ["grep", "theirs"], ["search", "theirs"], ["usage"],
    ["export", sid(2)], ["plans"], ["plans", "show", "cart"], ["ps"],
]  # fmt: skip


@pytest.fixture
def other(scratch):
    return Home(scratch / "other")


def said(text, second, tokens=1):
    return assistant(text, timestamp=at(second), usage={"output_tokens": tokens})


def texts(*words, **options):
    return pluck("text", get(*words, **options))


def offered(*words, env=None):
    return [line.split("\t")[0] for line in run("__complete", *words, env=env).out.splitlines()]


@pytest.mark.parametrize("words", READERS, ids=" ".join)
def test_each_reader_gives_from_another_root_what_it_gives_there(home, other, client, words):
    other.session(2, user("ask"), said("theirs", 5))
    other.write("plans/cart.md", "# The cart")
    register(other, client.pid, 2)
    expected = run(*words, root=other).out
    assert expected
    assert run(*words, "--also", other.path).out == expected
    assert run("--also", other.path, *words).out == expected
    assert run(*words, env={"CLAUDEFS_ALSO": "~/other"}).out == expected


@needs_posix("the paths that it expects")
def test_a_session_counts_once_from_its_fullest_copy_whatever_the_times(home, other):
    records = [user("ask", timestamp=at(0)), said("one", 1, 10), said("two", 2, 20)]
    home.session(1, *records[:2])
    fullest = other.session(1, *records)
    os.utime(fullest, (0, 0))
    same = home.session(2, said("three", 3, 5))
    shutil.copy(same, fullest.parent)
    also = ("--also", other.path)
    assert [(s["id"], s["messages"], s["root"]) for s in get("sessions", *also)] == [
        (sid(2), 1, str(home.path)),
        (sid(1), 3, str(other.path)),
    ]
    rows = get("usage", "--by", "root", *also)
    assert {row["root"]: row["output_tokens"] for row in rows} == {
        str(home.path): 5,
        str(other.path): 30,
    }
    table = screen("usage", "--by", "root", *also)
    assert table.startswith("ROOT")
    assert "~/other" in table


def test_a_copy_that_was_cut_adds_neither_lines_nor_damage(home, other):
    whole = other.session(1, {"type": "tag", "tag": "x"}, user("ask"), said("one", 1))
    home.write(whole.relative_to(other.path), whole.read_bytes()[:-20])
    for named in ("--all", sid(1)):
        assert run("cat", named, "--raw", "--strict", "--also", other.path).out == whole.read_text()


def test_what_only_a_lesser_copy_holds_is_not_lost(home, other):
    shared = user("ask", timestamp=at(0))
    title = {"type": "custom-title", "customTitle": "Named"}
    lesser = home.session(1, shared, said("here", 9, 1), title)
    other.session(1, shared, said("there", 2, 10), said("there again", 3, 100))
    also, everything = ("--also", other.path), ["ask", "there", "there again", "here"]
    assert texts("cat", sid(1), *also) == texts("cat", "--all", *also) == everything
    assert texts("grep", ".", sid(1), *also) == texts("grep", ".", *also) == everything
    assert texts("tail", sid(1), "-n", 2, *also) == everything[2:]
    assert pluck("id", get("search", "here", *also)) == [sid(1)]
    assert pluck("output_tokens", get("usage", *also)) == [111]
    assert get("sessions", "show", "Named", *also)["output_tokens"] == 111
    assert pluck("title", get("sessions", *also)) == ["Named"]
    assert all(text in run("export", sid(1), *also).out for text in everything)
    assert texts("cat", lesser, *also) == ["ask", "here"]


def test_subagents_output_and_title_may_lie_in_another_root_than_the_transcript(home, other):
    own = f"projects/-w-shop/{sid(1)}"
    preview = f"<persisted-output>\nOutput too large (40KB). Full output saved to: /x/{own}"
    preview += "/tool-results/big.txt\n\nPreview (first 2KB):\nstart\n</persisted-output>"
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "make"}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": preview}
    other.session(1, *chain(user("ask"), assistant([call]), user([result])))
    home.agent(1, "a1", said("helped", 7))
    other.write(f"{own}/subagents/agent-a1.meta.json", {"agentType": "Explore"})
    other.write(f"{own}/tool-results/big.txt", "start")
    home.write(f"{own}/tool-results/big.txt", "start and the needle")
    home.write(f"{own}/custom-title.json", {"customTitle": "Named"})
    also = ("--also", other.path)
    assert [(s["title"], s["subagents"]) for s in get("sessions", *also)] == [("Named", 1)]
    assert pluck("type", get("sessions", "show", "Named", *also)["agents"]) == ["Explore"]
    assert pluck("id", get("search", "named", *also)) == [sid(1)]
    assert texts("grep", "needle", *also) == ["start and the needle"]
    exported = run("export", sid(1), "--detail", "full", *also).out
    assert all(text in exported for text in ("# Named", "helped", "the needle"))
    root = claudefs.Root(also=other)
    [session] = claudefs.list_sessions(root)
    assert pluck("text", map(vars, claudefs.grep(root, "helped", session))) == ["helped"]


def test_an_old_clients_description_and_index_may_lie_in_another_root(home, other):
    asked = user("asked", timestamp=at(3))
    other.session(1, asked)
    other.session(2, user("indexed", timestamp=at(2)))
    home.session(9, {"type": "summary", "summary": "Described", "leafUuid": asked["uuid"]})
    entries = [{"sessionId": sid(2), "summary": "Indexed"}]
    home.write("projects/-w-shop/sessions-index.json", {"entries": entries})
    gone = [{"sessionId": sid(3), "summary": "Gone"}]
    other.write("projects/-w-shop/sessions-index.json", {"entries": gone})
    assert [(s["title"], s["root"]) for s in get("sessions", "--also", other.path)] == [
        (title, str(other.path)) for title in ("Described", "Indexed", "Gone")
    ]
    assert pluck("id", get("search", "described", "--also", other.path)) == [sid(1)]


def test_an_archive_brings_its_superseded_versions(home, scratch):
    archive, kept = scratch / "archive", said("kept", 1, 1)
    for texts_and_tokens in ([("old", 10)], [("new", 100), ("newer", 1000)], [("short", 10000)]):
        home.session(1, kept, *(said(text, tokens, tokens) for text, tokens in texts_and_tokens))
        run("archive", archive)
    shutil.rmtree(home.path / "projects")
    rows = get("usage", "--by", "root", "--also", archive)
    assert [(row["root"], row["output_tokens"]) for row in rows] == [(str(archive), 11111)]
    assert texts("cat", sid(1), "--also", archive) == ["kept", "old", "new", "newer", "short"]
    assert len(get("sessions", "--all", "--also", archive)) == 1


def test_a_set_aside_copy_and_a_lone_subagent_are_listed_once(home, other):
    home.session(1, user("ask"))
    home.write(f"projects/-w-shop/{sid(1)} (1).jsonl", home.session(2, user("b")).read_bytes())
    home.agent(3, "a1", said("alone", 1))
    shutil.copytree(home.path, other.path, dirs_exist_ok=True)
    assert get("sessions", "--all", "--also", other.path) == get("sessions", "--all")


def test_a_root_named_twice_or_through_a_link_is_one(home, other, scratch):
    (scratch / "link").symlink_to(other.path)
    (scratch / "main").symlink_to(home.path)
    names = ["other", "link", "~/other/", "main", home.path]
    assert claudefs.Root(also=names).also == [str(other.path)]


def test_a_glob_is_expanded_by_claudefs_or_by_the_shell(home, scratch):
    for number in (1, 3):
        Home(scratch / f"tasks/{number}").session(number, user(f"word {number}"))
    (scratch / "tasks/2").write_text("no directory")
    expanded = sorted(scratch.glob("tasks/*"))
    for names in (["~/tasks/*"], ["tasks/[13]"], ["**/tasks/?"], expanded):
        assert sorted(pluck("id", get("sessions", "--also", *names))) == [sid(1), sid(3)]
        assert len(get("--also", *names, "grep", "word")) == 2
    (scratch / "word").mkdir()
    assert len(get("grep", "--also", *expanded, "word")) == 2
    variable = {"CLAUDEFS_ALSO": os.pathsep.join(["tasks/1", "", "~/tasks/3*"])}
    assert len(get("sessions", env=variable)) == 2


def test_a_directory_with_brackets_in_its_name_is_no_glob(home, scratch):
    Home(scratch / "copy [1]").session(1, user("ask"))
    assert len(get("sessions", "--also", "copy [1]")) == 1


@pytest.mark.parametrize("name", ["unplugged", "unplugged/*"])
def test_a_missing_root_is_an_error_as_a_flag_and_a_warning_in_the_variable(home, name):
    home.session(1, user("ask"))
    assert name in run("sessions", "--also", name, status=2).err
    done = run("sessions", env={"CLAUDEFS_ALSO": name})
    assert sid(1) in done.out
    assert "CLAUDEFS_ALSO" in done.err
    assert name in done.err
    assert run("teams", env={"CLAUDEFS_ALSO": name}).err == ""
    assert "empty" in run("sessions", "--also", "", status=2).err


def test_a_second_root_replaces_the_first_with_a_notice(home, other):
    home.session(1, user("ask"))
    done = run("--root", home.path, "sessions", "--root", other.path)
    assert done.out == ""
    assert "--also" in done.err


def test_only_the_main_root_is_written_to_or_archived(home, other, scratch, monkeypatch):
    home.session(1, user("ours"))
    other.session(2, user("theirs"))
    other.task(sid(2), 1)
    monkeypatch.setenv("CLAUDEFS_ALSO", str(other.path))
    assert "inside" in run("export", sid(1), "-o", other.path / "a.md", status=2).err
    ours = [os.path.join("projects", "-w-shop", f"{sid(1)}.jsonl")]
    assert pluck("path", get("archive", scratch / "one")) == ours
    assert [file.path for file in claudefs.archive_sessions(claudefs.Root(), "two")] == ours
    assert get("tasks") == []
    run("tasks", "add", sid(2), "More", status=2)
    run("tasks", "add", sid(2), "More", "--also", other.path, status=2)


def test_the_library_reads_the_variable_unless_it_is_given_a_root(home, other, monkeypatch):
    monkeypatch.setenv("CLAUDEFS_ALSO", str(other.path))
    assert claudefs.Root().also == [str(other.path)]
    assert claudefs.Root(home).also == claudefs.Root(also=()).also == []
    notices = []
    assert claudefs.Root(also="missing", on_notice=notices.append).also == []
    assert len(notices) == 1
    with pytest.raises(claudefs.UsageError):
        claudefs.Root(also="missing", must_exist=True)


def test_another_machines_pid_is_not_taken_for_a_running_session(home, other, client):
    other.session(1, user("ask"))
    also = ("--also", other.path)
    register(other, client.pid, startedAt=1000)
    assert get("ps", *also) == []
    register(other, client.pid, startedAt=4_000_000_000_000)
    assert pluck("status", get("ps", *also)) == ["unknown"]
    assert pluck("running", get("sessions", *also)) == [False]
    if sys.platform == "linux":
        register(other, client.pid, procStart="1")
        assert get("ps", *also) == []


def test_the_main_roots_pids_need_no_proof_when_another_root_is_read(home, other, client):
    home.session(1, user("ask"))
    other.session(2, user("ask"))
    register(home, client.pid, startedAt=None)
    assert pluck("status", get("ps", "--also", other.path)) == ["idle"]


def test_a_registration_that_was_copied_is_listed_once(home, other, client):
    path = register(home, client.pid)
    other.write(path.relative_to(home.path), path.read_bytes())
    assert pluck("status", get("ps", "--also", other.path)) == ["idle"]


def test_no_run_forgets_or_repeats_what_the_cache_has_of_another_root(home, other, monkeypatch):
    monkeypatch.setattr("claudefs.base.disk.growth._TICK_NS", -1)
    home.session(1, user("word"))
    shutil.copytree(home.path, other.path, dirs_exist_ok=True)
    other.session(2, user("word"))
    choices = [("--also", other.path), (), ("--root", other.path)]
    commands = [(*words, *roots) for roots in choices for words in (["usage"], ["search", "word"])]
    cold = [get(*words) for words in commands]
    monkeypatch.setattr("claudefs.index.summarise.summarise", None)
    monkeypatch.setattr("claudefs.searching.indexing.SearchIndex._read", None)
    assert [get(*words) for words in commands] == cold
    with closing(sqlite3.connect(cache_file())) as db:
        assert db.execute("SELECT count(*) FROM summary").fetchone() == (3,)


def test_the_index_of_a_root_that_was_deleted_is_deleted(home, other, scratch):
    other.session(2, user("secret"))
    run("search", "secret", "--also", other.path)
    shutil.rmtree(other.path)
    run("search", "secret", status=1)
    assert not any(b"secret" in path.read_bytes() for path in scratch.glob(".cache/*/*.index"))


def test_tab_offers_what_the_other_roots_hold_to_commands_that_read_them(home, other):
    other.session(2, user("ask", cwd="/w/theirs"))
    other.write("plans/cart.md", "# The cart")
    variable = {"CLAUDEFS_ALSO": str(other.path)}
    assert sid(2) in offered("cat", "--also", "~/other", "")
    assert sid(2) in offered("cat", "", env=variable)
    assert sid(2) not in offered("wait", "session", "", env=variable)
    assert offered("usage", "-p", "/w", env=variable) == ["/w/theirs"]
    assert "cart" in offered("plans", "show", "", env=variable)
    assert offered("cat", "--also", "") == [":dirs"]


@pytest.mark.parametrize("which", [sid(1), "--all"])
def test_tail_follows_whichever_copy_grows_and_prints_each_record_once(home, other, start, which):
    first, second, third, fourth = (said(text, n) for n, text in enumerate("abcd"))
    lesser, fuller = home.session(1, first), other.session(1, first, second)
    tail = start("tail", "-f", which, "-n", 5, "--also", other.path)
    assert pluck("text", tail.take(2)) == ["a", "b"]
    append(lesser, second, third)
    assert tail.next()["text"] == "c"
    append(fuller, third, fourth)
    assert tail.next()["text"] == "d"
