"""Every command agrees on which team a session is in."""

import pytest
from support.build import assistant, call, letter, result, sid, user
from support.drive import get, pluck

import claudefs

TEAM = "session-00000001"


@pytest.fixture
def cleared(home):
    """Session 2 follows the lead's /clear, and only its teammate's sidecar names the team."""
    home.session(1, user("before"))
    created = result("Task #1 created successfully: Ship", toolUseResult={"task": {"id": "1"}})
    home.session(2, user("after"), call("TaskCreate", {"subject": "Ship"}), created)
    home.agent(2, "a1", letter("team-lead", "test it"), assistant("tested"))
    sidecar = {"agentType": "qa", "name": "qa", "teamName": TEAM}
    home.write(f"projects/-w-shop/{sid(2)}/subagents/agent-a1.meta.json", sidecar)


def test_a_lead_after_clear_has_the_history_of_its_removed_team(cleared):
    assert pluck("list", get("tasks", sid(2), "--history")) == [TEAM]
    assert pluck("team", get("inbox", "--history")) == [TEAM]
    assert pluck("text", get("cat", f"qa@{sid(2)}", "-k", "reply")) == ["tested"]


def test_a_lead_after_clear_names_its_team_and_its_list(home, cleared):
    home.team(TEAM, "qa")
    home.task(TEAM, 7)
    assert get("teams", "show", sid(2))["name"] == TEAM
    assert pluck("id", get("tasks", sid(2))) == ["7"]


def test_following_a_team_takes_in_its_lead_after_clear(home, cleared):
    wanted = claudefs.EventFilter(kinds=["prompt"])
    events = claudefs.follow_events(home, team=TEAM, wanted=wanted, last=1, poll=True)
    assert next(iter(events)).text == "after"


def test_watching_a_lead_after_clear_takes_in_its_team(home, cleared):
    home.team(TEAM, "qa")
    changes = claudefs.watch(home, "team", session=sid(2), initial=True, on_ready=pytest.fail)
    assert next(changes).record["name"] == TEAM


def test_a_teammate_in_a_pane_has_the_list_of_its_team(home):
    home.team("crew", "qa")
    home.task("crew", 7)
    home.session(2, user("go", teamName="crew", agentName="qa"))
    assert pluck("id", get("tasks", sid(2))) == ["7"]


def test_a_config_outweighs_an_earlier_team_of_the_same_session(home):
    home.team("second", "qa")
    home.task("first", 1)
    home.task("second", 2)
    home.session(1, user("go", teamName="first"))
    assert pluck("list", get("tasks", sid(1))) == ["second"]


def test_the_folder_of_inboxes_does_not_hide_the_lead_of_a_mixed_case_team(home):
    home.team("Shop Crew", "qa", folder="shop-crew")
    home.inbox("Shop-Crew", "qa")
    home.session(1, user("lead"))
    assert pluck("text", get("cat", "@Shop Crew")) == ["lead"]
