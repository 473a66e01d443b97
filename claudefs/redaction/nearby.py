"""The main rule: a value is a secret if it looks like one, and a telling word stands near it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

from claudefs.redaction.assignments import MARGIN, PREPOSITION, QUOTE, UNSPACED, secret_of
from claudefs.redaction.names import Kind, Name, kind_of_name, names_in
from claudefs.redaction.spans import REDACTED, Span, lowered, match_before, regex
from claudefs.redaction.values import Look, Tie, is_secret, look_of

_REACH = 120
_LONGEST_LINE = 2000
_IN_A_WORD = rf"""[^\s"'`\\,;:=|<>()\[\]{{}}“”„«»→{UNSPACED}]"""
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
# After these stands what belongs to another name, unless it is unmistakable.
_OTHERS = rf"""\b (?:
    (?! (?i:value|default|data) \b ) \w+ (?: {QUOTE}? \ ?= | {QUOTE}: ) \ ?
  | (?: on | in | at | for | of | by | via | uses ) [ ]
) {QUOTE}?"""
_END_OF_A_LABEL = rf"""(?: \ (?: {PREPOSITION}\b | \( ) .* : )? [\s"'`*:\uff1a=|>\[(-]*"""
_BLANK_LINE = rf"{MARGIN} (?: [`~=-]{{3,}} \w* )? \s*"
_SOLE_LINE = (
    rf"{MARGIN} ((?> \S (?:.{{0,2000}}\S)? )) \s*+ (?: [0-9]+[→\t]\s* )? (?: <system- | \Z )"
)
_GIVES_AN_ID = r"\b git\ (?: log | rev- | show | commit | merge ) | (?: sha[0-9]* | md5 ) sum"
_RULE = rf"{MARGIN} [-=+|:│─┼├┤\ ]{{3,}}"
_HEADER = rf"""{MARGIN} (?>(?:
    (?> (?: \ ?[\w"'`*().\#-]++ ){{0,4}} ) \ *+ (?: [|│\t,;] \ *+ | (?<=\ \ ) | \r?$ )
){{2,60}}) (?<![,;])"""
_SEPARATORS = {"|": r"\|", "│": "│", "\t": r"\t", ",": ",", ";": ";", "  ": r"(?<=\S)\ \ +"}
_CELL = r"""(?: \s*+ [0-9]+→ )? [\s"'`*]*+ ([^\s"'`]+?) (?:\*\*)? [\s"'`]*"""
_SQL_VALUE = r"\s*+ (?> '[^']{0,400}+' | \w*\(\) | [^,()']{0,100}+ )"


def find(text: str, lower: str) -> Iterator[Span]:
    """The secrets near the telling words of a text."""
    last = Name(len(text), len(text), Kind.POSSIBLE)
    columns_read: dict[int, int] = {}
    given: Span | None = None
    for name, following in pairwise([*names_in(text, lower), last]):
        if given and name.start < given[1]:
            continue
        end = _line_end(text, name.end)
        if given := secret_of(text, name):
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
    """The kind of secret that a topic tells of, and whether it is a file named after it."""
    names = [] if regex(_GIVES_AN_ID).search(topic) else names_in(topic, lowered(topic))
    if names and names[-1].end == len(topic) and regex(r"\S+ | (?:/|\w:) .*").fullmatch(topic):
        return names[-1].kind, True
    return max((name.kind for name in names), default=None), False


def _near(text: str, start: int, end: int, kind: Kind, tie: Tie = Tie.NEAR) -> Iterator[Span]:
    """The secrets among the words that begin in a stretch of text."""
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
            if alone := regex(rf"{MARGIN} ([^\s:=]++ =* \S?) \s*").fullmatch(text, start, end):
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
