"""`doctor` warns of what the client's clean-up will delete, and of nothing else."""

import json
import os
import time

import pytest
from support.build import sid, user
from support.drive import get, pluck
from support.posix_only import needs_posix

PERIOD, DESKTOP = "cleanupPeriodDays", "desktopSessionCleanupPeriodDays"
USER, MANAGED = ".claude/settings.json", ".claude/remote-settings.json"
PROJECT, LOCAL = "other/.claude/settings.json", "other/.claude/settings.local.json"


def aged(path, days):
    then = time.time() - days * 86400
    os.utime(path, (then, then))
    return str(path)


def expiring(*args):
    return {found["path"] for found in get("doctor", *args) if found["check"] == "expiring"}


@pytest.mark.parametrize(
    ("settings", "entrypoint", "days", "goes"),
    [
        ({}, "cli", 22, False),
        ({}, "cli", 24, True),
        ({USER: {PERIOD: 365}}, "cli", 60, False),
        ({USER: {PERIOD: 10**9}}, "cli", 60, False),
        ({USER: {PERIOD: 0}}, "cli", 60, False),
        ({USER: "{ not JSON"}, "cli", 60, False),
        ({USER: {PERIOD: 3650}, MANAGED: {PERIOD: 7}}, "cli", 6, True),
        ({USER: {PERIOD: 7}, PROJECT: {PERIOD: 7}, MANAGED: {PERIOD: 365}}, "cli", 60, False),
        ({USER: {PERIOD: 365}, PROJECT: {PERIOD: 5}}, "cli", 6, True),
        ({USER: {PERIOD: 0}, PROJECT: {PERIOD: 5}}, "cli", 6, True),
        ({USER: {PERIOD: 365}, PROJECT: {PERIOD: 5}, LOCAL: {PERIOD: 90}}, "cli", 60, False),
        ({PROJECT: {PERIOD: 365}}, "cli", 60, True),
        ({}, "claude-desktop", 60, False),
        ({USER: {PERIOD: 7}}, "local-agent", 60, False),
        ({USER: {DESKTOP: 50}}, "claude-desktop", 60, True),
        ({USER: {DESKTOP: 90}}, "claude-desktop", 60, False),
        ({MANAGED: {PERIOD: 50}}, "claude-desktop", 60, True),
    ],
)
def test_expiry_goes_by_the_clients_settings(home, scratch, settings, entrypoint, days, goes):
    for name, content in settings.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_text(content if isinstance(content, str) else json.dumps(content))
    path = aged(home.session(1, user("a", entrypoint=entrypoint)), days)
    home.session(2, user("b", cwd=str(scratch / "other"), version="2.1.358"), folder="-other")
    assert expiring("-p", "/w/shop") == ({path} if goes else set())


@needs_posix("the paths that it expects")
def test_the_advice_names_the_setting_that_decides(home):
    home.session(1, user("a"))
    home.write("remote-settings.json", {PERIOD: 3})
    (advice,) = pluck("advice", get("doctor"))
    assert advice.endswith(f"raise {PERIOD} in ~/.claude/remote-settings.json")


def test_an_older_client_deletes_desktop_sessions_too(home):
    path = aged(home.session(1, user("a", entrypoint="claude-desktop", version="2.1.247")), 60)
    assert expiring() == {path}


def test_a_living_session_loses_its_old_parts_but_not_its_subagents(home):
    session = home.session(1, user("a", slug="pea"))
    aged(home.agent(1, "a1", user("b")), 60)
    home.write(f"projects/-w-shop/{sid(1)}/tool-results/new.txt", "x")
    parts = [
        home.write(f"projects/-w-shop/{sid(1)}/tool-results/old.txt", "x"),
        home.write(f"projects/-w-tree/{sid(1)}/tool-results/old.txt", "x"),
        home.write(f"file-history/{sid(1)}/abc@v1", "x").parent,
        home.task(sid(1), 1).parent,
        home.write("plans/pea.md", "# Pea"),
    ]
    assert expiring() == set()
    old = {aged(path, 28) for path in parts}
    assert expiring() == old
    assert expiring("-p", "/elsewhere") == set()
    aged(session, 28)
    assert expiring() == {str(session)}
