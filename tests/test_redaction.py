"""Redaction. The secrets are put together here, so that no scanner takes them for real."""

import json

import pytest
from build import call, sid, user
from drive import get, run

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
        "token=",
        "token='",
        "sk-",
        "SG.",
        PEM[:31],
        "/home/",
        "pass",
    ],
)
def test_hostile_text_is_got_through(unit):
    """Quadratic work on this much text would run for hours."""
    assert (
        Redactor().text(unit * (1_000_000 // len(unit)) + f"\n\n. {KEY}").endswith(". [redacted]")
    )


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
        ("f(OPENAI_KEY={})", "abcd1234"), ("postgres://bob:{}@db/x", "ab/cd+EF12"),
    ],
)  # fmt: skip
def test_a_password_may_hold_punctuation(form, secret):
    assert Redactor().text(form.format(secret)) == form.format("[redacted]")


def test_values_under_a_telling_name():
    given = {"password": 12345678, "passwords": ["a"], "input_tokens": 5}
    assert Redactor().value(given) == {**given, "password": "[redacted]", "passwords": "[redacted]"}
