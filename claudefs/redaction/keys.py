"""Secrets that their own shape gives away: tokens with a known prefix, and private keys."""

from collections.abc import Iterator
from functools import partial

from claudefs.redaction.scanning import AFTER_ESCAPE, at_cues, cues_in, regex
from claudefs.redaction.spans import REDACTED, Span

# The start of each kind of token, and a pattern for the rest of it.
_TOKENS = {
    "sk-": r"(?:ant|proj|svcacct|admin|or)-[\w-]{16,}+ | [A-Za-z0-9]{32,}+",  # Anthropic, OpenAI
    "sk_": r"(?:live|test)_\w{16,}+",  # Stripe
    "rk_": r"(?:live|test)_\w{16,}+",
    "whsec_": r"\w{24,}+",
    "ghp_": r"\w{30,}+",  # GitHub
    "gho_": r"\w{30,}+",
    "ghu_": r"\w{30,}+",
    "ghs_": r"\w{30,}+",
    "ghr_": r"\w{30,}+",
    "github_pat_": r"\w{30,}+",
    "glpat-": r"[\w.-]{20,}+",  # GitLab
    "xox": r"[a-z]-[\w-]{10,}+",  # Slack
    "xapp-": r"[0-9]-[\w-]{10,}+",
    "hooks.slack.com/services/": r"[\w/]{20,}+",
    "discord.com/api/webhooks/": r"[0-9]{10,24}+/[\w-]{20,}+",
    "AKIA": r"[A-Z0-9]{16}\b",  # AWS
    "ASIA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{35,}+",  # Google
    "ya29.": r"[\w.-]{20,}+",
    "GOCSPX-": r"[\w-]{20,}+",
    "npm_": r"[A-Za-z0-9]{36,}+",
    "pypi-Ag": r"[\w-]{30,}+",
    "hf_": r"[A-Za-z0-9]{30,}+",  # Hugging Face
    "gsk_": r"[A-Za-z0-9]{30,}+",  # Groq
    "xai-": r"[A-Za-z0-9]{30,}+",
    "dop_v1_": r"[0-9a-f]{40,}+",  # DigitalOcean
    "SG.": r"[\w-]{16,64}+ \. [\w-]{16,}+",  # SendGrid
    "hvs.": r"[\w-]{24,}+",  # Vault
    "AGE-SECRET-KEY-": r"[A-Z0-9]{50,}+",
    "eyJ": r"[\w-]{8,400}+ \. [\w-]{8,}+ \. [\w-]*+",  # a JWT
}
_STARTS = {start.lower(): start for start in _TOKENS}
_WORD_START = rf"(?<![A-Za-z0-9]) | {AFTER_ESCAPE}"

_KEY_LABEL = r"[A-Z0-9\ ]{0,30} PRIVATE\ KEY [A-Z\ ]{0,8} -----"
_KEY_LINE = r"[A-Za-z0-9+/=]{20,}+"
_BETWEEN_KEY_LINES = r"""(?>(?:
    \\{1,4}[nr]
  | [\s"',>\#+-]            # quotes of source code, and the marks of a diff or a comment
  | [0-9]{1,6}[→\t:]        # a line number
){0,60})"""
_PRIVATE_KEY = rf"""
    -----BEGIN\ {_KEY_LABEL}
    (?:
        (?>(?: [^-]++ | -(?!----(?:BEGIN|END)) )*) -----END\ [A-Z0-9\ ]{{0,50}} -----
      | (?>(?: {_BETWEEN_KEY_LINES} {_KEY_LINE} )+)     # its end was cut off
    )
"""
# What is left of a key whose start was cut off. It is matched backwards, from its last line.
_KEY_END = rf"-----END\ {_KEY_LABEL}"
_REVERSED_BREAK = r"""(?>(?: [nr]\\{1,4} | [→\t:][0-9]{1,6} | [\s"',>\#+-] ){1,60})"""
_REVERSED_KEY_LINES = rf"""
    (?: {_REVERSED_BREAK} [A-Za-z0-9+/=]{{1,19}} (?={_REVERSED_BREAK}) )?
    (?>(?: {_REVERSED_BREAK} {_KEY_LINE} )+)
"""
_LONGEST_KEY = 8000


def find(text: str, lower: str) -> Iterator[Span]:
    """The tokens and the private keys in a text."""
    for cue in cues_in(lower, _STARTS):
        start = _STARTS[cue]
        yield from at_cues(text, [start], partial(_token_at, text, start))
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)


def _token_at(text: str, start: str, place: int) -> Span | None:
    if not regex(_WORD_START).match(text, place):
        return None
    rest = regex(f"(?a:{_TOKENS[start]})").match(text, place + len(start))
    return (place, rest.end(), REDACTED) if rest else None


def _private_keys(text: str) -> Iterator[Span]:
    for key in regex(_PRIVATE_KEY).finditer(text):
        yield (*key.span(), REDACTED)
    done = 0
    for end in regex(_KEY_END).finditer(text):
        before = text[max(done, end.start() - _LONGEST_KEY) : end.start()]
        if lines := regex(_REVERSED_KEY_LINES).match(before[::-1]):
            yield (end.start() - lines.end(), end.end(), REDACTED)
        done = end.end()
