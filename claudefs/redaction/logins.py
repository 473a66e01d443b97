"""Secrets that their place gives away: in an address, after `Bearer`, or in a known command."""

from collections.abc import Iterator
from functools import partial

from claudefs.redaction.names import Kind
from claudefs.redaction.scanning import at_cues, cues_in, match_before, regex
from claudefs.redaction.spans import REDACTED, Span
from claudefs.redaction.values import JUDGED, is_generated, is_placeholder, is_secret_literal

_URL_PASSWORD = r"""
    : (?: // | \\/\\/ ) [^\s:/"'<>]{0,200}+ : (?! [0-9]++ [/"'?] )      # not a host and its port
    (?P<secret> [^\s/"]{1,200} | [^\s@"]{1,100}+ ) @
"""
_URL_TOKEN = r":// (?P<secret> [\w-]{20,200}+ ) (?: :x-oauth-basic | : )? @"
_GO_DSN = r"\w : (?P<secret> [^\s:\"'`]{1,100} )"  # user:password@tcp(host)
_BEARER = r"(?i:bearer) (?: \ ++ | \",\ ?\" ) (?P<secret> [\w.~+/=-]{12,}+ )"
_SQL_PASSWORD = r"""
    (?i: identified \ (?:with\ \w{1,40}\ )? by ) \ ++ \\?["'] (?P<secret> [^"'\\\n]{1,200}+ )
"""
_USER_AND_PASSWORD = r"""
    (?i: auth | credentials? ) \ ?=?\ ? \(
    \\?["'] [^"'\n]{0,100}+ ["'] , \ ? \\?["'] (?P<secret> [^"'\\\s]{1,200}+ ) \\?["'] \)
"""
_PIPED_PASSWORD = r"""
    echo \ (?:-n\ )? \\?["']? (?P<secret> [^\s"'\\]{1,200}+ ) \\?["']? \ ?\|\ ?
    (?: sudo\ -S | [^\n|;]{0,200}? (?: --password-stdin | --with-token ) )
"""
_VAULT_LOGIN = r"""
    vault \ ++ login \ ++ (?: -[\w-]{1,40}+ (?: =\S{1,200}+ )? \ ++ ){0,8}
    \\?["']? (?P<secret> \w[\w.+/-]{7,400}+ ={0,2}+ ) (?! [\w$/@] | ["'][\w$] )   # not key=value
"""
# The cue of each pattern, in lower case.
_PATTERNS = {
    "bearer": _BEARER,
    "echo ": _PIPED_PASSWORD,
    "identified ": _SQL_PASSWORD,
    "auth(": _USER_AND_PASSWORD,
    "auth=(": _USER_AND_PASSWORD,
    "auth = (": _USER_AND_PASSWORD,
    "credential(": _USER_AND_PASSWORD,
    "credentials(": _USER_AND_PASSWORD,
}

_GAP = r"""(?: \\?["'] ,\ ? | [\ \t]++ (?:\\\n\s*+)? )"""  # between a command's words, or a list's
_USER = r"""\\?["']? [^\s:"']{0,100}+ :"""
_PASSWORD = r"""
    \\?["']?
    (?P<secret>
        (?<=') [^'\n]{1,200}+ | (?<=") [^"\\\n]{1,200}+
      | (?!-) [^\s"'`\\]{1,200}+
    )
"""
_CURL_LOGIN = rf"(?: -[a-zA-Z]{{0,5}}?[uU] | --(?:proxy-)?user ) (?: = | {_GAP} )?"
# Many APIs take their key as the user's name, with an empty password.
_KEY_AS_USER = rf"""{_CURL_LOGIN} \\?["']? (?P<secret> [\w.-]{{8,200}}+ ) : (?= [\s"'\\] | $ )"""
# For each program, the option that takes a password although its name does not say so.
_OPTIONS = {
    "curl": f"{_CURL_LOGIN} {_USER}",
    "mysql": "-p",
    "mariadb": "-p",
    "sshpass": rf"-p {_GAP}?",
    "mongo": rf"-p {_GAP}",
    "login": rf"-p {_GAP}",
    "sqlcmd": rf"-P {_GAP}",
    "openssl": "pass:",
    "convertto-securestring": r"""(?: (?<=String\ ) | (?<=String\ ["']) )""",
    "redis-cli": rf"-a {_GAP}",
}
_OTHER_ARGUMENTS = r"""
    (?: dump | admin | sh | restore | \.exe )? (?= [\ "'] )
    (?:
        (?! (?P=program) \  )                       # from there on, it is read as the next command
        (?! (?<=\ ) [|&;] ) [^\s"']{0,500}+         # a word, but not the start of another command
        (?: [\ \t"']{1,60}+ | (?<=\\) \n )
    ){1,60}?
"""


def find(text: str, lower: str) -> Iterator[Span]:
    """The passwords and tokens that stand where only such a thing can."""
    if "@" in text:
        yield from at_cues(text, ["://", ":\\/\\/"], partial(_in_address_at, text))
        yield from at_cues(text, ["@tcp(", "@unix("], partial(_in_dsn_before, text))
    for cue in cues_in(lower, _PATTERNS):
        yield from at_cues(lower, [cue], partial(_secret_at, text, _PATTERNS[cue]))
    yield from at_cues(text, ["vault "], partial(_key_at, text, _VAULT_LOGIN))
    yield from in_commands(text, lower)


def in_commands(text: str, lower: str) -> Iterator[Span]:
    """The passwords that short options take, such as `curl -u` and `mysql -p`."""
    for program in cues_in(lower, _OPTIONS):
        command = f"(?P<program> (?i:{program}) ) {_OTHER_ARGUMENTS}"
        source = f"{command} {_OPTIONS[program]} {_PASSWORD}"
        yield from at_cues(lower, [program], partial(_secret_at, text, source))
        if program == "curl":
            yield from at_cues(
                lower, [program], partial(_key_at, text, f"{command} {_KEY_AS_USER}")
            )


def _secret_at(text: str, source: str, place: int) -> Span | None:
    match = regex(source).match(text, place)
    if not match:
        return None
    secret = match["secret"][:JUDGED]
    if source is _BEARER and regex(r"[a-z.-]{1,19}|[A-Z_]+|[a-z]+[A-Z]\w*Token").fullmatch(secret):
        return None
    return (*match.span("secret"), REDACTED) if is_secret_literal(Kind.PASSWORD, secret) else None


def _key_at(text: str, source: str, place: int) -> Span | None:
    match = regex(source).match(text, place)
    return (*match.span("secret"), REDACTED) if match and is_generated(match["secret"]) else None


def _in_address_at(text: str, place: int) -> Span | None:
    token = regex(_URL_TOKEN).match(text, place)
    if token and is_generated(token["secret"]):
        return (*token.span("secret"), REDACTED)
    match = regex(_URL_PASSWORD).match(text, place)
    if match and not is_placeholder(match["secret"]):
        return (*match.span("secret"), REDACTED)
    return None


def _in_dsn_before(text: str, place: int) -> Span | None:
    match = match_before(_GO_DSN, text, place, 100)
    if match and not is_placeholder(match["secret"]):
        return (*match.span("secret"), REDACTED)
    return None
