"""`files` on real captures, against what each file truly held after every step."""

import base64
import json
import re
import shutil
import subprocess

import pytest
from support.drive import FIXTURES, REPO, get, need, pluck, run

from claudefs import ImpossibleError, list_file_versions, show_file

CAPTURES = ("recovery-1", "recovery-2")
ONE = FIXTURES / "recovery-1"
SHOP = "/home/dev/shop"
FORK = "561b835c"


def truth(name):
    """The time and the files of each step."""
    stored = json.loads((FIXTURES / f"{name}.truth.json").read_bytes())
    blobs = {
        key: blob["text"].encode() if "text" in blob else base64.b64decode(blob["base64"])
        for key, blob in stored["blobs"].items()
    }
    return [
        (step["time"], {path: blobs[key] for path, key in step["files"].items()})
        for step in stored["steps"]
    ]


def true_states(name):
    return {state for _, files in truth(name) for state in files.items()}


def recovered(root, name):
    found = []
    for path in sorted({path for path, _ in true_states(name)}):
        try:
            versions = list_file_versions(root, path)
        except ImpossibleError:
            continue
        found += [show_file(root, path, version=each.version) for each in versions]
    return found


@pytest.mark.parametrize("has_backups", [True, False])
@pytest.mark.parametrize("name", CAPTURES)
def test_every_exact_version_is_what_the_file_held_at_that_time(home, name, has_backups):
    shutil.copytree(FIXTURES / name, home.path, dirs_exist_ok=True)
    if not has_backups:
        shutil.rmtree(home.path / "file-history")
    exact = [version for version in recovered(home, name) if version.exact]
    assert len(exact) >= 4
    for version in exact:
        steps = truth(name)
        following = next(n for n, (time, _) in enumerate(steps) if time >= version.timestamp)
        # A backup or an original can be from within a step, just before that changed the file.
        first = following - 1 if version.source in ("backup", "original") else following
        assert version.data in [
            files.get(version.path) for _, files in steps[first : following + 1]
        ]


@pytest.mark.parametrize("name", CAPTURES)
def test_every_backup_is_an_exact_version(name):
    backups = {path.read_bytes() for path in (FIXTURES / name).glob("file-history/*/*")}
    assert len(backups) > 10
    assert backups <= {each.data for each in recovered(FIXTURES / name, name) if each.exact}


def test_the_docs_give_the_true_share_of_recovered_states():
    counts = [0, 0, 0]
    for name in CAPTURES:
        states, found = true_states(name), recovered(FIXTURES / name, name)
        counts[0] += len(states)
        counts[1] += len(states & {(each.path, each.data) for each in found})
        counts[2] += len(states & {(each.path, each.data) for each in found if each.exact})
    page = " ".join((REPO / "docs/files.md").read_text(encoding="utf-8").split())
    said = re.search(r"(\d+) different states.*? (\d+) byte for byte.*? (\d+) of those", page)
    assert list(map(int, said.groups())) == counts


@pytest.mark.parametrize(
    ("name", "session", "first", "last", "by_hand"),
    [
        ("recovery-1", "400fb676", 0, 47, None),
        ("recovery-1", FORK, 47, 52, None),
        ("recovery-2", "dd63", 0, 56, f"{SHOP}/big60k.txt"),
    ],
)
def test_undoing_a_session_leaves_its_files_as_they_were_but_for_changes_by_hand(
    scratch, name, session, first, last, by_hand
):
    start, end = truth(name)[first][1], truth(name)[last][1]
    for path, data in end.items():
        (scratch / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        (scratch / path[1:]).write_bytes(data)
    patch = run("files", "diff", session, root=FIXTURES / name).stdout
    subprocess.run([need("git"), "apply", "-R"], input=patch, cwd=scratch / SHOP[1:], check=True)
    changed = pluck("path", get("files", session, root=FIXTURES / name))
    assert changed
    for path in changed:
        file = scratch / path[1:]
        data = file.read_bytes() if file.exists() else None
        if path == by_hand:
            added = set(truth(name)[31][1][path].split(b"\n")) - set(
                truth(name)[30][1][path].split(b"\n")
            )
            assert set(data.split(b"\n")) - set(start[path].split(b"\n")) == added
        else:
            assert data == start.get(path)


def test_what_a_fork_copied_counts_once_and_for_its_original():
    everything = {row["path"]: row for row in get("files", "--all", root=ONE)}
    assert everything[f"{SHOP}/cart.py"]["edits"] == 7
    assert everything[f"{SHOP}/win.txt"]["session_id"].startswith("400fb676")
    assert everything[f"{SHOP}/docs/new.md"]["action"] == "deleted"
    assert everything[f"{SHOP}/printed.txt"]["action"] == "created"
    (own,) = get("files", FORK, root=ONE)
    assert (own["path"], own["edits"], own["lines_added"]) == (f"{SHOP}/cart.py", 1, 1)
    shown = run("files", "show", "cart.py", "--before", FORK, root=ONE).stdout
    assert shown == truth("recovery-1")[48][1][f"{SHOP}/cart.py"]


def test_a_forks_links_stand_in_for_its_originals_backups(home):
    shutil.copytree(ONE, home.path, dirs_exist_ok=True)
    shutil.rmtree(next(home.path.glob("file-history/400fb676*")))
    assert run("files", "show", "win.txt", "--version", 1).stdout.count(b"\r\n") > 1


def test_a_subagents_change_is_its_own_and_its_sessions():
    (row,) = get("files", "a6a77c4323e83cec0", root=ONE)
    assert row["path"] == f"{SHOP}/src/ship.py"
    assert row in get("files", "400fb676", root=ONE)
    assert get("files", "log", "ship.py", root=ONE)[-1]["agent_id"] == "a6a77c4323e83cec0"


def test_a_period_and_a_project_narrow_the_list():
    late = get("files", "--all", "--since", "2026-12-25T11:37:00Z", root=ONE)
    assert [(row["path"], row["edits"]) for row in late] == [
        (f"{SHOP}/printed.txt", 1),
        (f"{SHOP}/cart.py", 1),
    ]
    assert get("files", "--all", "-p", "/elsewhere", root=ONE) == []


def test_a_time_picks_the_version_that_the_file_then_held():
    for time, files in truth("recovery-1")[2:15]:
        shown = run("files", "show", "cart.py", "--at", time, root=ONE)
        assert shown.stdout == files[f"{SHOP}/cart.py"]
    assert (
        "as early as" in run("files", "show", "cart.py", "--at", "2020-01", root=ONE, status=1).err
    )
    gone = run("files", "show", "new.md", "--at", "2026-12-25T11:37:00Z", root=ONE, status=1)
    assert "did not exist" in gone.err


def test_a_file_that_only_the_shell_changed_is_a_no_with_the_reason():
    assert "shell command" in run("files", "show", "conf.ini", root=ONE, status=1).err


def test_plans_are_not_listed_but_can_be_shown():
    root = FIXTURES / "dialogs"
    assert not any("plans" in path for path in pluck("path", get("files", "--all", root=root)))
    assert get("files", "log", "plan-a-discount-sparkling-giraffe.md", root=root)


@pytest.mark.parametrize("name", CAPTURES)
def test_an_archive_recovers_all_that_its_root_does(scratch, name):
    run("archive", "kept", root=FIXTURES / name)
    assert recovered(scratch / "kept", name) == recovered(FIXTURES / name, name)


def test_backups_that_the_client_deleted_are_found_in_another_root(home):
    shutil.copytree(ONE, home.path, dirs_exist_ok=True)
    run("archive", "kept")
    shutil.rmtree(home.path / "file-history")
    for words in (("log", "cart.py"), ("diff", "400fb676"), ("list", "--all")):
        assert get("files", *words, "--also", "kept") == get("files", *words, root=ONE)


def test_an_archive_from_before_backups_were_kept_can_be_added_to(scratch):
    shutil.copytree(FIXTURES / "archive-format-1", scratch / "kept")
    run("archive", "kept", root=ONE)
    assert get("files", "log", "win.txt", root="kept") == get("files", "log", "win.txt", root=ONE)
