"""Secrets that need no keyword: tokens with a known prefix, private keys, and logins."""

from collections.abc import Iterator
from functools import partial

from claudefs.redaction.spans import REDACTED, WORD_START, Span, at_cues, cues_in, regex
from claudefs.redaction.values import Look, look_of

_PREFIXES = (
    "sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_",
    "ghr_", "github_pat_", "glpat-", "xox", "xapp-", "AKIA", "ASIA", "AIza", "ya29.", "GOCSPX-",
    "npm_", "pypi-Ag", "hf_", "gsk_", "xai-", "dop_v1_", "SG.", "hvs.", "AGE-SECRET-KEY-", "eyJ",
    "hooks.slack.com/services/", "discord.com/api/webhooks/",
)  # fmt: skip
_TOKEN = rf"""{WORD_START} (?a:
    eyJ [\w-]{{8,400}}+ \. [\w-]{{8,}}+ \. [\w-]*+      # a JWT
  | (?: hooks\.slack | discord ) \.com/ [\w/-]{{20,}}+
  | (?!eyJ) (?: \w{{2,4}} \. )? [\w-]{{20,2000}}+ (?: \. [\w-]{{6,2000}}+ ){{0,3}}
)"""
_LONG_RUN = r"(?<![A-Za-z0-9]) (?= [a-z]*+ [A-Z0-9] ) [A-Za-z0-9]{16}"

_KEY_LABEL = r"[A-Z0-9\ ]{0,30} PRIVATE\ KEY [A-Z\ ]{0,8} -----"
_KEY_LINE = r"[A-Za-z0-9+/=]{20,}+"
_BETWEEN_KEY_LINES = r"""(?>(?:
    \n [^\s:]{1,200}? [:-] [0-9]{1,6} [:-]      # the file and the line, as grep prints them
  | \\{1,4}[nr]
  | [\s"',>\#+-]                                # quotes of source code, the marks of a diff
  | [0-9]{1,6}[→\t:-]
  | (?: Proc-Type | DEK-Info | Version | Comment ) : [^\n\\]{0,100}+
){0,60})"""
# Lines of base64 are a private key if they have its first line or its last.
_PRIVATE_KEY = rf"""
    (?P<whole> -----BEGIN\ {_KEY_LABEL} (?! \W{{0,60}}+ END )
        (?>(?: [^-]++ | -(?!----(?:BEGIN|END)) )*) -----END\ [A-Z0-9\ ]{{0,50}} ----- )
  | (?: (?P<first> -----BEGIN\ {_KEY_LABEL} | Private-Lines:\ [0-9]+ ) {_BETWEEN_KEY_LINES} )?
    (?!\+) {_KEY_LINE} (?>(?: {_BETWEEN_KEY_LINES} {_KEY_LINE} )*)
    (?: {_BETWEEN_KEY_LINES} [A-Za-z0-9+/]{{1,19}}+ =+ )?
    (?P<last> (?: {_BETWEEN_KEY_LINES} [A-Za-z0-9+/]{{1,19}}+ )? [^A-Z]{{1,60}}?
        -----END\ {_KEY_LABEL} )?
"""
_PRIVATE_MEMBER = r"""(?: \b (?: [dpqk] | d[pq] | qi ) \\*["']? : \ ? \\*["'] ) ([\w-]{16,}+)"""

_IN_ADDRESS = r"""
    : (?: // | \\/\\/ )
    (?: (?P<key> [\w-]{20,200}+ ) (?: :x-oauth-basic | : )?
      | [^\s:/"'<>]{0,200}+ : (?! [0-9]++ [/"'?] )      # not a host and its port
        (?P<password> [^\s/"]{1,200} | [^\s@"]{1,100}+ )
    ) @
"""
_GO_DSN = r"""(?<=\w) : (?P<password> [^\s:"'`]{1,100} ) @ (?:tcp|unix) \("""
_IN_SQL = (
    r"""(?i: \w+ \ (?:with\ \w{1,40}\ )? by ) \ ++ \\?["'] (?P<password> [^"'\\\n]{1,200}+ )"""
)
_AS_A_PAIR = (
    r"""\w+ \ ?=?\ ? \( \\?["'] [^"'\n]{0,100}+ ["'] ,\ ?\\?["'] (?P<password> [^"'\\\s]++ )"""
)
_SIGNING = r"""jwt \. [a-z]{4,6} \( (?: [\w.]{1,60} | \{ [^{}]{0,200} \} ) ,\ (?=["'])"""
_GAP = r"""(?: \\?["'] ,\ ? | [\ \t]++ (?:\\\n\s*+)? )"""  # between a command's words, or a list's
# For each program, the option that takes a password although its name does not say so.
_OPTIONS = {
    **dict.fromkeys(["mysql", "mariadb", "7z"], "-p"),
    **dict.fromkeys(["sshpass", "mongo", "login"], rf"-p (?>{_GAP}?)"),
    **dict.fromkeys(["sqlcmd", "zip", "unzip", "mosquitto", "ipmitool"], rf"-P {_GAP}"),
    "openssl": "pass:",
    "redis-cli": rf"-a {_GAP}",
    "ldap": rf"-w {_GAP}",
    "smbclient": rf"-U {_GAP} [^\s%]{{1,100}}+ %",
}
_COMMAND = rf"""
    {WORD_START} [\w.-]{{1,20}}+ (?= [\ "'] )
    (?:
        (?! (?<=\ ) [|&;] ) [^\s"']{{0,200}}+       # a word, but not the start of another command
        (?: [\ \t"']{{1,60}}+ | (?<=\\) \n )
    ){{1,30}}?
"""
_PASSWORD = r"""\\?["']? (?P<password>
    (?<=') [^'\n]{1,200}+ | (?<=") [^"\\\n]{1,200}+ | (?!-) [^\s"'`\\]{1,200}
)"""
_PIPED = rf"""
    (?: echo | printf ) \ (?: -n\ | \S{{0,2}}%s\S{{0,4}}\ )?
    (?: \\?["']? \w++ : (?= .{{0,200}} chpasswd ) )? {_PASSWORD} \\?["']? \ ?\|\ ?
    [^\n|;]{{0,200}}?
    (?: sudo\ -S | \w-stdin | phrase-fd | --with-token | passwd(?!\.)
      | secrets?\ (?:set|put|create) )
"""
_CURL = rf"""
    (?: -[a-zA-Z]{{0,5}}?[uU] | --(?:proxy-)?user ) (?: = | {_GAP} )? \\?["']?
    (?: (?P<key> [\w.-]{{8,200}}+ ) : (?= [\s"'\\] | $ ) | [^\s:"']{{0,100}}+ : {_PASSWORD} )
"""
# Each cue, and the login that may begin there.
_LOGINS = {
    **{program: f"{_COMMAND} {option} {_PASSWORD}" for program, option in _OPTIONS.items()},
    **dict.fromkeys(["://", ":\\/"], _IN_ADDRESS),
    **dict.fromkeys(["echo ", "printf "], _PIPED),
    **dict.fromkeys(["IDENTIFIED ", "identified "], _IN_SQL),
    **dict.fromkeys(["auth=", "auth = ", "auth(", "Auth(", "login(", "Credential"], _AS_A_PAIR),
    "jwt.": _SIGNING + _PASSWORD,
    "curl": _COMMAND + _CURL,
}
_CUES = (*_PREFIXES, *_LOGINS, "PRIVATE KEY", "Private-Lines", "kty", "@tcp(", "@unix(")


def find(text: str) -> Iterator[Span]:
    """The tokens, private keys and logins in a text."""
    for cue in cues_in(text, _CUES):
        if cue in _PREFIXES:
            yield from at_cues(text, cue, partial(_token_at, text))
        elif cue in _LOGINS:
            yield from at_cues(text, cue, partial(_login_at, text, _LOGINS[cue]))
        elif cue.startswith("@"):
            yield from at_cues(text, ":", partial(_login_at, text, _GO_DSN))
        elif cue == "kty":  # a JSON Web Key
            yield from ((*key.span(1), REDACTED) for key in regex(_PRIVATE_MEMBER).finditer(text))
        else:
            keys = regex(_PRIVATE_KEY).finditer(text)
            yield from ((*key.span(), REDACTED) for key in keys if key.lastgroup)


def _token_at(text: str, place: int) -> Span | None:
    """A token, unless words follow its prefix, as in `hf_hub_download_with_retry`."""
    token = regex(_TOKEN).match(text, place)
    is_generated = token and (regex(_LONG_RUN).search(token[0]) or look_of(token[0]) > Look.ID)
    return (*token.span(), REDACTED) if token and is_generated else None


def _login_at(text: str, source: str, place: int) -> Span | None:
    """The password of a login, or the key that many services take in place of a user's name."""
    login = regex(source).match(text, place)
    if not login or not (part := login.lastgroup):
        return None
    least = Look.HASH if part == "key" else Look.NAME
    is_stand_in = login[part].lower() in ("password", "passwd", "pass", "token")
    return None if is_stand_in or look_of(login[part]) < least else (*login.span(part), REDACTED)
