"""How `tail`, `cat` and `grep` draw a conversation for a person."""

import pytest
from support.build import assistant, at, call, chain, lines, record, result, sid, user
from support.drive import get, pluck, run, screen

import claudefs
from claudefs.base.screen_text import width


def drawn(home, *records, options=(), columns=80):
    """The text to the right of the times and labels, without blank lines and rules."""
    home.session(1, *records)
    lines = screen("cat", sid(1), *options, root=home, columns=columns).splitlines()
    return [line[14:] for line in lines if line.strip() and not line.startswith("──")]


def hook(*errors):
    hooks = [{"command": "lint.sh"}]
    return record("system", subtype="stop_hook_summary", hookInfos=hooks, hookErrors=list(errors))


def test_hooks_that_went_well_are_hidden_unless_asked_for(home):
    home.session(1, user("one"), assistant("two"), hook("too long"), *(hook() for _ in range(12)))
    _, shown = screen("tail", sid(1), "-n2", root=home).split("\n", 1)
    assert ("one" in shown, "two" in shown, shown.count("lint.sh")) == (False, True, 1)
    for asking in (["-k", "hook"], ["-k", "all"], ["--full"]):
        assert screen("tail", sid(1), "-n2", *asking, root=home).count("lint.sh") == 2
    assert pluck("kind", get("tail", sid(1), "-n2", root=home)) == ["hook", "hook"]


@pytest.mark.parametrize(
    ("kinds", "left"),
    [("all,-hook", ["prompt", "meta"]), ("-prompt", ["hook"]), ("hook,-hook", [])],
)
def test_a_minus_leaves_a_kind_out(home, kinds, left):
    home.session(1, user("go"), hook(), record("attachment"))
    assert pluck("kind", get("cat", sid(1), "-k", kinds, root=home)) == left
    assert len(list(claudefs.read_events(home, wanted=filter_of(kinds)))) == len(left)


def filter_of(kinds):
    return claudefs.EventFilter(kinds=kinds.split(","))


def test_an_unknown_kind_cannot_be_left_out(home):
    assert "-hooks" in run("cat", "--all", "-k", "all,-hooks", root=home, status=2).err
    with pytest.raises(claudefs.UsageError):
        filter_of("-all")


def edit(old, new):
    return call("Edit", {"file_path": "/w/shop/src/cart.py", "old_string": old, "new_string": new})


def test_an_edit_is_a_short_diff(home):
    lines = drawn(home, edit("    a\n    b", "    a\n    c\n    d"), result("It was updated."))
    assert lines == ["▸ Edit src/cart.py  +2 −1", "    a", "  - b", "  + c", "  + d"]


@pytest.mark.parametrize(
    ("tool", "stored", "shown"),
    [
        ("SendMessage", '{"success":true,"message":"Sent to qa","msg_id":"7"}', "Sent to qa"),
        ("SendMessage", '{"success":true}', '{"success":true}'),
        ("SendMessage", "No such teammate", "No such teammate"),
        ("Agent", "Spawned successfully. (Internal.)\nagent_id: a1", "Spawned successfully."),
        ("Task", "Async agent launched successfully.\nid: 7", "Async agent launched successfully."),
        ("Bash", '{"message":"kept"}', '{"message":"kept"}'),
    ],
)
def test_a_result_is_shown_without_the_clients_bookkeeping(home, tool, stored, shown):
    records = (call(tool, {}), result(stored))
    assert drawn(home, *records)[1:] == [f"  └ {shown}"]
    assert stored.split("\n")[-1] in drawn(home, *records, options=["--full"])[-1]


def test_a_long_edit_shows_both_of_its_sides(home):
    long_edit = edit(*("\n".join(f"{word} {n}" for n in range(30)) for word in ("old", "new")))
    lines = drawn(home, long_edit)
    assert lines[0].endswith("+30 −30")
    assert [line[2] for line in lines[1:]] == [*"----++++", "…"]
    assert lines[-1].endswith("52 more lines")
    assert len(drawn(home, long_edit, options=["--full"])) == 61


def test_a_read_is_one_line_and_paths_are_relative(home):
    read = call("Read", {"file_path": "/w/shop/a.py"}), result("1\tx\n2\ty")
    found = "/w/shop/b.py\n/old/w/shop/c.py\n/w/shopping/d.py"
    search = call("Glob", {"pattern": "*.py"}, id="g"), result(found, id="g")
    assert drawn(home, *read, *search) == [
        "▸ Read a.py", "▸ Glob *.py", "  └ b.py", "    /old/w/shop/c.py", "    /w/shopping/d.py",
    ]  # fmt: skip
    assert drawn(home, *read, options=["-k", "tool_result"]) == ["  └ Read a.py: 2 lines"]
    home.session(1, *search)
    assert screen("grep", r"b\.py", root=home).splitlines()[-1].endswith(" b.py")


def test_a_reply_has_its_markdown_styled_and_loses_no_word(home):
    text = "# Done\n**Bold** `code` <b>tag</b>\nnext line\n\n| a |\n|---|\n| " + "x" * 90 + " |"
    lines = drawn(home, assistant(text))
    assert lines[:3] == ["Done", "Bold code <b>tag</b>", "next line"]
    assert "".join(lines[3:]).count("x") == 90
    assert "\x1b[1mBold" in run("cat", sid(1), "--no-pager", root=home, terminal=True).out


def test_a_paste_is_folded_and_the_words_around_it_stay(home):
    prompt = user("Explain:\n" + "log line\n" * 120 + "and be brief")
    lines = drawn(home, prompt)
    assert (lines[0], lines[8], lines[-1]) == ("Explain:", "… 110 more lines", "and be brief")
    assert len(drawn(home, prompt, options=["--full"])) == 122


def test_a_failure_shows_its_command_and_a_slow_call_its_time(home):
    slow = call("Bash", {"command": "make test"}, timestamp=at(0))
    failure = result("<tool_use_error>no rule</tool_use_error>", is_error=True, timestamp=at(95))
    assert drawn(home, slow, failure) == ["▸ Bash make test", "  ✗ (1m 35s) no rule"]
    assert drawn(home, slow, failure, options=["--errors"]) == [
        "  ✗ Bash make test: (1m 35s) no rule"
    ]


def test_an_old_match_has_its_year(home):
    home.session(1, user("needle"))
    assert "2026" not in screen("grep", "needle", root=home, now="2026-04-01T00:00:00.000Z")
    assert "2026" in screen("grep", "needle", root=home, now="2027-04-01T00:00:00.000Z")


@pytest.mark.parametrize("columns", [30, 80, 140])
def test_nothing_is_wider_than_the_terminal_or_obeyed_by_it(home, columns):
    text = "- **漢字** \x1b]0;x\x07 &#27;[2J " + "word " * 60 + "\n```py\n" + "y" * 300 + "\n```"
    home.session(
        1, user(text), assistant(text), edit(text, "b"), result(text, is_error=True), hook(text)
    )
    for options in ([], ["--full"]):
        shown = screen("cat", sid(1), *options, root=home, columns=columns)
        assert max(map(width, shown.splitlines())) <= columns
        assert "\x1b" not in shown


def test_a_result_that_does_not_stand_under_its_call_names_it(home):
    calls = [call("Bash", {"command": f"probe {name}"}, name) for name in ("a", "b", "c")]
    results = result("UP", "c"), result("DOWN", "a"), result("one\ntwo", "b")
    assert drawn(home, *calls, *results)[3:] == [
        "  └ UP",
        "  └ Bash probe a: DOWN",
        "  └ Bash probe b",
        "    one",
        "    two",
    ]


def test_an_edit_that_was_only_staged_shows_its_result(home):
    edit = call("Edit", {"file_path": "a.py", "old_string": "a", "new_string": "b"})
    assert drawn(home, edit, result("Held", toolUseResult={"staged": True}))[-1] == "  └ Held"


def rewound_session():
    kept = assistant("ok")
    records = user("one"), kept, user("drop it"), assistant("Dropped.")
    return chain(*records, user("keep it", parentUuid=kept["uuid"]), assistant("Kept."))


@pytest.mark.parametrize(
    ("command", "before"),
    [(["cat"], ["┊ drop it"]), (["cat", "-k", "reply"], []), (["tail", "-n3"], [])],
)
def test_a_rewound_turn_is_marked(home, command, before):
    home.session(1, *rewound_session())
    lines = [line[14:] for line in screen(*command, sid(1), root=home).splitlines()]
    marked = ["┊ rewound: Claude no longer knows of this", *before, "┊ Dropped."]
    assert [line for line in lines if "┊" in line or "rewound" in line] == marked


def test_a_rewind_in_a_pipe_is_told_when_it_comes(home):
    done = run("cat", "-", "--format", "pretty", root=home, input=lines(*rewound_session()))
    said = [line.strip() for line in done.stdout.decode().splitlines() if "rewound" in line]
    assert said == ["rewound to before: drop it"]


@pytest.mark.parametrize("command", ["cat", "tail"])
def test_a_rewound_prompt_is_marked_among_those_of_all_sessions(home, command):
    home.session(1, *rewound_session())
    shown = run(command, "--all", "-k", "prompt", "--format", "pretty").out.splitlines()
    marked = [line.partition("┊ ")[2] for line in shown if "┊" in line]
    assert marked == ["rewound: Claude no longer knows of this", "drop it"]
