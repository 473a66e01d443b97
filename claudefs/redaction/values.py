"""Whether a value is a secret.

The more a telling word says, and the closer the value is tied to it, the less the value has to
look like one.
"""

from enum import Enum, IntEnum, auto
from functools import lru_cache

from claudefs.redaction.names import Kind, kind_of_name
from claudefs.redaction.spans import regex

JUDGED = 200  # so much of a value is enough to tell what it is


class Look(IntEnum):
    """What a value looks like, from the least suspect to the most."""

    NOTHING = auto()  # `$TOKEN`, `****`, `/run/secrets/db`, `Enter your password`
    NAME = auto()  # `args.password`, `db.example.com`
    WORD = auto()  # `postgres`, `1234`, `two words`
    PHRASE = auto()  # `keep-it-quiet`, `correct horse battery`
    NUMBERED = auto()  # `hunter2`, `gpt-4o`, `4f2a9c1`
    CHOSEN = auto()  # `hunter22`, `Summer2024`
    ID = auto()  # a UUID, or what may be a commit's id
    HASH = auto()  # other hexadecimal, or a licence's groups of letters
    STRONG = auto()  # `Summer2024!`, `Tr0ub4dor`
    RANDOM = auto()


class Tie(Enum):
    """How a value is tied to a telling word."""

    LITERAL = auto()  # `password = "x"`, `PASSWORD=x`, `<password>x</password>`
    SETTING = auto()  # `password: x`, which could also be code
    STATED = auto()  # `the password for the database is x`, or x under `Password:`
    NEAR = auto()  # x elsewhere on the line, or just below


# The least that a secret looks like, beside a name that is POSSIBLE, LIKELY, KEY or PASSWORD.
_LEAST = {
    Tie.LITERAL: (Look.STRONG, Look.NUMBERED, Look.NAME, Look.NAME),
    Tie.SETTING: (Look.STRONG, Look.NUMBERED, Look.PHRASE, Look.NAME),
    Tie.STATED: (Look.HASH, Look.CHOSEN, Look.CHOSEN, Look.PHRASE),
    Tie.NEAR: (Look.STRONG, Look.HASH, Look.HASH, Look.CHOSEN),
}
_PLACEHOLDER = r"""
    \$ (?: [A-Z_][A-Z0-9_]* | [a-z_]+(?:[A-Z][a-z]+)* | [0-9] | env:\w+ ) (?:[/:].*)?
  | (?: [$\#%] | \\\$ ) [{(] .*             # ${NAME}, $(command), #{name}, %(name)s
  | \{ (?: [{%"] .* | [\w.\[\]()\ ]* \}? )   # a template
  | < [\w\ .:/|-]* >?                       # <your key>
  | %\w+% | (?: %[a-z] \W? )+ | @[a-z_]+ | :[a-z_]+    # variables and parameters
  | [~^<>=v]{0,2} [0-9]{1,4} (?: \.[0-9]{1,4} ){1,3} (?: -[a-z]+[.0-9]* )?    # a package's version
  | --[a-z-]+ | [\W_]* | [xX*.-]+
  | [\w-]{0,16} (?: \.\.\. | … | \*{3,} | [xX]{4,} )
  | (?i: [\w-]{0,16} \[? redacted .* | \[ (?: hidden | masked | filtered ) \]? )
  | (?i: [a-z_-]{0,16} your [_\ -] [a-z_\ -]+ | [a-z_-]+ [_-] here )
  | (?i: none | null | nil | true | false | yes | no | undefined | required | optional | include
       | empty | unset | missing | n/a | todo | tbd | hidden | inherit )
  | &? (?i: str | string | text | bytes | bool | boolean | number | int | any | unknown | char
          | varchar | await | new | lambda | function | [uif] (?:nt|loat)? [0-9]{1,3} )
"""
_PATH = r"(?: ~ | \.{0,2} ) / [\w.@/-]+ | [A-Za-z]:[\\/] .* | \w+:// .* | (?:arn|op|vault): .*"
_CONSTANT_NAME = r"(?= .* (?: PASS | PWD | SECRET | TOKEN | KEY | AUTH ) ) [A-Z]+ (?:_[A-Z0-9]+)+"
_PATTERN = r"\( [?\[] .* | \[ .* \] [*+]? | .* a-z .* 0-9 .* | \#[0-9A-Fa-f]{6}"  # or a colour
_MODEL = r"""(?i:
    (?: claude | gpt | gemini | llama | mistral | qwen | deepseek ) [0-9.]* - [\w.-]+ | \w+0k_base
)"""
_SENTENCE = r"""(?i:
    \b (?: the | an? | is | are | be | to | of | for | in | or | if | not | no | it | your | must
         | at | from | with | see | enter | required | invalid | optional | password | token
         | as | this | that | same | min | max ) \b
  | ^\s | [(){}<>=|:] | [.?]$
)"""
# Digits that belong to a technical term say nothing of the word that holds them.
_TERM = r"""(?i:
    (?: sha3? | md | blake | argon | pbkdf | aes | rsa | [hrep]s(?=256|384|512) | ed(?=25519)
      | curve | secp | chacha | poly | crc | utf | latin | base | b(?=64|32) | u?int | float | oauth
      | x(?=509|86|25519) | pkcs | ipv | tlsv? | http | rfc | iso | python | win(?=32|64) | arm
      | amd | ubuntu | iphone | ext | fido | wpa | ntlmv | (?<![a-z0-9]) v
    ) [0-9]{1,5} (?: id | mb4 | [kr]1 )?
  | (?<![a-z0-9]) (?: 2fa | i18n | a11y | k8s | e2e | s3 | ec2 | auth0 | 1password | neo4j | log4j )
    (?![a-z])
)"""
_QUANTITY = r"[-+$~]? [0-9][0-9.,_:/T+-]* (?: [A-Za-z%]{1,3} | [a-z-]+ )? | 0x[0-9A-Fa-f]{1,16}"
# The ids of calls, customers and subagents, and public keys.
_NAMED_ID = r"""
    (?: (?:srv)?toolu | msg | req | call | chatcmpl | cus | price | prod | acct | user | org | pk
      | session | sha[0-9]+ ) [_-] .* | a[0-9a-f]{16} | AAAA[BCE].*
"""
_UUID = r"[0-9a-f]{8} (?: -[0-9a-f]{4} ){3} -[0-9a-f]{12}"
_LICENCE = r"(?=.*[0-9]) (?=.*[A-Z]|.{30}) [A-Z0-9]{4,6} (?: -[A-Z0-9]{4,6} ){2,}"
_DOTTED = r"[\w@~*+-]*+ (?: (?: [./\\>] | :: | \?\. ) [\w@*+-]*+ )+ (?: [:\#][\w-]*+ )*"
_DOTTED_WORDS = r"(?=.*[0-9]) [A-Z][A-Za-z0-9]+ \. [A-Z0-9][A-Za-z0-9]+"  # Blue.Horse42
_OF_CODE = r"[/{}\[\]] | \$\( | %2[0F] | & (?: [lg]t | \#x ) | \*\* | ^[!*\#] | \.[a-z]{2,4}\b"
_NUMBERED_NAME = r"[a-z_-]+ [@+] [0-9a-f.^]+ | [\w-]+ \#[0-9]{1,3}"  # react@18, issue#12
_WORD_WITH_DIGITS = r"""
    (?! [a-z]+ 0[0-9] $ ) (?= .*[0-9].*[0-9] | .*[a-z][0-9][a-z] ) [^\W_]+
  | [A-Z][a-z]+ (?: [_.-][A-Za-z]+ )* [_.-]? [0-9]{2,} [a-z]?
"""
_PIECE = r"[A-Z]?[a-z]+ | [A-Z]+(?![a-z]) | [0-9]+"
_PRONOUNCEABLE = r"(?i: (?! .* (?: [^aeiouy]{4} | q[^ul] ) ) (?= .* [aeiouy] ) [a-z]{3,} )"


def is_secret(value: str, kind: Kind, tie: Tie) -> bool:
    """Whether a value is a secret, given what its telling word says and how it is tied to it."""
    look = look_of(value)
    if look < _LEAST[tie][kind - 1] or (look is Look.ID and tie is Tie.NEAR):
        return kind is Kind.PASSWORD and tie is Tie.STATED and value.isdigit() and len(value) > 3
    if look >= Look.CHOSEN:
        return " " not in value or kind is Kind.PASSWORD
    if tie is not Tie.LITERAL and (len(value) < 4 or regex(r"[\w.]+ [(\[<{]").match(value)):
        return False
    if kind is Kind.LIKELY and not value.isalnum():  # a setting, such as `scram-sha-256`
        return False
    if value.istitle() and value.isalpha() and kind_of_name(value):  # a label, such as Passwort
        return False
    return kind is Kind.PASSWORD or (len(value) >= 6 and (" " not in value or value.islower()))


def look_of(value: str) -> Look:
    """What a value looks like, whatever stands around it."""
    return _look_of(value[:JUDGED])


@lru_cache(4096)  # a log repeats its values
def _look_of(value: str) -> Look:
    if regex(f"{_PLACEHOLDER} | {_CONSTANT_NAME} | {_PATTERN} | {_MODEL}").fullmatch(value):
        return Look.NOTHING
    if " " in value.strip():
        if regex(_SENTENCE).search(value):
            return Look.NOTHING
        words = value.split()
        is_long = len(words) > 2 and value.islower()
        return min(max(Look.PHRASE if is_long else Look.WORD, *map(_look_of, words)), Look.CHOSEN)
    if regex(r"[A-Za-z0-9+/]{16,} ={0,2}").fullmatch(value) and _is_base64(value):
        return Look.RANDOM
    if regex(_PATH).fullmatch(value):
        return Look.NOTHING
    if regex(_NAMED_ID).fullmatch(value):
        return Look.NUMBERED
    return _generated_look(value) or _chosen_look(regex(_TERM).sub("x", value))


def _generated_look(value: str) -> Look | None:
    """The look of a value that a program made, which may have a prefix or several parts."""
    if "/" in value or regex(r"\. [a-z]{1,5} $").search(value):  # a file or a host
        return None
    if regex(rf"{_UUID} | (?<![0-9a-f]) [0-9a-f]{{40}} $").search(value.lower()):
        return Look.ID
    if regex(_LICENCE).fullmatch(value) and not regex(_TERM).match(value):
        return Look.HASH
    runs = [run for run in regex(r"[A-Za-z0-9]{6,}").findall(value) if not run.isdigit()]
    hexadecimal = [run for run in runs if regex(r"(?:0x)? (?:[0-9a-f]+|[0-9A-F]+)").fullmatch(run)]
    if any(_is_random(run) for run in runs if run not in hexadecimal):
        return Look.RANDOM
    if hexadecimal and regex(r"[\w.-]+").fullmatch(value):
        longest = max(map(len, hexadecimal))
        if longest < 9 or value.count("-") > 2:  # a short commit id, or a cache's key
            return Look.NUMBERED
        return Look.HASH if longest >= 16 else Look.ID
    return None


def _chosen_look(value: str) -> Look:
    """The look of a value that a person made up, as a password or as a name."""
    if regex(_QUANTITY).fullmatch(value):
        return Look.WORD
    if regex(_DOTTED).fullmatch(value) and not regex(_DOTTED_WORDS).fullmatch(value):
        return Look.NAME
    has_digit = regex("[0-9]").search(value)
    if len(value) >= 6 and regex("[A-Za-z]").search(value) and not regex(_OF_CODE).search(value):
        if regex(r"[!@\#$%^&*+?]").search(value if has_digit else value.rstrip("!?*")):
            if not has_digit or regex(_NUMBERED_NAME).fullmatch(value):
                return Look.CHOSEN if has_digit and value.istitle() else Look.NUMBERED
            return Look.CHOSEN if value.islower() or value.isupper() else Look.STRONG
        if value.isalnum() and len(regex(r"[A-Za-z] [013457] (?=[a-z])").findall(value)) > 1:
            return Look.STRONG
        if regex(_WORD_WITH_DIGITS).fullmatch(value):
            return Look.CHOSEN
    if regex(r"[&*!]* [A-Za-z_]+ (?: _\w+ | [a-z][A-Z][A-Za-z]* )").fullmatch(value):
        return Look.NUMBERED if regex("_[0-9]{2}|[0-9]{3}").search(value) else Look.NAME
    if has_digit:
        return Look.NUMBERED
    return Look.PHRASE if value.count("-") > 1 or len(value) > 17 else Look.WORD


def _is_base64(value: str) -> bool:
    has_both_cases = not (value.islower() or value.isupper())
    return has_both_cases and not value.startswith(("AAAA", "0x")) and _is_random(value)


def _is_random(run: str) -> bool:
    """Whether letters and digits change places often, and make few words."""
    has_one_case = run.islower() or run.isupper()
    pieces = regex(_PIECE).findall(regex(_TERM).sub("Term", run))
    if len(run) < (12 if has_one_case else 10) or len(pieces) < 4:
        return False
    word = _PRONOUNCEABLE if has_one_case else rf"{_PRONOUNCEABLE} | [A-Z][a-z]{{5,}}"
    in_words = sum(len(piece) for piece in pieces if regex(word).fullmatch(piece))
    return in_words / len(run) < min(0.2 + len(pieces) / len(run), 0.65)
