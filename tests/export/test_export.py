"""`export`: what a document holds, and where it goes."""

import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.build import assistant, call, chain, letter, record, result, sid, user
from support.drive import FIXTURE_ROOTS, get, on_terminal, run, screen, share_of, spawn

from claudefs.export.markdown import contained

TAIL = "Ab3" * 14
KEY = "sk-ant-" + TAIL
PARSER = MarkdownIt("commonmark").enable("table")
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links and FIFOs")


def export(home, *records, args=(), **options):
    home.session(1, *chain(*records))
    return run("export", sid(1), *args, **options).out


def in_order(text, *words):
    places = [text.index(word) for word in words]
    return places == sorted(places)


def fences(markdown):
    return [token.content for token in PARSER.parse(markdown) if token.type == "fence"]


def patched(*lines):
    hunk = {"oldStart": 7, "oldLines": 2, "newStart": 7, "newLines": 2, "lines": lines}
    return result("done", toolUseResult={"structuredPatch": [hunk]})


def spilled(name):
    return result(f"<persisted-output>\nFull output saved to: C:\\far\\{name}\n\nthe preview")


@pytest.mark.parametrize("root", FIXTURE_ROOTS, ids=lambda root: root.name)
def test_the_longest_session_of_each_capture(root):
    present = [session for session in get("sessions", root=root) if session["path"]]
    longest = max(present, key=lambda session: session["messages"])["id"]
    replies = get("cat", longest, "--active", "--kind", "reply", root=root)
    text = run("export", longest, "--detail", "full", "--no-redact", root=root).out
    assert longest in text
    assert [reply for reply in replies if reply["text"][:12] not in text] == []
    assert run("export", longest, "--as", "html", root=root).out.endswith("</html>\n")


@pytest.mark.parametrize(
    ("detail", "count"), [("conversation", 3), ("tools", 5), ("full", 7)], ids=str
)
def test_each_level_of_detail_adds_to_the_last(home, detail, count):
    text = export(
        home,
        user("the question"),
        assistant([{"type": "thinking", "thinking": "the musing"}]),
        call("Bash", {"command": "make all"}),
        result("first line\n" + "more\n" * 100 + "last line"),
        assistant("the answer"),
        letter("scout", {"type": "shutdown_request"}),
        args=("--detail", detail),
    )
    words = ["question", "answer", "asks for a shutdown", "make all", "first line"]
    words += ["last line", "musing"]
    assert [word for word in words if word in text] == words[:count]
    assert ("72 more lines" in text) == (detail == "tools")


def test_a_rewind_is_left_out_and_a_compaction_marked_once(home):
    first = assistant("early answer")
    text = export(
        home,
        user("start"),
        first,
        user("regretted"),
        assistant("regretted too"),
        user("second try", parentUuid=first["uuid"]),
        record("system", subtype="compact_boundary", compactMetadata={"preTokens": 150_000}),
        user("so far", isCompactSummary=True),
        assistant("late answer"),
    )
    assert in_order(text, "early answer", "second try", "compacted at 150k tokens", "late answer")
    assert (text.count("compacted"), text.count("regretted")) == (1, 0)


def test_results_follow_their_own_calls(home):
    calls = [call("Bash", {"command": f"run {name}"}, id=name) for name in "abc"]
    results = [result(f"from {name}", id=name) for name in "baz"]
    text = export(home, user("go"), *calls, *results)
    assert in_order(text, "run a", "from a", "run b", "from b", "`run c` (no result)", "from z")


def test_edits_are_diffs(home):
    edits = [{"old_string": "a\nb", "new_string": "a\nc"}, {"old_string": "d", "new_string": ""}]
    text = export(
        home,
        call("Edit", {"file_path": "/w/shop/a.py", "old_string": "x", "new_string": "y"}),
        patched(" same", "-x", "+y"),
        call("MultiEdit", {"file_path": "b.py", "edits": edits}, id="2"),
        call("Write", {"file_path": "c.py", "content": "new\n"}, id="3"),
    )
    assert "`a.py` (+1 −1)" in text
    assert fences(text) == ["@@ -7,2 +7,2 @@\n same\n-x\n+y\n", " a\n-b\n+c\n@@\n-d\n", "+new\n"]


def test_subagents_stand_in_place(home):
    home.agent(1, "a1", *chain(user("count them"), assistant("four files")))
    home.agent(1, "a2", *chain(user("Warmup"), assistant("warmed up")))
    records = [
        user("go"),
        call("Agent", {"description": "Census", "prompt": "count them"}),
        result("ok", toolUseResult={"agentId": "a1"}),
        assistant("all done"),
    ]
    text = export(home, *records, args=("--detail", "conversation"))
    assert in_order(text, "> **Subagent:** Census", "> four files", "\nall done")
    assert "warmed up" not in text
    assert "four files" not in export(home, *records, args=("--no-subagents",))


def test_spilled_output_is_included_at_full_detail(home):
    home.write(f"projects/-w-shop/{sid(1)}/tool-results/big.txt", f"the whole {KEY}")
    records = [call("Bash", {"command": "ls"}), spilled("big.txt")]
    assert fences(export(home, *records, args=("--detail", "full"))) == ["the whole [redacted]\n"]
    assert "the preview" in export(home, *records)


@needs_links
@pytest.mark.parametrize("name", ["outside", "settings", "id.key", "fifo", "huge", "absent"])
def test_spilled_output_that_is_refused(home, scratch, name):
    folder = home.write(f"projects/-w-shop/{sid(1)}/tool-results/id.key", "private").parent
    (scratch / "tool-results").mkdir()
    (scratch / "tool-results/other").write_text("private")
    (folder / "outside").symlink_to(scratch / "tool-results/other")
    (folder / "settings").symlink_to(home.write("settings.json", "private"))
    (folder / "huge").write_text("private " * (1 << 20) + "!")
    os.mkfifo(folder / "fifo")
    home.session(1, call("Bash", {"command": "ls"}), spilled(name))
    done = run("export", sid(1), "--detail", "full")
    assert "the preview" in done.out and "private" not in done.out
    assert f"only a preview of tool-results/{name}" in done.err


def test_stored_text_alters_nothing_after_it(home):
    output = "```\n`````\n~~~\n``\x1b[0m````\n</details>"
    text = export(
        home,
        user("<!-- open\n```py\nunclosed"),
        assistant("<details>\n\n**bold** `<b>`\n\n~~~~\nalso unclosed"),
        call("Bash", {"command": "echo `date`"}),
        result(output),
        assistant("the end"),
    )
    assert fences(text) == ["unclosed\n", "also unclosed\n", output.replace("\x1b[0m", "") + "\n"]
    page = PARSER.render(text)
    assert "<strong>bold</strong> <code>&lt;b&gt;</code>" in page
    assert "<code>echo `date`</code>" in page and page.endswith("<p>the end</p>\n")
    assert "<!--" not in page and "<details>" not in page


_BITS = ["`", "``", "```", "~~~", "\n", "\n\n", " ", "    ", "\t", "- ", "1. ", "> ", "\\", "|"]
_BITS += ["<b>", "<!--", "[a]", "(", ")", "![a](x)", ": x", "a", "\n-|-\n", "(javascript:x)"]


@settings(max_examples=share_of(2000))
@given(st.lists(st.sampled_from(_BITS), max_size=25).map("".join))
def test_any_text_is_contained(text):
    page = PARSER.render(contained(text) + "\n\nafter [a]")
    assert page.endswith("<p>after [a]</p>\n")
    assert not [mark for mark in ("<b>", "<!--", "<img") if mark in page]


@pytest.mark.parametrize("kind", ["markdown", "html"])
@pytest.mark.parametrize("detail", ["tools", "full"])
def test_everything_is_redacted_before_it_is_cut(home, kind, detail):
    pem = ["-----BEGIN " + "PRIVATE KEY-----", TAIL, "-----END PRIVATE KEY-----"]
    home.agent(1, "a1", user(KEY))
    home.session(
        1,
        *chain(
            user("x " * 10 + " " * 160 + KEY, gitBranch=KEY, cwd=f"/w/{KEY}"),
            call("Bash", {"command": "x " * 140 + KEY, "env": {"password": TAIL}}, id="b"),
            result("x " * 1790 + KEY + f"\nsk-\x1b[31mant\x1b[m-{TAIL}", id="b"),
            call("Edit", {"file_path": KEY}),
            patched(*(f"-{line}" for line in pem), f"+{KEY}"),
            call("Agent", {"description": "x " * 50 + KEY, "prompt": KEY}, id="a"),
            letter(KEY, "ticket ACME-123"),
        ),
    )
    args = ("export", sid(1), "--as", kind, "--detail", detail)
    done = run(*args, "--redact-pattern", r"ACME-\d+")
    assert "ticket [redacted]" in done.out and "redacted" in done.err
    assert "Ab3" not in done.out and "sk-" not in done.out
    assert KEY in run(*args, "--no-redact").out


def test_a_notice_is_given_once_although_a_secret_is_learnt_late(home):
    home.session(1, *chain(call("Bash", {"command": "ls"}), spilled("gone.txt"), user(KEY)))
    assert run("export", sid(1), "--detail", "full").err.count("only a preview") == 1


def test_a_title_keeps_no_half_of_a_secret(home):
    prompt = "QUOTE " + "long " * 50 + "UNQUOTE rest"
    text = export(home, user(prompt), args=("--redact-pattern", "QUOTE.*UNQUOTE"))
    assert text.startswith("# \\[redacted\\] rest\n")


def test_a_terminal_gets_no_escapes_and_a_pager(home):
    home.session(1, user("a\x1b]0;title\x07b"))
    shown = on_terminal("export", sid(1), "-q", env={"PAGER": "sed s/^/paged:/"})
    assert "paged:> a\\x1b]0;title\\x07b" in shown and "\x1b" not in shown


def test_the_format_follows_the_files_name_unless_it_is_given(home, scratch):
    source = home.session(1, user("hello")).read_bytes()
    (scratch / "a.html").write_text("old")
    assert run("export", sid(1), "-o", "a.html").out == ""
    assert (scratch / "a.html").read_bytes().startswith(b"<!doctype html>")
    run("export", sid(1), "-o", "a.html", "--as", "markdown")
    assert (scratch / "a.html").read_bytes().startswith(b"# hello")
    assert run("export", "-", "-o", "/dev/stdout", input=source).out.startswith("# hello")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("loose.jsonl", "-o", "loose.jsonl"), "transcript"),
        (("latest", "-o", ".claude/notes.md"), "inside the root"),
        (("latest", "-o", "."), "not a regular file"),
        (("latest", "-o", "no/such.md"), "does not exist"),
        (("latest", "--json"), "cat --active --json"),
        (("latest", "--fields", "text"), "--as markdown"),
        (("latest", "--no-redact", "--redact-pattern", "x"), "not both"),
        ((), "no session was held in this directory"),
    ],
)
def test_a_refused_export_says_why_and_writes_nothing(home, scratch, args, words):
    source = home.session(1, user("hello")).read_bytes()
    (scratch / "loose.jsonl").write_bytes(source)
    assert words in run("export", *args, status=2).err
    assert (scratch / "loose.jsonl").read_bytes() == source


def test_markdown_loads_no_renderer(home):
    home.session(1, user("hello"))
    imports = spawn("export", sid(1), env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "claudefs.export.markdown" in imports
    assert "pygments" not in imports and "markdown_it" not in imports


def test_a_name_that_promises_another_format_gets_a_notice(home, tmp_path):
    home.session(1, user("go"))
    assert "will hold Markdown" in screen("export", sid(1), "-o", tmp_path / "talk.pdf")
