"""Redaction. The secrets are put together here, so that no scanner takes them for real."""

import dataclasses
import json
import os

import pytest
from support.build import assistant, call, chain, result, sid, user
from support.drive import get, run

from claudefs.model.events import Event
from claudefs.redaction import Redactor

TAIL = "Ab3" * 14
KEY = "sk-ant-" + TAIL
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + f"{TAIL}\n" * 3


@pytest.mark.parametrize(
    "secret",
    [
        *(
            start + TAIL
            for start in ("sk-ant-api03-", "sk-", "sk-proj-", "ghp_", "github_pat_", "glpat-")
        ),
        *(start + TAIL for start in ("xoxb-", "AIza", "sk_live_", "npm_", "hf_", "pypi-Ag")),
        "AKIA" + "A1" * 8,
        f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}",
        PEM + "-----END RSA PRIVATE KEY-----",
        PEM.strip(),
    ],
)
def test_a_key_is_known_by_its_prefix(secret):
    redactor = Redactor()
    assert (redactor.text(f"use ({secret}) now"), redactor.count) == ("use ([redacted]) now", 1)


@pytest.mark.parametrize(
    "form",
    [
        "postgres://app:{}@db/shop",
        "export DB_PASSWORD={}",
        "password: {}",
        '{{"apiKey": "{}"}}',
        '{{\\"client_secret\\":\\"{}\\"}}',
        "AWS_SECRET_ACCESS_KEY = '{}'",
        "mysql --password {} -h db",
        "https://x.test/?token={}&page=2",
        "Authorization: Bearer {}",
    ],
)
def test_a_password_is_known_by_what_stands_before_it(form):
    for padding in ("", "a key\n" * 50, "İ\n" * 200):
        shown = Redactor().text(padding + form.format("hunter2hunter2") + "\n" + padding)
        assert shown == padding + form.format("[redacted]") + "\n" + padding


@pytest.mark.parametrize(
    "text",
    [
        f"commit {'ab12' * 10} of {sid(1)} by toolu_01{TAIL}",
        "task-runner-with-a-very-long-descriptive-name-here",
        "input_tokens: 12345, max_tokens=40000",
        "token = parse(line); password: string; secret = self.secret; TOKEN=$TOKEN",
        "https://example.test:8080/home/page@2",
        "f(token=token, password=password)",
        "GET /home/a.html; bearer authentication",
    ],
)
def test_ids_hashes_and_code_are_left_alone(text):
    assert Redactor().text(text) == text


def test_a_home_directory_becomes_a_tilde(scratch):
    text = f"{scratch}/a /Users/pat/b C:\\Users\\pat\\c projects/-home-pat-shop"
    assert Redactor().text(text) == "~/a ~/b ~\\c projects/~-shop"


@pytest.mark.parametrize(
    "unit",
    [
        "eyJ",
        "eyJaaaaaaaa-",
        "0meyJ",
        "://a:b/",
        "://a:",
        "token=a(",
        "\x1b[m",
        "curl -s https://example.test/a ",
        "-----END " + PEM[11:],
        "token='",
        "sk-",
        "SG.",
        PEM[:31],
        "/home/",
        "pass",
        "password://.aB3",
        "a,password,b\n",
        "password\n",
        "token 1aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa! ",
    ],
)
def test_hostile_text_is_got_through(unit):
    """Quadratic work on this much text would run for many minutes."""
    assert Redactor().text(unit * (300_000 // len(unit)) + f"\n\n. {KEY}").endswith(". [redacted]")


def test_the_flag_and_a_users_patterns(home, scratch):
    home.session(
        1,
        user(f"{KEY} for ACME-7 and P-1"),
        call("Bash", {"command": "x " * 140 + KEY, "password": "abc"}),
    )
    own = scratch / ".config/claudefs/redact.txt"
    own.parent.mkdir(parents=True)
    own.write_text("# customers\nACME-\\d\n")
    for words in (["cat"], ["tail"], ["grep", "."], ["cat", "--raw"]):
        done = run(*words, sid(1), "--redact", "--redact-pattern", r"P-\d", "--json")
        assert not [word for word in ("Ab3", "ACME", "P-1", '"abc"') if word in done.out]
        assert (len(json.loads(done.out)), "redacted 5 places" in done.err) == (2, True)
    assert KEY in get("cat", sid(1))[0]["text"]


@pytest.mark.parametrize("before", ["\x1b[32m", "line\\n", "a%3D"])
def test_a_key_after_an_escape(before):
    assert (
        Redactor().text(f"{before}{KEY} {before}/home/pat-o/x") == f"{before}[redacted] {before}~/x"
    )


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("password='{}'", "*hunter2!x"), ("DB_PASSWORD={}", "$ecr3tPa55"),
        ("PASSWORD={}", "abc;def"),
        ("secret: {}", "correcthorsebatterystaple"), ("password: {}", "hunter.two"),
        ("Password: `{}`", "hunter22"), ("**Password:** {}", "hunter22"), ("PASS={}", "hunter22"),
        ('"password": "{}"', 'a\\"bcdefgh'), ("SECRET_KEY_BASE={}", "abcd1234"),
        ("bindpw {}", "Blue.Horse42"), ("Lösenordet till servern är {}", "Kanel#9"),
        ("db.password={}", "my_old.one"), ("jwt_secret: {}", "keep-it-quiet"),
        ("password: {}", "super_secret"), ("passphrase = '{}'", "my secret words"),
        ("f(OPENAI_KEY={})", "abcd1234"), ("postgres://bob:{}@db/x", "ab/cd+EF12"),
    ],
)  # fmt: skip
def test_a_password_may_hold_punctuation(form, secret):
    assert Redactor().text(form.format(secret)) == form.format("[redacted]")


@pytest.mark.parametrize("form", ["password='{}' x", "password={} x"])
def test_a_long_value_goes_whole(form):
    assert Redactor().text(form.format("aB3" * 20_000)) == form.format("[redacted]")


def test_values_under_a_keyword():
    given = {"password": 12345678, "passwords": ["a"], "input_tokens": 5}
    assert Redactor().value(given) == {**given, "password": "[redacted]", "passwords": "[redacted]"}


@pytest.mark.parametrize("gap", ["\x1b[01;31m\x1b[K", "\x1b(B\x1b[m", "\u200b", "\x00"])
@pytest.mark.parametrize("text", [KEY, "DB_PASSWORD=hunter22", "/home/patricia", "ACME-7"])
def test_what_cannot_be_seen_splits_no_secret(text, gap):
    redactor = Redactor([r"ACME-\d"])
    for place in range(1, len(text)):
        shown = redactor.text(f"\x1b[1m{text[:place]}{gap}{text[place:]}\x1b[0m")
        assert shown.replace(gap, "") == f"\x1b[1m{redactor.text(text)}\x1b[0m"


def test_a_colour_code_may_be_all_that_parts_a_key_from_a_word():
    assert Redactor().text(f"got\x1b[1m{KEY}") == "got\x1b[1m[redacted]"


@pytest.mark.parametrize(
    "command",
    [["cat"], ["tail"], ["grep", "."], ["cat", "--raw"], ["export", "--detail", "full"]],
)
def test_every_command_hides_the_same(home, command):
    split = f"{KEY[:9]}\x1b[31m{KEY[9:]}"
    inputs = {"command": f"echo {split}", "args": ["--token", TAIL]}
    home.session(1, user(f"see {split}"), call("Bash", inputs))
    shown = run(*command, sid(1), *([] if "export" in command else ["--redact", "--json"])).out
    assert "Ab3" not in shown and shown.count("redacted") >= 3


@pytest.mark.parametrize(
    "form",
    [
        '{"env": {"DB_PASSWORD_PROD": "§", "PORT": "8080"}}',
        '{"headers": {"Authorization": "ApiKey §"}}',
        '{"headers": [["X-Api-Key", "§"], ["Accept", "text/html"]]}',
        '[{"value": "§", "name": "API_TOKEN"}, {"name": "PORT", "value": "8080"}]',
        '{"password": {"value": "§", "source": "env"}}',
        '{"args": ["tool", "--retries", 3, "--token", "§", "--verbose"]}',
        '{"args": ["curl", "-u", "admin:§", "https://x.test"]}',
        '{"args": ["run", "-e", "API_KEY=§", "shop"]}',
        '{"output": ["- name: DB_PASSWORD", "  value: §"]}',
        '{"lines": [" - name: DB_PASSWORD", "-  value: §", "+  value: §"]}',
    ],
)
def test_a_secret_in_structured_input(form):
    given, expected = (json.loads(form.replace("§", value)) for value in (TAIL, "[redacted]"))
    assert Redactor().value(given) == expected


def test_structure_that_only_mentions_secrets_is_left_alone():
    given = {
        "required": ["password", "email"],
        "properties": {"token": {"type": "string", "description": "The token to use"}},
        "key": "Enter",
        "source": {"type": "base64", "data": f"/AIza{TAIL}"},
    }
    assert Redactor().value(given) == given


def test_a_password_among_arguments_goes_whole():
    assert Redactor().value(["--password", "two words", "x"]) == ["--password", "[redacted]", "x"]


@pytest.mark.parametrize("kept", [slice(None), slice(3), slice(2, None)])
def test_a_private_key_in_a_patch_goes_line_by_line_even_if_cut(kept):
    lines = [f"+{line}" for line in (PEM + "-----END RSA PRIVATE KEY-----").split("\n")][kept]
    hunk = Redactor().value({"lines": [" one", "-old", *lines, " two"]})
    assert hunk["lines"] == [" one", "-old", *["+[redacted]"] * len(lines), " two"]


def test_a_field_that_an_event_gains_is_redacted():
    longer = dataclasses.make_dataclass("Longer", [("note", str)], bases=(Event,), kw_only=True)
    event = Redactor(["a"]).event(longer(kind="meta", uuid="a", note=KEY))
    assert (event.kind, event.uuid, event.note) == ("meta", "a", "[redacted]")


def test_a_users_pattern_may_span_lines_or_name_its_secret():
    redactor = Redactor([r"^pin (?P<secret>\d+)$", r"<<\n.*\n>>", "z*"])
    assert redactor.text("a\npin 12\n<<\nb\n>>") == "a\npin [redacted]\n[redacted]"


@pytest.mark.parametrize(
    "spelling",
    [
        r"C:\Users\Pat Doe", r"c:\\users\\pat doe", "C:/Users/PAT DOE", "/c/Users/Pat Doe",
        r"/mnt/c/Users/Pat\ Doe", "c%3A/Users/Pat%20Doe", "/cygdrive/c/Users/Pat Doe",
    ],
)  # fmt: skip
@pytest.mark.parametrize("own", [r"C:\Users\Pat Doe", "/home/sam"])
def test_a_windows_home_in_every_spelling(monkeypatch, own, spelling):
    monkeypatch.setattr("os.path.expanduser", lambda path: path.replace("~", own))
    slash = "\\\\" if "\\\\" in spelling else "/"
    assert Redactor().text(f"in {spelling}{slash}shop now") == f"in ~{slash}shop now"


@pytest.mark.parametrize(
    ("own", "spelling"),
    [
        (r"C:\Users\Pat Doe", "C--Users-Pat-Doe"), (r"D:\pat", "d--pat"), (r"D:\pat", "/d/Pat"),
        ("/home/pat.doe", "-home-pat-doe"), ("/home/pat", r"\/home\/pat"), ("/root", "/root"),
        ("/srv/zoë b", "%2Fsrv%2Fzo%C3%AB%20b"), ("/Users/pat doe", "/users/Pat Doe"),
    ],
)  # fmt: skip
def test_ones_own_home_wherever_it_is(monkeypatch, own, spelling):
    monkeypatch.setattr("os.path.expanduser", lambda path: path.replace("~", own))
    assert Redactor().text(f"in {spelling} and a/root") == "in ~ and a/root"


@pytest.mark.parametrize(
    "form",
    [
        "curl -u §: https://api.example.com/v1/charges",
        "curl -s https://api.example.com --user '§:'",
        '<string name="api_key">§</string>',
        '<entry key="db.password">§</entry>',
        "curl -s curl -u pat:§ example.com",
        "mysql -u mysql -p§ shop",
    ],
)
def test_a_key_as_a_login_in_a_named_element_or_after_a_repeated_word(form):
    assert Redactor().text(form.replace("§", "Zq8xW2vLp9Rt")) == form.replace("§", "[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "curl -u administrator: https://example.com",
        '<string name="password">Password</string>',
        '<string name="forgot_password">Forgotten it?</string>',
        '<string name="api_key">Enter your key</string>',
    ],
)
def test_a_users_name_and_a_label_are_left_alone(text):
    assert Redactor().text(text) == text


SECRET = "Zq7mK2vX9pL4wR8t"
EXPORTS = [["export", "--detail", detail] for detail in ("conversation", "tools", "full")]
STREAMS = [["cat", "--redact", "--json"], ["cat", "--redact", "--raw"]]


def shown_by(command, home, *records):
    home.session(1, *chain(*records))
    return run(*command, sid(1)).out


@pytest.mark.parametrize("command", EXPORTS)
def test_an_export_hides_a_value_before_and_after_the_file_that_gives_it_away(home, command):
    read = call("Read", {"file_path": "/w/.env"}), result(f"1\tDB_PASSWORD={SECRET}")
    page = shown_by(command, home, user(f"try {SECRET}"), *read, assistant(f"I used {SECRET}."))
    assert "Zq7" not in page and "I used [redacted]." in page


def test_an_export_that_is_too_long_to_hold_is_whole_and_counted_once(home, monkeypatch):
    monkeypatch.setattr("claudefs.export.document._MOST_HELD", 2)
    home.session(1, *chain(user("a"), user(SECRET), user(f"token={SECRET}"), user("the end")))
    done = run("export", sid(1))
    assert "Zq7" not in done.out and "the end" in done.out and "redacted 2 places" in done.err


@pytest.mark.parametrize("command", STREAMS)
def test_a_stream_hides_a_value_from_then_on(home, command):
    shown = shown_by(command, home, user(f"token={SECRET}"), assistant(f"a\\n{SECRET}"))
    assert "Zq7" not in shown and shown.count("[redacted]") == 2


@pytest.mark.parametrize("others", [0, 20_000])
def test_a_known_value_goes_in_any_spelling_but_an_ordinary_word_stays(others):
    redactor = Redactor()
    redactor.text("".join(f"token={n:05}{SECRET}\n" for n in range(others)))
    redactor.text("password=p@ss!W0rd\nPGPASSWORD=postgres\nPIN: 123456")
    shown = redactor.text("p%40ss%21W0rd postgres 123456 01234567")
    assert shown == "[redacted] postgres [redacted] 01234567"


@pytest.mark.parametrize("command", EXPORTS + STREAMS)
@pytest.mark.parametrize(
    "records",
    [
        lambda: [call("Write", {"file_path": "/w/db_password.txt", "content": "Zq7 horse cart\n"})],
        lambda: [call("Read", {"file_path": "/w/master.key"}), result(f"     1→{SECRET}\r\n")],
        lambda: [call("Bash", {"command": "gh auth token"}), result(SECRET)],
        lambda: [assistant("What is the sudo password?"), user("it is Zq7finch87")],
        lambda: [
            call("AskUserQuestion", {"questions": [{"question": "Das Passwort?"}]}),
            result('"Zq7x"', toolUseResult={"answers": {"Das Passwort?": "Zq7finch"}}),
        ],
    ],
)
def test_a_question_a_command_or_a_files_name_gives_a_secret_away(home, command, records):
    shown = shown_by(command, home, user("hello"), *records())
    assert "hello" in shown and "Zq7" not in shown.replace("Zq7x", "")


def test_a_commit_is_no_secret_because_its_message_tells_of_one(home):
    commit = call("Bash", {"command": "git commit -qm 'Fix the token' && git rev-parse HEAD"})
    assert "ab12" * 10 in shown_by(["export"], home, commit, result("ab12" * 10))


@pytest.mark.parametrize(
    "form",
    [
        "k.pem:1:" + PEM.split("\n")[0] + "\nk.pem-2-§\nk.pem-3-§",
        PEM.split("\n")[0] + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n§\n§",
        "Public-Lines: 1\nAAAA\nPrivate-Lines: 2\n§\n§\nPrivate-MAC: 00",
        '{"kty": "EC", "x": "a", "d": "§"}',
    ],
)
def test_a_private_key_in_other_forms(form):
    text = form.replace("§", TAIL)
    assert "Ab3" not in Redactor().text(text)
    assert "Ab3" not in str(Redactor().value(json.loads(text) if "kty" in form else [text]))


@pytest.mark.parametrize("command", [["export"], *STREAMS])
@pytest.mark.parametrize(
    ("cwd", "spelling"),
    [
        ("/home/pat.zebra/shop", "projects/-home-pat-zebra-shop"),
        ("/Users/pat zebra/shop", "cd /Users/pat zebra && ls"),
        ("C:\\Users\\pat_zebra\\shop", "C--Users-pat-zebra-shop"),
        ("/srv/home/zoë.zebra", "%2Fsrv%2Fhome%2Fzo%C3%AB.zebra"),
    ],
)
def test_a_sessions_directory_spells_out_its_users_name(home, command, cwd, spelling):
    home.write("projects/p/a.jsonl", json.dumps(user(f"see {spelling}", cwd=cwd)) + "\n")
    shown = run(*command, "latest").out
    assert "see " in shown and "zebra" not in shown


@pytest.mark.parametrize("command", [["search", "--json"], ["grep", "--format", "pretty"]])
def test_a_title_is_redacted_before_it_is_cut(home, command):
    home.session(1, user("x" * 180 + f" {SECRET}{SECRET} is the password"), assistant("walrus"))
    shown = run(*command, "walrus", "--redact", env={"COLUMNS": "400"}).out
    assert "xxx" in shown and "Zq7" not in shown


def with_saved_patterns(scratch, data):
    path = scratch / ".config/claudefs/redact.txt"
    path.parent.mkdir(parents=True)
    path.write_bytes(data) if data else path.symlink_to(scratch / "gone")


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("ACME-[0-9]+ ", "ACME-12"), ("\tACME-[0-9]+  # tickets", "ACME-12"), (" +x", " x"),
        ("Mu\u0308ller", "Müller"), ("M[üu]ller é", "Müller e\u0301"), ("#deals", "#deals"),
        ("a+b@x.test", "a+b@x.test"), ("Acme (EU)", "Acme (EU)"), ("x\\ ", "x "),
    ],
)  # fmt: skip
def test_a_saved_line_hides_what_it_names(scratch, line, text):
    with_saved_patterns(scratch, f"# see\n\n{line}\n".encode())
    assert Redactor().text(f"# see:{text}.") == "# see:[redacted]."


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"M\xfcller\r\n", "not UTF-8"),
        (b"a\n*.corp\n", "redact.txt:2:"),
        (b"ID[[:digit:]]+", "[:digit:]"),
        pytest.param(
            None, "broken link", marks=pytest.mark.skipif(os.name == "nt", reason="links")
        ),
    ],
)
def test_a_saved_line_that_cannot_work_stops_the_run(home, scratch, data, reason):
    home.session(1, user("a"))
    with_saved_patterns(scratch, data)
    done = run("export", sid(1), status=2)
    assert reason in done.err and not done.out
