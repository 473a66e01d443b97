"""`projects move` carries a project's history, and only that, and loses nothing on the way."""

import json
import os
import shlex
import shutil
import signal
import threading
from functools import partial
from itertools import count, permutations
from pathlib import Path

import pytest
from support.build import Home, append, at, call, lines, register, result, sid, user
from support.drive import CORPUS, FIXTURE_ROOTS, FIXTURES, get, pluck, run, screen
from support.faults import Faults, age_locks, disk_is_full
from support.posix_only import need_posix, needs_posix

import claudefs
from claudefs import encode_path
from claudefs.base.system import exclusively, shell_quote

STEPS = ("mkdir", "rename", "chmod", "fsync", "utime", "replace", "unlink", "rmdir")
LONG_AGO = 1_700_000_000_123_456_700  # Windows counts in steps of 100 ns


def held_in(home, number, project, *records):
    folder = encode_path(str(project))
    return home.session(number, user("hi", cwd=str(project)), *records, folder=folder)


def relocated(number, project):
    record = {"type": "relocated", "sessionId": sid(number), "relocatedCwd": project}
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"


def prompt(project, number=1):
    return {"display": "hi", "project": str(project), "sessionId": sid(number)}


def move(old="/w/shop", new="/w/store", *options, **how):
    return get("projects", "move", old, new, *options, **how)


def places():
    """Each session's project by its number, having checked that it lies in that one's folder."""
    sessions = get("sessions")
    assert all(each["folder"] == encode_path(each["project"]) for each in sessions)
    return {int(each["id"][:8], 16): each["project"] for each in sessions}


def tree(folder):
    """Each file's bytes, mode and time, and None for each folder."""
    return {
        path.relative_to(folder).as_posix(): (
            (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns)
            if path.is_file()
            else None
        )
        for path in Path(folder).rglob("*")
    }


def names(home, folder):
    return {name for name, file in tree(home.path / "projects" / folder).items() if file}


def without_relocations(files):
    def stripped(data):
        return b"".join(line for line in data.splitlines(True) if b'"relocated"' not in line)

    return {name: file and (stripped(file[0]), *file[1:]) for name, file in files.items()}


def age(home):
    for path in home.path.rglob("*"):
        os.utime(path, ns=(LONG_AGO, LONG_AGO))


def index_of(project, *numbers):
    entries = [
        {
            "sessionId": sid(number),
            "fullPath": f"/h/.claude/projects/{encode_path(project)}/{sid(number)}.jsonl",
            "projectPath": project,
            "firstPrompt": f'about "projectPath": "{project}"',
        }
        for number in numbers
    ]
    return {"version": 1, "entries": entries, "originalPath": project}


def fill(home):
    """A project with every kind of file, a subdirectory, and neighbours that must stay."""
    held_in(home, 1, "/w/shop")
    home.agent(1, "a1", user("nested"))
    home.agent(1, "a2", user("beside"), under="")
    home.agent(1, "a3", user("deep"), under="subagents/workflows/run")
    worktree = "/w/shop/.claude/worktrees/x"
    home.agent(1, "a4", user("apart", cwd=worktree), folder=encode_path(worktree))
    home.write("projects/-w-shop/agent-a2.meta.json", {})
    home.write(f"projects/-w-shop/{sid(1)}/tool-results/out.txt", "spilled")
    home.write(f"projects/-w-shop/{sid(1)}.orphaned-1-a.jsonl", lines(user("set aside")))
    home.write("projects/-w-shop/memory/MEMORY.md", "- a note\n")
    home.write("projects/-w-shop/sessions-index.json", index_of("/w/shop", 1, 9))
    held_in(home, 2, "/w/shop/api")
    held_in(home, 3, "/w/shop-api")
    home.write("projects/-w-shop-api/memory/MEMORY.md", "- shared\n")
    held_in(home, 4, "/w/shopping")
    prompts = map(prompt, ("/w/shop", "/w/shop-api", "/w/shop/api"))
    home.write("history.jsonl", lines(*prompts, b"torn\n")).chmod(0o600)
    age(home)


def test_a_captured_project_ends_as_the_clients_own_cd_leaves_it(home):
    shutil.copytree(FIXTURES / "before-move", home.path, dirs_exist_ok=True)
    (transcript,) = home.path.glob("projects/*/*.jsonl")
    data, inode = transcript.read_bytes(), transcript.stat().st_ino
    steps = move("/home/dev/shop", "/home/dev/store")
    assert pluck("action", steps) == ["moved"] * 3 + ["removed", "relocated", "updated"]
    (transcript,) = home.path.glob("projects/-home-dev-store/*.jsonl")
    added = transcript.read_bytes().removeprefix(data)
    by_cd = FIXTURES / "moved-by-cd/projects/-home-dev-store" / transcript.name
    assert added in by_cd.read_bytes().splitlines(True)
    assert transcript.stat().st_ino == inode
    assert get("sessions", "-p", "/home/dev/shop") == []
    resume = get("sessions", "show", "-p", "/home/dev/store")["resume"]
    assert resume.startswith("cd ") and shell_quote("/home/dev/store") in resume
    assert run("__complete", "projects", "move", "/home/dev/s").out.split() == ["/home/dev/store"]


def test_everything_of_the_project_goes_and_its_neighbours_stay(home):
    fill(home)
    own = names(home, "-w-shop")
    move()
    assert places() == {
        1: "/w/store", 9: "/w/store", 2: "/w/store/api", 3: "/w/shop-api", 4: "/w/shopping",
    }  # fmt: skip
    assert names(home, "-w-store") == own
    assert names(home, "-w-store--claude-worktrees-x") == {f"{sid(1)}/subagents/agent-a4.jsonl"}
    assert names(home, "-w-shop-api") == {f"{sid(3)}.jsonl", "memory/MEMORY.md"}
    assert names(home, "-w-store-api") == {f"{sid(2)}.jsonl", "memory/MEMORY.md"}
    assert len(os.listdir(home.path / "projects")) == 5
    assert get("sessions", "show", sid(1))["subagents"] == 4
    assert {file[2] for file in tree(home).values() if file} == {LONG_AGO}


def test_moving_back_undoes_it_and_repeating_changes_nothing(home):
    fill(home)
    before = tree(home)
    move()
    after = tree(home)
    assert (move(), tree(home)) == ([], after)
    move("/w/store", "/w/shop")
    assert without_relocations(tree(home)) == before
    assert places()[2] == "/w/shop/api"


def test_a_dry_run_prints_the_same_steps_and_writes_nothing(home):
    fill(home)
    before = tree(home)
    planned = move("/w/shop", "/w/store", "--dry-run")
    assert tree(home) == before
    assert planned == move()


LONG = "/w/" + "long/" * 45


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/w/a-b", "/w/a/b"),
        ("/w/a", "/w/a/b"),
        ("/w/a/b", "/w/a"),
        ("/w/a", "/w/a-sub"),
        (LONG + "a", LONG + "b"),
        (LONG + "a", "/w/short"),
        ("/w/short", LONG + "a"),
        ("/w/re\u0301sume\u0301", '/w/"🛒" \\'),
    ],
)
def test_any_two_paths_move_there_and_back(home, old, new):
    if len(old + new) > 200:
        need_posix("paths of over 260 characters")
    for number, project in enumerate((old, f"{old}/sub", f"{old}x"), 1):
        held_in(home, number, project)
    home.write(f"projects/{encode_path(old)}/memory/MEMORY.md", "note")
    home.write("history.jsonl", lines(prompt(f"{old}/sub")))
    move(old, new)
    assert move(old, new) == []
    assert places() == {1: new, 2: f"{new}/sub", 3: f"{old}x"}
    assert "memory/MEMORY.md" in names(home, encode_path(new))
    assert json.loads((home.path / "history.jsonl").read_bytes()) == prompt(f"{new}/sub")
    if not old.startswith(new + "/"):  # which has made the neighbour a subdirectory
        move(new, old)
        assert places() == {1: old, 2: f"{old}/sub", 3: f"{old}x"}


def test_windows_paths_move_on_any_system(home):
    held_in(home, 1, "C:\\Dev\\ide\\src")
    move("c:/dev/ide", "D:\\work")
    assert places() == {1: "D:\\work\\src"}


def test_a_move_up_that_would_move_a_path_twice_is_refused(home):
    held_in(home, 1, "/w/a/b/b")
    assert "unused path first" in run("projects", "move", "/w/a/b", "/w/a", status=2).err


@pytest.mark.parametrize(
    ("old", "new"),
    [("shop/", "./store/"), ("~/shop", "~/store"), ("via/shop", "via/store"), ("link", "store")],
)
def test_paths_are_read_as_a_shell_user_means_them(home, scratch, old, new):
    (scratch / "store").mkdir()
    (scratch / "via").symlink_to(".")
    (scratch / "link").symlink_to("shop")
    held_in(home, 1, scratch / "shop")
    move(old, new)
    assert places() == {1: str(scratch / "store")}


def test_a_link_left_at_the_old_path_is_not_taken_for_the_new_one(home, scratch):
    (scratch / "store").mkdir()
    (scratch / "shop").symlink_to("store")
    held_in(home, 1, scratch / "shop")
    move("shop", "store")
    assert places() == {1: str(scratch / "store")}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("/w/shpo", "/w/store", "did you mean /w/shop"),
        ("/w/shpo", "/w/shop", "no project matches"),
        ("/w/shop", "/w/shop/", "are both"),
        ("/w-shop", "/w/store", "no project matches"),
        ("", "/w/store", "must be paths"),
        ("/w/shop", ".claude/history.jsonl", "is a file"),
    ],
)
def test_paths_that_make_no_move_are_bad_usage(home, old, new, said):
    fill(home)
    before = tree(home)
    assert said in run("projects", "move", old, new, status=2).err
    assert tree(home) == before


def test_a_merge_overwrites_nothing_and_says_what_stayed(home):
    held_in(home, 1, "/w/shop")
    held_in(home, 2, "/w/store")
    for folder, number in (("shop", 1), ("store", 2)):
        home.write(f"projects/-w-{folder}/memory/MEMORY.md", folder)
        home.write(f"projects/-w-{folder}/memory/{folder}.md", folder)
        home.write(f"projects/-w-{folder}/memory/same.md", "same")
        home.write(f"projects/-w-{folder}/sessions-index.json", index_of(f"/w/{folder}", number))
    there = tree(home.path / "projects/-w-store")
    done = run("projects", "move", "/w/shop", "/w/store")
    assert there.items() <= tree(home.path / "projects/-w-store").items()
    assert "memory/shop.md" in names(home, "-w-store")
    assert names(home, "-w-shop") == {"memory/MEMORY.md", "sessions-index.json"}
    assert os.path.normpath("-w-shop/memory/MEMORY.md stays") in done.err
    assert places() == {1: "/w/store", 2: "/w/store"}


def test_an_index_changes_only_in_its_paths(home):
    fill(home)
    move()
    expected = index_of("/w/store", 1, 9)
    for entry in expected["entries"]:
        entry["firstPrompt"] = 'about "projectPath": "/w/shop"'
    assert (home.path / "projects/-w-store/sessions-index.json").read_text() == json.dumps(expected)


def test_a_session_with_an_older_copy_in_the_way_stays_whole(home):
    held_in(home, 1, "/w/shop")
    home.agent(1, "a1", user("nested"))
    held_in(home, 2, "/w/shop")
    shutil.copytree(home.path / "projects/-w-shop", home.path / "projects/-w-store")
    age(home)
    append(home.path / f"projects/-w-shop/{sid(1)}.jsonl", user("later"))
    assert pluck("action", move(status=3)) == ["failed", "merged", "relocated"]
    assert places() == {1: "/w/shop", 2: "/w/store"}
    (home.path / f"projects/-w-store/{sid(1)}.jsonl").unlink()
    move()
    assert (places()[1], os.listdir(home.path / "projects")) == ("/w/store", ["-w-store"])


@pytest.mark.parametrize(("real", "link"), [("-w-shop", "-w-store"), ("-w-store", "-w-shop")])
def test_folders_that_a_link_joins_are_no_duplicates(home, real, link):
    path = home.session(1, user("hi"), folder=real)
    data = path.read_bytes()
    (home.path / "projects" / link).symlink_to(real)
    move()
    assert path.read_bytes() == data + relocated(1, "/w/store")


def test_nothing_is_written_through_a_link_out_of_the_root(home, scratch):
    outside = home.write("../outside/a.jsonl", lines(user("hi")))
    before = tree(outside.parent)
    (held_in(home, 1, "/w/shop").parent / f"{sid(2)}.jsonl").symlink_to(outside)
    (home.path / "projects/-w-out").symlink_to(outside.parent)
    assert "leads out of the root" in run("projects", "move", "/w/shop", "/w/out", status=3).err
    (home.path / "projects/-w-out").unlink()
    assert "it is a link" in run("projects", "move", "/w/shop", "/w/store", status=3).err
    assert tree(outside.parent) == before


def test_a_session_that_cd_took_elsewhere_stays_there(home):
    shutil.copytree(FIXTURES / "moved-by-cd", home.path, dirs_exist_ok=True)
    before = tree(home.path / "projects/-home-dev-store")
    move("/home/dev/shop", "/home/dev/mall")
    assert tree(home.path / "projects/-home-dev-store") == before
    assert names(home, "-home-dev-mall") == {"memory/MEMORY.md"}
    move("/home/dev/store", "/home/dev/mall")
    assert pluck("project", get("sessions")) == ["/home/dev/mall"]


@needs_posix("the paths that it expects")
def test_a_folder_with_only_memory_goes_if_something_says_whose_it_is(home, scratch):
    old, new = scratch / "shop", scratch / "store"
    (new / "on.disk").mkdir(parents=True)
    (scratch / "shop-sibling").mkdir()
    home.write("history.jsonl", lines(prompt(old / "typed")))
    for ending in ("", "/on.disk", "/typed", "-sibling", "-unknown"):
        home.write(f"projects/{encode_path(f'{old}{ending}')}/memory/MEMORY.md", ending)
    kept = [step["path"] for step in move(old, new) if step["action"] == "kept"]
    assert kept == [f"projects/{encode_path(f'{old}-unknown')}"]
    left = [new, new / "on.disk", new / "typed", f"{old}-sibling", f"{old}-unknown"]
    assert set(os.listdir(home.path / "projects")) == {encode_path(str(path)) for path in left}


def test_a_forks_spilled_output_is_found_after_the_move(home):
    spill = home.write(f"projects/-w-shop/{sid(1)}/tool-results/out.txt", "the whole output")
    preview = f"<persisted-output>\nFull output saved to: {spill}\n</persisted-output>"
    held_in(home, 1, "/w/shop")
    held_in(home, 2, "/w/shop", call("Bash", {"command": "ls"}), result(preview))
    move()
    assert "the whole output" in run("export", sid(2), "--detail", "full").out


def test_a_torn_last_line_keeps_its_bytes_and_does_not_swallow_the_record(home):
    data = held_in(home, 1, "/w/shop", b'{"type":"user","mess').read_bytes()
    move()
    after = (home.path / f"projects/-w-store/{sid(1)}.jsonl").read_bytes()
    assert after == data + b"\n" + relocated(1, "/w/store")


@needs_posix("file modes")
def test_the_history_keeps_every_other_byte_and_its_mode(home, monkeypatch):
    monkeypatch.setattr("claudefs.base.disk.lines.MAX_LINE", 20_000)
    changing = (
        b'{"display":"cd /w/shop \\ud83d \\"project\\":\\"/w/shop\\"","project":"%s","n":1.50}\r\n'
        b'{ "project" : "%s/api" }\n'
    )
    staying = (
        b'{"project":"/w/shop","disp\n\n[1]\n{"display":"\xff","project":"/w/shop"}\n'
        b'{"project":"/w/shop","display":"' + b"x" * 400_000 + b'"}\n{"project":"/w/shop'
    )
    history = home.write("history.jsonl", changing % (b"/w/shop", b"\\/w\\/shop") + staying)
    history.chmod(0o640)
    assert "history.jsonl:3" in run("projects", "move", "/w/shop", "/w/store").err
    assert history.read_bytes() == changing % (b"/w/store", b"/w/store") + staying
    assert history.stat().st_mode & 0o777 == 0o640


def test_the_history_waits_for_the_clients_lock_and_keeps_what_was_added(home):
    history = home.write("history.jsonl", lines(prompt("/w/shop")))
    lock = home.path / "history.jsonl.lock"
    lock.mkdir()

    def finish_writing():
        append(history, prompt("/w/other"))
        lock.rmdir()

    writer = threading.Timer(0.5, finish_writing)
    writer.start()
    move()
    writer.join()
    assert history.read_bytes() == lines(prompt("/w/store"), prompt("/w/other"))


@pytest.mark.parametrize(
    "fields",
    [
        {"number": 7, "cwd": "/w/shop/api"},
        {"number": 7, "cwd": "/w/store"},
        {"number": 1, "cwd": "/elsewhere"},
        {"number": 7, "pidDomain": "linux::pid:[1]"},
    ],
)
def test_it_refuses_while_a_session_runs_there(home, client, fields):
    fill(home)
    register(home, client.pid, **fields)
    before = tree(home)
    assert "running in" in run("projects", "move", "/w/shop", "/w/store", status=3).err
    assert tree(home) == before
    register(home, client.pid, 4, cwd="/w/shopping")
    assert move()


def test_a_session_in_a_container_blocks_it_however_long_it_was_silent(home):
    held_in(home, 1, "/w/shop")
    record = register(home, 7, pidDomain="linux::pid:[1]", updatedAt=LONG_AGO // 10**6)
    assert (
        f"delete {shell_quote(str(record))}"
        in run("projects", "move", "/w/shop", "/w/store", status=3).err
    )
    record.unlink()
    assert move()


def test_a_teammate_in_a_pane_blocks_it_while_its_team_runs(home, client):
    held_in(home, 1, "/w/shop")
    members = [{"name": "mate", "cwd": "/w/shop", "backendType": "tmux"}]
    home.team("crew", lead=2, members=members, leadProcess={"pid": client.pid})
    assert "mate@crew is running" in run("projects", "move", "/w/shop", "/w/store", status=3).err
    client.kill()
    client.wait()
    assert move()


@pytest.mark.parametrize(
    ("version", "minutes", "status"), [("2.1.49", 9, 3), ("2.1.49", 11, 0), ("2.1.150", 0, 0)]
)
def test_a_client_that_does_not_register_must_have_been_quiet(home, version, minutes, status):
    home.session(1, user("hi", version=version, timestamp=at(0)))
    run("projects", "move", "/w/shop", "/w/store", now=at(minutes * 60), status=status)
    assert places() == {1: "/w/shop" if status else "/w/store"}


@pytest.mark.parametrize(("folder", "variable"), [("work", "other"), ("-w-shop", "-w-shop")])
def test_a_folder_that_was_chosen_by_name_stays(home, monkeypatch, folder, variable):
    monkeypatch.setenv("CLAUDE_CODE_PROJECT_DIR_NAME", variable)
    home.session(1, user("hi"), folder=folder)
    home.agent(1, "a1", user("nested"), folder=folder)
    home.write(f"projects/{folder}/memory/MEMORY.md", "a note")
    home.write("history.jsonl", lines(prompt("/w/shop")))
    before = tree(home.path / "projects")
    assert pluck("action", move()) == ["relocated", "updated"]
    assert without_relocations(tree(home.path / "projects")) == before
    assert pluck("project", get("sessions")) == ["/w/store"]


def fill_both(home, old, new):
    """Two places that each have a history, and another project under the second."""
    for number, project in enumerate((old, new, f"{new}/blog", f"{old}/api"), 1):
        held_in(home, number, project)
        home.agent(number, "a", user("nested", cwd=project), folder=encode_path(project))
        folder = f"projects/{encode_path(project)}"
        home.write(f"{folder}/memory/MEMORY.md", project)
        home.write(f"{folder}/memory/topics/{number}.md", project)
        home.write(f"{folder}/memory/same.md", "same")
        home.write(f"{folder}/sessions-index.json", index_of(project, number))
    home.write(f"projects/{encode_path(new)}-notes/memory/MEMORY.md", "no session is left")
    unnamed = [
        {"project": project, "timestamp": time} for time, project in enumerate((old, new), 1)
    ]
    prompts = (prompt(old), prompt(new, 2), prompt(new, 8), prompt(f"{new}/blog", 3), *unnamed)
    home.write("history.jsonl", lines(*prompts))
    age(home)


def history_of(home):
    return without_our_own(without_relocations(tree(home)))


@pytest.mark.parametrize(("old", "new"), [("/w/shop", "/w/work"), ("/w/a/shop", "/w/a")])
def test_swapping_the_paths_leaves_what_the_new_place_had(home, old, new):
    fill_both(home, old, new)
    before = history_of(home)
    for _ in range(2):
        move(old, new)
        assert places() == {1: new, 2: new, 3: f"{new}/blog", 4: f"{new}/api"}
        move(new, old)
        assert history_of(home) == before
        assert [step for step in move(new, old) if step["action"] != "kept"] == []
        assert places() == {1: old, 2: new, 3: f"{new}/blog", 4: f"{old}/api"}


@pytest.mark.parametrize("having", [["shop", "work"], ["work"], ["shop"]])
def test_swapping_the_paths_gives_each_place_its_own_memory(home, having):
    held_in(home, 1, "/w/shop")
    for name in having:
        home.write(f"projects/-w-{name}/memory/{name}.md", name)
    before = history_of(home)
    move("/w/shop", "/w/work")
    move("/w/work", "/w/shop")
    assert history_of(home) == before


@pytest.mark.parametrize("order", list(permutations("abc")))
def test_moves_into_one_place_are_undone_in_any_order(home, order):
    for number, name in enumerate("abc", 1):
        held_in(home, number, f"/w/{name}")
        home.write(f"projects/-w-{name}/memory/{name}.md", name)
    home.write("history.jsonl", lines(*(prompt(f"/w/{n}", i) for i, n in enumerate("abc", 1))))
    before = history_of(home)
    for name in "abc":
        move(f"/w/{name}", "/w/work")
    for name in order:
        move("/w/work", f"/w/{name}")
    assert before.items() <= history_of(home).items()
    assert not names(home, "-w-work")


def test_a_place_that_was_merged_into_moves_on_whole(home):
    held_in(home, 1, "/w/a")
    held_in(home, 2, "/w/b")
    move("/w/a", "/w/work")
    move("/w/b", "/w/work")
    move("/w/work", "/w/store")
    assert places() == {1: "/w/store", 2: "/w/store"}


def test_an_undo_leaves_a_project_that_began_under_the_new_place_later(home, scratch):
    shop, work = scratch.resolve() / "shop", scratch.resolve() / "work"
    (work / "blog").mkdir(parents=True)
    held_in(home, 1, shop)
    held_in(home, 2, work)
    move(shop, work)
    held_in(home, 3, work / "blog")
    move(work, shop)
    assert places() == {1: str(shop), 2: str(work), 3: str(work / "blog")}


def test_later_sessions_go_back_with_their_project_and_the_rest_on_request(home):
    fill_both(home, "/w/shop", "/w/work")
    move("/w/shop", "/w/work")
    held_in(home, 5, "/w/work")
    held_in(home, 6, "/w/work/blog/drafts")
    assert "claudefs-moves.json" in run("projects", "move", "/w/work", "/w/shop").err
    assert (places()[5], places()[6]) == ("/w/shop", "/w/work/blog/drafts")
    (home.path / "claudefs-moves.json").unlink()
    move("/w/work", "/w/shop")
    assert (places()[2], places()[3]) == ("/w/shop", "/w/shop/blog")


def test_a_merge_that_failed_at_any_step_is_finished_and_undone(home, monkeypatch):
    for moment in count():
        shutil.rmtree(home.path)
        fill_both(home, "/w/shop", "/w/work")
        before = history_of(home)
        with monkeypatch.context() as patch:
            faults = Faults(patch, disk_is_full, moment.__eq__, ("rename", "replace", "unlink"))
            run("projects", "move", "/w/shop", "/w/work", "--no-cache", status=None)
        if not faults.has_struck:
            break
        move("/w/shop", "/w/work")
        move("/w/work", "/w/shop")
        assert history_of(home) == before, moment
    assert moment > 10


def test_only_the_main_root_is_written(home, scratch):
    held_in(home, 1, "/w/shop")
    other = Home(scratch / "other")
    held_in(other, 2, "/w/shop")
    before = tree(other)
    claudefs.move_project(claudefs.Root(home, also=other), "/w/shop", "/w/store")
    assert (places(), tree(other)) == ({1: "/w/store"}, before)


def test_two_moves_do_not_run_at_once(home):
    fill(home)
    with exclusively(str(home.path / "projects")):
        assert "another move" in run("projects", "move", "/w/shop", "/w/store", status=3).err


@pytest.fixture
def refill(home, tmp_path):
    fill(home)
    shutil.copytree(home.path, tmp_path / "start")

    def refill():
        shutil.rmtree(home.path)
        shutil.copytree(tmp_path / "start", home.path)

    return refill


def killed_at(moment, home, old, new):
    pid = os.fork()
    if pid == 0:
        try:
            kill = partial(signal.raise_signal, signal.SIGKILL)
            Faults(pytest.MonkeyPatch(), kill, moment.__eq__, STEPS)
            claudefs.move_project(claudefs.Root(home, cache=False), old, new)
        finally:
            os._exit(0)
    was_killed = os.WIFSIGNALED(os.waitpid(pid, 0)[1])
    age_locks(home)
    return was_killed


def without_our_own(files):
    """Without a lock that outlived its holder, and the note for an undo, whose time varies."""
    ours = (".lock", "claudefs-moves.json")
    return {name: file for name, file in files.items() if not name.endswith(ours)}


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.sweep
@pytest.mark.parametrize("new", ["/w/store", "/w/shop/inner", "/w/shopping", "/w-shop"])
def test_killed_at_any_step_it_has_lost_nothing_and_running_again_finishes(home, refill, new):
    texts = sorted(event.text for event in claudefs.read_events(home))
    claudefs.move_project(home, "/w/shop", new)
    after = without_our_own(tree(home))
    for moment in count():
        refill()
        if not killed_at(moment, home, "/w/shop", new):
            break
        assert sorted(event.text for event in claudefs.read_events(home)) == texts
        claudefs.move_project(home, "/w/shop", new)
        assert without_our_own(tree(home)) == after, moment
    assert moment > 15


def test_a_failure_at_any_step_is_told_and_running_again_finishes(home, refill, monkeypatch):
    move()
    after = without_our_own(tree(home))
    for moment in count():
        refill()
        with monkeypatch.context() as patch:
            faults = Faults(patch, disk_is_full, moment.__eq__, STEPS)
            done = run("projects", "move", "/w/shop", "/w/store", "--no-cache", status=None)
        if not faults.has_struck:
            break
        if done.returncode:
            assert (done.returncode, "the same command finishes" in done.err) == (3, True)
        age_locks(home)
        move()
        assert without_our_own(tree(home)) == after, moment
    assert moment > 15


def test_the_terminal_sums_up_by_folder_and_says_what_is_left(home):
    fill(home)
    shown = screen("projects", "move", "/w/shop", "/w/store")
    assert "moved      -w-shop → -w-store\n           1 session, memory, sessions-index" in shown
    assert "relocated  1 session to /w/store/api\n" in shown
    assert "updated    2 prompts in history.jsonl\n" in shown
    assert "belongs to /w/shop-api" in shown
    assert ".claude.json" in shown


def test_the_terminal_names_every_project_but_not_every_folder(home):
    for number in range(1, 6):
        held_in(home, number, f"/w/shop/{number}")
    shown = screen("projects", "move", "/w/shop", "/w/store")
    assert (shown.count("→"), shown.count("1 session to /w/store/")) == (1, 5)
    assert "from 4 more folders" in shown


def test_projects_marks_a_directory_that_is_gone(home, scratch):
    held_in(home, 1, scratch)
    held_in(home, 2, scratch / "lost")
    assert pluck("gone", get("projects")) == [True, False]
    assert [" gone " in line for line in screen("projects").splitlines()] == [False, True, False]
    assert run("projects", "-p", ".").out == run("-p", ".", "projects", "list").out


def renames(root=None):
    found = get("doctor", root=root, status=None)
    return [finding for finding in found if finding["check"] == "renamed-folder"]


@pytest.mark.parametrize("name", ["it's a.store", "shop-2", "deep/" * 45 + "store"])
@needs_posix("the shell line that it expects")
def test_doctors_advice_completes_a_rename_by_hand(home, scratch, name):
    new = scratch / name
    new.mkdir(parents=True)
    folder = held_in(home, 1, scratch / "shop").parent
    assert renames() == []
    folder.rename(folder.with_name(encode_path(str(new))))
    (finding,) = renames()
    run(*shlex.split(finding["advice"].split("`")[1])[1:])
    assert (places(), renames()) == ({1: str(new)}, [])


@needs_posix("the shell line that it expects")
def test_doctor_says_when_it_only_guesses_the_new_path(home):
    shutil.copytree(FIXTURES / "before-move", home.path, dirs_exist_ok=True)
    (home.path / "projects/-home-dev-shop").rename(home.path / "projects/-home-dev-store")
    (finding,) = renames()
    assert "move /home/dev/shop /home/dev/store`, if that is" in finding["advice"]


def test_doctor_advises_no_move_that_would_take_a_living_project_along(home, scratch):
    old, new = scratch / "shop", scratch / "store"
    old.mkdir(), new.mkdir()
    folder = held_in(home, 1, old).parent
    folder.rename(folder.with_name(encode_path(str(new))))
    held_in(home, 2, old)
    home.write("history.jsonl", {"project": str(old), "sessionId": sid(1)})
    (finding,) = renames()
    assert finding["advice"].startswith("leave it")


def test_doctor_does_not_take_a_worktrees_session_for_a_rename(home, scratch):
    worktree = scratch / "shop/.claude/worktrees/x"
    worktree.mkdir(parents=True)
    home.session(1, user("hi", cwd=str(scratch / "shop")), folder=encode_path(str(worktree)))
    home.write("history.jsonl", lines(prompt(scratch / "shop")))
    assert renames() == []
    shutil.rmtree(scratch / "shop")
    assert renames() == []


@pytest.mark.parametrize("root", [*FIXTURE_ROOTS, *CORPUS], ids=lambda root: root.name)
def test_doctor_sees_no_rename_where_there_was_none(root):
    assert renames(root) == []
