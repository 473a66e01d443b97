"""One directory is one project, in each spelling that its system treats as the same."""

import ntpath
import os
from functools import partial
from types import SimpleNamespace

import pytest
from support.build import assistant, at, call, result, sid, user
from support.drive import get, pluck, run
from support.posix_only import need_posix

from claudefs import encode_path
from claudefs.base import paths, system

need_posix("an emulation of other systems")

SHARE = r"\\server\share"
LONG = "/Deep" * 45
PAIRS = {
    "wsl": ("/mnt/c/users/dev/shop", "/mnt/c/Users/Dev/Shop"),
    "wsl, long": (f"/mnt/d{LONG.lower()}", f"/mnt/d{LONG}"),
    "windows": (r"c:\work\shop", r"C:\Work\Shop"),
    "accents": ("/w/cafe\u0301s", "/w/cafés"),
    "mapped": (rf"{SHARE}\shop", r"Z:\shop"),
    "share": (r"Z:\shop", rf"{SHARE}\shop"),
}


@pytest.fixture
def mapped_drive(monkeypatch):
    """Resolve Z: to its share, as Python does on Windows."""

    def canonical_path(path):
        if path[:2].upper() == "Z:":
            return SHARE + path[2:]
        return path if paths.is_windows_path(path) else os.path.realpath(path)

    monkeypatch.setattr(system, "HAS_DRIVES", True)
    monkeypatch.setattr(system, "canonical_path", canonical_path)
    with_ntpath = SimpleNamespace(path=ntpath, environ=os.environ)
    monkeypatch.setattr("claudefs.upkeep.moving.places.os", with_ntpath)
    paths._behind.cache_clear()
    yield
    paths._behind.cache_clear()


@pytest.fixture(params=PAIRS)
def spellings(request, home):
    """Two spellings, each with a session and some memory. The second has the newer session."""
    if request.param in ("mapped", "share"):
        request.getfixturevalue("mapped_drive")
    for number, path in enumerate(PAIRS[request.param], 1):
        said = {"cwd": path, "timestamp": at(number)}
        home.session(number, user("hi", **said), assistant("ok", **said), folder=encode_path(path))
        home.write(f"projects/{encode_path(path)}/memory/{number}.md", "remember")
    home.session(3, user("elsewhere", timestamp=at(9)))
    return PAIRS[request.param]


def test_either_spelling_selects_both(spellings):
    for path in spellings:
        assert pluck("id", get("sessions", "-p", path)) == [sid(2), sid(1)]
        assert pluck("id", get("sessions", "-p", path[:-1] + "*")) == [sid(2), sid(1)]


def test_they_are_listed_and_counted_as_one_under_the_newest(home, spellings):
    _, both = get("projects")
    assert (both["project"], both["folder"]) == (spellings[1], encode_path(spellings[1]))
    files = [path for path in home.path.glob("projects/**/*.*") if sid(3) not in path.name]
    assert (both["sessions"], both["disk_size"]) == (2, sum(f.stat().st_size for f in files))
    assert pluck("project", get("usage", "--by", "project")) == [spellings[1]]


def test_the_current_directorys_newest_session_may_have_either(spellings, monkeypatch):
    style = ntpath if paths.is_windows_path(spellings[0]) else os.path
    for path in spellings:
        there = SimpleNamespace(path=style, getcwd=partial(style.join, path, "src"))
        monkeypatch.setattr("claudefs.sessions.by_time.os", there)
        assert get("sessions", "show")["id"] == sid(2)


def test_tab_offers_the_project_once_as_it_was_begun(spellings):
    for path in spellings:
        offered = run("__complete", "sessions", "-p", path[:-1]).out
        assert offered.count(path[:-1]) == 1


def test_a_move_takes_both_with_their_memory(home, spellings):
    run("projects", "move", spellings[0], r"D:\store")
    assert pluck("folder", get("sessions", "-p", r"D:\store")) == ["D--store"] * 2
    assert sorted(os.listdir(home.path / "projects")) == ["-w-shop", "D--store"]
    assert sorted(os.listdir(home.path / "projects/D--store/memory")) == ["1.md", "2.md"]


def test_a_move_to_another_spelling_gathers_the_history_there(home, spellings):
    for old, new in (spellings, spellings, spellings[::-1]):
        run("projects", "move", old, new)
        assert pluck("project", get("sessions", "-p", old)) == [new, new]
        assert set(os.listdir(home.path / "projects")) == {"-w-shop", encode_path(new)}
        assert len(os.listdir(home.path / "projects" / encode_path(new) / "memory")) == 2


def test_a_mapped_drive_keeps_its_letter_in_a_folders_name(mapped_drive, home):
    names = run("encode-path", r"Z:\shop", "z:\\", rf"{SHARE}\shop").out.split()
    assert names == ["Z--shop", "Z--", "--server-share-shop"]
    home.session(1, user("hi", cwd=rf"{SHARE}\shop\src"), folder="--server-share-shop-src")
    run("projects", "move", r"Z:\shop", r"Z:\store")
    assert pluck("folder", get("sessions")) == ["Z--store-src"]


@pytest.mark.parametrize("place", ["/w", "/mnt/data"])
def test_case_tells_directories_apart_elsewhere(home, place):
    for number, path in enumerate([f"{place}/Shop", f"{place}/shop"], 1):
        home.session(number, user("hi", cwd=path), folder=encode_path(path))
    assert len(get("projects")) == 2
    assert pluck("id", get("sessions", "-p", f"{place}/shop")) == [sid(2)]


def test_a_file_on_a_drive_of_wsl_keeps_its_capitals(home):
    place = "/mnt/c/Shop"
    written = {"type": "create", "filePath": f"{place}/Cart.py", "content": "x\n"}
    wrote = call("Write", {"file_path": written["filePath"], "content": "x\n"}, cwd=place)
    done = result("ok", toolUseResult=written, cwd=place)
    home.session(1, user("go", cwd=place), wrote, done, folder=encode_path(place))
    assert run("files", "show", "Cart.py").out == "x\n"
    assert "b/Cart.py" in run("files", "diff", "latest").out
