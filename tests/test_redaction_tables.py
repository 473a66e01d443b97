"""How redaction fares on the tables whose results docs/sharing.md states."""

import pytest
import redaction_tables as tables
from redaction_tables import KEYS, PASSWORDS, lines

from claudefs.redaction import Redactor

FORMS = {
    **dict.fromkeys(lines(tables.KEY_FORMS) + lines(tables.MORE_KEY_FORMS), KEYS),
    **dict.fromkeys(lines(tables.PASSWORD_FORMS) + lines(tables.MORE_PASSWORD_FORMS), PASSWORDS),
}
KNOWN_MISSES = {
    "vault login §": "no name tells of it",
    '"Jwt": { "Key": "§", "Issuer": "shop" }': "under a plain `key`, hex is taken for a hash",
}


@pytest.mark.parametrize("form", FORMS)
def test_the_secret_goes_and_nothing_else(request, form):
    if reason := KNOWN_MISSES.get(form):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    redactor = Redactor()
    shown = {redactor.text(form.replace("§", secret)) for secret in FORMS[form]}
    assert shown == {form.replace("§", "[redacted]")}


@pytest.mark.parametrize("line", lines(tables.HARMLESS) + lines(tables.MORE_HARMLESS))
def test_a_harmless_line_is_left_alone(line):
    assert Redactor().text(line) == line
