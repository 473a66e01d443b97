import json
import os
import threading

import pytest
from support.build import Home, append, at, lines, sid, user
from support.drive import get, pluck, run
from support.faults import Faults, disk_is_full

import claudefs

LONG_AGO = 1_700_000_000_123_456_700


@pytest.fixture
def path(home):
    path = home.session(1, user("old talk", timestamp=at(1)))
    home.session(2, user("new talk", timestamp=at(2)))
    os.utime(path, ns=(LONG_AGO, LONG_AGO))
    return path


def test_it_appends_the_clients_records_and_keeps_the_session_old(path):
    before = path.read_bytes()
    done = get("sessions", "rename", sid(1), "  Café  ")
    assert done == {"session_id": sid(1), "title": "Café", "path": str(path)}
    assert list(map(json.loads, path.read_bytes().removeprefix(before).splitlines())) == [
        {"type": "agent-name", "agentName": "Café", "sessionId": sid(1)},
        {"type": "custom-title", "customTitle": "Café", "sessionId": sid(1)},
    ]
    assert path.stat().st_mtime_ns == LONG_AGO
    assert pluck("title", get("sessions")) == ["new talk", "Café"]
    assert len(os.listdir(path.parent)) == 2


def test_an_unended_line_does_not_swallow_the_title(home, path):
    append(path, b'{"type":"user","mess')
    before = path.read_bytes()
    claudefs.rename_session(home, sid(1), "Cart")
    assert path.read_bytes().startswith(before + b"\n{")
    assert claudefs.show_session(home, "Cart").id == sid(1)


def test_every_file_of_a_split_session_gets_the_title(home, path):
    home.session(1, {"type": "custom-title", "customTitle": "Stub"}, folder="-w-other")
    empty = home.session(1, folder="-w-third")
    claudefs.rename_session(home, sid(1), "Cart")
    assert claudefs.show_session(home, sid(1)).title == "Cart"
    assert empty.read_bytes() == b""


def test_what_is_no_title_or_no_session_of_the_root_is_refused(home, path, tmp_path):
    agent = home.agent(1, "a123456", user("help"))
    outside = Home(tmp_path / "other").session(1, user("elsewhere"))
    before = [each.read_bytes() for each in (path, agent, outside)]
    for words in [(sid(1), " \n\u200b"), ("a123456", "x"), (outside, "x"), ("", "x"), ("-", "x")]:
        run("sessions", "rename", *words, status=2)
    run("sessions", "rename", "-", "x", input=path.read_bytes(), status=2)
    assert [each.read_bytes() for each in (path, agent, outside)] == before


def test_a_writer_beside_it_loses_no_line(home, path):
    written = [user(f"line {number}") for number in range(500)]
    writer = threading.Thread(target=lambda: [append(path, each) for each in written])
    writer.start()
    for number in range(20):
        claudefs.rename_session(home, sid(1), f"Title {number}")
    writer.join()
    found = [json.loads(line) for line in path.read_bytes().splitlines() if line]
    assert [each for each in found[1:] if each["type"] == "user"] == written
    assert len(found) == 541


@pytest.mark.parametrize("meanwhile", [b"", lines(user("the client's"))], ids=["alone", "beside"])
def test_a_full_disk_takes_back_only_our_own_bytes(path, monkeypatch, meanwhile):
    before = path.read_bytes()

    def fail():
        if path.read_bytes() != before:
            append(path, meanwhile)
            disk_is_full()

    Faults(monkeypatch, fail, lambda _: True, ["fsync"])
    run("sessions", "rename", sid(1), "Cart", status=3)
    assert path.read_bytes().endswith(meanwhile) if meanwhile else path.read_bytes() == before
