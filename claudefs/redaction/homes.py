"""Home directories, which give a person's name away: the user's own, and anyone's by its shape."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial

from claudefs.paths import dashed
from claudefs.redaction.scanning import AFTER_ESCAPE, at_cues, lowered, match_before, regex
from claudefs.redaction.spans import HOME, Span

_SLASH = r"(?: \\{0,8}+/ | \\{1,8}+ | %2[Ff] | %5[Cc] )"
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


class Homes:
    """Finds home directories in any spelling, also as the name of a project's folder."""

    def __init__(self, own: str) -> None:
        parts = [part for part in re.split(r"[/\\]", re.sub("^[A-Za-z]:", "", own)) if part]
        self._own_cues = (
            [lowered(re.split(r"[^A-Za-z0-9]", parts[0])[0] or parts[0])] if parts else []
        )
        self._own_path = _SLASH.join(map(_any_spelling, parts))
        self._own_folder = re.escape(dashed("/".join(parts)))
        self._is_own_deep = len(parts) > 1

    def find(self, text: str, lower: str) -> Iterator[Span]:
        yield from at_cues(lower, self._own_cues, partial(self._own_at, text))
        yield from at_cues(lower, ["home", "users"], partial(_anyones_at, text))

    def _own_at(self, text: str, place: int) -> Span | None:
        if path := regex(rf"(?i:{self._own_path}) (?![^\W_])").match(text, place):
            root = match_before(_ROOT, text, place, _REACH)
            if not root and self._is_own_deep:  # it is telling even in the middle of a path
                root = match_before(_SLASH, text, place, _REACH)
            if root:
                return (root.start(), path.end(), HOME)
        if folder := regex(rf"(?i:{self._own_folder}) (?![^\W_])").match(text, place):
            root = match_before(_FOLDER_ROOT, text, place, _REACH)
            if not root and self._is_own_deep:
                root = match_before("-", text, place, 1)
            if root:
                return (root.start(), folder.end(), HOME)
        return None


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
    """A pattern for the name of a directory as a file system, a shell or a URL may spell it."""
    spellings = {
        *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")),
        name.replace(" ", "\\ "),
        name.replace(" ", "\\\\ "),
        name.replace(" ", "%20"),
        re.sub(r"[^\w.~-]+", _percent_encoded, name, flags=re.ASCII),
    }
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"


def _percent_encoded(match: re.Match[str]) -> str:
    return "%" + match[0].encode(errors="replace").hex("%")
