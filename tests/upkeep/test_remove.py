import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from support.build import Home, append, at, now, register, result, sid, user
from support.drive import PATIENCE, command, get, pluck, run
from support.faults import Faults, disk_is_full
from support.posix_only import need_posix

import claudefs
from claudefs.base import system
from claudefs.index.cache import cache_file
from claudefs.upkeep.archive_directory import ArchiveDirectory

STEPS = ("mkdir", "rename", "chmod", "fsync", "utime", "replace", "unlink", "rmdir")
ONE, SHOP = sid(1), "projects/-w-shop"
INDEX, ENTRY = f"{SHOP}/sessions-index.json", f"{SHOP}/{ONE}.index-entry.json"
WAYS = {"trash": [], "archive": ["--archive", "kept"], "permanent": ["--permanent"]}


@pytest.fixture(autouse=True)
def trash(scratch, monkeypatch):
    """Send2Trash notes where the trash is when it is imported."""
    monkeypatch.setenv("XDG_DATA_HOME", str(scratch / "data"))
    for name in [name for name in sys.modules if name.startswith("send2trash")]:
        monkeypatch.delitem(sys.modules, name)
    return scratch / "data/Trash/files"


def need_trash():
    if sys.platform != "linux":
        pytest.skip("only on Linux can a test have a trash of its own")


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def fill(home):
    """Two sessions. Return the files of the first."""
    home.session(2, user("other talk", slug="other-plan"))
    home.write("history.jsonl", {"display": "zebra talk", "sessionId": ONE})
    home.write(INDEX, {"version": 1, "entries": [{"sessionId": ONE}, {"sessionId": sid(2)}]})
    for name in ("plans/other-plan.md", f"{SHOP}/memory/a.md", f"todos/{sid(2)}-agent-{ONE}.json"):
        home.write(name, name)
    others = tree(home)
    home.session(1, user("zebra talk", slug="own-plan"))
    home.session(1, user("earlier part", timestamp=at(0)), folder="-w-old")
    home.agent(1, "a111111", user("nested"))
    home.agent(1, "a222222", user("beside"), under="")
    home.write(f"{SHOP}/agent-a222222.meta.json", {})
    for name in (f"{ONE}.jsonl.superseded-1", f"{ONE}-LAPTOP.jsonl"):
        home.write(f"{SHOP}/{name}", json.dumps(user(name, timestamp=at(0))) + "\n")
    for name in (
        f"{SHOP}/{ONE}/tool-results/b1.txt", f"file-history/{ONE}/ab@v1", f"tasks/{ONE}/.lock",
        f"tasks/session-{ONE[:8]}/1.json", f"todos/{ONE}-agent-{ONE}.json", f"debug/{ONE}.txt",
        f"session-env/{ONE}/a.sh", f"image-cache/{ONE}/1.png", f"uploads/{ONE}/a.pem",
        "plans/own-plan.md", "plans/own-plan-agent-a111111.md",
        f"telemetry/1p_failed_events.{ONE}.{sid(2)}.json", f"security_warnings_state_{ONE}.json",
    ):  # fmt: skip
        home.write(name, name)
    return {name: data for name, data in tree(home).items() if name not in others}


def remove(*words, **options):
    return get("sessions", "rm", "--permanent", *words, **options)


def paths(action, records):
    return {Path(each["path"]).as_posix() for each in records if each["action"] == action}


def listed(home):
    found = claudefs.list_sessions(claudefs.Root(home, cache=False), include_hidden=True)
    return sorted((each.id, each.messages, each.subagents, each.disk_size) for each in found)


def test_all_that_is_its_own_goes_to_the_trash_and_can_be_put_back(home, trash):
    need_trash()
    own, before, sessions = fill(home), tree(home), get("sessions")
    done = run("sessions", "rm", ONE, "--json")
    assert paths("trashed", json.loads(done.out)) == own.keys()
    assert "history.jsonl still has" in done.err
    after = tree(home)
    assert json.loads(after.pop(INDEX)) == {"version": 1, "entries": [{"sessionId": sid(2)}]}
    assert after | own | {INDEX: before[INDEX]} == before
    assert not own.keys() & after.keys()
    assert not (home.path / "claudefs-removing").exists()

    (bundle,) = trash.iterdir()
    assert bundle.name.startswith(f"claude-session-{ONE}@")
    assert json.loads((bundle / ENTRY).read_bytes())["entries"] == [{"sessionId": ONE}]
    shutil.copytree(bundle, home, dirs_exist_ok=True)
    assert own.items() <= tree(home).items()
    assert pluck("messages", get("sessions")) == pluck("messages", sessions)


def test_the_manuals_undo_gives_the_latest_removal_and_keeps_the_folders_modes(
    home, trash, monkeypatch
):
    need_trash()
    path = home.session(1, user("first"))
    modes = [folder.stat().st_mode for folder in (home.path, *path.parents[:2])]
    undo = f"cp -a {trash}/claude-session-{ONE}@*/. {home.path}/"
    for second in (1, 2):
        monkeypatch.setattr("time.gmtime", lambda *_, at=second: (2026, 1, 1, 0, 0, at, 0, 1, 0))
        home.session(1, user(f"version {second}"))
        run("sessions", "rm", ONE)
        subprocess.run(undo, shell=True, check=True)
    assert pluck("title", get("sessions")) == ["version 2"]
    assert [folder.stat().st_mode for folder in (home.path, *path.parents[:2])] == modes


def test_doctor_tells_of_a_session_that_the_trash_restored(home):
    home.write(f"claudefs-removing/claude-session-{ONE}@1/{SHOP}/{ONE}.jsonl", "{}")
    assert pluck("check", get("doctor")) == ["half-removed"]


def test_a_dry_run_lists_the_same_and_changes_nothing(home):
    own, before = fill(home), tree(home)
    planned = remove(ONE, "--dry-run")
    assert tree(home) == before
    assert sum(pluck("size", planned)) == sum(map(len, own.values()))
    assert remove(ONE) == planned


def test_the_archive_gets_every_file_but_a_key(home, scratch):
    own = fill(home)
    key = home.write(f"uploads/{ONE}/server.key", "secret")
    done = get("sessions", "rm", ONE, "--archive", "kept")
    assert own.items() <= tree(scratch / "kept").items()
    assert (paths("archived", done), key.exists()) == (own.keys(), True)
    assert paths("kept", done) == {f"uploads/{ONE}/server.key"}
    assert pluck("id", get("sessions", root=scratch / "kept")) == [ONE]


def test_a_bad_copy_or_a_bad_archive_removes_nothing(home, monkeypatch):
    fill(home)
    before = tree(home)
    run("sessions", "rm", ONE, "--archive", home.path / "inner", status=2)
    run("sessions", "rm", ONE, "--archive", "", status=2)
    run("sessions", "rm", ONE, "--archive", "kept", "--permanent", status=2)
    monkeypatch.setattr(ArchiveDirectory, "update", lambda *_: None)
    assert "not a true copy" in run("sessions", "rm", ONE, "--archive", "kept", status=3).err
    assert tree(home) == before


def test_without_a_trash_nothing_is_removed(home, scratch, monkeypatch):
    need_trash()
    fill(home)
    before, sessions = tree(home), listed(home)
    (scratch / "data").write_text("no folder")
    assert "--archive DIR or --permanent" in run("sessions", "rm", ONE, status=3).err
    assert (tree(home), listed(home)) == (before, sessions)


def test_a_trash_that_would_delete_is_not_used(home, monkeypatch):
    path = home.session(1, user("talk"))
    assert not system.trash_would_delete(system.canonical_path(str(path)))
    assert system.trash_would_delete(r"\\server\share\root") == system.HAS_DRIVES
    monkeypatch.setattr(system, "trash_would_delete", lambda _: True)
    assert "--archive DIR or --permanent" in run("sessions", "rm", ONE, status=3).err
    assert path.exists()


def test_a_gone_session_can_be_removed_and_a_run_repeated(home):
    home.write(INDEX, {"entries": [{"sessionId": ONE, "firstPrompt": "long ago"}]})
    assert pluck("action", remove("long ago")) == ["updated"]
    assert get("sessions", "--all") == []
    assert "nothing is left" in run("sessions", "rm", ONE).err


def test_a_doubtful_name_stops_the_whole_run(home, tmp_path):
    fill(home)
    for number in (3, 4):
        home.session(number, user("twin"))
    home.team("crew", "tester", lead=2)
    home.write(INDEX, {"entries": [{"sessionId": "../plans"}]})
    outside = Home(tmp_path / "other").session(1, user("elsewhere"))
    before = tree(tmp_path / "home/.claude")
    for name in (
        "zebra", "twin", "0000", "", " ", "a111111", "agent-a222222", f"{ONE}-LAPTOP", "@crew",
        outside, home.path / SHOP / "agent-a222222.jsonl", "../plans", "memory", "self",
    ):  # fmt: skip
        run("sessions", "rm", "--permanent", sid(2), name, status=2)
    run("sessions", "rm", "--permanent", status=2)
    hook = json.dumps({"session_id": ONE, "transcript_path": f"{home.path}/{SHOP}/{ONE}.jsonl"})
    for piped in (hook, before[f"{SHOP}/{ONE}.jsonl"], '["zebra talk"]', '[{"id": "0"}]'):
        run("sessions", "rm", "--permanent", "-", input=piped, status=2)
    assert remove("-", input="") == remove("-", input="[]") == []
    assert claudefs.remove_sessions(home, [], permanent=True) == []
    assert (tree(home), outside.exists()) == (before, True)


def test_the_names_that_it_takes(home):
    files = [home.session(n, user(f"talk {n}", timestamp=at(n))) for n in range(1, 8)]
    remove(ONE[:8], "talk 2", files[2], "latest")
    remove("-", input=run("sessions", "--until", at(5), "--fields", "id").out)
    claudefs.remove_sessions(home, claudefs.list_sessions(home, limit=1), permanent=True)
    assert pluck("id", get("sessions")) == [sid(5)]


def test_a_session_with_an_odd_name_takes_nothing_of_that_name(home):
    home.write(f"{SHOP}/memory.jsonl", json.dumps(user("talk")) + "\n")
    home.write(f"{SHOP}/memory/a.md", "fact")
    home.task("memory", 1)
    assert paths("deleted", remove("memory")) == {f"{SHOP}/memory.jsonl"}


@pytest.mark.parametrize(
    "sign", ["alive", "elsewhere", "unreadable", "old client", "agent", "lead"]
)
def test_a_session_that_may_run_stops_the_whole_run(home, client, sign):
    fill(home)
    if sign == "old client":
        home.session(1, user("just now", version="2.1.49", timestamp=now()))
    elif sign == "agent":
        home.agent(1, "a333333", user("just now", version="2.1.49", timestamp=now()))
    elif sign == "unreadable":
        os.utime(home.write(f"sessions/{client.pid}.json", "{"), (0, 0))
    elif sign == "lead":
        home.team("crew", leadProcess={"pid": client.pid})
    else:
        register(home, client.pid, **({"pidDomain": "linux:pid:[1]"} if sign != "alive" else {}))
    before = tree(home)
    assert "running" in run("sessions", "rm", "--permanent", sid(2), ONE, status=3).err
    assert tree(home) == before


def test_a_session_that_starts_during_the_question_is_refused(home, client):
    path = home.session(1, user("talk"))
    with pytest.raises(claudefs.ClaudefsError, match="is running"):
        claudefs.remove_sessions(
            home, ONE, permanent=True, confirm=lambda _: bool(register(home, client.pid))
        )
    assert path.exists()


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_what_another_session_needs_stays_until_that_goes(home, separator):
    fill(home)
    output, team = f"{SHOP}/{ONE}/tool-results/b1.txt", f"session-{ONE[:8]}"
    unnamed = home.write(f"{SHOP}/{ONE}/tool-results/b2.txt", "only the parent's")
    saved = f"Full output saved to: /old/{output}".replace("/", separator)
    home.session(3, user("fork", slug="own-plan", teamName=team, agentName="a"), result(saved))
    plans = {"plans/own-plan.md", "plans/own-plan-agent-a111111.md"}
    assert paths("kept", remove(ONE, sid(3), "--dry-run")) == set()
    assert paths("kept", remove(ONE)) == {output, f"tasks/{team}", *plans}
    assert ((home.path / output).exists(), unnamed.exists()) == (True, False)
    assert plans <= paths("deleted", remove(sid(3)))
    assert paths("deleted", remove(ONE)) == {output, f"tasks/{team}/1.json"}


def test_a_team_keeps_its_task_list(home):
    fill(home)
    team = f"session-{ONE[:8]}"
    home.team(team, "tester")
    assert paths("kept", remove(ONE)) == {f"teams/{team}", f"tasks/{team}"}
    assert (home.path / f"tasks/{team}/1.json").exists()


@pytest.mark.parametrize("way", WAYS)
def test_no_link_is_followed_and_no_other_root_is_touched(home, tmp_path, monkeypatch, way):
    need_trash()
    other = Home(tmp_path / "other")
    fill(other)
    before = tree(other)
    monkeypatch.setenv("CLAUDEFS_ALSO", str(other.path))
    home.session(1, user("talk"))
    for name in (f"{SHOP}/{ONE}", "file-history"):
        (home.path / name).symlink_to(other.path / name)
    done = get("sessions", "rm", ONE, sid(2), *WAYS[way])
    assert paths("kept", done) == {f"{other.path}/file-history/{ONE}"}
    assert os.listdir(home.path / SHOP) == []
    (home.path / "projects/-linked").symlink_to(other.path / SHOP)
    assert "not followed" in run("sessions", "rm", sid(2), *WAYS[way], status=3).err
    assert tree(other) == before


@pytest.mark.parametrize("how", ["usual", "no cache", "locked"])
def test_the_words_leave_the_cache(home, how):
    fill(home)
    assert get("search", "zebra")
    cached = partial(tree, Path(cache_file()).parent)
    assert all(b"zebra" in data for data in cached().values())
    with closing(sqlite3.connect(cache_file())) as db:
        if how == "locked":
            need_posix("deleting an open file")
            db.execute("BEGIN IMMEDIATE")
        remove(ONE, *(["--no-cache"] if how == "no cache" else []))
    assert not any(b"zebra" in data for data in cached().values())


@pytest.mark.parametrize(
    ("words", "answer", "left"),
    [(["-"], b"n\n", 2), (["-"], b"y\n", 0), (["-", "--yes"], None, 0), ([ONE], None, 1),
     ([ONE, "--permanent"], b"\n", 2)],
)  # fmt: skip
def test_it_asks_on_the_terminal_also_at_the_end_of_a_pipeline(home, words, answer, left):
    need_trash()
    fill(home)
    ours, theirs = os.openpty()
    os.write(ours, answer or b"")
    done = subprocess.run(
        command(["sessions", "rm", *words], home),
        input=f"{ONE}\n{sid(2)}\n".encode(),
        stdout=subprocess.PIPE,
        stderr=theirs,
        timeout=PATIENCE,
    )
    assert (b"[y/N]" in os.read(ours, 65536)) == bool(answer)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, len(get("sessions"))) == (int(left == 2), left)


def killed_at(moment, words):
    pid = os.fork()
    if pid == 0:
        try:
            kill = partial(signal.raise_signal, signal.SIGKILL)
            Faults(pytest.MonkeyPatch(), kill, moment.__eq__, STEPS)
            run(*words)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(pid, 0)[1])


def failed_at(moment, words):
    with pytest.MonkeyPatch.context() as patch:
        faults = Faults(patch, disk_is_full, moment.__eq__, STEPS)
        done = run(*words, status=None)
    assert done.returncode == 0 or (done.returncode, "No space" in done.err) == (3, True)
    return faults.has_struck


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("struck_at", [killed_at, failed_at])
@pytest.mark.parametrize(
    "way",
    ["trash", *(pytest.param(way, marks=pytest.mark.sweep) for way in ("permanent", "archive"))],
)
def test_a_fault_at_any_step_loses_nothing_and_a_second_run_finishes(
    home, scratch, trash, way, struck_at
):
    need_trash()
    own = fill(home)
    before, whole = tree(home), listed(home)
    remove(ONE)
    after, without = tree(home), listed(home)
    words = ["sessions", "rm", "--no-cache", *WAYS[way]]
    for moment in count():
        for folder in (home.path, scratch / "data", scratch / "kept"):
            shutil.rmtree(folder, ignore_errors=True)
        for name, data in before.items():
            home.write(name, data)
        if not struck_at(moment, [*words, ONE]):
            break
        assert listed(home) in (whole, without), moment
        if way != "permanent":
            assert set(own.values()) <= set(tree(scratch).values()), moment
        # A pipeline that is run again no longer lists a session whose removal has begun.
        run(*words, "-", input=ONE if listed(home) == whole else "")
        assert tree(home) == after, moment
        if way != "permanent":
            (place,) = trash.iterdir() if way == "trash" else [scratch / "kept"]
            assert own.items() <= tree(place).items(), moment
            assert ONE.encode() in tree(place)[ENTRY], moment
    assert moment > 30


def interrupt(home, monkeypatch):
    """Stop a removal before its first file has moved, and leave its note."""

    def stop(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(os, "rename", stop)
        claudefs.remove_sessions(home, "talk", permanent=True)


def test_an_interrupted_removal_is_finished_only_in_its_own_way_or_by_name(home, monkeypatch):
    path = home.session(1, user("talk"))
    interrupt(home, monkeypatch)
    assert get("sessions") == get("sessions", "rm", "-", "--archive", "kept") == []
    assert path.exists()
    assert paths("archived", get("sessions", "rm", "talk", "--archive", "kept"))


def test_a_session_that_is_used_after_an_interrupted_removal_stays(home, monkeypatch):
    path = home.session(1, user("talk"))
    interrupt(home, monkeypatch)
    os.utime(home.path / f"claudefs-removing/{ONE}.json", (1, 1))
    append(path, user("more"))
    assert remove("-") == []
    assert pluck("messages", get("sessions")) == [2]
