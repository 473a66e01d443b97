"""`tasks`: reading, drawing, history, and edits that the client accepts."""

import json
import shutil
import subprocess
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.build import sid, user
from support.drive import FIXTURES, command, get, need, pluck, run, screen

from claudefs import Task
from claudefs.teams.tasks.dependencies import Dependencies

SPEC = FIXTURES / "spec"


def stored(home, number):
    return json.loads((home.path / f"tasks/crew/{number}.json").read_bytes())


def test_tasks_are_in_numeric_order_with_icons_and_can_be_filtered():
    assert pluck("id", get("tasks", root=SPEC)) == ["1", "2", "10"]
    assert pluck("id", get("tasks", "ide", "--all", root=SPEC)) == ["1", "2", "3", "10"]
    assert pluck("id", get("tasks", "--status", "completed,deleted", root=SPEC)) == ["1", "3"]
    assert pluck("id", get("tasks", "--owner", "designer", root=SPEC)) == ["2"]
    assert get("tasks", "show", "ide", 2, root=SPEC)["active_form"] == "Drawing the pane"
    shown = screen("tasks", "--all", root=SPEC)
    assert all(icon in shown for icon in ("[ ]", "[=]", "[X]", "[-]"))


def test_ready_means_pending_with_no_open_blocker(home):
    home.task("crew", 1, status="completed")
    home.task("crew", 2, blockedBy=["1", "99"])
    home.task("crew", 3, blockedBy=["2"])
    home.task("crew", 4, metadata={"_internal": True})
    assert pluck("id", get("tasks", "--ready")) == ["2"]


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("5161f5b3", "session-5161f5b3"),
        ("My List.v1", "My-List-v1"),
        ("ce0b", "ce0b0177-7ddf-481f-8e76-76993e7ab281"),
    ],
)
def test_a_list_is_found_by_its_team_its_name_or_its_session(name, folder):
    assert set(pluck("list", get("tasks", name, root=FIXTURES / "2.1.358"))) == {folder}


def test_a_wiped_list_is_explained_and_rebuilt(home):
    shutil.copytree(FIXTURES / "2.1.358/projects", home.path / "projects")
    home.write("tasks/session-5161f5b3/.highwatermark", "11")
    assert "--history" in screen("tasks", "5161f5b3")
    statuses = [
        "completed",
        "completed",
        "deleted",
        "completed",
        "completed",
        "completed",
        "pending",
    ]
    for _ in range(2):  # The second time, the list's folder is gone too.
        found = {t["id"]: t for t in get("tasks", "5161f5b3", "--history", "--all")}
        assert pluck("status", found.values()) == statuses
        assert (found["2"]["blocked_by"], found["2"]["owner"]) == (["1"], "researcher")
        shutil.rmtree(home.path / "tasks", ignore_errors=True)


def test_graphs_name_cycles_and_missing_blockers(home):
    home.task("crew", 1, blockedBy=["2"], subject='say "hi" <b> \\')
    home.task("crew", 2, blockedBy=["1", "9"])
    for drawing in ("tree", "mermaid", "dot"):
        text = run("tasks", "graph", "crew", "--as", drawing).out
        assert "cycle: #1 → #2 → #1" in text
        assert "#2 waits for #9" in text
    svg = subprocess.run(
        [need("dot"), "-Tsvg"], input=text, capture_output=True, text=True, check=True
    )
    assert "say &quot;hi&quot; &lt;b&gt; \\" in svg.stdout


@pytest.mark.parametrize(
    ("first", "second", "ready"),
    [({"blocks": ["2"]}, {}, ["1", "2"]), ({}, {"blockedBy": ["1"]}, ["1"])],
    ids=["only in blocks", "only in blockedBy"],
)
def test_ready_and_the_graph_agree_on_a_one_sided_dependency(home, first, second, ready):
    home.task("crew", 1, **first)
    home.task("crew", 2, **second)
    assert pluck("id", get("tasks", "--ready")) == ready
    drawn = run("tasks", "graph", "crew").out.splitlines()
    assert [line[-1] for line in drawn if line.startswith("[ ]")] == ready


def test_edits_allow_for_a_half_written_dependency(home):
    home.task("crew", 1, blocks=["2"])
    home.task("crew", 2)
    assert "cycle" in run("tasks", "update", "crew", 1, "--blocked-by", 2, status=2).err
    run("tasks", "update", "crew", 2, "--status", "deleted")
    assert stored(home, 1)["blocks"] == []


def test_a_long_chain_needs_no_recursion(home):
    home.task("crew", 1)
    for number in range(2, 1501):
        home.task("crew", number, blockedBy=[str(number - 1)])
    assert len(run("tasks", "graph", "crew").out.splitlines()) == 1500


def graph_of(blockers):
    return Dependencies(
        Task(list="crew", id=str(number), blocked_by=[str(other) for other in others])
        for number, others in enumerate(blockers)
    )


@given(st.lists(st.sets(st.integers(0, 7), max_size=3), max_size=8))
def test_cycles_name_each_task_that_waits_for_itself_once(blockers):
    graph = graph_of(blockers)
    cycles = graph.cycles()
    named = [name for cycle in cycles for name in cycle.chain[1:] + cycle.others]
    assert sorted(named) == [name for name in graph.tasks if graph.path(name, {name})]
    for cycle in cycles:
        assert all(blocked in graph.blocks[blocker] for blocker, blocked in pairwise(cycle.chain))


@pytest.mark.parametrize(
    "blockers",
    [
        [[1], *([number] for number in range(2999))],
        [range(1500, 3000), *([number] for number in range(1499)), *([1499] for _ in range(1500))],
    ],
    ids=["a chain behind a cycle", "many long cycles"],
)
def test_the_search_for_cycles_visits_each_task_a_few_times(blockers):
    class Counting(dict):
        visits = 0

        def __getitem__(self, name):
            Counting.visits += 1
            return super().__getitem__(name)

    graph = graph_of(blockers)
    graph.blocks, graph.blockers = Counting(graph.blocks), Counting(graph.blockers)
    assert len(graph.cycles()) == 1
    assert Counting.visits <= 3 * len(blockers)


def test_add_follows_the_clients_ids_and_schema(home):
    home.team("crew", "qa")
    home.task("crew", 2)
    home.write("tasks/crew/.highwatermark", "7")
    assert get("tasks", "add", "crew", "New", "--blocked-by", 2, "--owner", "qa")["id"] == "8"
    fields = {"subject": "New", "description": "", "status": "pending", "owner": "qa"}
    assert stored(home, 8) == {"id": "8", **fields, "blocks": [], "blockedBy": ["2"]}
    assert stored(home, 2)["blocks"] == ["8"]
    names = sorted(path.name for path in (home.path / "tasks/crew").iterdir())
    assert names == [".highwatermark", ".lock", "2.json", "8.json"]
    (assignment,) = get("inbox", "qa")
    assert (assignment["type"], assignment["payload"]["taskId"]) == ("task_assignment", "8")


def test_a_session_without_a_team_has_its_own_list(home):
    home.session(1, user("hi"))
    assert get("tasks", "add", "latest", "Solo")["list"] == sid(1)


def test_wrong_names_change_nothing(home):
    home.team("crew", "qa")
    home.task("crew", 1)
    for words in (
        "add crw x",
        "add ../x y --create",
        "add crew x --owner q",
        "add crew x --blocked-by 5",
        "update crew 5 --subject x",
        "update crew ../1 --subject x",
        "update crew 1",
    ):
        run("tasks", *words.split(), status=2)
    assert [path.name for path in home.path.glob("tasks/**/*.json")] == ["1.json"]
    assert get("tasks", "add", "My List", "x", "--create")["list"] == "My-List"


def test_update_keeps_unknown_keys_and_mends_the_rest(home):
    home.task("crew", 1, id=1, description=None, owner="qa", extra=[1])
    updated = get("tasks", "update", "crew", 1, "--status", "completed", "--owner", "")
    assert updated["owner"] is None
    fields = {"subject": "Task 1", "description": "", "status": "completed", "extra": [1]}
    assert stored(home, 1) == {"id": "1", **fields, "blocks": [], "blockedBy": []}


def test_dependencies_stay_in_step_and_never_loop(home):
    for number in (1, 2, 3):
        home.task("crew", number)
    run("tasks", "update", "crew", 2, "--blocked-by", 1)
    run("tasks", "update", "crew", 3, "--blocked-by", "1,2")
    assert "#1 → #3 → #1" in run("tasks", "update", "crew", 1, "--blocked-by", 3, status=2).err
    run("tasks", "update", "crew", 1, "--blocked-by", 1, status=2)
    run("tasks", "update", "crew", 2, "--unblock", 1)
    assert (stored(home, 1)["blocks"], stored(home, 2)["blockedBy"]) == (["3"], [])
    assert get("tasks", "update", "crew", 3, "--status", "deleted")["status"] == "deleted"
    assert stored(home, 1)["blocks"] == stored(home, 2)["blocks"] == []
    assert get("tasks", "add", "crew", "next")["id"] == "4"


@pytest.mark.parametrize(
    ("lock", "words"), [(".lock.lock", "add crew x"), ("1.json.lock", "update crew 1 --subject x")]
)
def test_the_clients_locks_are_waited_for(home, start, lock, words):
    held = home.task("crew", 1).with_name(lock)
    held.mkdir()
    editor = start("tasks", *words.split())
    with pytest.raises(subprocess.TimeoutExpired):
        editor.process.wait(1)
    held.rmdir()
    assert pluck("subject", editor.finish()[1]) == ["x"]


def test_an_edit_that_cannot_finish_does_not_begin(home):
    home.team("crew", "qa")
    home.task("crew", 1).with_name("1.json.lock").touch()
    run("tasks", "add", "crew", "x", "--blocked-by", 1, status=3)
    run("tasks", "add", "crew", "x", "--owner", "qa", "--from", 'a" b="', status=2)
    assert pluck("id", get("tasks")) == ["1"]


def test_parallel_adds_get_distinct_ids(home):
    home.team("crew")
    add = command(["tasks", "add", "crew", "job", "--fields", "id"])
    started = [subprocess.Popen(add, stdout=subprocess.PIPE) for _ in range(10)]
    assert sorted(int(process.communicate()[0]) for process in started) == list(range(1, 11))


def test_create_makes_no_list_of_a_name_that_means_several_sessions(home):
    for number in (1, 2):
        home.session(number, user("hi"))
    assert "matches 2" in run("tasks", "add", "0000000", "x", "--create", status=2).err
    assert not (home.path / "tasks").exists()
