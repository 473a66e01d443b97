"""Whatever a command prints as a session, every command takes."""

import pytest
from support.build import assistant, call, lines, register, sid, user
from support.drive import get, pluck, run, screen

COMMANDS = ["cat", "tail", "export", "sessions show", "sessions tree", "todos", "usage --session"]


def generated(title):
    return {"type": "ai-title", "aiTitle": title}


def custom(title):
    return {"type": "custom-title", "customTitle": title}


def meant_by(name, *options):
    return run("sessions", "show", "--fields", "id", *options, "--", name).out.strip()


@pytest.mark.parametrize("command", [*COMMANDS, "grep a", "tasks"])
def test_every_command_takes_a_generated_title_and_a_part_of_it(home, command):
    todo = {"todos": [{"content": "a todo", "status": "pending"}]}
    home.session(1, user("a"), call("TodoWrite", todo), generated("Fix login redirect"))
    home.session(2, user("another"), assistant("b"))
    home.task(sid(1), 1)
    wanted = run(*command.split(), sid(1)).out
    assert wanted
    for name in ("Fix login redirect", "REDIRECT"):
        assert run(*command.split(), name).out == wanted


@pytest.mark.parametrize(
    "title",
    [
        "mail bob@example.com",
        "bob@example",
        "session: why is it slow",
        "repair events.jsonl",
        "in C:\\new\\table, fix it",
        "two\nlines\tand \x1b[31mcolour\x07",
        "カートの合計を丸める" * 6,
        "a long title that " + "goes on and " * 30,
        "--help is wrong",
        "/review src/cart.py",
    ],
)
def test_a_title_is_taken_as_a_pipe_and_a_terminal_print_it(home, title):
    home.session(1, user("hi"), generated(title))
    piped = run("sessions", "--fields", "title").out.rstrip("\n")
    shown = screen("sessions").splitlines()[1].split("  ")[-1]
    home.session(2, user("other"))
    assert {meant_by(name) for name in (title, piped, shown)} == {sid(1)}


def test_a_whole_title_wins_over_a_start_and_a_start_over_a_part(home):
    for number, title in enumerate(["cart", "Cart total", "fix the cart total"], 1):
        home.session(number, user(title))
    assert [meant_by(name) for name in ("Cart", "cart tot…", "the cart")] == list(
        map(sid, (1, 2, 3))
    )


def test_a_part_says_what_it_matched_and_a_shared_one_lists_the_candidates(home):
    home.session(1, user("fix the cart"))
    home.session(2, user("test the cart", cwd="/w/other"), folder="-w-other")
    assert "session 00000001  fix the cart" in run("cat", "fix").err
    offered = [line.split("  ") for line in run("cat", "cart", status=2).err.splitlines()[1:]]
    assert [(parts[1], parts[-1]) for parts in offered] == [
        (sid(2)[:8], "test the cart"),
        (sid(1)[:8], "fix the cart"),
    ]
    assert meant_by("cart", "-p", "/w/other") == sid(2)


def test_no_title_takes_over_an_id_a_custom_title_or_a_member(home, client):
    home.session(0xABCDEF00, user("one"))
    home.session(2, user("two"), custom("Review"))
    home.session(3, user("three"))
    home.team("crew", lead=3)
    register(home, client.pid, 3, name="nightly")
    for number, title in enumerate(["abcdef", "review", "team-lead", "@crew", "nightly"], 10):
        home.session(number, user("hi"), generated(title))
    names = ["abcdef", "review", "team-lead", "@crew", "nightly"]
    assert list(map(meant_by, names)) == list(map(sid, (0xABCDEF00, 2, 3, 3, 3)))


@pytest.mark.parametrize("name", [sid(7), "qa@crew", "missing.jsonl", "self"])
def test_a_prompt_that_mentions_a_name_is_not_what_it_means(home, name):
    home.session(1, user(f"look at {name} please"))
    run("cat", name, status=2)


def test_a_list_to_come_is_not_the_session_that_asks_for_it(home):
    home.session(1, user("start a team called crew"))
    home.task(sid(1), 1, status="completed")
    run("wait", "tasks", "crew", "--timeout", "0.1", status=124)


def test_a_copy_does_not_make_its_sessions_title_ambiguous(home):
    path = home.session(1, user("fix the cart"))
    home.write(f"projects/-w-shop/{sid(1)} (1).jsonl", path.read_bytes())
    assert meant_by("fix the cart") == sid(1)


def test_a_miss_offers_the_newest_sessions_with_their_titles(home):
    home.session(1, user("fix the cart"))
    assert "00000001  fix the cart" in run("cat", "nothing like it", status=2).err


@pytest.mark.parametrize("under", ["subagents", ""])
def test_an_id_from_grep_names_a_session_of_which_only_subagents_are_left(home, under):
    home.agent(1, "a1", user("needle one"), assistant("found"), under=under)
    home.agent(1, "a2", user("needle two"), assistant("found"), under=under)
    assert set(run("grep", "-l", "needle").out.split()) == {sid(1)}
    for command in ("grep needle", "cat", "tail", "export"):
        printed = run(*command.split(), sid(1)).out
        assert "needle one" in printed
        assert "needle two" in printed
    assert pluck("responses", get("usage", "--session", "00000001")) == [2]
    shown = get("sessions", "show", sid(1))
    assert (shown["gone"], shown["subagents"], shown["responses"]) == (True, 2, 2)
    assert pluck("id", get("sessions", "tree", sid(1))) == [sid(1), "a1", "a2"]


@pytest.mark.parametrize(
    "name", ["{}.orphaned-1-a.jsonl", "{}.jsonl.superseded-1", "Copy of {}.jsonl"]
)
def test_an_id_from_grep_names_a_session_of_which_only_a_copy_is_left(home, name):
    home.write(f"projects/-w-shop/{name.format(sid(1))}", lines(user("needle")))
    assert run("grep", "-l", "needle").out.split() == [sid(1)]
    assert pluck("text", get("cat", sid(1))) == ["needle"]
    for command in COMMANDS:
        run(*command.split(), sid(1))
