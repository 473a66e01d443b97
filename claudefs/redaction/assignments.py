"""Secrets that a name gives away: `NAME = value`, in all the ways that it is written."""

import re
import string
from collections.abc import Iterator
from functools import partial

from claudefs.redaction import syntax
from claudefs.redaction.names import CUES, Kind, kind_of_name
from claudefs.redaction.scanning import at_cues, cues_in, match_before, regex
from claudefs.redaction.spans import REDACTED, Span
from claudefs.redaction.values import (
    JUDGED,
    SHORTEST_WORD,
    is_generated,
    is_placeholder,
    is_secret_literal,
    is_secret_word,
    secret_in_literal,
)

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-."
_LONGEST_NAME = 60
_SECTION_REACH = 300


def find(text: str, lower: str) -> Iterator[Span]:
    """The values of the telling names in a text."""
    if cues := cues_in(lower, CUES):
        yield from at_cues(lower, cues, partial(_value_of_name_at, text))
        yield from at_cues(text, ["value"], partial(_value_before_name_at, text))


def _value_before_name_at(text: str, place: int) -> Span | None:
    pair = regex(syntax.VALUE_THEN_NAME).match(text, place)
    kind = kind_of_name(pair["name"]) if pair else None
    if pair and kind and secret_in_literal(kind, pair["value"]):
        return (*pair.span("value"), REDACTED)
    return None


def _value_of_name_at(text: str, cue: int) -> Span | None:
    joint = regex(syntax.JOINT).match(text, cue)
    if not joint:
        return None
    reach = max(cue - _LONGEST_NAME, 0)
    start = reach + len(text[reach:cue].rstrip(_NAME_CHARACTERS))
    if text.endswith(("\\n", "\\t"), 0, start + 1):
        start += 1
    elif first_word := regex(syntax.FIRST_WORD).match(text, start):
        start = first_word.start(first_word.lastindex or 0)
    name = text[start : joint.end("name")]
    kind = kind_of_name(name)
    return _Assignment(text, start, name, joint).secret(kind) if kind else None


class _Assignment:
    """A telling name in a text, and what may be its value."""

    def __init__(self, text: str, start: int, name: str, joint: re.Match[str]) -> None:
        self._text, self._start, self._name, self._joint = text, start, name, joint
        self._place = joint.end()

    def secret(self, kind: Kind) -> Span | None:
        joint = self._joint
        if joint["tag"] or joint["pair_tag"]:
            return self._element(kind)
        if joint["pair"] and not self._follows(syntax.BEFORE_PAIR):
            kind = _doubted(kind)
        if kind is Kind.POSSIBLE and joint["sign"] == "=" and self._follows("[?&]"):
            kind = Kind.LIKELY  # in the query of a URL
        if self._name.lower() == "key" and self._follows(syntax.IN_JWT_SECTION, _SECTION_REACH):
            kind = Kind.LIKELY
        if self._name == "PASS" and ":" in (joint["sign"] or ""):  # a test's result
            return None
        if opening := regex(syntax.OPENING_QUOTE).match(self._text, self._place):
            return self._quoted(kind, opening)
        if joint["below"] and not joint["block"]:
            return self._alone_on_its_line()
        if kind in (Kind.AUTHORIZATION, Kind.COOKIE):
            return None if joint["space"] else self._header(kind)
        return self._bare(kind)

    def _element(self, kind: Kind) -> Span | None:
        if self._joint["tag"] and not self._follows(r"< (?:\w+:)?"):
            if not self._follows(syntax.BEFORE_ELEMENTS_NAME):
                return None
            kind = _doubted(kind)  # such elements mostly hold an application's labels
        content = regex(r"\s*+ ([^<\n]+?) \s{0,60}+ (?:\]\]>)? </").match(
            self._text, self._place, self._place + 10 * JUDGED
        )
        return self._literal(kind, *content.span(1)) if content else None

    def _quoted(self, kind: Kind, opening: re.Match[str]) -> Span | None:
        joint, quote, start = self._joint, opening["quote"], opening.end()
        end = _closing_quote(self._text, start, quote)
        value = self._text[start : min(end, start + JUDGED)]
        if regex(r"[,;)}\]] (?!\w) | \s*[+.%]\s | \s*$ | \s+[&|<>-]").match(value):
            return None  # the quote closes a string that ends with the name
        is_key = self._text.startswith(":", end + 1)
        if joint["below"] and (is_key or quote in syntax.TRIPLE_QUOTES):
            return None  # the next key, or a docstring
        if not self._introduces_a_literal(opening["wrapper"]):
            may_be_a_name = joint["argument"] or regex(syntax.VARIABLE_NAME).fullmatch(value)
            if may_be_a_name and not is_generated(value):
                return None
            kind = _doubted(kind)
        elif joint["argument"] and kind_of_name(value) and not is_generated(value):
            return None  # a list of names
        return self._literal(kind, start, end)

    def _introduces_a_literal(self, wrapper: str) -> bool:
        """Whether the string in quotes is the name's value, rather than something near it."""
        joint = self._joint
        if wrapper and not regex(syntax.PLAIN_WRAPPER).fullmatch(wrapper):
            return False
        if joint["argument"]:
            if "(" in joint["argument"]:
                return bool(regex(r"(?i: (?:^|\.) (?:set|with) )").search(self._name))
            return self._is_option() or self._follows(syntax.BEFORE_SETTERS_NAME)
        if joint["space"]:
            return self._takes_next_word() or self._name == "PASSWORD"  # as in SQL
        is_branch = self._follows(r"""\?\ ["']?""")  # as in `hidden ? "password" : "text"`
        return not (joint["compared"] or is_branch)

    def _header(self, kind: Kind) -> Span | None:
        value = regex(syntax.HEADER_VALUE).match(self._text, self._place, self._place + JUDGED)
        if not value or not secret_in_literal(kind, value[0]):
            return None
        whole = regex(syntax.HEADER_VALUE).match(self._text, self._place, self._place + 40 * JUDGED)
        return self._literal(kind, *(whole or value).span())

    def _alone_on_its_line(self) -> Span | None:
        value = regex(r"[\w+/=-]{16,2000}+ (?= \n | $ )").match(self._text, self._place)
        is_secret = value and is_secret_literal(Kind.POSSIBLE, value[0][:JUDGED])
        return (*value.span(), REDACTED) if value and is_secret else None

    def _bare(self, kind: Kind) -> Span | None:
        text, place = self._text, self._place
        start = regex(syntax.BARE).match(text, place, place + JUDGED)
        if not start or len(start[0]) < SHORTEST_WORD:
            return None
        if not self._is_secret(kind, start[0], start.end()):
            return None
        whole = regex(syntax.BARE).match(text, place) or start
        return (*whole.span(), REDACTED)

    def _is_secret(self, kind: Kind, value: str, end: int) -> bool:
        joint, sign = self._joint, self._joint["sign"]
        if joint["space"]:
            if self._takes_next_word():
                is_help = value.startswith("-") or regex(r"[A-Z_]+|\[.*").fullmatch(value)
                return not is_help and is_secret_word(kind, value, is_in_code=False)
            return _stands_out_in_prose(kind, value, is_stated=joint["space"].strip() != "")
        if sign == ":" and not (joint["close"] or joint["below"]):  # as in file:line:text
            return "." not in joint["name"] and _stands_out_in_prose(kind, value, is_stated=True)
        if kind is Kind.LIKELY and ":" in (sign or "") and self._follows(r"\w/"):  # a path's end
            return False
        if joint["fallback"] or (sign in ("=", "%3D") and self._is_setting()):
            is_code = _is_call(value) or value == self._name
            return not is_code and is_secret_literal(kind, value)
        return is_secret_word(kind, value, is_in_code=self._is_in_code(value, end))

    def _is_in_code(self, value: str, end: int) -> bool:
        """Whether the line reads as a program or as prose, rather than as a file of settings."""
        if regex(syntax.CODE_GOES_ON).match(self._text, end):
            return True
        if "=" not in (self._joint["sign"] or ""):
            return False
        return "." in value or "_" in value or self._follows(r",\ | \ {4}")

    def _is_setting(self) -> bool:
        """Whether `NAME=` is of a shell, a file of settings or a URL, rather than of a call."""
        if self._name.isupper():
            return not self._follows(r"[(,]\ ?")
        return self._is_option() or self._follows(r"[?&;\n] | ^")

    def _takes_next_word(self) -> bool:
        """Whether a space is all that the name needs before its value, as in `--token x`."""
        if self._is_option() or self._name == "requirepass":
            return True
        return self._follows(syntax.BEFORE_SETTING)

    def _is_option(self) -> bool:
        return self._name.startswith("-")

    def _follows(self, source: str, reach: int = 40) -> bool:
        return match_before(source, self._text, self._start, reach) is not None

    def _literal(self, kind: Kind, start: int, end: int) -> Span | None:
        span = secret_in_literal(kind, self._text[start:end])
        return (start + span[0], start + span[1], REDACTED) if span else None


def _closing_quote(text: str, start: int, quote: str) -> int:
    """Where a string ends: at its quote, or else with its line."""
    if quote in syntax.TRIPLE_QUOTES:
        end = text.find(quote, start)
        return start if end < 0 else end
    content = regex(rf"(?>(?: [^\\\n{quote[-1]}]++ | (?!{re.escape(quote)}) (?:\\.|.) )*)")
    match = content.match(text, start)
    return match.end() if match else start


def _doubted(kind: Kind) -> Kind:
    return Kind.LIKELY if kind in (Kind.PASSWORD, Kind.KEY) else kind


def _is_call(value: str) -> bool:
    return bool(regex(r"""[\w.]+ [(\[] (?: ["'].* | [a-z_.]* )""").fullmatch(value))


def _stands_out_in_prose(kind: Kind, value: str, *, is_stated: bool) -> bool:
    """Whether a word is a secret although only a space, or "is", joins it to the name."""
    if not regex(r"[\w+/=!@\#$%^&*.-]{6,}").fullmatch(value) or is_placeholder(value):
        return False
    if is_stated and kind in (Kind.PASSWORD, Kind.KEY):
        return is_secret_literal(Kind.LIKELY, value.rstrip("."))
    if kind in (Kind.PASSWORD, Kind.KEY) and regex("[0-9a-f]{32,}").fullmatch(value):
        return True
    return is_secret_literal(Kind.POSSIBLE, value)
