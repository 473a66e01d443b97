"""Whether a value is a secret.

A generated secret has pairs of characters that words lack, and a chosen password breaks the naming
conventions of code. The surer the keyword, and the closer the value is tied to it, the less the
value has to look like either.
"""

from enum import IntEnum, auto
from functools import lru_cache

from claudefs.redaction.names import Kind, kind_of_name
from claudefs.redaction.spans import regex

JUDGED = 200  # only this many characters of a value are examined


class Look(IntEnum):
    """What a value looks like, from the least suspect to the most."""

    NOTHING = auto()  # `$TOKEN`, `****`, `/run/secrets/db`, `Enter your password`
    NAME = auto()  # `user_input`, `db.example.com`, `prod-db-2`
    WORD = auto()  # `postgres`, `1234`, `two words`
    TAG = auto()  # `gray-100`, `4f2a9c1`
    PHRASE = auto()  # `keep-it-quiet`, `correct horse battery`
    NUMBERED = auto()  # `hunter2`
    CHOSEN = auto()  # `hunter22`, `Blue-Horse7`
    ID = auto()  # a UUID, or what may be a commit's id
    HASH = auto()  # other hexadecimal, or a licence's groups of letters
    STRONG = auto()  # `Summer2024!`, `Tr0ub4dor`, or random


class Tie(IntEnum):
    """How a value is tied to a keyword, from the closest to the loosest."""

    LITERAL = auto()  # `password = "x"`, `PASSWORD=x`, `<password>x</password>`
    SETTING = auto()  # `password: x`, which could also be code
    STATED = auto()  # `the password for the database is x`, or x under `Password:`
    NEXT = auto()  # `password x`, `login("x")`
    NEAR = auto()  # x elsewhere on the line, or just below


# The lowest `Look` that is a secret, beside a keyword that is POSSIBLE, LIKELY, KEY or PASSWORD.
_LEAST = {
    Tie.LITERAL: (Look.STRONG, Look.NUMBERED, Look.NAME, Look.NAME),
    Tie.SETTING: (Look.STRONG, Look.NUMBERED, Look.TAG, Look.NAME),
    Tie.STATED: (Look.HASH, Look.CHOSEN, Look.NUMBERED, Look.TAG),
    Tie.NEXT: (Look.HASH, Look.CHOSEN, Look.CHOSEN, Look.TAG),
    Tie.NEAR: (Look.STRONG, Look.HASH, Look.HASH, Look.CHOSEN),
}
_STAND_IN = r"""
    \$ (?: [A-Z_][A-Z0-9_]* | [A-Z]?[a-z_]+ (?: (?:[A-Z][a-z]+)+ [0-9]? )? | [0-9] )
    (?: (?:[/:.\[]|->) .* )?
  | (?: [$\#%] | \\\$ ) [{(] .*             # ${NAME}, $(command), #{name}, %(name)s
  | \{ (?: [{%"] .* | [\w.\[\]()|\ ]* \}? )  # a template
  | < [\w\ .:/|-]* >?                       # <your key>
  | %[\w()]+% | (?: %[a-z] \W? )+ | [@:*] [a-z_.]+ @?       # variables and parameters
  | --?[a-z][a-z-]* | (?i: ctrl | alt | shift | cmd ) \+ .* # options and key strokes
  | [\W_]* | [xX*.-]+ | [\w-]{0,16} (?: \.\.\. | … | \*{3,} | [xX]{3,} ) \w{0,4}    # masked
  | (?= .* (?: PASS | PWD | SECRET | TOKEN | KEY | AUTH ) ) _* [A-Z]+ (?:_[A-Z0-9]*)+
  | (?i: [\w.-]* \[? redacted .* | \[ [a-z]+ed \]? | \[ hidden \]? )
  | (?i: [a-z_-]{0,16} your [_\ -] [a-z_\ -]+ | [a-z_-]+ [_-] here
       | (?: replace | change | insert | paste | generate ) [_-] [a-z_-]+ )    # an instruction
  | \( [?\[] .* | \[ .* \] [*+]? | (?=.*0-9) .* (?i:a-[fz]) .*       # a pattern
  | .* (?: \\[dwsW] [*+{\]] | \(\?[P:=!] | %[sd] \b ) .*                    # or a format
  | (?: \w+: )? \#[0-9A-Fa-f]{6} (?: \ .* )?                                # a colour
  | [~^<>=v]{0,2} [0-9]{1,4} (?: \.[0-9]{1,4} ){1,3} (?: -[a-z]+[.0-9]* )?  # a version
"""
_STATE_OR_TYPE = r"""(?i: &? (?:
    none | null | nil | true | false | yes | no | undefined | required | optional | include | empty
  | unset | missing | n/a | todo | tbd | hidden | inherit | (?:dis|en)abled | (?:in)?valid | unknown
  | incorrect | wrong | blank | same | default | auto | random | prompt | changeme | example
  | placeholder | str | string | text | bytes | bool | boolean | number | int | any | char | varchar
  | nullable | await | new | lambda | function | input | hash | [uif] (?:nt|loat)? [0-9]{1,3}
))"""
_PATH = r"""
    (?: ~ | \.{0,2} ) / [\w.@/-]+ | [a-z.] [a-z0-9._-]* (?: / [a-z0-9._-]+ )+
  | [A-Za-z]:[\\/] .* | [\w+]+:// .* | (?:arn|op|vault): .*
"""
_SENTENCE = r"""(?i:
    \b (?: the | an? | is | are | be | to | of | for | in | or | if | not | no | it | your | must
         | at | from | with | see | enter | required | invalid | optional | password | passphrase
         | token | as | this | that | same | min | max | by | using | only ) \b
  | ^\s | [(){}<>=|:] | [.?]$
) | ^ [A-Z][a-z]+ (?: \ [^\W\dA-Z]+ ){1,2} $ """
# Digits that belong to a technical term say nothing of the word that holds them.
_TERM = r"""(?i:
    (?: sha3? | md | blake | argon | pbkdf | aes | rsa | [hrep]s(?=256|384|512) | ed(?=25519)
      | curve | secp | chacha | poly | crc | utf | latin | base | b(?=64|32) | u?int | float | oauth
      | x(?=509|86|25519) | pkcs\#? | ipv | tlsv? | http | rfc | iso | python | win(?=32|64) | arm
      | amd | aws | ubuntu | windows | macos | iphone | ext | fido | wpa | ntlmv | (?<![a-z0-9]) v
    ) -? [0-9]{1,5} (?: id | mb4 | [kr]1 )?
  | (?<![a-z0-9]) (?: 2fa | i18n | a11y | k8s | e2e | s3 | ec2 | auth0 | 1password | neo4j | log4j )
    (?-i: (?![a-z]) )
) | (?<=[a-z]{2}) (?: V[0-9] | [23]D ) (?![a-z0-9])"""
# People name their systems with these words, and would not choose them for a passphrase.
_OF_A_SYSTEM = r"""(?: ^ | - ) (?:
    prod | production | staging | live | db | database | api | app | auth | tls | certs? | creds?
  | credentials? | config | service | registry | of | to | by | in | per | not
) (?: - | $ )"""
_QUANTITY = r"[-+$~]? [0-9][0-9.,_:/T+-]* (?: [A-Za-z%]{1,3} | [a-z-]+ )? | 0x[0-9A-Fa-f]{1,16}"
# The ids of calls, customers, subagents, machines and GPG keys, and public keys.
_PUBLIC = r"""
    (?: (?:srv)?toolu | msg | req | call | chatcmpl | cus | price | acct | user | org | pk
      | session | sha[0-9]+ ) [_-] .* | (?: a | [a-z]+-0 ) [0-9a-f]{16} | [0-9A-F]{16} | AAAA[BCE].*
"""
_MODEL = r"(?i: (?: claude | gpt | gemini | llama | mistral | qwen | deepseek ) [0-9.]* - .+ )"
_UUID = r"[0-9a-f]{8} (?: -[0-9a-f]{4} ){3} -[0-9a-f]{12}"
_LICENCE = r"(?=.*[0-9]) (?=.*[A-Z]|.{30}) [A-Z0-9]{4,6} (?: -[A-Z0-9]{4,6} ){2,}"
_OF_CODE = r"""
    [/\\{}\[\]] | \$\( | -> | :: | \?\. | %[23][0-9A-F] | & (?: [lg]t | \#x ) | \*\* | ^[!*\#&]
  | ^ \(? [A-Za-z_.]* \( [^)]* $ | ^ [0-9]+ \*                          # a call or a product
  | \. [a-z]{1,5} \b | [0-9] \. [0-9]                                   # a file or a version
  | ^ (?! .* [a-z][013457][a-z] ) .* \. (?: \w* [A-Za-z]{3} $ | .* \. ) # a member
  | ^ [a-z_-]+ [@+] [0-9a-f.^]+ $ | ^ [a-z-]+ \#[0-9]{1,3} $            # react@18, issue#12
"""
_SYMBOL = r"[!@\#$%^&*+?]"
_DIGIT_AS_LETTER = r"[A-Za-z] [013457] (?=[a-z])"
_PAIR = r"(?= ([A-Za-z0-9] (?! [A-Z][a-z]{3} ) [A-Za-z0-9]) )"  # but not across camelCase's words
# Each letter, and then those that commonly follow it in the words of prose and code.
_FOLLOWERS = """
    abcdfgiklmnprstuvwy babeilorstuy cacehiklorstuy dadegilmnorstuy eabcdefghiklmnopqrstuvwxy
    faefilorstuy gaeghilmnorsu haeilortuy iabcdefgklmnoprstvxz jaeosu kaeilsu lacdeiklopstuvy
    mabeimopsuy nabcdefghiklnoprstuvy oabcdefgijklmnoprstuvwx padehiloprstuwy qu
    rabcdefgiklmnoprstuvwy sacefhiklmnopstuwy tacdefhilmoprstuwy uabcdefgilmnoprst vaeio waehinors
    xceipt yeilmnopst zaei
"""
_USUAL_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:])


def is_secret(value: str, kind: Kind, tie: Tie) -> bool:
    """Whether a value is a secret, given what its keyword says and how it is tied to it."""
    look = look_of(value)
    if look < _LEAST[tie][kind - 1] or (look is Look.ID and tie is Tie.NEAR):
        return kind is Kind.PASSWORD and tie < Tie.NEAR and value.isdigit() and len(value) > 3
    if look >= Look.CHOSEN:
        return look > Look.CHOSEN or " " not in value or kind is Kind.PASSWORD
    is_label = look < Look.NUMBERED and not regex(r"^[a-z\d\W] | [a-z][A-Z]").search(value)
    if (is_label or tie >= Tie.STATED) and kind_of_name(value):  # it only names a secret
        return False
    if tie is not Tie.LITERAL and (len(value) < 4 or regex(r"[A-Za-z]{4,}ed").fullmatch(value)):
        return False  # a participle tells of a state, such as `expired`
    return kind is Kind.PASSWORD or (len(value) >= 6 and (" " not in value or value.islower()))


def look_of(value: str) -> Look:
    """What a value looks like, whatever stands around it."""
    return _look_of(value[:JUDGED])


@lru_cache(4096)  # a log repeats its values
def _look_of(value: str) -> Look:
    if regex(f"{_STAND_IN} | {_STATE_OR_TYPE} | {_MODEL}").fullmatch(value):
        return Look.NOTHING
    if " " in value.strip():
        return _look_of_words(value)
    if look := _generated_look(value):
        return Look.TAG if regex(_PUBLIC).fullmatch(value) else look
    if regex(_PATH).fullmatch(value):
        return Look.NOTHING
    return _chosen_look(regex(_TERM).sub("x", value))


def _look_of_words(value: str) -> Look:
    words = value.split()
    if len(words) > 3 and len(set(map(len, words))) == 1 and _is_random("".join(words)):
        return Look.STRONG  # a key in groups, for typing
    if regex(_SENTENCE).search(value):
        return Look.NOTHING
    is_long = len(words) > 2 and value.islower()
    return min(max(Look.PHRASE if is_long else Look.WORD, *map(_look_of, words)), Look.CHOSEN)


def _generated_look(value: str) -> Look | None:
    """The look of a value that a program made, which may have a prefix or several parts."""
    is_mixed = not (value.islower() or value.isupper())
    if is_mixed and regex(r"(?!0x) [A-Za-z0-9+/]{16,} =*").fullmatch(value) and _is_random(value):
        return Look.STRONG  # base64, which may look like a path
    if regex(r"[/\\] | \. [a-z]{1,5} $ | ^ (?:arn|op|vault) :").search(value):
        return None
    if regex(rf"{_UUID} | (?<![0-9a-f]) [0-9a-f]{{40}} $").search(value.lower()):
        return Look.ID
    if regex(_LICENCE).fullmatch(value) and not regex(_TERM).match(value):
        return Look.HASH
    runs = [run for run in regex(r"[A-Za-z0-9]{6,}").findall(value) if not run.isdigit()]
    hexadecimal = [run for run in runs if regex(r"(?:0x)? (?:[0-9a-f]+|[0-9A-F]+)").fullmatch(run)]
    parts = [run for run in runs if run not in hexadecimal]
    if is_mixed and not hexadecimal and not regex("[A-Za-z][a-z]{3}").search(value):
        parts.append(value)  # punctuation may cut it into short runs
    if any(map(_is_random, parts)):
        return Look.STRONG
    if not hexadecimal or value.isalpha() or not regex(r"[\w.-]+").fullmatch(value):
        return None
    longest = max(map(len, hexadecimal))
    if longest < 9 or regex(r"(?: (?=\w*[g-z]) \w++ - ){2}").match(value):  # a commit, a cache key
        return Look.NUMBERED if value[:3].isalpha() and value.isalnum() else Look.TAG
    return Look.HASH if longest >= 16 else Look.ID


def _chosen_look(value: str) -> Look:
    """The look of a value that a person made up, as a password or as a name."""
    if regex(_QUANTITY).fullmatch(value):
        return Look.WORD
    member = regex(r"(?: \w+ (?: \??\. | -> | :: ) )+ ([A-Za-z_]+) !?").fullmatch(value)
    if member and kind_of_name(member[1]):  # a variable that holds a secret
        return Look.NOTHING
    if regex(_OF_CODE).search(value):
        return Look.NAME
    return _look_with_digits(value) if regex("[0-9]").search(value) else _look_of_letters(value)


def _look_of_letters(value: str) -> Look:
    if regex(_SYMBOL).search(value.rstrip("!?*")):
        return Look.NUMBERED
    if regex(rf"[_.:] | [a-z][A-Z] | {_OF_A_SYSTEM}").search(value):
        return Look.NAME
    return Look.PHRASE if regex(r"[a-z]{21} | (?:[A-Z]?[a-z]+-){2}").match(value) else Look.WORD


def _look_with_digits(value: str) -> Look:
    if len(value) < 6 or not regex("[A-Za-z]").search(value):
        return Look.TAG
    if regex(_SYMBOL).search(value):
        is_plain = value.islower() or value.isupper() or regex(r"[\w-]+ \#\d{1,3}").fullmatch(value)
        return Look.CHOSEN if is_plain else Look.STRONG
    if value.isalnum():
        if len(regex(_DIGIT_AS_LETTER).findall(value)) > 1:
            return Look.STRONG
        is_counted = regex(r"\D+ \d | [a-z]+ 0\d | [A-Z]+ \d+").fullmatch(value)
        return Look.NUMBERED if is_counted else Look.CHOSEN
    if regex(rf"[A-Z][a-z]{{2}} | [a-z]{{2}}[A-Z] | {_DIGIT_AS_LETTER} [a-z]{{2}}").search(value):
        return Look.CHOSEN  # a name of several parts keeps to one case, and its digits to the ends
    return (
        Look.NAME if regex(rf"{_OF_A_SYSTEM} | ^[A-Z]+_[A-Z] | 0k_base").search(value) else Look.TAG
    )


def _is_random(text: str) -> bool:
    """Whether many of the neighbouring letters and digits would not be so in a word or a name."""
    pairs = regex(_PAIR).findall(regex(_TERM).sub("Term", text))
    if len(pairs) < (11 if text.islower() or text.isupper() else 9):
        return False
    usual = sum(
        pair.isdigit() or (pair.lower() in _USUAL_PAIRS and not pair.swapcase().istitle())
        for pair in pairs
    )
    return len(pairs) - usual > 2.5 + len(pairs) / 4
