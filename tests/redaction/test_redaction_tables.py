"""Redaction, on tables of the forms in which secrets are written."""

import re

import pytest
from support import redaction_tables as tables
from support.redaction_tables import KEYS, PASSWORDS, PLAIN, TYPED, lines, made_up

from claudefs.redaction import Redactor

FORMS = {
    **dict.fromkeys(lines(tables.KEY_FORMS), KEYS),
    **dict.fromkeys(lines(tables.PASSWORD_FORMS), PASSWORDS),
    **dict.fromkeys(lines(tables.TYPED_FORMS), TYPED),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_secret_goes_and_nothing_else(form):
    redactor = Redactor()
    shown = {redactor.text(form.replace("§", secret)) for secret in FORMS[form]}
    assert shown == {form.replace("§", "[redacted]")}


@pytest.mark.parametrize("line", lines(tables.CHOSEN))
def test_a_secret_that_a_person_chose_goes(line):
    assert Redactor().text(re.sub("[«»]", "", line)) == re.sub("«.*?»", "[redacted]", line)


@pytest.mark.parametrize(
    "form",
    [
        "SECRET_KEY=§",
        'token := "§"',
        "**Token:** `§`",
        'setx OPENAI_API_KEY "§"',
        'gh secret set DEPLOY_TOKEN --body "§"',
        'new AuthenticationHeaderValue("Bearer", "§");',
        '{"value": "§", "name": "DB_PASSWORD"}',
    ],
)
def test_even_a_plain_value_goes_where_it_is_certainly_data(form):
    shown = {Redactor().text(form.replace("§", secret)) for secret in PLAIN}
    assert shown == {form.replace("§", "[redacted]")}


@pytest.mark.parametrize(
    "form", ["vault login -no-print §", "gh auth login --with-token <<< §", "my API key, §, works"]
)
def test_an_id_goes_where_it_is_given_as_a_key(form):
    uuid = "3f2b8c1e-7a4d-4e9b-b6c2-91d0e5f7a8b3"
    assert Redactor().text(form.replace("§", uuid)) == form.replace("§", "[redacted]")


def test_nearly_every_random_value_is_told_from_a_word():
    redactor = Redactor()
    redactor.text("\n".join(f"try this key {made_up(20, seed=seed)}" for seed in range(500)))
    assert redactor.count >= 490


@pytest.mark.parametrize(
    ("question", "answer", "shown"),
    [
        ("Which PIN?", "508214 but it may be old", "[redacted] but it may be old"),
        ("What is the passphrase?", "copper finch under glass", "[redacted]"),
        ("What is the password?", "just skip that step", "just skip that step"),
    ],
)
def test_an_answer_of_several_words(question, answer, shown):
    assert Redactor().text(answer, question) == shown


@pytest.mark.parametrize("line", lines(tables.HARMLESS))
def test_a_harmless_line_is_left_alone(line):
    assert Redactor().text(line) == line


@pytest.mark.parametrize(
    "form",
    [
        "vault login -no-print -address=https://vault.test §",
        'vault login "§" && make',
        '"JwtSettings": {\n  "Issuer": "shop",\n  "Key": "§"\n}',
        "jwt:\n  issuer: shop\n  key: §",
    ],
)
def test_a_key_that_only_its_surroundings_give_away(form):
    shown = {Redactor().text(form.replace("§", secret)) for secret in KEYS}
    assert shown == {form.replace("§", "[redacted]")}


@pytest.mark.parametrize(
    "text",
    [
        "vault login -method=userpass username=deploy2024x9",
        "vault login $VAULT_TOKEN; the vault login succeeded",
        '"Jwt": { "Issuer": "shop" }, "Cache": { "Key": "9f86d081884c7d659a2feaa0c55ad015" }',
        "jwt:\n  issuer: shop\ncache:\n  key: 9f86d081884c7d659a2feaa0c55ad015",
    ],
)
def test_a_lookalike_of_such_a_key_is_left_alone(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("in /Users/Pat Doe, and /Users/Pat Doe.", "in ~, and ~."),
        ("/Users/Pat van der Doe/shop", "~/shop"),
        ("/Users/pat doe/Documents/a", "~/Documents/a"),
        ('cd "/home/pat doe/shop"', 'cd "~/shop"'),
        ("C:/Users/pat doe/shop", "~/shop"),
        ("cp /home/pat src/a", "cp ~ src/a"),
        ("ls /Users/pat Documents/a", "ls ~ Documents/a"),
        ("cp /Users/Pat Notes.md .", "cp ~ Notes.md ."),
    ],
)
def test_anothers_home_goes_with_all_the_words_of_its_name_and_no_more(text, shown):
    assert Redactor().text(text) == shown
