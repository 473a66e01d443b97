"""`sessions`, `projects`, SESSION names, `-p` and `encode-path`."""

import os
import shlex
import subprocess
import time
import unicodedata

import pytest
from support.build import assistant, at, call, result, sid, user
from support.drive import FIXTURES, TRUTH, get, need, pluck, run, screen
from support.posix_only import needs_posix

from claudefs.base.paths import encode_path
from claudefs.base.times import to_epoch


def test_titles_come_from_the_best_source_however_deep_it_lies(home):
    filler = assistant("x" * 70_000)
    custom, generated = (
        {"type": "custom-title", "customTitle": "mine"},
        {"type": "ai-title", "aiTitle": "its"},
    )
    described = user("asked")
    home.session(1, user("a"), filler, custom, filler, generated)
    home.session(2, user("a"), {**generated, "aiTitle": "early"}, generated)
    home.session(3, described)
    summary = {"type": "summary", "summary": "about three", "leafUuid": described["uuid"]}
    home.session(4, summary, user("<command-name>/init</command-name>"), user("long\n" * 30_000))
    home.session(5, user("<command-name>/init</command-name>"))
    home.session(6, assistant("alone"))
    found = {s["id"]: (s["title_source"], s["title"][:11]) for s in get("sessions")}
    home.session(3, described, assistant("the newest"))
    assert pluck("title", get("sessions", "--limit", 1, "--no-cache")) == ["about three"]
    assert [found[sid(number)] for number in range(1, 7)] == [
        ("custom", "mine"),
        ("generated", "its"),
        ("summary", "about three"),
        ("prompt", "long long l"),
        ("command", "/init"),
        ("message", "alone"),
    ]


def test_the_last_dated_message_sets_the_order_and_the_period(home):
    home.session(2, user("new", timestamp=at(100)))
    home.session(1, user("old", timestamp=at(0)), {"type": "ai-title", "aiTitle": "touched"})
    assert pluck("id", get("sessions")) == [sid(2), sid(1)]
    assert pluck("id", get("sessions", "--limit", 1)) == [sid(2)]
    assert pluck("id", get("sessions", "--since", at(100))) == [sid(2)]
    assert pluck("id", get("sessions", "--until", at(100))) == [sid(1)]
    assert get("sessions", "show", "latest")["id"] == sid(2)


def test_the_index_only_adds():
    root = FIXTURES / "spec"
    present, gone = get("sessions", root=root)
    assert (present["title"], present["branch"], present["messages"]) == (
        "Editor pane sketch",
        None,
        2,
    )
    assert (gone["title"], gone["path"], gone["gone"]) == ("Pick a toolkit", None, True)
    assert len(get("sessions", "--all", root=root)) == 3
    assert pluck("id", get("sessions", "--branch", "tool*", root=root)) == [gone["id"]]
    assert get("sessions", "show", gone["id"], root=root)["gone"]
    assert "is gone" in run("cat", gone["id"], root=root, status=2).err


def test_sidechains_and_empty_files_show_only_with_all(home):
    home.session(1, user("real"))
    home.session(2)
    home.session(3, user("aside", isSidechain=True))
    home.session(4, user("caveat", isMeta=True))
    assert pluck("id", get("sessions")) == [sid(1)]
    assert len(get("sessions", "--all")) == 4


def test_a_terminal_gets_25_and_a_hint(home):
    for number in range(30):
        home.session(number, user(f"prompt {number}"))
    shown = screen("sessions")
    assert shown.count("prompt ") == 25
    assert "--limit" in shown
    assert len(run("sessions").out.splitlines()) == 30


def test_an_unreadable_file_is_a_warning(home):
    home.session(1, user("fine"))
    (home.path / f"projects/-w-shop/{sid(2)}.jsonl").symlink_to("nowhere")
    done = run("sessions", "--fields", "title")
    assert (done.out, done.err.count("cannot be read")) == ("fine\n", 1)


@needs_posix("the shell line that it expects")
def test_show_counts_what_happened_and_quotes_the_resume_command(home):
    cwd = "/w/it's $(here)"
    home.session(
        1,
        user("go", cwd=cwd),
        call("Edit", {"file_path": "/w/a.py"}, "t1"),
        result("ok", "t1"),
        call("Write", {"file_path": "/w/denied.py"}, "t2"),
        result("no", "t2", is_error=True),
        {"type": "system", "subtype": "compact_boundary"},
        user("so far", isCompactSummary=True),
    )
    shown = get("sessions", "show", sid(1))
    assert shown["tools"] == {"Edit": 1, "Write": 1}
    assert (shown["errors"], shown["compactions"], shown["files_changed"]) == (1, 1, ["/w/a.py"])
    assert shown["models"] == ["claude-sonnet-4-6"]
    assert shlex.split(shown["resume"]) == ["cd", cwd, "&&", "claude", "--resume", sid(1)]


def test_two_paths_in_one_folder_are_two_projects(home):
    home.session(1, user("a", cwd="/w/a-b"), folder="-w-a-b")
    home.session(2, user("b", cwd="/w/a/b"), assistant("moved", cwd="/w/a/b/c"), folder="-w-a-b")
    assert pluck("project", get("projects")) == ["/w/a/b", "/w/a-b"]
    assert pluck("id", get("sessions", "-p", "/w/a")) == [sid(2)]
    assert run("encode-path", "--decode", "-w-a-b").out == "/w/a-b\n/w/a/b\n"
    run("encode-path", "--decode", "-w-nothing", status=2)


def test_a_relocated_session_belongs_where_it_went():
    sessions = get("sessions", "-p", "/home/dev/other", root=FIXTURES / "2.1.358-faults")
    assert pluck("project", sessions) == ["/home/dev/other"]


@pytest.mark.parametrize(
    ("scope", "found"),
    [("/w/shop", 2), ("/w/sho", 0), ("/w/sho*", 3), ("shop", 2), ("-w-shop", 1), ("c:/DEV", 1)],
)
def test_a_project_is_a_directory_a_glob_or_a_folder(home, scope, found):
    for number, cwd in enumerate(["/w/shop", "/w/shop/api", "/w/shopping", "C:\\dev\\ide"]):
        home.session(number, user("hi", cwd=cwd), folder=encode_path(cwd))
    assert len(get("sessions", "-p", scope)) == found
    assert len(get("cat", "--all", "-p", scope)) == found


def test_a_project_takes_in_its_worktrees(home, scratch):
    git = [need("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ("init repo", "-C repo commit --allow-empty -m x", "-C repo worktree add ../tree"):
        subprocess.run([*git, *words.split()], check=True, capture_output=True)
    home.session(1, user("in the worktree", cwd=str((scratch / "tree").resolve())))
    assert len(get("sessions", "-p", ".", cwd=scratch / "repo")) == 1


def test_a_session_is_named_by_id_prefix_or_title(home):
    home.session(0x11, user("first"), {"type": "custom-title", "customTitle": "cart review"})
    home.session(0x12, user("second"))
    for name in (sid(0x11), "00000011", "cart review", "Cart Review"):
        assert get("cat", name)[0]["text"] == "first"
    ambiguous = run("cat", "0000001", status=2).err
    assert sid(0x11)[:8] in ambiguous
    assert sid(0x12)[:8] in ambiguous
    assert "did you mean cart review" in run("cat", "cart reveiw", status=2).err
    for name in ("", "missing.jsonl"):
        run("cat", name, status=2)


def test_no_name_means_the_newest_of_this_directory(home, scratch):
    inner = scratch.resolve() / "repo/src"
    inner.mkdir(parents=True)
    home.session(1, user("here", cwd=str(inner.parent)), folder=encode_path(str(inner.parent)))
    home.session(2, user("elsewhere"))
    done = run("tail", "--fields", "text", cwd=inner)
    assert (done.out, "00000001" in done.err) == ("here\n", True)
    assert run("tail", "--fields", "text").out == "elsewhere\n"


@pytest.mark.parametrize("version", TRUTH["path_encoding"])
def test_paths_are_encoded_as_the_client_does(version):
    rows = TRUTH["path_encoding"][version]
    paths = [row["cwd_in_transcript"] for row in rows]
    if version == "2.1.49":
        paths = [unicodedata.normalize("NFC", path) for path in paths]
    assert list(map(encode_path, paths)) == pluck("folder", rows)


def test_encode_path_takes_paths_of_any_system_and_rule(scratch):
    assert run(
        "encode-path", "/w/my_app.v2/", "C:\\dev\\a b", "\\\\host\\share\\x"
    ).out.split() == [
        "-w-my-app-v2",
        "C--dev-a-b",
        "--host-share-x",
    ]
    assert run("encode-path", "-", input="/a\r\n/b\n").out == "-a\n-b\n"
    assert run("encode-path", "C:\\a\\.b_c", "--rule", "associate").out == "C--a-.b_c\n"
    assert run("encode-path", "C:\\a\\.b_c", "--rule", "claudeteam").out == "C--a--b_c\n"
    os.symlink(scratch, "link")
    assert run("encode-path", "link").out == run("encode-path").out


def test_a_move_within_one_folder_is_found_whatever_is_cached(home):
    moved = {"type": "relocated", "relocatedCwd": "/w/a/b"}
    home.session(1, user("hi", cwd="/w/a-b"), moved, folder="-w-a-b")
    for words in ("sessions", "sessions", "cat --all"):
        assert len(get(*words.split(), "-p", "/w/a/b")) == 1


def test_a_fork_in_another_folder_is_still_a_fork(home):
    shared = user("go"), assistant("a")
    home.session(1, *shared)
    home.session(2, *shared, assistant("own"), folder="-w-other")
    shown = get("sessions", "show", sid(2))
    assert (shown["continues"], shown["responses"]) == (sid(1), 1)


def test_disk_size_counts_all_that_belongs_to_a_session_or_a_project(home):
    own = f"projects/-w-shop/{sid(1)}"
    files = [
        home.session(1, user("go")),
        home.agent(1, "a1", user("nested")),
        home.agent(1, "a2", user("beside"), under=""),
        home.agent(1, "a3", user("in a worktree"), folder="-w-tree"),
        home.write(f"{own}.orphaned-1-a.jsonl", "\n" * 3),
        home.write(f"{own}/subagents/agent-a1.meta.json", "{}"),
        home.write(f"{own}/tool-results/out.txt", "x" * 1000),
        home.write(f"file-history/{sid(1)}/0123@v1", "x" * 20_000),
        home.write(f"todos/{sid(1)}-agent-{sid(1)}.json", "[]"),
        home.task("session-00000001", 1),
    ]
    others = [home.session(2, user("b")), home.write("projects/-w-shop/memory/MEMORY.md", "notes")]
    others.append(home.agent(3, "orphan", user("its session is gone")))
    size, rest = (sum(path.stat().st_size for path in paths) for paths in (files, others))
    assert get("sessions", "--sort", "disk_size")[0]["disk_size"] == size
    assert run("sessions", "--fields", "disk_size").out.split()[1] == str(size)
    assert get("sessions", "show", sid(1))["disk_size"] == size
    assert pluck("disk_size", get("projects")) == [size + rest]


@pytest.mark.parametrize("written", [str, lambda time: to_epoch(time) * 1000], ids=["iso", "epoch"])
def test_on_lists_the_sessions_with_a_message_that_local_day(home, monkeypatch, written):
    def said(*days):
        return [user("hi", timestamp=written(f"2026-03-{day}:00:00.000Z")) for day in days]

    aside = {"type": "system", "timestamp": "2026-03-05T12:00:00.000Z"}
    home.session(1, *said("01T12", "05T12", "09T12"))
    home.session(2, *said("01T12"), aside, *said("06T00", "09T13"))
    home.session(3, *said("05T00"))
    assert pluck("id", get("sessions", "--on", "2026-03-05")) == [sid(1), sid(3)]
    assert pluck("id", get("sessions", "--on", "2026-03-05", "-n", 1)) == [sid(1)]
    monkeypatch.setenv("TZ", "EST5")
    time.tzset()
    assert pluck("id", get("sessions", "--on", "2026-03-05")) == [sid(2), sid(1)]


def test_any_key_orders_a_listing_before_its_limit(home):
    home.session(1, user("b"), assistant("x"), assistant("x"))
    home.session(2, user("C", gitBranch="main"), assistant("x"))
    home.session(3, user("a", gitBranch="dev"))

    def titles(*words):
        return "".join(pluck("title", get("sessions", *words)))

    assert (titles("--sort", "title"), titles("--sort", "messages", "-n", 2)) == ("abC", "bC")
    assert (titles("--sort", "branch", "-r"), titles("-r", "-n", 1)) == ("Cab", "b")
    for command in ("sessions", "projects"):
        for key in get(command)[0]:
            assert len(get(command, "--sort", key)) == len(get(command))
    assert "mean messages" in run("sessions", "--sort", "message", status=2).err


def test_a_narrow_terminal_shows_the_folders_of_a_project_that_has_several(home):
    project = "/w/customers/a_rather_long_name/shop"
    home.session(1, user("go", cwd=project), folder="-w-customers-a-rather-long-name-shop")
    home.session(2, user("go", cwd=project), folder="-w-customers-a_rather_long_name-shop")
    shown = screen("projects")
    assert "long-name-shop" in shown
    assert "long_name-shop" in shown
