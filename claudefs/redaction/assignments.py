"""The value that a telling name is given, in code, in settings, in a command or in a sentence."""

import re

from claudefs.redaction.names import Kind, Name, is_foreign, kind_of_name, words_of
from claudefs.redaction.spans import REDACTED, Span, match_before, regex
from claudefs.redaction.values import JUDGED, Look, Tie, is_secret, look_of

QUOTE = r"""(?: \\{0,7}+ ["'`] )"""  # each level of JSON adds backslashes
_BLANK = r"[\ \t]{0,60}+"
_BREAK = r"(?: \r?\n | (?:\\{1,2}r)? \\{1,2}n )"
# What a listing, grep or a diff puts before a line.
MARGIN = rf"""
    {_BLANK}
    (?: [^\s:]{{1,200}}? \.\w{{1,8}} [:-] [0-9]{{1,6}} [:-] | [0-9]{{1,6}} (?:[→\t:]|-\ ) )?
    (?: {_BLANK} (?: [-+*>•] | [0-9]{{1,2}}\. ) (?=\ ) )? {_BLANK}
"""
PREPOSITION = r"""(?i:
    for | of | on | to | in | at | from | i | we | you | für | zum? | zur | von | de[ls]? | d[uoai]
  | para | pour | per | voor | van | till | dla | для | от | к
)"""
_LINK = r"""(?i:
    is | was | are | be | should | will | has | been | now | still | just | changed | set | reset
  | to | ist | lautet | es | est | é | è | är | er | jest | это
)"""
_PAIR = rf"""                                           # name: NAME, value: …
    (?: </\w{{1,20}}> | {_BLANK} [,{{] )? {_BLANK} (?: {_BREAK} {MARGIN} )?
    (?: \w{{1,20}} {_BLANK} = \ ? (?: "[^"\n]{{0,100}}" | \w{{1,20}} ) \s{{1,60}}+ ){{0,3}}?
    {QUOTE}? (?i: (?:parameter)?value | default ) {QUOTE}? {_BLANK} [:=]
"""
_TYPE = (
    r"""(?: \??: | (?=\ string|\ \{) ) [\w&'*\ .|?<>\[\]{};]{1,50}? \  (?= =\ ?[\w(=\#]*["'] )"""
)
_SAID = rf"""
    [^\W\x00-\x7f]{{0,6}}?                              # an ending
    (?: \ \( [^()\n]{{1,40}} \) | , [\w\ ]{{1,40}} ,    # an aside
      | \ {PREPOSITION} (?: \ [^\s:=]{{1,40}}+ ){{1,10}}? )??
    (?: (?: \ {_LINK} \b ){{1,4}} :? | \ ?[:=\uff1a] | \ ?[は是为為는은] :?
      | \ {{1,60}}+ (?: [-\u2013—→|] | -> ) (?=\ ) )
"""
_PHRASE = r"(?> (?: [^\W\d_]++ | \w{4} ) (?: \ [\w!@$%&*-]++ ){3,24} ) (?= \r?\n | $ )"
# What joins a name to its value.
_JOINT = rf"""
    (?! \ :' )                                          # a variable of psql
    (?P<close> {QUOTE}? (?: \[[0-9]{{0,4}}\] | [\])] | \*\* )? )
    (?: (?P<pair> {_PAIR} )
      | (?P<tag> (?: \ [^<>\n]{{1,80}}+ | </\w++> \s{{0,60}}+ <(?:value|string) )? > )
            (?:<!\[CDATA\[)? (?= [^<\n]{{1,2000}}+ </ )
      | (?: {_TYPE} )? {_BLANK}
            (?P<sign> (?: [:?!=] | \|\| | \?\? )? ==?>? | :-(?=\S) | :(?!:) | \uff1a | %3D )
            (?: \*\* (?=\ ) | \ [|>][+-]? \n | \n (?= \ ++ ["'] [^\s:]++ (?:\n|$) )
              | (?<=phrase:) \s{{1,60}}+ (?= {_PHRASE} ) )?
      | (?P<call> [(,] | \ (?: \|\| | \?\? ) | (?<!["']) \ or )
            (?= \ ? (?: \\*["'] | [0-9a-f-]{{32,64}} , ) )
      | (?P<said> {_SAID} )
      | (?P<option> \ (?: --body | --value | <<< ) )
      | (?= [\ \t] ) (?: \ \\\n | (?<=login) (?: \ -\w{{1,30}} [-=] \S{{1,200}}+ ){{1,9}} )?
    ) {_BLANK}
    (?: (?: (?:new\ )? (?: Secret\w* | Some | String(?:::from)? | \[\]byte )? [(\[] ){{0,2}}
        (?: (?<=\() \n [+\s]{{1,60}}+ )? (?: \w+\(default= | [bruf@LN]{{1,2}} \#? )?
        (?P<quote> \"\"\" | ''' | {QUOTE} (?!``) | [“„«「] ) )?
    (?: (?: Bearer | Basic | Token | ApiKey | Digest | Negotiate | NTLM | SSWS | Bot ) \  )?
"""
_CLOSING = {"“": "”", "„": "“", "«": "»", "「": "」"}
UNSPACED = r"\u2e80-\uffef"  # scripts in which a word needs no space after it
_BARE = rf"""(?>(?:
    [^\s"'`\\,;&<)}}\]{UNSPACED}]++
  | [,;&] (?= [^\s"'`\\&] )                 # unless the next setting begins
    (?! (?: (?<=;) [A-Za-z\ ]{{1,30}}\  )? [\w.-]{{1,30}} = [^\s=] | amp; )
  | ["'`<)}}\]]{{1,3}}+ (?= [A-Za-z0-9_!@\#$%^*] )
  | \\ (?! [nrt"'\\\s] )
)+)"""
_SETS_NEXT_WORD = r"""
    \b (?: ENV | ARG | setenv | setx | set (?:\ -\w+)* | login\ \S+ | config\ --\w+ | define ) \ +
"""
_TAKES_NEXT_WORD = r"requirepass | (?i:password)' | ConvertTo-SecureString"
_SETTER = rf"(?i: (?: set | put | add ) \w* | define | insert | env | header\w* | get ) \( {QUOTE}"

_IN_JWT_SECTION = r"(?i:jwt) \w{0,20}+ (?: \W{1,4} \{ [^{}]* | :\r?\n (?: \ [^\n]*+ \n )* \ + )"
_VALUE_FIRST = r"""(?i:
    \b value ["']? \ ?[:=]\ ? (["']) ([^"'\n]*+) \1 ,? \s* ["']? (?:name|key) ["']? \ ?[:=]\ ? ["']
)"""
_CALL = r"""\W{0,2} (?:
    \w++ (?: (?: \. | :: | -> ) \w++ )+ !? [(\[<{] .*
  | \w*+ !? [(\[<{] (?: .* ["'(\[] .* | [\w.&*]{0,7} | [A-Za-z_.,=$@-]* [0-9]? )
) $"""


def secret_of(text: str, name: Name) -> Span | None:
    """The secret that a name is given by a sign, a tag, a call, a few words or only a space."""
    word, kind = text[name.start : name.end], name.kind
    is_quoted = text.endswith(("'", '"'), 0, name.start)
    if is_quoted and (pair := match_before(_VALUE_FIRST, text, name.start, JUDGED)):
        return (*pair.span(2), REDACTED) if is_secret(pair[2], kind, Tie.LITERAL) else None
    joint = regex(_JOINT).match(text, name.end)
    if not joint or (word == "PASS" and joint["sign"] == ":"):  # that is a test's result
        return None
    in_jwt_section = word in ("key", "Key") and match_before(_IN_JWT_SECTION, text, name.start, 300)
    in_a_query = word.isalpha() and text.endswith(("?", "&"), 0, name.start)
    if in_jwt_section or in_a_query:
        kind = max(kind, Kind.LIKELY)
    start, tie = joint.end(), _tie_of(text, name, joint)
    if word.lower().endswith("cookie") and (cookie := regex(r"[\w.-]{1,60}+=").match(text, start)):
        start, tie = cookie.end(), Tie.STATED
    if quote := joint["quote"]:
        end = _closing_quote(text, start, quote, start + JUDGED)
        if regex(r"[,;)}\]] (?!\w) | \s*[+.%]\s | \s+[&|<>-]").match(text, start, end):
            return None  # the quote closes a string that ends with the name
    elif joint["tag"]:
        end = start + len(text[start : text.find("</", start)].removesuffix("]]>").rstrip())
    else:
        span = _bare_secret(text, start, kind, tie, joint)
        return None if not span or _repeats(text[start : span[1]], word) else span
    if _repeats(text[start:end], word) or not is_secret(text[start:end], kind, tie):
        return None
    return (start, _closing_quote(text, start, quote, len(text)) if quote else end, REDACTED)


def secret_under(name: str, value: str) -> Span | None:
    """The secret in a value that is certainly data, such as a string under a key in JSON."""
    kind = kind_of_name(name)
    if not kind:
        return None
    scheme = regex(r"[A-Z][A-Za-z]+ \  (?=\S+$)").match(value) if kind is Kind.KEY else None
    start = scheme.end() if scheme else 0
    return (start, len(value), REDACTED) if is_secret(value[start:], kind, Tie.LITERAL) else None


def _tie_of(text: str, name: Name, joint: re.Match[str]) -> Tie:
    def follows(source: str) -> bool:
        return match_before(source, text, name.start, 40) is not None

    word, sign, quote = text[name.start : name.end], joint["sign"], joint["quote"]
    is_option = word.startswith("-")
    if joint["tag"]:  # an element that has the name as an attribute mostly holds a label
        return Tie.STATED if joint["close"] else Tie.LITERAL
    if joint["call"]:
        is_set = (
            is_option or regex(r"(?i: (?:^|\.) (?:set|with) )").search(word) or follows(_SETTER)
        )
        return Tie.LITERAL if is_set or joint["call"] not in "(," else Tie.NEXT
    if joint["said"]:
        is_quoted = quote and quote != "`" and name.kind is Kind.PASSWORD
        return Tie.SETTING if is_quoted else Tie.STATED
    if not sign:
        takes_it = is_option or regex(_TAKES_NEXT_WORD).match(word + (quote or ""))
        if takes_it or joint["pair"] or joint["option"] or follows(_SETS_NEXT_WORD):
            return Tie.LITERAL if quote else Tie.SETTING
        return Tie.NEXT
    if quote:
        # As in `hidden ? "password" : "text"`, or in a sentence that quotes code.
        is_code = follows(r"""\?\ ["']?""") or (quote == "`" and follows(r",\ "))
        return Tie.STATED if is_code or sign in ("==", "!=", "===", "!==") else Tie.LITERAL
    if joint[0] in ("=", "%3D", ":-"):
        is_setting = not follows(r"[(,]\ ?") if word.isupper() else follows(r"[?&;\n] | ^")
        return Tie.LITERAL if is_setting or is_option else Tie.SETTING
    if sign == ":":  # a key's name reads the same in a sentence, but `secret` may name a stored one
        is_vague = name.kind is not Kind.KEY or word.lower() == "secret"
        is_prose = joint[0] == ":" or is_foreign(word) or (is_vague and follows(r"\w[\ /]"))
    else:
        is_prose = sign not in ("=", ":=", "?=", "=>") or follows(r",\ ")
    return Tie.STATED if is_prose or word == "Token" else Tie.SETTING


def _repeats(value: str, name: str) -> bool:
    """Whether a value only spells its own name, as in `Field.API_KEY = "apiKey"`."""
    return value.isascii() and words_of(value) == words_of(name.rpartition(".")[2])


def _closing_quote(text: str, start: int, quote: str, limit: int) -> int:
    """Where a string ends: at its quote, or else with its line."""
    quote = _CLOSING.get(quote, quote)
    content = regex(rf"(?>(?: [^\\\n{quote[-1]}]++ | (?!{re.escape(quote)}) (?:\\.|.) )*)")
    match = content.match(text, start, limit)
    return match.end() if match else start


def _bare_secret(text: str, start: int, kind: Kind, tie: Tie, joint: re.Match[str]) -> Span | None:
    """A secret without quotes, where code or prose could stand too."""
    bare, sign = regex(_BARE).match(text, start, start + JUDGED), joint["sign"] or ""
    if phrase := regex(_PHRASE).match(text, start, start + JUDGED):
        is_given = kind is Kind.PASSWORD and (sign or ":" in joint[0])
        if look_of(phrase[0]) >= (Look.PHRASE if is_given else Look.STRONG):
            return (*phrase.span(), REDACTED)
    if not bare or (not sign and regex(r"- | [A-Z_]+$ | \[").match(bare[0])):  # a command's help
        return None
    value = bare[0] if tie is Tie.LITERAL else bare[0].rstrip(":").removesuffix("**")
    if tie is not Tie.LITERAL and not value.endswith(".."):
        value = value.removesuffix(".")
    if not is_secret(value, kind, tie) or regex(_CALL).match(value):
        return None
    if tie >= Tie.STATED and regex(r"[\w-]+ (?: =[^=] | :$ )").match(bare[0]):  # the next name
        return None
    if look_of(value) is Look.ID and match_before(r"\b (?i: commit | sha ) \b .*", text, start, 60):
        return None
    if tie is Tie.SETTING and look_of(value) < Look.CHOSEN and _is_code(text, bare, sign):
        return None
    whole = regex(_BARE).match(text, start) if len(bare[0]) == JUDGED else None
    return (start, whole.end() if whole else start + len(value), REDACTED)


def _is_code(text: str, bare: re.Match[str], sign: str) -> bool:
    """Whether a plain value reads as part of a program or a sentence, rather than of settings."""
    look = look_of(bare[0])
    if look in (Look.TAG, Look.NUMBERED) and not kind_of_name(bare[0]):
        return False
    if not sign:
        return bool(regex(r"\ [a-z]+ \b (?![.@/-])").match(text, bare.end()))
    if regex(r"[,;)}\]] | \ + (?! \w+= ) (?: [^\s\#/] | /(?!/) )").match(text, bare.end()):
        return True
    if "=" in sign and look is Look.NAME:
        return True
    return bool(regex(r"(?i: ^ password [0-9]? $ ) | [a-z]Pass | Str | ^!").search(bare[0]))
