"""Home directories, which give a person's name away: the user's own, and anyone's by its shape."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import partial

from claudefs.redaction.spans import AFTER_ESCAPE, Span, at_cues, lowered, match_before, regex

HOME = "~"
_SLASH = r"(?: \\{0,8}+/ | \\{1,8}+ | %2[Ff] | %5[Cc] | \\u002[Ff] )"
_DRIVE = r"""(?:
    [A-Za-z] (?: : | %3[Aa] )
  | (?: /mnt | /cygdrive )? /[A-Za-z]       # as WSL, Cygwin and Git Bash spell it
)"""
_MOUNT = r"(?: /var | /usr | /export | /System/Volumes/Data | wsl[$.\w]*\\+[\w.-]+ )"
_PATH_START = rf"""(?:
    (?<! [\w.~@*}})\]$] )
  | {AFTER_ESCAPE}
  | (?<= \s-[A-Za-z] )                      # an option, as in -I/home/pat
  | (?<= [+-]{{3}}\ [ab] ) | (?<= git\ a )  # the header of a diff
)"""
_ROOT = rf"{_PATH_START} (?: (?P<drive>{_DRIVE}) | {_MOUNT} )? (?P<slash>{_SLASH})"
_FOLDER_ROOT = rf"(?: (?<![\w.~-]) | {AFTER_ESCAPE} ) (?P<drive> [A-Za-z]- | -mnt-[a-z] )? -"

_SPACE = r"(?: \\?\  | %20 )"
_NAME_WORD = r"\w (?: [\w.~-]{0,62} \w )?"
_CAPITALISED = rf"(?![a-z0-9]) {_NAME_WORD}"
_PARTICLE = r"(?: van | von | de[nr]? | d[aiu] | dos | l[ae] | bin | al )"
_IN_A_HOME = r"(?: Desktop | Documents | Downloads | Library | AppData | \.claude | \.config ) \b"
_ANYONES = rf"""
    (?i: home | users ) {_SLASH}
    (?P<user>
        {_CAPITALISED} (?: (?: {_SPACE} {_PARTICLE} ){{0,2}} {_SPACE} {_CAPITALISED} ){{1,2}}
            (?= {_SLASH} | ["'`] | $ | \n )
      | [A-Z][a-z]{{1,30}}+ \  [A-Z][a-z]{{1,30}}+ (?= [\ ,;:)] | \.(?!\w) )
      | {_NAME_WORD} (?: \  {_NAME_WORD} ){{1,2}} (?= {_SLASH} {_IN_A_HOME} )
      | (?: (?<= ["']/home/ ) | (?<= ["']/Users/ ) | (?<= :/Users/ ) )
            {_NAME_WORD} \  {_NAME_WORD} (?= / )
      | {_NAME_WORD} (?: (?: \\\  | %20 ) {_NAME_WORD} ){{1,2}}
      | (?<=\\) {_NAME_WORD} \  {_NAME_WORD} (?= \\ )
      | {_NAME_WORD} (?: '[A-Z]\w{{1,30}} )?
    )
"""
_ANYONES_FOLDER = r"(?i: home | users ) - (?P<user> [A-Za-z0-9]{1,40}+ ) (?= [-/\\] )"

# A web application has a /home too.
_NOBODY = r"""(?i:
    shared | public | default | linuxbrew | index | dashboard | settings | profile | about
  | components | widgets | feed | page | pages | [0-9]+
  | [\w.-]+ \. (?: html? | php | aspx? | [jt]sx? | vue | css | json | md | txt | png | svg | py )
)"""
_BEFORE_A_ROUTE = r"""
    \b (?: GET | POST | PUT | PATCH | DELETE | HEAD ) \ +
  | Route \ path="
  | \b (?: href | to | action | url | route ) \ ?[=:]\ ? \{? \\?["'`]
  | \b (?i: get | post | route | navigate | redirect | fetch | goto | handlefunc ) \( \\?["'`]
"""
_REACH = 40
_MOST_KNOWN = 32


class Homes:
    """Finds home directories in any spelling, also as the name of a project's folder."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, str]] = {}  # for each, a cue and a pattern
        self.add(os.path.expanduser("~"))

    def add(self, home: str) -> bool:
        """Add a home directory to match in full. Return whether it is new."""
        parts = [part for part in re.split(r"[/\\]", re.sub("^[A-Za-z]:", "", home)) if part]
        if not parts or home in self._known:
            return False
        if len(self._known) == _MOST_KNOWN:
            del self._known[list(self._known)[1]]  # the oldest after the user's own
        cue = lowered(re.split(r"[^A-Za-z0-9]", parts[0])[0] or parts[0])
        path = f"(?: {_SLASH} | - )".join(map(_any_spelling, parts))
        self._known[home] = cue, rf"(?i: {path} ) (?![^\W_])"
        return True

    def add_home_of(self, directory: str) -> bool:
        """Add the home that a session's directory lies in. Return whether it is new."""
        home = regex(r"(?i: [/\\] (?:home|users) [/\\] ([^/\\]{1,64}) )").search(directory)
        return bool(home and not regex(_NOBODY).fullmatch(home[1]) and self.add(home[0]))

    def find(self, text: str, lower: str) -> Iterator[Span]:
        for cue, path in self._known.values():
            yield from at_cues(lower, cue, partial(_known_at, text, path))
        for cue in ("home", "users"):
            yield from at_cues(lower, cue, partial(_anyones_at, text))


def _known_at(text: str, path: str, place: int) -> Span | None:
    home = regex(path).match(text, place)
    if not home:
        return None
    root = match_before(
        _FOLDER_ROOT if text.endswith("-", 0, place) else _ROOT, text, place, _REACH
    )
    if not root and not home[0].isalnum():  # unlike /root, it is distinctive even within a path
        root = match_before(f"{_SLASH} | -", text, place, _REACH)
    return (root.start(), home.end(), HOME) if root else None


def _anyones_at(text: str, place: int) -> Span | None:
    if home := regex(_ANYONES).match(text, place):
        root = match_before(_ROOT, text, place, _REACH)
    elif home := regex(_ANYONES_FOLDER).match(text, place):
        root = match_before(_FOLDER_ROOT, text, place, _REACH)
    else:
        return None
    if not root or regex(_NOBODY).fullmatch(home["user"]):
        return None
    if not root["drive"]:  # only Windows takes any case, and /users/pat is mostly a route
        is_route = match_before(_BEFORE_A_ROUTE, text, root.start(), 16)
        if is_route or not home[0].startswith(("home", "Users")):
            return None
    return (root.start(), home.end(), HOME)


def _any_spelling(name: str) -> str:
    """A pattern for a directory's name as a shell, a URL, JSON or a project's folder spells it."""
    forms = {unicodedata.normalize(form, name) for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(re.sub('[^A-Za-z0-9]', _any_escape, form) for form in sorted(forms))})"


def _any_escape(match: re.Match[str]) -> str:
    character = match[0]
    in_url = "%" + character.encode(errors="replace").hex("%")
    return rf"(?: \\{{0,2}} {re.escape(character)} | --? | {in_url} | \\+u{ord(character):04x} )"
