"""The active branch, the tree, and links between sessions."""

import pytest
from support.build import assistant, call, chain, record, result, sid, user
from support.drive import FIXTURES, get, need_module, on_fixtures_and_corpus, pluck, run

import claudefs


def active(*args, **options):
    return pluck("text", get("cat", "--active", *args, **options))


def test_a_rewind_abandons_its_branch_and_its_subagents(home):
    start = chain(user("one"), assistant("1"))
    spawn = call("Agent", {"prompt": "dig"})
    home.session(
        1,
        *chain(*start, user("wrong"), spawn),
        *chain(user("right", parentUuid=start[1]["uuid"]), assistant("2")),
    )
    home.agent(1, "a", user("dig"))
    assert active(sid(1), "--subagents") == ["one", "1", "right", "2"]
    nodes = get("sessions", "tree", sid(1))
    texts = {node["id"]: node["text"] for node in nodes}
    found = [(node["text"], texts.get(node["parent"]), node["active"]) for node in nodes[2:]]
    assert found == [("wrong", "one", False), ("right", "one", True), ("dig", "wrong", False)]
    assert "(rewound) wrong" in run("sessions", "tree", sid(1)).out


def test_a_rewind_to_the_very_start(home):
    home.session(1, *chain(user("wrong"), assistant("1")), *chain(user("right"), assistant("2")))
    assert active(sid(1)) == ["right", "2"]


def test_parallel_calls_are_no_branches(home):
    calls = chain(user("go"), call("Read", {"path": "a"}, "a"), call("Read", {"path": "b"}, "b"))
    results = [
        result(name.upper(), name, parentUuid=made["uuid"])
        for name, made in zip("ab", calls[1:], strict=True)
    ]
    home.session(1, *calls, *results, assistant("done", parentUuid=results[0]["uuid"]))
    assert active(sid(1)) == ["go", "a", "b", "A", "B", "done"]


@pytest.mark.parametrize("resolvable", [True, False])
def test_compactions_are_joined(home, resolvable):
    before = chain(user("early"), assistant("1"))
    link = before[1]["uuid"] if resolvable else sid(9)
    boundary = record("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=link)
    home.session(1, *before, *chain(boundary, user("so far", isCompactSummary=True), user("late")))
    assert active(sid(1), "--kind", "prompt") == ["early", "late"]
    assert pluck("kind", get("sessions", "tree", sid(1))) == [
        "session",
        "prompt",
        "compaction",
        "prompt",
    ]


def test_missing_late_and_looping_parents_lose_nothing(home):
    records = chain(*(user(str(n)) if n % 2 else assistant(str(n)) for n in range(1, 9)))
    records[0]["parentUuid"], records[2]["parentUuid"] = records[1]["uuid"], sid(9)
    records[4], records[5] = records[5], records[4]
    home.session(1, *records)
    assert sorted(active(sid(1))) == list("12345678")


@pytest.mark.parametrize("count", [3_000, pytest.param(100_000, marks=pytest.mark.sweep)])
def test_a_long_chain_needs_no_recursion(home, count):
    home.session(1, *chain(*(user("p") if n % 2 else assistant("r") for n in range(count))))
    assert run("cat", "--active", sid(1)).out.count("\n") == count
    assert run("sessions", "tree", sid(1)).out.count("\n") == count // 2 + 1


@pytest.mark.parametrize(
    ("root", "earlier", "later", "kind"),
    [
        ("2.1.358", "06abbadf", "c47fce02", "fork"),
        ("2.1.358", "b467847d", "9f70a43a", "branch"),
        ("2.1.49", "9944fabf", "19aa7924", "fork"),
        ("2.1.49", "71037a0b", "c39212f0", "branch"),
        ("1.0-2.0", "10000001", "10000002", "continuation"),
    ],
)
def test_links_between_sessions(root, earlier, later, kind):
    first, second = (
        get("sessions", "show", name, root=FIXTURES / root) for name in (earlier, later)
    )
    assert (second["continues"], first["continued_by"]) == (first["id"], [second["id"]])
    assert get("sessions", "tree", earlier, root=FIXTURES / root)[-1]["kind"] == kind


@pytest.mark.parametrize(
    ("root", "session", "prompt"),
    [
        ("2.1.358", "5161f5b3", "Start a planner"),
        ("1.0-2.0", "10000001", "Why is the feed empty?"),
        ("1.0-2.0", "20000001", "Count the drafts"),
    ],
)
def test_a_subagent_hangs_on_the_prompt_of_its_call(root, session, prompt):
    nodes = {node["id"]: node for node in get("sessions", "tree", session, root=FIXTURES / root)}
    agent = [node for node in nodes.values() if node["kind"] == "subagent"][-1]
    assert (nodes[agent["parent"]]["text"], bool(agent["text"])) == (prompt, True)


@on_fixtures_and_corpus
def test_we_have_all_that_the_sdk_has(roots, monkeypatch):
    from claudefs.sessions.resolve import find_session
    from claudefs.sessions.subagents import read_agent_threads

    sdk, compared = need_module("claude_agent_sdk"), 0
    for path in roots():
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(path))
        root = claudefs.Root(path)
        for session in (s for s in claudefs.list_sessions(root) if s.path):
            branch = read_agent_threads(root, find_session(root, session.id), subagents=False)
            parsed_records = branch.active_records(claudefs.EventFilter(kinds=["all"]))
            theirs = {message.uuid for message in sdk.get_session_messages(session.id)}
            assert theirs <= {e.uuid for parsed in parsed_records for e in parsed.events}, (
                session.path
            )
            compared += len(theirs)
    assert compared > 300
