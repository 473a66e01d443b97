"""`search`: what it finds, in which order, and what it shows."""

from contextlib import closing
from itertools import combinations
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.build import append, assistant, at, call, letter, record, result, sid, user
from support.drive import get, on_terminal, pluck, run, screen

import claudefs
from claudefs.index.folding import Folded
from claudefs.searching.words import Marker, terms_of

BLOCKED = "UserPromptSubmit operation blocked by hook"


def found(*args):
    """The numbers of the sessions that are found."""
    return [int(name[:8], 16) for name in pluck("id", get("search", *args, status=None))]


def title(text):
    return {"type": "custom-title", "customTitle": text}


def test_words_may_lie_in_different_messages_and_all_of_them_come_first(home):
    filler = [assistant("other things")] * 40
    home.session(1, user("the login"), *filler, assistant("is flaky"), user("a timeout"))
    home.session(2, user("flaky login"), assistant("flaky login, flaky login"))
    home.session(3, user("nothing of the kind"))
    whole, partial = get("search", "flaky", "login", "timeout")
    assert (whole["id"], partial["id"]) == (sid(1), sid(2))
    assert whole["score"] >= 1 > partial["score"] > 0
    assert sorted(whole["snippet"].split(" · ")) == ["a timeout", "is flaky", "the login"]
    assert whole.items() > next(s for s in get("sessions") if s["id"] == sid(1)).items()
    assert run("search", "absent", status=1).out == ""


@pytest.mark.parametrize(
    ("said", "is_searched"),
    [
        (user("walrus"), True),
        (assistant("walrus"), True),
        (assistant("wal\x1b[1mrus"), True),
        (assistant("walrus", isApiErrorMessage=True), False),
        (assistant("walrus", model="<synthetic>"), False),
        (title("walrus"), True),
        ({"type": "ai-title", "aiTitle": "walrus"}, True),
        (user("<command-name>/fix</command-name><command-args>walrus</command-args>"), True),
        (letter("builder", "walrus"), True),
        (letter("builder", r'{"type":"idle_notification","result":"A\nwalrus"}'), True),
        (letter("builder", '{"type":"idle_notification","from":"walrus"}'), False),
        (user("<task-notification><result>walrus</result></task-notification>"), True),
        (call("SendMessage", {"to": "builder", "message": "walrus"}), True),
        (call("ExitPlanMode", {"plan": "# The walrus"}), True),
        (user("Implement this: walrus", planContent="walrus"), True),
        (call("Edit", {"file_path": "/w/walrus.py"}), True),
        (call("Edit", {"file_path": "/w/a.py", "new_string": "walrus"}), False),
        (call("Read", {"file_path": "/w/walrus.py"}), False),
        (result("walrus"), False),
        (result("Refused", is_error=True, userFeedback="walrus"), True),
        (result("Answered", toolUseResult={"answers": {"Which?": "walrus"}}), True),
        (record("system", subtype="local_command", content="/walrus"), True),
        (record("attachment", attachment={"type": "queued_command", "prompt": "walrus"}), True),
        (record("system", content=f"{BLOCKED}\nOriginal prompt: walrus"), True),
        (assistant([{"type": "thinking", "thinking": "walrus"}]), False),
        (user("walrus", isMeta=True), False),
    ],
)
def test_what_is_searched(home, said, is_searched):
    home.session(1, user("hello"), said)
    assert found("walrus") == ([1] if is_searched else [])


def test_a_subagents_words_are_its_sessions(home):
    home.session(1, user("walrus"))
    home.agent(1, "a", assistant("oyster"))
    home.agent(2, "orphan", assistant("walrus oyster"))
    assert [(r["id"], r["score"] >= 1) for r in get("search", "walrus", "oyster")] == [
        (sid(1), True)
    ]


@pytest.mark.parametrize(
    ("said", "typed", "shown"),
    [
        ("two Migrations ran", "migrating", "Migrations"),
        ("pure Happiness", "happy", "Happiness"),
        ("a possibility", "possible", "possibility"),
        ("testament test tests", "testing test", "test tests"),
        ("le café", "CAFE", "café"),
        ("le cafe\u0301", "café", "café"),
        ("tiếng Việt", "viet", "Việt"),
        ("η Αθήνα", "αθηνα", "Αθήνα"),
        ("новая Ёлка", "елка", "Ёлка"),
        ("我们的数据库迁移失败了", "迁移", "迁移"),
        ("我们的猫病了", "猫", "猫"),
        ("このデータベースを移行する", "データベース", "データベース"),
        ("修复login页面", "login", "login"),
        ("데이터베이스를 옮겼다", "데이터베이스", "데이터베이스"),
        ("set max_retries to 3", "max_retries", "max_retries"),
        ("w Łodzi, Łódź", "lodz", "Łódź"),
        ("Đăng nhập", "dang", "Đăng"),
        ("et smørrebrød", "smorrebrod", "smørrebrød"),
        ("et smorrebrod", "SMØRREBRØD", "smorrebrod"),
        ("die Straße dort", "STRASSE", "Straße"),
        ("une Œuvre", "oeuvre", "Œuvre"),
        ("IŞIK İzmir", "\u0131ş\u0131k izmir", "IŞIK İzmir"),
        ("ΟΔΟΣ", "οδός", "ΟΔΟΣ"),
        ("مُحَمَّدٌ هنا", "محمد", "مُحَمَّدٌ"),
        ("كتـــاب", "کتاب", "كتـــاب"),
        ("שָׁלוֹם עולם", "שלום", "שָׁלוֹם"),
        ("यह किताब है", "किताब", "किताब"),
        ("\uff21\uff30\uff29の設計", "api", "\uff21\uff30\uff29"),
        ("ﾃﾞｰﾀﾍﾞｰｽの設計", "データベース", "ﾃﾞｰﾀﾍﾞｰｽ"),
        ("the \ufb01le", "files", "\ufb01le"),
        ("🧪pytest\U0001faea", "pytest", "pytest"),
        ("\u2139\ufe0fNote 1\ufe0f\u20e3first", "note", "Note"),
        ("Walrus™ care²", "walrus", "Walrus"),
        ("ปัญหาเกิดขึ้นที่ฐานข้อมูล", "เกิด", "เกิด"),
        ("ดื่มน้ำเย็น", "น้ำ", "น้ำ"),
        ("ຂ້ອຍເວົ້າພາສາລາວ", "ພາສາ", "ພາສາ"),
        ("ខ្ញុំនិយាយភាសាខ្មែរ", "ភាសា", "ភាសា"),
        ("မြန်မာစကားပြော", "စကား", "စကား"),
        ("é, fetchInvoiceTotals()", "invoices", "Invoice"),
        ("aB, fetchInvoiceTotals()", "invoice totals", "InvoiceTotals"),
        ("fetchInvoiceTotals()", "fetchinvoicetotals", "fetchInvoiceTotals"),
        ("fetchInvoiceTotals()", "fetchInvoiceTotals", "fetchInvoiceTotals"),
        ("fetch_invoice_totals()", "fetchInvoiceTotals", "fetch_invoice_totals"),
        ("the HTTPServer", "server", "Server"),
        ("getUserIDs, base64Encode", "ids", "IDs"),
        ("getUserIDs, base64Encode", "base64", "base64"),
        ("größeÄndern", "andern", "Ändern"),
        ("ПолучитьДанные", "данные", "Данные"),
        ("on GitHub Actions", "github actions", "GitHub Actions"),
        ("on github actions", "GitHub Actions", "github actions"),
    ],
)
def test_a_word_is_found_and_highlighted_however_it_is_written(home, said, typed, shown):
    home.session(1, user("hello"), assistant(said))
    home.session(2, user("迁 and 移, 据库, ベース, retries, max"))
    assert found(typed) == [1]
    assert f"\x1b[1;31m{shown}\x1b[0m" in on_terminal("search", typed)


@pytest.mark.parametrize(
    ("said", "typed"),
    [
        ("バグ", "ハク"),
        ("バス\u3099", "バス"),
        (normalize("NFD", "한글"), "하"),
        ("काम", "कम"),
        ("ป่า", "ปา"),
        ("readFile, closeDoor", "file close"),
        ("the URLs", "ls"),
    ],
)
def test_another_word_is_not_taken_for_a_spelling(home, said, typed):
    home.session(1, user(said))
    assert (found(said), found(typed)) == ([1], [])


def test_a_snippet_has_the_text_as_it_was_written(home):
    said = "Łódź cafe\u0301 ﾃﾞｰﾀ co\xadop 🧪 fetchTotals"
    home.session(1, user("hello"), assistant(said))
    assert pluck("snippet", get("search", "totals", "coop")) == [said]


WORDS = st.text(st.sampled_from("aBß\u0301 ﬃİ猫ﾞｶ한\u0e33น™\xad") | st.characters(), max_size=12)


@given(WORDS, WORDS)
def test_a_match_is_marked_in_its_place_among_any_characters(before, after):
    with closing(Marker(terms_of("walrus"))) as marker:
        (match,) = marker.matches(f"{before} ßWalrusCare {after}")
    assert match[:2] == (len(before) + 2, len(before) + 8)


def test_every_character_folds_as_its_other_unicode_forms_do():
    for character in map(chr, range(0x80, 0x30000)):
        assert Folded(f"{character} x").whole.endswith(" x"), "lower case is no longer"
        if (decomposed := normalize("NFD", character)) != character and character.isalpha():
            assert Folded(character).whole.split() == Folded(decomposed).whole.split()


def test_an_sqlite_that_is_too_old_is_named(home, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 19, 3))
    assert "needs SQLite 3.24" in run("search", "walrus", status=3).err


def test_a_run_of_chinese_finds_its_words_apart_too(home):
    home.session(1, user("数据库的迁移"))
    home.session(2, user("很长的一句话, 说的是数据库迁移"))
    assert found("数据库迁移") == [2, 1]
    assert found('"数据库迁移"') == [2]


def test_a_phrase_stands_together_in_one_message(home):
    home.session(1, user("the rate limit"))
    home.session(2, user("limit the rate"), assistant("limit it"))
    assert found("rate limit") == found('"rate limit"') == found('absent "rate limit"') == [1]
    assert sorted(found("rate", "limit")) == [1, 2]
    assert len(claudefs.search(home, "rate limit")) == 2
    assert len(claudefs.search(home, '"rate limit"')) == len(claudefs.search(home, ["rate limit"]))


@pytest.mark.parametrize("word", ["NOT", "title:not", "not*", "^not", "(not", '"not', "-not"])
def test_nothing_is_syntax(home, word):
    home.session(1, user("title not"))
    home.session(2, user("nothing"))
    assert run("search", "--fields", "id", "--", word).out == f"{sid(1)}\n"


@given(st.lists(st.text(st.sampled_from('a"*:^-+(){}\0\x01\x02\ud800 é猫') | st.characters())))
def test_any_words_give_results_or_a_clear_refusal(home, words):
    home.session(1, user("a 猫"))
    if any(character.isalnum() for word in words for character in word):
        assert {found.id for found in claudefs.search(home, words)} <= {sid(1)}
    else:
        with pytest.raises(claudefs.UsageError, match="no word"):
            claudefs.search(home, words)


def test_a_session_about_the_words_beats_one_that_mentions_them(home):
    filler = [assistant(f"step {number} of something else") for number in range(30)]
    home.session(1, title("The walrus"), user("go"), *filler)
    home.session(2, user("go"), user("a walrus"), *(assistant(f"step {n}") for n in range(30)))
    home.session(3, user("go"), *(assistant(f"step {n}") for n in range(99)), assistant("a walrus"))
    assert found("walrus") == [1, 2, 3]


def test_the_message_with_any_two_of_the_words_leads_the_snippet(home):
    words = ["amber", "birch", "cedar", "delta", "ember"]
    pairs = list(combinations(words, 2))
    for number, pair in enumerate(pairs):
        alone = [assistant(word) for word in words]
        others = [assistant("other things")] * 40
        home.session(number, user("hello"), *alone, assistant(" ".join(pair)), *others)
    snippets = {each["id"]: each["snippet"] for each in get("search", *words)}
    for number, pair in enumerate(pairs):
        assert snippets[sid(number)].split(" · ")[0] == " ".join(pair)


def test_the_most_words_that_are_allowed_can_be_searched_for(home):
    words = [f"word{number}" for number in range(64)]
    home.session(1, user(" ".join(words)))
    assert found(*words) == [1]
    assert "at most 64" in run("search", *words, "more", status=2).err


def test_the_form_that_was_typed_comes_first(home):
    home.session(1, user("one migration"))
    home.session(2, user("we migrated"))
    assert (found("migration"), found("migrated")) == ([1, 2], [2, 1])


def test_filters_narrow_the_results_and_change_no_score(home):
    home.session(1, user("walrus", timestamp=at(0)))
    home.session(2, user("walrus", timestamp=at(60), cwd="/w/zoo"), folder="-w-zoo")
    newer, older = get("search", "walrus")
    assert get("search", "walrus", "-p", "/w/zoo") == get("search", "walrus", "-n", 1) == [newer]
    assert get("search", "walrus", "--since", at(30)) == [newer]
    assert get("search", "walrus", "--until", at(30)) == [older]


@pytest.mark.parametrize("says_so", [False, True], ids=["fork", "branch"])
def test_a_fork_ranks_only_on_its_own_until_its_original_is_gone(home, says_so):
    shared = user("walrus")
    original = home.session(1, title("Tusks"), shared)
    origin = {"forkedFrom": {"sessionId": sid(1), "messageUuid": shared["uuid"]}}
    copied = (
        [title("Tusks (Branch)"), {**shared, **origin}] if says_so else [title("Tusks"), shared]
    )
    home.session(2, *copied, user("oyster"), folder="-w-other")
    assert (found("walrus"), found("tusks"), found("oyster")) == ([1], [1], [2])
    assert found("walrus", "--project=-w-other") == []
    original.unlink()
    assert found("walrus") == found("tusks") == [2]


def test_an_old_summary_is_the_title_of_the_session_that_it_describes(home):
    last = assistant("done")
    home.session(1, user("go"), last)
    home.session(2, record("summary", summary="Walrus care", leafUuid=last["uuid"]), user("hi"))
    assert [(r["id"], r["snippet"]) for r in get("search", "walrus")] == [(sid(1), "Walrus care")]


def test_a_title_counts_as_it_is_now_wherever_it_lies(home):
    path = home.session(1, title("Walrus"), user("go"))
    home.session(2, user("go"))
    home.session(3, user("go"))
    assert found("walrus") == [1]
    append(path, title("Oyster"))
    home.write(f"projects/-w-shop/{sid(2)}/custom-title.json", {"customTitle": "Walrus"})
    entry = {"sessionId": sid(3), "summary": "Sand"}
    home.write("projects/-w-shop/sessions-index.json", {"entries": [entry]})
    assert (found("oyster"), found("walrus"), found("sand")) == ([1], [2], [3])


def test_a_record_that_is_written_twice_counts_once(home):
    said = user("walrus")
    home.session(1, said, assistant("sand"), said)
    home.session(2, user("walrus"), assistant("sand"))
    first, second = pluck("score", get("search", "walrus"))
    assert first == second


def test_a_secret_is_redacted_before_the_snippet_is_cut(home):
    key = "sk-ant-api03-" + "x7Qp" * 100
    home.session(1, user(f"use {key[:60]}"), assistant(f"{key},walrus"))
    assert "x7Qp" in get("search", "walrus")[0]["snippet"]
    assert "x7Qp" not in run("search", "walrus", "--redact", "--json").out
    assert "walrus" not in run("search", "walrus", "--redact-pattern", "wal+rus").out


def test_a_terminal_gets_the_best_ten_safely_and_within_its_width(home):
    for number in range(1, 13):
        said = "word " * 99 + "walrus \x1b]0;x\a" + " 猫" * 99
        home.session(number, user("a long title " * 20), assistant(said))
    shown = screen("search", "walrus", "absent", "-q", columns=50)
    assert shown.count("walrus") == 10 and "\x1b" not in shown and "\a" not in shown
    assert shown.startswith("With only some of the words:")
    assert max(len(line) + line.count("猫") for line in shown.splitlines()) <= 50
    assert len(found("walrus")) == 12


@pytest.mark.parametrize(
    "opening", ["walrus care", "Implement the following plan:\n\n# Walrus care\n\nFirst, fish."]
)
def test_the_prompt_or_plan_that_names_a_session_counts_as_its_title(home, opening):
    home.session(1, user(opening), *(assistant(f"step {n}") for n in range(30)))
    filler = [assistant(f"step {n}") for n in range(30)]
    home.session(2, user("go"), user("walrus care"), assistant("walrus care"), *filler)
    assert found("walrus", "care") == [1, 2]


def test_a_fork_is_not_found_by_the_opening_that_it_copied(home):
    shared = user("walrus")
    home.session(1, title("Tusks"), shared)
    home.session(2, shared, user("oyster"))
    assert found("walrus") == [1]


def test_a_terminals_snippet_drops_the_layout_of_markdown_and_keeps_code(home):
    said = "## Plan\n\n**Walrus:** src/**/*.py, 2**8, # 4\n\n---\n\n```sh\nls --all\n```"
    home.session(1, user("go"), assistant(said))
    assert "    Plan Walrus: src/**/*.py, 2**8, # 4 ls --all\n" in screen("search", "walrus")


def test_filters_that_leave_nothing_are_named_as_the_cause(home):
    home.session(1, user("walrus"))
    assert "filters" in screen("search", "walrus", "-p", "/w/zoo")


def test_the_small_words_of_a_sentence_do_not_count(home):
    home.session(1, user("feed the walrus"))
    home.session(2, user("how did we do"), assistant("the feed"), assistant("a walrus, and more"))
    assert found("how", "did", "we", "feed", "the", "walrus") == [1, 2]
    assert found("how", "feed", "walrus") == [2, 1]
    assert found("how", "did", "we", "do") == [2]


@pytest.mark.parametrize("words", [("walrus",), ("walrus", "--since", "100y"), ("a walrus",)])
def test_a_limit_of_zero_does_not_claim_that_nothing_matches(home, words):
    home.session(1, user("a walrus"))
    assert "no session" not in screen("search", *words, "-n", "0")
