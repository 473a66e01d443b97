"""Whether what stands after a telling name is a secret, or is code, prose or a placeholder."""

from functools import lru_cache

from claudefs.redaction.names import Kind
from claudefs.redaction.scanning import regex
from claudefs.redaction.spans import REDACTED, Span

JUDGED = 200  # so much of a value is enough to tell what it is
SHORTEST_WORD = 4  # a shorter value without quotes is no secret

_PLACEHOLDER = r"""
    \$ (?: [A-Z_][A-Z0-9_]* | [a-z_]+(?:[A-Z][a-z]+)* | [0-9] | env:\w+ ) (?:[/:].*)?
  | (?: [$\#%] | \\\$ ) [{(] .*             # ${NAME}, $(command), #{name}, %(name)s
  | \{ (?: [{%] .* | [\w.\[\]()\ ]* \}? )   # a template
  | < [\w\ .:/|-]* >?                       # <your key>
  | %\w+% | (?: %[a-z] \W? )+ | @[a-z_]+ | :[a-z_]+    # variables and parameters
  | [~^<>=v]{0,2} [0-9]{1,4} (?: \.[0-9]{1,4} ){1,3} (?: -[a-z]+[.0-9]* )?    # a package's version
  | [\W_]* | [xX*.-]+
  | [\w-]{0,16} (?: \.\.\. | … | \*{3,} | [xX]{4,} )
  | (?i: [\w-]{0,16} \[? redacted .* | \[ (?: hidden | masked | filtered ) \]? )
  | (?i: your [_\ -] [a-z_\ -]+ )
  | (?i: none | null | nil | true | false | yes | no | undefined | required | optional | include
       | string | bytes | bool | boolean | number | empty | unset | missing | n/a )
"""
_PATH = r"(?: ~ | \.{0,2} ) / [\w.@/-]+ | [A-Za-z]:[\\/] .* | \w+:// .*"
_MENTIONS_A_SECRET = r"(?i: pass | pwd | secret | token | key | auth | cred )"
_OF_A_LEXER = r"\( [?\[] | \[ .* \] | \#[0-9A-Fa-f]{6}$"  # a token's pattern, or its colour
_CONSTANT_NAME = r"[A-Z][A-Z0-9]* (?:_[A-Z0-9]+)+"
_RUN = r"[A-Za-z0-9]{8,}"
_WORDS_AND_A_NUMBER = r"""
    (?: [a-z]+ | [A-Z] )? (?: [A-Z]{1,5}[a-z]{2,} )*
    (?: [A-Z]{0,5} [0-9]{1,3} (?: [a-z]{3,} )? (?: [A-Z][a-z]{2,} )* )? [A-Z]{0,5}
"""
_IDENTIFIER = r"[&*!]{0,2} [A-Za-z_$]\w*+ (?>(?: (?: \. | \?\. | :: | -> ) \w++ )*)"
_CALL = rf"(?: {_IDENTIFIER} !? | &? ) [(\[<{{]"
_TYPE = r"""
    &? (?: str | text | int | any | unknown | char | varchar | await | new | lambda | function
         | [uif] (?:nt|loat)? [0-9]{1,3} | \w* (?: String | Str | Bytes | Array | Buffer | Field )
         | str_?\w+
    )
"""
_BASE64 = r"[A-Za-z0-9+/]{6,}={1,2} | [a-z]{0,2}(?:[A-Z]++[a-z]{0,2}+){4,}"
_CREDENTIALS = r"""
    (?: [A-Za-z][\w-]{1,30}+ \ ++ )?        # the scheme
    (?P<secret>
        \w++ = [^\s=] .*                    # parameters, as Digest and AWS have
      | [\w.~+/=:|!@#*-]++
    )
"""


def secret_in_literal(kind: Kind, value: str) -> Span | None:
    """The secret part of a value that is certainly data, such as a string in quotes."""
    if kind is Kind.AUTHORIZATION:
        return _credentials(value)
    if not is_secret_literal(kind, value[:JUDGED]):
        return None
    start = value.index("=") + 1 if kind is Kind.COOKIE else 0
    return (start, len(value), REDACTED)


@lru_cache(4096)  # a log repeats its values
def is_secret_literal(kind: Kind, value: str) -> bool:
    """Whether a value that is certainly data is a secret of this kind."""
    if is_placeholder(value):
        return False
    if kind is Kind.COOKIE:
        return is_generated(value.partition("=")[2])
    if regex(_PATH).fullmatch(value) and not _is_random(value.replace("/", "")):
        return False
    if regex(_CONSTANT_NAME).fullmatch(value) and regex(_MENTIONS_A_SECRET).search(value):
        return False
    if " " in value.strip():  # a passphrase, unless it is a label or a message
        is_phrase = kind is Kind.PASSWORD or (kind is Kind.KEY and value.islower())
        return is_phrase and not regex(r"(?i: password | token ) | ^\s").search(value)
    if kind is Kind.PASSWORD:
        return value != "Password"
    if kind is Kind.KEY:
        if regex(_OF_A_LEXER).match(value):
            return False
        return len(value) >= 6 or _mixes_letters_and_digits(value)
    if kind is Kind.LIKELY:
        return is_generated(value) or _is_like_a_password(value)
    return _is_random(value)


@lru_cache(4096)
def is_secret_word(kind: Kind, value: str, *, is_in_code: bool) -> bool:
    """Whether a value without quotes is a secret, where code or prose could stand too."""
    if len(value) < SHORTEST_WORD or is_placeholder(value) or regex(_TYPE).fullmatch(value):
        return False
    if regex(_CALL).match(value):
        return is_generated(value) and not regex(r"""["'] | [(\[{] \W* $""").search(value)
    if not is_secret_literal(kind, value):
        return False
    if is_generated(value):
        return True
    if not regex(_IDENTIFIER + r"[.!?:]?").fullmatch(value):
        has_symbols = regex(r"[A-Za-z0-9] [!@\#$%^&*] | ^[!@\#$%^]\w").search(value)
        is_phrase = not is_in_code and regex(r"\w+ (?:-\w+){2,}").fullmatch(value)
        return kind is Kind.PASSWORD or bool(has_symbols or is_phrase) or _is_like_a_password(value)
    if _is_like_a_password(value):
        return not (is_in_code and regex(_MENTIONS_A_SECRET).search(value))
    if is_in_code:
        return False
    if kind is Kind.PASSWORD:
        return not regex(rf"\. {_MENTIONS_A_SECRET} | [a-z]Pass | ^password$").search(value)
    return kind is Kind.KEY and len(value) >= 16 and value.isalpha() and value.islower()


def is_placeholder(value: str) -> bool:
    """Whether a value only stands for a secret, as a variable or a row of stars does."""
    return bool(regex(_PLACEHOLDER).fullmatch(value))


def is_generated(value: str) -> bool:
    """Whether a value holds a run of letters and digits that nobody would choose as a name."""
    return any(map(_is_generated_run, regex(_RUN).findall(value[:JUDGED])))


def _is_generated_run(run: str) -> bool:
    if run.isdigit() or run.endswith(("Key", "Token")):  # such as Ed25519PrivateKey
        return False
    if _changes_case_often(run):
        return True
    return not (run.isalpha() or regex(_WORDS_AND_A_NUMBER).fullmatch(run))


def _is_random(value: str) -> bool:
    """Hashes and ids are in one case, so they do not count."""
    runs = regex(r"[A-Za-z0-9+/]{16,}").findall(value)
    return any(_changes_case_often(run) for run in runs)


def _changes_case_often(run: str) -> bool:
    if len(run) < 16 or run.islower() or run.isupper() or run.isdigit():
        return False
    pieces = regex(r"[A-Z]?[a-z]+ | [A-Z]+ | [0-9]+").findall(run)
    return len(run) < 3 * len(pieces)


def _is_like_a_password(value: str) -> bool:
    """A word with digits in it, such as `hunter22` or `s3cr3t!`."""
    if value.endswith("Key"):
        return False
    is_one_word = regex(r"[A-Za-z0-9!@\#$%^&*+=]{6,}").fullmatch(value)
    return bool(is_one_word) and _mixes_letters_and_digits(value)


def _mixes_letters_and_digits(value: str) -> bool:
    return bool(
        regex("[0-9]").search(value) and regex("[A-Za-z]{2}|[a-z][0-9]+[a-z]").search(value)
    )


def _credentials(header: str) -> Span | None:
    """What follows the scheme in an Authorization header, or all of one that has no scheme."""
    first_word = regex(r"\S+").match(header)
    if first_word and len(first_word[0]) >= 16 and is_generated(first_word[0]):
        is_scheme = first_word[0].isupper() and "-" in first_word[0]  # AWS4-HMAC-SHA256
        if not (is_scheme or is_placeholder(first_word[0][:JUDGED])):
            return (*first_word.span(), REDACTED)
    match = regex(_CREDENTIALS).match(header)
    if not match:
        return None
    secret = match["secret"][:JUDGED]
    is_base64 = regex(_BASE64).fullmatch(secret)
    is_secret = (
        is_generated(secret)
        or (is_base64 and not secret.isupper())
        or is_secret_word(Kind.KEY, secret, is_in_code=False)
    )
    return (*match.span("secret"), REDACTED) if is_secret and not is_placeholder(secret) else None
