"""Redaction. The secrets are put together here, so that no scanner takes them for real."""

import dataclasses
import json

import pytest
from build import call, sid, user
from drive import get, run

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
    ],
)
@pytest.mark.sampled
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
        ("db.password={}", "my_old.one"), ("jwt_secret: {}", "keep-it-quiet"),
        ("password: {}", "super_secret"), ("passphrase = '{}'", "my secret words"),
        ("f(OPENAI_KEY={})", "abcd1234"), ("postgres://bob:{}@db/x", "ab/cd+EF12"),
    ],
)  # fmt: skip
def test_a_password_may_hold_punctuation(form, secret):
    assert Redactor().text(form.format(secret)) == form.format("[redacted]")


def test_values_under_a_telling_name():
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
