"""Reading PowerShell's words, and quoting the answers for it."""

import os
import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from glob import escape, glob

from claudefs.cli.completing.values import DIRECTIVES, FILES, Suggest, brief

_WIDEST_COLUMN = 40

# The pieces of a word. PowerShell takes typographic quotes for quotes, and the last may be open.
_SINGLE, _DOUBLE = "'‘’‚‛", '"“”„'
_IN_SINGLE_QUOTES = f"[{_SINGLE}](?P<literal>(?:[{_SINGLE}]{{2}}|[^{_SINGLE}])*)[{_SINGLE}]?"
_IN_DOUBLE_QUOTES = f"[{_DOUBLE}](?P<expandable>(?:`.|[{_DOUBLE}]{{2}}|[^{_DOUBLE}])*)[{_DOUBLE}]?"
_EXPANDED = r"`(?P<escaped>.?)|\$(?i:env):(?P<variable>\w+)|(?P<home>\$(?i:home)\b)"
_PIECE = f"{_IN_SINGLE_QUOTES}|{_IN_DOUBLE_QUOTES}|{_EXPANDED}"
# A leading @ would name a variable, and after a single dash a dot or a colon would end the word.
_NEEDS_NO_QUOTES = r"(?:--|[\w./\\])[\w@+=:./\\-]*|-[\w/-]*"


def answer(request: str, environ: Mapping[str, str], suggest: Suggest) -> list[str]:
    """Complete the words of a request, which are as they were typed, with NULs between them.

    Each line of the answer has the four arguments of a CompletionResult, with tabs between them.
    The request and the lines are UTF-8 in Base64.
    """
    _program, *typed = a2b_base64(request).decode().split("\0")
    words = [_unquoted(word, environ) for word in typed]
    found = dict(suggest(words))
    paths = _paths(words[-1], with_files=FILES in found) if found.keys() & DIRECTIVES else {}
    values = {value: brief(text) for value, text in found.items() if value not in DIRECTIVES}

    # A comma outside quotes makes a list. Only its last item is replaced, and it cannot be quoted.
    is_list = "," in re.sub(_PIECE, "", typed[-1])
    kept = words[-1].rfind(",") + 1 if is_list else 0
    widest = min(max((len(value) - kept for value in values), default=0), _WIDEST_COLUMN)
    lines = []
    for value, description in (dict.fromkeys(paths, "") | values).items():
        item = value[kept:]
        text = _quoted(item)
        if is_list and text != item:
            continue
        label = f"{item:{widest}}  {description}" if description else item
        fields = (text, label, paths.get(value, "ParameterValue"), description or item)
        lines.append(b2a_base64("\t".join(fields).encode(), newline=False).decode())
    return lines


def _paths(word: str, *, with_files: bool) -> dict[str, str]:
    """List the paths that a word may become, each with its type of CompletionResult.

    PowerShell's own list has none after `--option=`, and escapes brackets as only cmdlets want.
    """
    option = re.match("--[^=]+=", word)
    lead = option[0] if option else ""
    start = os.path.expanduser(word.removeprefix(lead))  # it would stay a ~ inside quotes
    found = {}
    for path in filter(str.isprintable, sorted(glob(escape(start) + "*"))):
        if os.path.isdir(path):
            found[lead + path + os.sep] = "ProviderContainer"
        elif with_files:
            found[lead + path] = "ProviderItem"
    return found


def _quoted(value: str) -> str:
    if re.fullmatch(_NEEDS_NO_QUOTES, value):
        return value
    return "'" + re.sub(f"[{_SINGLE}]", r"\g<0>\g<0>", value) + "'"


def _unquoted(word: str, environ: Mapping[str, str]) -> str:
    """Take the quotes off a word, and expand $HOME and $env:NAME, with which paths may begin."""

    def plain(piece: re.Match[str]) -> str:
        text = piece[piece.lastgroup or 0]
        match piece.lastgroup:
            case "literal":
                return re.sub(f"[{_SINGLE}](.)", r"\1", text)
            case "expandable":
                return re.sub(f"{_EXPANDED}|[{_DOUBLE}](?P<doubled>.)", plain, text)
            case "variable":
                return environ.get(text, "")
            case "home":
                return os.path.expanduser("~")
        return text

    return re.sub(_PIECE, plain, word)
