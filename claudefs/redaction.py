"""Replacing secrets in text, as far as their looks give them away.

Every built-in pattern is bounded or possessive, and starts only at the start of a word, so
the work is linear. A pattern is tried only on the lines that hold one of its cues.
Groups are atomic rather than possessive, which Python gets wrong before 3.11.5.
"""

import dataclasses
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from claudefs import codec
from claudefs.disk.files import decode_text, read_bytes
from claudefs.errors import UsageError
from claudefs.model.events import Event
from claudefs.paths import encode_path, user_folder
from claudefs.text import compile_pattern
from claudefs.transcript.tools import call_summary

REDACTED = "[redacted]"
_SHORT = 200
_Replace = Callable[[re.Match[str]], str]

_TOKENS = {
    "sk-": r"(?:ant|proj|svcacct|admin|or)-[\w-]{16,}+|[A-Za-z0-9]{32,}+",
    "k_live_": r"\w{16,}+",
    "k_test_": r"\w{16,}+",
    "whsec_": r"\w{24,}+",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"\w{30,}+"),
    "github_pat_": r"\w{30,}+",
    "glpat-": r"[\w.-]{20,}+",
    "xox": r"[a-z]-[\w-]{10,}+",
    "xapp-": r"[0-9]-[\w-]{10,}+",
    "hooks.slack.com/services/": r"[\w/]{20,}+",
    "AKIA": r"[A-Z0-9]{16}\b",
    "ASIA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{35,}+",
    "ya29.": r"[\w.-]{20,}+",
    "GOCSPX-": r"[\w-]{20,}+",
    "npm_": r"[A-Za-z0-9]{36,}+",
    "pypi-Ag": r"[\w-]{30,}+",
    "hf_": r"[A-Za-z0-9]{30,}+",
    "gsk_": r"[A-Za-z0-9]{30,}+",
    "xai-": r"[A-Za-z0-9]{30,}+",
    "dop_v1_": r"[0-9a-f]{40,}+",
    "SG.": r"[\w-]{16,64}+\.[\w-]{16,}+",
    "eyJ": r"[\w-]{8,400}+\.[\w-]{8,}+\.[\w-]*+",  # a JWT
}
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,8}-----"
    r"(?:(?>(?:[^-]++|-(?!----))*)-----END [A-Z0-9 ]{0,50}-----"
    r"|(?>(?:(?>(?:\\n|[\s→]|[0-9]{1,6}[→\t])*)[A-Za-z0-9+/=]{20,}+)+))"  # one that was cut short
)
_URL_PASSWORD = r"://[^\s:/@]{0,200}+:(?![0-9]++/)(?P<secret>[^\s/]{1,200}|[^\s@]{1,100}+)@"
_AUTHORIZATION = (
    r"(?i:bearer|authorization\W{1,4}(?:basic|token)) +(?![a-z]{1,19}\b)"
    r"(?P<secret>[\w.~+/=-]{12,}+)"
)
_NAME = (
    r"(?i:pass(?:words?|wd|phrase)|[_-]p(?:ass|wd)|secret|token"
    r"|(?:api|access|secret|private|account)[_-]?key(?:_base)?)|_KEY|\bPASS"
)
_ASSIGNMENT = (
    rf"(?:{_NAME})(?:\\?[\"']|\*\*)?"
    r"(?P<sign>[ \t]{0,40}+(?::=|=>|[=:])(?:\*\*)?[ \t]{0,40}+|(?<=--password) )"
    r"""(?:(?P<quote>\\?["']|`)(?P<quoted>(?:(?!(?P=quote))(?>\\.|[^\n])){3,500})"""
    r"""|(?P<bare>(?:[^\s"'`,;&\\)}]|[,;)}](?=\w)){4,}))"""
)
_PLACEHOLDER = (
    r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|(?:\$[{(]|\{).*|<.*>?|%\(?\w*\)?s?%?|[*=.xX]+|\[redacted\].*"
    r"|(?i:none|null|true|false|undefined|string|bytes|bool|boolean|required|await)"
)
_USER = r"(?![\w-]{1,40}\.[a-z]{2,4}(?![\w/\\]))\w[\w.-]{0,63}"  # /home/index.html is nobody's home
_HOME = (
    rf"(?:/(?:home|Users)/|[A-Za-z]:[\\/]{{1,2}}Users[\\/]{{1,2}}){_USER}"
    r"|-(?:home|Users)-[A-Za-z0-9]{1,40}(?=-)"
)
# What ends in a letter or a digit, yet separates words: escapes, colour codes and URL encoding.
_SEPARATORS = (r"\\[nrt]", r"[0-9\[]m", "%[0-9A-F]{2}")


class Redactor:
    """Replaces secrets. `count` is how many places it has replaced so far.

    A user's patterns are those given, and the lines of redact.txt in the config folder.
    """

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self.count = 0
        self._own = [compile_pattern(source, re.MULTILINE) for source in (*_saved(), *patterns)]
        self._secret_name = re.compile(f"(?:{_NAME})$")
        home = os.path.expanduser("~").rstrip("/\\")
        homes = [re.escape(form) + r"(?!\w)" for form in (home, encode_path(home)) if len(home) > 3]
        homes.append(_HOME)
        start = "(?=[-/]|[A-Za-z]:)" + _at_word_start("", r"[\w.~]")
        self._rules: list[tuple[tuple[str, ...], str, _Replace]] = [
            *(((cue.lower(),), _token(cue, rest), self._hide) for cue, rest in _TOKENS.items()),
            (("://",), _URL_PASSWORD, self._hide),
            (("bearer", "authorization"), _AUTHORIZATION, self._hide),
            (("pass", "pwd", "secret", "token", "key"), _ASSIGNMENT, self._hide_value),
            (
                ("home", "users", os.path.basename(home).lower() or "home"),
                f"{start}(?:{'|'.join(homes)})",
                self._tilde,
            ),
        ]

    def text(self, text: str) -> str:
        for pattern in self._own:
            text = pattern.sub(self._hide, text)
        if "PRIVATE KEY" in text:
            text = re.sub(_PRIVATE_KEY, self._hide, text)
        lowered = text.lower()
        for cues, source, replace in self._rules:
            for cue in cues:
                if cue in lowered:
                    changed = _on_lines_with(cues, text, lowered, re.compile(source), replace)
                    text, lowered = changed, lowered if changed == text else changed.lower()
                    break
        return text

    def value(self, value: Any) -> Any:
        """A copy of any JSON value. A string under a name like `password` goes whole."""
        top = [value]
        stack: list[tuple[Any, Any]] = [(top, 0)]
        while stack:
            parent, key = stack.pop()
            item = parent[key]
            is_named = type(key) is str and self._secret_name.search(key[-30:])
            if is_named and item and _is_plain(item):
                parent[key] = self._counted(REDACTED)
            elif type(item) is str:
                parent[key] = self.text(item)
            elif type(item) is dict:
                parent[key] = item = {
                    self.text(k) if len(k) > 20 or "/" in k else k: v for k, v in item.items()
                }
                is_picture = item.get("type") == "base64"
                stack.extend((item, name) for name in item if not is_picture)
            elif type(item) is list:
                parent[key] = item = list(item)
                stack.extend((item, place) for place in range(len(item)))
        return top[0]

    def event(self, event: Event) -> Event:
        """A copy of an event without its secrets."""
        inputs = self.value(event.input)
        # A call's summary is made anew, since cutting it short may have left half a secret.
        is_call = event.kind == "tool_call"
        text = call_summary(event.tool, inputs) if is_call else self.text(event.text)
        project = event.project and self.text(event.project)
        return dataclasses.replace(event, text=text, input=inputs, project=project)

    def line(self, line: bytes) -> bytes:
        """A line of JSON without its secrets. One that has none stays as it is, byte for byte."""
        before = self.count
        record = self.value(codec.loads_text(line.decode(errors="replace")))
        return line if self.count == before else codec.dumps(record)

    def _counted(self, replacement: str) -> str:
        self.count += 1
        return replacement

    def _hide(self, match: re.Match[str], group: str | int | None = None) -> str:
        group = group or ("secret" if "secret" in match.re.groupindex else 0)
        if not match[group] or (group and re.fullmatch(_PLACEHOLDER, match[group])):
            return match[0]
        start, end = (place - match.start() for place in match.span(group))
        return self._counted(match[0][:start] + REDACTED + match[0][end:])

    def _hide_value(self, match: re.Match[str]) -> str:
        if match["bare"] and self._is_code(match["bare"], match["sign"], match[0][:4].lower()):
            return match[0]
        return self._hide(match, "bare" if match["bare"] else "quoted")

    def _is_code(self, value: str, sign: str, name_start: str) -> bool:
        """Programs assign to such names all the time. A password can be any word; a key is long."""
        if re.match(r"[A-Za-z_][\w.]*+[(\[]", value):  # token = parse(line)
            return True
        if not re.fullmatch(r"[A-Za-z_.]{1,40}+\W*+", value):
            return False
        if self._secret_name.search(value):  # token=token, but not password=secret
            return name_start != "pass" or value != "secret"
        return name_start != "pass" and sign != "=" and (len(value) < 16 or "." in value)

    def _tilde(self, match: re.Match[str]) -> str:
        return self._counted("~")


def as_redactor(redact: bool | Redactor) -> Redactor | None:
    """The redactor that a `redact` keyword asks for."""
    if isinstance(redact, Redactor):
        return redact
    return Redactor() if redact else None


def _on_lines_with(
    cues: tuple[str, ...], text: str, lowered: str, pattern: re.Pattern[str], replace: _Replace
) -> str:
    """Substitute only in the lines that hold a cue, which are few."""
    if len(text) < _SHORT or len(lowered) != len(text):
        return pattern.sub(replace, text)
    spans = set()
    for cue in cues:
        end = 0
        while (found := lowered.find(cue, end)) >= 0:
            start, end = text.rfind("\n", 0, found) + 1, text.find("\n", found) + 1 or len(text)
            spans.add((start, end))
    parts, done = list[str](), 0
    for start, end in sorted(spans):
        parts += text[done:start], pattern.sub(replace, text[start:end])
        done = end
    return "".join([*parts, text[done:]])


def _token(cue: str, rest: str) -> str:
    """The cue comes first, which makes the search quick; what precedes it is checked after."""
    before = "[sr]" if cue.startswith("k_") else ""
    start = before + re.escape(cue)
    return f"{start}{_at_word_start(start, '[A-Za-z0-9]')}(?a:{rest})"


def _at_word_start(passed: str, letter: str) -> str:
    after_one = "|".join(f"(?<={separator}{passed})" for separator in _SEPARATORS)
    return f"(?:(?<!{letter}{passed})|{after_one})"


def _is_plain(value: Any) -> bool:
    items = value if type(value) is list else [value]
    return all(type(item) in (str, int) for item in items)


def _saved() -> list[str]:
    path = os.path.join(user_folder("config"), "redact.txt")
    try:
        lines = decode_text(read_bytes(path)).splitlines()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    return [line for line in lines if line.strip() and not line.startswith("#")]
