"""Which files are a session's: copies, folders under other projects, and its title's file."""

import os
import shutil
from operator import attrgetter

import pytest
from support.build import append, assistant, lines, sid, user
from support.drive import FIXTURES, get, pluck, run

described = attrgetter("path", "owner", "folder", "size")
COPIES = [
    "{}.orphaned-1791190000000-9f2c.jsonl",
    "{}.jsonl.superseded-1791190000000",
    "{}.sync-conflict-20261005-090100-ABCDEFG.jsonl",
    "{} (Ann's conflicted copy 2026-10-05).jsonl",
    "{} (conflicted copy 2026-10-05 090100).jsonl",
    "{}_conflict-20261005-090100.jsonl",
    "{}.jsonl.conflict1",
    "{} 2.jsonl",
    "{} (1).jsonl",
    "{} copy.jsonl",
    "{} - Kopie.jsonl",
    "Copy of {}.jsonl",
    "{}-DESKTOP-4F2K9.jsonl",
    "{}-laptop (1).jsonl",
]
AGENT = "aqa-36d34720b7ee28b4"


def copied(path, pattern, *more):
    copy = path.with_name(pattern.format(path.stem))
    copy.write_bytes(path.read_bytes() + lines(*more))
    return copy


@pytest.mark.parametrize("pattern", COPIES)
def test_a_copy_is_no_session_and_loses_nothing(home, scratch, pattern):
    title = {"type": "custom-title", "customTitle": "beds"}
    main = home.session(1, user("dig"), assistant("dug"), title)
    agent = home.agent(1, AGENT, user("look"), assistant("seen"))
    copy = copied(main, pattern, assistant("only here"))
    agent_copy = copied(agent, pattern, assistant("and here", isSidechain=True, agentId=AGENT))

    assert [(s["id"], s["subagents"]) for s in get("sessions")] == [(sid(1), 1)]
    assert {s["path"]: s["copy_of"] for s in get("sessions", "--all")} == {
        str(main): None,
        str(copy): sid(1),
        str(agent_copy): AGENT,
    }
    for name in (sid(1)[:8], "beds", "latest"):
        assert pluck("text", get("cat", name)) == ["dig", "dug", "only here"]
    assert pluck("text", get("cat", AGENT[:6])) == ["look", "seen", "and here"]
    assert pluck("text", get("cat", copy)) == ["dig", "dug", "only here"]
    assert get("cat", copy.name, cwd=copy.parent) == get("cat", copy)
    assert {(e["session_id"], e["agent_id"]) for e in get("cat", agent_copy)} == {(sid(1), AGENT)}

    everything = ["and here", "dig", "dug", "look", "only here", "seen"]
    assert sorted(pluck("text", get("cat", "--all"))) == everything
    assert sorted(pluck("text", get("grep", "."))) == everything
    used = get("usage", "--by", "session,agent")
    assert {(u["session"], u["agent"], u["responses"]) for u in used} == {
        (sid(1), None, 2),
        (sid(1), AGENT, 2),
    }
    run("archive", "kept")
    for path in (copy, agent_copy):
        assert (scratch / "kept" / path.relative_to(home.path)).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("capture", ["2.1.358", "2.1.49", "2.1.49-faults", "1.0-2.0", "dialogs"])
def test_copying_every_file_changes_no_answer(scratch, capture):
    def answers():
        commands = ["sessions", "usage --by session,agent", "cat --all", "grep -c e", "plans"]
        commands.append("inbox --history")
        found = [get(*command.split(), root=root) for command in commands]
        return [[{**row, "disk_size": None} for row in rows] for rows in found]  # copies take room

    root = shutil.copytree(FIXTURES / capture, scratch / "root")
    before = answers()
    for path in list(root.glob("projects/**/*.jsonl")):
        copied(path, "{}.sync-conflict-20261005-090100-ABCDEFG.jsonl")
    assert answers() == before


def test_a_copy_whose_session_is_gone_is_hidden_but_read(home):
    home.session(1, user("older"))
    gone = home.session(2, user("newer"), assistant("ok"))
    copied(gone, COPIES[0])
    copied(gone, COPIES[1])
    gone.unlink()
    assert pluck("id", get("sessions")) == [sid(1)]
    assert pluck("text", get("cat", "latest")) == ["older"]
    assert pluck("text", get("cat", sid(2))) == ["newer", "ok"]
    assert pluck("text", get("cat", "--all")) == ["older", "newer", "ok"]
    assert len(get("sessions", "--all")) == 3


@pytest.mark.parametrize("name", ["notes", "notes 2", "my.log", "merge-conflict", f"{sid(2)}-b"])
def test_a_session_whose_name_is_no_uuid_stays_one(home, name):
    home.write(f"projects/-w-shop/{name}.jsonl", lines(user("hi")))
    assert pluck("id", get("sessions")) == [name]


def test_a_sessions_folder_is_its_own_under_any_project(home, scratch):
    home.session(1, user("hi"), assistant("ok"))
    said = [user("look", cwd="/w/tree"), assistant("found", cwd="/w/tree")]
    agent = home.agent(1, "a1b2c3d", *said, folder="-w-tree")
    output = home.write(f"projects/-w-other/{sid(1)}/tool-results/big.txt", "big")
    for scope in ([], ["-p", "/w/shop"]):
        assert pluck("subagents", get("sessions", *scope)) == [1]
        assert pluck("id", get("sessions", "show", "latest", *scope)["agents"]) == ["a1b2c3d"]
        assert pluck("responses", get("usage", "--by", "session", *scope)) == [2]
        assert pluck("project", get("grep", "found", *scope)) == ["/w/shop"]
        for command in ("cat --all", "cat latest --subagents", "tail latest --subagents"):
            assert "found" in pluck("text", get(*command.split(), *scope))
        assert "found" in run("export", "latest", *scope).out
        assert "a1b2c3d" in run("sessions", "tree", "latest", "--json", *scope).out
        archived = pluck("path", get("archive", "kept", "--dry-run", *scope))
        assert {os.path.relpath(path, home) for path in (agent, output)} < set(archived)
    assert get("usage", "-p", "/w/tree") == get("sessions", "--all", "-p", "/w/tree") == []
    assert pluck("project", get("projects")) == ["/w/shop"]


def test_the_title_file_is_a_fallback_everywhere_and_never_stale(home, start):
    path = home.session(1, user("hi"), {"type": "ai-title", "aiTitle": "Greeting"})
    assert pluck("title", get("sessions")) == ["Greeting"]
    for title in ("billing", "invoices"):
        home.write(f"projects/-w-shop/{sid(1)}/custom-title.json", {"customTitle": title})
        assert [(s["title"], s["title_source"]) for s in get("sessions")] == [(title, "custom")]
        assert get("sessions", "show", title)["title"] == title
        assert f"{sid(1)}\t{title}" in run("__complete", "cat", "").out
        assert run("export", path).out.startswith(f"# {title}")
    watcher = start("watch", "-r", "session").says("watching")
    append(path, user("more"))
    assert watcher.next()["record"]["title"] == "invoices"
    append(path, {"type": "custom-title", "customTitle": "recorded"})
    assert pluck("title", get("sessions")) == ["recorded"]


@pytest.mark.parametrize("content", ["{", "[]", {"customTitle": 7}, {"customTitle": ""}])
def test_a_title_file_that_gives_no_title_is_passed_over(home, content):
    home.session(1, user("hi"))
    home.write(f"projects/-w-shop/{sid(1)}/custom-title.json", content)
    assert pluck("title", get("sessions")) == ["hi"]
