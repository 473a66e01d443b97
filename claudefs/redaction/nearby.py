"""The main rule: a value is a secret if it looks like one and is assigned to or near a keyword."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

from claudefs.redaction.names import Kind, Name, is_foreign, kind_of_name, names_in, words_of
from claudefs.redaction.spans import REDACTED, Span, lowered, match_before, regex
from claudefs.redaction.values import JUDGED, Look, Tie, is_secret, look_of

# For a value that is assigned to a keyword.
_QUOTE = r"""(?: \\{0,7}+ ["'`] )"""  # each level of JSON adds backslashes
_BLANK = r"[\ \t]{0,60}+"
_BREAK = r"(?: \r?\n | (?:\\{1,2}r)? \\{1,2}n )"
# What a listing, grep or a diff puts before a line.
_MARGIN = rf"""
    {_BLANK}
    (?: [^\s:]{{1,200}}? \.\w{{1,8}} [:-] [0-9]{{1,6}} [:-] | [0-9]{{1,6}} (?:[→\t:]|-\ ) )?
    (?: {_BLANK} (?: [-+*>•] | [0-9]{{1,2}}\. ) (?=\ ) )? {_BLANK}
"""
_PREPOSITION = r"""(?i:
    for | of | on | to | in | at | from | i | we | you | für | zum? | zur | von | de[ls]? | d[uoai]
  | para | pour | per | voor | van | till | dla | для | от | к
)"""
_LINK = r"""(?i:
    is | was | are | be | should | will | has | been | now | still | just | changed | set | reset
  | to | ist | lautet | es | est | é | è | är | er | jest | это
)"""
_PAIR = rf"""                                           # name: NAME, value: …
    (?: </\w{{1,20}}> | {_BLANK} [,{{] )? {_BLANK} (?: {_BREAK} {_MARGIN} )?
    (?: \w{{1,20}} {_BLANK} = \ ? (?: "[^"\n]{{0,100}}" | \w{{1,20}} ) \s{{1,60}}+ ){{0,3}}?
    {_QUOTE}? (?i: (?:parameter)?value | default ) {_QUOTE}? {_BLANK} [:=]
"""
_TYPE = (
    r"""(?: \??: | (?=\ string|\ \{) ) [\w&'*\ .|?<>\[\]{};]{1,50}? \  (?= =\ ?[\w(=\#]*["'] )"""
)
_SAID = rf"""
    [^\W\x00-\x7f]{{0,6}}?                              # an ending
    (?: \ \( [^()\n]{{1,40}} \) | , [\w\ ]{{1,40}} ,    # an aside
      | \ {_PREPOSITION} (?: \ [^\s:=]{{1,40}}+ ){{1,10}}? )??
    (?: (?: \ {_LINK} \b ){{1,4}} :? | \ ?[:=\uff1a] | \ ?[は是为為는은] :?
      | \ {{1,60}}+ (?: [-\u2013—→|] | -> ) (?=\ ) )
"""
_PHRASE = r"(?> (?: [^\W\d_]++ | \w{4} ) (?: \ [\w!@$%&*-]++ ){3,24} ) (?= \r?\n | $ )"
# What joins a name to its value.
_JOINT = rf"""
    (?! \ :' )                                          # a variable of psql
    (?P<close> {_QUOTE}? (?: \[[0-9]{{0,4}}\] | [\])] | \*\* )? )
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
        (?P<quote> \"\"\" | ''' | {_QUOTE} (?!``) | [“„«「] ) )?
    (?: (?: Bearer | Basic | Token | ApiKey | Digest | Negotiate | NTLM | SSWS | Bot ) \  )?
"""
_CLOSING = {"“": "”", "„": "“", "«": "»", "「": "」"}
_UNSPACED = r"\u2e80-\uffef"  # scripts in which a word needs no space after it
_BARE = rf"""(?>(?:
    [^\s"'`\\,;&<)}}\]{_UNSPACED}]++
  | [,;&] (?= [^\s"'`\\&] )                 # unless the next setting begins
    (?! (?: (?<=;) [A-Za-z\ ]{{1,30}}\  )? [\w.-]{{1,30}} = [^\s=] | amp; )
  | ["'`<)}}\]]{{1,3}}+ (?= [A-Za-z0-9_!@\#$%^*] )
  | \\ (?! [nrt"'\\\s] )
)+)"""
_SETS_NEXT_WORD = r"""
    \b (?: ENV | ARG | setenv | setx | set (?:\ -\w+)* | login\ \S+ | config\ --\w+ | define ) \ +
"""
_TAKES_NEXT_WORD = r"requirepass | (?i:password)' | ConvertTo-SecureString"
_SETTER = rf"(?i: (?: set | put | add ) \w* | define | insert | env | header\w* | get ) \( {_QUOTE}"

_IN_JWT_SECTION = r"(?i:jwt) \w{0,20}+ (?: \W{1,4} \{ [^{}]* | :\r?\n (?: \ [^\n]*+ \n )* \ + )"
_VALUE_FIRST = r"""(?i:
    \b value ["']? \ ?[:=]\ ? (["']) ([^"'\n]*+) \1 ,? \s* ["']? (?:name|key) ["']? \ ?[:=]\ ? ["']
)"""
_CALL = r"""\W{0,2} (?:
    \w++ (?: (?: \. | :: | -> ) \w++ )+ !? [(\[<{] .*
  | \w*+ !? [(\[<{] (?: .* ["'(\[] .* | [\w.&*]{0,7} | [A-Za-z_.,=$@-]* [0-9]? )
) $"""

# For a value that only stands near one.
_REACH = 120
_LONGEST_LINE = 2000
_IN_A_WORD = rf"""[^\s"'`\\,;:=|<>()\[\]{{}}“”„«»→{_UNSPACED}]"""
# A word that may be a secret. Plain words and names are ruled out here, which saves much time.
_CANDIDATE = rf"""
    (?<=["']) \w++ [(<] [\w!@\#$%^&*]{{6,}}+ (?=["'])
  | (?: (?<!{_IN_A_WORD}) (?<!\\) | (?<=\\[nt]) )
    (?! (?> [A-Z]?[a-z]++ (?: [A-Z][a-z]{{2,}}+ | [_./][a-z]*+ )* ) (?! [\w!@\#$%^&*+~?-] ) )
    {_IN_A_WORD}{{6,}}+ (?: ={{1,2}}+ (?! [\w$] | ["']\w ) )?
"""
# These words say what the value after them is.
_LABEL = r"""(?:
    (?<![A-Za-z]) (?i:
        ids? | uuid | guid | commits? | sha[0-9-]* | md5 | h1 | hash | digest | checksum | integrity
      | fingerprint | etag | nonce | salt | rev | revision | ref | head | branch | tag | version
      | model | user | username | name | account | host | server | pod | container | image | build
      | trace | span | request | session | ticket | issue | kid | public\ key | func | def | class
    ) | (?<=[a-z]) (?: I[dD] | Hash | Sha | Name )
) (?: \ (?:is|was) )? [\s"'`\\:=(\[*\#>]{1,8}
"""
# A value after one of these belongs to another name, and is hidden only if it looks generated.
_OTHERS = rf"""\b (?:
    (?! (?i:value|default|data) \b ) \w+ (?: {_QUOTE}? \ ?= | {_QUOTE}: ) \ ?
  | (?: on | in | at | for | of | by | via | uses ) [ ]
) {_QUOTE}?"""
_END_OF_A_LABEL = rf"""(?: \ (?: {_PREPOSITION}\b | \( ) .* : )? [\s"'`*:\uff1a=|>\[(-]*"""
_BLANK_LINE = rf"{_MARGIN} (?: [`~=-]{{3,}} \w* )? \s*"
_SOLE_LINE = (
    rf"{_MARGIN} ((?> \S (?:.{{0,2000}}\S)? )) \s*+ (?: [0-9]+[→\t]\s* )? (?: <system- | \Z )"
)
_GIVES_AN_ID = r"\b git\ (?: log | rev- | show | commit | merge ) | (?: sha[0-9]* | md5 ) sum"
_RULE = rf"{_MARGIN} [-=+|:│─┼├┤\ ]{{3,}}"
_HEADER = rf"""{_MARGIN} (?>(?:
    (?> (?: \ ?[\w"'`*().\#-]++ ){{0,4}} ) \ *+ (?: [|│\t,;] \ *+ | (?<=\ \ ) | \r?$ )
){{2,60}}) (?<![,;])"""
_SEPARATORS = {"|": r"\|", "│": "│", "\t": r"\t", ",": ",", ";": ";", "  ": r"(?<=\S)\ \ +"}
_CELL = r"""(?: \s*+ [0-9]+→ )? [\s"'`*]*+ ([^\s"'`]+?) (?:\*\*)? [\s"'`]*"""
_SQL_VALUE = r"\s*+ (?> '[^']{0,400}+' | \w*\(\) | [^,()']{0,100}+ )"


def find(text: str, lower: str) -> Iterator[Span]:
    """The secrets near the keywords of a text."""
    last = Name(len(text), len(text), Kind.POSSIBLE)
    columns_read: dict[int, int] = {}
    given: Span | None = None
    for name, following in pairwise([*names_in(text, lower), last]):
        if given and name.start < given[1]:
            continue
        end = _line_end(text, name.end)
        if given := _assigned_secret(text, name):
            yield given
            yield from _near(text, given[1], min(end, given[1] + _REACH), name.kind)
            continue
        reach = max(name.start - _LONGEST_LINE, 0)
        start = max(text.rfind("\n", reach, name.start) + 1, reach)
        yield from _near(text, max(start, name.start - _REACH), name.start, name.kind)
        yield from _near(text, name.end, min(end, name.end + _REACH), name.kind)
        if name.kind > Kind.POSSIBLE:
            yield from _in_column(text, name, start, end, columns_read)
            yield from _in_sql_column(text, name, start)
        if end - name.end < _REACH:
            is_label = regex(_END_OF_A_LABEL).fullmatch(text, name.end, end)
            tie = Tie.STATED if is_label else Tie.NEAR
            yield from _below(text, end + 1, following.end, name.kind, tie)


def find_by_topic(text: str, topic: str) -> Iterator[Span]:
    """The secrets in the answer to a question, the output of a command or the content of a file."""
    kind, is_file = _meaning_of(topic)
    if not kind:
        return
    number = topic.endswith("?") and regex(r"([0-9]{4,}) [\ ,]").match(text)
    sole = number or regex(_SOLE_LINE).match(text)
    if sole and (is_file or " " not in sole[1] or "phrase" in topic):
        if is_secret(sole[1], kind, Tie.LITERAL if is_file and kind > Kind.LIKELY else Tie.STATED):
            yield (*sole.span(1), REDACTED)
    elif len(text) < _REACH:
        yield from _near(text, 0, len(text), Kind.PASSWORD if is_file else kind)
    else:
        yield from _below(text, 0, len(text), kind, Tie.NEAR)


@lru_cache(256)
def _meaning_of(topic: str) -> tuple[Kind | None, bool]:
    """The kind of secret that a topic mentions, and whether it is a file named after it."""
    names = [] if regex(_GIVES_AN_ID).search(topic) else names_in(topic, lowered(topic))
    if names and names[-1].end == len(topic) and regex(r"\S+ | (?:/|\w:) .*").fullmatch(topic):
        return names[-1].kind, True
    return max((name.kind for name in names), default=None), False


def _near(text: str, start: int, end: int, kind: Kind, tie: Tie = Tie.NEAR) -> Iterator[Span]:
    """The secrets among the words that begin in a range of the text."""
    for cut in regex(_CANDIDATE).finditer(text, start, end):
        word = regex(_CANDIDATE).match(text, cut.start(), cut.start() + _LONGEST_LINE) or cut
        place = word.start() + 2 * word[0].startswith("**")
        value = text[place : word.end()].rstrip(".?").removesuffix("**")
        look = look_of(value)
        if look < Look.TAG or regex(r"[(\[] | \ ?=[^=] | ::").match(text, word.end()):
            continue
        if look is Look.HASH and regex(r"\ [\ *] \S+ \. \w+").match(text, word.end()):  # a checksum
            continue
        if look < Look.HASH and (kind_of_name(value) or match_before(_OTHERS, text, place, 40)):
            continue
        follows_a_user = kind < Kind.KEY and text.endswith(" / ", 0, place)  # `login: pat / x`
        is_found = is_secret(value, Kind.PASSWORD if follows_a_user else kind, tie)
        if is_found and not match_before(_LABEL, text, place, 30):
            yield (place, place + len(value), REDACTED)


def _below(text: str, start: int, limit: int, kind: Kind, tie: Tie) -> Iterator[Span]:
    """The secrets on the next line that holds anything, and on further lines while they go on."""
    blanks = 0
    while start < limit and blanks < 4:
        end = _line_end(text, start)
        if regex(_BLANK_LINE).fullmatch(text, start, end):
            blanks += 1
        else:
            if alone := regex(rf"{_MARGIN} ([^\s:=]++ =* \S?) \s*").fullmatch(text, start, end):
                found = list(_near(text, alone.start(1), end, kind, tie))
            else:
                weaker = min(kind, Kind.LIKELY) if tie is Tie.STATED else Kind.POSSIBLE
                found = list(_near(text, start, min(end, start + _REACH), weaker))
            if not found:
                return
            yield from found
        start = end + 1


def _in_column(text: str, name: Name, start: int, end: int, read: dict[int, int]) -> Iterator[Span]:
    """The secrets under a name in a table's header, which is the line from `start` to `end`.

    `read` says how far each column has been read, since a word in a row is no new header.
    """
    if not regex(r"""["'`*]* (?: \ *[|│\t,;\r\n] | \ \  | \ \( )""").match(text, name.end):
        return
    marks = [source for mark, source in _SEPARATORS.items() if text.find(mark, start, end) >= 0]
    if not marks or not regex(_HEADER).fullmatch(text, start, end):
        return
    separator, tie = regex(marks[0]), Tie.STATED
    column = len(separator.findall(text, start, name.start))
    width = len(separator.findall(text, start, end))
    if start < read.get(column, 0):
        return
    while (start := end + 1) < len(text):
        read[column] = start
        end = _line_end(text, start)
        if regex(_RULE).fullmatch(text, start, end):  # so it is surely a table
            tie = Tie.SETTING if name.kind is Kind.PASSWORD else tie
            continue
        edges = [start, *chain(*(gap.span() for gap in separator.finditer(text, start, end))), end]
        if len(edges) != 2 * width + 2:
            return
        cell = regex(_CELL).fullmatch(text, *edges[2 * column : 2 * column + 2])
        if cell and is_secret(cell[1], name.kind, tie):
            yield (*cell.span(1), REDACTED)


def _in_sql_column(text: str, name: Name, start: int) -> Iterator[Span]:
    """The secrets that an INSERT puts in the column of this name."""
    row = regex(r"(?i: [^()\n]{0,400}+ \) \s*+ values )").match(text, name.end)
    if not row:
        return
    column = text.count(",", max(text.rfind("(", start, name.start), start), name.start)
    source = rf"[\s,]*+ \( (?:{_SQL_VALUE},){{{column}}} \s*+ '([^']*+)' (?:,{_SQL_VALUE})* \s*+ \)"
    while row := regex(source).match(text, row.end()):
        if is_secret(row[1], name.kind, Tie.LITERAL):
            yield (*row.span(1), REDACTED)


def _line_end(text: str, place: int) -> int:
    end = text.find("\n", place, place + _LONGEST_LINE)
    return end if end >= 0 else min(len(text), place + _LONGEST_LINE)


def _assigned_secret(text: str, name: Name) -> Span | None:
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
